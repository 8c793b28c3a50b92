import { isAbsolute } from "node:path";
import { split } from "shlex";
import type { Denial } from "../../core/vocabulary.ts";
import type { LaunchRequest } from "../adapter.ts";
import type { Disk } from "../driver.ts";
import { ALLOW_EVERYTHING, allowedCommands, allowedWeb, denialOf, outsideDenial } from "../grants.ts";
import { text } from "../reading/json.ts";
import { readRules } from "../rules.ts";
import { type Call, CHANGES } from "./calls.ts";

type Rights = LaunchRequest & Pick<Disk, "realPath">;

/** git runs what its folder names, and cryo obeys its own. */
const GUARDED = /\/\.(?:git|cryo)(?:\/|$)/i;
const GUARDED_FROM_STRANGERS = /^\/(?:messages\/|timer\.json$)/i;

/** Why a call that the agent asks about is refused, or null if it may go ahead. `command` is "" where it names none. */
export function refusalOf(call: Call, command: string, request: Rights): Denial | null {
  const { kind, name, title, input, paths } = call;
  const { tools, rules = [], untrusted } = request;
  if (untrusted && name.startsWith("mcp__"))
    return { call: `${name} ${title}`, fix: "nothing should, since a stranger's mail gets no MCP server" };
  if (request.permissions === "full" || kind === "think") return null;

  const granted = readRules(rules);
  if (name.startsWith("mcp__")) {
    const isNamed = [...tools, ...granted.tools].some((tool) => `${name}__`.startsWith(`${tool}__`));
    return isNamed ? null : denialOf(name, title, null);
  }
  if (kind === "execute" && command) {
    if (!granted.commands.includes(command.trim()) && !isListed(command, request))
      return denialOf("Bash", command, command);
    return pathRefusal("Bash", command, call, request);
  }
  const web = allowedWeb(tools, rules);
  if (kind === "fetch") {
    const denial = text(input.url) ? denialOf("WebFetch", text(input.url), null) : denialOf("web_fetch", title, null);
    return web.fetch || granted.tools.includes(denial.request?.rule ?? "") ? null : denial;
  }
  if (kind === "search" && paths.length === 0 && text(input.query))
    return web.search ? null : denialOf("WebSearch", text(input.query), null);
  if (["read", "search", ...CHANGES].includes(kind) && paths.length > 0)
    return pathRefusal(kind, paths.join(" "), call, request);
  return {
    call: `${name || kind} ${title}`,
    fix: `${ALLOW_EVERYTHING}, or "sandbox". The agent doesn't say enough about this call for a rule to allow it.`,
  };
}

function pathRefusal(tool: string, detail: string, { kind, paths }: Call, request: Rights): Denial | null {
  const { workDir, folders = [], keyFiles = [], untrusted, realPath } = request;
  const roots = [workDir, ...folders].map((folder) => realPath(folder) ?? folder);
  const call = `${tool} ${detail}`;
  for (const named of paths) {
    // Not resolved first, since a `..` after a link leads elsewhere than it seems to.
    const path = named.startsWith("~") ? null : realPath(isAbsolute(named) ? named : `${workDir}/${named}`);
    const root = roots.find((one) => `${path}/`.startsWith(`${one}/`));
    if (path === null || root === undefined) return outsideDenial(tool, detail, path ?? named);
    if (keyFiles.some((file) => path.toLowerCase().endsWith(`/${file.toLowerCase()}`)))
      return { call, fix: "nothing should, since that file holds your keys" };
    const inner = path.slice(root.length);
    if (CHANGES.includes(kind) && (GUARDED.test(inner) || (untrusted && GUARDED_FROM_STRANGERS.test(inner))))
      return { call, fix: "make the edit yourself, since that file decides what git or cryo does" };
  }
  return null;
}

/** A word in which the shell expands nothing but a pattern of files, a joint between commands, or a harmless redirection. */
const TOKEN =
  /[ \t]*(?:(?<joint>&&|\|\|?|[;\n])|(?:2>&1|[12]?> ?\/dev\/null)(?=[ \t\n;|]|&&|$)|(?<word>(?:[\p{L}\p{N}_@%+=:,./*?~^-]|'[^']*'|"(?:[^"\\$`]|\\["\\$`])*")+))/uy;
const HEREDOC = /^ ?<< ?'(\w+)'\n/;
/** Far above any real command, and below what would strain the pattern. */
const MAX_LINE_LENGTH = 100_000;

/** Whether each command in the line is one that `tools` lists. Anything that the shell might read otherwise is refused. */
function isListed(line: string, { tools, workDir }: LaunchRequest): boolean {
  const listed = allowedCommands(tools).map((command) => command.split(/\s+/));
  const commands = line.length > MAX_LINE_LENGTH ? null : commandsIn(line.trim());
  const isAllowed = (words: string[]): boolean =>
    (words.length === 2 && words[0] === "cd" && split(words[1] ?? "")[0] === workDir) ||
    listed.some((start) => start.every((word, index) => word === words[index]));
  return commands !== null && commands.length > 0 && commands.every(isAllowed);
}

/** The words of each command, as they are written. A quoted heredoc may end the line. */
function commandsIn(line: string): string[][] | null {
  const commands: string[][] = [[]];
  let at = 0;
  while (at < line.length) {
    TOKEN.lastIndex = at;
    const token = TOKEN.exec(line)?.groups;
    if (!token) break;
    at = TOKEN.lastIndex;
    if (token.joint) commands.push([]);
    else if (token.word) commands.at(-1)?.push(token.word);
  }
  if (at < line.length) {
    const [opening, end = ""] = HEREDOC.exec(line.slice(at)) ?? [];
    const body = line.slice(at + (opening?.length ?? 0)).split("\n");
    if (!opening || body.indexOf(end) !== body.length - 1) return null;
  }
  return commands.filter((words) => words.length > 0);
}
