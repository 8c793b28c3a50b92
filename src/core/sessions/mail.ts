import type { Delivery, EventOf, MailView, WaitingMail } from "../events.ts";
import { rememberExchanges } from "../memory.ts";
import { mailKey, type Session } from "../state/run.ts";
import { findSession, sessionOf } from "../state/state.ts";
import { logInSession, type Transaction } from "../transaction.ts";
import { MAIN } from "../vocabulary.ts";
import { answerInItsPlace } from "./replies.ts";
import { endSession, runningSession } from "./running.ts";
import { listMail } from "./start.ts";
/** Mail that came during main's session is offered to its CLI, which may be able to take it at once. */
export function offerMail({ state, settings, effects }: Transaction, mail: MailView): void {
  const session = sessionOf(state, MAIN);
  if (!session?.process || session.hibernate || !session.isKnown) return;
  if (!settings.watchInbox || session.resumes?.why === "no_hibernate" || mail.heldUntilAt) return;
  if (mail.count === 0 || mail.digest === session.offeredDigest) return;
  session.offeredDigest = mail.digest;
  effects.push({ type: "session.offer", session: session.number, mail: inOrderOfNeed(mail.waiting ?? []) });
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
  if (session.loop !== MAIN || fresh.length === 0) return;
  session.given = [...session.given, ...fresh];
  session.answering = answering ?? session.answering;
  // What it sent before it read this mail is no answer to it, but still answers what an earlier hibernate covers.
  if (session.hibernate) session.hibernate.answered ||= session.replied;
  session.replied = false;
  rememberExchanges(tx, exchanges);
  logInSession(tx, `received: ${listMail(fresh)}`);
}

/** A prompt takes as many as fit, so a person's go first. */
export function inOrderOfNeed(waiting: WaitingMail[]): string[] {
  return waiting.toSorted((a, b) => Number(b.byPerson) - Number(a.byPerson)).map(({ name }) => name);
}
