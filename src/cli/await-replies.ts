import { join } from "node:path";
import type { Chamber } from "../app/chamber.ts";
import { readHistory } from "../chamber/history.ts";
import { listBox } from "../chamber/mail/boxes.ts";
import { timeInName } from "../chamber/mail/names.ts";
import { readListed } from "../chamber/mail/read.ts";
import { archiveOf } from "../chamber/paths.ts";
import { CryoError } from "../core/errors.ts";
import type { Message, Phase } from "../core/vocabulary.ts";
import type { Status } from "../protocol/status.ts";
import { statOf } from "../system/files.ts";
import { followUntil } from "./follow.ts";
import { warn } from "./output.ts";

/** Long enough for a restart. */
const ABSENCE_MS = 10_000;
/** Messages of one moment are spread a millisecond apart, to keep their order. */
const SPREAD_MS = 10;
const HOLD_UPS: Phase[] = ["backoff", "held", "paused"];

/** Waits until a session has dealt with the inbox file `name`, and returns what it sent. Any hold-up gets a warning. */
export function awaitReplies(chamber: Chamber, name: string): Promise<Message[]> {
  let absence: NodeJS.Timeout | undefined;
  let lastPhase: Phase | undefined;
  return new Promise<Message[]>((resolve, reject) => {
    const giveUp = (): void =>
      reject(
        new CryoError(
          "no_daemon",
          "The daemon stopped before the agent answered. The message is kept, and `cryo start` delivers it.",
        ),
      );
    const consider = (status: Status): Message[] | undefined => {
      const replies = repliesTo(chamber, name, status);
      if (replies) return replies;
      if (!status.current) requireMessage(chamber, name);
      if (status.running) absence = void clearTimeout(absence);
      else absence ??= setTimeout(giveUp, ABSENCE_MS);
      if (HOLD_UPS.includes(status.phase) && status.phase !== lastPhase) warn(`Still waiting. ${status.reason}`);
      if (status.phase !== "running") lastPhase = status.phase;
      return undefined;
    };
    followUntil(chamber.paths, (event) => (event.event === "status" ? consider(event) : undefined)).then(
      resolve,
      reject,
    );
  }).finally(() => clearTimeout(absence));
}

/** Null while the message waits. A session's record is written last, so its replies are there once the record is. */
function repliesTo({ paths, zone }: Chamber, name: string, { current }: Status): Message[] | null {
  if (statOf(join(paths.inbox, name))) return null;
  const sentAt = timeInName(name) ?? 0;
  const given = readHistory(paths, { sinceAt: sentAt }).filter(({ messages }) => messages.includes(name));
  const [first, last] = [given[0], given.at(-1)];
  if (!first || !last) return null;
  const fromAt = Math.max(sentAt, Date.parse(first.started_at));
  const untilAt = Date.parse(last.ended_at) + SPREAD_MS;
  const posted = listBox(paths, paths.outbox, { afterAt: fromAt - 1 })
    .filter(({ at }) => at >= fromAt && at <= untilAt)
    .flatMap((listed) => readListed(paths.outbox, listed, zone) ?? []);
  const replies = answersTo(
    name,
    last.messages,
    posted.filter(({ from, fields }) => from === "agent" && !fields.loop),
  );
  if (last.outcome === "ok") return replies;
  const cancelled = posted.filter(({ from, fields }) => from === "cryo" && fields.cancelled === String(last.session));
  if (cancelled.length > 0) return [...replies, ...cancelled];
  // `last` may be an earlier try, and the record of the one that answered about to be written.
  if (replies.length === 0 || (current?.session ?? 0) > last.session) return null;
  if (last.cause === "validation")
    warn(`The plan is not complete: \`validate\` failed. \`cryo show ${last.session}\` has its output.`);
  return replies;
}

/**
 * A reply names only the latest of the messages that the agent had, so one to a message that was given later stands
 * for the earlier ones too. What the agent sent of its own accord belongs with the reply before it.
 */
function answersTo(name: string, given: string[], sent: Message[]): Message[] {
  const following = (names: string[]): Message[] => {
    let isAnswer = false;
    return sent.filter(({ fields: { in_reply_to: answered } }) => {
      if (answered) isAnswer = names.includes(answered);
      return isAnswer;
    });
  };
  return [following([name]), following(given.slice(given.indexOf(name)))].find(({ length }) => length > 0) ?? sent;
}

function requireMessage({ paths: { inbox } }: Chamber, name: string): void {
  if (statOf(join(inbox, name)) || statOf(join(archiveOf(inbox), name))) return;
  throw new CryoError("not_found", `messages/inbox/${name} was removed before the agent answered it.`);
}
