import { type Listed, listBox, mergeBox } from "../../chamber/mail/boxes.ts";
import { askFolder, entryOf } from "../../chamber/mail/folder-index.ts";
import type { Entry } from "../../chamber/mail/listing.ts";
import { readListed } from "../../chamber/mail/read.ts";
import { archiveOf, type Paths } from "../../chamber/paths.ts";
import { CryoError } from "../../core/errors.ts";
import { openQuestions } from "../../core/questions.ts";
import { clip } from "../../core/text.ts";
import { SECOND_MS } from "../../core/time/duration.ts";
import type { ChatMessage } from "../../protocol/messages.ts";
import type { Chamber } from "../chamber.ts";

/** A view shows this much of a message. The file has all of it. */
const BODY_LENGTH = 100_000;

/** Of two messages with the same time, the one in the inbox comes first. */
const DIRECTIONS = ["inbox", "outbox"] as const;

type Direction = ChatMessage["direction"];

export interface ChatQuery {
  limit: number;
  before: string | null;
  sinceAt: number | null;
}

/** Both boxes with their archives as one conversation, oldest first. Only the page that is asked for is read. */
export function readChat(chamber: Chamber, { limit, before, sinceAt }: ChatQuery): ChatMessage[] {
  const { paths } = chamber;
  const end = before === null ? null : findMessage(paths, before);
  if (end === undefined) return [];
  const newest = DIRECTIONS.flatMap((direction) =>
    mergeBox(paths[direction], (folder) => {
      // Clearing the chat hides no mail that still waits.
      const afterAt = folder === paths.inbox ? -Infinity : (sinceAt ?? -1);
      return askFolder(paths, folder, (listing) =>
        listing.newest({ before: end && endIn(direction, end), afterAt, limit }),
      );
    }).map((listed) => ({ ...listed, direction })),
  )
    .concat(clearedQuestions(chamber, sinceAt).filter(({ at }) => !end || at < end.at))
    .sort((a, b) => a.at - b.at);
  return newest
    .slice(Math.max(0, newest.length - limit))
    .flatMap((listed) => chatMessage(chamber, listed.direction, listed) ?? []);
}

/** A question that is still open outlasts the clearing of the chat. */
function clearedQuestions(chamber: Chamber, clearedAt: number | null): (Listed & { direction: Direction })[] {
  const { paths, state } = chamber;
  if (clearedAt === null || state.memory.questions.length === 0) return [];
  return openQuestions(state.memory, chamber.world(Date.now()).mail).flatMap(({ file, askedAt }) => {
    if (askedAt > clearedAt) return [];
    const around = listBox(paths, paths.outbox, {
      afterAt: askedAt - 1,
      before: { name: "", at: askedAt + SECOND_MS },
    });
    // One that an earlier release stored has no file name, and is the first message from its time.
    const listed = around.find(({ name }) => file === null || name === file);
    return listed ? { ...listed, direction: "outbox" as const } : [];
  });
}

/** The oldest of that name. */
function findMessage(paths: Paths, name: string): (Entry & { direction: Direction }) | undefined {
  if (/[/\0]/.test(name)) return undefined;
  return DIRECTIONS.flatMap((direction) =>
    [paths[direction], archiveOf(paths[direction])].flatMap((folder) => {
      const entry = entryOf(folder, name);
      return entry ? { ...entry, direction } : [];
    }),
  ).sort((a, b) => a.at - b.at)[0];
}

/** Where the messages before `end` stop in one box. */
function endIn(box: Direction, { direction, name, at }: Entry & { direction: Direction }): Entry {
  if (box === direction) return { name, at };
  return { name: box === "inbox" ? "\uffff" : "", at };
}

export function chatMessage(
  { paths, zone }: Chamber,
  direction: ChatMessage["direction"],
  listed: Pick<Listed, "name" | "archived">,
): ChatMessage | null {
  const message = readListed(paths[direction], listed, zone);
  return (
    message && {
      direction,
      ...message,
      body: message.body && clip(message.body, BODY_LENGTH),
      archived: listed.archived,
      ...((message.body?.length ?? 0) > BODY_LENGTH && { is_cut: true }),
    }
  );
}

export function wholeMessage({ paths, zone }: Chamber, direction: Direction, name: string): ChatMessage {
  const box = paths[direction];
  const folder = /[/\0]/.test(name) ? undefined : [box, archiveOf(box)].find((one) => entryOf(one, name));
  const message = folder && readListed(box, { name, archived: folder !== box }, zone);
  if (!message)
    throw new CryoError("not_found", `There is no message of that name in the ${direction} or its archive.`);
  return { direction, ...message, archived: folder !== box };
}
