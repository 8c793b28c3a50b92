import { knownAgentOf } from "../agent-program.ts";
import type { Delivery, EventOf, MailView } from "../events.ts";
import { rememberExchanges } from "../memory.ts";
import { mailKey, type Session } from "../state/session.ts";
import { logInSession, type Transaction } from "../transaction.ts";
import { MAIN } from "../vocabulary.ts";
import { endSession } from "./ending.ts";
import { answerInItsPlace } from "./replies.ts";
import { runningSession } from "./running.ts";
import { listMail } from "./start.ts";
/** Mail that came during main's session is offered to its CLI, which may be able to take it at once. */
export function offerMail({ state: { session }, settings, effects }: Transaction, mail: MailView): void {
  if (session?.loop !== MAIN || !session.process || session.hibernate || !knownAgentOf(session.agent)) return;
  if (!settings.watchInbox || session.resumes?.why === "no_hibernate" || mail.heldUntilAt) return;
  if (mail.count === 0 || mail.digest === session.offeredDigest) return;
  session.offeredDigest = mail.digest;
  effects.push({ type: "session.offer", session: session.number });
}

/** Offered mail counts as given only from here, so what the CLI never took still waits. */
export function mailAcknowledged(tx: Transaction, event: EventOf<"session.acknowledged">): void {
  const { session } = tx.state;
  if (session?.number !== event.session) return;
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
  const { session, main } = tx.state;
  if (session?.loop === MAIN && session.given.slice(0, session.promptedCount).some(({ name }) => name === mail)) return;
  main.urgent = mail;
  if (!tx.settings.watchInbox) main.request ??= { askedAt: tx.now, force: false };
  if (session?.loop !== MAIN) return;
  tx.state.mailWentLast = false;
  endSession(tx, "interrupt");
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
