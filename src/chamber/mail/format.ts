import type { Letter } from "../../core/state/state.ts";
import { clip, oneLine } from "../../core/text.ts";
import { listIn, quote, readFrontMatter } from "./front-matter.ts";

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
