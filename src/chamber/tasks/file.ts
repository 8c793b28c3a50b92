// A task's Markdown file. cryo writes new ones, and never changes one.

import { parse, stringify } from "yaml";
import { messageOf } from "../../core/errors.ts";
import type { TaskFile } from "../../core/state/task.ts";
import { PRIORITIES, type Priority } from "../../core/state/task.ts";
import { clip, fnv1a, oneLine } from "../../core/text.ts";
import { KIB } from "../size-limits.ts";

export const MAX_TASK_BYTES = 256 * KIB;
export const MAX_TASKS = 5000;
const TITLE_LENGTH = 120;
const ID_LENGTH = 200;

export interface ReadTask extends TaskFile {
  /** Of its file. */
  name: string;
  /** Without the front matter. */
  text: string;
}

export function isTaskFile(name: string): boolean {
  return /^[^.#~].*\.md$/is.test(name) && !/^readme\b/i.test(name);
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

export function parseTask(name: string, whole: string): ReadTask {
  const [, head = "", rest = whole] =
    /^\s*---[ \t]*\n((?:.*\n)*?)(?:---|\.\.\.)[ \t]*(?:\n|$)([\s\S]*)/.exec(whole) ?? [];
  let fields: Map<string, unknown>;
  try {
    // Every value is text, so that an id such as 007 or 1.10 stays as it is.
    fields = new Map(
      Object.entries(parse(head, { schema: "failsafe", logLevel: "error" }) ?? {}).map(([key, value]) => [
        key.toLowerCase(),
        value,
      ]),
    );
  } catch (error) {
    return brokenTask(
      name,
      `its front matter is not YAML. ${messageOf(error).split("\n")[0]} Put a value that has a colon in quotes.`,
    );
  }
  const word = (key: string): string =>
    typeof fields.get(key) === "string" ? oneLine(String(fields.get(key))).trim() : "";
  const text = rest.trim();
  const title = clip(
    word("title") || (text.split("\n")[0] ?? "").replace(/^#+\s*|\s+#+\s*$/g, "").trim(),
    TITLE_LENGTH,
  );
  const priority = PRIORITIES.find((one) => one === (word("priority").toLowerCase() || "medium"));
  const after = [fields.get("after"), fields.get("dependencies")]
    .flat()
    .flatMap((item) => (typeof item === "string" ? item.split(",") : []));
  const broken = brokenTask(name, "");
  const task = {
    ...broken,
    id: clip(word("id"), ID_LENGTH) || broken.id,
    isDone: word("status").toLowerCase() === "done",
  };
  if (!title) return { ...task, problem: `${name} is empty. Write the task into it.` };
  if (!priority)
    return {
      ...task,
      title,
      problem: `${name} has the priority "${clip(word("priority"), 40)}". Write high, medium or low.`,
    };
  const digest = fnv1a(`${title}\n${text}`).toString(36);
  return {
    ...task,
    title,
    priority,
    after: after.map((id) => oneLine(id).trim()).filter(Boolean),
    text,
    digest,
    problem: null,
  };
}

export function formatTask(text: string, fields: { id?: string; after: string[]; priority: Priority | null }): string {
  const { id, after, priority } = fields;
  const head = { ...(id && { id }), ...(priority && { priority }), ...(after.length > 0 && { after }) };
  // Text that opens with a rule must not pass for front matter.
  const hasHead = Object.keys(head).length > 0;
  return `${hasHead || text.trim().startsWith("---") ? `---\n${hasHead ? stringify(head) : ""}---\n` : ""}${text.trim()}\n`;
}
