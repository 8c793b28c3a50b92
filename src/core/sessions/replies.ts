import { post } from "../alerts.ts";
import { OUTPUT_LENGTH } from "../checks.ts";
import { CryoError } from "../errors.ts";
import type { AgentMessage, EventOf, SessionEnd } from "../events.ts";
import { healthOf } from "../health.ts";
import { EXCERPT_LENGTH, rememberExchanges } from "../memory.ts";
import { askQuestion } from "../questions.ts";
import type { Recall } from "../state/loop.ts";
import type { Answering, Session } from "../state/run.ts";
import type { Letter, Question, State } from "../state/state.ts";
import { clip, clipMiddle, clipStart, fenced, fnv1a, oneLine } from "../text.ts";
import { logInSession, type Transaction } from "../transaction.ts";
import { MAIN } from "../vocabulary.ts";
import { runningSession } from "./running.ts";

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
  const question = event.question ? askQuestion(tx, event) : null;
  session.progressed ||= isNews(tx.state, session.loop, event.text);
  const file = send(tx, session, event, question);
  if (question) question.file = file;
  logInSession(tx, `reply: "${event.text}"`);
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
    ...(answered && { in_reply_to: answered.name }),
    ...(question && { question: "true", question_id: question.id }),
    ...(question?.choices.length && { choices: JSON.stringify(question.choices) }),
    ...(attachments.length > 0 && { attachments: JSON.stringify(attachments) }),
  };
  const subject = message.subject ?? (question ? "Question" : replySubject(answered));
  const sent = postReply(tx, session, { subject, body: text, fields });
  rememberExchanges(tx, [{ from: "agent", text, file: null, sent }]);
  rememberMessage(tx, session, text);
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
