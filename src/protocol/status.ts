import type { Cost } from "../core/cost.ts";
import type { Cause, HistoryRecord, LoopStatus, Phase, Progress, Sentence, TaskStatus } from "../core/vocabulary.ts";
import type { CheckInfo, LoopInfo } from "./loops.ts";
import type { ProposalSummary } from "./proposals.ts";

/** Every time is ISO 8601 with an offset. */
export interface Status {
  /** The `name` setting, or else the folder's. */
  name: string;
  dir: string;
  now: string;
  /** Whether a daemon serves the chamber. */
  running: boolean;
  /** Whether that daemon has a process. False while it sleeps by `idle_exit`, and when it is stopped. */
  resident: boolean;
  /** Why it keeps its process although `idle_exit` is set. */
  resident_for: string | null;
  pid: number | null;
  /** When `cryo tick` last ran, unless a daemon has run since. */
  last_tick: string | null;
  phase: Phase;
  /** Whether `cryo pause` holds. The phase is still `running` while the last session finishes. */
  paused: boolean;
  /** Whether `cryo cancel` has removed the schedule. The phase is then `stopped`. */
  cancelled: boolean;
  /** What the chamber is doing or waiting for, as a sentence. */
  reason: string;
  /** The same, sentence by sentence. */
  outlook: Sentence[];
  /** What waits on a person, most pressing first. */
  attention: Attention[];
  /** Oldest first. */
  questions: OpenQuestion[];
  /** The number of the latest session. */
  session: number;
  /** Of those that run: main's, or else the oldest. */
  current: RunningSession | null;
  /** All that run, oldest first. */
  sessions: RunningSession[];
  /** How many tasks have each status. Null where tasks are off. */
  tasks: Record<TaskStatus, number> | null;
  /** Null until the agent, the tasks or the plan give something to go by. */
  progress: Progress | null;
  /** When main next runs by the clock, for any reason. */
  next_wake: string | null;
  /** When anything next runs by the clock, loops included. */
  next_run: string | null;
  next_report: string | null;
  retry_count: number;
  agent: string;
  provider: string | null;
  providers: { name: string; resting_until: string | null; cause: Cause | null }[];
  /** In seconds; 0 is none. */
  session_timeout: number;
  inbox: number;
  outbox: number;
  /** The messages in the outbox and its archive that `cryo receive --new` has yet to print. */
  unread: number;
  condition: { kind: "file" | "command"; text: string; check: CheckInfo | null } | null;
  jobs: { id: string; command: string; started_at: string }[];
  /** How `main` stands as a loop, apart from a pause of the whole chamber. */
  main_status: LoopStatus;
  loops: LoopInfo[];
  /** Only the open ones. */
  proposals: ProposalSummary[];
  /** How the latest requests and proposals were decided, by their ids. */
  decisions: Record<string, "allowed" | "denied" | "approved" | "rejected" | "revising" | "replaced">;
  channels: ChannelStatus[];
  spend: { today: Spent; month: Spent; total: Cost; limits: LimitsInfo; cost_limits: CostLimit[] };
  /** As the agents' CLIs last reported them, until each resets. */
  quota_windows: QuotaWindowInfo[];
  /** The chamber's. `next_start` is null within them. */
  active_hours: { hours: string; next_start: string | null } | null;
  /** The session that called the plan complete, until `validate` has judged it. */
  validating: number | null;
  /** Worktrees that stayed after their runs, which `loop.prune` lists. */
  kept_worktrees: number;
  /** The limit that holds agent sessions now, whether or not one is due. `until` is null for `stop_at` and `cost_total`. */
  limit: { reason: string; on_page: string; until: string | null; shared: boolean } | null;
  open_todos: number;
  notes: string[];
  latest: HistoryRecord | null;
  chat_cleared_at: string | null;
}

export type RunningSession = Pick<HistoryRecord, "session" | "loop" | "task" | "stage" | "trigger" | "started_at">;

export interface OpenQuestion {
  id: string;
  /** The task that asks. Only `answer` or `task.send` reaches it, and mail does not. */
  task?: string;
  text: string;
  choices: string[];
  asked_at: string;
  /** The name of its message in the outbox. */
  file: string | null;
}

export interface Attention {
  kind:
    | "question"
    | "proposal"
    | "permission"
    | "task"
    | "tripped"
    | "provider"
    | "denied"
    | "dead"
    | "held"
    | "failing"
    | "retrying"
    | "stuck"
    | "long_wait"
    | "mail"
    | "settings"
    | "disk"
    | "bug"
    | "process"
    | "memory"
    | "checkpoint"
    | "channel"
    | "hook"
    | "worktrees"
    | "overdue";
  /** What is the matter, and what to do about it. */
  text: string;
  /** `text` without the exhibits and the commands to type, where it has any that `actions` stand for. */
  matter?: string;
  /** What a person decides on, to be shown letter for letter. `label` is for a line, and `heading` for a block. */
  exhibits?: { label: string; heading: string; text: string }[];
  actions?: (Link | Button)[];
  /** The proposal, question, loop, task or request for a tool that it is about. */
  id?: string;
  /** A request's: the denied call, and the rule that would allow it. */
  tool?: string;
  command?: string;
  rule?: string;
  /** Set on a request from a session on a stranger's mail. */
  untrusted?: true;
  /** Of a denied call that no rule can allow. `tool.deny` dismisses it by this id. */
  denial?: string;
  /** A question's. */
  choices?: string[];
  /** Of a stuck loop's latest sessions. They also end `text`. */
  summaries?: string[];
  /** The session whose record says more. */
  session?: number;
}

/** Leads to the view that says more. */
export interface Link {
  label: string;
  view: "chat" | "loops" | "proposals" | "session" | "settings" | "tasks";
  id?: string;
}

/** A request that deals with the matter. */
export interface Button {
  /** A chat stores it with the button, and its first letter is the key in a terminal. */
  name: string;
  label: string;
  cmd: string;
  params: object;
  /** What a terminal asks first, since a key is easily hit. */
  question: string;
  /** For a button that takes a text, which is sent as `param`. */
  form?: { title: string; detail: string; confirm: string; label: string; param: string; required: boolean };
}

export interface Spent extends Cost {
  sessions: number;
  tokens: number | null;
}

/** 0 is no limit. */
export interface LimitsInfo {
  sessions_per_hour: number;
  sessions_per_day: number;
  cost_per_day: number;
  cost_per_month: number;
  cost_total: number;
  tokens_per_day: number;
  quota_share: number;
  stop_at: string | null;
}

export interface CostLimit {
  /** `cost_per_day`, `cost_per_month` or `cost_total`, which never resets. */
  key: string;
  scope: "shared" | "chamber" | "loop";
  loop: string | null;
  used_usd: number;
  limit_usd: number;
  resets_at: string | null;
}

export interface QuotaWindowInfo {
  provider: string | null;
  program: string;
  /** The CLI's own, such as `five_hour`. */
  name: string;
  /** From 0 to 1. */
  used: number;
  resets_at: string;
  /** It is used beyond `quota_share`, so the provider rests. */
  past_share: boolean;
}

export interface ChannelStatus {
  name: string;
  /** Outbox messages that it has yet to deliver. */
  waiting: number;
  /** The failure and its fix, while the channel is failing. */
  error: string | null;
  retry_at: string | null;
}
