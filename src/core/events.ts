import type { PutBack, SetAside } from "./cli-files.ts";
import type { FileChange } from "./file-change.ts";
import type { Access, LoopSpec } from "./settings.ts";
import type { Answering, Check, Condition, Job, MailRef, ProcessId, Reminder, Session } from "./state/run.ts";
import type { Exchange, Overrides } from "./state/state.ts";
import type { Backlog, Base, Round, Task, TaskFile } from "./state/task.ts";
import type { Cause, Denial, Failure, QuotaWindow, Todo, Tokens, Usage } from "./vocabulary.ts";

/** Wall time, and a count of milliseconds that stands still while the machine sleeps. */
export interface Clock {
  now: number;
  awakeMs: number;
}

/** What the shell sees in the folder and in the running session when it looks. */
export interface World {
  mail: MailView;
  /** Open todos that have a time; null when `todo.json` can't be read. */
  reminders: TimedTodo[] | null;
  agents: LiveAgent[];
  /** Only while tasks are on. */
  backlog?: Backlog;
  /** Set by `cryo tick`, which must come to an end: a loop on a clock gets one run. */
  oneRound: boolean;
}

export type TimedTodo = Reminder & Pick<Todo, "text" | "every" | "cron" | "say">;

/** When a running session was last heard from, how long its kind of agent may stay silent by default, and what it has used so far. */
export interface LiveAgent {
  session: number;
  heardAwakeMs: number;
  usualSilenceMs: number;
  usage?: Usage;
}

export interface WaitingMail {
  name: string;
  byPerson: boolean;
  /** It is for an untrusted session. */
  untrusted?: boolean;
}

/** All that the core decides about a session's start. The shell only carries it out. */
export interface Launch {
  session: Session;
  spec: LoopSpec;
  /** Null for a loop's shell command. */
  access: Access | null;
  /** Its working folder. */
  folder: string;
  /** For an agent that can cap its own cost. */
  budgetUsd: number | null;
  /** The messages that it may be given, in this order for as long as they fit, and the one that must fit. */
  mail: string[];
  urgent: string | null;
}

export interface MailView {
  /** The oldest whole messages of each kind of sender, more than a prompt can hold. Only a daemon lists them. */
  waiting?: WaitingMail[];
  /** Messages that are whole and wait for a session. */
  count: number;
  /** Those of them that are for untrusted sessions. No field below takes them in. */
  strangers?: { count: number; oldestAt: number };
  /** Changes whenever that set does. */
  digest: string;
  /** When the latest one came that is not cryo's own news. */
  newestAt: number | null;
  /** When a person's latest came, if any waits. */
  personAt?: number | null;
  /** The same, leaving out answers to one question, which close no other. */
  closesQuestionsAt?: number | null;
  /** A file that came before the waiting messages is still settling, and they wait for it until then at most. */
  heldUntilAt?: number | null;
  /** When the next file that may still be growing will have been quiet for long enough. */
  settlesAt: number | null;
}

/** Why the daemon ended a session. `dismiss` is the chat's cancel; `crash` means that an earlier daemon died. */
export type Ending =
  "timeout" | "stalled" | "grace" | "hopeless" | "budget" | "stop" | "abort" | "dismiss" | "interrupt" | "crash";

/** What an agent's own records say of its session. */
export interface Verdict {
  /** Never from what a tool or the model printed. */
  failure: Failure | null;
  /** This session's own figures. Where the CLI gives only running totals, they are unknown. */
  usage: Usage;
  /** The CLI's running totals for the conversation, earlier sessions included. */
  totals: Usage | null;
  /** What a killed process used may or may not be in the next one's totals. */
  totalsMayLag?: boolean;
  /** The part of those tokens that came after the CLI last said what they cost. */
  unpriced?: Tokens;
  /** The CLI made requests that it did not report. */
  usageIsPartial: boolean;
  /** The CLI's id for its conversation. */
  conversation: string | null;
  /** How large that conversation has grown, where the CLI says. */
  contextTokens?: number | null;
  /** It was to resume, and ended for no known cause before the model had said anything. */
  lostConversation?: boolean;
  /** Where the CLI says how much of its quota is used. */
  windows?: QuotaWindow[];
  denials: Denial[];
  /** The agent's closing words, where its output has any. */
  finalText: string | null;
}

export interface SessionEnd extends Verdict {
  exitCode: number | null;
  signal: string | null;
  ending: Ending | null;
  calledTools?: boolean;
  /** The lines that a person had given, and that the session took out of the memory. */
  lostOrders?: string[];
  /** The lines that a person saved in the plan during the session, and that are gone from it. */
  lostPlanLines?: string[];
  outputTail: string;
  /** The line of its whole output that says what went wrong, if anything did. */
  error?: string | null;
  setAside?: SetAside | null;
  putBack?: PutBack | null;
  /** Absent where the session was to have none. */
  checkpoint?: CheckpointResult | null;
}

/** What a session changed, or why that is not known. */
export type CheckpointResult =
  | { problem: string }
  | {
      filesChanged: number;
      /** The first of them, at least two. */
      paths: string[];
      /** Those that the session's tool calls don't account for. */
      byOthers?: string[];
      /** Git's `HEAD` is at another commit than before. */
      movedHead: boolean;
      /** The changes to `plan.md`, `cryo.toml` and `loops/`, if there are any. */
      settingsDiff: string | null;
      /** The files in that diff. */
      settings?: FileChange[];
      /** Set if files changed where the agent may write and no checkpoint reaches, or if that can't be told. */
      unstored?: "changed" | "unknown";
    };

export interface CheckResult {
  ok: boolean;
  exitCode: number | null;
  output: string;
  /** The command could not run, or ran out of time, so `ok` says nothing about what it checks. */
  broken: boolean;
  /** Why it failed, where that is not the command's own doing. */
  cause?: Cause;
  /** The line of its whole output that says what went wrong. */
  error?: string | null;
  /** cryo itself failed to run it, so nothing can be held against the agent. */
  ownFault?: true;
  /** From a fetch: where the ref is now, and the subscribed paths that changed on the way. */
  git?: { commit: string; paths: string[] };
  /** From a queue check. */
  openPrs?: number;
  /** From a task's check, unless cryo itself failed at it. */
  task?: TaskOutcome;
}

/** Where a kind needs words, for the agent or the user, they are the check's `output`. */
export type TaskOutcome = {
  work?: Partial<Pick<Task, "branch" | "base" | "commit" | "passedTree" | "settingsFiles" | "pullRequest" | "landed">>;
  /** `isNews` is false where it only found the base to be the one that failed before. */
  base?: Pick<Base, "tree" | "problem"> & { isNews: boolean };
  /** Why the base can't be merged into the target, or null if it can. */
  apart?: string | null;
  /** The subject under which the user is sent the `output`. */
  alert?: string;
  /** It was found on the target before any work on it began. */
  isOld?: boolean;
} & (
  | { kind: "ready" | "empty" | "passed" | "base fails" | "blocked" | "landed" }
  | { kind: "sent back"; by: Round["by"]; error?: string | null }
  // Of its pull request.
  | { kind: "open" | "closed" }
);

export interface HibernateRequest {
  wakeAt: number | null;
  idle: boolean;
  complete: boolean;
  until: Pick<Condition, "kind" | "text" | "everyMs"> | null;
  exitCode: number;
  summary: string | null;
  /** There was nothing to do or to tell. */
  quiet?: boolean;
}

/** Mail that a session has been given. */
export interface Delivery {
  given: MailRef[];
  exchanges: Exchange[];
  /** The one that replies will answer: a person's latest, or else the latest. */
  answering?: Answering | null;
}

export interface AgentMessage {
  text: string;
  /** Null for a reply, which takes the subject of what it answers. */
  subject: string | null;
  question: boolean;
  choices?: string[];
  /** Paths in the chamber, of files that are already in place. */
  attachments?: string[];
}

export type LoopVerb = "start" | "stop" | "pause" | "resume" | "run";

/** Sent for the running session. One that names another session is refused. */
export type AgentEvent = { session: number | null } & (
  | { type: "agent.hibernate"; request: HibernateRequest }
  | { type: "agent.note"; text: string }
  | ({ type: "agent.reply" } & AgentMessage)
  | { type: "agent.alert"; action: string; target: string; message: string }
  | ({ type: "agent.received" } & Delivery)
  | { type: "agent.usage"; usage: Usage }
  | { type: "agent.ticked" }
  | { type: "agent.progress"; text: string; done: number | null; of: number | null }
  | { type: "agent.verdict"; passed: boolean; text: string }
  | { type: "agent.job"; command: string }
  | { type: "job.stop"; id: string }
  | { type: "agent.propose"; id: string; title: string; steps: number; revises: string | null }
);

export type Event =
  | AgentEvent
  // From the shell
  | { type: "daemon.started"; byTick?: boolean; pid: number; folder?: string; nonce: string; overrides: Overrides }
  | { type: "daemon.stopping" }
  | { type: "daemon.stopped" }
  | { type: "daemon.bug"; message: string }
  | { type: "settings.loaded"; overrides: Overrides }
  | { type: "reconcile"; world: World }
  | { type: "written"; ids: string[] }
  | ({ type: "session.spawned"; session: number; process: ProcessId; instructions?: string[] } & Delivery)
  | ({ type: "session.acknowledged"; session: number; earlierAnswer?: string | null } & Delivery)
  | { type: "notes.imported"; notes: string[]; summary: string | null }
  | { type: "session.ended"; session: number; end: SessionEnd }
  | { type: "session.survived"; session: number; pids: number[] }
  | { type: "files.setAside"; setAside: SetAside }
  | { type: "check.spawned"; mark: string; process: ProcessId }
  | { type: "check.ended"; mark: string; result: CheckResult }
  | { type: "job.spawned"; id: string; process: ProcessId }
  | { type: "job.ended"; id: string; exitCode: number | null; output: string }
  | { type: "files.changed"; loop: string; paths: string[] }
  | { type: "condition.hinted" }
  | { type: "sessions.crowded_out"; keptFrom: number }
  // From a person
  | { type: "start" }
  | { type: "stop" }
  | { type: "tasks.wake" }
  | { type: "wake"; force: boolean; byAgent?: boolean }
  | { type: "pause"; all?: boolean }
  | { type: "resume"; all?: boolean }
  | { type: "abort"; ending: "abort" | "dismiss"; only?: number | null; withdraws?: string[] }
  | { type: "cancel" }
  | { type: "interrupt"; mail: string }
  | { type: "answer"; id: string; text: string; from: string }
  | { type: "network.ask"; mark: string; loop: string; host: string }
  | { type: "tool.allow"; id: string }
  | { type: "tool.deny"; id: string; reason: string | null }
  | { type: "tool.revoke"; id: string }
  | {
      type: "task.control";
      verb: "send" | "approve" | "retry" | "drop";
      id: string;
      /** What the backlog has of it. */
      file?: TaskFile;
      ended?: Task;
      text?: string;
      /** The one whose diff the person saw. */
      commit?: string;
    }
  | { type: "chat.clear" }
  | { type: "undo.begin"; session: number | null; redo: boolean }
  | { type: "undo.end"; note: string | null }
  | { type: "proposal.retry"; id: string }
  | { type: "proposal.dismiss"; id: string }
  | { type: "loop.control"; name: string; verb: LoopVerb; byAgent?: boolean }
  | { type: "hook.called"; loop: string; hook: string; id: string; file: string; trusted?: boolean }
  | { type: "proposal.approve"; id: string; approval: string }
  | { type: "proposal.reject"; id: string; reason: string | null }
  | { type: "proposal.revise"; id: string; feedback: string };

export type EventOf<Type extends Event["type"]> = Extract<Event, { type: Type }>;

/** Done once, after the state is saved, and never replayed. What must happen is a `Write` in the state instead. */
export type Effect =
  | { type: "log"; line: string }
  | { type: "desktop"; title: string; text: string }
  | { type: "session.spawn"; session: number; launch: Launch }
  | { type: "session.release"; session: number }
  | { type: "session.offer"; session: number; mail: string[] }
  | { type: "session.end"; session: number; ending: Ending }
  | { type: "check.start"; check: Check }
  | { type: "check.kill"; check: Check }
  | { type: "job.spawn"; job: Job }
  | { type: "job.release"; job: Job }
  | { type: "job.kill"; job: Job }
  | { type: "grant.spend"; id: string }
  /** Gives each of these todos its next time, or with none marks it done. It is repeated until `todo.json` shows that. */
  | { type: "todos.move"; moves: (Reminder & { nextAt: number | null })[] }
  | { type: "place.wanted" }
  | { type: "undo.recover" }
  | { type: "finish" }
  | { type: "exit" };
