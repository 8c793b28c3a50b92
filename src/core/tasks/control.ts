// What a person can do to a task.

import { CryoError } from "../errors.ts";
import type { EventOf } from "../events.ts";
import { liftKeyRests } from "../policy/providers.ts";
import { runOf } from "../state/state.ts";
import type { Task } from "../state/task.ts";
import { log, type Transaction } from "../transaction.ts";
import { taskLoop, taskOf } from "./backlog.ts";
import { addTask, closeQuestionsOf, enter, giveNews, reopen } from "./stages.ts";

const MAX_MESSAGES = 20;
export const MAX_MESSAGE_LENGTH = 8000;

export function controlTask(tx: Transaction, event: EventOf<"task.control">): void {
  const { verb, file, ended } = event;
  const stored = taskOf(tx.state, taskLoop(event.id));
  const end = file?.isDone ? "done" : stored ? stored.end : ended?.end;
  const id = file?.id ?? stored?.id ?? event.id;
  if (end === "done") throw new CryoError("not_allowed", `Task ${id} is done. Add a new task for more.`);
  if (end && verb !== "retry")
    throw new CryoError("not_allowed", `Task ${id} was dropped. \`cryo task retry ${id}\` takes it up again.`);
  if (end && stored) throw new CryoError("not_allowed", `Task ${id} is still being put away. Try again in a moment.`);
  const earlier = ended && {
    branch: ended.branch,
    base: ended.base,
    commit: ended.commit,
    sessions: ended.sessions,
    costUsd: ended.costUsd,
    costEstimated: ended.costEstimated,
    costMissing: ended.costMissing,
    forgivenUsd: ended.costUsd ?? 0,
  };
  const task = stored ?? (file && addTask(tx, file, earlier ?? {}));
  if (!task) throw new CryoError("not_found", `There is no file for task ${id}. \`cryo task list\` shows the tasks.`);
  const { tally } = tx.state.backlog;
  tally.dropped = tally.dropped.filter((loop) => loop !== task.loop);
  tx.answer = VERBS[verb](tx, task, event);
  log(tx, `task ${id}: ${verb}`);
}

const VERBS: Record<
  EventOf<"task.control">["verb"],
  (tx: Transaction, task: Task, event: EventOf<"task.control">) => string
> = {
  send(tx, task, { text = "" }) {
    tellTask(tx, task, text);
    const run = runOf(tx.state, task.loop);
    return `Sent. The agent of task ${task.id} gets it ${run?.session ? "when this session has ended" : "in its next session"}.`;
  },
  approve(tx, task, { commit }) {
    const run = runOf(tx.state, task.loop);
    if (run?.stage !== "approve" || task.hasNews)
      throw new CryoError("not_allowed", `Task ${task.id} is not waiting for approval.`);
    if (commit !== task.commit)
      throw new CryoError(
        "not_allowed",
        `Task ${task.id} has changed since you saw it, so nothing was approved. \`cryo task diff ${task.id}\` shows it now.`,
      );
    task.isApproved = true;
    enter(tx, run, "land");
    return `Task ${task.id} is approved, and lands next.`;
  },
  retry(tx, task) {
    const run = runOf(tx.state, task.loop);
    if (run?.session) throw new CryoError("not_allowed", `Task ${task.id} is being worked on.`);
    reopen(tx, task);
    closeQuestionsOf(tx, task);
    task.wakeAt = null;
    checkBaseAgain(tx);
    return `Task ${task.id} is tried again.`;
  },
  drop({ state }, task) {
    if (task.isLanding && !task.problem) {
      const way = task.blockedBy ?? (state.paused ? "`cryo resume` lets it finish." : "Try again in a moment.");
      throw new CryoError("not_allowed", `Task ${task.id} has begun to land. ${way}`);
    }
    Object.assign(task, { end: "dropped", isLanding: false });
    return `Task ${task.id} is dropped.${task.sessions.length > 0 && task.branch ? ` Its work stays on the branch ${task.branch}.` : ""}`;
  },
};

export function wakeTasks(tx: Transaction): void {
  liftKeyRests(tx);
  checkBaseAgain(tx);
  tx.answer =
    "With no plan and no mail, main has nothing to do. Tasks start by themselves, and `cryo task list` says why any waits.";
}

/** It also answers whatever the task has asked. */
export function tellTask(tx: Transaction, task: Task, text: string): void {
  if (text.length > MAX_MESSAGE_LENGTH || task.messages.length >= MAX_MESSAGES)
    throw new CryoError(
      "bad_request",
      `A task holds ${MAX_MESSAGES} unread messages of ${MAX_MESSAGE_LENGTH} characters each, so nothing was sent. Put more into its file.`,
    );
  task.messages.push(text);
  giveNews(tx, task);
}

/** A person has acted, and may have mended what the check needs. */
export function checkBaseAgain({ state: { backlog } }: Transaction): void {
  if (backlog.base?.problem) Object.assign(backlog.base, { ranAt: 0, checkedAt: 0 });
}

/** With other settings, what has passed may not. */
export function forgetPasses(tx: Transaction): void {
  const { backlog } = tx.state;
  checkBaseAgain(tx);
  if (!backlog.base?.problem) backlog.base = null;
  forgetPassedTrees(tx);
}

export function forgetPassedTrees({ state }: Transaction): void {
  for (const task of state.backlog.tasks) task.passedTree = null;
}
