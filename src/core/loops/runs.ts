import { post } from "../alerts.ts";
import { OUTPUT_LENGTH } from "../checks.ts";
import type { Claim } from "../claim.ts";
import { alertFailing, countFailure, countSuccess } from "../health.ts";
import { EXCERPT_LENGTH, rememberExchanges } from "../memory.ts";
import { deadManSawFailure } from "../policy/dead-man.ts";
import { stepEnded } from "../proposals.ts";
import type { EndedSession, Next } from "../sessions/judge.ts";
import { rememberSaid, resultText } from "../sessions/mail.ts";
import { addRun, launch, newSession } from "../sessions/start.ts";
import type { LoopSpec } from "../settings.ts";
import { backoffMs } from "../settings.ts";
import type { Loop } from "../state/loop.ts";
import type { Run, RunResult } from "../state/run.ts";
import { loopOf } from "../state/state.ts";
import { clip, clipMiddle, clipStart, fenced, oneLine } from "../text.ts";
import { SECOND_MS } from "../time/duration.ts";
import type { Transaction } from "../transaction.ts";
import { log } from "../transaction.ts";
import { isUntrustedCall, keepLeftover, UNTRUSTED_MARK } from "../trust.ts";
import { findSpec, proposalOfStep } from "./specs.ts";
import {
  followingSlot,
  followOthersEdits,
  loopState,
  mergePaths,
  nextStage,
  nextTrigger,
  runRequest,
} from "./triggers.ts";

// What is particular to a run of a declared loop or of a proposal's step.

export function beginLoopRun(tx: Transaction, { spec, dueAt, trigger }: Claim): Run {
  const { now } = tx;
  const loop = loopState(tx, spec);
  const hookCall = (trigger === "hook" && loop.hookCalls.shift()) || null;
  const isRequested = !hookCall && loop.request !== null && loop.request.dueAt <= now;
  const next = isRequested ? loop.request : nextTrigger(tx, spec, loop);
  const request = (!hookCall && next) || runRequest(dueAt, trigger);
  // One run serves every trigger that is due, but a hook's call shares its run with none.
  if (isRequested) loop.request = null;
  if (!hookCall && loop.slotAt !== null && loop.slotAt <= now) loop.slotAt = followingSlot(tx, spec, loop.slotAt);
  return addRun(tx, {
    ...request,
    loop: spec.name,
    hookCall,
    stage: nextStage(tx, spec),
    delivery: spec.deliver ? "" : null,
  });
}

export function startLoopSession(tx: Transaction, run: Run, spec: LoopSpec): void {
  const loop = loopState(tx, spec);
  run.changes = mergePaths(run.changes, loop.changes);
  Object.assign(loop, { changes: [], lastStartAt: tx.now });
  launch(tx, run, spec, newSession(tx, run, spec, { untrusted: isUntrustedCall(tx.settings, spec, run.hookCall) }));
}

export function loopSessionEnded(
  tx: Transaction,
  run: Run,
  { session, end, result, record, setback }: EndedSession,
): Next {
  const loop = loopOf(tx.state, run.loop);
  const { failure, summary } = result;
  run.summary = summary ?? clipStart(end.outputTail.trim(), OUTPUT_LENGTH);
  run.summaryIsChat = session.agent !== null && !session.hibernate?.summary;
  if (loop && summary && !session.untrusted) loop.lastSummary = clip(summary, EXCERPT_LENGTH);
  const hasSpoken = run.delivery === null || session.replied || session.hibernate?.quiet;
  run.delivery = hasSpoken ? null : resultText(session, end);

  if (end.ending === "abort" || end.ending === "dismiss")
    return { step: "end", result: { outcome: "dropped", cause: null, detail: "Its session was ended." } };
  if (result.outcome === "ok") {
    if (loop && end.checkpoint && "byOthers" in end.checkpoint && findSpec(tx, loop.name)?.trigger.kind === "watch")
      followOthersEdits(tx, loop, run, end.checkpoint.byOthers ?? []);
    run.endsLoop = session.hibernate?.mode === "complete";
    return { step: "pass" };
  }
  if (session.hibernate)
    return {
      step: "end",
      result: { outcome: "failed", cause: null, detail: `The agent gave up. ${run.summary}`, error: record.error },
    };
  // After a stop, the same attempt is simply due again.
  if (!failure) return { step: "stay" };
  if (setback.counts) run.feedback = `The last attempt failed. ${failure.message}`;
  return { ...setback, step: "retry", cause: failure.cause, reason: failure.message, error: record.error };
}

export function loopRunEnded(tx: Transaction, loop: Loop, run: Run, result: RunResult): void {
  const { outcome } = result;
  const spec = findSpec(tx, loop.name);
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
  const untrusted = isUntrustedCall(tx.settings, spec, run.hookCall);
  loop.lastResult = {
    passed: outcome === "ok",
    endedAt: tx.now,
    session: run.lastSession,
    error,
    ...(untrusted && { untrusted }),
  };
  if (outcome === "ok") runPassed(tx, loop, run, untrusted);
  else runFailed(tx, loop, run, result);
  if (proposal) stepEnded(tx, proposal, loop, result);
  const next = outcome === "ok" ? spec?.onSuccess : spec?.onFailure;
  if (next) chainTo(tx, next, run, untrusted ? { ...result, detail: `${UNTRUSTED_MARK} ${result.detail}` } : result);
}

function runPassed(tx: Transaction, loop: Loop, { endsLoop, delivery }: Run, untrusted: boolean): void {
  const letter = { from: "agent", subject: `Loop ${loop.name}`, body: delivery ?? "", fields: { loop: loop.name } };
  if (delivery && untrusted) {
    post(tx, { ...letter, fields: { ...letter.fields, untrusted: "true" } });
    keepLeftover(tx, loop.name, "message", delivery);
  } else if (delivery) {
    const sent = post(tx, letter);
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
function chainTo(tx: Transaction, name: string, { loop: from, chain }: Run, { outcome, detail }: RunResult): void {
  const target = loopOf(tx.state, name);
  if (!target || target.request?.trigger === "manual") return;
  const visited = [...chain.loops, from];
  const closesLap = visited.includes(name);
  const laps = chain.laps + (closesLap ? 1 : 0);
  const dueAt = tx.now + (closesLap ? backoffMs(laps, tx.settings.backoff) : 0);
  target.request = {
    dueAt: Math.min(dueAt, target.request?.dueAt ?? dueAt),
    trigger: "chain",
    context: `Loop ${from} ${outcome === "ok" ? "succeeded" : "failed"}. ${detail}`.trim(),
    chain: { loops: closesLap ? [] : visited, laps },
  };
}
