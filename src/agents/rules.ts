import { basename } from "node:path";
import { split } from "shlex";

// A rule has one spelling for every CLI, since a grant outlives a change of provider:
// `Bash(COMMAND)` is exactly that command, `WebFetch(domain:HOST)` one site, and any other word one tool.

export type RuleOffer = { rule: string } | { rule: null; why: string };

const MAX_COMMAND_LENGTH = 500;

/** Refused inside quotes too: each CLI reads a command with its own parser, and then again as a pattern. */
const SIGNS: [RegExp, why: string][] = [
  [/[;&|\n]/, "it may join several commands"],
  [/[<>]/, "it may redirect input or output"],
  [/[$`]/, "the shell may put other text into it"],
  [/[*?[\]{}(),\\#]/, "a rule would read one of its signs as a pattern or a separator"],
  [/[\p{C}\p{Default_Ignorable_Code_Point}]|[^\S ]/u, "it has characters that can't be seen"],
];

// A CLI judges each part of a pipeline alone, so a grant of just `sh` would let `echo ANYTHING | sh` through.
const LAUNCHERS = new Set(
  `env sudo doas su runuser pkexec xargs parallel eval exec command builtin source . trap nohup nice ionice chrt taskset
  time timeout stdbuf setsid flock watch script chroot unshare nsenter strace ltrace gdb busybox toybox at batch crontab
  ssh tmux screen expect awk gawk mawk nawk ed ex vi vim nvim sqlite3 psql irb osascript
  export declare typeset if then elif else while until for do case coproc`.split(/\s+/),
);
const SHELL = /^(?:ba|da|z|k|mk|c|tc|a|fi|pw|tcl)?sh[\d.]*$/;
const LANGUAGE = /^(?:node(?:js)?|deno|bun|tsx|ts-node|i?python|pypy|perl|ruby|php|lua(?:jit)?|r|rscript|julia)[\d.]*$/;
const CODE_FROM_INPUT = /^(?:-|repl|eval|code|pdb|asyncio|ipython)$|(?:^|\/)(?:dev|proc)\//i;

/** The rule for exactly this command, or why there can be none. */
export function commandRule(command: string): RuleOffer {
  const exact = command.trim();
  const why = objectionTo(exact);
  return why === null ? { rule: `Bash(${exact})` } : { rule: null, why };
}

/** Whether its only work is to run other commands, so that its name in `tools` would allow them all. */
export function runsCommands(program: string): boolean {
  const name = basename(program).toLowerCase();
  return LAUNCHERS.has(name) || SHELL.test(name);
}

export function isInterpreter(name: string): boolean {
  return SHELL.test(name) || LANGUAGE.test(name);
}

/** Null for a tool that reads, writes or runs things, whose name alone would allow far more than one call. */
export function toolRule(tool: string, detail: string): string | null {
  if (/^mcp__[\w-]+__[\w-]+$/.test(tool)) return tool;
  if (["WebSearch", "websearch", "google_web_search"].includes(tool)) return "WebSearch";
  if (["web_fetch", "webfetch"].includes(tool)) return "web_fetch";
  const host = tool === "WebFetch" && URL.canParse(detail) ? new URL(detail).hostname : "";
  return /^[\w.-]+$/.test(host) ? `WebFetch(domain:${host})` : null;
}

/** Sorts granted rules for an adapter. One that cryo would never have offered is dropped. */
export function readRules(rules: string[]): { commands: string[]; tools: string[] } {
  const commands = rules.flatMap((rule) => {
    const command = /^Bash\((.*)\)$/s.exec(rule)?.[1];
    return command !== undefined && commandRule(command).rule === rule ? [command] : [];
  });
  const tools = rules.filter((rule) => toolRule(rule, "") === rule || /^WebFetch\(domain:[\w.-]+\)$/.test(rule));
  return { commands, tools };
}

function objectionTo(command: string): string | null {
  if (command.length > MAX_COMMAND_LENGTH) return `it is over ${MAX_COMMAND_LENGTH} characters long`;
  const sign = SIGNS.find(([pattern]) => pattern.test(command));
  if (sign) return sign[1];
  if (/^\w+\+?=/.test(command)) return "it starts by setting a variable";
  if (!/^[\w./][\w./+@-]*(?: |$)/.test(command)) return "its program's name is not a plain word";
  let words: string[];
  try {
    words = split(command);
  } catch {
    return "a quote in it is not closed";
  }
  const programs = words.map((word) => basename(word).toLowerCase());
  const [program = ""] = programs;
  if (LAUNCHERS.has(program) || (isInterpreter(program) && !namesScript(words.slice(1))))
    return `${program} runs whatever it is given`;
  // As in `uv run python` or `docker exec -i box sh`.
  const last = programs.findLast((word) => !word.startsWith("-")) ?? "";
  return last !== program && isInterpreter(last) ? `${last} runs whatever it is given` : null;
}

/** `python build.py` and `python -m pytest` say what they run, as `./build.py` does. */
function namesScript([first = "-", second = "-"]: string[]): boolean {
  const script = first === "-m" ? second : first;
  const isFromInput = CODE_FROM_INPUT.test(script) || (script === "run" && CODE_FROM_INPUT.test(second));
  return /^[\w./]/.test(script) && !isFromInput;
}
