import { OUTPUT_LENGTH, recordCheck, startCheck, takesFolder } from "../checks.ts";
import type { Claim } from "../claim.ts";
import type { CheckResult } from "../events.ts";
import { deadManSawNoWork } from "../policy/dead-man.ts";
import { startSession } from "../sessions/start.ts";
import type { LoopSpec } from "../settings.ts";
import { type Loop, type Run, STAGES } from "../state/loop.ts";
import type { Check } from "../state/processes.ts";
import { clip, clipMiddle, clipStart, fenced, plural } from "../text.ts";
import { MINUTE_MS } from "../time/duration.ts";
import { isDueOrSetTimer, log, type Transaction } from "../transaction.ts";
import { describeFailedCommand, recordValidation } from "../validation.ts";
import { nextTrigger } from "./claims.ts";
import { followingSlot, loopState, nextStage, runRequest, stagesOf } from "./loop-state.ts";
import { type ActiveRun, concludeRun, endRun, retryOrFail, writeHeldRecord } from "./run.ts";
import { mergePaths } from "./triggers.ts";

const QUEUE_POLL_MS = MINUTE_MS;

/** It is this loop's turn: begins a run if it has none, and starts the run's current stage. */
export function advanceRun(tx: Transaction, spec: LoopSpec, claim: Claim): void {
  const loop = loopState(tx, spec);
  loop.run ??= beginRun(tx, spec, loop, claim);
  const { run } = loop;
  if (run.stage === "prepare" && spec.worktree) run.branchNumber ??= tx.state.sessionNumber + 1;
  if (run.stage !== "session") {
    startCheck(tx, loop.name, run.stage);
    return;
  }
  run.changes = mergePaths(run.changes, loop.changes);
  Object.assign(loop, { changes: [], lastStartAt: tx.now });
  run.session = startSession(tx, spec, run.trigger).number;
}

/** What follows a session needs no turn of its own: it belongs to the work that has just been done. */
export function continueRuns(tx: Transaction): void {
  const { loops, checks, session, undoing } = tx.state;
  for (const { name, run } of loops) {
    if (run?.stage !== "validate" && run?.stage !== "publish" && run?.stage !== "cleanup") continue;
    const isTaken = checks.some((check) => check.loop === name && check.kind !== "fetch") || session?.loop === name;
    // After a restart or a retry's delay, other work may have the folder.
    if (run.stage !== "cleanup" && (session || undoing || checks.some(takesFolder))) continue;
    if (!isTaken && (run.retries === 0 || isDueOrSetTimer(tx, run.dueAt))) startCheck(tx, name, run.stage);
  }
}

/** Moves on to the next stage that this loop has, or ends the run well. */
export function passStage(tx: Transaction, active: ActiveRun): void {
  const { run, spec } = active;
  const next = spec && stagesOf(spec).find((stage) => STAGES.indexOf(stage) > STAGES.indexOf(run.stage));
  if (next !== "validate") writeHeldRecord(tx, run);
  if (next) Object.assign(run, { stage: next, dueAt: Math.min(run.dueAt, tx.now) });
  else endRun(tx, active, { outcome: "ok", cause: null, detail: run.summary ?? "" });
}

export function stageEnded(tx: Transaction, active: ActiveRun, check: Check, result: CheckResult): void {
  const { loop, run, spec } = active;
  const output = clipStart(result.output, OUTPUT_LENGTH);
  const failed = (key: string): string => describeFailedCommand(key, result);
  const error = result.error ?? null;
  if (check.kind === "queue" || check.kind === "when") loop.check = recordCheck(tx, check, loop.check, result);

  if (result.ownFault && (run.stage === "validate" || run.stage === "publish")) {
    retryOrFail(tx, active, "crash", `cryo could not run \`${run.stage}\`: ${output}`);
    return;
  }
  switch (run.stage) {
    case "queue":
      if (result.ok && (result.openPrs ?? 0) < (spec?.maxOpenPrs || 1)) passStage(tx, active);
      else run.dueAt = tx.now + QUEUE_POLL_MS;
      return;
    case "when":
      run.whenOutput = output;
      if (result.ok) passStage(tx, active);
      else endRun(tx, active, { outcome: "dropped", cause: null, detail: "`when` said no." });
      if (!result.ok && !result.broken) deadManSawNoWork(tx, loop.name);
      return;
    case "prepare":
      // A setup that fails has had its loop's turn, or two such loops could keep mail waiting.
      if (!result.ok) tx.state.mailWentLast = false;
      if (result.ok) passStage(tx, active);
      else retryOrFail(tx, active, result.cause ?? "crash", result.cause ? output : failed("setup"), { error });
      return;
    case "validate":
      log(tx, `loop ${loop.name}: validate ${result.ok ? "passed" : "failed"} in iteration ${run.iteration}`);
      recordValidation(tx, run.record, result);
      run.record = null;
      if (result.ok) passStage(tx, active);
      else iterate(tx, active, failed("validate"), error);
      return;
    case "publish":
      if (result.ok && output && run.delivery !== null) run.delivery = `${run.delivery}\n\n${fenced(output)}`.trim();
      // Not retried: a second push or pull request could double what the first one half did.
      if (result.ok) passStage(tx, active);
      else endRun(tx, active, { outcome: "failed", cause: "crash", detail: failed("publish"), error });
      return;
    case "cleanup":
      if (output) log(tx, `loop ${loop.name}: ${clip(output, 500)}`);
      concludeRun(tx, active, run.result ?? { outcome: "dropped", cause: null, detail: "" });
      return;
    case "session":
      return;
  }
}

function iterate(tx: Transaction, active: ActiveRun, feedback: string, error: string | null): void {
  const { loop, run, spec } = active;
  loop.lastError = clipMiddle(feedback, 2000);
  if (run.iteration < (spec?.maxIterations ?? 0)) {
    Object.assign(run, { stage: "session", iteration: run.iteration + 1, feedback, dueAt: tx.now });
  } else {
    endRun(tx, active, {
      outcome: "failed",
      cause: "validation",
      error,
      detail: `After ${plural(run.iteration, "iteration")}, ${feedback}`,
    });
  }
}

function beginRun(tx: Transaction, spec: LoopSpec, loop: Loop, { dueAt, trigger }: Claim): Run {
  const { now } = tx;
  const hookCall = (trigger === "hook" && loop.hookCalls.shift()) || null;
  const isRequested = !hookCall && loop.request !== null && loop.request.dueAt <= now;
  const next = isRequested ? loop.request : nextTrigger(tx, spec, loop);
  const request = (!hookCall && next) || runRequest(dueAt, trigger);
  // One run serves every trigger that is due, but a hook's call shares its run with none.
  if (isRequested) loop.request = null;
  if (!hookCall && loop.slotAt !== null && loop.slotAt <= now) loop.slotAt = followingSlot(tx, spec, loop.slotAt);
  return {
    ...request,
    hookCall,
    stage: nextStage(tx, spec),
    retries: 0,
    outages: 0,
    iteration: 1,
    session: null,
    branchNumber: null,
    changes: [],
    whenOutput: null,
    feedback: null,
    summary: null,
    summaryIsChat: false,
    endsLoop: false,
    delivery: spec.deliver ? "" : null,
    record: null,
    result: null,
  };
}
