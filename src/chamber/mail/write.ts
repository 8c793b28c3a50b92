import { basename, dirname, join } from "node:path";
import { messageName } from "../../core/alerts.ts";
import type { MailRef } from "../../core/state/run.ts";
import type { Letter } from "../../core/state/state.ts";
import { formatTime } from "../../core/time/format.ts";
import type { Zone } from "../../core/time/zone.ts";
import { statOf, unless } from "../../system/files.ts";
import { randomId } from "../../system/random-id.ts";
import { createFile, moveInto, syncDirectory } from "../../system/safe-write.ts";
import { ensureBox } from "../layout.ts";
import { archiveOf, type Paths } from "../paths.ts";
import { beforeChange, entryOf } from "./folder-index.ts";
import { formatMessage } from "./format.ts";
import type { Entry } from "./listing.ts";
import { stampOf } from "./names.ts";

/** Fixes a message's file name, so that writing it again does nothing. */
export interface Postmark {
  id: string;
  decidedAt: number;
  orderAt: number;
}

let lastOrderAt = 0;

export function newPostmark(now: number): Postmark {
  lastOrderAt = Math.max(now, lastOrderAt + 1);
  return { id: randomId(8), decidedAt: now, orderAt: lastOrderAt };
}

/** Returns the file's name. A message that is already in the box or its archive is not written again. */
export function postLetter(
  paths: Paths,
  box: string,
  letter: Letter,
  { id, decidedAt, orderAt }: Postmark,
  zone: Zone,
): string {
  ensureBox(paths, box);
  const name = messageName(orderAt, letter.subject, id);
  if (!statOf(join(archiveOf(box), name))) {
    // Any number of processes write to the inbox, so none of them knows all that has changed there.
    const changed = box === paths.outbox ? beforeChange(paths, box) : null;
    const isNew = createFile(join(box, name), formatMessage(letter, formatTime(decidedAt, zone)), {
      modifiedAt: orderAt,
    });
    changed?.(isNew ? [{ name, at: Math.floor(orderAt) }] : [], []);
  }
  return name;
}

/** Whether `postLetter` would find its work done. */
export function isPosted(box: string, subject: string, { id, orderAt }: Postmark): boolean {
  const name = messageName(orderAt, subject, id);
  return [box, archiveOf(box)].some((folder) => statOf(join(folder, name)));
}

/** Archives the files that are still as they were given. One that has changed stays, and is delivered again. */
export function archiveMail(paths: Paths, files: MailRef[]): void {
  const { inbox } = paths;
  ensureBox(paths, inbox);
  const archiveChanged = beforeChange(paths, archiveOf(inbox));
  const moved: string[] = [];
  for (const { name, stamp } of files) {
    const isAsGiven = (path: string): boolean => {
      const stats = statOf(path);
      return stats !== undefined && stampOf(stats) === stamp;
    };
    const source = join(inbox, name);
    const archived = isAsGiven(source) ? unless(["ENOENT"], () => moveInto(source, archiveOf(inbox), name)) : null;
    // It changed between the check and the move.
    if (archived && !isAsGiven(archived)) moveInto(archived, inbox, name);
    else if (archived) moved.push(archived);
  }
  archiveChanged(entriesAt(moved), []);
  syncDirectory(archiveOf(inbox));
  syncDirectory(inbox);
}

/** Archives what the channels have delivered. */
export function archiveSent(paths: Paths, names: string[]): void {
  const { outbox } = paths;
  ensureBox(paths, outbox);
  const [outboxChanged, archiveChanged] = [beforeChange(paths, outbox), beforeChange(paths, archiveOf(outbox))];
  const leaving = names.flatMap((name) => entryOf(outbox, name) ?? []);
  const moved = leaving.flatMap(
    ({ name }) => unless(["ENOENT"], () => moveInto(join(outbox, name), archiveOf(outbox), name)) ?? [],
  );
  archiveChanged(entriesAt(moved), []);
  outboxChanged([], leaving);
  syncDirectory(archiveOf(outbox));
  syncDirectory(outbox);
}

function entriesAt(files: string[]): Entry[] {
  return files.flatMap((path) => entryOf(dirname(path), basename(path)) ?? []);
}
