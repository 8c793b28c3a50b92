import { oneLine } from "../core/text.ts";
import type { Message } from "../core/vocabulary.ts";

/** The question or the subject that a message answers, for a view to show in place of the message's own subject. */
export function answeredBy({ subject, fields }: Pick<Message, "subject" | "fields">): string | null {
  if (fields.answers) return fields.question_text ?? fields.answers;
  return fields.in_reply_to && subject.startsWith("Re: ") ? subject.slice("Re: ".length) : null;
}

/** Most subjects are a stock word, or only the body's first words. */
export function addsToBody(subject: string, body: string | null): boolean {
  const start = oneLine(body?.slice(0, 2000) ?? "");
  return !["Reply", "Message", "Question"].includes(subject) && !start.includes(subject.replace(/…$/, ""));
}
