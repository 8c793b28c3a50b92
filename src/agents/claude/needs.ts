import { join } from "node:path";
import type { Needs, NeedsRequest, Variables } from "../adapter.ts";
import { accountOf, modelOf } from "../models.ts";
import { type Fields, fields, parseFields, text } from "../reading/json.ts";
import { only, readSettings, without } from "../user-files.ts";

const LOGIN_FILE = ".credentials.json";
const KEYS = /^(ANTHROPIC_(API_KEY|AUTH_TOKEN|CUSTOM_HEADERS)|CLAUDE_CODE_OAUTH_TOKEN)$/;
const CHOICES =
  /^(ANTHROPIC_\w*MODEL|CLAUDE_CODE_(SUBAGENT_MODEL|EFFORT_LEVEL|MAX_OUTPUT_TOKENS)|MAX_THINKING_TOKENS)$/;
/** Inside, the way out is the sandbox's proxy. */
const NOT_A_PROXY = /^(?!(https?|all|no)_proxy$|NODE_EXTRA_CA_CERTS$)/i;
const SHARED = ["*.md", "rules", "agents", "commands", "skills/*", "output-styles", "hooks", "scripts", "*.sh"];
const PLUGINS = ["installed_plugins.json", "known_marketplaces.json", "cache", "marketplaces"];

export function needs(request: NeedsRequest): Needs {
  const { home, untrusted } = request;
  const moved = request.env.CLAUDE_CONFIG_DIR;
  const from = moved || join(home, ".claude");
  // Its own sandbox can't start inside another.
  const settings = without(readSettings(request, from, "settings.json"), "sandbox");
  const ownEnv = only(fields(settings.env), NOT_A_PROXY);
  const env = { ...request.env, ...(ownEnv as Variables) };
  const state = stateFor(request, readSettings(request, moved || home, ".claude.json"));

  const hasKey = env.ANTHROPIC_API_KEY || env.ANTHROPIC_AUTH_TOKEN || env.CLAUDE_CODE_OAUTH_TOKEN;
  const keychain = `Claude Code-credentials${moved ? `-${digest(moved)}` : ""}`;
  const item = hasKey ? null : request.readKeychain(keychain);
  // The same place has the logins of MCP servers, which stay outside.
  const { claudeAiOauth } = hasKey ? {} : (parseFields(item ?? "") ?? readSettings(request, from, LOGIN_FILE));
  const stored = [...Object.values(only(ownEnv, KEYS)), text(state.primaryApiKey)];
  const models = modelOf("anthropic", env, { stored, hasLogin: Boolean(claudeAiOauth) });
  return {
    models,
    quietHosts: ["*.anthropic.com", "claude.ai", "*.claude.ai", "*.datadoghq.com", "*.sentry.io"],
    env: { ...only(request.env, CHOICES), CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1" },
    folders: [
      {
        at: ".claude",
        from,
        variable: "CLAUDE_CONFIG_DIR",
        shared: [...SHARED, ...(untrusted ? [] : PLUGINS.map((name) => `plugins/${name}`))],
        copies: {
          "settings.json": { ...without(settings, ...(untrusted ? ["enabledPlugins"] : [])), env: ownEnv },
          ".claude.json": state,
          [LOGIN_FILE]: claudeAiOauth ? { claudeAiOauth } : null,
        },
        login: {
          file: LOGIN_FILE,
          keychain: item === null ? undefined : keychain,
          lock: ".oauth_refresh.lock",
          accounts: claudeAiOauth ? [accountOf("anthropic", ["claudeAiOauth"], models)] : [],
          names: {
            access: "accessToken",
            refresh: "refreshToken",
            expires: "expiresAt",
            refreshExpires: "refreshTokenExpiresAt",
          },
        },
      },
    ],
  };
}

/** `.claude.json` also tells of every other project. */
function stateFor({ workDir, untrusted }: NeedsRequest, all: Fields): Fields {
  const account = only(all, /^(oauthAccount|primaryApiKey|userID|hasCompletedOnboarding)$/);
  if (untrusted) return account;
  const projects = Object.entries(fields(all.projects))
    .filter(([dir]) => `${workDir}/`.startsWith(`${dir}/`))
    .map(([dir, project]) => [dir, only(fields(project), /mcp(json)?Servers$|^hasTrustDialogAccepted$/i)]);
  return { ...account, mcpServers: all.mcpServers, projects: Object.fromEntries(projects) };
}

/** Loading node:crypto would slow every command. */
function digest(folder: string): string {
  return process.getBuiltinModule("node:crypto").hash("sha256", folder.normalize()).slice(0, 8);
}
