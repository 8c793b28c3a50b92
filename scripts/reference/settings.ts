import wrap from "wrap-ansi";
import { LoopSchema } from "../../src/chamber/settings/loops.ts";
import { SECTIONS, SettingsSchema } from "../../src/chamber/settings/schema.ts";
import { describeKeys, type Key, keysOf, type SchemaShape } from "../../src/chamber/settings/values.ts";
import { SharedSchema } from "../../src/chamber/shared/config.ts";
import { code, paragraphs, sentence, table } from "./markdown.ts";

const OPENING = `# Every setting of cryo.toml. All are optional, so copy only what you change, and then run \`cryo reload\`.
# A line that is in force shows its default. One that is commented out is unset by default, and shows an example.
# A duration is a number of seconds, or text such as "90s", "5m", "1h30m" or "2 days".
# Top-level keys must come before the first [table]. There, a table's key can be written as limits.cost_per_day = 5.`;

interface Section {
  title: string;
  /** The header of the TOML table that holds its keys. */
  header?: string;
  intro?: string;
  /** Its header alone would turn something on, or add an entry to a list. */
  isOff?: boolean;
  keys: Key[];
}

const CHAMBER_SECTIONS: Section[] = [
  ...Object.entries(SECTIONS).map(([title, entries]) => ({ title, keys: describeKeys(entries) })),
  ...Object.entries<SchemaShape>(SettingsSchema.entries).flatMap(([name, entry]) => {
    const { title, about: intro } = entry.help ?? {};
    const header = entry.wrapped?.item ? `[[${name}]]` : `[${name}]`;
    const isOff = header.startsWith("[[") || entry.default === undefined;
    return title ? { title, header, intro, isOff, keys: describeKeys(keysOf(entry)) } : [];
  }),
];

/** The blocks of docs/reference/settings.md. */
export function settingsBlocks(): Record<string, string> {
  const sections = CHAMBER_SECTIONS.map(({ title, header, intro, keys }) =>
    paragraphs(`### ${title}`, header && `These keys go under ${code(header)}. ${intro}`, keyTable(keys)),
  );
  return {
    "cryo.toml": paragraphs(...sections),
    "loop files": keyTable(describeKeys(LoopSchema.entries).map((key) => ({ ...key, about: sentence(key.about) }))),
    "config.toml": keyTable(describeKeys(SharedSchema.entries)),
  };
}

/** A key that only overrides the chamber's key of the same name is named, and gets no row. */
function keyTable(keys: Key[]): string {
  const inherited = keys.filter(({ unset }) => unset === "the chamber's");
  const named = inherited.length > 1 ? inherited : [];
  const rows = keys
    .filter((key) => !named.includes(key))
    .map((key) => [
      code(key.name),
      shownDefault(key),
      // Only the form of a table is hard to guess.
      key.example?.startsWith("{") ? `${key.about} Example: ${code(key.example)}.` : key.about,
    ]);
  const names = new Intl.ListFormat("en-GB").format(named.map(({ name }) => code(name)));
  return paragraphs(
    table(["Key", "Default", "Meaning"], rows),
    names && `It may also override the chamber's ${names}.`,
  );
}

function shownDefault(key: Key): string {
  const value = tomlDefault(key);
  return value === null ? (key.unset ?? "none") : code(value);
}

/** JSON spells texts, numbers and lists as TOML does. An empty table is as good as no default. */
function tomlDefault({ default: value }: Key): string | null {
  return value === undefined || JSON.stringify(value) === "{}" ? null : JSON.stringify(value);
}

/** The text of cryo.toml.example. */
export function exampleFile(): string {
  const sections = CHAMBER_SECTIONS.map(({ title, header, intro, isOff, keys }) =>
    paragraphs(
      `## ${title}`,
      intro && comment(intro),
      ...[header, ...keys.map(exampleLine)].map((text) => (isOff ? text?.replace(/^(?!#)/gm, "# ") : text)),
    ),
  );
  return `${paragraphs(OPENING, ...sections)}\n`;
}

function exampleLine(key: Key): string {
  const { name, about, example, unset } = key;
  const value = tomlDefault(key);
  if (value !== null) return `${comment(about)}\n${name} = ${value}`;
  if (!example) throw new Error(`${name} has no default, so give it an example.`);
  return `${comment(unset ? `${about} Default: ${unset}.` : about)}\n# ${name} = ${example}`;
}

function comment(markdown: string): string {
  const text = markdown.replace(/\[([^\]]+)\]\([^)]+\)/g, "$1").replace(/`(["[][^`]*)`/g, "$1");
  return wrap(text, 118).replace(/^/gm, "# ");
}
