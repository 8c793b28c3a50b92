import { dirname, isAbsolute } from "node:path";
import type { Denial } from "../core/vocabulary.ts";
import type { LaunchRequest } from "./adapter.ts";
import { commandRule, runsCommands, toolRule } from "./rules.ts";

export const ALLOW_EVERYTHING = 'set permissions = "full" in cryo.toml';

/** Claude Code's names, with or without one of its specifiers, then Gemini's and OpenCode's. A capital alone won't tell: `Rscript` is a command. */
const OWN_TOOL =
  /^(?:(?:Agent|Bash|Edit|Glob|Grep|NotebookEdit|Read|Skill|Task|WebFetch|WebSearch|Write)(?:\(.+\))?|activate_skill|google_web_search|web_fetch|webfetch|websearch)$/;
const FILE_TOOL = /^(?:read|write|edit|notebookedit|replace|read_file|write_file)$/i;

/** The commands that `workspace` lets the agent run. */
export function allowedCommands(tools: string[]): string[] {
  return [...new Set(["cryo-agent", ...tools.filter((tool) => !isMcpTool(tool) && !OWN_TOOL.test(tool))])];
}

export function allowedMcpTools(tools: string[]): string[] {
  return tools.filter(isMcpTool);
}

/** The entries of `tools` that name a tool of one of the CLIs. */
export function allowedOwnTools(tools: string[]): string[] {
  return tools.filter((tool) => OWN_TOOL.test(tool));
}

/** Whether `tools` or a grant opens the web, under any CLI's name for the tool. */
export function allowedWeb(tools: string[], rules: string[]): { fetch: boolean; search: boolean } {
  const has = (name: RegExp): boolean => [...tools, ...rules].some((entry) => name.test(entry));
  return { fetch: has(/^(?:WebFetch|web_?fetch)$/), search: has(/^(?:WebSearch|websearch|google_web_search)$/) };
}

/** Where `cryo-agent` must be able to write when a sandbox keeps it from the socket, if that lies outside `workDir`. */
export function outsideRequestsDir({ chamberDir, workDir }: LaunchRequest): string | null {
  return workDir === chamberDir ? null : `${chamberDir}/.cryo/requests`;
}

/** The restriction of every CLI that allows commands by name. */
export function commandRestriction(name: string, tools: string[]): string {
  return (
    `${name} may edit files in the chamber and run ${allowedCommands(tools).join(", ")}. To allow another command, ` +
    `add it to tools in cryo.toml, as in tools = ["git", "npm"]; to allow everything, ${ALLOW_EVERYTHING}.`
  );
}

export function ownFlagsWarning(name: string): string {
  return `The permission flags in the agent command decide what ${name} may do; they win over the permissions setting.`;
}

/** `command` is null for a tool that is not the shell. */
export function denialOf(tool: string, detail: string, command: string | null): Denial {
  const [call, fix] = [`${tool} ${detail}`, settingFor(tool, detail, command)];
  const offer = command === null ? { rule: toolRule(tool, detail), why: null } : commandRule(command);
  if (offer.rule !== null) return { call, fix, request: { tool, command: detail, rule: offer.rule } };
  return { call, fix: offer.why ? `${fix}. No rule for this call alone is offered, because ${offer.why}.` : fix };
}

/** A CLI checks a command's paths apart from its rule, so no rule for the command would allow it. */
export function outsideDenial(tool: string, detail: string, path: string): Denial {
  const isFolder = path.endsWith("/") || /^(?:ls|cd|find|tree|du) /.test(detail);
  const folder = JSON.stringify(isFolder ? path : dirname(path));
  const fix = `add ${folder} to paths in cryo.toml. No rule is offered, because the command reaches outside the chamber.`;
  return { call: `${tool} ${detail}`, fix };
}

function settingFor(tool: string, detail: string, command: string | null): string {
  const names = command === null ? [tool].filter((name) => toolRule(name, detail)) : programsIn(command);
  if (names.some(runsCommands))
    return `have the agent call the program itself, or a script such as ./run.sh, or ${ALLOW_EVERYTHING}`;
  if (names.length > 0) return `add ${names.map((name) => JSON.stringify(name)).join(", ")} to tools in cryo.toml`;
  if (FILE_TOOL.test(tool) && isAbsolute(detail))
    return `add ${JSON.stringify(dirname(detail))} to paths if it is outside the chamber, or ${ALLOW_EVERYTHING}`;
  if (!command?.includes("cryo-agent") || /<< ?'EOF'/.test(command)) return ALLOW_EVERYTHING;
  return `have the agent pass its text in a quoted heredoc (- <<'EOF'), or ${ALLOW_EVERYTHING}`;
}

function isMcpTool(tool: string): boolean {
  return tool.startsWith("mcp__");
}

/** The first word of each part of a command line. Only a hint for a person, so it needs no real shell parser. */
function programsIn(command: string): string[] {
  const [beforeHeredoc = ""] = command.slice(0, 2000).split("<<");
  const parts = beforeHeredoc.replace(/'[^']*'|"[^"]*"/g, "''").split(/&&|[;|\n]/);
  const names = parts.map((part) => part.split(/\s+/).find((word) => word !== "" && !word.includes("=")) ?? "");
  return [...new Set(names)].filter((name) => /^[\w./+-]{1,60}$/.test(name) && !/^(cryo-agent|cd)$/.test(name));
}
