import { closest } from "fastest-levenshtein";
import { parse, TomlError } from "smol-toml";
import * as v from "valibot";
import { CryoError } from "../../core/errors.ts";
import { clip, escapeLine } from "../../core/text.ts";

/** The parts of a valibot schema that say which keys it knows. */
export interface SchemaShape {
  entries?: Record<string, SchemaShape>;
  wrapped?: SchemaShape;
  item?: SchemaShape;
  type: string;
}

/** Values under these keys may be secrets, so an error never repeats them. */
const SECRET_PATH = /(^|\.)(env|notify)(\.|$)|^providers(\.\d+)?$/;

/** What pasting from a page or a chat leaves in a line, and last the general rule. */
const HINTS: [sign: RegExp, hint: string][] = [
  [/[“”‘’]/, 'Use straight quotes ("), not curly ones.'],
  [/\u00a0/, "The line has a no-break space. Type an ordinary one in its place."],
  [/^```/, "Remove the ``` lines."],
  [/^/, 'Each setting is key = value, with text in quotes, as in agent = "claude".'],
];

/** Reads a TOML file against its schema. Unknown keys are added to `warnings`; anything wrong is refused. */
export function parseToml<Output>(
  file: string,
  text: string,
  schema: v.GenericSchema<unknown, Output>,
  warnings: string[],
): Output {
  const table = parseTable(file, text);
  warnings.push(...unknownKeys(table, schema, "", schema).map((warning) => `${file}: ${warning}`));
  const result = v.safeParse(schema, table);
  if (result.success) return result.output;
  throw new CryoError("bad_settings", result.issues.map((issue) => describeIssue(file, issue)).join("\n"));
}

export function badSetting(file: string, key: string, problem: string): CryoError {
  return new CryoError("bad_settings", escapeLine(`${file}: ${key}: ${problem}`));
}

export function parseTable(file: string, text: string): Record<string, unknown> {
  try {
    return parse(text);
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    // The library's full message quotes the lines around the mistake, which may hold a key.
    const problem = error.message.split("\n")[0]?.replace("Invalid TOML document: ", "");
    const line = text.split("\n")[error.line - 1] ?? "";
    const key = /^\s*([\w.-]+)\s*=/.exec(line)?.[1];
    const hint = problem?.includes("redefine")
      ? `${key ? "Keep one line for this key" : "Move the keys below this line to the table's first header"}.`
      : HINTS.find(([sign]) => sign.test(line))?.[1];
    throw badSetting(file, `line ${error.line}${key ? ` (${key})` : ""}`, `not valid TOML: ${problem}. ${hint}`);
  }
}

function describeIssue(file: string, issue: v.BaseIssue<unknown>): string {
  const key = v.getDotPath(issue) ?? "";
  if (issue.input === undefined) return badSetting(file, key, "it is missing.").message;
  const found =
    SECRET_PATH.test(key) && key !== "notify.format" ? "" : `, but found ${clip(JSON.stringify(issue.input), 80)}`;
  const isQuoted = typeof issue.input === "string" && /^([\d.]+|true|false)$/.test(issue.input);
  const fix = isQuoted && /number|true or false/.test(issue.message) ? " Leave out the quotes." : "";
  return badSetting(file, key, `expected ${issue.message}${found}.${fix}`).message;
}

function unknownKeys(value: unknown, shape: SchemaShape, prefix: string, root: SchemaShape): string[] {
  const { entries, wrapped, item } = shape;
  if (wrapped) return unknownKeys(value, wrapped, prefix, root);
  if (item && Array.isArray(value)) return value.flatMap((element) => unknownKeys(element, item, prefix, root));
  if (!entries || typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, field]) => {
    const known = Object.hasOwn(entries, key) ? entries[key] : undefined;
    if (known) return unknownKeys(field, known, `${prefix}${key}.`, root);
    const place = placeOf(key, root);
    const advice = place
      ? `Move ${key} ${place}.`
      : `The nearest known one is "${prefix}${closest(key.toLowerCase(), Object.keys(entries))}".`;
    return escapeLine(`unknown key "${prefix}${key}" is ignored. ${advice}`);
  });
}

/** A line added at the end of a file lands in its last table, so a known key is often in the wrong one. */
function placeOf(key: string, root: SchemaShape): string | null {
  const tables = keysOf(root);
  if (Object.hasOwn(tables, key)) return "above the first [table]";
  const [name, table] = Object.entries(tables).find(([, shape]) => Object.hasOwn(keysOf(shape), key)) ?? [];
  if (!table) return null;
  return (table.wrapped ?? table).item ? `under [[${name}]]` : `under [${name}]`;
}

function keysOf({ entries, wrapped, item }: SchemaShape): Record<string, SchemaShape> {
  const inner = wrapped ?? item;
  return inner ? keysOf(inner) : (entries ?? {});
}
