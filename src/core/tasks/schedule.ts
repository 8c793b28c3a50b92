// What each reconcile does for the tasks: follow their files, say which may start, and keep the merge queue moving.

import { forgetNotice, post, raiseAlert, silence } from "../alerts.ts";
import { doomChecks, startCheck } from "../checks.ts";
import type { Claim } from "../claim.ts";
import { costOf, NO_COST, storedCost } from "../cost.ts";
import type { World } from "../events.ts";
import { healthHold } from "../health.ts";
import { writeHeldRecord } from "../runs/run.ts";
import { hasRoom, hasStageCheck, isSessionStage } from "../runs/slots.ts";
import { endSession } from "../sessions/running.ts";
import type { Run } from "../state/run.ts";
import { loopOf, runOf, sessionsOf } from "../state/state.ts";
import type { Task } from "../state/task.ts";
import { clip, dollars, fnv1a, plural } from "../text.ts";
import { MINUTE_MS } from "../time/duration.ts";
import { isDueOrSetTimer, setTimer, type Transaction, type View } from "../transaction.ts";
import { byPriority, NO_BACKLOG, questionOf, type Standing, standings, taskSpec, waitsForBase } from "./backlog.ts";
import {
  afterReview,
  backToWork,
  forgetTask,
  giveNews,
  isResolving,
  LANDING_NOTICE,
  lacksApproval,
  needUser,
} from "./stages.ts";

/** How often a base that fails is looked at. Its check is run again only when it has moved, or after a longer while. */
const BASE_POLL_MS = MINUTE_MS;
const FILE_NOTICE = "task-file:";
const LISTED = 20;

export function syncTasks(tx: Transaction, { backlog = NO_BACKLOG }: World): void {
  if (!tx.settings.tasks) return;
  const all = standings(tx, backlog);
  tx.openTasks = [...all.values()].filter((one) => isUnderWay(tx, one)).length;
  for (const task of tx.state.backlog.tasks) follow(tx, task, all.get(task.loop));
  if (!tx.state.backlog.tasks.some(({ blockedBy }) => blockedBy)) forgetNotice(tx, LANDING_NOTICE);
  if (backlog.settlesAt !== null) {
    setTimer(tx, backlog.settlesAt);
    return;
  }
  tellOfFiles(tx, [...all.values()]);
  if (tx.state.backlog.tally.isOwed) sumUp(tx, [...standings(tx, backlog).values()]);
}

function follow(tx: Transaction, task: Task, standing: Standing | undefined): void {
  const { state, settings } = tx;
  const { loop } = task;
  const [file, run] = [standing?.file, runOf(state, loop)];
  if (file && !file.problem) {
    if (file.digest !== task.digest && task.sessions.length > 0) giveNews(tx, task);
    Object.assign(task, { id: file.id, title: file.title, priority: file.priority, digest: file.digest });
  }
  if (task.isLanding) return;
  // Somebody else has done it, so this work stays on its branch.
  if (file?.isDone) task.end ??= "dropped";
  if (task.end) windUp(tx, task, run);
  if (task.end || !run || run.session || hasStageCheck(state, loop)) return;
  if (task.hasNews) backToWork(tx, task, run);
  // `approve` may have been turned on since its review. What is in its pull request has gone out already.
  const isUnsent = run.stage === "land" && task.pullRequest?.head !== task.commit;
  if (isUnsent && !task.problem && lacksApproval(tx, task)) afterReview(tx, task, run);
  const limit = settings.tasks?.costPerTask ?? 0;
  const wantsAgent = run.stage === "prepare" || isSessionStage(run.stage);
  if (!task.problem && wantsAgent && limit > 0 && (task.costUsd ?? 0) - task.forgivenUsd >= limit - 1e-9)
    needUser(
      tx,
      task,
      `It has cost ${costOf(storedCost(task))}, and cost_per_task is ${dollars(limit)}. A retry allows as much again.`,
    );
}

function windUp(tx: Transaction, task: Task, run: Run | undefined): void {
  const { loop } = task;
  doomChecks(tx, (check) => check.loop === loop && check.kind !== "cleanup" && !check.doomed);
  if (!run) forgetTask(tx, task);
  else if (run.session) endSession(tx, run.session, "abort");
  else run.stage = "cleanup";
}

/** Whether nothing but the scheduler keeps its run from going on. */
function mayGoOn({ state }: View, { loop, problem, end }: Task): boolean {
  return problem === null && end === null && !questionOf(state, loop);
}

/** The checks that follow a session need no turn of their own. One task lands at a time, in the order in which they came. */
export function continueTasks(tx: Transaction, { backlog = NO_BACKLOG }: World): void {
  const { state } = tx;
  const waiting = state.backlog.tasks
    .flatMap((task) => {
      const run = runOf(state, task.loop);
      return run && !run.session && !hasStageCheck(state, task.loop) ? [{ task, run }] : [];
    })
    .sort((a, b) => Number(b.task.isLanding) - Number(a.task.isLanding) || a.run.dueAt - b.run.dueAt);
  for (const { task, run } of waiting) {
    const { loop, stage } = run;
    const file = backlog.files.get(loop);
    const isFree = mayGoOn(tx, task) && file?.problem === null && !loopOf(state, loop)?.pausedBy;
    const isWanted = tx.settings.tasks !== null && (task.isLanding ? task.problem === null : isFree);
    // No check is coming to judge its last session.
    if (!isWanted) writeHeldRecord(tx, run);
    if (stage === "cleanup") startCheck(tx, loop, stage);
    if (!isWanted || (stage !== "validate" && stage !== "land") || !isDueOrSetTimer(tx, run.dueAt)) continue;
    if (stage === "validate" && hasRoom(tx, taskSpec(tx, loop))) startCheck(tx, loop, stage);
    if (stage === "validate" || state.paused || state.checks.some(({ kind }) => kind === "land")) continue;
    if (task.yields && !task.isLanding && isResolving(state, task, backlog)) continue;
    Object.assign(task, { isLanding: true, isInDoubt: task.isLanding });
    startCheck(tx, loop, stage);
  }
}

/** Tasks that have begun come first. No more begin than could work at once, so that a hold makes no needless working copies. */
export function taskClaims(view: View, { backlog = NO_BACKLOG }: World): Claim[] {
  const { state, settings, now } = view;
  // With no sandbox, what a stranger's session writes into the folder is taken back only when it ends.
  if (!settings.tasks || sessionsOf(state).some(({ untrusted, isSandboxed }) => untrusted && !isSandboxed)) return [];
  const all = [...standings(view, backlog).values()].filter(({ fileProblem }) => !fileProblem).sort(byPriority);
  const isHeld = ({ loop, file }: Standing): boolean => waitsForBase(view, loop, file?.priority ?? "medium");
  const begun = all.flatMap((standing) => {
    const [{ task }, run] = [standing, runOf(state, standing.loop)];
    const isAtWork = run && ["prepare", "session", "validate", "review"].includes(run.stage);
    return task && isAtWork && (run.session || mayGoOn(view, task)) ? [{ standing, task, run }] : [];
  });
  const awake = begun.filter(({ standing, task }) => (task.wakeAt ?? 0) <= now && !isHeld(standing));
  const next = all.filter(({ canBegin }) => canBegin);
  // After an abort, whatever its stage, no other task takes its place.
  const aborted = state.backlog.tasks.filter(
    (task) => loopOf(state, task.loop)?.pausedBy && !awake.some((one) => one.task === task),
  );

  const claim = (loop: string, dueAt: number): Claim => {
    const health = loopOf(state, loop);
    const hold = health ? healthHold(loop, health) : null;
    return { spec: taskSpec(view, loop), trigger: "task", dueAt, rank: "turn", force: false, byPerson: null, hold };
  };
  const idle = begun.filter(({ run }) => !run.session && run.stage !== "validate" && !hasStageCheck(state, run.loop));
  // While the base fails, one task looks at it for all.
  const held = [...begun.map(({ standing }) => standing), ...next].filter(isHeld);
  const scout = held.some(({ loop }) => hasStageCheck(state, loop)) ? undefined : held[0];
  const lookAt = (state.backlog.base?.checkedAt ?? now) + BASE_POLL_MS;
  return [
    ...idle
      .filter(({ standing }) => !isHeld(standing))
      .map(({ task, run }) => claim(run.loop, Math.max(run.dueAt, task.wakeAt ?? 0))),
    ...next
      .filter((standing) => !isHeld(standing))
      .slice(0, Math.max(0, settings.tasks.parallel - awake.length - aborted.length))
      .map(({ loop }) => claim(loop, now)),
    ...(scout ? [claim(scout.loop, Math.max(lookAt, runOf(state, scout.loop)?.dueAt ?? 0))] : []),
  ];
}

/** One alert for all the files that have newly gone wrong. */
function tellOfFiles(tx: Transaction, all: Standing[]): void {
  const wrong = all.flatMap(({ id, loop, fileProblem }) =>
    fileProblem
      ? [{ key: `${FILE_NOTICE}${loop}:${fnv1a(fileProblem).toString(36)}`, line: `- ${id}: ${fileProblem}` }]
      : [],
  );
  const told = wrong.slice(0, 5 * LISTED);
  for (const { key } of tx.state.noticed)
    if (key.startsWith(FILE_NOTICE) && !told.some((one) => one.key === key)) forgetNotice(tx, key);
  const lines = told.filter(({ key }) => !silence(tx, { key })).map(({ line }) => line);
  if (lines.length === 0) return;
  raiseAlert(tx, {
    subject: `${plural(lines.length, "task")} can't be worked on`,
    body: `${listed(lines)}\n\nThe other tasks go on.`,
    action: "task",
  });
}

function isUnderWay({ state }: View, { loop, status }: Standing): boolean {
  return status === "queued" || status === "working" || (status === "waiting" && runOf(state, loop) !== undefined);
}

function sumUp(tx: Transaction, all: Standing[]): void {
  const { state } = tx;
  if (all.some((one) => isUnderWay(tx, one)) || state.backlog.tasks.some(({ end }) => end !== null)) return;
  const { tally } = state.backlog;
  const { done, dropped } = tally;
  const left = (status: string): string[] =>
    all.flatMap((one) => (one.status === status ? `- ${one.id}: ${clip(one.note?.split("\n")[0] ?? "", 200)}` : []));
  const titled = (loops: string[]): string[] =>
    all.flatMap(({ loop, id, title }) => (loops.includes(loop) ? `- ${id}: ${title}` : []));
  const parts = {
    Done: titled(done),
    Dropped: titled(dropped),
    "Needs you": left("needs_you"),
    Waiting: left("waiting"),
  };
  const lists = Object.entries(parts).flatMap(([title, lines]) =>
    lines.length > 0 ? `${title} (${lines.length}):\n\n${listed(lines)}` : [],
  );
  const cost = tally.costUsd ? [`The sessions cost ${costOf(storedCost(tally))}.`] : [];
  const body = [...lists, ...cost, "`cryo task list` shows each task's commit."].join("\n\n");
  post(tx, { from: "cryo", subject: `The backlog has run dry: ${plural(done.length, "task")} done`, body, fields: {} });
  state.backlog.tally = { done: [], dropped: [], ...NO_COST, isOwed: false };
}

function listed(lines: string[]): string {
  return [...lines.slice(0, LISTED), ...(lines.length > LISTED ? [`- and ${lines.length - LISTED} more`] : [])].join(
    "\n",
  );
}
