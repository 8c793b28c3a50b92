import { Command, CommanderError, Option } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { CryoError } from "../core/errors.ts";
import type { Action, Definition, Load } from "./definition.ts";
import { COMMANDS, GROUPS } from "./definitions/index.ts";
import { folderOf, Invocation } from "./invocation.ts";
import { runProgram, write } from "./output.ts";

/** Marks an argument that starts with a dash and yet is text, such as "- buy milk". No real argument holds a NUL. */
const TEXT_MARK = "\0";
const HELP_SUMMARY = "Show what a command takes, with an example; --all lists them all";
/** The nearest name would be `undo`. */
const ASKS_FOR_TODOS = /^(error: unknown command '(?:todos?|remind(?:ers?)?)').*/s;
const TODO_HINT =
  "Ask the agent for a reminder with `cryo send`, or use `cryo-agent todo`, which works in your shell too.";

/** What `cryo --help` lists, so that it fits one screen. */
const EVERY_DAY: Record<string, string> = {
  init: "Make this folder a chamber",
  start: "Start the daemon, which wakes the agent",
  stop: "Stop it, and keep the schedule",
  status: "Show how far the job is, and what waits on you",
  send: "Write to the agent",
  receive: "Read what it has written",
  task: "Give it a backlog for a repository",
  allow: "Allow what it was refused",
  reload: "Load changed settings",
  ps: "List all your chambers",
  web: "Open the page, also for a phone",
  doctor: "Find a fault, and its fix",
};

const SHORT_HELP = `Usage: cryo [-C FOLDER] COMMAND

A hibernation supervisor for AI agents.

${Object.entries(EVERY_DAY)
  .map(([name, summary]) => `  ${name.padEnd(9)}${summary}`)
  .join("\n")}

\`cryo help --all\` lists every command, and \`cryo help COMMAND\` explains one.
\`cryo demo\` shows a chamber at work, and needs no key.
`;

export function runCryo(argv: string[]): void {
  runProgram(() => run(argv));
}

export async function run(argv: string[]): Promise<void> {
  const listsAll = argv.includes("--all") && argv.every((word) => ["help", "--help", "-h", "--all"].includes(word));
  const program = parser();
  if (!listsAll) program.helpInformation = () => SHORT_HELP;
  try {
    await program.parseAsync(listsAll ? ["--help"] : argv.map(markText), { from: "user" });
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    process.exitCode = error.exitCode === 0 ? 0 : 2;
  }
}

/** Every command and flag, ready to parse a command line and run it. */
export function parser(): Command {
  const program = new Command("cryo")
    .description("A hibernation supervisor for AI agents.")
    .version(manifest.version)
    .option("-C, --chamber <dir>", "the chamber's folder or name (default: the nearest folder with a cryo.toml)")
    .configureOutput({
      writeOut: (text) => write(1, text),
      writeErr: (text) => write(2, text),
      outputError: (text, writeErr) => writeErr(text.replace(ASKS_FOR_TODOS, `$1\n${TODO_HINT}\n`)),
    })
    .configureHelp({ showGlobalOptions: true })
    .showHelpAfterError("Add --help to see what it takes.")
    .addHelpText("after", '\nExample:\n  cryo init && cryo start && cryo send "What are you working on?"')
    .exitOverride()
    .commandsGroup(`${GROUPS[0]?.title}:`)
    .helpCommand("help [command]", HELP_SUMMARY);
  for (const { title, commands } of GROUPS) {
    program.commandsGroup(`${title}:`);
    for (const definition of commands) register(program, definition);
  }
  return program;
}

function register(parent: Command, definition: Definition): void {
  const { name, args, summary, example, json, hidden, load } = definition;
  const { options = [], repeated = [], unlisted = [], subcommands = [] } = definition;
  const command = parent.command(args ? `${name} ${args}` : name, { hidden }).description(summary);
  command.addHelpText("after", `\nExample:\n  ${example.replaceAll("\n", "\n  ")}`);
  for (const [flags, description] of options) command.option(flags, description);
  for (const option of command.options.filter(({ long = "" }) => repeated.includes(long)))
    option.argParser((value, earlier: string[] = []) => [...earlier, value]);
  for (const flags of unlisted) command.addOption(new Option(flags).hideHelp());
  if (json) command.option("--json", "print JSON");
  // Left alone, commander lists the inherited `help` under the heading that it has at the top level.
  if (subcommands.length > 0) command.helpCommand("help [command]", "Show what a command takes");
  for (const subcommand of subcommands) register(command, subcommand);
  if (!load) return;
  command.action(async () => {
    const given = Object.entries(command.optsWithGlobals()).map(([key, value]) => [key, unmark(value)]);
    await runCommand({ ...definition, load }, unmark(command.args), Object.fromEntries(given));
  });
}

function markText(argument: string): string {
  return argument.startsWith("-") && !/^--?$|^-[A-Za-z]\S*$|^--[A-Za-z][\w-]*(=|$)/.test(argument)
    ? `${TEXT_MARK}${argument}`
    : argument;
}

function unmark<Value>(value: Value): Value {
  if (Array.isArray(value)) return value.map(unmark) as Value;
  return typeof value === "string" ? (value.replace(TEXT_MARK, "") as Value) : value;
}

/** Loads a command's code and runs it. `values` are its options. */
async function runCommand(
  { load, loadAll, makesFolder }: Definition & { load: Load },
  args: string[],
  values: Record<string, unknown>,
): Promise<void> {
  const action = await actionOf(load, loadAll, values);
  const isNamed = typeof values.chamber === "string" && !makesFolder;
  const chamber = isNamed ? await folderOf(String(values.chamber)) : values.chamber;
  await action(new Invocation(args, { ...values, chamber }), COMMANDS);
}

function actionOf(load: Load, loadAll: Load | undefined, { all, chamber }: Record<string, unknown>): Promise<Action> {
  if (!all || !loadAll) return load();
  if (chamber === undefined) return loadAll();
  throw new CryoError("bad_request", "--all means every chamber, and -C names one. Leave one of them out.");
}
