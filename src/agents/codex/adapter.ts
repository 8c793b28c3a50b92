import type { Adapter, Advice, CliCommand, Grant, LaunchRequest } from "../adapter.ts";
import { flagValues, hasFlag, unlessGiven, withFlags, withSubcommand } from "../flags.ts";
import { ALLOW_EVERYTHING, outsideRequestsDir, ownFlagsWarning } from "../grants.ts";
import { createCodexReader } from "./reader.ts";

export const codex: Adapter = {
  name: "codex",
  reportsCost: false,
  keyVariables: ["CODEX_API_KEY", "OPENAI_API_KEY"],
  // `$name` brings in a skill, even after a backslash, and a link such as `[@name](…)` a plugin. Prices and $HOME don't.
  mentions: { breakAt: /(?<=\[[$@])|(?<=\$)(?=[\w:-]{0,64}[a-z])/g, where: "after $ or [@" },
  launch,
  createReader: createCodexReader,
  advise,
};

const BYPASS = "--dangerously-bypass-approvals-and-sandbox";

function launch(request: LaunchRequest): CliCommand {
  const argv = withSubcommand(request.argv, "exec", "e");
  const sandbox = request.permissions === "full" ? [BYPASS] : ["-s", "workspace-write"];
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
