import { knownAgentOf } from "../agent-program.ts";
import { post } from "../alerts.ts";
import type { SessionEnd } from "../events.ts";
import { countSuccess } from "../health.ts";
import type { Setback } from "../policy/rotation.ts";
import { hasWakeCome, usesUpWake } from "../sessions/hibernate.ts";
import type { EndedSession, Result } from "../sessions/judge.ts";
import { answerInItsPlace } from "../sessions/replies.ts";
import type { Conversation, Hibernate, MailRef, Session } from "../state/session.ts";
import { clip, plural } from "../text.ts";
import { MINUTE_MS } from "../time/duration.ts";
import { log, mustWrite, type Transaction, when } from "../transaction.ts";
import { type Failure, MAIN } from "../vocabulary.ts";
import { countMainFailure, retryMain } from "./failure.ts";
import { needsValidation } from "./validation.ts";

export function mainSessionEnded(tx: Transaction, { session, end, result, record, setback }: EndedSession): void {
  if (result.outcome !== "cancelled") {
    tx.state.main.lastResult = {
      passed: result.outcome === "ok",
      endedAt: tx.now,
      session: session.number,
      error: result.error,
    };
  }
  if (tx.state.main.conversation?.unfinished === "no_hibernate") handOver(tx, session, end, tx.state.main.conversation);
  if (session.hibernate) mainHibernated(tx, session, session.hibernate, end, result);
  else if (result.failure) mainFailed(tx, session, result, result.failure, setback);
  else if (end.ending === "dismiss") mainDismissed(tx, session);
  else if (end.lostConversation && session.resumes?.why === "no_hibernate") mainCouldNotBeAsked(tx, session);
  else mainStopped(tx, session, end);
  const line = { ...record, replies: session.replies };
  if (session.hibernate && tx.state.main.mode === "validating")
    tx.state.main.validation = { record: line, dueAt: tx.now };
  else mustWrite(tx, { type: "record", record: line });
}

function mainHibernated(
  tx: Transaction,
  session: Session,
  hibernate: Hibernate,
  end: SessionEnd,
  result: Result,
): void {
  const { main, memory } = tx.state;
  const { mode, wakeAt, condition, acceptedAt } = hibernate;
  const isToValidate = needsValidation(tx, mode, end.checkpoint);
  const count = hasAnsweredAll(session, end) ? session.given.length : hibernate.givenCount;
  const handled = session.given.slice(0, count);
  const isAnswered = session.replied || (hibernate.answered && count === hibernate.givenCount);
  // The answer is written before the archive, so no crash leaves archived mail unanswered.
  if (!isAnswered && handled.length + session.reminders.length > 0) {
    answerInItsPlace(tx, session, end, result.summary);
  }
  if (mode === "idle" && main.wakeAt !== null && main.wakeAt > tx.now) noticeDroppedWake(tx, session, main.wakeAt);
  if (handled.length > 0) mustWrite(tx, { type: "archive", files: handled });
  main.reminded.push(...session.reminders);
  Object.assign(main, {
    mode: isToValidate ? "validating" : mode,
    wakeAt,
    condition,
    sinceAt: acceptedAt,
    retry: null,
    retryCount: isToValidate ? main.retryCount : 0,
    unanswered: session.given.slice(count).map(({ name }) => name),
    urgent: handled.some(({ name }) => name === main.urgent) ? null : main.urgent,
  });
  memory.undone = [];
  memory.summary = result.summary && clip(result.summary, 4000);
  if (isToValidate) return;
  if (result.outcome === "ok" || mode === "complete") countSuccess(tx, MAIN);
  else countMainFailure(tx, null, `The agent gave up. ${result.summary ?? ""}`.trim());
  if (mode === "complete") log(tx, "plan complete");
  else if (wakeAt !== null) log(tx, `next wake at ${when(tx, wakeAt)}`);
  else log(tx, condition ? `waiting until: ${condition.text}` : "idle until mail arrives");
}

/** Mail may reach an agent just after it has hibernated. Given again once it is answered, it would be carried out twice. */
function hasAnsweredAll({ replied, agent }: Session, { ending, exitCode, failure, finalText }: SessionEnd): boolean {
  return (
    replied || (knownAgentOf(agent) !== null && ending === null && exitCode === 0 && !failure && Boolean(finalText))
  );
}

function noticeDroppedWake(tx: Transaction, { number }: Session, wakeAt: number): void {
  const body =
    `In session ${number} the agent chose to sleep until mail comes, which drops its wake at ${when(tx, wakeAt)}. ` +
    "If the job should go on by itself, tell the agent so.";
  post(tx, { from: "cryo", subject: "The agent dropped its wake", body, fields: { session: String(number) } });
}

/** The work is done, so its answer goes out now. The session that only hibernates will close the rest. */
function handOver(tx: Transaction, session: Session, end: SessionEnd, conversation: Conversation): void {
  if (!session.replied && session.answering && end.finalText?.trim()) answerInItsPlace(tx, session, end, null);
  const { given, reminders, replied, answering } = session;
  const usedWake = hasWakeCome(tx.state.main, session) && usesUpWake(session);
  conversation.owed = { given, reminders, replied, answering, usedWake };
}

function mainFailed(tx: Transaction, session: Session, result: Result, failure: Failure, setback: Setback): void {
  keepMail(tx, session);
  const feedback = tx.state.main.retry?.feedback;
  const details = { forgotToHibernate: result.forgotToHibernate, mailDigest: session.mailDigest };
  retryMain(tx, failure, setback, { ...details, ...(feedback && { feedback }) });
}

/** The forgotten hibernate counts after all, or a CLI that keeps no conversation would redo its work without a pause. */
function mainCouldNotBeAsked(tx: Transaction, session: Session): void {
  const message =
    "The agent exited without hibernating, and its CLI had not kept the conversation in which to ask for that.";
  const details = { forgotToHibernate: true, mailDigest: session.mailDigest };
  retryMain(tx, { cause: "no_hibernate", message }, { counts: true, minDelayMs: 0 }, details);
}

/** A person or a shutdown ended the session. Its work stays due. */
function mainStopped(tx: Transaction, session: Session, { lostConversation }: SessionEnd): void {
  const { main } = tx.state;
  if (!lostConversation) keepMail(tx, session);
  // The mail that it started for, or a wake, is still there to start the next.
  if (!lostConversation || session.trigger === "manual") main.mode = "due";
  if (main.retry) main.retry.dueAt = tx.now;
}

/** The chat's cancel: its sender no longer wants an answer to their own mail. Anyone else's is still owed one. */
function mainDismissed(tx: Transaction, session: Session): void {
  const { state, now } = tx;
  const { given, withdrawn, number, reminders, replied } = session;
  const dropped = given.filter(({ name }) => withdrawn.includes(name));
  const kept = given.filter(({ name }) => !withdrawn.includes(name));
  const names = (mail: MailRef[]): string => clip(mail.map(({ name }) => name).join(", "), 1000);
  const lines = [
    `Session ${number} was cancelled.`,
    dropped.length > 0 &&
      `Your ${plural(dropped.length, "message")} went to messages/inbox/archive/ ${replied ? "after the agent had replied" : "with no answer"}: ${names(dropped)}`,
    kept.length > 0 &&
      `The next session gets ${plural(kept.length, "message")} from other senders again, unless you pause the chamber: ${names(kept)}`,
  ];
  const body = lines.filter(Boolean).join("\n\n");
  if (given.length > 0) post(tx, { from: "cryo", subject: `Session ${number} was cancelled`, body, fields: {} });
  if (dropped.length > 0) mustWrite(tx, { type: "archive", files: dropped });
  keepMail(tx, { ...session, given: kept });
  // A wake can't be cancelled away. It comes back, but not at once.
  const { mode, wakeAt, condition } = state.main;
  const isWakeDue = (wakeAt !== null && wakeAt <= now) || Boolean(condition?.metAt);
  const reason = `Session ${number} was cancelled.`;
  const retry = { failedAt: now, dueAt: now + MINUTE_MS, reason, forgotToHibernate: false, mailDigest: "" };
  state.main.retry = mode === "due" || isWakeDue || reminders.length > 0 ? retry : null;
}

function keepMail({ state: { main } }: Transaction, { given }: Session): void {
  if (given.length > 0) main.unanswered = given.map(({ name }) => name);
}
