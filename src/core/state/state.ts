import * as v from "valibot";
import { CAUSES, MAIN, PROPOSAL_STATUSES } from "../vocabulary.ts";
import type { Loop } from "./loop.ts";
import { LoopSchema, MainSchema, PausedBySchema } from "./loop.ts";
import type { Marked, Run, Session } from "./run.ts";
import { CheckSchema, HookCallSchema, JobSchema, MailRefSchema, RunSchema } from "./run.ts";
import { BacklogSchema, TaskSchema } from "./task.ts";
import {
  blank,
  cost,
  count,
  fileName,
  list,
  make,
  maybe,
  no,
  number,
  type Of,
  RecordSchema,
  text,
  UsageSchema,
  zero,
} from "./values.ts";

const ProposalSchema = v.object({
  id: fileName,
  title: text,
  status: v.picklist(PROPOSAL_STATUSES),
  /** How many of its steps have passed. */
  stepsDone: count,
  /** The hash of the approved copy. Null until then, and for one approved before hashes were kept. */
  approval: maybe(text),
  /** A pause of one step holds the next too. */
  pausedBy: PausedBySchema,
  /** It has failed, and the user has yet to retry, revise or dismiss it. */
  awaitsUser: no,
  /** It was rejected after its current step had begun. */
  wasStopped: no,
  /** The id of the mail that asks for its revision. */
  revisionMail: maybe(text),
  /** The line that ends the note of a failed plan, with the session and its error. */
  verdict: maybe(text),
  note: maybe(text),
});
export type Proposal = Of<typeof ProposalSchema>;

/** A loop that was denied a call, with the deliveries whose runs were. They run again once it is allowed. */
const AskerSchema = v.object({ loop: text, hookCalls: list(HookCallSchema), untrusted: no });
export type Asker = Of<typeof AskerSchema>;

/** A denied call, for a person to decide. */
const ToolRequestSchema = v.object({
  id: fileName,
  tool: text,
  command: text,
  rule: text,
  ...AskerSchema.entries,
  /** The loops that asked for the same rule later. */
  others: list(AskerSchema),
  /** `spent` was allowed once, and that session has run. */
  status: v.picklist(["open", "allowed", "denied", "spent"]),
  reason: maybe(text),
  /** It has been allowed, and its work is taken up at this time, or once its loop has no open request. */
  takeUpAt: maybe(number),
});
export type ToolRequest = Of<typeof ToolRequestSchema>;

const RestSchema = v.object({
  provider: text,
  /** The agent program that it holds, or for a missing model the whole command line. Null holds them all. */
  program: maybe(text),
  cause: v.picklist(CAUSES),
  untilAt: number,
  /** Refusals in a row that gave no time to wait for: their reset had passed, or they may have been a throttle. */
  staleResets: count,
});
export type Rest = Of<typeof RestSchema>;

const ProviderWindowSchema = v.object({ provider: text, program: text, name: text, used: number, resetAt: number });
export type ProviderWindow = Of<typeof ProviderWindowSchema>;

const ProvidersSchema = v.object({
  /** Where the search for a usable provider starts. */
  index: zero,
  /** The one last announced in the log. */
  current: maybe(text),
  rests: list(RestSchema),
  windows: list(ProviderWindowSchema),
  /** When a person last lifted the rests for keys. Those that other chambers found earlier are lifted here too. */
  liftedAt: maybe(number),
});
export type Providers = Of<typeof ProvidersSchema>;

const SpendSchema = v.object({
  hours: list(v.object({ startAt: number, source: text, sessions: count })),
  days: list(v.object({ day: text, sessions: count, tokens: maybe(number), ...cost })),
  /** Of the whole job. A file that lacks it takes it from the history. */
  total: maybe(v.object(cost)),
  /** Each loop's cost on the latest day. */
  loops: list(v.object({ loop: text, day: text, costUsd: number })),
});
export type Spend = Of<typeof SpendSchema>;
export type DaySpend = Spend["days"][number];

/** What the next prompt and `cryo status` recall. Each list is bounded. */
export const MemorySchema = v.object({
  summary: maybe(text),
  progress: maybe(v.object({ text, done: maybe(count), of: maybe(count), setAt: number })),
  /** Each with how often it was left. */
  notes: list(v.object({ text, count })),
  /** `file` is the inbox file of mail that came in, and `sent` the outbox file of what the agent sent. */
  exchanges: list(v.object({ from: text, text, file: maybe(text), sent: v.optional(text) })),
  /** `task` is the loop of the task that asked, and so gets the answer. */
  questions: list(
    v.object({ id: text, text, choices: list(text), askedAt: number, file: maybe(text), task: v.optional(text) }),
  ),
  questionNumber: zero,
  /** One that became a request has no id, and stays until its loop's next session. Any other stays until it is dismissed or allowed. */
  denials: list(
    v.object({
      id: maybe(text),
      call: text,
      fix: text,
      loop: v.optional(text, MAIN),
      /** A digest of what its loop was allowed at the time. */
      access: blank,
      isDismissed: no,
      untrusted: no,
    }),
  ),
  /** What untrusted sessions have left. */
  leftovers: list(v.object({ loop: text, kind: v.picklist(["summary", "note", "message"]), text, leftAt: number })),
  clearedAt: maybe(number),
  /** What a person has undone since main last hibernated. */
  undone: list(text),
});
export type Memory = Of<typeof MemorySchema>;
export type Leftover = Memory["leftovers"][number];
export type Note = Memory["notes"][number];
export type Exchange = Memory["exchanges"][number];
export type Question = Memory["questions"][number];

/** `fields` is further front matter. */
const LetterSchema = v.object({ from: text, subject: text, body: text, fields: v.record(text, text) });
export type Letter = Of<typeof LetterSchema>;

/** A write that must happen, and is safe to repeat. */
const WriteSchema = v.variant("type", [
  v.object({ type: v.literal("post"), box: v.picklist(["inbox", "outbox"]), letter: LetterSchema }),
  v.object({ type: v.literal("archive"), files: v.array(MailRefSchema) }),
  v.object({ type: v.literal("record"), record: RecordSchema }),
  v.object({ type: v.literal("report"), sinceAt: number }),
  v.object({ type: v.literal("task"), task: TaskSchema }),
  // Adds a session's cost to what all chambers have spent.
  v.object({ type: v.literal("spend"), costUsd: number }),
]);
export type Write = Of<typeof WriteSchema>;

/** `orderAt` is like `decidedAt`, but always later than the write before, so that file names sort in order. */
const PendingSchema = v.object({ id: fileName, decidedAt: number, orderAt: number, write: WriteSchema });
export type Pending = Of<typeof PendingSchema>;

/** Flags of `cryo start` that replace a setting until `cryo cancel`. */
const OverridesSchema = v.object({ agent: maybe(text), maxRetries: maybe(count), maxSessionDuration: maybe(number) });
export type Overrides = Of<typeof OverridesSchema>;
export const NO_OVERRIDES: Overrides = make(OverridesSchema, {});

/**
 * All that `timer.json` holds. Every field whose name ends in `At` is a moment, in epoch milliseconds. A field whose loss
 * would lose work or lift a limit has no default, so that a file without it counts as damaged.
 */
export const StateSchema = v.object({
  sessionNumber: count,
  pid: maybe(count),
  /** The device and inode of the folder in which the processes below were started. A copy's differ. */
  folder: maybe(text),
  /** When the latest daemon started. */
  startedAt: number,
  /** The latest daemon was `cryo tick`, so none is expected between ticks. */
  byTick: no,
  /** Random for each daemon. With `sequence`, it makes ids that never repeat. */
  nonce: v.optional(fileName, "0"),
  sequence: zero,
  overrides: v.optional(OverridesSchema, {}),
  paused: v.boolean(),
  /** The pause came from `pause --all` alone, so `resume --all` may lift it. */
  pausedWithAll: no,
  /** An undo has the chamber. */
  undoing: no,
  /** Why the latest session that should have had a checkpoint has none. */
  checkpointProblem: maybe(text),
  /** Set by a mail session, so that a loop gets the next turn. */
  mailWentLast: no,
  main: MainSchema,
  loops: v.array(LoopSchema),
  runs: v.array(RunSchema),
  checks: v.array(CheckSchema),
  jobs: v.array(JobSchema),
  jobNumber: zero,
  proposals: v.array(ProposalSchema),
  backlog: v.optional(BacklogSchema, {}),
  tools: v.optional(v.object({ requests: list(ToolRequestSchema), number: zero, denialNumber: zero }), {}),
  providers: ProvidersSchema,
  spend: SpendSchema,
  /** What the latest conversations have been charged, for CLIs that report running totals. */
  charged: list(v.object({ conversation: text, totals: UsageSchema })),
  report: v.object({ schedule: blank, dueAt: maybe(number), lastAt: maybe(number) }),
  /** Alerts already raised, which stay quiet until `quietUntilAt` or until their cause is gone. */
  noticed: list(v.object({ key: text, quietUntilAt: maybe(number) })),
  memory: MemorySchema,
  /** Writes that were decided and may not be on disk yet. They are repeated until they are. */
  pending: v.array(PendingSchema),
  lastOrderAt: v.optional(number, 0),
});
export type State = Of<typeof StateSchema>;

export function initialState(now: number): State {
  const empty = { loops: [], runs: [], checks: [], jobs: [], proposals: [], pending: [] };
  const groups = { main: { mode: "due", sinceAt: now }, providers: {}, spend: {}, report: {}, memory: {} } as const;
  return make(StateSchema, { sessionNumber: 0, startedAt: now, paused: false, ...empty, ...groups });
}

export function loopOf({ loops }: State, name: string): Loop | undefined {
  return loops.find((loop) => loop.name === name);
}

export function runOf({ runs }: State, loop: string): Run | undefined {
  return runs.find((run) => run.loop === loop);
}

/** The running sessions, oldest first. */
export function sessionsOf({ runs }: State): Session[] {
  return runs.flatMap(({ session }) => session ?? []).sort((a, b) => a.number - b.number);
}

export function sessionOf(state: State, loop: string): Session | null {
  return runOf(state, loop)?.session ?? null;
}

export function findSession(state: State, number: number | null): Session | null {
  return state.runs.find(({ session }) => session?.number === number)?.session ?? null;
}

/** The one that is meant where none is named: main's, or else the oldest. */
export function currentSession(state: State): Session | null {
  return sessionOf(state, MAIN) ?? sessionsOf(state)[0] ?? null;
}

/** Everything that has processes. Only jobs outlive their daemon. */
export function markedIn(state: State, jobs: "with jobs" | "without jobs"): Marked[] {
  return [...sessionsOf(state), ...state.checks, ...(jobs === "with jobs" ? state.jobs : [])];
}

/** The state was copied from another folder, whose processes are not this chamber's to wait for or to signal. */
export function disownProcesses(state: State): void {
  Object.assign(state, { pid: null, folder: null });
  for (const [index, marked] of markedIn(state, "with jobs").entries())
    Object.assign(marked, { mark: `copied-${index}`, process: null });
}
