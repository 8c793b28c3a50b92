import { doomChecks, OUTPUT_LENGTH, recordCheck, startCheck } from "../checks.ts";
import type { Claim } from "../claim.ts";
import { errorLine } from "../error-line.ts";
import type { CheckResult, EventOf, World } from "../events.ts";
import { alertFailing } from "../health.ts";
import { beginLoopRun, loopRunEnded, loopSessionEnded, startLoopSession } from "../loops/runs.ts";
import { findSpec } from "../loops/specs.ts";
import { fetchEnded, stagesOf } from "../loops/triggers.ts";
import { conditionChecked } from "../main/condition.ts";
import { countMainFailure, mainRunEnded, mainSessionEnded, refuseCompletion, startMainSession } from "../main/runs.ts";
import { startStrangersSession, strangersSessionEnded } from "../main/strangers.ts";
import { deadManSawEnd, deadManSawNoWork } from "../policy/dead-man.ts";
import { loopOrTask, titleOfLoop } from "../record-text.ts";
import { closeSession } from "../sessions/end.ts";
import type { FailedAttempt, Next } from "../sessions/judge.ts";
import { endSession } from "../sessions/running.ts";
import { addRun } from "../sessions/start.ts";
import { backoffMs } from "../settings.ts";
import type { Run, RunResult } from "../state/run.ts";
import { STAGES } from "../state/run.ts";
import { loopOf, runOf } from "../state/state.ts";
import { taskOf } from "../tasks/backlog.ts";
import {
  beginTaskRun,
  needUser,
  startTaskSession,
  taskCheckEnded,
  taskSessionEnded,
  tellOfOutage,
} from "../tasks/stages.ts";
import { clip, clipMiddle, clipStart, fenced, plural } from "../text.ts";
import { formatDuration, MINUTE_MS } from "../time/duration.ts";
import type { Transaction, View } from "../transaction.ts";
import { isDueOrSetTimer, log, mustWrite } from "../transaction.ts";
import type { Cause } from "../vocabulary.ts";
import { isTaskLoop, MAIN, OUTAGES } from "../vocabulary.ts";
import { hasRoom, hasStageCheck, isAfterSession, isSessionStage } from "./slots.ts";

// A run's life, for main and every other loop: its stages in order, its retries, and its end.

const QUEUE_POLL_MS = MINUTE_MS;

/** It is this claim's turn: begins a run if its loop has none, and starts the run's current stage. */
export function advanceRun(tx: Transaction, claim: Claim, world: World): void {
  const { spec } = claim;
  if (spec.name === MAIN && claim.untrusted) {
    startStrangersSession(tx, claim, world);
    return;
  }
  const begin = isTaskLoop(spec.name) ? beginTaskRun : beginLoopRun;
  const run = spec.name === MAIN ? mainsRun(tx, claim) : (runOf(tx.state, spec.name) ?? begin(tx, claim, world));
  const task = taskOf(tx.state, spec.name);
  // Only a name, and that of its first session unless another starts meanwhile.
  if (run.stage === "prepare" && spec.worktree) run.branchNumber ??= tx.state.sessionNumber + 1;
  if (run.stage === "approve") return;
  if (task) writeHeldRecord(tx, run);
  if (!isSessionStage(run.stage)) startCheck(tx, run.loop, run.stage);
  else if (task) startTaskSession(tx, task, run, spec);
  else if (spec.name === MAIN) startMainSession(tx, run, claim, world);
  else startLoopSession(tx, run, spec);
}

/** Main is never held up by a `validate` that waits: a new session overtakes that. */
function mainsRun(tx: Transaction, { trigger, dueAt }: Claim): Run {
  const run = runOf(tx.state, MAIN) ?? addRun(tx, { loop: MAIN, trigger, dueAt });
  writeHeldRecord(tx, run);
  if (tx.state.main.mode === "validating") tx.state.main.mode = "due";
  return Object.assign(run, { trigger, stage: "session" });
}

/** What follows a session needs no turn of its own: it belongs to the work that has just been done. */
export function continueRuns(tx: Transaction): void {
  const { state } = tx;
  for (const run of state.runs.filter(isAfterSession)) {
    const { loop, stage, setback, dueAt } = run;
    if (isTaskLoop(loop) || isSessionStage(stage) || stage === "approve") continue;
    if (hasStageCheck(state, loop) || (loop === MAIN && state.main.pausedBy)) continue;
    // After a restart or a retry's delay, other work may have the folder.
    if (stage !== "cleanup" && !hasRoom(tx, { name: loop, worktree: false })) continue;
    if (stage === "cleanup" || !setback || isDueOrSetTimer(tx, dueAt)) startCheck(tx, loop, stage);
  }
}

export function sessionEnded(tx: Transaction, { session: number, end }: EventOf<"session.ended">): void {
  const run = tx.state.runs.find(({ session }) => session?.number === number);
  if (!run?.session) return;
  const ended = closeSession(tx, run, run.session, end);
  const { untrusted } = ended.session;
  const ofMain = untrusted ? strangersSessionEnded : mainSessionEnded;
  const task = taskOf(tx.state, run.loop);
  const next = task
    ? taskSessionEnded(tx, task, run, ended)
    : (run.loop === MAIN ? ofMain : loopSessionEnded)(tx, run, ended);
  run.record = { ...ended.record, replies: ended.session.replies };
  if (!task || run.stage !== "validate") goOn(tx, run, next);
  if (ended.result.outcome !== "cancelled" && !untrusted)
    deadManSawEnd(tx, ended.session, ended.result.outcome === "ok");
}

function goOn(tx: Transaction, run: Run, next: Next): void {
  if (next.step === "pass") passStage(tx, run);
  else if (next.step === "end") endRun(tx, run, next.result);
  else writeHeldRecord(tx, run);
  if (next.step === "retry") retry(tx, run, next);
}

/** Hands a check's result to whatever started it. */
export function checkEnded(tx: Transaction, { mark, result }: EventOf<"check.ended">): void {
  const { state } = tx;
  const check = state.checks.find((candidate) => candidate.mark === mark);
  state.checks = state.checks.filter((candidate) => candidate !== check);
  if (!check || check.doomed) return;
  const [loop, run] = [loopOf(state, check.loop), runOf(state, check.loop)];
  if (loop && (check.kind === "queue" || check.kind === "when"))
    loop.check = recordCheck(tx, check, loop.check, result);
  const task = taskOf(state, check.loop);
  if (task && run) goOn(tx, run, taskCheckEnded(tx, task, run, result));
  else if (check.kind === "until") conditionChecked(tx, check, result);
  else if (loop && check.kind === "fetch") fetchEnded(tx, loop, check, result);
  else if (run) stageEnded(tx, run, result);
}

function stageEnded(tx: Transaction, run: Run, result: CheckResult): void {
  const { ok, error = null } = result;
  const output = clipStart(result.output, OUTPUT_LENGTH);
  if (result.ownFault && (run.stage === "validate" || run.stage === "publish")) {
    retry(tx, run, { cause: "crash", reason: `cryo could not run \`${run.stage}\`: ${output}` });
    return;
  }
  switch (run.stage) {
    case "queue":
      if (ok && (result.openPrs ?? 0) < (findSpec(tx, run.loop)?.maxOpenPrs || 1)) passStage(tx, run);
      else run.dueAt = tx.now + QUEUE_POLL_MS;
      return;
    case "when":
      run.whenOutput = output;
      if (ok) passStage(tx, run);
      else dropRun(tx, run, "`when` said no.");
      if (!ok && !result.broken) deadManSawNoWork(tx, run.loop);
      return;
    case "prepare":
      // A setup that fails has had its loop's turn, or two such loops could keep mail waiting.
      if (!ok && !isTaskLoop(run.loop)) tx.state.mailWentLast = false;
      if (ok) passStage(tx, run);
      else
        retry(tx, run, {
          cause: result.cause ?? "crash",
          reason: result.cause ? output : describeFailed("setup", result),
          error,
        });
      return;
    case "validate":
      validated(tx, run, result);
      return;
    case "publish":
      if (ok && output && run.delivery !== null) run.delivery = `${run.delivery}\n\n${fenced(output)}`.trim();
      // Not retried: a second push or pull request could double what the first one half did.
      if (ok) passStage(tx, run);
      else endRun(tx, run, { outcome: "failed", cause: "crash", detail: describeFailed("publish", result), error });
      return;
    case "cleanup":
      if (output) log(tx, `loop ${run.loop}: ${clip(output, 500)}`);
      concludeRun(tx, run, run.result ?? { outcome: "dropped", cause: null, detail: "" });
      return;
    default:
      return;
  }
}

/** The verdict is held against the session that it judges, and a failure goes back to the agent. */
function validated(tx: Transaction, run: Run, result: CheckResult): void {
  const { loop, record, iteration } = run;
  const error = result.ok ? null : (result.error ?? errorLine(result.output));
  if (loop !== MAIN) log(tx, `loop ${loop}: validate ${result.ok ? "passed" : "failed"} in iteration ${iteration}`);
  if (record && !result.ok) run.record = { ...record, outcome: "failed", cause: "validation", error };
  writeHeldRecord(tx, run);
  if (result.ok) {
    passStage(tx, run);
    return;
  }
  const feedback = describeFailed("validate", result);
  noteError(tx, run, feedback);
  Object.assign(run, { stage: "session", feedback, dueAt: tx.now });
  if (loop === MAIN) retry(tx, run, { cause: "validation", reason: refuseCompletion(tx, run, record, error) });
  else if (iteration < (findSpec(tx, loop)?.maxIterations ?? 0)) run.iteration += 1;
  else
    endRun(tx, run, {
      outcome: "failed",
      cause: "validation",
      error,
      detail: `After ${plural(iteration, "iteration")}, ${feedback}`,
    });
}

function describeFailed(key: string, { exitCode, output }: CheckResult): string {
  const code = exitCode === null ? "no exit code" : `code ${exitCode}`;
  return `\`${key}\` failed (${code}):\n\n${clipStart(output, OUTPUT_LENGTH)}`;
}

/** Moves on to the next stage that this loop has, or ends the run well. */
function passStage(tx: Transaction, run: Run): void {
  const spec = findSpec(tx, run.loop);
  const next = spec && stagesOf(spec).find((stage) => STAGES.indexOf(stage) > STAGES.indexOf(run.stage));
  if (next !== "validate") writeHeldRecord(tx, run);
  if (next) Object.assign(run, { stage: next, setback: null, dueAt: Math.min(run.dueAt, tx.now) });
  else endRun(tx, run, { outcome: "ok", cause: null, detail: run.summary ?? "" });
}

/** Tries the current stage again: after `retry_delay`, and past its retries with the backoff, if the run outlasts them. */
function retry(tx: Transaction, run: Run, attempt: FailedAttempt): void {
  const { cause, reason, error, counts = true, minDelayMs = 0, forgotToHibernate = false, mailDigest = "" } = attempt;
  const spec = findSpec(tx, run.loop);
  Object.assign(run, { setback: { failedAt: tx.now, reason, forgotToHibernate, mailDigest }, dueAt: tx.now });
  if (!counts) return;
  const beyond = run.retries + 1 - (spec?.maxRetries ?? 0);
  const delayMs = Math.max(
    spec?.retryDelayMs ?? 0,
    minDelayMs,
    beyond > 0 ? backoffMs(beyond, tx.settings.backoff) : 0,
  );
  if (!spec || (beyond > 0 && !outlastsRetries(tx, run, cause, tx.now + delayMs))) {
    endRun(tx, run, { outcome: "failed", cause, detail: reason, error });
    return;
  }
  Object.assign(run, { retries: run.retries + 1, dueAt: tx.now + delayMs });
  noteError(tx, run, reason);
  const delay = formatDuration(delayMs);
  if (run.loop === MAIN) {
    log(tx, `retry ${run.retries} in ${delay}`);
    countMainFailure(tx, cause, reason);
  } else if (beyond > 0 && isTaskLoop(run.loop)) {
    tellOfOutage(tx, cause === "network" ? "the network" : "their provider", reason);
  } else if (beyond > 0) {
    log(tx, `${loopOrTask(run.loop)}: its run is kept through an outage, and tried again in ${delay}`);
    const command = isTaskLoop(run.loop) ? `task retry ${run.loop.slice("task.".length)}` : `loop run ${run.loop}`;
    const body = `cryo keeps the run and whatever waits behind it, and tries less and less often. \`cryo ${command}\` tries now.\n\n${reason}`;
    alertFailing(tx, run.loop, {
      subject: `${titleOfLoop(run.loop)} can't reach ${cause === "network" ? "the network" : "its provider"}`,
      body,
    });
  } else {
    log(tx, `${loopOrTask(run.loop)}: retry ${run.retries} of ${spec.maxRetries} in ${delay}`);
  }
}

/** Main's always does, since mail waits for it. Another's does in an outage, unless the loop's next run would come sooner. */
function outlastsRetries({ state }: View, { loop, trigger }: Run, cause: Cause, retryAt: number): boolean {
  const isOnClock = trigger === "every" || trigger === "cron";
  const isReplaced = trigger === "continuous" || (isOnClock && (loopOf(state, loop)?.slotAt ?? Infinity) <= retryAt);
  return loop === MAIN || (OUTAGES.includes(cause) && !isReplaced);
}

function noteError({ state }: Transaction, run: Run, detail: string): void {
  const loop = loopOf(state, run.loop);
  if (loop) loop.lastError = clipMiddle(detail, 2000);
}

/** Ends whatever a loop is doing. A session is ended first, and drops the run as it goes. Main's work stays due. */
export function haltLoop(tx: Transaction, name: string, detail: string): void {
  doomChecks(tx, (check) => check.loop === name && check.kind !== "cleanup" && !check.doomed);
  const run = runOf(tx.state, name);
  if (run?.session) endSession(tx, run.session, "abort");
  else if (run && name !== MAIN) dropRun(tx, run, detail);
}

export function dropRun(tx: Transaction, run: Run, detail: string): void {
  if (!run.result) endRun(tx, run, { outcome: "dropped", cause: null, detail });
}

/** A run with a worktree cleans up first, and is concluded when that is done. A task's waits for the user. */
function endRun(tx: Transaction, run: Run, result: RunResult): void {
  writeHeldRecord(tx, run);
  const task = taskOf(tx.state, run.loop);
  if (task) needUser(tx, task, result.detail);
  else if (run.branchNumber === null) concludeRun(tx, run, result);
  else Object.assign(run, { stage: "cleanup", result });
}

function concludeRun(tx: Transaction, run: Run, result: RunResult): void {
  tx.state.runs = tx.state.runs.filter((other) => other !== run);
  const loop = loopOf(tx.state, run.loop);
  if (loop) loopRunEnded(tx, loop, run, result);
  else if (run.loop === MAIN) mainRunEnded(tx, result);
}

export function writeHeldRecord(tx: Transaction, run: Run): void {
  if (run.record) mustWrite(tx, { type: "record", record: run.record });
  run.record = null;
}
