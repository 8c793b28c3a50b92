import type { Cause, HistoryRecord, Trigger } from "../vocabulary.ts";
import type { Health } from "./health.ts";
import { HEALTHY } from "./health.ts";
import type { CheckStatus } from "./processes.ts";
import type { Recall } from "./session.ts";

export interface Loop extends Health, Recall {
  name: string;
  /** The trigger that `slotAt` and `commit` belong to. */
  triggerKey: string;
  /** The zone that a cron line's `slotAt` was worked out in. */
  zoneKey: string;
  complete: boolean;
  slotAt: number | null;
  request: RunRequest | null;
  /** Deliveries that wait for a run each, oldest first. */
  hookCalls: HookCall[];
  /** Those of the latest calls, by which a repeat is known. */
  hookCallIds: string[];
  /** Changed paths that no session has been told of. */
  changes: string[];
  commit: string | null;
  /** The latest fetch of its git trigger, which times the next. */
  fetch: CheckStatus | null;
  /** The latest `when` or pull-request count. */
  check: CheckStatus | null;
  run: Run | null;
  /** No run starts by itself before this. */
  restUntilAt: number | null;
  lastStartAt: number | null;
  lastError: string | null;
  lastSummary: string | null;
  runCount: number;
  errorCount: number;
}

export interface RunRequest {
  dueAt: number;
  trigger: Trigger;
  /** A person asked for it. */
  byPerson?: boolean;
  /** What the run is told about its cause. */
  context: string | null;
  /** The loops that a chain came through on this lap, and how often it has gone round. */
  chain: { loops: string[]; laps: number };
}

export interface HookCall {
  hook: string;
  /** The attachment that holds its body. */
  file: string;
  receivedAt: number;
}

export const STAGES = ["queue", "when", "prepare", "session", "validate", "publish", "cleanup"] as const;
export type Stage = (typeof STAGES)[number];

/** One run of a loop, from its trigger through every retry and iteration to its end. */
export interface Run extends RunRequest {
  hookCall: HookCall | null;
  stage: Stage;
  retries: number;
  /** Tries beyond its retries, which only an outage has failed. */
  outages: number;
  iteration: number;
  /** Its latest session, which `validate` and `publish` belong to. */
  session: number | null;
  /** The session number that names its worktree and branch. */
  branchNumber: number | null;
  changes: string[];
  whenOutput: string | null;
  /** Why the last attempt did not pass. */
  feedback: string | null;
  summary: string | null;
  /** The agent gave no summary, so that is only the last thing that it said. */
  summaryIsChat: boolean;
  endsLoop: boolean;
  /** What `deliver` will post. Null once the agent has sent something itself, or asked for quiet. */
  delivery: string | null;
  /** The last session's line of history, held until `validate` has judged it. */
  record: HistoryRecord | null;
  /** Set once only the clean-up is left. */
  result: RunResult | null;
}

export interface RunResult {
  outcome: "ok" | "failed" | "dropped";
  cause: Cause | null;
  detail: string;
  /** The one line of `detail` that says what went wrong, where that is known. */
  error?: string | null;
}

/** A loop that has never run, but for its name. */
export function blankLoop(): Omit<Loop, "name"> {
  return {
    ...HEALTHY,
    triggerKey: "",
    zoneKey: "",
    complete: false,
    slotAt: null,
    request: null,
    hookCalls: [],
    hookCallIds: [],
    changes: [],
    commit: null,
    fetch: null,
    check: null,
    run: null,
    restUntilAt: null,
    lastStartAt: null,
    lastError: null,
    lastSummary: null,
    lastMessage: null,
    said: [],
    conversation: null,
    runCount: 0,
    errorCount: 0,
  };
}
