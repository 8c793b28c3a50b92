import { parse } from "smol-toml";
import type { Adapter, Advice, CliCommand, Grant, LaunchRequest, SetUp } from "../adapter.ts";
import { flagValues, hasFlag, unlessGiven, withFlags, withoutFlags, withSubcommand } from "../flags.ts";
import { ALLOW_EVERYTHING, outsideRequestsDir, ownFlagsWarning } from "../grants.ts";
import { upToRepository } from "../opencode/user-rules.ts";
import { type Fields, fields } from "../reading/json.ts";
import { needs } from "./needs.ts";
import { createCodexReader } from "./reader.ts";

export const codex: Adapter = {
  name: "codex",
  reportsCost: false,
  keyVariables: ["CODEX_API_KEY", "OPENAI_API_KEY"],
  // `$name` brings in a skill, even after a backslash, and a link such as `[@name](…)` a plugin. Prices and $HOME don't.
  mentions: { breakAt: /(?<=\[[$@])|(?<=\$)(?=[\w:-]{0,64}[a-z])/g, where: "after $ or [@" },
  launch,
  needs,
  isolate,
  modelSettings: (setUp) =>
    JSON.stringify([
      readConfigs(setUp).map(({ model_providers }) => model_providers),
      setUp.argv.filter((word) => word.includes("model_providers")),
    ]),
  createReader: createCodexReader,
  advise,
};

const BYPASS = "--dangerously-bypass-approvals-and-sandbox";
const OLDER_SANDBOX = "sandbox_workspace_write";

function launch(request: LaunchRequest): CliCommand {
  const argv = withSubcommand(request.argv, "exec", "e");
  const sandbox = request.permissions === "full" ? [BYPASS] : workspaceFlags(request);
  const requestsDir = outsideRequestsDir(request);
  const flags = [
    ...unlessGiven(argv, ["--json"], "--experimental-json"),
    ...unlessGiven(argv, ["--skip-git-repo-check"]),
    ...(hasOwnSandbox(argv) ? [] : sandbox),
    // A login shell resets PATH, and so loses cryo-agent.
    ...(configures(argv, "allow_login_shell") ? [] : ["-c", "allow_login_shell=false"]),
    ...(requestsDir === null ? [] : ["--add-dir", requestsDir]),
    ...(request.folders ?? []).flatMap((folder) => ["--add-dir", folder]),
  ];
  // Straight after `exec`, because its own subcommands, such as `resume`, don't take all of these.
  const flagged = argv.toSpliced(argv.findIndex((word, index) => index > 0 && /^e(xec)?$/.test(word)) + 1, 0, ...flags);
  const hasOwnSubcommand = argv.some((word) => ["resume", "fork", "review"].includes(word));
  const last = [
    ...(request.resumes && !hasOwnSubcommand ? ["resume", request.resumes] : []),
    // It would take a path with a comma for two.
    ...(request.images ?? []).filter((path) => !path.includes(",")).map((path) => `--image=${path}`),
  ];
  const stdinAt = flagged.indexOf("-");
  const isBeforeDashes = stdinAt >= 0 && !flagged.slice(0, stdinAt).includes("--");
  // The user's own flags stay before `resume` too.
  const words = isBeforeDashes ? flagged.toSpliced(stdinAt, 1) : flagged;
  return { argv: withFlags(words, words.includes("-") ? last : [...last, "-"]), env: {}, files: [] };
}

/** Only a permission profile can deny a read. It would pass over the user's settings for the older sandbox, so those keep that one. */
function workspaceFlags(request: LaunchRequest): string[] {
  const { argv, keyPaths = [] } = request;
  const isOlder = (): boolean =>
    argv.some((word) => word.includes(OLDER_SANDBOX)) ||
    configTexts(request).some((text) => text.includes(OLDER_SANDBOX));
  if (keyPaths.length === 0 || isOlder()) return ["-s", "workspace-write"];
  const denied = keyPaths.map((path) => `${JSON.stringify(path)}="deny"`).join(",");
  return ["-c", 'default_permissions="cryo"', "-c", `permissions.cryo={extends=":workspace",filesystem={${denied}}}`];
}

function readConfigs(request: SetUp): Fields[] {
  return configTexts(request).map((text) => parse(text));
}

function configTexts(request: SetUp): string[] {
  const { argv, env, readFile } = request;
  const home = env.CODEX_HOME || `${env.HOME}/.codex`;
  const profiles = flagValues(argv, "--profile", "-p").map((name) => `${home}/${name}.config.toml`);
  const folders = ["/etc/codex", home, ...upToRepository(request).map((dir) => `${dir}/.codex`)];
  return [...folders.map((folder) => `${folder}/config.toml`), ...profiles].map((path) => readFile?.(path) ?? "");
}

/** An empty table would only be merged with the user's, so each server is turned off by its name. */
function isolate(request: LaunchRequest): { argv: string[] } {
  const { argv } = request;
  const servers = readConfigs(request).flatMap(({ mcp_servers }) => Object.entries(fields(mcp_servers)));
  // It refuses an entry with no way to its server, and may not have loaded the file that has one.
  const off = Object.entries(Object.fromEntries(servers)).map(
    ([name, server]) =>
      `${JSON.stringify(name)}={enabled=false,${"url" in fields(server) ? 'url="http://localhost"' : 'command="false"'}}`,
  );
  const settings = [`mcp_servers={${off.join(",")}}`, "features.apps=false", "features.plugins=false"];
  const bare = withSubcommand(withoutFlags(argv, ["-c", "--config"], /^\s*mcp_servers\b/), "exec", "e");
  const own = bare.includes("resume") ? bare.slice(0, bare.indexOf("resume")) : bare;
  return {
    argv: withFlags(own, [...unlessGiven(own, ["--ephemeral"]), ...settings.flatMap((setting) => ["-c", setting])]),
  };
}

function advise({ argv, permissions, tools }: Grant): Advice {
  if (hasOwnSandbox(argv)) return { restrictions: [], warnings: [ownFlagsWarning("codex")] };
  if (permissions === "full") return { restrictions: [], warnings: [] };
  const restriction =
    "codex may run any command inside its sandbox, which keeps it from the network, from .git and from writing " +
    "outside the chamber. To open the network, add -c sandbox_workspace_write.network_access=true to the agent " +
    `command; to lift the sandbox, ${ALLOW_EVERYTHING}.`;
  const warning = "codex has no list of allowed commands, so tools changes nothing: its sandbox applies to them all.";
  return { restrictions: [restriction], warnings: tools.length > 0 ? [warning] : [] };
}

function hasOwnSandbox(argv: string[]): boolean {
  const flags = ["-s", "--sandbox", BYPASS, "--yolo", "--full-auto", "--approve-for-me"];
  return hasFlag(argv, ...flags) || configures(argv, "sandbox_mode");
}

function configures(argv: string[], key: string): boolean {
  return flagValues(argv, "-c", "--config").some((setting) => setting.split("=")[0]?.trim() === key);
}
