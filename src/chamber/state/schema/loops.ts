import * as v from "valibot";
import { array, nullable, object, picklist } from "valibot";
import { STAGES } from "../../../core/state/loop.ts";
import { HOLD_KINDS } from "../../../core/state/main.ts";
import { CAUSES, TRIGGERS } from "../../../core/vocabulary.ts";
import { recall } from "./session.ts";
import {
  check,
  condition,
  count,
  fileName,
  maybeNumber,
  maybeText,
  newText,
  no,
  number,
  record,
  reminders,
  text,
  texts,
  yesNo,
} from "./values.ts";

const runRequest = {
  dueAt: number,
  trigger: picklist(TRIGGERS),
  byPerson: v.optional(yesNo),
  context: maybeText,
  chain: object({ loops: texts, laps: count }),
};

export const health = {
  pausedBy: nullable(picklist(["person", "abort", "stuck"])),
  consecutiveFailures: count,
  tripped: yesNo,
  stall: v.optional(nullable(object({ sessions: count, summaries: texts, isStuck: yesNo })), null),
  lastResult: v.optional(
    nullable(object({ passed: yesNo, endedAt: number, session: nullable(count), error: maybeText })),
    null,
  ),
  deadMan: nullable(
    object({
      action: text,
      target: text,
      message: text,
      deadlineAt: maybeNumber,
      chanceAt: maybeNumber,
      hadChance: yesNo,
    }),
  ),
};

export const main = object({
  mode: picklist(["due", "waiting", "idle", "validating", "complete"]),
  validation: v.optional(nullable(object({ record, dueAt: number })), null),
  sinceAt: number,
  wakeAt: maybeNumber,
  condition,
  request: nullable(object({ askedAt: number, force: yesNo, byPerson: v.optional(yesNo) })),
  heldWake: v.optional(object({ wakeAt: number, by: picklist(HOLD_KINDS) })),
  eagerWakes: count,
  reminded: reminders,
  retryCount: count,
  retry: nullable(
    object({
      failedAt: number,
      dueAt: number,
      reason: text,
      forgotToHibernate: yesNo,
      feedback: v.optional(text),
      mailDigest: text,
    }),
  ),
  unanswered: texts,
  urgent: newText,
  ...health,
  ...recall,
});

export const hookCall = object({
  hook: fileName,
  file: v.pipe(text, v.regex(/^messages\/attachments\/(hooks\/)?[^/\0]+$/)),
  receivedAt: number,
});

const run = object({
  ...runRequest,
  hookCall: v.optional(nullable(hookCall), null),
  stage: picklist(STAGES),
  retries: count,
  outages: v.optional(count, 0),
  iteration: count,
  session: v.optional(nullable(count), null),
  branchNumber: nullable(count),
  changes: texts,
  whenOutput: maybeText,
  feedback: maybeText,
  summary: maybeText,
  summaryIsChat: no,
  endsLoop: yesNo,
  delivery: newText,
  record: nullable(record),
  result: nullable(
    object({
      outcome: picklist(["ok", "failed", "dropped"]),
      cause: nullable(picklist(CAUSES)),
      detail: text,
      error: v.optional(maybeText),
    }),
  ),
});

export const loop = object({
  name: fileName,
  ...health,
  ...recall,
  triggerKey: text,
  zoneKey: text,
  complete: yesNo,
  slotAt: maybeNumber,
  request: nullable(object(runRequest)),
  hookCalls: v.optional(array(hookCall), () => []),
  hookCallIds: v.optional(texts, () => []),
  changes: texts,
  commit: nullable(v.pipe(text, v.regex(/^\w+$/))),
  fetch: check,
  check,
  run: nullable(run),
  restUntilAt: maybeNumber,
  lastStartAt: maybeNumber,
  lastError: maybeText,
  lastSummary: maybeText,
  runCount: count,
  errorCount: count,
});
