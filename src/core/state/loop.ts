import * as v from "valibot";
import { HOLD_KINDS } from "../vocabulary.ts";
import {
  CheckStatusSchema,
  ConditionSchema,
  HookCallSchema,
  OwedSchema,
  ReminderSchema,
  RunRequestSchema,
} from "./run.ts";
import { blank, count, fileName, list, make, maybe, no, number, type Of, text, zero } from "./values.ts";

// What lasts from one run of a loop to the next. Main is a loop with triggers of its own.

export const PausedBySchema = maybe(v.picklist(["person", "abort", "stuck"]));

/** How a loop's latest run ended, or main's latest session. */
const LastResultSchema = v.object({
  passed: v.boolean(),
  endedAt: number,
  session: maybe(count),
  error: maybe(text),
  /** A stranger may have chosen the words of `error`. */
  untrusted: v.optional(v.boolean()),
});
export type LastResult = Of<typeof LastResultSchema>;

const DeadManSchema = v.object({
  action: text,
  target: text,
  message: text,
  /** Null while its loop has no wake by the clock and has not failed. */
  deadlineAt: maybe(number),
  /** When the first session since it was armed started, while that session may still end well. */
  chanceAt: maybe(number),
  hadChance: no,
});
export type DeadMan = Of<typeof DeadManSchema>;

/** Whether a loop may run. */
const HealthSchema = v.object({
  pausedBy: PausedBySchema,
  /** Those that count towards the circuit breaker. */
  consecutiveFailures: zero,
  tripped: no,
  /** Sessions in a row that made no progress. */
  stall: maybe(
    v.object({
      /** 0 after a resume, which starts a new count. The next prompt still tells the agent to change course. */
      sessions: count,
      /** Of the latest of them, each after its number. */
      summaries: list(text),
      /** There have been `stuck_after` of them, and the user has been told. */
      isStuck: no,
    }),
  ),
  lastResult: maybe(LastResultSchema),
  deadMan: maybe(DeadManSchema),
});
export type Health = Of<typeof HealthSchema>;

/** A conversation that an agent has stored, and can be asked to resume. */
const ConversationSchema = v.object({
  id: text,
  /** The provider, permissions and folder that it had. */
  setting: text,
  /** What its instructions were when it was last given them, each as a name and a digest. */
  instructions: list(text),
  session: count,
  endedAt: number,
  unfinished: maybe(v.picklist(["cut_short", "no_hibernate"])),
  owed: maybe(OwedSchema),
});
export type Conversation = Of<typeof ConversationSchema>;

/** What a loop carries from one session to the next. */
const RecallSchema = v.object({
  conversation: maybe(ConversationSchema),
  /** The start of the last thing that it sent. */
  lastMessage: maybe(text),
  /** Digests of its latest messages and summaries, by which a repeat is known. */
  said: list(text),
});
export type Recall = Of<typeof RecallSchema>;

export const MainSchema = v.object({
  /** `validating` is complete by the agent's word, until `validate` has judged it. */
  mode: v.picklist(["due", "waiting", "idle", "validating", "complete"]),
  /** When `mode` was set. */
  sinceAt: number,
  wakeAt: maybe(number),
  condition: maybe(ConditionSchema),
  /** A `cryo wake`. */
  request: maybe(v.object({ askedAt: number, force: v.boolean(), byPerson: v.optional(v.boolean()) })),
  /** What last kept a wake that had come from starting, so that its session is told the true cause. */
  heldWake: v.optional(v.object({ wakeAt: number, by: v.picklist(HOLD_KINDS) })),
  /** Sessions in a row whose wake was already due when the agent chose it. */
  eagerWakes: zero,
  reminded: list(ReminderSchema),
  /** Due todos that were posted as they are, since the agent was held. One that repeats is due again at `againAt`. */
  postedTodos: list(v.object({ ...ReminderSchema.entries, againAt: maybe(number) })),
  /** Mail that was given to a session which never answered it. */
  unanswered: list(text),
  /** The message of the latest `--interrupt`, for which the next prompt makes room. */
  urgent: maybe(text),
  /** How its sessions for mail from strangers stand. */
  strangers: v.optional(
    v.object({
      /** None starts before this. */
      dueAt: maybe(number),
      /** In a row. */
      failures: zero,
      /** The mail of one that failed, and how often the first of it has failed alone. */
      failed: list(text),
      tries: zero,
    }),
    {},
  ),
  ...HealthSchema.entries,
  ...RecallSchema.entries,
});
export type Main = Of<typeof MainSchema>;

export const LoopSchema = v.object({
  name: fileName,
  ...HealthSchema.entries,
  ...RecallSchema.entries,
  /** The trigger that `slotAt` and `commit` belong to. */
  triggerKey: blank,
  /** The zone that a cron line's `slotAt` was worked out in. */
  zoneKey: blank,
  complete: no,
  slotAt: maybe(number),
  request: maybe(RunRequestSchema),
  /** Deliveries that wait for a run each, oldest first. */
  hookCalls: list(HookCallSchema),
  /** Those of the latest calls, by which a repeat is known. */
  hookCallIds: list(text),
  /** Changed paths that no session has been told of. */
  changes: list(text),
  commit: maybe(v.pipe(text, v.regex(/^\w+$/))),
  /** The latest fetch of its git trigger, which times the next. */
  fetch: maybe(CheckStatusSchema),
  /** The latest `when` or pull-request count. */
  check: maybe(CheckStatusSchema),
  /** No run starts by itself before this. */
  restUntilAt: maybe(number),
  lastStartAt: maybe(number),
  lastError: maybe(text),
  lastSummary: maybe(text),
  runCount: zero,
  errorCount: zero,
});
export type Loop = Of<typeof LoopSchema>;

export function blankLoop(name: string): Loop {
  return make(LoopSchema, { name });
}
