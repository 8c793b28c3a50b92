import { join } from "node:path";
import { UNTRUSTED } from "../../agents/prompt/mail.ts";
import { dataBlock } from "../../agents/prompt/text.ts";
import { attachmentFile } from "../../chamber/mail/attachments.ts";
import type { ReadMessage } from "../../chamber/mail/read.ts";
import type { Paths } from "../../chamber/paths.ts";
import type { Delivery } from "../../core/events.ts";
import { EXCERPT_LENGTH, REMEMBERED_EXCHANGES } from "../../core/memory.ts";
import { isFromPerson } from "../../core/senders.ts";
import { inOrderOfNeed } from "../../core/sessions/mail.ts";
import { findSession } from "../../core/state/state.ts";
import { clip, escapeLine, plural } from "../../core/text.ts";
import { isFromStranger, mayRead } from "../../core/trust.ts";
import { randomId } from "../../system/random-id.ts";
import type { Chamber } from "../chamber.ts";
import type { Host } from "../host.ts";

/** What one `cryo-agent receive` prints. The rest waits for the next session. */
const RECEIVE_LENGTH = 16 * 1024 * 1024;

/** What the session of that number may read, or with none all of it. */
export function collectMail(chamber: Chamber, number: number | null = null): { messages: ReadMessage[]; left: number } {
  const [{ inbox }, now] = [chamber, Date.now()];
  const session = number === null ? null : findSession(chamber.state, number);
  inbox.scan(now);
  inbox.view(now);
  const messages: ReadMessage[] = [];
  let [length, withheld] = [0, 0];
  for (const message of inbox.messages(inOrderOfNeed(inbox.waiting()), now)) {
    if (number !== null && !mayRead(chamber.view(now), session, message)) {
      withheld += 1;
      continue;
    }
    length += message.body?.length ?? 0;
    if (length > RECEIVE_LENGTH) break;
    messages.push(message);
  }
  return { messages, left: session?.untrusted ? 0 : inbox.size - withheld - messages.length };
}

export function showMail(paths: Paths, messages: ReadMessage[], left: number): string {
  const shown = messages.map(({ name, from, subject, body, fields, attachments = [] }) => {
    const attached = attachments
      .map((path) => `Attached: ${attachmentFile(paths, path) ?? `${path} (missing)`}\n`)
      .join("");
    const text = `From: ${from}\nSubject: ${subject}\n${attached}\n${body ?? `This one is a file to open yourself: ${join(paths.inbox, name)}`}`;
    // A fresh tag each time, so that no sender can know how to close the block.
    const marked = isFromStranger({ from, fields }) ? `${UNTRUSTED}\n${dataBlock(randomId(8), "message", text)}` : text;
    return `--- ${escapeLine(name)} ---\n${marked}\n`;
  });
  if (left > 0)
    shown.push(
      `(${plural(left, "more file")} in the inbox: still being written, or too much for now. They will be delivered.)`,
    );
  return shown.join("\n") || "No messages.";
}

/** What the core is told of the mail that a session was given. */
export function describeGiven(messages: ReadMessage[], mask: Host["mask"]): Delivery {
  const latest = messages.findLast(isFromPerson) ?? messages.at(-1);
  return {
    answering: latest
      ? { name: latest.name, subject: clip(mask(latest.subject), 200), byPerson: isFromPerson(latest) }
      : null,
    given: messages.map(({ name, stamp }) => ({ name, stamp })),
    exchanges: messages
      .slice(-REMEMBERED_EXCHANGES)
      .map(({ name, from, body }) => ({ from, file: name, text: clip(body ?? `(the file ${name})`, EXCERPT_LENGTH) })),
  };
}
