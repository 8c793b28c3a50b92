import { join } from "node:path";
import { parseEnv } from "node:util";
import type { Needs, NeedsRequest, Variables } from "../adapter.ts";
import { accountOf, modelOf } from "../models.ts";
import { fields } from "../reading/json.ts";
import { commonSkills, merged, namesSet, only, readSettings, without } from "../user-files.ts";

const LOGIN_FILE = "oauth_creds.json";
const CHOICES =
  /^(GEMINI_MODEL|GOOGLE_(GEMINI_BASE_URL|CLOUD_(PROJECT|PROJECT_ID|LOCATION)|GENAI_USE_(GCA|VERTEXAI)))$/;

export function needs(request: NeedsRequest): Needs {
  const { home, untrusted, readFile } = request;
  const from = join(request.env.GEMINI_CLI_HOME || home, ".gemini");
  const own = without(readSettings(request, from, "settings.json"), ...(untrusted ? ["mcpServers", "mcp"] : []));
  const dotenv = parseEnv(readFile(join(from, ".env")) ?? readFile(join(home, ".env")) ?? "");
  const env = { ...dotenv, ...request.env };
  const keys = without(only(dotenv, /^(GEMINI|GOOGLE)_API_KEY$/), ...namesSet(request.env)) as Variables;

  const type = fields(fields(own.security).auth).selectedType ?? own.selectedAuthType;
  const hasLogin = type ? type === "oauth-personal" : env.GOOGLE_GENAI_USE_GCA === "true";
  const isVertex = type ? type === "vertex-ai" : env.GOOGLE_GENAI_USE_VERTEXAI === "true";
  const login = hasLogin ? readSettings(request, from, LOGIN_FILE) : {};
  const addresses = isVertex ? ["https://aiplatform.googleapis.com"] : [];
  const models = modelOf("google", env, { addresses, stored: Object.values(keys), hasLogin });
  // Its own sandbox can't start inside another.
  const inside = { tools: { sandbox: false }, general: { enableAutoUpdate: false } };
  return {
    models,
    quietHosts: ["play.googleapis.com", "www.googleapis.com"],
    env: { ...only(env, CHOICES), ...keys, GEMINI_CLI_HOME: undefined, GEMINI_SANDBOX: undefined, NO_BROWSER: "true" },
    folders: [
      {
        at: ".gemini",
        from,
        shared: ["*.md", "commands", "agents", "skills/*", "policies", "hooks", ...(untrusted ? [] : ["extensions"])],
        copies: {
          "settings.json": merged(own, inside),
          [LOGIN_FILE]: login.refresh_token ? login : null,
          "google_accounts.json": hasLogin
            ? { active: null, old: [], ...readSettings(request, from, "google_accounts.json") }
            : null,
        },
        login: {
          file: LOGIN_FILE,
          accounts: login.refresh_token ? [accountOf("google", [], models)] : [],
          names: { access: "access_token", refresh: "refresh_token", id: "id_token", expires: "expiry_date" },
        },
      },
      commonSkills(request),
    ],
  };
}
