import type { CheckRecord, HistoryRecord, LoopStatus } from "../core/vocabulary.ts";

export interface CheckInfo {
  at: string;
  ok: boolean;
  exit_code: number | null;
  output: string;
}

export interface LoopInfo {
  name: string;
  trigger: "manual" | "every" | "cron" | "watch" | "git" | "continuous";
  /** The trigger with its details, such as "every 5m". */
  schedule: string;
  action: { kind: "prompt" | "prompt_file" | "run"; text: string };
  status: LoopStatus;
  /** What it is doing or waiting for, when there is more to say than `status`. */
  reason: string | null;
  next_run: string | null;
  last_run: string | null;
  run_count: number;
  error_count: number;
  consecutive_failures: number;
  last_error: string | null;
  /** These hold while `status` says that a last run is still going, or one that was asked for by hand. */
  paused: boolean;
  tripped: boolean;
  last_result: { ok: boolean; at: string; session: number | null; error: string | null } | null;
  check: CheckInfo | null;
  /** Set when the loop is a step of this proposal. */
  proposal: string | null;
}

export interface LoopDetails extends LoopInfo {
  /** As it was last loaded. A proposal's step has none. */
  file: { path: string; text: string } | null;
  /** That of the run in progress. */
  worktree: { dir: string; branch: string } | null;
  /** Changed paths that the next run will be told of. */
  changes: string[];
  /** Its latest `when` and `setup`, with their whole output. One that failed has no session to hold it. */
  checks: CheckRecord[];
  /** The latest, oldest first. */
  sessions: HistoryRecord[];
}

export interface KeptWorktree {
  name: string;
  dir: string;
  /** What a clean-up would keep it for. Null if nothing in it would be lost any more. */
  reason: string | null;
  removed: boolean;
}
