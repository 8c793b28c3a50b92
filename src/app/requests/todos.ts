import { editTodos } from "../../chamber/edit-todos.ts";
import { readTodos } from "../../chamber/todos.ts";
import { CryoError } from "../../core/errors.ts";
import { nextTime, repeatProblem, repeats } from "../../core/main/reminders.ts";
import { timesOf } from "../../core/record-text.ts";
import { findSession } from "../../core/state/state.ts";
import { oneLine } from "../../core/text.ts";
import { formatExactTime, formatTime } from "../../core/time/format.ts";
import { parseTime } from "../../core/time/parse.ts";
import type { Todo } from "../../core/vocabulary.ts";
import type { Handlers } from "./handler.ts";

export const HANDLERS: Handlers<"todos"> = {
  "todo.add": ({ chamber: { paths, zone, secrets } }, params) => {
    const now = Date.now();
    const { every, cron, say } = params;
    const problem = repeatProblem(params);
    if (problem) throw new CryoError("bad_request", problem);
    const dueAt =
      params.at === null ? nextTime({ every, cron, dueAt: now }, now, zone) : parseTime(params.at, now, zone);
    if (say && dueAt === null) throw new CryoError("bad_request", "--say needs a time: give --at, --every or --cron.");
    return editTodos(paths, (todos) => {
      const todo: Todo = {
        id: todos.reduce((highest, { id }) => Math.max(highest, id), 0) + 1,
        text: secrets.maskKeys(params.text),
        done: false,
        ...(dueAt !== null && { at: formatExactTime(dueAt, zone) }),
        ...(every && { every }),
        ...(cron && { cron }),
        ...(say && { say }),
        created: formatTime(now, zone),
      };
      todos.push(todo);
      const first =
        dueAt === null ? "" : `, which ${say ? "is posted" : "wakes the agent"} at ${formatTime(dueAt, zone)}`;
      return { message: `Added todo #${todo.id}${first}${repeats(todo) ? `. ${endsBy(todo)}` : ""}`, data: todo };
    });
  },

  "todo.list": ({ chamber }) => {
    const todos = readTodos(chamber.paths);
    const lines = todos.map((todo) => `${todo.id}. [${todo.done ? "x" : " "}] ${oneLine(todo.text)}${timesOf(todo)}`);
    return { message: lines.join("\n") || "No todos.", data: todos };
  },

  "todo.done": async (host, { todo }, session) => {
    const before = await editTodos(host.chamber.paths, (todos) => {
      const found = findTodo(todos, todo);
      const copy = { ...found };
      found.done ||= !repeats(found);
      return copy;
    });
    const running = host.isDaemon ? findSession(host.chamber.state, session) : null;
    // Ticking the same todo again gets the job no further.
    const isNews = repeats(before) ? running?.reminders.some(({ id }) => id === todo) : !before.done;
    if (running && isNews) host.dispatch({ type: "agent.ticked", session });
    return { message: repeats(before) ? `Done for this time. ${endsBy(before)}` : `Marked todo #${todo} as done` };
  },

  "todo.remove": ({ chamber }, { todo }) =>
    editTodos(chamber.paths, (todos) => {
      todos.splice(todos.indexOf(findTodo(todos, todo)), 1);
      return { message: `Removed todo #${todo}` };
    }),
};

function endsBy({ id }: Todo): string {
  return `It comes back until \`cryo-agent todo remove ${id}\`.`;
}

function findTodo(todos: Todo[], id: number): Todo {
  const todo = todos.find((candidate) => candidate.id === id);
  if (todo) return todo;
  throw new CryoError("not_found", `There is no todo #${id}. \`cryo-agent todo list\` shows them.`);
}
