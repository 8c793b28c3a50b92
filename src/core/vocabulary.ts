export const MAIN = "main";

/** Each task works as a loop of its own. No declared loop can have such a name, because theirs hold no dot. */
export function isTaskLoop(name: string): boolean {
  return name.startsWith("task.");
}

export const TASK_STATUSES = ["queued", "working", "waiting", "needs_you", "done", "dropped"] as const;
export type TaskStatus = (typeof TASK_STATUSES)[number];

const OUTCOMES = ["ok", "failed", "timeout", "interrupted", "cancelled"] as const;
export type Outcome = (typeof OUTCOMES)[number];

export const CAUSES = [
  "quota",
  "auth",
  "credit",
  "model",
  "rate_limit",
  "overloaded",
  "network",
  "crash",
  "no_hibernate",
  "stalled",
  "validation",
  "budget",
  "sandbox",
] as const;
export type Cause = (typeof CAUSES)[number];

/** These say nothing about the work, and pass by themselves. */
export const OUTAGES: Cause[] = ["network", "overloaded", "rate_limit"];

/** Why a session starts. */
export const TRIGGERS = [
  "start",
  "wake",
  "mail",
  "manual",
  "todo",
  "condition",
  "retry",
  "every",
  "cron",
  "watch",
  "git",
  "continuous",
  "chain",
  "hook",
  "proposal",
  "task",
] as const;
export type Trigger = (typeof TRIGGERS)[number];

export const PROPOSAL_STATUSES = ["pending", "revising", "approved", "rejected", "done", "failed"] as const;
export type ProposalStatus = (typeof PROPOSAL_STATUSES)[number];

export function isUndecided({ status }: { status: ProposalStatus }): boolean {
  return status === "pending" || status === "revising";
}

export function isOpen({ status }: { status: ProposalStatus }): boolean {
  return status === "pending" || status === "revising" || status === "approved";
}

export type Phase = "running" | "hibernating" | "backoff" | "held" | "paused" | "complete" | "stopped";
export type LoopStatus = "idle" | "running" | "waiting" | "paused" | "tripped" | "complete";
export const PERMISSIONS = ["sandbox", "workspace", "full"] as const;
export type Permissions = (typeof PERMISSIONS)[number];

/** The `tool` of a request for a host. */
export const NETWORK = "network";

/** `input` leaves out what was read from the cache, which is `cached`. An unknown figure is null. */
export interface Tokens {
  input: number | null;
  output: number | null;
  cached: number | null;
}

export interface Usage {
  tokens: Tokens;
  costUsd: number | null;
}

export interface Failure {
  cause: Cause;
  message: string;
  /** When the provider says that it will serve again. May lie in the past. */
  resetAt: number | null;
  /** The words would fit a minute's throttle too, so `cause` holds only if the next tries fail as well. */
  mayPass?: boolean;
}

/** A tool call that the agent's CLI refused. */
export interface Denial {
  call: string;
  /** The setting that would allow it. */
  fix: string;
  /** What to ask the user for. Absent where no rule could allow the call. */
  request?: ToolCall;
}

export interface ToolCall {
  tool: string;
  /** Exactly as the agent gave it. */
  command: string;
  /** The narrowest rule that allows it. */
  rule: string;
}

/** How much of one of a subscription's windows is used, as a CLI reports it. */
export interface QuotaWindow {
  name: string;
  /** From 0 to 1. */
  used: number;
  resetAt: number;
}

/** A piece of what an agent did, as read from its output. */
export type OutputItem =
  /** `begun` marks a line that a running script has not ended. What it prints next takes its place. */
  | { kind: "text"; text: string; begun?: true }
  /** `text` is the argument that says most, and `input` has the others, each as "name: value". */
  | { kind: "tool_call"; name: string; text: string; input?: string }
  | { kind: "tool_result"; text: string; failed: boolean };

/** One line of `history.jsonl`, as stored. */
export interface HistoryRecord {
  session: number;
  loop: string;
  /** For a task's session: its id, and whether this was its review. */
  task?: string;
  stage?: "work" | "review";
  trigger: string;
  /** The agent's command line; null for a loop's shell command. */
  agent: string | null;
  provider: string | null;
  started_at: string;
  ended_at: string;
  outcome: Outcome;
  cause: Cause | null;
  exit_code: number | null;
  /** The line that says what went wrong. */
  error: string | null;
  /** Null without a checkpoint. */
  files_changed: number | null;
  summary: string | null;
  notes: string[];
  messages: string[];
  /** The CLI's id for its conversation, and whether this session took that up from an earlier one. */
  conversation: string | null;
  resumed: boolean;
  /** The outbox files that it sent. */
  replies: string[];
  tokens: Tokens;
  cost_usd: number | null;
  /** True when the cost was worked out from tokens and the provider's `price`. */
  cost_estimated: boolean;
  /** Set when the CLI made requests that it did not report, so that tokens and cost are a lower bound. */
  usage_partial?: true;
  /** Set when the outcome is `cancelled`. */
  cancelled_by?: "stop" | "abort" | "dismiss" | "interrupt" | "lost_conversation";
  /** Whether `cryo undo` has reversed its changes. It is not stored, but added by whoever lists the sessions. */
  undone?: boolean;
  /** Set when it worked on what a stranger wrote. */
  untrusted?: true;
  /** Set when the clock has gone back: the latest end among the records before this one. */
  written_after?: string;
  /** Set when sessions have ended out of order: the highest number among the records before this one, and the lowest after it. */
  highest_before?: number;
  lowest_after?: number;
}

export function isFailure(outcome: Outcome): boolean {
  return outcome !== "ok" && outcome !== "cancelled";
}

/** One entry of `todo.json`, as stored. */
export interface Todo {
  id: number;
  text: string;
  done: boolean;
  /** For one that repeats, its next time. */
  at?: string | null;
  every?: string | null;
  cron?: string | null;
  /** Its text is posted when it is due, with no session. */
  say?: boolean | null;
  created: string;
}

/** A file in the inbox or the outbox, as read. */
export interface Message {
  name: string;
  from: string;
  subject: string;
  timestamp: string;
  /** Null when the file is delivered by its path. */
  body: string | null;
  /** Further front matter. */
  fields: Record<string, string>;
  /** Paths in the chamber. Absent where there are none, as is `choices`. */
  attachments?: string[];
  choices?: string[];
}

export const CHECK_NAMES = ["when", "setup", "validate", "publish"] as const;
export type CheckName = (typeof CHECK_NAMES)[number];

/** How one of a loop's commands went. */
export interface CheckRecord {
  name: CheckName;
  ok: boolean;
  /** Null if it was ended by a signal or ran out of time. */
  exit_code: number | null;
  /** The line that says what went wrong. */
  error: string | null;
  output: string;
}

/** Why a session starts, in words. */
export const WHY: Record<Trigger, string> = {
  start: "the chamber was started",
  wake: "the wake that the agent chose",
  mail: "new mail",
  manual: "a person asked for it",
  todo: "a todo is due",
  condition: "its condition came true",
  retry: "a retry",
  every: "its interval",
  cron: "its cron line",
  watch: "watched files changed",
  git: "new commits",
  continuous: "it runs continuously",
  chain: "another loop ended",
  hook: "a webhook was called",
  proposal: "an approved proposal",
  task: "a task of the backlog",
};

/** Whose limit it is. */
export type LimitScope = "shared" | "chamber" | "loop";

/** `on_page` is for a view that has buttons in place of the commands. */
export type Words = { text: string; on_page?: string };

/** A view that shows the limit or the next wake in a place of its own picks among these, and never looks inside one. */
export interface Sentence extends Words {
  /** `limit` is the hold that `reachedLimit` gives, and `hold` any other. */
  kind: "state" | "hold" | "limit";
  /** The time that it names. */
  until?: string;
  /** For beside a line that gives the next wake. */
  beside_wake?: string;
}

export const HOLD_KINDS = ["paused", "tripped", "limit", "rest", "hours", "place", "budget"] as const;
export type HoldKind = (typeof HOLD_KINDS)[number];

/** How far the whole job is. `at` is when the agent wrote `text`. */
export interface Progress {
  text: string;
  done: number | null;
  of: number | null;
  at: string | null;
}
