import { join } from "node:path";
import type { Chamber } from "../app/chamber.ts";
import { type OldNote, readOldLog } from "../chamber/old-log.ts";
import { remember } from "../chamber/remember.ts";
import { knownSecrets } from "../chamber/settings/secrets.ts";
import type { EventOf } from "../core/events.ts";
import { EXCERPT_LENGTH, REMEMBERED_NOTES } from "../core/memory.ts";
import { formatTime } from "../core/time/format.ts";
import { createFile } from "../system/safe-write.ts";

const NOTES_FILE = "cryochamber-notes.md";
/** Enough to count repeats. The file has them all. */
const COUNTED_NOTES = 1000;

/** Takes cryochamber's notes out of its log, which cryo will rotate away. It is safe to repeat. */
export async function takeOverNotes({ paths, config, zone }: Chamber): Promise<EventOf<"notes.imported"> | null> {
  const log = await readOldLog(paths.log);
  if (log.notes.length === 0 && log.summary === null) return null;
  const mask = knownSecrets(config, process.env).mask;
  const notes = log.notes.map((note) => ({ ...note, text: mask(note.text) }));
  const texts = notes.map(({ text }) => text);
  if (
    new Set(texts).size > REMEMBERED_NOTES ||
    texts.length > COUNTED_NOTES ||
    texts.some(({ length }) => length > EXCERPT_LENGTH)
  ) {
    createFile(join(paths.dir, NOTES_FILE), `# Notes from cryochamber, oldest first\n${notes.map(entry).join("")}`);
    const pointer = `Your notes from before the move to cryo are in ${NOTES_FILE}. Read it once, and put what still holds here, in place of this line.`;
    await remember(paths, config.settings.memoryFile, pointer, formatTime(Date.now(), zone).slice(0, 10));
  }
  return { type: "notes.imported", notes: texts.slice(-COUNTED_NOTES), summary: log.summary && mask(log.summary) };
}

function entry({ session, day, text }: OldNote): string {
  return `\n- ${day}, session ${session}: ${text.replaceAll("\n", "\n  ")}\n`;
}
