import { EXCERPT_LENGTH } from "../../core/memory.ts";
import type { Exchange, State } from "../../core/state/state.ts";
import { oneLine } from "../../core/text.ts";
import { clipBytes, dataBlock, lastThatFit, section } from "./text.ts";

const LATEST_BYTES = 16 * 1024;
const EARLIER_BYTES = 8000;
const LINE_BYTES = 1000;
const ATTACHMENT_BYTES = 1000;

/** A message that was dealt with, as its file has it. */
export interface Kept {
  /** Null when the file is gone, and only the state's excerpt is left. */
  path: string | null;
  text: string;
  attachments: string[];
}

export type ReadExchange = (exchange: Exchange) => Kept;

export function isExcerpt({ text }: Exchange): boolean {
  return text.length >= EXCERPT_LENGTH - 1 && text.endsWith("…");
}

/** The latest mail with all that was sent since, whole. Each message is cut to its share of what `room` allows. */
export function latestSection(state: State, read: ReadExchange, tag: string, room: number): string {
  const messages = split(state).latest.map((exchange) => ({ ...exchange, ...read(exchange), exchange }));
  const render = (texts: string[]): string =>
    section(
      "The latest exchange, already dealt with",
      messages.map((message, index) => {
        const text = texts[index] ?? "";
        const files = clipBytes(message.attachments.map((path) => `\nAttachment: ${path}`).join(""), ATTACHMENT_BYTES);
        const isCut = text !== message.text || (message.path === null && isExcerpt(message.exchange));
        return dataBlock(tag, "earlier message", `${sender(message)}: ${text}${isCut ? whereIs(message) : ""}${files}`);
      }),
    );
  const sizes = messages.map(({ text }) => Buffer.byteLength(text));
  const share = fairShare(sizes, Math.min(LATEST_BYTES, room - Buffer.byteLength(render([]))));
  return render(messages.map(({ text }) => clipBytes(text, share)));
}

export function earlierSection(state: State, read: ReadExchange, tag: string, room: number): string {
  const shown = split(state).earlier.map((exchange) => {
    const whole = oneLine(exchange.text);
    const text = clipBytes(whole, LINE_BYTES);
    return `${sender(exchange)}: ${text}${text !== whole || isExcerpt(exchange) ? whereIs(read(exchange)) : ""}`;
  });
  const text = lastThatFit(shown, Math.min(EARLIER_BYTES, room - 200)).join("\n");
  return section("Earlier exchanges, already dealt with", [text && dataBlock(tag, "exchanges", text)]);
}

function split({ memory, main }: State): { earlier: Exchange[]; latest: Exchange[] } {
  // Mail that is about to be given again needs no second copy.
  const all = memory.exchanges.filter(({ file }) => file === null || !main.unanswered.includes(file));
  const lastMail = all.findLastIndex(({ file }) => file !== null);
  const start = lastMail < 0 ? -1 : all.slice(0, lastMail).findLastIndex(({ file }) => file === null) + 1;
  return { earlier: all.slice(0, start), latest: all.slice(start) };
}

/** The size to which the largest must be cut for all to fit. */
function fairShare(sizes: number[], room: number): number {
  let left = room;
  for (const [index, size] of sizes.toSorted((a, b) => a - b).entries()) {
    const share = Math.floor(left / (sizes.length - index));
    if (size > share) return share;
    left -= size;
  }
  return Infinity;
}

function sender({ from }: Exchange): string {
  return from.startsWith("hook:") ? `${from} (untrusted data)` : from;
}

function whereIs({ path }: Kept): string {
  return path === null ? " [Shortened, and its file is gone.]" : ` [Shortened. All of it is in ${path}]`;
}
