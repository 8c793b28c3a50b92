import { editTodos } from "../../chamber/edit-todos.ts";
import { readTodos } from "../../chamber/todos.ts";
import { CryoError } from "../../core/errors.ts";
import { findSession } from "../../core/state/state.ts";
import { oneLine } from "../../core/text.ts";
import { formatExactTime, formatTime } from "../../core/time/format.ts";
import { parseTime } from "../../core/time/parse.ts";
import type { Todo } from "../../core/vocabulary.ts";
import type { Handlers } from "./handler.ts";

export const HANDLERS: Handlers<"todos"> = {
  "todo.add": ({ chamber: { paths, zone, secrets } }, params) => {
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

  "todo.list": ({ chamber }) => {
    const todos = readTodos(chamber.paths);
    const lines = todos.map(
      ({ id, done, text: what, at }) => `${id}. [${done ? "x" : " "}] ${oneLine(what)}${at ? ` (at ${at})` : ""}`,
    );
    return { message: lines.join("\n") || "No todos.", data: todos };
  },

  "todo.done": async (host, { todo }, session) => {
    const wasOpen = await editTodos(host.chamber.paths, (todos) => {
      const found = findTodo(todos, todo);
      const { done } = found;
      found.done = true;
      return !done;
    });
    // Ticking the same todo again gets the job no further.
    if (wasOpen && host.isDaemon && findSession(host.chamber.state, session))
      host.dispatch({ type: "agent.progress", session });
    return { message: `Marked todo #${todo} as done` };
  },

  "todo.remove": ({ chamber }, { todo }) =>
    editTodos(chamber.paths, (todos) => {
      todos.splice(todos.indexOf(findTodo(todos, todo)), 1);
      return { message: `Removed todo #${todo}` };
    }),
};

function findTodo(todos: Todo[], id: number): Todo {
  const todo = todos.find((candidate) => candidate.id === id);
  if (todo) return todo;
  throw new CryoError("not_found", `There is no todo #${id}. \`cryo-agent todo list\` shows them.`);
}
