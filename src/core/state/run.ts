import * as v from "valibot";
import { noUsage } from "../usage.ts";
import { CAUSES, TRIGGERS } from "../vocabulary.ts";
import { VerdictSchema } from "./task.ts";
import {
  blank,
  count,
  fileName,
  list,
  maybe,
  no,
  number,
  type Of,
  RecordSchema,
  text,
  UsageSchema,
  zero,
} from "./values.ts";

// The work in hand: runs with their sessions, checks and jobs.

const ProcessSchema = v.object({
  pid: count,
  /** The boot and start time, which tell this process from a later one with its pid. */
  birth: text,
});
export type ProcessId = Of<typeof ProcessSchema>;

/** How all the processes of a session, a check or a job are found again. */
const processes = {
  /** Their `CRYO_RUN`. */
  mark: fileName,
  /** The first of them, which leads their group. Null until it waits at its gate. */
  process: maybe(ProcessSchema),
};
export type Marked = Of<v.ObjectSchema<typeof processes, undefined>>;

/** An inbox file. The stamp changes when the file does. */
export const MailRefSchema = v.object({ name: fileName, stamp: text });
export type MailRef = Of<typeof MailRefSchema>;

export function mailKey({ name, stamp }: { name: string; stamp?: string }): string {
  return `${name}/${stamp}`;
}

/** A todo at one of its due times. */
export const ReminderSchema = v.object({ id: number, dueAt: number });
export type Reminder = Of<typeof ReminderSchema>;

const AnsweringSchema = v.object({ name: text, subject: text, byPerson: v.boolean() });
export type Answering = Of<typeof AnsweringSchema>;

/** The latest result of something that is checked again and again. */
export const CheckStatusSchema = v.object({
  checkedAt: number,
  ok: v.boolean(),
  exitCode: maybe(number),
  output: text,
  failures: count,
});
export type CheckStatus = Of<typeof CheckStatusSchema>;

export const ConditionSchema = v.object({
  kind: v.picklist(["file", "command"]),
  /** The glob or the command. */
  text,
  everyMs: count,
  /** Files count as changed from this moment, the start of the session that set the condition. */
  sinceAt: number,
  check: maybe(CheckStatusSchema),
  metAt: maybe(number),
  /** The user has been told that it is a long wait. */
  isLong: v.optional(v.boolean()),
});
export type Condition = Of<typeof ConditionSchema>;

const HibernateSchema = v.object({
  acceptedAt: number,
  acceptedAwakeMs: number,
  mode: v.picklist(["waiting", "idle", "complete"]),
  wakeAt: maybe(number),
  condition: maybe(ConditionSchema),
  exitCode: count,
  summary: maybe(text),
  /** How much of `given` the agent had when it hibernated. Later mail is archived only once it is answered. */
  givenCount: count,
  /** That mail had its reply when more was given, which cleared `replied`. */
  answered: no,
  quiet: no,
});
export type Hibernate = Of<typeof HibernateSchema>;

/** What a session was given and has yet to close. One that is asked only to hibernate takes it over from its forerunner. */
export const OwedSchema = v.object({
  given: list(MailRefSchema),
  reminders: list(ReminderSchema),
  answering: maybe(AnsweringSchema),
  /** It has sent something since it was last given mail. */
  replied: no,
  /** Whether the forerunner did the work of main's wake. */
  usedWake: v.optional(v.boolean()),
});

export const SessionSchema = v.object({
  number: count,
  loop: fileName,
  trigger: v.picklist(TRIGGERS),
  ...processes,
  /** The pids that could not be ended. While any lives the session goes on, and keeps its folder. */
  survivors: list(count),
  startedAt: number,
  startedAwakeMs: number,
  /** The scheduled wake that this session is much too late for. */
  missedAt: maybe(number),
  /** `wake --force` started it, so no limit ends it. */
  forced: no,

  /** It works on what a stranger wrote, so it has no grant or secret, and may change nothing that later sessions obey. */
  untrusted: no,
  /** The command line; null when the loop runs a shell command. */
  agent: maybe(text),
  provider: blank,
  /** cryo can read what its agent does and says, and can ask it to resume. */
  isKnown: no,
  isAcp: no,
  isSandboxed: no,
  /** Its agent stops by itself at the cost that it is told. */
  capsCost: no,
  /** The files are recorded before and after it. */
  checkpointed: no,
  /** The rules that a person has allowed it beyond the settings. */
  grants: list(v.object({ id: text, rule: text, onceFor: maybe(text) })),
  /** What it may cost, which no other session can have meanwhile. 0 with no cost limit. */
  reservedUsd: v.optional(number, 0),

  /** The conversation that it takes up, and why. */
  resumes: maybe(v.object({ id: text, why: v.picklist(["mail", "task", "cut_short", "no_hibernate"]) })),
  /** What its conversation's `setting` and `instructions` will be. */
  setting: blank,
  instructions: list(text),

  ...OwedSchema.entries,
  /** The inbox when it started, and as it was last offered to the running agent. */
  mailDigest: blank,
  offeredDigest: blank,
  /** How much of `given` came with the prompt. */
  promptedCount: zero,
  /** The names in `given` that their sender took back by cancelling the session. */
  withdrawn: list(text),

  /** The id of its task. It may be that task's review, which ends with a verdict. */
  task: maybe(text),
  isReview: no,
  verdict: maybe(VerdictSchema),

  notes: list(text),
  replies: list(fileName),
  armedAlert: no,
  /** It has done a todo, started a job or sent something new. */
  progressed: no,
  /** What `cryo-agent usage` has reported, and when it last did. */
  usage: v.optional(UsageSchema, noUsage),
  usageAwakeMs: v.optional(number, 0),
  hibernate: maybe(HibernateSchema),
});
export type Session = Of<typeof SessionSchema>;

export const RunRequestSchema = v.object({
  dueAt: number,
  trigger: v.picklist(TRIGGERS),
  /** A person asked for it. */
  byPerson: v.optional(v.boolean()),
  /** What the run is told about its cause. */
  context: maybe(text),
  /** The loops that a chain came through on this lap, and how often it has gone round. */
  chain: v.optional(v.object({ loops: list(text), laps: zero }), {}),
});
export type RunRequest = Of<typeof RunRequestSchema>;

export const MAX_HOOK_CALLS = 100;

export const HookCallSchema = v.object({
  hook: fileName,
  /** The attachment that holds its body. */
  file: v.pipe(text, v.regex(/^messages\/attachments\/(hooks\/)?[^/\0]+$/)),
  receivedAt: number,
  /** Its hook was added as trusted. */
  trusted: no,
});
export type HookCall = Of<typeof HookCallSchema>;

export const STAGES = [
  "queue",
  "when",
  "prepare",
  "session",
  "validate",
  "review",
  "approve",
  "land",
  "publish",
  "cleanup",
] as const;
export type Stage = (typeof STAGES)[number];

const RunResultSchema = v.object({
  outcome: v.picklist(["ok", "failed", "dropped"]),
  cause: maybe(v.picklist(CAUSES)),
  detail: text,
  /** The one line of `detail` that says what went wrong, where that is known. */
  error: v.optional(v.nullable(text)),
});
export type RunResult = Of<typeof RunResultSchema>;

/** One piece of a loop's work, from its trigger through every retry and iteration to its end. */
export const RunSchema = v.object({
  /** A loop has one run at a time, so this is also the run's id. */
  loop: fileName,
  ...RunRequestSchema.entries,
  hookCall: maybe(HookCallSchema),
  stage: v.optional(v.picklist(STAGES), "session"),
  /** With the loop's name, it names the run's worktree and branch. Null while it works in the chamber's folder. */
  branchNumber: maybe(count),
  session: maybe(SessionSchema),
  /** The number of its latest session, which `validate` and `publish` belong to. */
  lastSession: maybe(count),

  retries: zero,
  iteration: v.optional(count, 1),
  /** The providers that have failed it in this round of rotation. */
  tried: list(text),
  /** Why it has to try again. `mailDigest` is the inbox that the failed session started with, so any other holds new mail. */
  setback: maybe(v.object({ failedAt: number, reason: text, forgotToHibernate: no, mailDigest: blank })),
  /** What the next session is told to put right. */
  feedback: maybe(text),

  changes: list(text),
  whenOutput: maybe(text),
  summary: maybe(text),
  /** The agent gave no summary, so that is only the last thing that it said. */
  summaryIsChat: no,
  endsLoop: no,
  /** What `deliver` will post. Null once the agent has sent something itself, or asked for quiet. */
  delivery: maybe(text),
  /** The last session's line of history, held until `validate` has judged it. */
  record: maybe(RecordSchema),
  /** Set once only the clean-up is left. */
  result: maybe(RunResultSchema),
});
export type Run = Of<typeof RunSchema>;

/** A command that the daemon runs outside any session. */
export const CheckSchema = v.object({
  ...processes,
  loop: fileName,
  kind: v.picklist(["until", "fetch", "queue", "when", "prepare", "validate", "land", "publish", "cleanup"]),
  /** The working folder that it runs in. */
  folder: blank,
  /** It is being killed, and its result will be ignored. */
  doomed: no,
});
export type Check = Of<typeof CheckSchema>;
export type CheckKind = Check["kind"];

export const JobSchema = v.object({ ...processes, id: fileName, command: text, startedAt: number });
export type Job = Of<typeof JobSchema>;
