import { clip, clipStart } from "../core/text.ts";
import type { OutputItem } from "../core/vocabulary.ts";
import type { ChatMessage } from "../protocol/messages.ts";
import type { Status } from "../protocol/status.ts";

/** `GET /api/budget`: what all chambers have spent, against the shared limits. A limit of 0 is none. */
export interface SharedBudget {
  cost_today: number | null;
  cost_month: number | null;
  cost_per_day: number;
  cost_per_month: number;
  parallel_sessions: number;
  /** What is wrong with the shared `config.toml`. */
  problems: string[];
}

export const PING_MS = 20_000;
/** How much of a running session's output the page holds. */
export const OUTPUT_ITEMS = 200;
const ITEM_LENGTH = 4000;

/** Of plain output the end is the news, and of a tool call or its result the start. */
export function shortened(item: OutputItem): OutputItem {
  const text = (item.kind === "text" ? clipStart : clip)(item.text.trimEnd(), ITEM_LENGTH);
  return { ...item, text, ...(item.kind === "tool_call" && item.input && { input: clip(item.input, ITEM_LENGTH) }) };
}

/** The events of `GET /api/events` that the page relies on. The daemon's others pass through under their own names. */
export interface WebEvents {
  status: Status;
  message: ChatMessage;
  log: { line: string };
  "session.output": { session: number } & OutputItem;
  "session.progress": { session: number; text: string };
  /** What a running session had printed before this stream began. */
  "session.backlog": { session: number; items: OutputItem[] };
  "proposal.updated": unknown;
  /** Whatever was fetched should be fetched again. */
  stale: unknown;
  trouble: { message: string | null };
  ping: unknown;
}
