import { clip, clipStart } from "../core/text.ts";
import type { HistoryRecord, OutputItem } from "../core/vocabulary.ts";
import type { ChamberEvent } from "../protocol/events.ts";

const MAX_SESSIONS = 20;
const MAX_ITEMS = 200;
const MAX_ITEM_LENGTH = 8000;

export interface Transcript {
  session: number;
  loop: string;
  startedAt: number;
  items: OutputItem[];
  record: HistoryRecord | null;
}

/** The end of what the latest sessions printed while the view was open. */
export class Transcripts {
  all: Transcript[] = [];

  take(event: ChamberEvent): void {
    if (event.event === "status" && event.current) {
      this.#of(event.current, event.current.started_at);
    } else if (event.event === "session.started") {
      this.#of(event, event.at);
    } else if (event.event === "session.ended") {
      this.#of(event, event.started_at).record = event;
    } else if (event.event === "session.output" && (event.text || event.kind !== "text")) {
      const transcript = this.#of(event, event.at);
      const item = { ...event, text: (event.kind === "text" ? clipStart : clip)(event.text, MAX_ITEM_LENGTH) };
      transcript.items = [...transcript.items.slice(1 - MAX_ITEMS), item];
    }
  }

  #of({ session, loop }: { session: number; loop: string }, startedAt: string): Transcript {
    const known = this.all.find((transcript) => transcript.session === session);
    if (known) return known;
    const transcript = { session, loop, startedAt: Date.parse(startedAt), items: [], record: null };
    // Quiet ones go first, so that a busy loop doesn't push out what the agent said.
    const kept = this.all.filter(({ items, record }) => items.length > 0 || record?.outcome !== "ok");
    this.all = [...kept.slice(1 - MAX_SESSIONS), transcript];
    return transcript;
  }
}
