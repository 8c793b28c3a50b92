// Todos that have a time: which wake the agent, which are posted as they are, and when one comes back.

import { forgetNotice, noticeOnce, post } from "../alerts.ts";
import type { TimedTodo } from "../events.ts";
import { retryOf } from "../health.ts";
import { mainSpec } from "../loops/specs.ts";
import { limitHold } from "../policy/limits.ts";
import { restHold, shareHold } from "../policy/providers.ts";
import type { Main } from "../state/loop.ts";
import type { Reminder } from "../state/run.ts";
import { sessionOf } from "../state/state.ts";
import { plural } from "../text.ts";
import { cronProblem, nextCronSlot } from "../time/cron.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS, readSpan } from "../time/duration.ts";
import { addSpan } from "../time/parse.ts";
import type { Zone } from "../time/zone.ts";
import { isDueOrSetTimer, log, type Transaction, type View } from "../transaction.ts";
import { MAIN } from "../vocabulary.ts";

const HELD_MS = 5 * MINUTE_MS;
/** An agent's own frequent check must not flood the user for as long as it is held. */
const LEAST_BETWEEN_HELD_MS = 30 * MINUTE_MS;

/** Those that have neither been posted nor been shown to a session that hibernated, earliest first. */
export function openReminders(main: Main, todos: TimedTodo[] | null): TimedTodo[] {
  return (todos ?? []).filter((todo) => !findIn(main.reminded, todo)).sort((a, b) => a.dueAt - b.dueAt);
}

export function remindersForAgent(main: Main, todos: TimedTodo[] | null): TimedTodo[] {
  return openReminders(main, todos).filter(({ say }) => !say);
}

export function findIn<One extends Reminder>(all: One[], { id, dueAt }: Reminder): One | undefined {
  return all.find((one) => one.id === id && one.dueAt === dueAt);
}

/** Posts what needs no session, and moves on in `todo.json` whatever has been dealt with. */
export function followTodos(tx: Transaction, todos: TimedTodo[] | null): void {
  const { main } = tx.state;
  const notice = { key: "todos" };
  if (todos === null) {
    const body = "Timed todos can't wake the agent until it is mended. Correct it by hand, or run `cryo doctor --fix`.";
    noticeOnce(tx, notice, { subject: "todo.json is damaged", body });
    return;
  }
  forgetNotice(tx, notice.key);
  const due = openReminders(main, todos).filter(({ say, dueAt }) => say && isDueOrSetTimer(tx, dueAt));
  postReminders(tx, due);
  main.reminded = [...main.reminded.filter((done) => findIn(todos, done)), ...due.map(reminderOf)];
  main.postedTodos = main.postedTodos.filter((posted) => findIn(todos, posted));

  const moves = todos
    .filter((todo) => (todo.say || repeats(todo)) && findIn(main.reminded, todo))
    .map((todo) => ({ ...reminderOf(todo), nextAt: comesBackAt(tx, todo) }));
  if (moves.length > 0) tx.effects.push({ type: "todos.move", moves });
}

/** The agent still gets such a todo once it can run. One that repeats is posted each time that it comes round. */
export function postHeldTodos(tx: Transaction, todos: TimedTodo[] | null): void {
  const { main } = tx.state;
  const open = remindersForAgent(main, todos);
  if (open.length === 0 || !isHeld(tx)) return;
  const late = open.filter((todo) => {
    const posted = findIn(main.postedTodos, todo);
    const dueAt = posted ? posted.againAt : todo.dueAt;
    return dueAt !== null && isDueOrSetTimer(tx, dueAt + HELD_MS);
  });
  postReminders(tx, late);
  main.postedTodos = [
    ...main.postedTodos.filter((posted) => !findIn(late, posted)),
    ...late.map((todo) => ({
      ...reminderOf(todo),
      againAt: nextTime(todo, tx.now + LEAST_BETWEEN_HELD_MS, tx.settings.zone),
    })),
  ];
}

/** By a limit, a rest or a failure. A person's pause and the active hours hold it by their wish. */
function isHeld(view: View): boolean {
  const { state, settings, now } = view;
  const { tripped, pausedBy } = state.main;
  if (state.paused || (pausedBy ?? "stuck") !== "stuck" || sessionOf(state, MAIN)) return false;
  const spec = mainSpec(settings);
  const hold = limitHold(view, MAIN, now) ?? restHold(view, spec, now) ?? shareHold(view, spec, now);
  return tripped || pausedBy !== null || retryOf(state) !== null || hold !== null;
}

function postReminders(tx: Transaction, todos: TimedTodo[]): void {
  if (todos.length === 0) return;
  log(tx, `posted ${plural(todos.length, "reminder")} with no session`);
  post(tx, { from: "agent", subject: "Reminder", body: todos.map(({ text }) => text).join("\n\n"), fields: {} });
}

export function reminderOf({ id, dueAt }: Reminder): Reminder {
  return { id, dueAt };
}

type Repeat = Pick<TimedTodo, "every" | "cron">;

export function repeats({ every, cron }: Repeat): boolean {
  return Boolean(every ?? cron);
}

export function repeatProblem({ every, cron }: Repeat): string | null {
  if (every && cron) return "Give --every or --cron, not both.";
  const problem = cron && cronProblem(cron);
  if (problem) return `The cron line can't be used, since ${problem}. For 9 on each weekday, give "0 9 * * 1-5".`;
  const lengthMs = every ? longestMs(every) : MINUTE_MS;
  if (lengthMs >= MINUTE_MS && lengthMs <= 3660 * DAY_MS) return null;
  return '--every takes a time from a minute to nine years, such as 30m, 1d or "1 month".';
}

function comesBackAt(tx: Transaction, todo: TimedTodo): number | null {
  const problem = repeatProblem(todo);
  if (problem) {
    const alert = { subject: `Todo #${todo.id} won't come back`, body: `${problem} Correct it in todo.json.` };
    noticeOnce(tx, { key: `todo:${todo.id}`, quietUntilAt: tx.now + HOUR_MS }, alert);
  }
  return nextTime(todo, Math.max(tx.now, todo.dueAt + MINUTE_MS - 1), tx.settings.zone);
}

/** The first of its times after `after`. Days and months go by the calendar, so 09:00 stays 09:00 in summer time. */
export function nextTime(todo: Repeat & { dueAt: number }, after: number, zone: Zone): number | null {
  const { every, cron, dueAt } = todo;
  if (repeatProblem(todo)) return null;
  if (cron) return nextCronSlot(cron, after, zone);
  const span = every && readSpan(every);
  if (!span) return null;
  for (let times = Math.max(1, Math.floor((after - dueAt) / longestMs(every))); ; times += 1) {
    const at = addSpan(dueAt, { months: span.months * times, days: span.days * times, ms: span.ms * times }, zone);
    if (at > after) return at;
  }
}

function longestMs(every: string): number {
  const { months = 0, days = 0, ms = 0 } = readSpan(every) ?? {};
  return (months * 31 + days) * (DAY_MS + HOUR_MS) + ms;
}
