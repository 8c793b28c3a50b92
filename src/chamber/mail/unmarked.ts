import { basename, join } from "node:path";
import { readOwnFile, statOf } from "../../system/files.ts";
import { appendLines, lastBytes } from "../../system/lines.ts";
import { ensureHidden } from "../layout.ts";
import { archiveOf, type Paths } from "../paths.ts";
import { type Listed, mergeBox } from "./boxes.ts";
import { askFolder, indexPath, readIndexFile, writeIndexFile } from "./folder-index.ts";
import { byTime, type Entry, type Listing } from "./listing.ts";
import { timeInName } from "./names.ts";

/** This much of a file of marks is read each time. */
const SHORT_BYTES = 32 * 1024;
const MAX_KEPT_ENTRIES = 500;

/** A file of the messages that have been dealt with, each key a line of JSON. It only grows, or is replaced. */
export interface Marks {
  path: string;
  /** Begins with the file's name. */
  keyOf(entry: Entry): string;
}

/** A listing compared with the marks, in a form that serves until either has changed by much. */
interface Comparison {
  listingId: string | null;
  file: { ino: number; size: number; mtimeMs: number };
  /** How many paged entries have no mark, and which if they are few. */
  count: number;
  entries: Entry[] | null;
  lastPagedAt: number;
  /** No mark has a later time in its name, but for those in `known`. */
  lastMarkAt: number;
  /** Whether these lines, of entries outside the pages, are among the marks. */
  known: Record<string, boolean>;
}

function countUnmarked(paths: Paths, folder: string, marks: Marks): number {
  return askFolder(paths, folder, (listing) => {
    const { comparison, isUnmarked } = currentComparison(paths, folder, listing, marks);
    const { added, removed } = listing.contents;
    return comparison.count + added.filter(isUnmarked).length - removed.filter(isUnmarked).length;
  });
}

/** Oldest first. */
export function listUnmarked(paths: Paths, folder: string, marks: Marks): Entry[] {
  return askFolder(paths, folder, (listing) => {
    const { comparison, isUnmarked } = currentComparison(paths, folder, listing, marks);
    const { added, removed } = listing.contents;
    const gone = new Set(removed.map(({ name }) => name));
    const paged = comparison.entries ?? withoutMarks(listing.paged(), marks, linesOf(readOwnFile(marks.path)));
    return [...paged.filter(({ name }) => !gone.has(name)), ...added.filter(isUnmarked)].sort(byTime);
  });
}

function currentComparison(
  paths: Paths,
  folder: string,
  listing: Listing,
  marks: Marks,
): { comparison: Comparison; isUnmarked: (entry: Entry) => boolean } {
  const path = indexPath(paths, folder, `${basename(marks.path)}.json`);
  const { id, added, removed } = listing.contents;
  const lineOf = (entry: Entry): string => JSON.stringify(marks.keyOf(entry));
  const stored = readIndexFile<Comparison>(path);
  const later = stored?.listingId === id ? laterMarks(stored, marks) : null;
  if (stored && later && [...added, ...removed].every((entry) => isDecided(stored, lineOf(entry))))
    return { comparison: stored, isUnmarked: (entry) => !stored.known[lineOf(entry)] && !later.has(lineOf(entry)) };

  const comparison = compare(listing, marks);
  if (id !== null || comparison.file.size > SHORT_BYTES) writeIndexFile(paths, path, JSON.stringify(comparison));
  return { comparison, isUnmarked: (entry) => !comparison.known[lineOf(entry)] };
}

function isDecided({ known, lastMarkAt }: Comparison, line: string): boolean {
  return line in known || (timeInLine(line) ?? -Infinity) > lastMarkAt;
}

/** The marks that have been added since. Null if the file has changed otherwise, or they may bear on the pages. */
function laterMarks({ file, listingId, lastPagedAt }: Comparison, marks: Marks): Set<string> | null {
  const { ino, size, mtimeMs } = fileOf(marks);
  const grown = size - file.size;
  if (ino !== file.ino || grown < 0 || grown > SHORT_BYTES) return null;
  if (grown === 0) return mtimeMs === file.mtimeMs ? new Set() : null;
  const lines = linesOf(lastBytes(marks.path, grown));
  const isClear = listingId === null || [...lines].every((line) => (timeInLine(line) ?? -Infinity) > lastPagedAt);
  return isClear ? lines : null;
}

function compare(listing: Listing, marks: Marks): Comparison {
  const { id, added, removed } = listing.contents;
  const file = fileOf(marks);
  const lines = linesOf(readOwnFile(marks.path));
  const paged = listing.paged();
  const entries = withoutMarks(paged, marks, lines);
  const unpaged = [...added, ...removed].map((entry) => JSON.stringify(marks.keyOf(entry)));
  const known = Object.fromEntries(unpaged.map((line) => [line, lines.has(line)]));
  const now = Date.now();
  let lastMarkAt = 0;
  for (const line of lines) {
    const at = timeInLine(line) ?? 0;
    // One name from the future would leave every new message undecided.
    if (at > now) known[line] = true;
    else lastMarkAt = Math.max(lastMarkAt, at);
  }
  return {
    listingId: id,
    file,
    count: entries.length,
    entries: entries.length <= MAX_KEPT_ENTRIES ? entries : null,
    lastPagedAt: paged.at(-1)?.at ?? 0,
    lastMarkAt,
    known,
  };
}

function withoutMarks(entries: Entry[], { keyOf }: Marks, lines: Set<string>): Entry[] {
  return entries.filter((entry) => !lines.has(JSON.stringify(keyOf(entry))));
}

function fileOf({ path }: Marks): Comparison["file"] {
  const { ino = 0, size = 0, mtimeMs = 0 } = statOf(path) ?? {};
  return { ino, size, mtimeMs };
}

function linesOf(text: string | null): Set<string> {
  return new Set(text?.split("\n").filter(Boolean));
}

function timeInLine(line: string): number | null {
  return timeInName(line.slice(1));
}

/** How many messages `cryo receive --new` would print. Status must not fail for the sake of it. */
export function countUnread(paths: Paths): number {
  const count = (folder: string): number => countUnmarked(paths, folder, received(paths));
  try {
    return count(paths.outbox) + count(archiveOf(paths.outbox));
  } catch {
    return 0;
  }
}

export function listUnread(paths: Paths): Listed[] {
  return mergeBox(paths.outbox, (folder) => listUnmarked(paths, folder, received(paths)));
}

export function markRead(paths: Paths, names: string[]): void {
  if (names.length === 0) return;
  ensureHidden(paths);
  appendLines(
    received(paths).path,
    names.map((name) => JSON.stringify(name)),
    { mode: 0o600 },
  );
}

/** The names that have been printed. A time would not do: a message can appear later than one that is younger. */
function received({ hidden }: Paths): Marks {
  return { path: join(hidden, "received"), keyOf: ({ name }) => name };
}
