import { join } from "node:path";
import { ensureDirectory, listDirectory, readOwnFile } from "../../system/files.ts";
import { removeFile, replaceFile } from "../../system/safe-write.ts";
import type { Paths } from "../paths.ts";

/** The stamp of each watched file, as the loop was last told of it. */
export type Snapshot = Map<string, string>;

/** Null when there is none for these globs, or it is damaged. */
export function readSnapshot(paths: Paths, loop: string, globs: string[]): Snapshot | null {
  try {
    const stored = JSON.parse(readOwnFile(join(folderOf(paths), `${loop}.json`)) ?? "");
    return JSON.stringify(stored.globs) === JSON.stringify(globs) ? new Map(Object.entries(stored.files)) : null;
  } catch {
    return null;
  }
}

export function writeSnapshot(paths: Paths, loop: string, globs: string[], snapshot: Snapshot): void {
  ensureDirectory(folderOf(paths), 0o700);
  const text = JSON.stringify({ globs, files: Object.fromEntries(snapshot) }, null, 1);
  replaceFile(join(folderOf(paths), `${loop}.json`), `${text}\n`);
}

/** So that a later loop of the same name starts afresh. */
export function removeOtherSnapshots(paths: Paths, loops: string[]): void {
  for (const name of listDirectory(folderOf(paths)))
    if (name.endsWith(".json") && !loops.includes(name.slice(0, -5))) removeFile(join(folderOf(paths), name));
}

/** What was added, changed or removed. */
export function differences(before: Snapshot, after: Snapshot): string[] {
  return [...new Set([...before.keys(), ...after.keys()])].filter((path) => before.get(path) !== after.get(path));
}

function folderOf({ hidden }: Paths): string {
  return join(hidden, "watched");
}
