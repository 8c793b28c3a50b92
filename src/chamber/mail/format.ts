import type { Letter } from "../../core/state.ts";
import { clip, oneLine } from "../../core/text.ts";

/** A space must follow the colon, or a link would be a field. cryochamber needed none after its own three keys. */
const FIELD = /^([\p{L}_][\p{L}\p{N}_.-]*)[ \t]*:(?:(?:[ \t]|(?<=^(?:from|subject|timestamp):))(.*))?$/isu;
const FENCE = /^---[ \t]*$/;
const SUBJECT_LENGTH = 120;
const VALUE_LENGTH = 500;

export interface Parsed {
  /** Front matter, with its keys in lower case. */
  fields: Record<string, string>;
  body: string;
}

/** Values are folded into one line, so no text can add a field of its own. */
export function formatMessage({ from, subject, body, fields }: Letter, timestamp: string): string {
  const lines = Object.entries({ from, subject, timestamp, ...fields }).map(
    ([key, value]) => `${key}: ${quote(clip(oneLine(value), VALUE_LENGTH))}`,
  );
  return `---\n${lines.join("\n")}\n---\n\n${body}\n`;
}

/** A leading `---` block is front matter only if all of it is `key: value` lines. Otherwise it is body. */
export function parseMessage(text: string): Parsed {
  const lines = trimBlankLines(text).split("\n");
  const end = FENCE.test(lines[0] ?? "") ? lines.findIndex((line, index) => index > 0 && FENCE.test(line)) : -1;
  const matches = lines
    .slice(1, Math.max(end, 0))
    .filter((line) => line.trim())
    .map((line) => FIELD.exec(line.trimEnd()));
  if (matches.length === 0 || matches.includes(null)) return { fields: {}, body: lines.join("\n") };
  const fields = Object.fromEntries(
    matches.map((match) => [match?.[1]?.toLowerCase(), unquote(match?.[2]?.trim() ?? "")]),
  );
  return { fields, body: trimBlankLines(lines.slice(end + 1).join("\n")) };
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

function quote(value: string): string {
  return unquote(value) === value ? value : JSON.stringify(value);
}

/** Takes off the quotes that YAML writers put around a whole value, and leaves any others. */
function unquote(value: string): string {
  if (!value.startsWith('"')) return /^'([^']*)'$/.exec(value)?.[1] ?? value;
  try {
    return String(JSON.parse(value));
  } catch {
    return value;
  }
}
