import type { Message } from "../../core/vocabulary.ts";
import { bold, dim, plain } from "../style.ts";

export function renderMessage({ name, from, subject, timestamp, body }: Message): string {
  return `${bold(subject)} ${dim(`from ${from}, ${timestamp}`)}\n${plain(body ?? `(the file messages/outbox/${name})`)}\n`;
}
