import { post } from "../alerts.ts";
import { doomChecks } from "../checks.ts";
import type { Claim } from "../claim.ts";
import type { SessionEnd, World } from "../events.ts";
import { alertFailing, countFailure, countSuccess, failuresOfMain } from "../health.ts";
import type { EndedSession, Next, Result } from "../sessions/judge.ts";
import { answerInItsPlace, ownMail } from "../sessions/mail.ts";
import { hasWakeCome, needsValidation, usesUpWake } from "../sessions/requests.ts";
import { launch, newSession } from "../sessions/start.ts";
import type { Conversation } from "../state/loop.ts";
import type { Hibernate, MailRef, Run, RunResult, Session } from "../state/run.ts";
import { runOf } from "../state/state.ts";
import { clip, plural } from "../text.ts";
import { MINUTE_MS } from "../time/duration.ts";
import type { Transaction } from "../transaction.ts";
import { log, mustWrite, when } from "../transaction.ts";
import { ownCount } from "../trust.ts";
import type { Cause, HistoryRecord } from "../vocabulary.ts";
import { MAIN } from "../vocabulary.ts";
import { mainClaims, ownWakes } from "./claims.ts";
import { reminderOf, remindersForAgent } from "./reminders.ts";

// What is particular to a run of main: it is given the mail and the due todos, and chooses its own next wake.

const LATE_MS = 5 * MINUTE_MS;
/** More stay due, for the next session. */
const REMINDERS_PER_SESSION = 30;

export function startMainSession(tx: Transaction, run: Run, claim: Claim, world: World): void {
  const { state, now } = tx;
  const { main } = state;
  const { spec, trigger, rank, force, byPerson } = claim;
  const { mail } = world;
  const missed = mainClaims(tx, world).find((other) => other.trigger === "wake" && now - other.dueAt > LATE_MS);
  const eager = ownWakes(tx, world).filter(([, at]) => at <= main.sinceAt);
  // A session that a stop cut short leaves main due, and its row of past wakes unbroken.
  if (eager.length === 0 && main.mode !== "due") main.eagerWakes = 0;
  else if (eager.some(([kind]) => kind === trigger)) main.eagerWakes += 1;
  doomChecks(tx, ({ loop }) => loop === MAIN);

  const { mailWentLast } = state;
  const session = newSession(tx, run, spec, { hasMail: ownCount(mail) > 0, byPerson: byPerson !== null });
  Object.assign(session, {
    forced: force,
    missedAt: missed && trigger !== "mail" ? missed.dueAt : null,
    mailDigest: mail.digest,
    offeredDigest: mail.digest,
    reminders: remindersForAgent(main, world.reminders)
      .filter(({ dueAt }) => dueAt <= now)
      .slice(0, REMINDERS_PER_SESSION)
      .map(reminderOf),
  });
  // A round of rotation is all one turn. If it was mail's, a loop is still owed the next.
  state.mailWentLast =
    trigger === "retry" && rank === "first" ? mailWentLast : trigger === "mail" || trigger === "manual";
  // One that is asked only to hibernate does no work, so new mail and a request for a wake are left for the next.
  const isClosing = session.resumes?.why === "no_hibernate";
  if (isClosing) Object.assign(session, main.conversation?.owed);
  else main.request = null;
  launch(tx, run, spec, session, isClosing ? [] : ownMail(mail));
}

export function mainSessionEnded(tx: Transaction, run: Run, { session, end, result, setback }: EndedSession): Next {
  const { main } = tx.state;
  const { outcome, failure, error, forgotToHibernate } = result;
  const { mailDigest } = session;
  if (outcome !== "cancelled")
    main.lastResult = { passed: outcome === "ok", endedAt: tx.now, session: session.number, error };
  if (main.conversation?.unfinished === "no_hibernate") handOver(tx, session, end, main.conversation);
  if (session.hibernate) return hibernated(tx, run, session, session.hibernate, end, result);
  if (end.ending === "dismiss") return dismissed(tx, run, session);
  if (!end.lostConversation || failure) keepMail(tx, session.given);
  if (failure)
    return { ...setback, step: "retry", cause: failure.cause, reason: failure.message, forgotToHibernate, mailDigest };
  if (end.lostConversation && session.resumes?.why === "no_hibernate") {
    // The forgotten hibernate counts after all, or a CLI that keeps no conversation would redo its work without a pause.
    const reason =
      "The agent exited without hibernating, and its CLI had not kept the conversation in which to ask for that.";
    return { step: "retry", cause: "no_hibernate", reason, forgotToHibernate: true, mailDigest };
  }
  // A person or a shutdown ended it, and its work stays due. With a lost conversation, what started it is still there.
  if (!end.lostConversation || session.trigger === "manual") main.mode = "due";
  run.dueAt = tx.now;
  return setAside(run);
}

/** The run stays for as long as it has failures to remember. */
export function setAside({ retries, setback, tried }: Run): Next {
  const result = { outcome: "dropped", cause: null, detail: "" } as const;
  return retries > 0 || setback || tried.length > 0 ? { step: "stay" } : { step: "end", result };
}

function hibernated(
  tx: Transaction,
  run: Run,
  session: Session,
  hibernate: Hibernate,
  end: SessionEnd,
  result: Result,
): Next {
  const { main, memory } = tx.state;
  const { mode, wakeAt, condition, acceptedAt } = hibernate;
  const isToValidate = needsValidation(tx, mode, end.checkpoint);
  const count = hasAnsweredAll(session, end) ? session.given.length : hibernate.givenCount;
  const handled = session.given.slice(0, count);
  const isAnswered = session.replied || (hibernate.answered && count === hibernate.givenCount);
  // The answer is written before the archive, so no crash leaves archived mail unanswered.
  if (!isAnswered && handled.length + session.reminders.length > 0) answerInItsPlace(tx, session, end, result.summary);
  if (mode === "idle" && main.wakeAt !== null && main.wakeAt > tx.now) noticeDroppedWake(tx, session, main.wakeAt);
  if (handled.length > 0) mustWrite(tx, { type: "archive", files: handled });
  main.reminded.push(...session.reminders);
  Object.assign(main, {
    mode: isToValidate ? "validating" : mode,
    wakeAt,
    condition,
    sinceAt: acceptedAt,
    unanswered: session.given.slice(count).map(({ name }) => name),
    urgent: handled.some(({ name }) => name === main.urgent) ? null : main.urgent,
  });
  memory.undone = [];
  memory.summary = result.summary && clip(result.summary, 4000);
  run.feedback = null;
  if (isToValidate) return { step: "pass" };
  const outcome = result.outcome === "ok" || mode === "complete" ? "ok" : "failed";
  return { step: "end", result: { outcome, cause: null, detail: `The agent gave up. ${result.summary ?? ""}`.trim() } };
}

/** Mail may reach an agent just after it has hibernated. Given again once it is answered, it would be carried out twice. */
function hasAnsweredAll({ replied, isKnown }: Session, { ending, exitCode, failure, finalText }: SessionEnd): boolean {
  return replied || (isKnown && ending === null && exitCode === 0 && !failure && Boolean(finalText));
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

/** The chat's cancel: its sender no longer wants an answer to their own mail. Anyone else's is still owed one. */
function dismissed(tx: Transaction, run: Run, { given, withdrawn, number, reminders, replied }: Session): Next {
  const { state, now } = tx;
  const dropped = given.filter(({ name }) => withdrawn.includes(name));
  const kept = given.filter(({ name }) => !withdrawn.includes(name));
  const names = (mail: MailRef[]): string => clip(mail.map(({ name }) => name).join(", "), 1000);
  const reason = `Session ${number} was cancelled.`;
  const lines = [
    reason,
    dropped.length > 0 &&
      `Your ${plural(dropped.length, "message")} went to messages/inbox/archive/ ${replied ? "after the agent had replied" : "with no answer"}: ${names(dropped)}`,
    kept.length > 0 &&
      `The next session gets ${plural(kept.length, "message")} from other senders again, unless you pause the chamber: ${names(kept)}`,
  ];
  const body = lines.filter(Boolean).join("\n\n");
  if (given.length > 0)
    post(tx, { from: "cryo", subject: `Session ${number} was cancelled`, body, fields: { cancelled: String(number) } });
  if (dropped.length > 0) mustWrite(tx, { type: "archive", files: dropped });
  keepMail(tx, kept);
  // A wake can't be cancelled away. It comes back, but not at once.
  const { mode, wakeAt, condition } = state.main;
  const isDue =
    mode === "due" || (wakeAt !== null && wakeAt <= now) || Boolean(condition?.metAt) || reminders.length > 0;
  const setback = isDue ? { failedAt: now, reason, forgotToHibernate: false, mailDigest: "" } : null;
  return setAside(Object.assign(run, { setback, feedback: null, dueAt: now + MINUTE_MS }));
}

function keepMail({ state: { main } }: Transaction, given: MailRef[]): void {
  if (given.length > 0) main.unanswered = given.map(({ name }) => name);
}

/** `validate` has failed, so the plan is not complete. Returns the sentence that says so. */
export function refuseCompletion(
  tx: Transaction,
  { lastSession }: Run,
  record: HistoryRecord | null,
  error: string | null,
): string {
  const lastResult = { passed: false, endedAt: tx.now, session: lastSession, error };
  Object.assign(tx.state.main, { mode: "due", lastResult });
  log(tx, "validate failed, so the plan is not complete");
  const body = `The agent called the plan complete, but \`validate\` failed${error ? `: ${error}` : ""}. \`cryo show ${lastSession}\` has its output.`;
  // What the session sent has gone out, and may well say that the job is done.
  if (record?.replies.length)
    post(tx, { from: "cryo", subject: "The plan is not complete", body, fields: { session: String(lastSession) } });
  return body;
}

export function mainRunEnded(tx: Transaction, { outcome, detail }: RunResult): void {
  const { main } = tx.state;
  const wasChecked = main.mode === "validating";
  if (wasChecked) main.mode = outcome === "ok" ? "complete" : "due";
  if (outcome === "dropped") return;
  if (outcome === "ok") countSuccess(tx, MAIN);
  else countMainFailure(tx, null, detail);
  if (main.mode === "complete") log(tx, `${wasChecked ? "validate passed: " : ""}plan complete`);
  else if (main.wakeAt !== null) log(tx, `next wake at ${when(tx, main.wakeAt)}`);
  else log(tx, main.condition ? `waiting until: ${main.condition.text}` : "idle until mail arrives");
}

/** Main's run never gives up, so each of its sessions counts towards the breaker. */
export function countMainFailure(tx: Transaction, cause: Cause | null, detail: string): void {
  const hasTripped = countFailure(tx, { loop: MAIN, cause, detail });
  const failures = failuresOfMain(tx.state);
  if (hasTripped || failures < tx.settings.maxRetries) return;
  const [subject, outlook] = runOf(tx.state, MAIN)?.setback
    ? [`${failures} retries failed`, "cryo keeps retrying, less and less often, and mail waits."]
    : [`${plural(failures, "session")} in a row failed`, "cryo keeps to the wakes that the agent chooses."];
  const body = `${outlook} \`cryo log\` has the story.\n\nThe last failure: ${detail}`;
  alertFailing(tx, MAIN, { subject, body, action: "retry_exhausted" });
}
