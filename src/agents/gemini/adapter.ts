import type { Adapter, Advice, CliCommand, Grant, LaunchRequest } from "../adapter.ts";
import { flagValues, hasFlag, unlessGiven, withFlags, withoutFlags } from "../flags.ts";
import { commandRestriction, ownFlagsWarning } from "../grants.ts";
import { needs } from "./needs.ts";
import { policyText } from "./policy.ts";
import { createGeminiReader } from "./reader.ts";

export const gemini: Adapter = {
  name: "gemini",
  reportsCost: false,
  keyVariables: ["GEMINI_API_KEY", "GOOGLE_API_KEY"],
  mentions: { breakAt: /(?=@)/g, where: "before @" },
  cannotRead: { ignoredByGit: true, longLines: true },
  launch,
  needs,
  isolate,
  createReader: createGeminiReader,
  advise,
};

function launch(request: LaunchRequest): CliCommand {
  const { argv, permissions, folders = [], scratchDir, env, resumes } = request;
  const mode = permissions === "full" ? ["--yolo"] : ["--approval-mode", "auto_edit"];
  const flagged = withFlags(argv, [
    ...unlessGiven(argv, ["-o", "stream-json"], "--output-format"),
    ...(hasOwnMode(argv) ? [] : mode),
    ...folders.flatMap((folder) => ["--include-directories", folder]),
    ...(resumes ? unlessGiven(argv, ["--resume", resumes], "-r", "--session-id", "--session-file") : []),
  ]);
  // With GITHUB_SHA set it strips CRYO_* from its shell.
  const ownEnv = { GEMINI_CLI_TRUST_WORKSPACE: "true", GITHUB_SHA: undefined };
  // Even a rule that allows a command brings checks that yolo mode would skip.
  if (hasFlag(flagged, "--yolo", "-y") || flagValues(argv, "--approval-mode").includes("yolo")) {
    return { argv: flagged, env: ownEnv, files: [] };
  }
  const policy = { path: `${scratchDir}/gemini-policy.toml`, text: policyText(request) };
  // The flag takes the place of the user's own policy folder, so that is named too.
  const home = env.GEMINI_CLI_HOME || env.HOME;
  const ownPolicies = home ? unlessGiven(argv, ["--policy", `${home}/.gemini/policies`]) : [];
  return {
    argv: withFlags(flagged, [...ownPolicies, "--policy", policy.path]),
    env: ownEnv,
    files: [policy],
  };
}

/** It takes an empty list of servers for no limit. */
function isolate({ argv }: LaunchRequest): { argv: string[] } {
  const bare = withoutFlags(argv, ["--allowed-mcp-server-names", "--resume", "-r", "--session-id", "--session-file"]);
  return { argv: withFlags(bare, ["--allowed-mcp-server-names", "cryo-allows-none"]) };
}

function advise({ argv, permissions, tools }: Grant): Advice {
  if (hasOwnMode(argv)) return { restrictions: [], warnings: [ownFlagsWarning("gemini")] };
  return { restrictions: permissions === "full" ? [] : [commandRestriction("gemini", tools)], warnings: [] };
}

function hasOwnMode(argv: string[]): boolean {
  return hasFlag(argv, "--approval-mode", "--yolo", "-y");
}
