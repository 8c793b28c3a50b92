import type { HistoryRecord } from "../vocabulary.ts";
import type { Health } from "./health.ts";
import type { Condition } from "./processes.ts";
import type { Recall, Reminder } from "./session.ts";

export interface Main extends Health, Recall {
  /** `validating` is complete by the agent's word, until `validate` has judged it. */
  mode: "due" | "waiting" | "idle" | "validating" | "complete";
  /** While it is: the last session's line of history, and when to run the command. */
  validation: { record: HistoryRecord; dueAt: number } | null;
  /** When `mode` was set. */
  sinceAt: number;
  wakeAt: number | null;
  condition: Condition | null;
  /** A person's `cryo wake`. */
  request: { askedAt: number; force: boolean; byPerson?: boolean } | null;
  /** What last kept a wake that had come from starting, so that its session is told the true cause. */
  heldWake?: { wakeAt: number; by: HoldKind };
  /** Sessions in a row whose wake was already due when the agent chose it. */
  eagerWakes: number;
  reminded: Reminder[];
  retryCount: number;
  retry: Retry | null;
  /** Mail that was given to a session which never answered it. */
  unanswered: string[];
  /** The message of the latest `--interrupt`, for which the next prompt makes room. */
  urgent: string | null;
}

export const HOLD_KINDS = ["paused", "tripped", "limit", "rest", "hours", "place", "budget"] as const;
export type HoldKind = (typeof HOLD_KINDS)[number];

export interface Retry {
  failedAt: number;
  dueAt: number;
  reason: string;
  forgotToHibernate: boolean;
  /** What `validate` printed, where that is what failed. */
  feedback?: string;
  /** The inbox that the failed session started with. Any other holds new mail. */
  mailDigest: string;
}
