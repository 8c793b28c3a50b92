import { editTodos } from "../../chamber/edit-todos.ts";
import { wholeNumber } from "../../chamber/schema.ts";
import { readTodos } from "../../chamber/todos.ts";
import { CryoError } from "../../core/errors.ts";
import { oneLine } from "../../core/text.ts";
import { formatExactTime, formatTime } from "../../core/time/format.ts";
import { parseTime } from "../../core/time/parse.ts";
import type { Todo } from "../../core/vocabulary.ts";
import { type Handlers, handler, maybeText, type Rules, text } from "./handler.ts";

const ANY_TIME: Rules = { from: "agent", needs: "nothing" };

export const HANDLERS: Handlers<`todo.${"add" | "list" | "done" | "remove"}`> = {
  "todo.add": handler(
    "todo.add",
    ANY_TIME,
    { text, at: maybeText },
    ({ chamber: { paths, zone, secrets } }, params) => {
      const now = Date.now();
      const dueAt = params.at === null ? null : parseTime(params.at, now, zone);
      return editTodos(paths, (todos) => {
        const todo: Todo = {
          id: todos.reduce((highest, { id }) => Math.max(highest, id), 0) + 1,
          text: secrets.maskKeys(params.text),
          done: false,
          ...(dueAt !== null && { at: formatExactTime(dueAt, zone) }),
          created: formatTime(now, zone),
        };
        todos.push(todo);
        return {
          message: `Added todo #${todo.id}${dueAt === null ? "" : `, which wakes the agent at ${formatTime(dueAt, zone)}`}`,
          data: todo,
        };
      });
    },
  ),

  "todo.list": handler("todo.list", ANY_TIME, {}, ({ chamber }) => {
    const todos = readTodos(chamber.paths);
    const lines = todos.map(
      ({ id, done, text: what, at }) => `${id}. [${done ? "x" : " "}] ${oneLine(what)}${at ? ` (at ${at})` : ""}`,
    );
    return { message: lines.join("\n") || "No todos.", data: todos };
  }),

  "todo.done": handler("todo.done", ANY_TIME, { todo: wholeNumber() }, async (host, { todo }, session) => {
    const wasOpen = await editTodos(host.chamber.paths, (todos) => {
      const found = findTodo(todos, todo);
      const { done } = found;
      found.done = true;
      return !done;
    });
    // Ticking the same todo again gets the job no further.
    if (wasOpen && host.isDaemon && host.chamber.state.session?.number === session)
      host.dispatch({ type: "agent.progress", session });
    return { message: `Marked todo #${todo} as done` };
  }),

  "todo.remove": handler("todo.remove", ANY_TIME, { todo: wholeNumber() }, ({ chamber }, { todo }) =>
    editTodos(chamber.paths, (todos) => {
      todos.splice(todos.indexOf(findTodo(todos, todo)), 1);
      return { message: `Removed todo #${todo}` };
    }),
  ),
};

function findTodo(todos: Todo[], id: number): Todo {
  const todo = todos.find((candidate) => candidate.id === id);
  if (todo) return todo;
  throw new CryoError("not_found", `There is no todo #${id}. \`cryo-agent todo list\` shows them.`);
}
