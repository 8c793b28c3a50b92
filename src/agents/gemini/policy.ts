import { allowedCommands, allowedMcpTools } from "../grants.ts";

const SHELL = "run_shell_command";

/** Gemini takes a heredoc for a redirection, and a backtick in its text for a substitution. It matches against JSON. */
const HEREDOC_RULE = {
  toolName: SHELL,
  commandRegex: String.raw`cryo-agent [^<>]*<< ?'\w+'\\n`,
  allowRedirection: true,
  allowCommandSubstitution: true,
  priority: 101,
};

export function policyText(tools: string[]): string {
  const commands = allowedCommands(tools).map((commandPrefix) => ({
    toolName: SHELL,
    commandPrefix,
    allowRedirection: commandPrefix !== "cryo-agent",
  }));
  const mcpTools = allowedMcpTools(tools).map((name) => {
    const [, mcpName, ...tool] = name.split("__");
    return { mcpName, toolName: tool.join("__") || "*" };
  });
  return [HEREDOC_RULE, ...commands, ...mcpTools].map(ruleText).join("\n");
}

/** JSON's strings, numbers and booleans are TOML's too. */
function ruleText(rule: object): string {
  const entries = Object.entries({ decision: "allow", priority: 100, ...rule });
  return `[[rule]]\n${entries.map(([key, value]) => `${key} = ${JSON.stringify(value)}\n`).join("")}`;
}
