import type { Letter } from "../../core/state/state.ts";
import { clip, oneLine } from "../../core/text.ts";
import { isTooDeep, KIB } from "../size-limits.ts";

const OPENING = /^---[ \t]*\n/;
const CLOSING = /\n---[ \t]*(?:\n|$)/;
const SUBJECT_LENGTH = 120;
const VALUE_LENGTH = 500;
/** Fields whose value is a list, which a letter holds as JSON. */
const LISTS = ["attachments", "choices"];

export interface Parsed {
  /** Front matter, with its keys in lower case. */
  fields: Record<string, string>;
  body: string;
}

/** Values are folded into one line, so no text can add a field of its own. */
export function formatMessage({ from, subject, body, fields }: Letter, timestamp: string): string {
  const lines = Object.entries({ from, subject, timestamp, ...fields }).map(([key, value]) =>
    LISTS.includes(key)
      ? [`${key}:`, ...listIn(value).map((item) => `  - ${JSON.stringify(item)}`)].join("\n")
      : `${key}: ${quote(clip(oneLine(value), VALUE_LENGTH))}`,
  );
  return `---\n${lines.join("\n")}\n---\n\n${body}\n`;
}

/** A leading `---` block that isn't all fields is body. Null when the front matter is past its limits. */
export function parseMessage(text: string): Parsed | null {
  const whole = trimBlankLines(text);
  const closing = OPENING.test(whole) ? CLOSING.exec(whole) : null;
  if (!closing) return { fields: {}, body: whole };
  const fields = readFrontMatter(whole.slice(whole.indexOf("\n") + 1, closing.index));
  if (fields === "past a limit") return null;
  if (fields === "not front matter") return { fields: {}, body: whole };
  return { fields, body: trimBlankLines(whole.slice(closing.index + closing[0].length)) };
}

/** The first heading or line. */
export function subjectOf(body: string): string {
  const line = body.split("\n", 200).find((candidate) => /[^\s#*_=-]/.test(candidate)) ?? "";
  return clip(oneLine(line.slice(0, 1000).replace(/^\s*#{1,6}\s/, "")), SUBJECT_LENGTH);
}

/** Keeps the indentation of the first line, which means something in Markdown. */
function trimBlankLines(text: string): string {
  const firstVisible = text.length - text.trimStart().length;
  return text.slice(text.lastIndexOf("\n", firstVisible) + 1).trimEnd();
}

const MAX_BYTES = 64 * KIB;
/** A space must follow the colon, or a link would be a field. cryochamber needed none after its own three keys. */
const FIELD = /^([\p{L}_][\p{L}\p{N}_.-]*)[ \t]*:(?:(?:[ \t]|(?<=^(?:from|subject|timestamp):))(.*))?$/isu;
/** Starts a line that goes on with the value above it. */
const CONTINUATION = /^(?:[ \t\]}]|-(?: |$)|$)/;
const NAMES_MAIL = /^["']?(?:from|subject)["']?[ \t]*:/im;
/** How cryo's own blocks begin. Their only quotes are those of `quote`. */
const OWN_BLOCK = /^from: .*\nsubject: .*\ntimestamp: /;

type Field = [key: string, value: string];
type Unreadable = "not front matter" | "past a limit";

/**
 * The fields of the text between two `---` lines, with their keys in lower case. Each value is one line of text, and
 * a list or a table is in JSON. Each field is read by itself, so `subject: Deploy: Friday?`, which is no YAML, can
 * stand beside a list.
 */
function readFrontMatter(block: string): Record<string, string> | Unreadable {
  const namesMail = NAMES_MAIL.test(block);
  if (Buffer.byteLength(block) > MAX_BYTES) {
    const [firstLine = ""] = block.trimStart().slice(0, KIB).split("\n");
    return namesMail || FIELD.test(firstLine) ? "past a limit" : "not front matter";
  }
  const isOwn = OWN_BLOCK.test(block);
  const fields: Field[] = [];
  for (const entry of entriesOf(block, namesMail)) {
    // Prose between two rules can be valid YAML too, so keys of several words count only beside a sender or subject.
    if (!namesMail && !FIELD.test(entry.split("\n", 1).join())) return "not front matter";
    const field = readLine(entry, isOwn) ?? readYamlField(entry);
    if (typeof field === "string") return field;
    fields.push([field[0].toLowerCase(), field[1]]);
  }
  return fields.length > 0 ? Object.fromEntries(fields) : "not front matter";
}

/** The items of a field that holds a list. Any other value is a list of one. */
export function listIn(value: string): string[] {
  const list = value.startsWith("[") ? readYaml(value) : null;
  return Array.isArray(list) ? list.map(asText) : value ? [value] : [];
}

export function quote(value: string): string {
  return unquote(value) === value ? value : JSON.stringify(value);
}

/** Each key's line, with the lines that continue it. */
function entriesOf(block: string, hasComments: boolean): string[] {
  const entries: string[][] = [];
  for (const line of block.split("\n")) {
    const last = entries.at(-1);
    if (hasComments && line.startsWith("#")) continue;
    if (last && CONTINUATION.test(line)) last.push(line);
    else if (line.trim()) entries.push([line]);
  }
  return entries.map((lines) => lines.join("\n").trimEnd());
}

/** A value on its key's line is taken as typed, where YAML would cut "Fix #12" short. */
function readLine(entry: string, isOwn: boolean): Field | null {
  const [, key, rest = ""] = (entry.includes("\n") ? null : FIELD.exec(entry)) ?? [];
  if (key === undefined) return null;
  const value = unquote(rest.trim());
  const mayHaveEscapes = !isOwn && value === rest.trim() && /^(["']).*\1$/.test(value);
  const unescaped = mayHaveEscapes ? readYaml(value) : null;
  return [key, typeof unescaped === "string" ? oneLine(unescaped) : value];
}

function readYamlField(entry: string): Field | Unreadable {
  const table = readYaml(entry);
  if (table === TOO_DEEP) return "past a limit";
  const [field] = typeof table === "object" && table !== null && !Array.isArray(table) ? Object.entries(table) : [];
  return field ? [oneLine(field[0]), asText(field[1])] : "not front matter";
}

function asText(value: unknown): string {
  return oneLine(typeof value === "string" ? value : JSON.stringify(value ?? ""));
}

const TOO_DEEP = Symbol("too deep");

/** Null for what is not YAML. Scalars stay text, so that `007` and `no` keep their spelling. */
function readYaml(text: string): unknown {
  // Required here, so that the many commands that meet no YAML don't spend their start on it.
  const { parse }: typeof import("yaml") = require("yaml");
  try {
    const value = parse(text, {
      schema: "failsafe",
      uniqueKeys: false,
      maxAliasCount: 0,
      logLevel: "error",
      prettyErrors: false,
    });
    return isTooDeep(value) ? TOO_DEEP : value;
  } catch (error) {
    return error instanceof RangeError || (error as { code?: string }).code === "RESOURCE_EXHAUSTION" ? TOO_DEEP : null;
  }
}

/** Takes off plain quotes around a whole value, and leaves any others. */
function unquote(value: string): string {
  if (!value.startsWith('"')) return /^'([^']*)'$/.exec(value)?.[1] ?? value;
  try {
    return String(JSON.parse(value));
  } catch {
    return value;
  }
}
