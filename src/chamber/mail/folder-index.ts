import { lstatSync, readSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  ensureDirectory,
  listDirectory,
  openRegular,
  readOwnFile,
  statOf,
  unless,
  withFile,
} from "../../system/files.ts";
import { randomId } from "../../system/random-id.ts";
import { removeFile } from "../../system/safe-write.ts";
import type { Paths } from "../paths.ts";
import { byTime, type Contents, type Entry, Listing } from "./listing.ts";
import { isIgnored, timeInName } from "./names.ts";

/** A folder with no more than this is listed each time, and has no index. */
const SMALL = 250;
const PAGE_SIZE = 500;
/** After this many of cryo's own changes, the folder is listed anew. */
const MAX_CHANGES = 500;
/** Two changes within one tick of the file system's clock leave the same stamp. Some count in whole seconds. */
const TICK_MS = 20;
const COARSE_TICK_MS = 2000;

/** It holds for as long as the folder has this stamp, which changes with any file that is added, removed or renamed. */
interface Index extends Contents {
  stamp: string;
  /** Where each page ends in the file of pages. */
  ends: number[];
}

interface Page {
  id: string;
  entries: Entry[];
}

class LostPage extends Error {}

/** For folders whose index can't be written, as on a full disk. */
const unsaved = new Map<string, { stamp: string; listing: Listing }>();

/** Asks about the messages in a folder. One that is missing, closed or a link has none. */
export function askFolder<Answer>(paths: Paths, folder: string, ask: (listing: Listing) => Answer): Answer {
  try {
    return ask(indexedListing(paths, folder) ?? listAnew(paths, folder));
  } catch (error) {
    if (!(error instanceof LostPage)) throw error;
    return ask(listAnew(paths, folder));
  }
}

/** Null for what is no message by its name, or is not there. */
export function entryOf(folder: string, name: string): Entry | null {
  const stats = isIgnored(name) ? null : unless(["EACCES", "ENAMETOOLONG"], () => statOf(join(folder, name)));
  return stats ? { name, at: timeInName(name) ?? stats.mtimeMs } : null;
}

/**
 * For the chamber's owner, just before it changes a folder. The function that comes back enters what was done, so
 * that the folder need not be listed again. If it is never called, the index is merely out of date.
 */
export function beforeChange(paths: Paths, folder: string): (added: Entry[], removed: Entry[]) => void {
  const index = currentIndex(paths, folder);
  return (added, removed) => {
    if (!index) return;
    const gone = new Set(removed.map(({ name }) => name));
    const recent = new Set(index.added.map(({ name }) => name));
    const changed: Index = {
      ...index,
      stamp: stateOf(folder).stamp,
      added: [...index.added.filter(({ name }) => !gone.has(name)), ...added],
      removed: [...index.removed, ...removed.filter(({ name }) => !recent.has(name))],
    };
    const path = indexPath(paths, folder, "json");
    const isShort = changed.added.length + changed.removed.length <= MAX_CHANGES;
    if (!isShort || !writeIndexFile(paths, path, JSON.stringify(changed))) removeIndexFile(path);
  };
}

/** Drops the index if it is wrong about this file, which someone may have changed at the very moment that cryo changed another. */
export function checkIndex(paths: Paths, folder: string, name: string): void {
  if (isIgnored(name) || !currentIndex(paths, folder)) return;
  const entry = entryOf(folder, name);
  const at = timeInName(name);
  const isRight = askFolder(paths, folder, (listing) => {
    if (entry) return listing.has(entry);
    return at === null ? listing.contents.removed.some((gone) => gone.name === name) : !listing.has({ name, at });
  });
  if (!isRight) removeIndexFile(indexPath(paths, folder, "json"));
}

function currentIndex(paths: Paths, folder: string): Index | null {
  const index = readIndexFile<Index>(indexPath(paths, folder, "json"));
  return index && index.stamp === stateOf(folder).stamp ? index : null;
}

function indexedListing(paths: Paths, folder: string): Listing | null {
  const kept = unsaved.get(folder);
  if (kept && kept.stamp === stateOf(folder).stamp) return kept.listing;
  const index = currentIndex(paths, folder) ?? indexAfterTick(paths, folder);
  if (!index) return null;
  return new Listing(index, (number) => {
    const [start = 0, end = 0] = [index.ends[number - 1], index.ends[number]];
    const page = readIndexPart<Page>(indexPath(paths, folder, "pages"), start, end);
    if (page?.id !== index.id) throw new LostPage();
    return page.entries;
  });
}

/** The owner may be about to enter the change. If not, the wait lets the new listing be kept. */
function indexAfterTick(paths: Paths, folder: string): Index | null {
  if (stateOf(folder).isSettled || !readIndexFile(indexPath(paths, folder, "json"))) return null;
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, TICK_MS + 1);
  return currentIndex(paths, folder);
}

function listAnew(paths: Paths, folder: string): Listing {
  const { stamp, isSettled } = stateOf(folder);
  const names = stamp ? (unless(["EACCES"], () => listDirectory(folder)) ?? []) : [];
  const entries = names
    .filter((name) => !isIgnored(name))
    .map((name) => ({ name, at: timeInName(name) ?? entryOf(folder, name)?.at ?? 0 }))
    .sort(byTime);
  unsaved.delete(folder);
  if (entries.length > SMALL && isSettled) return saveIndex(paths, folder, stamp, entries);
  if (entries.length <= SMALL && readIndexFile(indexPath(paths, folder, "json")))
    for (const kind of ["json", "pages"]) removeIndexFile(indexPath(paths, folder, kind));
  return new Listing({ id: null, firsts: [], pagedCount: 0, added: entries, removed: [] });
}

function saveIndex(paths: Paths, folder: string, stamp: string, entries: Entry[]): Listing {
  const id = randomId();
  const pages = Array.from({ length: Math.ceil(entries.length / PAGE_SIZE) }, (_page, number) =>
    entries.slice(number * PAGE_SIZE, (number + 1) * PAGE_SIZE),
  );
  const lines = pages.map((page) => `${JSON.stringify({ id, entries: page } satisfies Page)}\n`);
  const ends: number[] = [];
  for (const line of lines) ends.push((ends.at(-1) ?? 0) + Buffer.byteLength(line));
  const firsts = pages.flatMap((page) => page.slice(0, 1));
  const index: Index = { stamp, id, firsts, ends, pagedCount: entries.length, added: [], removed: [] };
  const listing = new Listing(index, (number) => pages[number] ?? []);
  const isSaved =
    writeIndexFile(paths, indexPath(paths, folder, "pages"), lines.join("")) &&
    writeIndexFile(paths, indexPath(paths, folder, "json"), JSON.stringify(index));
  if (!isSaved) unsaved.set(folder, { stamp, listing });
  return listing;
}

/** The stamp is "" where there is no folder. Once it is settled, any further change will give it another. */
function stateOf(folder: string): { stamp: string; isSettled: boolean } {
  const stats = unless(["EACCES", "ENOTDIR", "ELOOP"], () =>
    lstatSync(folder, { bigint: true, throwIfNoEntry: false }),
  );
  if (!stats?.isDirectory()) return { stamp: "", isSettled: true };
  const tickMs = stats.ctimeNs % 1_000_000_000n === 0n ? COARSE_TICK_MS : TICK_MS;
  return {
    stamp: `${stats.ino}-${stats.mtimeNs}-${stats.ctimeNs}`,
    isSettled: Math.abs(Date.now() - Number(stats.ctimeMs)) >= tickMs,
  };
}

// The files of `.cryo/index/`. Any of them may be missing, damaged or unwritable, which costs only time.

/** `kind` tells apart the files that describe one folder of messages. */
export function indexPath({ hidden, messages }: Paths, folder: string, kind: string): string {
  return join(hidden, "index", `${folder.slice(messages.length + 1).replace("/", "-")}.${kind}`);
}

export function readIndexFile<Value>(path: string): Value | null {
  try {
    return JSON.parse(readOwnFile(path) ?? "null");
  } catch {
    return null;
  }
}

function readIndexPart<Value>(path: string, start: number, end: number): Value | null {
  try {
    const bytes = Buffer.alloc(end - start);
    withFile(openRegular(path), (fd) => readSync(fd, bytes, 0, bytes.length, start));
    return JSON.parse(bytes.toString());
  } catch {
    return null;
  }
}

/** Returns whether it was written. It is not synced, since what a power cut tears no longer parses. */
export function writeIndexFile({ hidden }: Paths, path: string, text: string): boolean {
  // Root's `cryo status` must leave nothing that the chamber's user can't replace.
  if (statOf(hidden)?.uid !== process.getuid?.()) return false;
  const staged = `${path}.${process.pid}`;
  try {
    ensureDirectory(join(hidden, "index"), 0o700);
    writeFileSync(staged, text, { flag: "wx", mode: 0o600 });
    renameSync(staged, path);
    return true;
  } catch {
    removeIndexFile(staged);
    return false;
  }
}

function removeIndexFile(path: string): void {
  try {
    removeFile(path);
  } catch {
    // What can't be removed is out of date, and is found to be so when it is read.
  }
}
