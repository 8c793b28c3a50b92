import { join } from "node:path";
import type { Needs, NeedsRequest } from "../adapter.ts";
import { flagValues, hasFlag } from "../flags.ts";
import { accountOf, modelOf } from "../models.ts";
import { type Fields, fields, text } from "../reading/json.ts";
import { commonSkills, merged, only, parseSettings, readSettings, without } from "../user-files.ts";

const LOCAL: Record<string, string> = { ollama: "http://localhost:11434", lmstudio: "http://localhost:1234" };

export function needs(request: NeedsRequest): Needs {
  const { argv, env, home, untrusted } = request;
  const from = env.CODEX_HOME || join(home, ".codex");
  const profiles = flagValues(argv, "--profile", "-p").filter((name) => /^[\w.-]+$/.test(name));
  const files = Object.fromEntries(
    ["config.toml", ...profiles.map((name) => `${name}.config.toml`)].map((name) => [
      name,
      without(readSettings(request, from, name), ...(untrusted ? ["mcp_servers", "plugins"] : [])),
    ]),
  );
  const base = merged(readSettings(request, "/etc/codex/config.toml"), ...Object.values(files));
  const profile = fields(fields(base.profiles)[profiles.at(-1) ?? text(base.profile)]);
  const config = merged(base, profile, ...flagValues(argv, "-c", "--config").map(override));

  const local = flagValues(argv, "--local-provider").at(-1) || text(config.oss_provider) || "ollama";
  const name = hasFlag(argv, "--oss") ? local : text(config.model_provider) || "openai";
  const provider = fields(fields(config.model_providers)[name]);
  const isOpenAi = name === "openai" || provider.requires_openai_auth === true;
  const saved = isOpenAi && !env.CODEX_API_KEY ? readSettings(request, from, "auth.json") : {};
  // The file may hold other credentials, for which there is no stand-in.
  const auth = only(saved, /^(auth_mode|OPENAI_API_KEY|tokens|last_refresh)$/);
  const hasLogin = Boolean(auth.tokens);
  const models = modelOf(isOpenAi ? "openai" : "", env, {
    addresses: [text(provider.base_url) || (name === "openai" ? text(config.openai_base_url) : (LOCAL[name] ?? ""))],
    keys: [provider.env_key, ...Object.values(fields(provider.env_http_headers))].map(text),
    stored: [provider.experimental_bearer_token, provider.http_headers, provider.query_params, auth.OPENAI_API_KEY],
    hasLogin,
  });
  if (hasLogin) models.push({ addresses: [text(config.chatgpt_base_url)], keys: [] });
  // It would fetch its makers' plugins from GitHub, which can't be told from a call of the agent's own.
  const features = { ...(config.plugins ? {} : { plugins: false }), ...fields(files["config.toml"]?.features) };
  const inside = { features, check_for_update_on_startup: false, cli_auth_credentials_store: "file" };
  return {
    models,
    quietHosts: ["chatgpt.com", "*.chatgpt.com", "*.oaiusercontent.com", "*.sentry.io"],
    env: only(env, /^OPENAI_(ORGANIZATION|PROJECT)$/),
    folders: [
      {
        at: ".codex",
        from,
        variable: "CODEX_HOME",
        shared: [
          ...["*.md", "prompts", "rules", "agents", "skills/*", "hooks.json", "hooks"],
          ...(untrusted ? [] : ["plugins/cache"]),
        ],
        copies: {
          ...files,
          "config.toml": { ...files["config.toml"], ...inside },
          "auth.json": Object.keys(auth).length > 0 ? auth : null,
        },
        login: {
          file: "auth.json",
          accounts: hasLogin ? [accountOf("openai", [], models)] : [],
          names: {
            access: "tokens.access_token",
            refresh: "tokens.refresh_token",
            id: "tokens.id_token",
            renewed: "last_refresh",
          },
        },
      },
      commonSkills(request),
    ],
  };
}

/** Codex takes a value that is not TOML for text. */
function override(setting: string): Fields {
  const [name, ...value] = setting.split("=");
  try {
    return parseSettings(".toml", setting);
  } catch {
    return parseSettings("The agent command's -c, as .toml", `${name}=${JSON.stringify(value.join("=").trim())}`);
  }
}
