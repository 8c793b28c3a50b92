import type { HistoryRecord } from "../vocabulary.ts";
import type { MailRef } from "./session.ts";

export interface Letter {
  from: string;
  subject: string;
  body: string;
  /** Further front matter. */
  fields: Record<string, string>;
}

/** A write that must happen, and is safe to repeat. */
export type Write =
  | { type: "post"; box: "inbox" | "outbox"; letter: Letter }
  | { type: "archive"; files: MailRef[] }
  | { type: "record"; record: HistoryRecord }
  | { type: "report"; sinceAt: number }
  /** Adds a session's cost to what all chambers have spent. */
  | { type: "spend"; costUsd: number };

export interface Pending {
  id: string;
  decidedAt: number;
  /** Like `decidedAt`, but always later than the write before, so that file names sort in order. */
  orderAt: number;
  write: Write;
}
