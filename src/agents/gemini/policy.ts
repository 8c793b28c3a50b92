import type { LaunchRequest } from "../adapter.ts";
import { allowedCommands, allowedMcpTools, allowedOwnTools, allowedWeb } from "../grants.ts";
import { readRules } from "../rules.ts";

export const SHELL = "run_shell_command";

// Its patterns are matched against JSON, and it refuses one that repeats a group. `upTo` writes the repeats out.
const PLAIN = String.raw`[^<>'"\\#(\x60]*`;
const QUOTED = String.raw`'[^'\\]*'|\\"[^"\\$\x60]*\\"|\\n`;
const NAME = String.raw`[\w-][\w/-]*`;

/** A rule that allows a heredoc allows every other redirection in the call, and can't tell where the heredoc ends. */
const AFTER_HEREDOC = {
  toolName: SHELL,
  argsPattern: String.raw`"command":"[^\x00]*\\nEOF\\n([^\x00]*>|([^\x00]*[^<\x00]|)<[^<])`,
  decision: "deny",
  denyMessage: "What follows a heredoc may not redirect",
  priority: 102,
};

const TOOL_NAMES: Record<string, string> = {
  WebSearch: "google_web_search",
  websearch: "google_web_search",
  WebFetch: "web_fetch",
  webfetch: "web_fetch",
};
/** The lowest, so that any rule of the user's own comes first. */
const GRANT_PRIORITY = 0;

export function policyText({ tools, rules = [], folders = [], keyFiles = [], workDir }: LaunchRequest): string {
  const commands = allowedCommands(tools).flatMap((command) => [
    { toolName: SHELL, commandPrefix: command },
    ...[workDir, ...folders].map((folder) => redirecting(command, folder)),
  ]);
  const granted = readRules(rules);
  const grants = [...granted.commands.map(exactly), ...namedTools(granted.tools)];
  const web = allowedWeb(tools, rules);
  // With a pattern the tool stays on offer, so that a call of it becomes a request.
  const closed = [...(web.fetch ? [] : ["web_fetch"]), ...(web.search ? [] : ["google_web_search"])].map(
    (toolName) => ({ toolName, argsPattern: ".", decision: "deny" }),
  );
  const keys = keyFiles.map((file) => ({
    toolName: ["read_file", "read_many_files", "grep_search", "replace"],
    argsPattern: String.raw`"(file_path|dir_path|include|include_pattern)":[^\x00]*["/]${literal(file).replaceAll("/", '/([^"]*/|)')}"`,
    decision: "deny",
    priority: 999,
  }));
  return [
    AFTER_HEREDOC,
    ...keys,
    ...commands,
    ...namedTools(tools),
    ...[...grants, ...closed].map((rule) => ({ ...rule, priority: GRANT_PRIORITY })),
  ]
    .map(ruleText)
    .join("\n");
}

/** The command with a quoted heredoc, or with redirections that stay in the working folder or in `folder`. */
function redirecting(command: string, folder: string): object {
  const file = String.raw`(${literal(folder)}/|\./|)${NAME}${upTo(2, String.raw`\.${NAME}`)}`;
  const redirection = `(>>|>|<) ?(&[12]|/dev/null|${file})([ ;&|]${PLAIN}|)`;
  const words = ` ${PLAIN}${upTo(8, `(${QUOTED})${PLAIN}`)}`;
  const heredoc = String.raw`<< ?'EOF' ?${upTo(1, redirection)}\\n`;
  return {
    toolName: SHELL,
    commandRegex: `${literal(command)}${words}${upTo(2, redirection)}("|${heredoc})`,
    allowRedirection: true,
    // It takes a backtick in a heredoc's text for a substitution.
    allowCommandSubstitution: true,
    priority: 101,
  };
}

function upTo(times: number, pattern: string): string {
  return `(${pattern}|)`.repeat(times);
}

/** The pattern starts inside the JSON string of the command, so the closing quote is its end. */
function exactly(command: string): object {
  return { toolName: SHELL, commandRegex: `${literal(command)}"` };
}

function literal(text: string): string {
  return JSON.stringify(text)
    .slice(1, -1)
    .replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

/** It can't hold a fetch to one site, so `WebFetch(domain:…)` allows nothing here. */
function namedTools(tools: string[]): object[] {
  const mcpTools = allowedMcpTools(tools).map((name) => {
    const [, mcpName, ...tool] = name.split("__");
    return { mcpName, toolName: tool.join("__") || "*" };
  });
  const own = allowedOwnTools(tools).map((name) => TOOL_NAMES[name] ?? name);
  return [...mcpTools, ...own.filter((name) => /^[a-z]+_\w+$/.test(name)).map((toolName) => ({ toolName }))];
}

/** JSON's strings, lists, numbers and booleans are TOML's too. */
function ruleText(rule: object): string {
  const entries = Object.entries({ decision: "allow", priority: 100, ...rule });
  return `[[rule]]\n${entries.map(([key, value]) => `${key} = ${JSON.stringify(value)}\n`).join("")}`;
}
