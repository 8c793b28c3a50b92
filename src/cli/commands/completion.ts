import { readFileSync } from "node:fs";
import { basename } from "node:path";
import manifest from "../../../package.json" with { type: "json" };
import { ADAPTERS } from "../../agents/registry.ts";
import { caller } from "../../app/call.ts";
import { namedChambers } from "../../app/chambers.ts";
import { findChamber } from "../../chamber/paths.ts";
import { CryoError } from "../../core/errors.ts";
import { oneLine } from "../../core/text.ts";
import type { Call } from "../../protocol/requests.ts";
import type { Status } from "../../protocol/status.ts";
import { listDirectory, statOf } from "../../system/files.ts";
import { expandHome } from "../../system/folders.ts";
import { packagePath } from "../../system/installation.ts";
import { AGENT_COMMANDS } from "../agent/commands.ts";
import type { Definition } from "../definition.ts";
import type { Invocation } from "../invocation.ts";
import { folderOf, looksLikePath } from "../invocation.ts";
import { print } from "../output.ts";

const SHELLS = ["bash", "zsh", "fish"];

/** The script only asks `cryo __complete`, so it never falls behind the installed commands. */
export function completion({ args: [shell = ""] }: Invocation): void {
  if (!SHELLS.includes(shell)) throw new CryoError("bad_request", `The shell is bash, zsh or fish, not "${shell}".`);
  const script = readFileSync(packagePath("templates", "completion", `cryo.${shell}`), "utf8");
  print(script.replaceAll("PROGRAMS", Object.keys(manifest.bin).join(" ")).trimEnd());
}

/** Prints a candidate a line, with a tab before its description, or asks the shell for paths with :files or :folders. */
export async function complete({ args }: Invocation, commands: Definition[]): Promise<void> {
  const found = await suggest(args, commands);
  print(typeof found === "string" ? `:${found}` : found.map((candidate) => candidate.join("\t")).join("\n"));
}

export interface CommandNode {
  name: string;
  summary: string;
  /** The placeholder of its first argument, in lower case and without brackets. */
  argument: string | null;
  flags: Flag[];
  children: CommandNode[];
}

export interface Flag {
  names: string[];
  /** The placeholder of its value, if it takes one. */
  value: string | null;
  description: string;
}

const JSON_FLAG = flag(["--json", "print JSON"]);
const COMMON_FLAGS = [flag(["-C, --chamber <dir>", "the chamber's folder or name"]), flag(["--help", "show help"])];

/** The commands of `cryo`, of `cryo-agent`, or of a shorthand such as `cryo-gh` for `cryo gh`. */
function commandTree(program: string, definitions: Definition[]): CommandNode {
  const name = basename(program);
  if (name === "cryo-agent") return root(name, agentCommands());
  const commands = fromDefinitions(definitions);
  return commands.find((command) => `cryo-${command.name}` === name) ?? root("cryo", commands);
}

function root(name: string, children: CommandNode[]): CommandNode {
  return { name, summary: "", argument: null, flags: [flag(["--version", "print the version"])], children };
}

function fromDefinitions(definitions: Definition[]): CommandNode[] {
  return definitions
    .filter(({ hidden }) => !hidden)
    .map(({ name, summary, args = "", options = [], json, subcommands = [] }) => ({
      name,
      summary,
      argument: placeholder(args.split(" ")[0]),
      flags: [...options.map(flag), ...(json ? [JSON_FLAG] : [])],
      children: fromDefinitions(subcommands),
    }));
}

/** A name of two words, such as "todo add", is a subcommand. */
function agentCommands(): CommandNode[] {
  const commands: CommandNode[] = [];
  for (const { name, summary, args, flags = [] } of AGENT_COMMANDS) {
    const [first = "", second] = name.split(" ");
    const argument = placeholder(args.split(" ")[0]);
    const node = { name: second ?? first, summary, argument, flags: [...flags.map(flag), JSON_FLAG], children: [] };
    if (second && commands.at(-1)?.name !== first)
      commands.push({ name: first, summary: `Work with ${first}s`, argument: null, flags: [], children: [] });
    (second ? commands.at(-1)?.children : commands)?.push(node);
  }
  return commands;
}

/** Reads both "-n, --lines <count>" and "--wake TIME". */
function flag([notation, description]: [string, string]): Flag {
  const words = notation.split(/,? /);
  const isName = (word: string): boolean => word.startsWith("-");
  return { names: words.filter(isName), value: placeholder(words.find((word) => !isName(word))), description };
}

function placeholder(word: string | undefined): string | null {
  return word?.replace(/[<>[\]]|\.\.\./g, "").toLowerCase() || null;
}

interface Position {
  node: CommandNode;
  /** The commands that lead to it, as in "loop run". */
  path: string[];
  /** The flag whose value comes next. */
  awaiting: Flag | undefined;
  hasArgument: boolean;
  folder: string;
}

/** What may complete the last of `words`, the first of which is the program. */
export async function suggest([program = "cryo", ...words]: string[], commands: Definition[]): Promise<Suggestions> {
  const last = words.pop() ?? "";
  // bash hands --flag=value over as three words, and the other shells as one.
  const [, attached = "", current = ""] = /^(--[\w-]+=)?=?(.*)$/s.exec(last) ?? [];
  const before = [...words, attached].flatMap((word) => /^(--[\w-]+)=(.*)$/s.exec(word)?.slice(1) ?? word);
  const position = walk(
    commandTree(program, commands),
    before.filter((word) => word !== "" && word !== "="),
  );
  const found = await candidatesAt(position, current);
  if (typeof found === "string") return found;
  return found
    .filter(([word]) => word.startsWith(current))
    .map(([word, ...description]): Candidate => [attached + word, ...description]);
}

function walk(tree: CommandNode, words: string[]): Position {
  const at: Position = { node: tree, path: [], awaiting: undefined, hasArgument: false, folder: "." };
  for (const word of words) {
    const child = at.node.children.find(({ name }) => name === word);
    if (at.awaiting) {
      if (at.awaiting.names.includes("-C")) at.folder = word;
      at.awaiting = undefined;
    } else if (word.startsWith("-")) {
      at.awaiting = flagsOf(at.node).find(({ names, value }) => value && names.includes(word));
    } else if (child && !at.hasArgument) {
      at.node = child;
      at.path.push(word);
    } else {
      at.hasArgument = true;
    }
  }
  return at;
}

async function candidatesAt(position: Position, current: string): Promise<Suggestions> {
  const { node, path, awaiting, hasArgument } = position;
  if (awaiting?.names.includes("-C")) return chambersFor(current);
  const folder = await folderOf(position.folder).catch(() => position.folder);
  const command = path.join(" ");
  const flags = flagsOf(node).map(({ names, description }): Candidate => [names.at(-1) ?? "", description]);
  if (awaiting?.value) return valuesFor({ command, flag: awaiting.names.at(-1), placeholder: awaiting.value, folder });
  if (current.startsWith("-") || (!node.argument && node.children.length === 0)) return flags;
  if (hasArgument && node.argument !== "request") return [];
  if (node.argument) return valuesFor({ command, flag: undefined, placeholder: node.argument, folder });
  return node.children.map(({ name, summary }): Candidate => [name, summary]);
}

function flagsOf({ flags }: CommandNode): Flag[] {
  return [...flags, ...COMMON_FLAGS];
}

export type Candidate = [word: string, description?: string];
/** Paths are left to the shell. */
export type Suggestions = Candidate[] | "files" | "folders";

export interface Slot {
  command: string;
  /** Undefined for the command's own argument. */
  flag: string | undefined;
  placeholder: string;
  /** Where to look for the chamber. */
  folder: string;
}

/** A shell inserts a candidate as it is, and the agent can write to the files that some of them come from. */
const PLAIN_WORD = /^\w[\w.-]*$/;

/** The values that fit a flag or an argument. */
async function valuesFor({ command, flag, placeholder, folder }: Slot): Promise<Suggestions> {
  const words = (list: string[]): Candidate[] => list.map((word) => [word]);
  if (placeholder === "dir") return "folders";
  if (/^(file|path|glob|\w+rc)s?$/.test(placeholder)) return "files";
  if (placeholder.includes("|") && !placeholder.includes("duration")) return words(placeholder.split("|"));
  if (flag === "--example") return words(listDirectory(packagePath("examples")));
  if (flag === "--agent") return words(ADAPTERS.map(({ name }) => name));
  if (flag ? flag === "--loop" || placeholder === "loop" : command.startsWith("loop ") && command !== "loop add")
    return fromStatus(folder, ({ loops }) => loops.map(({ name, schedule }) => [name, oneLine(schedule)]));
  if (placeholder === "request")
    return fromStatus(folder, ({ attention }) =>
      attention.flatMap(({ kind, id, rule = "" }) => (kind === "permission" && id ? [[id, oneLine(rule)]] : [])),
    );
  if (placeholder === "grant")
    return fromChamber(folder, async (call) =>
      (await call("tool.grants")).data.map(({ id, rule }) => [id, oneLine(rule)]),
    );
  if (placeholder === "task")
    return fromChamber(folder, async (call) => (await call("task.list")).data.map(({ id, title }) => [id, title]));
  if (placeholder === "hook")
    return fromChamber(folder, async (call) => (await call("hook.list")).data.map(({ name }) => [name]));
  if (command === "answer" && !flag)
    return fromStatus(folder, ({ questions }) => questions.map(({ id, text }) => [id, oneLine(text)]));
  if (command === "retry" || command === "dismiss")
    return fromStatus(folder, ({ attention }) =>
      attention.flatMap(({ kind, id }) => (kind === "proposal" && id ? [[id]] : [])),
    );
  if (flag ? flag === "--revises" : placeholder === "id" && !command.startsWith("todo "))
    return fromStatus(folder, ({ proposals }) => proposals.map(({ id, title }) => [id, oneLine(title)]));
  return [];
}

function fromStatus(folder: string, pick: (status: Status) => Candidate[]): Promise<Candidate[]> {
  return fromChamber(folder, async (call) => pick((await call("status")).data));
}

async function fromChamber(folder: string, ask: (call: Call) => Promise<Candidate[]>): Promise<Candidate[]> {
  try {
    const found = await ask(caller(findChamber(expandHome(folder))));
    return found.filter(([word]) => PLAIN_WORD.test(word));
  } catch {
    // Outside a chamber there is nothing to offer, and a prompt is no place for an error.
    return [];
  }
}

/** A shell inserts a candidate as it is. */
const PLAIN_NAME = /^[\p{L}\p{N}_][\p{L}\p{N}_./-]*$/u;

/** For `-C`: the names that begin with what is typed, beside the folders here. Where no name does, it is a path. */
async function chambersFor(typed: string): Promise<Suggestions> {
  const fits = (word: string): boolean => word.startsWith(typed) && PLAIN_NAME.test(word);
  const names = looksLikePath(typed) ? [] : (await namedChambers()).map(({ name }) => name).filter(fits);
  if (names.length === 0) return "folders";
  const folders = listDirectory(".").filter((name) => fits(name) && statOf(`${name}/.`) && !names.includes(name));
  return [...names.map((name): Candidate => [name, "chamber"]), ...folders.map((name): Candidate => [`${name}/`])];
}
