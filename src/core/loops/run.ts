import { post } from "../alerts.ts";
import { doomChecks } from "../checks.ts";
import { alertFailing, countFailure, countSuccess } from "../health.ts";
import { EXCERPT_LENGTH, rememberExchanges } from "../memory.ts";
import { backoffMs } from "../policy/backoff.ts";
import { deadManSawFailure } from "../policy/dead-man.ts";
import { stepEnded } from "../proposals.ts";
import { endSession } from "../sessions/ending.ts";
import { rememberSaid } from "../sessions/replies.ts";
import type { LoopSpec } from "../settings.ts";
import type { Loop, Run, RunResult } from "../state/loop.ts";
import { clipMiddle, clipStart, fenced, oneLine } from "../text.ts";
import { formatDuration, SECOND_MS } from "../time/duration.ts";
import { log, mustWrite, type Transaction } from "../transaction.ts";
import type { Cause } from "../vocabulary.ts";
import { OUTAGES } from "../vocabulary.ts";
import { runRequest } from "./loop-state.ts";
import { findSpec, proposalOfStep } from "./specs.ts";

/** A run with its loop. `spec` is null once the loop has been removed. */
export interface ActiveRun {
  loop: Loop;
  run: Run;
  spec: LoopSpec | null;
}

/** Tries the current stage again after `retry_delay`, or fails the run when its retries are used up. */
export function retryOrFail(
  tx: Transaction,
  active: ActiveRun,
  cause: Cause,
  detail: string,
  { minDelayMs = 0, error }: { minDelayMs?: number; error?: string | null } = {},
): void {
  const { loop, run, spec } = active;
  if (!spec || run.retries >= spec.maxRetries) {
    if (!waitOutOutage(tx, active, cause, detail, minDelayMs))
      endRun(tx, active, { outcome: "failed", cause, detail, error });
    return;
  }
  const delayMs = Math.max(spec.retryDelayMs, minDelayMs);
  run.retries += 1;
  run.dueAt = tx.now + delayMs;
  loop.lastError = clipMiddle(detail, 2000);
  log(tx, `loop ${loop.name}: retry ${run.retries} of ${spec.maxRetries} in ${formatDuration(delayMs)}`);
}

/** Keeps a run that only an outage has failed, unless the loop's next run would do its work sooner. Returns whether it did. */
function waitOutOutage(
  tx: Transaction,
  { loop, run, spec }: ActiveRun,
  cause: Cause,
  detail: string,
  minDelayMs: number,
): boolean {
  if (!spec || !OUTAGES.includes(cause)) return false;
  const delayMs = Math.max(backoffMs(run.outages + 1, tx.settings.backoff), spec.retryDelayMs, minDelayMs);
  const isOnClock = run.trigger === "every" || run.trigger === "cron";
  if (run.trigger === "continuous" || (isOnClock && (loop.slotAt ?? Infinity) <= tx.now + delayMs)) return false;
  Object.assign(run, { outages: run.outages + 1, dueAt: tx.now + delayMs });
  loop.lastError = clipMiddle(detail, 2000);
  log(tx, `loop ${loop.name}: its run is kept through an outage, and tried again in ${formatDuration(delayMs)}`);
  const body = `cryo keeps the run and whatever waits behind it, and tries less and less often. \`cryo loop run ${loop.name}\` tries now.\n\n${detail}`;
  alertFailing(tx, loop.name, {
    subject: `Loop ${loop.name} can't reach ${cause === "network" ? "the network" : "its provider"}`,
    body,
  });
  return true;
}

/** A run with a worktree cleans up first, and is concluded when that is done. */
export function endRun(tx: Transaction, active: ActiveRun, result: RunResult): void {
  writeHeldRecord(tx, active.run);
  if (active.run.branchNumber === null) concludeRun(tx, active, result);
  else Object.assign(active.run, { stage: "cleanup", result });
}

export function dropRun(tx: Transaction, loop: Loop, detail: string): void {
  if (!loop.run || loop.run.result) return;
  endRun(tx, { loop, run: loop.run, spec: findSpec(tx, loop.name) }, { outcome: "dropped", cause: null, detail });
}

/** Ends whatever a loop, or main, is doing. A session is ended first, and drops the run as it goes. */
export function haltLoop(tx: Transaction, name: string, detail: string): void {
  doomChecks(tx, (check) => check.loop === name && check.kind !== "cleanup" && !check.doomed);
  const loop = tx.state.loops.find((candidate) => candidate.name === name);
  if (tx.state.session?.loop === name) endSession(tx, "abort");
  else if (loop) dropRun(tx, loop, detail);
}

export function writeHeldRecord(tx: Transaction, run: Run): void {
  if (run.record) mustWrite(tx, { type: "record", record: run.record });
  run.record = null;
}

export function concludeRun(tx: Transaction, { loop, run, spec }: ActiveRun, result: RunResult): void {
  const { outcome } = result;
  loop.run = null;
  loop.restUntilAt = tx.now + (outcome === "ok" ? 0 : Math.max(spec?.retryDelayMs ?? 0, SECOND_MS));
  const proposal = proposalOfStep(tx.state, loop.name);
  if (outcome === "dropped") {
    // An approved step has no trigger to bring it back.
    if (proposal) loop.request = runRequest(loop.restUntilAt, "proposal");
    return;
  }
  log(tx, `loop ${loop.name}: run ${outcome === "ok" ? "passed" : `failed: ${clipMiddle(result.detail, 300)}`}`);
  loop.runCount += 1;
  const error = outcome === "ok" ? null : (result.error ?? clipStart(oneLine(result.detail), 300));
  loop.lastResult = { passed: outcome === "ok", endedAt: tx.now, session: run.session, error };
  if (outcome === "ok") runPassed(tx, loop, run);
  else runFailed(tx, loop, run, result);
  if (proposal) stepEnded(tx, proposal, loop, result);
  const next = outcome === "ok" ? spec?.onSuccess : spec?.onFailure;
  if (next) chainTo(tx, next, loop, run, result);
}

function runPassed(tx: Transaction, loop: Loop, { endsLoop, delivery }: Run): void {
  if (delivery) {
    const sent = post(tx, { from: "agent", subject: `Loop ${loop.name}`, body: delivery, fields: { loop: loop.name } });
    rememberExchanges(tx, [{ from: `loop ${loop.name}`, text: delivery, file: null, sent }]);
    loop.lastMessage = clipMiddle(delivery, EXCERPT_LENGTH);
    rememberSaid(loop, delivery);
  }
  Object.assign(loop, { lastError: null, complete: loop.complete || endsLoop });
  countSuccess(tx, loop.name);
}

function runFailed(tx: Transaction, loop: Loop, { hookCall }: Run, { cause, detail }: RunResult): void {
  // Its sender was told that it had arrived, and no trigger brings it back.
  if (hookCall) {
    const body = `Loop ${loop.name} failed on it, and does not try it again. Its body is in ${hookCall.file}.\n\n${fenced(clipMiddle(detail, 2000))}`;
    post(tx, {
      from: "cryo",
      subject: `A delivery of hook ${hookCall.hook} was not handled`,
      body,
      fields: { loop: loop.name },
    });
  }
  loop.errorCount += 1;
  loop.lastError = clipMiddle(detail, 2000);
  countFailure(tx, { loop: loop.name, cause, detail });
  deadManSawFailure(tx, loop.name);
  if (cause !== "network") return;
  const body = `cryo tries again at the loop's next run, and does not count this towards its breaker.\n\n${detail}`;
  alertFailing(tx, loop.name, { subject: `Loop ${loop.name} can't reach the network`, body });
}

/** A chain that comes back to a loop is a cycle, and each further lap waits for the backoff. */
function chainTo(tx: Transaction, name: string, from: Loop, { chain }: Run, { outcome, detail }: RunResult): void {
  const target = tx.state.loops.find((loop) => loop.name === name);
  if (!target || target.request?.trigger === "manual") return;
  const visited = [...chain.loops, from.name];
  const closesLap = visited.includes(name);
  const laps = chain.laps + (closesLap ? 1 : 0);
  const dueAt = tx.now + (closesLap ? backoffMs(laps, tx.settings.backoff) : 0);
  target.request = {
    dueAt: Math.min(dueAt, target.request?.dueAt ?? dueAt),
    trigger: "chain",
    context: `Loop ${from.name} ${outcome === "ok" ? "succeeded" : "failed"}. ${detail}`.trim(),
    chain: { loops: closesLap ? [] : visited, laps },
  };
}
