import { checkpointTaken } from "../checkpoints.ts";
import type { Ending, SessionEnd } from "../events.ts";
import { healthOf } from "../health.ts";
import { findSpec } from "../loops/specs.ts";
import { noticeLostOrders, noticeLostPlanLines } from "../memory.ts";
import { budgets, isUsedUp, priceFor } from "../policy/budgets.ts";
import { chargeFor } from "../policy/charge.ts";
import { rememberWindows } from "../policy/quota-share.ts";
import { providerFailed, providerSucceeded, type Setback } from "../policy/rotation.ts";
import { countUsage, estimateCost, LIST_PRICE } from "../policy/spend.ts";
import { judgeProgress } from "../progress.ts";
import { tellSetAside } from "../set-aside.ts";
import type { Run, Session } from "../state/run.ts";
import { formatExactTime } from "../time/format.ts";
import { requestTools } from "../tool-requests.ts";
import type { Transaction } from "../transaction.ts";
import { mustWrite } from "../transaction.ts";
import { addKnown, addUsage, noUsage } from "../usage.ts";
import type { HistoryRecord, Usage } from "../vocabulary.ts";
import { conversationId, keepConversation } from "./conversation.ts";
import { logEnd } from "./end-log.ts";
import type { EndedSession } from "./judge.ts";
import { judge, type Result } from "./judge.ts";
import { recordStart, recordWork } from "./record.ts";
import { rememberSaid } from "./replies.ts";

/** Judges a session and closes its books. What becomes of its run is for its loop to say. */
export function closeSession(tx: Transaction, run: Run, session: Session, end: SessionEnd): EndedSession {
  const { state } = tx;
  run.session = null;
  const durationMs = tx.awakeMs - session.startedAwakeMs;
  const result = judge(session, end, durationMs);
  logEnd(tx, session, end, result, durationMs);
  const record = account(tx, session, end, result);
  keepConversation(tx, session, end, result);
  // Asking for the hibernate that it forgot is no retry, and no reason to change providers.
  const isAsked = healthOf(state, session.loop)?.conversation?.unfinished === "no_hibernate";
  const setback: Setback = isAsked ? { counts: false, minDelayMs: 0 } : tellProviders(tx, run, session, result, record);
  record.cause = setback.cause ?? record.cause;
  if (session.agent !== null) {
    rememberWindows(tx, session, end.windows ?? []);
    requestTools(tx, session, end, result);
    checkpointTaken(tx, session, end.checkpoint ?? null);
  }

  if (end.setAside) tellSetAside(tx, session, end.setAside);
  noticeLostOrders(tx, session, end.lostOrders ?? []);
  noticeLostPlanLines(tx, session, end.lostPlanLines ?? []);
  judgeProgress(tx, session, end, result);
  const recall = healthOf(state, session.loop);
  if (recall && result.summary) rememberSaid(recall, result.summary);
  return { session, end, result, record, setback };
}

/** The end of a session whose exit and output nobody saw. */
export function unseenEnd(ending: Ending | null): SessionEnd {
  return {
    exitCode: null,
    signal: null,
    ending,
    failure: null,
    usage: noUsage(),
    totals: null,
    usageIsPartial: false,
    conversation: null,
    denials: [],
    finalText: null,
    outputTail: "",
  };
}

function tellProviders(
  tx: Transaction,
  run: Run,
  session: Session,
  { outcome, failure, quickExit }: Result,
  { cost_usd }: HistoryRecord,
): Setback {
  const { agent, provider } = session;
  const user = agent === null ? null : { agent, provider, spec: findSpec(tx, session.loop), run };
  if (failure?.cause === "budget") {
    // The limit paces the next try. If it turns out not to be reached, the backoff must.
    const isHeld = budgets(tx, findSpec(tx, session.loop), tx.now).some(isUsedUp);
    const hasSpentShare = session.reservedUsd > 0 && (cost_usd ?? 0) >= session.reservedUsd;
    return { counts: !isHeld && !hasSpentShare, minDelayMs: 0 };
  }
  if (user && failure)
    return providerFailed(tx, { ...user, failure, quickExit, interrupted: outcome === "interrupted" });
  if (user && outcome !== "cancelled") providerSucceeded(tx, user);
  return { counts: true, minDelayMs: 0 };
}

/** Adds the session to the spend, and returns its line of history. */
function account(tx: Transaction, session: Session, end: SessionEnd, result: Result): HistoryRecord {
  const { state, settings, now } = tx;
  const price = priceFor(tx, session);
  const guessUsd = end.unpriced ? estimateCost(end.unpriced, price ?? LIST_PRICE) : null;
  const withGuess = (usage: Usage): Usage => ({ ...usage, costUsd: addKnown(usage.costUsd, guessUsd) });
  const priced = { ...end, usage: withGuess(end.usage), totals: end.totals && withGuess(end.totals) };
  const { tokens, costUsd: reportedUsd } = addUsage(session.usage, chargeFor(state, priced, price));
  const costUsd = reportedUsd ?? estimateCost(tokens, price);
  countUsage(state.spend, session.loop, { tokens, costUsd }, now, settings.zone);
  if (costUsd) mustWrite(tx, { type: "spend", costUsd });
  return {
    ...recordStart(session, settings.zone),
    ended_at: formatExactTime(now, settings.zone),
    outcome: result.outcome,
    cause: result.failure?.cause ?? null,
    exit_code: end.exitCode,
    error: result.error,
    files_changed: end.checkpoint && "filesChanged" in end.checkpoint ? end.checkpoint.filesChanged : null,
    summary: result.summary,
    ...recordWork(session),
    conversation: conversationId(session, end),
    resumed: session.resumes !== null && !end.lostConversation,
    tokens,
    cost_usd: costUsd,
    cost_estimated: costUsd !== reportedUsd || guessUsd !== null,
    ...(end.usageIsPartial && { usage_partial: true }),
  };
}
