import { realpathSync, rmSync, symlinkSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { dirname, join } from "node:path";
import { makeChamber } from "../support/chamber.ts";
import { until } from "../support/until.ts";

if (!process.env.REAL_AGENTS || Object.keys(networkInterfaces()).join() !== "lo") {
  throw new Error("These checks start real agent CLIs, which must have no network. Use `npm run test:agents`.");
}

const CLI_BIN = join(process.env.REAL_AGENTS, "node_modules/.bin");
export const CLIS = ["claude", "codex", "opencode", "gemini", "pi"];
/** On a busy machine a CLI can take half a minute to start. */
export const PATIENCE_MS = 150_000;
export const KEY = "fake-key-for-the-stand-in";

/** What points each CLI at the stand-in and turns its telemetry off. None of it is a flag: each runs by name alone. */
const SETUPS = {
  claude: (url) => ({
    env: {
      ANTHROPIC_BASE_URL: url,
      // Only with a subscription's token does it speak of quotas.
      CLAUDE_CODE_OAUTH_TOKEN: KEY,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      DISABLE_TELEMETRY: "1",
      DISABLE_AUTOUPDATER: "1",
    },
  }),
  codex: (url) => ({
    env: { STAND_IN_KEY: KEY },
    files: {
      ".codex/config.toml": `
        model_provider = "stand-in"
        check_for_update_on_startup = false
        analytics.enabled = false
        # The chambers are in the temp folder, which the sandbox would otherwise leave open.
        sandbox_workspace_write = { exclude_slash_tmp = true, exclude_tmpdir_env_var = true }
        [model_providers.stand-in]
        name = "stand-in"
        base_url = "${url}/v1"
        env_key = "STAND_IN_KEY"
        wire_api = "responses"`,
    },
  }),
  opencode: (url) => ({
    env: { ANTHROPIC_API_KEY: KEY, OPENCODE_DISABLE_AUTOUPDATE: "1", OPENCODE_DISABLE_MODELS_FETCH: "1" },
    files: {
      ".config/opencode/opencode.json": {
        model: "anthropic/claude-sonnet-4-5",
        share: "disabled",
        provider: { anthropic: { options: { baseURL: `${url}/v1` } } },
      },
    },
  }),
  gemini: (url) => ({
    env: { GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: KEY },
    files: {
      ".gemini/settings.json": {
        model: { name: "gemini-2.5-pro" },
        security: { auth: { selectedType: "gemini-api-key" } },
        privacy: { usageStatisticsEnabled: false },
        general: { enableAutoUpdate: false },
      },
    },
  }),
  // It has no adapter, so in the sandbox it has nothing but its variables.
  qwen: (url) => ({
    env: {
      ANTHROPIC_BASE_URL: url,
      ANTHROPIC_API_KEY: KEY,
      ANTHROPIC_MODEL: "claude-sonnet-4-5",
      QWEN_USAGE_STATISTICS_ENABLED: "false",
    },
  }),
  pi: (url) => ({
    env: { ANTHROPIC_API_KEY: KEY, PI_OFFLINE: "1", PI_TELEMETRY: "0" },
    files: {
      ".pi/agent/models.json": { providers: { anthropic: { baseUrl: url } } },
      ".pi/agent/settings.json": { defaultProvider: "anthropic", defaultModel: "claude-sonnet-4-5" },
    },
  }),
};

/** A chamber with the CLIs on its PATH, each pointed at its stand-in, as in `{ claude: model }`. The first is the agent. */
export function chamberFor(models, settings = "") {
  const chamber = makeChamber({ settings: `agent = "${Object.keys(models)[0]}"\n${settings}` });
  chamber.sessions = (count) =>
    until(`${count} sessions`, () => chamber.history().length >= count && chamber.history(), PATIENCE_MS);
  for (const [cli, model] of Object.entries(models)) {
    const { env, files = {} } = model ? SETUPS[cli](model.url) : {};
    Object.assign(chamber.env, env);
    symlinkSync(join(CLI_BIN, cli), join(chamber.bin, cli));
    for (const [name, content] of Object.entries(files)) {
      chamber.write(join(chamber.home, name), typeof content === "string" ? content : JSON.stringify(content));
    }
  }
  return chamber;
}

/** The same, with only the settings that `cryo init` writes once `prepare` has run. */
export async function initSandboxed(models, prepare) {
  const chamber = Object.assign(chamberFor(models), { hasSandbox: true });
  for (const name of ["bwrap", "socat", "rg", "curl"]) symlinkSync(`/usr/bin/${name}`, join(chamber.bin, name));
  symlinkSync(realpathSync(join(dirname(process.execPath), "npm")), join(chamber.bin, "npm"));
  delete chamber.env.CRYO_PERMISSIONS;
  rmSync(chamber.path("cryo.toml"));
  await prepare?.(chamber);
  await chamber.ok("init", "--agent", Object.keys(models)[0]);
  return chamber;
}

/** A step for the stand-in, which opens a file with the CLI's own tool. */
export function readStep(cli, path) {
  const [tool, key] = {
    claude: ["Read", "file_path"],
    gemini: ["read_file", "file_path"],
    opencode: ["read", "filePath"],
    pi: ["read", "path"],
  }[cli] ?? [null];
  return tool ? { tool, input: { [key]: path } } : { shell: `cat ${path}` };
}

/** To say why a check failed. */
export function outputOf(chamber) {
  return chamber
    .read("cryo-agent.log")
    .replace(/^(.{900}).+/gm, "$1")
    .slice(0, 9000);
}
