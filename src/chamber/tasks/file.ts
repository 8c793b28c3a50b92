// A task's Markdown file. cryo writes new ones, and never changes one.

import { stripVTControlCharacters } from "node:util";
import type { TaskFile } from "../../core/state/task.ts";
import { PRIORITIES, type Priority } from "../../core/state/task.ts";
import { clip, fnv1a, oneLine } from "../../core/text.ts";
import { KIB } from "../size-limits.ts";

export const MAX_TASK_BYTES = 256 * KIB;
export const MAX_TASKS = 5000;
const TITLE_LENGTH = 120;
export const ID_LENGTH = 200;

export interface ReadTask extends TaskFile {
  /** Of its file. */
  name: string;
  /** Without the front matter. */
  text: string;
}

export function isTaskFile(name: string): boolean {
  return /^[^.#~].*\.md$/is.test(name) && !/^readme(\.[\w-]+)?\.md$/i.test(name);
}

export function brokenTask(name: string, problem: string): ReadTask {
  const id = oneLine(name.replace(/\.md$/i, ""));
  return {
    name,
    id,
    title: id,
    priority: "medium",
    after: [],
    isDone: false,
    digest: "",
    text: "",
    problem: `${name} can't be used: ${problem}`,
  };
}

const KEYS = ["id", "title", "priority", "status", "after", "dependencies"];
const FIELD = /^["']?([\w-]+)["']?[ \t]*:(.*)/s;
const WORD = String.raw`(?:\w[\w.-]*|"\w[\w.-]*")`;
/** Most lists are of bare ids, and YAML's parser would take as long over one as all else that a file needs. */
const PLAIN_LIST = new RegExp(String.raw`^(?:\[(?:${WORD}(?:, *${WORD})*)?\]|- ${WORD}(?:\n *- ${WORD})*)$`);
const RULE = /^\s*-{3,}[ \t]*\n/;
/** Taken for a title, such a line would let a task start too soon, or again. */
const STRAY_FIELD = /^(priority: *(high|medium|low)|status: *done|(after|dependencies): *(\[.*\]|\S+(, *\S+)*)) *$/i;

/** `head` is null where there is no front matter, as when the text between two rules is prose. */
export function splitFrontMatter(whole: string): { head: string | null; rest: string } {
  const lines = RULE.test(whole) ? whole.replace(RULE, "").split("\n") : [];
  const end = lines.findIndex((line) => /^(-{3,}|\.\.\.)\s*$/.test(line));
  const first = lines.slice(0, end).find((line) => /^\s*[^\s#]/.test(line));
  const isHead = end >= 0 && (first ? FIELD.test(first.trim()) : !lines.slice(0, end).join("").trim());
  return isHead
    ? { head: lines.slice(0, end).join("\n"), rest: lines.slice(end + 1).join("\n") }
    : { head: null, rest: whole };
}

/** Each field is read by itself, so that one of another tool's can't spoil the file. Null stands for one that can't be read. */
function readFields(head: string): Map<string, string[] | null> {
  const lines = head
    .replace(/[^\S\n]/g, " ")
    .split("\n")
    .filter((line) => /^ *[^ #]/.test(line));
  const margin = new RegExp(`^ {0,${lines[0]?.search(/\S/) ?? 0}}`);
  const entries = lines
    .map((line) => line.replace(margin, ""))
    .join("\n")
    .split(/\n(?=[^\s\]-])/);
  const fields = new Map<string, string[] | null>();
  for (const entry of entries) {
    const [, name = "", value = ""] = FIELD.exec(entry) ?? [];
    const key = name.toLowerCase();
    if (KEYS.includes(key)) fields.set(key, readValue(key, value));
  }
  return fields;
}

function readValue(key: string, value: string): string[] | null {
  const typed = value.trim().replace(/^[“‘](.*)[”’]$/, "$1");
  // As typed, where YAML would cut "Fix #12" short and refuse "Fix: login".
  if (key === "title" && !/^(".*"|'.*'|[>|][+-]?\n.*)$/s.test(typed)) return [typed.replace(/\s+/g, " ")];
  if (!/^["'[>|]|^- /.test(typed)) return /^(~|null|#\s.*)$/.test(typed) ? [] : [typed.replace(/\s+#\s.*/, "")];
  if (PLAIN_LIST.test(typed)) return typed.match(/\w[\w.-]*/g) ?? [];
  // Required here, so that a chamber with no tasks doesn't spend its start on it.
  const { parse }: typeof import("yaml") = require("yaml");
  try {
    // Every value is text, so that an id such as 007 or 1.10 stays as it is.
    const items: unknown[] = [parse(`key: ${value}`, { schema: "failsafe", logLevel: "error" }).key].flat();
    return items.every((item) => typeof item === "string") ? items : null;
  } catch {
    return key === "title" ? [typed] : null;
  }
}

function titleOf(text: string): string {
  const line =
    text
      .replace(/<!--.*?-->/gs, "")
      .split("\n")
      .find((one) => /[^\s#=*_\u200b-]/.test(one)) ?? "";
  return line.trim().replace(/^#+(?:\s+|(?=\p{L}))|\s+#+$/gu, "");
}

export function parseTask(name: string, whole: string): ReadTask {
  if (whole.includes("\0")) return brokenTask(name, "it is not plain text. Save it as UTF-8.");
  const { head, rest } = splitFrontMatter(stripVTControlCharacters(whole));
  const fields = readFields(head ?? "");
  const word = (key: string): string => oneLine(fields.get(key)?.join(", ") ?? "").trim();
  const text = rest.trim();
  const named = brokenTask(name, "");
  const title = clip(word("title") || oneLine(titleOf(text)).trim(), TITLE_LENGTH);
  const task = {
    ...named,
    id: clip(word("id"), ID_LENGTH) || named.id,
    title: title || named.title,
    isDone: /^\W*(done|completed?|closed)\W*$/i.test(word("status")),
  };
  const refuse = (why: string): ReadTask => ({ ...task, problem: `${name} ${why}` });
  const [unreadable] = [...fields].find(([, value]) => value === null) ?? [];
  const priority = PRIORITIES.find((one) => one === (word("priority").toLowerCase() || "medium"));
  const [first = ""] = text.replace(RULE, "").trimStart().split("\n", 1);
  if (head === null && (STRAY_FIELD.test(first) || (RULE.test(text) && FIELD.test(first))))
    return refuse("has front matter that is not closed off. Put a line of --- before it, and one after it.");
  if (unreadable) return refuse(`has a value for "${unreadable}" that is not YAML. Close its quotes and brackets.`);
  if (!title) return refuse("is empty. Write the task into it.");
  if (!priority) return refuse(`has the priority "${clip(word("priority"), 40)}". Write high, medium or low.`);
  const after = `${word("after")},${word("dependencies")}`.split(",").map((id) => id.trim());
  const digest = fnv1a(`${title}\n${text}`).toString(36);
  return { ...task, priority, after: after.filter(Boolean), text, digest, problem: null };
}

export function formatTask(text: string, fields: { id?: string; after: string[]; priority: Priority | null }): string {
  const { id, after, priority } = fields;
  const head = [
    id && `id: ${JSON.stringify(id)}\n`,
    priority && `priority: ${priority}\n`,
    after.length > 0 && `after: ${JSON.stringify(after)}\n`,
  ].filter(Boolean);
  const body = `${text.trim()}\n`;
  // Text that opens with a rule or a field must not pass for front matter.
  return head.length > 0 || RULE.test(body) || FIELD.test(body) ? `---\n${head.join("")}---\n${body}` : body;
}
