import * as v from "valibot";
import { array, nullable, object, picklist } from "valibot";
import { TRIGGERS } from "../../../core/vocabulary.ts";
import {
  condition,
  count,
  fileName,
  mailRefs,
  maybeNumber,
  maybeText,
  newText,
  no,
  number,
  processId,
  reminders,
  text,
  texts,
  usage,
  yesNo,
} from "./values.ts";

const answering = nullable(object({ name: text, subject: text, byPerson: yesNo }));

export const recall = {
  conversation: v.optional(
    nullable(
      object({
        id: text,
        setting: text,
        instructions: v.optional(texts, () => []),
        session: count,
        endedAt: number,
        unfinished: nullable(picklist(["cut_short", "no_hibernate"])),
        owed: nullable(object({ given: mailRefs, reminders, replied: yesNo, answering, usedWake: v.optional(yesNo) })),
      }),
    ),
    null,
  ),
  lastMessage: newText,
  said: v.optional(texts, () => []),
};

export const session = object({
  number: count,
  loop: fileName,
  trigger: picklist(TRIGGERS),
  agent: maybeText,
  provider: text,
  mark: fileName,
  startedAt: number,
  startedAwakeMs: number,
  missedAt: maybeNumber,
  usedWake: v.optional(yesNo),
  process: processId,
  survivors: v.optional(array(count), []),
  mailDigest: text,
  resumes: v.optional(nullable(object({ id: text, why: picklist(["mail", "cut_short", "no_hibernate"]) })), null),
  setting: v.optional(text, ""),
  instructions: v.optional(texts, () => []),
  reservedUsd: v.optional(number, 0),
  usageAwakeMs: v.optional(number, 0),
  offeredDigest: v.optional(text, ""),
  given: mailRefs,
  promptedCount: v.optional(count, 0),
  withdrawn: v.optional(texts, []),
  answering: v.optional(answering, null),
  reminders,
  notes: texts,
  replied: yesNo,
  replies: v.optional(array(fileName), []),
  checkpointed: no,
  armedAlert: yesNo,
  forced: no,
  progressed: no,
  grants: v.optional(array(object({ id: text, rule: text, onceFor: maybeText })), []),
  usage,
  hibernate: nullable(
    object({
      acceptedAt: number,
      acceptedAwakeMs: number,
      mode: picklist(["waiting", "idle", "complete"]),
      wakeAt: maybeNumber,
      condition,
      exitCode: count,
      summary: maybeText,
      givenCount: count,
      quiet: no,
      answered: no,
    }),
  ),
});
