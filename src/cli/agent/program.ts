import manifest from "../../../package.json" with { type: "json" };
import { caller } from "../../app/call.ts";
import { chamberPaths, findChamber, type Paths } from "../../chamber/paths.ts";
import { CryoError } from "../../core/errors.ts";
import type { Reply } from "../../protocol/requests.ts";
import { print, printJson, write } from "../output.ts";
import { AGENT_COMMANDS, type AgentCommand, type AgentInput } from "./commands.ts";

const COMMON_FLAGS = ["--json", "--help", "--chamber DIR"];
const SHORT_FLAGS: Record<string, string> = { "-h": "--help", "-C": "--chamber" };
const FLAG = /^--?[a-z][\w-]*(?==|$)/i;

export async function runAgentCli(argv: string[]): Promise<void> {
  const line = parseLine(argv);
  if (!line) return answerWithoutCommand(argv.slice(argv[0] === "-C" ? 2 : 0));
  const { command, input } = line;
  if ("help" in input.flags) return print(helpFor(command));
  const { message, data } = await command.run(caller(chamberOf(command, input), mentionMail), input);
  if ("json" in input.flags) printJson(data ?? { message });
  else print(message);
}

/** Null if it names no command. Parses by hand: an agent runs this many times a session, and its text may look like flags. */
export function parseLine(argv: string[]): { command: AgentCommand; input: AgentInput } | null {
  const leading = argv[0] === "-C" ? argv.slice(0, 2) : [];
  const rest = argv.slice(leading.length);
  const command = AGENT_COMMANDS.find(({ name }) => name.split(" ").every((word, index) => rest[index] === word));
  if (!command) return null;
  const input = parse(command, [...leading, ...rest.slice(command.name.split(" ").length)]);
  if (!("help" in input.flags)) checkWords(command, input.words);
  return { command, input };
}

/** On stderr, so that a script can still read what the command prints. */
function mentionMail({ mail_waiting: count }: Reply): void {
  if (count) write(2, `New mail waits (${count}). \`cryo-agent receive\` prints it.\n`);
}

function chamberOf({ name }: AgentCommand, { flags }: AgentInput): Paths {
  const folder = flags.chamber ?? (process.env.CRYO_DIR || process.cwd());
  try {
    return findChamber(folder);
  } catch (error) {
    // Telling the time takes nothing from a chamber but its zone.
    if (name === "time") return chamberPaths(folder);
    throw error;
  }
}

function parse(command: AgentCommand, argv: string[]): AgentInput {
  const known = [...COMMON_FLAGS, ...(command.flags ?? []).map(([flag]) => flag)].map((flag) => flag.split(" "));
  const input: AgentInput = { words: [], flags: {}, lists: {} };
  const queue = [...argv];
  let readsStdin = false;
  const flagLike: number[] = [];
  for (let argument = queue.shift(); argument !== undefined; argument = queue.shift()) {
    const [given = "", ...attached] = argument.split("=");
    const [name, valueName] = known.find(([flag]) => flag === (SHORT_FLAGS[given] ?? given)) ?? [];
    if (argument === "--") input.words.push(...queue.splice(0));
    else if (argument === "--stdin" && /TEXT|FILE/.test(command.args)) readsStdin = true;
    else if (name === undefined || (!valueName && attached.length > 0)) {
      if (FLAG.test(argument)) flagLike.push(input.words.length);
      input.words.push(argument);
    } else {
      const value = !valueName ? "" : attached.length > 0 ? attached.join("=") : queue.shift();
      if (value === undefined) throw usageError(command, `${name} needs a value.`);
      input.flags[name.slice(2)] = value;
      input.lists[name.slice(2)] = [...(input.lists[name.slice(2)] ?? []), value];
    }
  }
  // cryochamber's spelling of "-".
  if (readsStdin && input.words.at(-1) !== "-") input.words.push("-");
  if (!("help" in input.flags)) refuseUnknownFlags(command, input.words, flagLike);
  if (readsStdin && input.words.length > command.args.split(" ").length)
    throw usageError(command, "Give the text as words or with --stdin, not both.");
  return input;
}

/** A word that looks like a flag may have been quoted if it is the whole text. Anywhere else it is a mistyped one. */
function refuseUnknownFlags(command: AgentCommand, words: string[], places: number[]): void {
  const isText = command.args.includes("TEXT");
  const textAt = isText && words.length === command.args.split(" ").length ? words.length - 1 : -1;
  const place = places.find((one) => one !== textAt);
  if (place === undefined) return;
  const advice = isText ? " If it is text, put the whole text in quotes, or after --." : "";
  throw usageError(command, `${command.name} has no flag ${words[place]?.split("=")[0]}.${advice}`);
}

function checkWords(command: AgentCommand, words: string[]): void {
  const names = command.args.split(" ").filter(Boolean);
  const isText = command.args.includes("TEXT");
  if (words.length < names.filter((name) => !name.startsWith("[")).length)
    throw usageError(command, `${command.name} needs ${command.args}.`);
  if (!isText && words.length > names.length)
    throw usageError(command, `"${words[names.length]}" is one word too many. Put a value with spaces in quotes.`);
}

function answerWithoutCommand(argv: string[]): void {
  const [first, second] = argv;
  const named = first === "help" && AGENT_COMMANDS.find(({ name }) => name === argv.slice(1).join(" "));
  const width = Math.max(...AGENT_COMMANDS.map(({ name }) => name.length));
  const overview = [
    "Usage: cryo-agent COMMAND [--json]\n\nWhat an agent runs inside a cryo session.\n\nCommands:",
    ...AGENT_COMMANDS.map(({ name, summary }) => `  ${name.padEnd(width)}  ${summary}`),
    '\nEach takes --help.\n\nExample:\n  cryo-agent hibernate --wake +2h --summary "Waiting for CI"',
  ].join("\n");
  if (first === "--version" || first === "-V") print(manifest.version);
  else if ([first, second].some((word) => word === "help" || word === "--help" || word === "-h"))
    print(named ? helpFor(named) : overview);
  else
    throw new CryoError(
      "bad_request",
      `${first ? `There is no command "${argv.slice(0, first === "todo" || first === "task" ? 2 : 1).join(" ")}".` : "Name a command."}\n\n${overview}`,
    );
}

function helpFor({ name, args, flags = [], summary, example }: AgentCommand): string {
  const options = [...flags, ["--json", "print JSON"]].map(
    ([flag = "", description]) => `  ${flag.padEnd(18)} ${description}`,
  );
  return `Usage: cryo-agent ${name} [options] ${args}\n\n${summary}\n\nOptions:\n${options.join("\n")}\n\nExample:\n${example}`;
}

function usageError({ name, example }: AgentCommand, problem: string): CryoError {
  return new CryoError("bad_request", `${problem} \`cryo-agent ${name} --help\` has the details. Example:\n${example}`);
}
