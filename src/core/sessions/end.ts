import { checkpointTaken } from "../checkpoints.ts";
import type { Ending, SessionEnd } from "../events.ts";
import { healthOf } from "../health.ts";
import { findSpec } from "../loops/specs.ts";
import { noticeLostOrders, noticeLostPlanLines } from "../memory.ts";
import { budgets, isUsedUp, priceFor } from "../policy/limits.ts";
import { providerFailed, providerSucceeded, rememberWindows, type Setback } from "../policy/providers.ts";
import { countUsage, estimateCost, LIST_PRICE } from "../policy/spend.ts";
import { judgeProgress } from "../progress.ts";
import { tellSetAside } from "../set-aside.ts";
import type { Provider } from "../settings.ts";
import type { Run, Session } from "../state/run.ts";
import type { State } from "../state/state.ts";
import { clip } from "../text.ts";
import { formatExactTime } from "../time/format.ts";
import type { Zone } from "../time/zone.ts";
import { requestTools } from "../tool-requests.ts";
import type { Transaction } from "../transaction.ts";
import { logInSession, logLine, mustWrite } from "../transaction.ts";
import { keepLeftover, tellPutBack } from "../trust.ts";
import { addKnown, addUsage, noUsage } from "../usage.ts";
import type { HistoryRecord, Usage } from "../vocabulary.ts";
import { MAIN } from "../vocabulary.ts";
import { conversationId, keepConversation } from "./conversation.ts";
import { describeExit, type EndedSession, isCancelled, judge, type Result } from "./judge.ts";
import { rememberSaid } from "./mail.ts";
import { logHeader } from "./start.ts";

/** Judges a session and closes its books. What becomes of its run is for its loop to say. */
export function closeSession(tx: Transaction, run: Run, session: Session, end: SessionEnd): EndedSession {
  const { state } = tx;
  run.session = null;
  const durationMs = tx.awakeMs - session.startedAwakeMs;
  const result = judge(session, end, durationMs);
  logEnd(tx, session, end, result, durationMs);
  const record = account(tx, session, end, result);
  if (!session.untrusted && !session.isReview) keepConversation(tx, session, end, result);
  // Asking for the hibernate that it forgot is no retry, and no reason to change providers.
  const isAsked = !session.untrusted && healthOf(state, session.loop)?.conversation?.unfinished === "no_hibernate";
  const setback: Setback = isAsked ? { counts: false, minDelayMs: 0 } : tellProviders(tx, run, session, result, record);
  record.cause = setback.cause ?? record.cause;
  if (session.agent !== null) {
    rememberWindows(tx, session, end.windows ?? []);
    requestTools(tx, session, end, result);
    checkpointTaken(tx, session, end.checkpoint ?? null);
  }

  if (end.setAside) tellSetAside(tx, session, end.setAside);
  if (end.putBack) tellPutBack(tx, session, end.putBack);
  noticeLostOrders(tx, session, end.lostOrders ?? []);
  noticeLostPlanLines(tx, session, end.lostPlanLines ?? []);
  if (!session.untrusted) judgeProgress(tx, session, end, result);
  const recall = healthOf(state, session.loop);
  if (result.summary && session.untrusted) keepLeftover(tx, session.loop, "summary", result.summary);
  else if (result.summary && recall) rememberSaid(recall, result.summary);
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
  // It may lack only a secret that was withheld, and a rest would hold up a person's mail.
  if (session.untrusted && failure?.cause === "auth") return { counts: true, minDelayMs: 0 };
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
  if (costUsd) mustWrite(tx, { type: "spend", costUsd });
  const record: HistoryRecord = {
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
    ...(result.outcome === "cancelled" && { cancelled_by: isCancelled(end.ending) ? end.ending : "lost_conversation" }),
    ...(end.usageIsPartial && { usage_partial: true }),
  };
  countUsage(state.spend, record, now, settings.zone);
  return record;
}

/** The fields of a session's line of history that are known from its start. */
export function recordStart(
  session: Session,
  zone: Zone,
): Pick<
  HistoryRecord,
  "session" | "loop" | "task" | "stage" | "trigger" | "agent" | "provider" | "started_at" | "untrusted"
> {
  return {
    session: session.number,
    loop: session.loop,
    ...(session.task !== null && { task: session.task, stage: session.isReview ? "review" : "work" }),
    trigger: session.trigger,
    agent: session.agent,
    provider: session.provider || null,
    started_at: formatExactTime(session.startedAt, zone),
    ...(session.untrusted && { untrusted: true }),
  };
}

/** Those that grow while it runs. */
export function recordWork({ notes, given, replies }: Session): Pick<HistoryRecord, "notes" | "messages" | "replies"> {
  return { notes, messages: [...new Set(given.map(({ name }) => name))], replies };
}

const ENDINGS: Record<Ending, string> = {
  timeout: "session timeout: agent killed",
  stalled: "session stalled: no output for max_silence, agent killed",
  grace: "agent ended: it was still running after exit_grace",
  hopeless: "agent ended early: it was only waiting on its provider",
  stop: "session stopped: the daemon is shutting down",
  abort: "session aborted",
  dismiss: "session cancelled",
  interrupt: "session interrupted for a new message",
  budget: "session ended: it passed a limit of cost or tokens",
  crash: "the daemon died during this session; what was left of it has been ended",
};

/** Closes the session's block in `cryo.log`. */
export function logEnd(tx: Transaction, session: Session, end: SessionEnd, result: Result, durationMs: number): void {
  const say = (text: string): void => logInSession(tx, text, session);
  const who = session.agent === null ? "command" : "agent";
  if (session.process === null) logHeader(tx, session);
  say(end.ending ? ENDINGS[end.ending] : `${who} exited (${describeExit(end)})`);
  for (const { call, fix } of end.denials) say(`denied: ${call}. To allow it: ${fix}`);
  if (result.failure && end.ending === null) {
    if (result.quickExit && session.loop === MAIN)
      say(`quick exit detected (${(durationMs / 1000).toFixed(1)}s without hibernate)`);
    const tail = end.outputTail.split("\n").filter(Boolean).slice(-8);
    // A stack trace pushes the error out of the last lines.
    const { error } = end;
    if (error && !tail.some((line) => line.includes(error))) say(`error: ${clip(error, 300)}`);
    for (const line of tail) say(`output: ${clip(line, 300)}`);
    if (result.quickExit && session.agent !== null && !end.failure) say(`likely causes: ${likelyCauses(end)}`);
    if (session.loop === MAIN) say("agent exited without hibernate");
  }
  if (result.failure && end.failure) say(`cause: ${end.failure.cause}: ${end.failure.message}`);
  if (end.lostConversation) say("its CLI no longer has the conversation, so the next session starts afresh");
  if (result.outcome === "ok") say("session complete");
  logLine(tx, result.outcome === "interrupted" ? "--- CRYO INTERRUPTED ---" : "--- CRYO END ---");
}

function likelyCauses({ exitCode }: SessionEnd): string {
  if (exitCode === 126 || exitCode === 127) return "the agent's command is missing from PATH or is not executable";
  if (exitCode === 0) return "the agent never ran `cryo-agent hibernate`, or was not allowed to";
  return "a missing or wrong API key, a wrong flag in `agent`, or a crash; cryo-agent.log has all its output";
}

const REMEMBERED_CONVERSATIONS = 50;

/** What a session itself used. A CLI that resumes a conversation may report that conversation's totals instead. */
export function chargeFor(
  state: State,
  { usage, totals, totalsMayLag, conversation }: SessionEnd,
  price: Provider["price"] = null,
): Usage {
  const earlier = state.charged.find((entry) => entry.conversation === conversation);
  if (totals === null) {
    // It was killed, and is charged now for what its stream showed. The next totals must not charge that again.
    const paid = { ...usage, costUsd: usage.costUsd ?? estimateCost(usage.tokens, price) };
    if (totalsMayLag) remember(state, conversation, earlier ? addUsage(earlier.totals, paid) : paid);
    return usage;
  }
  remember(state, conversation, totals);
  const share = (figure: (of: Usage) => number | null): number | null => {
    const [own, total, before] = [figure(usage), figure(totals), earlier ? figure(earlier.totals) : null];
    // Totals that have fallen were started again.
    if (total === null || before === null || total < before) return own ?? total;
    const gained = addKnown(total, -before) ?? 0;
    return totalsMayLag ? Math.max(gained, own ?? 0) : gained;
  };
  return {
    tokens: {
      input: share(({ tokens }) => tokens.input),
      output: share(({ tokens }) => tokens.output),
      cached: share(({ tokens }) => tokens.cached),
    },
    costUsd: share(({ costUsd }) => costUsd),
  };
}

/** A conversation that may yet be resumed is never dropped, however many others have come since. */
function remember(state: State, conversation: string | null, totals: Usage): void {
  if (conversation === null) return;
  const kept = new Set([state.main, ...state.loops].map((owner) => owner.conversation?.id));
  const all = [...state.charged.filter((entry) => entry.conversation !== conversation), { conversation, totals }];
  state.charged = all.filter(
    (entry, index) => index >= all.length - REMEMBERED_CONVERSATIONS || kept.has(entry.conversation),
  );
}
