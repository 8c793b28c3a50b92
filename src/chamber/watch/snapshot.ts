import { createHash } from "node:crypto";
import { createReadStream, statSync } from "node:fs";
import { join, parse, resolve } from "node:path";
import { ensureDirectory, listDirectory, readOwnFile, statOf } from "../../system/files.ts";
import { appendLines } from "../../system/lines.ts";
import { removeFile, replaceFile } from "../../system/safe-write.ts";
import type { Paths } from "../paths.ts";
import { reachableStat } from "./scan.ts";

export type Stamps = Map<string, string>;

/** A file's new stamp, or null if it is gone. Each is a line of `LOOP.changes`, which continues `LOOP.json`. */
export type Amendment = [path: string, stamp: string | null];

/** A snapshot of more files than this is amended rather than written again, until the amendments take this share of its size. */
const SMALL = 1000;
const AMENDED_SHARE = 0.25;

/** The watched files, as the loop was last told of them. */
export interface WatchedFiles {
  stamps: Stamps;
  /** Only a tick notes them. */
  contents: FileDigests | null;
}

/** Null when there is none for these globs, or it is damaged. */
export function readSnapshot(paths: Paths, loop: string, globs: string[]): WatchedFiles | null {
  try {
    const stored = JSON.parse(readOwnFile(join(folderOf(paths), `${loop}.json`)) ?? "");
    if (JSON.stringify(stored.globs) !== JSON.stringify(globs)) return null;
    const stamps: Stamps = new Map(Object.entries(stored.files));
    amend(stamps, readAmendments(join(folderOf(paths), `${loop}.changes`)));
    return {
      stamps,
      contents: stored.contents?.digests ? stored.contents : null,
    };
  } catch {
    return null;
  }
}

export function writeSnapshot(paths: Paths, loop: string, globs: string[], { stamps, contents }: WatchedFiles): void {
  ensureDirectory(folderOf(paths), 0o700);
  const text = JSON.stringify({ globs, files: Object.fromEntries(stamps), contents }, null, 1);
  // In this order, a crash between the two can only make a change count twice.
  removeFile(join(folderOf(paths), `${loop}.changes`));
  replaceFile(join(folderOf(paths), `${loop}.json`), `${text}\n`);
}

/** Changes `snapshot`, which must be the stored one, and stores the change. */
export function amendSnapshot(
  paths: Paths,
  loop: string,
  globs: string[],
  snapshot: WatchedFiles,
  amendments: Amendment[],
): void {
  amend(snapshot.stamps, amendments);
  const changes = join(folderOf(paths), `${loop}.changes`);
  const roomBytes = (statOf(join(folderOf(paths), `${loop}.json`))?.size ?? 0) * AMENDED_SHARE;
  if (snapshot.stamps.size <= SMALL || (statOf(changes)?.size ?? 0) >= roomBytes)
    writeSnapshot(paths, loop, globs, snapshot);
  else
    appendLines(
      changes,
      amendments.map((amendment) => JSON.stringify(amendment)),
      { sync: true },
    );
}

/** So that a later loop of the same name starts afresh. */
export function removeOtherSnapshots(paths: Paths, loops: string[]): void {
  for (const name of listDirectory(folderOf(paths)))
    if (/\.(json|changes)$/.test(name) && !loops.includes(parse(name).name)) removeFile(join(folderOf(paths), name));
}

/** What was added, changed or removed. */
export function differences(before: Stamps, after: Stamps): string[] {
  return [...new Set([...before.keys(), ...after.keys()])].filter((path) => before.get(path) !== after.get(path));
}

function amend(stamps: Stamps, amendments: Amendment[]): void {
  for (const [path, stamp] of amendments) stamp === null ? stamps.delete(path) : stamps.set(path, stamp);
}

/** Passes over a line that a crash has torn. */
function readAmendments(path: string): Amendment[] {
  return (readOwnFile(path) ?? "").split("\n").flatMap((line): Amendment[] => {
    try {
      return [JSON.parse(line)];
    } catch {
      return [];
    }
  });
}

function folderOf({ hidden }: Paths): string {
  return join(hidden, "watched");
}

/** A larger file is known by its size alone. */
const MAX_READ_BYTES = 64 * 1024 * 1024;

/** What a tick notes of the watched files, since the next tick may run in a fresh checkout, where every time is new. */
export interface FileDigests {
  /** Tells the folder in which they were read from any copy of it. */
  checkout: string;
  digests: Record<string, string>;
}

/** Reads only the files that `known` lacks, or whose stamps have `moved`. */
export async function readContents(
  { dir }: Paths,
  files: Iterable<string>,
  known: FileDigests | null,
  moved: string[],
): Promise<FileDigests> {
  const kept = new Map(Object.entries(known?.digests ?? {}));
  for (const path of moved) kept.delete(path);
  const digests: [string, string][] = [];
  for (const path of files) digests.push([path, kept.get(path) ?? (await digestOf(resolve(dir, path)))]);
  const { ino, birthtimeMs } = statSync(dir);
  return { checkout: `${ino}-${birthtimeMs}`, digests: Object.fromEntries(digests) };
}

/** Those of `moved` that count. In one folder they all do, so that `touch` starts a loop. */
export function realChanges(moved: string[], before: FileDigests | null, after: FileDigests | null): string[] {
  if (!before || !after || before.checkout === after.checkout) return moved;
  return moved.filter((path) => before.digests[path] !== after.digests[path]);
}

async function digestOf(path: string): Promise<string> {
  const stats = reachableStat(path);
  const bySize = `size ${stats?.size}`;
  if (!stats?.isFile() || stats.size > MAX_READ_BYTES) return bySize;
  try {
    const hash = createHash("sha256");
    for await (const chunk of createReadStream(path, { end: MAX_READ_BYTES })) hash.update(chunk);
    return hash.digest("base64url");
  } catch {
    return bySize;
  }
}
