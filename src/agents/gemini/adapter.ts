import type { Adapter, Advice, Grant, Launch, LaunchRequest } from "../adapter.ts";
import { hasFlag, unlessGiven, withFlags, withListed } from "../flags.ts";
import { allowedCommands, allowedMcpTools, commandRestriction, ownFlagsWarning } from "../grants.ts";
import { createGeminiReader } from "./reader.ts";

export const gemini: Adapter = {
  name: "gemini",
  keyVariables: ["GEMINI_API_KEY", "GOOGLE_API_KEY"],
  launch,
  createReader: createGeminiReader,
  advise,
};

function launch({ argv, permissions, tools, scratchDir }: LaunchRequest): Launch {
  const mode = permissions === "full" ? ["--yolo"] : ["--approval-mode", "auto_edit"];
  const flagged = withFlags(argv, [
    ...unlessGiven(argv, ["-o", "stream-json"], "--output-format"),
    ...(hasOwnMode(argv) ? [] : mode),
  ]);
  const policy = { path: `${scratchDir}/gemini-policy.toml`, text: policyText(tools) };
  return {
    argv: withListed(flagged, ["--policy"], [policy.path]),
    // With GITHUB_SHA set it strips CRYO_* from its shell.
    env: { GEMINI_CLI_TRUST_WORKSPACE: "true", GITHUB_SHA: undefined },
    files: [policy],
  };
}

function advise({ argv, permissions, tools }: Grant): Advice {
  if (hasOwnMode(argv)) return { restrictions: [], warnings: [ownFlagsWarning("gemini")] };
  return { restrictions: permissions === "full" ? [] : [commandRestriction("gemini", tools)], warnings: [] };
}

function hasOwnMode(argv: string[]): boolean {
  return hasFlag(argv, "--approval-mode", "--yolo", "-y");
}

function policyText(tools: string[]): string {
  const shell = { toolName: "run_shell_command", commandPrefix: allowedCommands(tools), allowRedirection: true };
  const mcp = allowedMcpTools(tools).map((name) => {
    const [, mcpName, ...tool] = name.split("__");
    return { mcpName, toolName: tool.join("__") || "*" };
  });
  return [shell, ...mcp].map((rule) => ruleText({ ...rule, decision: "allow", priority: 100 })).join("\n");
}

/** JSON's strings, lists and numbers are TOML's too. */
function ruleText(rule: object): string {
  const lines = Object.entries(rule).map(([key, value]) => `${key} = ${JSON.stringify(value)}\n`);
  return `[[rule]]\n${lines.join("")}`;
}
