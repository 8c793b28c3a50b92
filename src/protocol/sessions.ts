import type { FileChange } from "../core/file-change.ts";
import type { CheckRecord, HistoryRecord, Message, Outcome, OutputItem } from "../core/vocabulary.ts";

export type { CheckRecord };

/** One session, running or ended: its line of history, and what its folder holds. */
export interface SessionRecord extends Omit<HistoryRecord, "ended_at" | "outcome" | "error" | "replies"> {
  running: boolean;
  /** Null while it runs. */
  ended_at: string | null;
  outcome: Outcome | null;
  /** The line that says what went wrong. */
  error: string | null;
  /** False when only the line of history is left. */
  kept: boolean;
  prompt: string | null;
  /** The messages that it was given, and those that it sent, as far as their files are still there. */
  mail: Message[];
  replies: Message[];
  /** The page that was asked for, which begins at item `transcript_from` of `transcript_length`. */
  transcript: OutputItem[];
  transcript_from: number;
  transcript_length: number;
  checks: CheckRecord[];
  changes: FileChange[];
  /** Whether `cryo undo` has reversed those changes. */
  undone: boolean;
  /** For one that failed: the latest session of its loop that has gone well since. */
  went_well: number | null;
}

export interface SearchHit {
  kind: "message" | "memory" | "note" | "summary" | "error" | "check" | "change" | "transcript";
  /** Null for the memory, and for a message that belongs to no session. */
  session: number | null;
  at: string;
  /** The file that holds the text, from the chamber's folder. */
  path: string;
  /** One line, with the text in it. */
  excerpt: string;
}

/** Stands for a number of `sessions` of one loop that ran close together. It is their latest failure, or else the latest. */
export type ActivityMark = Pick<HistoryRecord, "session" | "loop" | "started_at" | "ended_at" | "outcome"> & {
  sessions: number;
};
