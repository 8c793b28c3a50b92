import type { Model, Needs, NeedsRequest } from "../adapter.ts";
import { accountOf, modelOf, providersOf } from "../models.ts";
import { fields, list, text } from "../reading/json.ts";
import { commonSkills, namesSet, only, readSettings, subscriptions, variablesNamed, without } from "../user-files.ts";

export function needs(request: NeedsRequest): Needs {
  const { env, home, untrusted } = request;
  const from = (env.PI_CODING_AGENT_DIR || "~/.pi/agent").replace(/^~(?=\/)/, home);
  const [auth, custom] = [readSettings(request, from, "auth.json"), readSettings(request, from, "models.json")];
  const providers = fields(custom.providers);
  const logins = subscriptions(auth);
  const names = new Set([...Object.keys(providers), ...Object.keys(auth), ...providersOf(namesSet(env))]);
  const modelsOf = (name: string): Model[] => {
    const provider = fields(providers[name]);
    const parts = [provider, ...list(provider.models)];
    const stored = [provider.apiKey, ...parts.map(({ headers }) => headers), fields(auth[name]).key];
    const addresses = parts.map(({ baseUrl }) => text(baseUrl));
    return modelOf(name, env, { addresses, keys: variablesNamed(stored), stored, hasLogin: logins.includes(name) });
  };
  // Its short-lived tokens come from there.
  const copilot = logins.includes("github-copilot") ? [{ addresses: ["https://api.github.com"], keys: [] }] : [];
  return {
    models: [...[...names].flatMap(modelsOf), ...copilot],
    quietHosts: ["pi.dev", "*.pi.dev"],
    env: { ...only(env, /^PI_(CACHE_RETENTION|TELEMETRY)$/), PI_OFFLINE: "1", PI_CODING_AGENT_SESSION_DIR: undefined },
    folders: [
      {
        at: ".pi/agent",
        from,
        variable: "PI_CODING_AGENT_DIR",
        shared: ["*.md", "*.MD", "extensions", "skills/*", "prompts", "npm", "git", "bin", "trust.json"],
        copies: {
          "settings.json": without(readSettings(request, from, "settings.json"), "sessionDir", "httpProxy"),
          "models.json": { ...custom, providers },
          "mcp.json": untrusted ? null : { mcpServers: {}, ...readSettings(request, from, "mcp.json") },
          "auth.json": auth,
        },
        login: {
          file: "auth.json",
          accounts: logins.map((name) => accountOf(name, [name], modelsOf(name))),
          names: { access: "access", refresh: "refresh", expires: "expires" },
        },
      },
      commonSkills(request),
    ],
  };
}
