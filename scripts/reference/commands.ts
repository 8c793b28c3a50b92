import { AGENT_COMMANDS } from "../../src/cli/agent/commands.ts";
import type { Definition } from "../../src/cli/definition.ts";
import { GROUPS } from "../../src/cli/definitions/index.ts";
import { LOOP_FLAGS } from "../../src/cli/definitions/loop-flags.ts";
import { COMMAND_NOTES } from "./command-notes.ts";
import { code, sentence } from "./markdown.ts";

/** The page says this once. */
const READS_STDIN = /; - reads .*stdin$/;

interface Entry {
  /** Several where commands differ in nothing else, as the channels' do. */
  names: string[];
  /** What follows the name. */
  args: string;
  about: string;
  flags: [flag: string, about: string][];
}

type Help = Pick<Definition, "args" | "summary" | "options" | "json">;

/** The blocks of docs/reference/commands.md: one for each group of `cryo --help`, and one for `cryo-agent`. */
export function commandBlocks(): Record<string, string> {
  const groups: [string, Entry[]][] = [
    ...GROUPS.map(({ title, commands }): [string, Entry[]] => [title, entriesOf("cryo", commands)]),
    ["cryo-agent", AGENT_COMMANDS.map((help) => entryOf(`cryo-agent ${help.name}`, { ...help, options: help.flags }))],
  ];
  const names = groups.flatMap(([, entries]) => entries.flatMap((entry) => entry.names));
  const stray = Object.keys(COMMAND_NOTES).find((name) => !names.includes(name));
  if (stray) throw new Error(`command-notes.ts has a note on "${stray}", which is no command.`);
  return Object.fromEntries(groups.map(([title, entries]) => [title, list(merged(entries))]));
}

function entriesOf(parent: string, definitions: Definition[]): Entry[] {
  return definitions.flatMap((definition) => {
    const name = `${parent} ${definition.name}`;
    if (definition.hidden) return [];
    return definition.subcommands ? entriesOf(name, definition.subcommands) : entryOf(name, definition);
  });
}

function entryOf(name: string, { args = "", summary, options = [], json }: Help): Entry {
  // The table of a loop's keys explains these.
  const keys = name === "cryo loop add" ? LOOP_FLAGS.map(({ flag }) => `--${flag}`) : [];
  const flags = options
    .filter(([flag]) => !keys.includes(flag.split(" ")[0] ?? ""))
    .map(([flag, help]): [string, string] => [code(flag), sentence(help)]);
  if (keys.length > 0) flags.push([keys.map(code).join(", "), "The [keys of a loop](settings.md#loops)."]);
  const about = [sentence(summary.replace(READS_STDIN, "")), COMMAND_NOTES[name]].filter(Boolean).join(" ");
  return { names: [name], args: json ? `${args} [--json]`.trim() : args, about, flags };
}

function merged(entries: Entry[]): Entry[] {
  const alike = (entry: Entry): Entry[] =>
    entries.filter(
      ({ args, about, flags }) => args === entry.args && about === entry.about && String(flags) === String(entry.flags),
    );
  return entries
    .filter((entry) => alike(entry).at(-1) === entry)
    .map((entry) => ({ ...entry, names: alike(entry).flatMap(({ names }) => names) }));
}

/** A flag that means the same for several commands of a group is explained at the first. */
function list(entries: Entry[]): string {
  const items = entries.map(({ names, args, about, flags }, index) => {
    const earlier = entries.slice(0, index).flatMap((entry) => entry.flags.map(String));
    const own = flags.filter((flag) => !earlier.includes(String(flag)));
    const repeated = flags.filter((flag) => !own.includes(flag)).map(([flag]) => flag);
    if (repeated.length > 0) own.push([repeated.join(", "), "As above."]);
    const title = names.map((name) => code(`${name} ${args}`.trim())).join(", ");
    return [`- **${title}**: ${about}`, ...own.map(([flag, meaning]) => `  - ${flag}: ${meaning}`)].join("\n");
  });
  return items.join("\n");
}
