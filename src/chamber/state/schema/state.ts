import * as v from "valibot";
import { array, nullable, object, picklist } from "valibot";
import type { Proposal } from "../../../core/state/approvals.ts";
import { CHECK_KINDS } from "../../../core/state/processes.ts";
import type { Charged } from "../../../core/state/providers.ts";
import type { State } from "../../../core/state/state.ts";
import type { Pending } from "../../../core/state/writes.ts";
import { CAUSES, MAIN, PROPOSAL_STATUSES } from "../../../core/vocabulary.ts";
import { health, hookCall, loop, main } from "./loops.ts";
import { session } from "./session.ts";
import {
  count,
  fileName,
  mailRefs,
  maybeNumber,
  maybeText,
  newText,
  no,
  number,
  processId,
  record,
  text,
  texts,
  usage,
  yesNo,
} from "./values.ts";

const letter = object({ from: text, subject: text, body: text, fields: v.record(text, text) });
const write = v.variant("type", [
  object({ type: v.literal("post"), box: picklist(["inbox", "outbox"]), letter }),
  object({ type: v.literal("archive"), files: mailRefs }),
  object({ type: v.literal("record"), record }),
  object({ type: v.literal("report"), sinceAt: number }),
  object({ type: v.literal("spend"), costUsd: number }),
]);

export const PendingSchema: v.GenericSchema<unknown, Pending[]> = array(
  object({ id: fileName, decidedAt: number, orderAt: number, write }),
);

export const ProposalsSchema: v.GenericSchema<unknown, Proposal[]> = array(
  object({
    id: fileName,
    title: text,
    status: picklist(PROPOSAL_STATUSES),
    stepsDone: count,
    approval: newText,
    pausedBy: v.optional(health.pausedBy, null),
    awaitsUser: no,
    wasStopped: no,
    revisionMail: newText,
    note: maybeText,
  }),
);

const questions = array(object({ id: text, text, choices: texts, askedAt: number, file: maybeText }));

/** What a cancel keeps of the conversation. */
export const ChatSchema = object({ questions, questionNumber: count, clearedAt: maybeNumber });

export const ToolsSchema: v.GenericSchema<unknown, State["tools"]> = object({
  requests: array(
    object({
      id: fileName,
      tool: text,
      command: text,
      rule: text,
      loop: text,
      status: picklist(["open", "allowed", "denied", "spent"]),
      reason: maybeText,
      hookCalls: v.optional(array(hookCall), () => []),
      others: v.optional(array(object({ loop: text, hookCalls: array(hookCall) })), () => []),
      takeUpAt: v.optional(maybeNumber, null),
    }),
  ),
  number: count,
  denialNumber: v.optional(count, 0),
});

export const ChargedSchema: v.GenericSchema<unknown, Charged[]> = array(object({ conversation: text, totals: usage }));

export const StateSchema: v.GenericSchema<unknown, State> = object({
  sessionNumber: count,
  pid: nullable(count),
  folder: newText,
  startedAt: number,
  byTick: no,
  nonce: fileName,
  sequence: count,
  overrides: object({ agent: maybeText, maxRetries: nullable(count), maxSessionDuration: maybeNumber }),
  paused: yesNo,
  pausedWithAll: no,
  session: nullable(session),
  undoing: no,
  checkpointProblem: newText,
  mailWentLast: yesNo,
  main,
  loops: array(loop),
  checks: array(
    object({
      mark: fileName,
      loop: fileName,
      kind: picklist(CHECK_KINDS),
      process: v.optional(processId, null),
      doomed: yesNo,
    }),
  ),
  jobs: array(object({ id: fileName, command: text, mark: fileName, startedAt: number, process: processId })),
  jobNumber: count,
  proposals: ProposalsSchema,
  tools: v.optional(ToolsSchema, { requests: [], number: 0 }),
  providers: object({
    index: count,
    current: maybeText,
    tried: texts,
    liftedAt: v.optional(maybeNumber, null),
    windows: v.optional(
      array(object({ provider: text, program: text, name: text, used: number, resetAt: number })),
      [],
    ),
    rests: array(
      object({
        provider: text,
        program: newText,
        cause: picklist(CAUSES),
        untilAt: number,
        staleResets: count,
      }),
    ),
  }),
  spend: object({
    hours: array(object({ startAt: number, source: text, sessions: count })),
    loops: v.optional(array(object({ loop: text, day: text, costUsd: number })), []),
    days: array(object({ day: text, sessions: count, tokens: maybeNumber, costUsd: maybeNumber })),
  }),
  charged: v.optional(ChargedSchema, []),
  report: object({ schedule: text, dueAt: maybeNumber, lastAt: maybeNumber }),
  noticed: array(object({ key: text, quietUntilAt: maybeNumber })),
  memory: object({
    summary: maybeText,
    notes: array(object({ text, count })),
    exchanges: array(object({ from: text, text, file: maybeText, sent: v.optional(text) })),
    questions,
    questionNumber: count,
    denials: array(
      object({
        call: text,
        fix: text,
        id: newText,
        loop: v.optional(text, MAIN),
        access: v.optional(text, ""),
        isDismissed: no,
      }),
    ),
    clearedAt: maybeNumber,
    undone: v.optional(texts, []),
  }),
  pending: PendingSchema,
  lastOrderAt: number,
});
