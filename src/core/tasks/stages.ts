// A task's way: prepare, session, validate, review, approve, land. A check, a review or a conflict sends it back to its session.

import { abilitiesOf } from "../agent-program.ts";
import { forgetNotice, noticeOnce, post, raiseAlert } from "../alerts.ts";
import { OUTPUT_LENGTH } from "../checks.ts";
import type { Claim } from "../claim.ts";
import { addCost } from "../cost.ts";
import { CryoError } from "../errors.ts";
import type { CheckResult, EventOf, TaskOutcome, World } from "../events.ts";
import type { EndedSession, Next } from "../sessions/judge.ts";
import { runningSession } from "../sessions/running.ts";
import { addRun, launch, newSession } from "../sessions/start.ts";
import { accessFor, backoffMs, LOOP_DEFAULTS, type LoopSpec, type Settings } from "../settings.ts";
import { blankLoop } from "../state/loop.ts";
import type { Run, Stage } from "../state/run.ts";
import { loopOf, runOf, type State } from "../state/state.ts";
import type { Backlog } from "../state/task.ts";
import { type Round, type Task, type TaskFile, TaskSchema } from "../state/task.ts";
import { make } from "../state/values.ts";
import { clip, clipMiddle, fenced, plural } from "../text.ts";
import { HOUR_MS, MINUTE_MS } from "../time/duration.ts";
import { log, logInSession, mustWrite, type Transaction } from "../transaction.ts";
import { OUTAGES } from "../vocabulary.ts";
import { approvalNote, questionOf, taskLoop, taskOf } from "./backlog.ts";

/** How often a task that can't land yet tries again. With many open pull requests, less often, for GitHub's rate limit. */
const LAND_POLL_MS = MINUTE_MS;
const POLLS_PER_MINUTE = 10;
const CLEANUP_RETRIES = 3;
const KEPT_ROUNDS = 20;
const ROUND_LENGTH = 2000;
const BASE_NOTICE = "tasks:base";
const OLD_NOTICE = "tasks:old";
const APART_NOTICE = "tasks:apart";
export const LANDING_NOTICE = "tasks:landing";
const OUTAGE_NOTICE = "tasks:outage";
/** A sleep is no round, so without this an agent could put its task off for ever, at the price of a session each time. */
const MAX_SLEEPS = 20;

export function addTask(
  { state }: Transaction,
  { id, title, priority, digest }: TaskFile,
  earlier: Partial<Task> = {},
): Task {
  const task = make(TaskSchema, { ...earlier, id, loop: taskLoop(id), title, priority, digest });
  state.backlog.tasks.push(task);
  if (!loopOf(state, task.loop)) state.loops.push(blankLoop(task.loop));
  return task;
}

export function beginTaskRun(tx: Transaction, { spec: { name } }: Claim, { backlog }: World): Run {
  const file = backlog?.files.get(name);
  if (file && !taskOf(tx.state, name)) addTask(tx, file);
  log(tx, `task ${file?.id} begun`);
  return addRun(tx, { loop: name, trigger: "task", dueAt: tx.now, stage: "prepare" });
}

export function startTaskSession(tx: Transaction, task: Task, run: Run, spec: LoopSpec): void {
  const session = newSession(tx, run, spec);
  if (!session.isReview) Object.assign(task, { hasNews: false, wakeAt: null, toldCount: task.messages.length });
  task.sessions.push(session.number);
  launch(tx, run, spec, session);
}

export function giveVerdict(tx: Transaction, event: EventOf<"agent.verdict">): void {
  const session = runningSession(tx, event);
  const { passed, text } = event;
  if (!session.isReview) throw new CryoError("not_allowed", "Only the session that reviews a task can give a verdict.");
  if (!passed && !text.trim())
    throw new CryoError("bad_request", 'Say what must change: cryo-agent verdict changes "TEXT".');
  session.verdict = { passed, text: clip(text, OUTPUT_LENGTH) };
  logInSession(tx, `verdict: ${passed ? "pass" : "changes"} "${text}"`, session);
  tx.answer = "Verdict recorded. You can stop now.";
}

export function taskSessionEnded(tx: Transaction, task: Task, run: Run, ended: EndedSession): Next {
  const { session, end, result, record, setback } = ended;
  const { tally } = tx.state.backlog;
  addCost(task, record);
  addCost(tally, record);
  tally.isOwed = true;
  const { failure, summary } = result;
  if (result.outcome === "ok") forgetNotice(tx, OUTAGE_NOTICE);
  if (task.end) return { step: "stay" };
  if (session.verdict) return reviewed(tx, task, run, { ...session.verdict, session: session.number });
  if (end.ending === "dismiss") return needUser(tx, task, "Its session was cancelled.");
  // Only an outage takes it past its retries, and that must not leave it with none for a failure of its own.
  if (failure && setback.counts && !OUTAGES.includes(failure.cause) && run.retries > LOOP_DEFAULTS.maxRetries)
    run.retries = 0;
  if (failure) return { ...setback, step: "retry", cause: failure.cause, reason: failure.message, error: record.error };
  // After a stop or an abort, the same stage is simply due again.
  if (result.outcome === "cancelled") return { step: "stay" };
  if (session.isReview && questionOf(tx.state, task.loop)) return { step: "stay" };
  if (session.isReview) return { step: "retry", cause: "crash", reason: "The review ended with no verdict." };

  task.messages.splice(0, task.toldCount);
  run.summary = summary ?? run.summary;
  if (result.outcome !== "ok") return cameToNothing(tx, task, `Its agent gave up. ${summary ?? ""}`.trim());
  const wakeAt = session.hibernate?.wakeAt ?? null;
  task.sleeps = wakeAt === null ? 0 : task.sleeps + 1;
  if (questionOf(tx.state, task.loop)) return enter(tx, run, "session");
  if (wakeAt !== null) return sleep(tx, task, run, wakeAt);
  run.feedback = null;
  return enter(tx, run, "validate");
}

function sleep(tx: Transaction, task: Task, run: Run, wakeAt: number): Next {
  enter(tx, run, "session");
  if (task.sleeps >= MAX_SLEEPS)
    return cameToNothing(
      tx,
      task,
      `Its agent has put it off ${task.sleeps} times in a row. ${run.summary ?? ""}`.trim(),
    );
  // A wake that has come already would spin, so it is paced.
  task.wakeAt = wakeAt > tx.now ? wakeAt : tx.now + backoffMs(task.sleeps, { baseMs: MINUTE_MS, capMs: HOUR_MS });
  return { step: "stay" };
}

/** One alert for all the tasks, until a session gets through. */
export function tellOfOutage(tx: Transaction, what: string, reason: string): void {
  const body = `cryo keeps them, and tries less and less often. \`cryo task retry ID\` tries one now.\n\n${reason}`;
  noticeOnce(tx, { key: OUTAGE_NOTICE }, { subject: `Tasks can't reach ${what}`, body, action: "task" });
}

function reviewed(tx: Transaction, task: Task, run: Run, review: NonNullable<Task["review"]>): Next {
  task.review = review;
  return review.passed
    ? afterReview(tx, task, run)
    : sendBack(tx, task, run, "review", `The review asks for changes:\n\n${review.text}`);
}

export function lacksApproval({ settings }: Transaction, task: Task): boolean {
  return !task.isApproved && (settings.tasks?.approve === true || task.settingsFiles.length > 0);
}

export function afterReview(tx: Transaction, task: Task, run: Run): Next {
  if (task.hasNews) return backToSession(tx, task, run);
  if (!lacksApproval(tx, task)) return enter(tx, run, "land");
  const body = `${task.title}\n\n${approvalNote(task)} \`cryo task diff ${task.id}\` shows it, and \`cryo task approve ${task.id}\` lands it.`;
  post(tx, { from: "cryo", subject: `Task ${task.id} waits for your approval`, body, fields: { task: task.id } });
  Object.assign(task, { blockedBy: null, yields: false });
  return enter(tx, run, "approve");
}

export function landsAtOnce(settings: Settings): boolean {
  return !hasReview(settings) && !settings.tasks?.approve && settings.tasks?.land !== "pr";
}

function hasReview(settings: Settings): boolean {
  const review = settings.tasks?.review ?? abilitiesOf(accessFor(settings, settings.providers[0], null)).isKnown;
  return review !== false;
}

export function taskCheckEnded(
  tx: Transaction,
  task: Task,
  run: Run,
  { task: outcome, output, cause }: CheckResult,
): Next {
  if (outcome?.alert) raiseAlert(tx, { subject: outcome.alert, body: output, action: "task" });
  if (outcome?.apart === null) forgetNotice(tx, APART_NOTICE);
  if (outcome?.apart)
    noticeOnce(
      tx,
      { key: APART_NOTICE },
      { subject: "Tasks go on without the latest base", body: outcome.apart, action: "task" },
    );
  if (outcome?.isOld) {
    const body = `A commit has the id and title of task ${task.id}, so it counts as done, as does any other such task. \`cryo task list\` shows the commits. To have one done again, give it a new id.`;
    const notice = { key: OLD_NOTICE, quietUntilAt: tx.now + HOUR_MS };
    noticeOnce(tx, notice, { subject: "Tasks have landed before", body, action: "task" });
  }
  if (run.stage === "cleanup") {
    if (!outcome && run.retries++ < CLEANUP_RETRIES) return { step: "stay" };
    if (!outcome) log(tx, `task ${task.id}: its working copy is kept: ${clip(output, 500)}`);
    Object.assign(task, outcome?.work);
    if (outcome?.kind === "landed") {
      task.end = "done";
      const body = "So it is done, and not dropped. To take it back, revert its commit, which `cryo task list` shows.";
      raiseAlert(tx, { subject: `Task ${task.id} had landed already`, body, action: "task" });
    }
    forgetTask(tx, task);
    return { step: "stay" };
  }
  // It may have landed before it failed, so `isLanding` stands.
  if (!outcome)
    return {
      step: "retry",
      cause: cause ?? "crash",
      reason: `cryo could not ${DOING[run.stage] ?? "go on"}: ${output}`,
    };
  const isLanding = task.isInDoubt && outcome.kind === "blocked";
  const isConflict = outcome.kind === "sent back" && outcome.by === "conflict" && !task.pullRequest;
  // One that has waited once has had its turn.
  const yields = isConflict && !task.yields && isResolving(tx.state, task);
  Object.assign(task, { isLanding, isInDoubt: isLanding, blockedBy: null, yields });
  if (yields) return { step: "stay" };
  Object.assign(task, outcome.work);
  if (outcome.base) learnOfBase(tx, outcome.base);
  return judgeOutcome(tx, task, run, outcome, output);
}

/**
 * Whether another task is at work on a conflict. Ten that change one line would otherwise all resolve at once, and nine
 * conflict again: 45 rounds in place of 9.
 */
export function isResolving(state: State, own: Task, backlog?: Backlog): boolean {
  return state.backlog.tasks.some((task) => {
    const { loop, rounds, problem, end, yields, wakeAt, blockedBy, pullRequest } = task;
    const run = runOf(state, loop);
    const isHeld = problem || end || yields || wakeAt || blockedBy || pullRequest || questionOf(state, loop);
    const isOnItsWay = run && !isHeld && !run.setback && run.stage !== "approve" && !loopOf(state, loop)?.pausedBy;
    const hasFile = !backlog || backlog.files.get(loop)?.problem === null;
    return task !== own && isOnItsWay && hasFile && rounds.some(({ by }) => by === "conflict");
  });
}

const DOING: Partial<Record<Stage, string>> = {
  prepare: "make its working copy",
  validate: "check its work",
  land: "land it",
};

function judgeOutcome(tx: Transaction, task: Task, run: Run, outcome: TaskOutcome, output: string): Next {
  switch (outcome.kind) {
    case "ready":
      task.needsReset = false;
      return enter(tx, run, "session");
    case "empty":
      backToSession(tx, task, run);
      return cameToNothing(
        tx,
        task,
        `It changed nothing.${run.summary ? ` Its agent said: ${clip(run.summary, 1000)}` : ""}`,
      );
    case "passed":
      task.needsReset = true;
      return hasReview(tx.settings) ? enter(tx, run, "review") : afterReview(tx, task, run);
    case "sent back":
      if (run.record && outcome.by === "check")
        run.record = { ...run.record, outcome: "failed", cause: "validation", error: outcome.error ?? null };
      return sendBack(tx, task, run, outcome.by, output);
    case "base fails":
      if (run.stage === "prepare") return enter(tx, run, "prepare");
      return waitToLand(tx, task, run, output.split("\n")[0] ?? "");
    case "blocked":
      if (run.stage === "validate") return needUser(tx, task, output);
      noticeOnce(
        tx,
        { key: LANDING_NOTICE },
        { subject: "Tasks can't land", body: `${output}\n\ncryo tries again each minute.`, action: "task" },
      );
      return waitToLand(tx, task, run, output);
    case "open":
      return waitToLand(tx, task, run, null);
    case "landed":
    case "closed":
      task.end = outcome.kind === "landed" ? "done" : "dropped";
      return enter(tx, run, "cleanup");
  }
}

function learnOfBase(tx: Transaction, { tree, problem, isNews }: NonNullable<TaskOutcome["base"]>): void {
  const { backlog } = tx.state;
  const kept = isNews ? null : backlog.base;
  backlog.base = {
    tree,
    problem: problem && clipMiddle(problem, OUTPUT_LENGTH),
    ranAt: tx.now,
    ...kept,
    checkedAt: tx.now,
  };
  if (backlog.base.problem === null) {
    forgetNotice(tx, BASE_NOTICE);
    return;
  }
  const mend = tree === null ? "Mend that" : "Mend the base, or add a task with `priority: high` that does";
  const body = `${problem}\n\nNo session is spent on them meanwhile. ${mend}, and they go on by themselves.`;
  noticeOnce(tx, { key: BASE_NOTICE }, { subject: "Tasks are held", body, action: "task" });
}

function waitToLand({ state, now }: Transaction, task: Task, run: Run, why: string | null): Next {
  task.blockedBy = why && clip(why, ROUND_LENGTH);
  Object.assign(run, { dueAt: now + landPollMs(state), retries: 0, setback: null });
  return { step: "stay" };
}

export function landPollMs({ runs }: State): number {
  return LAND_POLL_MS * Math.ceil(runs.filter(({ stage }) => stage === "land").length / POLLS_PER_MINUTE);
}

function sendBack(tx: Transaction, task: Task, run: Run, by: Round["by"], text: string): Next {
  task.rounds = [...task.rounds, { by, text: clipMiddle(text, ROUND_LENGTH), session: run.lastSession }].slice(
    -KEPT_ROUNDS,
  );
  log(tx, `task ${task.id}: round ${run.iteration} sent back (${by})`);
  run.feedback = text;
  backToSession(tx, task, run);
  if (run.iteration >= (tx.settings.tasks?.maxIterations ?? 0))
    return cameToNothing(
      tx,
      task,
      `It has run out of rounds after ${plural(run.iteration, "round")}. ${clipMiddle(text, ROUND_LENGTH)}`,
    );
  run.iteration += 1;
  return { step: "stay" };
}

/** By way of `prepare`, which puts the working copy back as the agent left it. */
function backToSession(tx: Transaction, task: Task, run: Run): Next {
  Object.assign(task, { needsReset: true, isApproved: false, blockedBy: null, wakeAt: null, yields: false });
  return enter(tx, run, "prepare");
}

/** News reopens a task once, as it comes. If it did so for as long as it is unread, a stage that fails would never stop. */
export function giveNews(tx: Transaction, task: Task): void {
  if (task.problem) reopen(tx, task);
  task.hasNews = true;
  closeQuestionsOf(tx, task);
}

export function closeQuestionsOf({ state: { memory } }: Transaction, { loop }: Task): void {
  memory.questions = memory.questions.filter((question) => question.task !== loop);
}

/** For news, which counts as no round. */
export function backToWork(tx: Transaction, task: Task, run: Run): void {
  task.wakeAt = null;
  // Until `validate` has committed it, the working copy has the only copy of the work.
  if (run.stage === "validate") enter(tx, run, "session");
  else if (run.stage !== "session" && run.stage !== "prepare") backToSession(tx, task, run);
}

export function reopen({ now, state }: Transaction, task: Task): void {
  const hadProblem = task.problem !== null;
  Object.assign(task, { problem: null, sleeps: 0, forgivenUsd: task.costUsd ?? 0 });
  const run = runOf(state, task.loop);
  if (run) Object.assign(run, { iteration: 1, retries: 0, setback: null, dueAt: now });
  // Its sessions may have failed for want of a working copy.
  if (run?.stage === "session" && hadProblem) run.stage = "prepare";
  const health = loopOf(state, task.loop);
  if (health) health.pausedBy = null;
}

export function enter({ now }: Transaction, run: Run, stage: Stage): Next {
  Object.assign(run, { stage, setback: null, retries: 0, dueAt: now });
  return { step: "stay" };
}

/** The user may have answered already, with news that the agent has yet to see. */
function cameToNothing(tx: Transaction, task: Task, why: string): Next {
  return task.hasNews ? { step: "stay" } : needUser(tx, task, why);
}

export function needUser(tx: Transaction, task: Task, why: string): Next {
  const { id } = task;
  task.problem = clipMiddle(why, OUTPUT_LENGTH);
  tx.state.backlog.tally.isOwed = true;
  const ways = `Answer with \`cryo task send ${id} "…"\`, or run \`cryo task retry ${id}\` or \`cryo task drop ${id}\`.`;
  log(tx, `task ${id} needs you: ${clip(why, 300)}`);
  post(tx, {
    from: "cryo",
    subject: `Task ${id} needs you`,
    body: `${task.title}\n\n${task.problem}\n\n${ways}`,
    fields: { task: id },
  });
  return { step: "stay" };
}

/** Moves a task that has ended out of the state, which would otherwise grow with the chamber's age. */
export function forgetTask(tx: Transaction, task: Task): void {
  const { state } = tx;
  const { loop, id, end, messages } = task;
  const { backlog } = state;

  state.runs = state.runs.filter((run) => run.loop !== loop);
  state.loops = state.loops.filter(({ name }) => name !== loop);
  closeQuestionsOf(tx, task);
  backlog.tasks = backlog.tasks.filter((other) => other !== task);
  backlog.tally[end ?? "dropped"].push(loop);
  backlog.tally.isOwed ||= task.sessions.length > 0;
  mustWrite(tx, { type: "task", task: { ...task, endedAt: tx.now } });
  log(tx, `task ${id} ${end}${task.landed ? ` as ${task.landed.slice(0, 12)}` : ""}`);
  if (end !== "done" || (messages.length === 0 && !task.hasNews)) return;
  const what =
    messages.length > 0 ? `this message:\n\n${fenced(messages.join("\n\n"))}` : "the latest edit of its file.";
  raiseAlert(tx, {
    subject: `Task ${id} landed first`,
    body: `Add a new task for what is still to do. Its agent never got ${what}`,
    action: "task",
  });
}
