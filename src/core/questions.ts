import { mailMain } from "./alerts.ts";
import { CryoError } from "./errors.ts";
import type { AgentMessage, EventOf, MailView } from "./events.ts";
import type { Memory, Question } from "./state/state.ts";
import { taskOf } from "./tasks/backlog.ts";
import { tellTask } from "./tasks/control.ts";
import { clip, oneLine } from "./text.ts";
import type { Transaction } from "./transaction.ts";
import { UNTRUSTED_MARK } from "./trust.ts";
import { isTaskLoop } from "./vocabulary.ts";

/** An older one stays in the outbox, and can still be answered by mail. */
const MAX_OPEN = 50;
const QUESTION_LENGTH = 4000;

/** Those that no person's mail has come after. */
export function openQuestions({ questions }: Memory, { closesQuestionsAt }: MailView): Question[] {
  // Mail goes to main, and so answers no task.
  return questions.filter(({ askedAt, task }) => task || askedAt >= (closesQuestionsAt ?? 0));
}

export function closeQuestions({ state: { memory } }: Transaction, mail: MailView): void {
  memory.questions = openQuestions(memory, mail);
}

/** One that is asked again while it is open keeps its id. */
export function askQuestion(
  { state: { memory }, now }: Transaction,
  { text: whole, choices = [] }: AgentMessage,
  loop: string,
): Question {
  const text = clip(whole, QUESTION_LENGTH);
  const task = isTaskLoop(loop) ? loop : undefined;
  const earlier = memory.questions.find((other) => other.text === text && other.task === task);
  if (!earlier) memory.questionNumber += 1;
  const question = {
    id: earlier?.id ?? `q${memory.questionNumber}`,
    text,
    choices,
    askedAt: now,
    file: null,
    ...(task && { task }),
  };
  const others = memory.questions.filter((other) => other !== earlier);
  const crowdedOut =
    others.length < MAX_OPEN ? null : (others.find(isUntrustedQuestion) ?? others.find((other) => !other.task));
  memory.questions = [...others.filter((other) => other !== crowdedOut), question];
  return question;
}

/** The answer reaches main as mail, which repeats the question, since the agent may have forgotten it. */
export function answerQuestion(tx: Transaction, { id, text, from }: EventOf<"answer">): void {
  const { memory } = tx.state;
  const question = memory.questions.find((other) => other.id === id);
  if (!question) {
    const open = memory.questions.map((other) => other.id).join(", ") || "none";
    throw new CryoError(
      "not_found",
      `There is no open question ${id}. Open questions: ${open}. \`cryo send\` writes to the agent.`,
    );
  }
  memory.questions = memory.questions.filter((other) => other !== question);
  const task = taskOf(tx.state, question.task ?? "");
  if (task) {
    const others = memory.questions;
    tellTask(tx, task, `You asked: ${clip(question.text, 500)}\n\nThe answer: ${text}`);
    memory.questions = others;
    tx.answer = `Answered ${id}, for task ${task.id}.`;
    return;
  }
  const fields = { answers: id, question_text: question.text, ...(question.file && { in_reply_to: question.file }) };
  mailMain(tx, { from, subject: `Answer to ${id}: ${clip(oneLine(question.text), 100)}`, body: text, fields });
  tx.answer = `Answered ${id}.`;
}

export function isUntrustedQuestion({ text }: Question): boolean {
  return text.startsWith(UNTRUSTED_MARK);
}
