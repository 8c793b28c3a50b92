import { post } from "../alerts.ts";
import { OUTPUT_LENGTH } from "../checks.ts";
import { CryoError } from "../errors.ts";
import type { AgentMessage, Delivery, EventOf, MailView, SessionEnd, WaitingMail } from "../events.ts";
import { healthOf } from "../health.ts";
import { EXCERPT_LENGTH, rememberExchanges } from "../memory.ts";
import { askQuestion } from "../questions.ts";
import type { Recall } from "../state/loop.ts";
import type { Answering } from "../state/run.ts";
import { mailKey, type Session } from "../state/run.ts";
import type { Letter, Question, State } from "../state/state.ts";
import { findSession, sessionOf } from "../state/state.ts";
import { clip, clipMiddle, clipStart, fenced, fnv1a, oneLine } from "../text.ts";
import { logInSession, type Transaction } from "../transaction.ts";
import { keepLeftover, ownCount, UNTRUSTED_MARK } from "../trust.ts";
import { MAIN } from "../vocabulary.ts";
import { endSession, runningSession } from "./running.ts";
import { listMail } from "./start.ts";

/** Mail that came during main's session is offered to its CLI, which may be able to take it at once. */
export function offerMail({ state, settings, effects }: Transaction, mail: MailView): void {
  const session = sessionOf(state, MAIN);
  if (!session?.process || session.hibernate || !session.isKnown || session.untrusted) return;
  if (!settings.watchInbox || session.resumes?.why === "no_hibernate" || mail.heldUntilAt) return;
  if (ownCount(mail) === 0 || mail.digest === session.offeredDigest) return;
  session.offeredDigest = mail.digest;
  effects.push({ type: "session.offer", session: session.number, mail: ownMail(mail) });
}

/** Offered mail counts as given only from here, so what the CLI never took still waits. */
export function mailAcknowledged(tx: Transaction, event: EventOf<"session.acknowledged">): void {
  const session = findSession(tx.state, event.session);
  if (!session) return;
  // This mail began a new turn, whose closing words will take the place of the last one's.
  if (event.earlierAnswer && session.answering && !session.replied)
    answerInItsPlace(tx, session, { finalText: event.earlierAnswer }, null);
  giveMore(tx, session, event);
}

export function received(tx: Transaction, event: EventOf<"agent.received">): void {
  giveMore(tx, runningSession(tx, event), event);
}

/** Ends main's session so that the next starts with `mail`, unless that is the very mail that it started with. */
export function interrupt(tx: Transaction, { mail }: EventOf<"interrupt">): void {
  const [session, { main }] = [sessionOf(tx.state, MAIN), tx.state];
  if (session?.given.slice(0, session.promptedCount).some(({ name }) => name === mail)) return;
  main.urgent = mail;
  if (!tx.settings.watchInbox) main.request ??= { askedAt: tx.now, force: false };
  if (!session) return;
  tx.state.mailWentLast = false;
  endSession(tx, session, "interrupt");
  tx.answer = `Session ${session.number} is interrupted, and the next starts with this message.`;
}

/** Only main is given mail. A loop may read it, and it goes on waiting. */
function giveMore(tx: Transaction, session: Session, { given, exchanges, answering }: Delivery): void {
  const known = new Set(session.given.map(mailKey));
  const fresh = given.filter((mail) => !known.has(mailKey(mail)));
  if (session.loop !== MAIN || session.untrusted || fresh.length === 0) return;
  session.given = [...session.given, ...fresh];
  session.answering = answering ?? session.answering;
  // What it sent before it read this mail is no answer to it, but still answers what an earlier hibernate covers.
  if (session.hibernate) session.hibernate.answered ||= session.replied;
  session.replied = false;
  rememberExchanges(tx, exchanges);
  logInSession(tx, `received: ${listMail(fresh)}`, session);
}

/** What a trusted session of main may be given. */
export function ownMail({ waiting = [] }: MailView): string[] {
  return inOrderOfNeed(waiting.filter(({ untrusted }) => !untrusted));
}

/** A prompt takes as many as fit, so a person's go first. */
export function inOrderOfNeed(waiting: WaitingMail[]): string[] {
  return waiting.toSorted((a, b) => Number(b.byPerson) - Number(a.byPerson)).map(({ name }) => name);
}

const REPLIES_IN_HISTORY = 100;
const RECENTLY_SAID = 30;
const MAX_DELIVERY_LENGTH = 100_000;

/** Posts in the agent's name, and notes it in the session's record. */
export function postReply(tx: Transaction, session: Session, letter: Omit<Letter, "from">): string {
  const name = post(tx, { from: "agent", ...letter });
  session.replied = true;
  session.replies = [...session.replies, name].slice(-REPLIES_IN_HISTORY);
  return name;
}

export function reply(tx: Transaction, event: EventOf<"agent.reply">): void {
  const session = runningSession(tx, event);
  if (event.choices?.length && !event.question) throw new CryoError("bad_request", "--choice goes with --question.");
  // In its very text, so that no view, chat or answer can show it unmarked.
  const message = session.untrusted && event.question ? { ...event, text: `${UNTRUSTED_MARK} ${event.text}` } : event;
  const question = event.question ? askQuestion(tx, message, session.loop) : null;
  session.progressed ||= isNews(tx.state, session.loop, event.text);
  const file = send(tx, session, message, question);
  if (question) question.file = file;
  logInSession(tx, `reply: "${event.text}"`, session);
  tx.answer = question ? `Reply sent, as question ${question.id}` : "Reply sent";
}

/** For a session that was given mail or a reminder, and has sent nothing. */
export function answerInItsPlace(
  tx: Transaction,
  session: Session,
  end: Pick<SessionEnd, "finalText">,
  summary: string | null,
): void {
  const finalText = session.isKnown && session.answering ? end.finalText?.trim() : null;
  const silence = `Session ${session.number} ended with no reply and no summary. \`cryo show ${session.number}\` has what it did.`;
  const subject = finalText ? null : `Summary of session ${session.number}`;
  send(tx, session, { text: finalText || (summary ?? silence), subject, question: false }, null);
}

function send(tx: Transaction, session: Session, message: AgentMessage, question: Question | null): string {
  const { text, attachments = [] } = message;
  // A message with a subject of its own answers mail only if nothing else has.
  const answered = message.subject === null || !session.replied ? session.answering : null;
  const fields = {
    ...(session.loop !== MAIN && { loop: session.loop }),
    ...(session.untrusted && { untrusted: "true" }),
    ...(answered && { in_reply_to: answered.name }),
    ...(question && { question: "true", question_id: question.id }),
    ...(question?.choices.length && { choices: JSON.stringify(question.choices) }),
    ...(attachments.length > 0 && { attachments: JSON.stringify(attachments) }),
  };
  const subject = message.subject ?? (question ? "Question" : replySubject(answered));
  const sent = postReply(tx, session, { subject, body: text, fields });
  if (session.untrusted) {
    keepLeftover(tx, session.loop, "message", text);
  } else {
    rememberExchanges(tx, [{ from: "agent", text, file: null, sent }]);
    rememberMessage(tx, session, text);
  }
  return sent;
}

/** Whether the loop has not said this lately, in a message or a summary. */
export function isNews(state: State, loop: string, text: string): boolean {
  return !healthOf(state, loop)?.said.includes(gistOf(text));
}

export function rememberSaid(recall: Recall, text: string): void {
  recall.said = [...recall.said.filter((gist) => gist !== gistOf(text)), gistOf(text)].slice(-RECENTLY_SAID);
}

function gistOf(text: string): string {
  return fnv1a(oneLine(text).toLowerCase()).toString(36);
}

function rememberMessage({ state }: Transaction, { loop }: Session, text: string): void {
  const sender = healthOf(state, loop);
  if (!sender) return;
  sender.lastMessage = clipMiddle(text, EXCERPT_LENGTH);
  rememberSaid(sender, text);
}

function replySubject(answered: Answering | null): string {
  return answered?.subject ? `Re: ${answered.subject.replace(/^(re: *)+/i, "")}` : "Reply";
}

/** What `deliver` posts of a session. */
export function resultText({ agent, isKnown, hibernate }: Session, { finalText, outputTail }: SessionEnd): string {
  const output = clipStart(outputTail.trim(), OUTPUT_LENGTH);
  if (agent === null) return output && fenced(output);
  return clip(finalText?.trim() || hibernate?.summary || (isKnown ? "" : output), MAX_DELIVERY_LENGTH);
}
