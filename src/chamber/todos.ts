import * as v from "valibot";
import type { TimedTodo } from "../core/events.ts";
import { readIsoTime } from "../core/time/parse.ts";
import type { Zone } from "../core/time/zone.ts";
import type { Todo } from "../core/vocabulary.ts";
import type { Paths } from "./paths.ts";
import { damaged, parseJson } from "./schema.ts";
import { isJsonTooDeep, MIB, readEditable, TOO_DEEP } from "./size-limits.ts";

export const MAX_TODOS_BYTES = 8 * MIB;

/** Loose, so that keys which others added survive an edit. */
const TodosSchema = v.array(
  v.looseObject({
    id: v.pipe(v.number(), v.integer()),
    text: v.string(),
    done: v.optional(v.boolean(), false),
    at: v.nullish(v.string()),
    every: v.nullish(v.string()),
    cron: v.nullish(v.string()),
    say: v.nullish(v.boolean()),
    created: v.optional(v.string(), ""),
  }),
);

export function readTodos({ todos }: Paths): Todo[] {
  const text = readEditable(todos, MAX_TODOS_BYTES);
  try {
    if (text !== null && isJsonTooDeep(text)) throw new Error(TOO_DEEP);
    return text === null ? [] : parseJson(TodosSchema, text);
  } catch (error) {
    throw damaged(todos, error);
  }
}

export function encodeTodos(todos: Todo[]): string {
  return `${JSON.stringify(todos, null, 2)}\n`;
}

export function tryReadTodos(paths: Paths): Todo[] | null {
  try {
    return readTodos(paths);
  } catch {
    return null;
  }
}

/** The whole todos in the text of a damaged file. */
export function salvageTodos(text: string): Todo[] {
  // As cryo writes it, each todo opens a line of its own, so a quote that is lost spoils only that one.
  const objects = text
    .split(/\n(?= {2}\{)/)
    .flatMap((block) => block.match(/\{(?:"(?:[^"\\]|\\.)*"|[^{}"])*\}/g) ?? []);
  return objects.flatMap((object) => {
    try {
      return parseJson(TodosSchema, `[${object}]`);
    } catch {
      return [];
    }
  });
}

/** cryochamber took any text for `at`. One that is no time stays on the list and wakes nobody. */
export function remindersOf(todos: Todo[], zone: Zone): TimedTodo[] {
  return todos.flatMap(({ id, at, done, text, every, cron, say }) => {
    const dueAt = at && !done ? readIsoTime(at, zone) : null;
    return dueAt === null ? [] : { id, dueAt, text, every, cron, say };
  });
}
