import { dirname, join, resolve } from "node:path";
import type { Model, Needs, NeedsRequest } from "../adapter.ts";
import { flagValues } from "../flags.ts";
import { accountOf, modelOf, providersOf } from "../models.ts";
import { type Fields, fields, text } from "../reading/json.ts";
import {
  commonSkills,
  merged,
  namesSet,
  only,
  parseSettings,
  readSettings,
  subscriptions,
  variablesNamed,
  without,
} from "../user-files.ts";

const NAMES = ["config.json", "opencode.json", "opencode.jsonc"];
const PARTS = ["agent", "command", "mode", "plugin", "skill", "tool"].flatMap((name) => [name, `${name}s`]);
const SHARED = ["*.md", ...PARTS, "node_modules", "package.json", "package-lock.json"];

export function needs(request: NeedsRequest): Needs {
  const { argv, env, home, workDir, untrusted } = request;
  const folder = (variable: string, usual: string): { at: string; from: string } => ({
    at: `${usual}/opencode`,
    from: join(env[variable] || join(home, usual), "opencode"),
  });
  const [configs, data] = [folder("XDG_CONFIG_HOME", ".config"), folder("XDG_DATA_HOME", ".local/share")];
  const state = folder("XDG_STATE_HOME", ".local/state");
  const extra = env.OPENCODE_CONFIG_DIR ? [resolve(workDir, env.OPENCODE_CONFIG_DIR)] : [];
  const paths = [
    ...NAMES.map((name) => join(configs.from, name)),
    ...(env.OPENCODE_CONFIG ? [resolve(workDir, env.OPENCODE_CONFIG)] : []),
    ...[join(home, ".opencode"), ...extra].flatMap((dir) => NAMES.slice(1).map((name) => join(dir, name))),
  ];
  const dropped = untrusted ? ["mcp"] : [];
  const own = without(merged(...paths.map((path) => readConfig(request, path))), ...dropped);
  const content = without(parseSettings("OPENCODE_CONFIG_CONTENT", env.OPENCODE_CONFIG_CONTENT ?? ""), ...dropped);
  const config = merged(own, content);
  const auth = readSettings(request, data.from, "auth.json");
  const logins = subscriptions(auth);

  const providers = fields(config.provider);
  const chosen = (flagValues(argv, "--model", "-m").at(-1) ?? text(config.model)).split("/").slice(0, 1);
  const names = [...chosen, ...Object.keys(providers), ...Object.keys(auth), ...providersOf(namesSet(env))];
  const addressVariables = variablesNamed(Object.values(providers).map((one) => fields(fields(one).options).baseURL));
  const modelsOf = (name: string): Model[] => {
    const provider = fields(providers[name]);
    const { baseURL, apiKey, headers } = fields(provider.options);
    return modelOf(name, env, {
      addresses: [text(baseURL ?? provider.api).replace(/\{env:(\w+)\}/g, (_, variable) => env[variable] ?? "")],
      keys: [...variablesNamed([apiKey, headers]), ...[provider.env].flat().map(text)],
      stored: [apiKey, headers, fields(auth[name]).key],
      hasLogin: logins.includes(name),
    });
  };
  return {
    // With no provider at all, it uses its makers' free models.
    models: [...new Set(names.some(Boolean) ? names : ["opencode"])].flatMap(modelsOf),
    // It installs the types for plugins at every start, and works without them.
    quietHosts: ["registry.npmjs.org", "models.dev", "*.opencode.ai"],
    env: {
      ...only(env, /^OPENCODE_(PERMISSION|(DISABLE|ENABLE|EXPERIMENTAL)\w*)$/),
      ...Object.fromEntries(addressVariables.map((name) => [name, env[name]])),
      ...Object.fromEntries(["CONFIG", "DATA", "STATE", "CACHE"].map((name) => [`XDG_${name}_HOME`, undefined])),
      OPENCODE_CONFIG: undefined,
      OPENCODE_CONFIG_CONTENT: content,
      OPENCODE_DISABLE_AUTOUPDATE: "1",
      OPENCODE_DISABLE_MODELS_FETCH: "1",
      OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
    },
    folders: [
      { ...configs, shared: SHARED, copies: { "opencode.json": own } },
      {
        ...data,
        copies: { "auth.json": auth },
        login: {
          file: "auth.json",
          accounts: logins.map((name) => accountOf(name, [name], modelsOf(name))),
          names: { access: "access", refresh: "refresh", expires: "expires" },
        },
      },
      // The model that the user last chose.
      { ...state, copies: { "model.json": readSettings(request, state.from, "model.json") } },
      { ...folder("XDG_CACHE_HOME", ".cache"), shared: ["models.json", "packages/*"] },
      ...extra.map((from) => ({ at: ".opencode", from, variable: "OPENCODE_CONFIG_DIR", shared: SHARED })),
      commonSkills(request),
    ],
  };
}

/** What `{file:PATH}` names can't be read inside, so it is put in here, as OpenCode would. */
function readConfig({ home, readFile }: NeedsRequest, path: string): Fields {
  const filled = readFile(path)?.replace(/\{file:([^}]+)\}/g, (whole, name: string) => {
    const named = readFile(resolve(dirname(path), name.replace(/^~(?=\/)/, home)));
    return named === null ? whole : JSON.stringify(named.trim()).slice(1, -1);
  });
  return parseSettings(path, filled ?? null);
}
