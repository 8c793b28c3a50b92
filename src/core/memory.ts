import { post } from "./alerts.ts";
import type { EventOf } from "./events.ts";
import type { Session } from "./state/run.ts";
import type { Exchange } from "./state/state.ts";
import { clip, fenced } from "./text.ts";
import type { Transaction } from "./transaction.ts";

export const REMEMBERED_EXCHANGES = 8;
export const REMEMBERED_NOTES = 10;
export const EXCERPT_LENGTH = 1000;

/** A repeat takes no place of its own, so a watcher's "nothing new" pushes no other note out. */
export function rememberNote({ state: { memory } }: Transaction, note: string): void {
  const text = clip(note, EXCERPT_LENGTH);
  const earlier = memory.notes.find((other) => other.text === text);
  const others = memory.notes.filter((other) => other !== earlier);
  memory.notes = [...others, { text, count: (earlier?.count ?? 0) + 1 }].slice(-REMEMBERED_NOTES);
}

/** cryochamber kept these only in its log. */
export function importNotes(tx: Transaction, { notes, summary }: EventOf<"notes.imported">): void {
  for (const note of notes) rememberNote(tx, note);
  tx.state.memory.summary ??= summary && clip(summary, 4000);
}

/** Mail that is given again after a failure is remembered once. */
export function rememberExchanges({ state: { memory } }: Transaction, exchanges: Exchange[]): void {
  const fresh = exchanges
    .map((exchange) => ({ ...exchange, from: clip(exchange.from, 100), text: clip(exchange.text, EXCERPT_LENGTH) }))
    .filter(
      ({ file, text }) => file === null || !memory.exchanges.some((old) => old.file === file && old.text === text),
    );
  const all = [...memory.exchanges, ...fresh];
  // The latest mail and its answer stay, however much is sent after them.
  const lastMail = all.findLastIndex(({ file }) => file !== null);
  const start = Math.max(0, all.length - REMEMBERED_EXCHANGES);
  memory.exchanges =
    lastMail < 0 || lastMail >= start
      ? all.slice(start)
      : [...all.slice(lastMail, lastMail + 2), ...all.slice(start + 2)];
}

export function clearChat(tx: Transaction): void {
  const { memory } = tx.state;
  // The agent must still know what its open questions were when an answer comes.
  const exchanges = memory.questions
    .slice(-REMEMBERED_EXCHANGES)
    .map(({ text }) => ({ from: "agent", text, file: null }));
  tx.state.main.conversation = null;
  Object.assign(memory, { exchanges, leftovers: [], clearedAt: tx.now });
  tx.answer = "Earlier exchanges are out of the chat and of later prompts. No file was deleted.";
}

export function noticeLostOrders(tx: Transaction, { number }: Session, orders: string[]): void {
  if (orders.length === 0) return;
  post(tx, {
    from: "cryo",
    subject: `Session ${number} changed what you gave the memory`,
    body:
      `Since session ${number}, ${tx.settings.memoryFile} no longer has these lines of yours as you wrote them. ` +
      `Give one again with \`cryo remember\` if it should still hold.\n\n${fenced(clip(orders.join("\n"), 20_000))}`,
    fields: { session: String(number) },
  });
}

/** Not clipped, since it may be the only copy. The editor's size limit bounds it. */
export function noticeLostPlanLines(tx: Transaction, { number }: Session, lines: string[]): void {
  if (lines.length === 0) return;
  post(tx, {
    from: "cryo",
    subject: `Session ${number} changed what you saved in the plan`,
    body:
      `You saved these lines in plan.md while session ${number} ran, and they are no longer there as you wrote them. ` +
      `Add them again if they should still hold.\n\n${fenced(lines.join("\n"))}`,
    fields: { session: String(number) },
  });
}

/** Past this the agent is asked to condense the memory file. */
export const CONDENSE_BYTES = 16 * 1024;
/** Past this a prompt has only its start and its end. */
export const WHOLE_BYTES = 48 * 1024;

/** The memory file, as the shell has read it. */
export interface MemoryText {
  path: string;
  /** Empty when there is no file. Of a very large one, the middle is missing. */
  text: string;
  /** Why it can't be read. */
  problem: string | null;
}
