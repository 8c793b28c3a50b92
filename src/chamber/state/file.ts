// A sandbox can't keep `timer.json` read-only, since each save puts a new file there. So while a sandboxed process may
// live, the state is also kept in `.cryo/`, which is hidden from it, and only that copy is believed.

import { join } from "node:path";
import { readOwnFile, statOf, unless } from "../../system/files.ts";
import { moveInto, removeFile, replaceFile, rewriteFile, syncDirectory } from "../../system/safe-write.ts";
import { readExposure } from "../exposure.ts";
import type { Paths } from "../paths.ts";

function copyPath({ hidden }: Paths): string {
  return join(hidden, "timer.json");
}

export function hasStateCopy(paths: Paths): boolean {
  return statOf(copyPath(paths)) !== undefined;
}

/** The file to believe, and its text. That is null where there is no state. */
export function readStateFile(paths: Paths): { path: string; text: string | null } {
  // Another user may look at a chamber, but not into `.cryo/`.
  const text = unless(["EACCES", "ENOTDIR"], () => readOwnFile(copyPath(paths)));
  return text === null ? { path: paths.timer, text: readOwnFile(paths.timer) } : { path: copyPath(paths), text };
}

export function saveStateFile(paths: Paths, text: string): void {
  const hasCopy = hasStateCopy(paths);
  replaceFile(hasCopy ? copyPath(paths) : paths.timer, text);
  try {
    if (hasCopy) show(paths, text);
  } catch {
    // The state is saved, and `timer.json` is written again before it is believed.
  }
}

export function keepStateCopy(paths: Paths, text: string): void {
  replaceFile(copyPath(paths), text);
}

/** Makes `timer.json` say what the copy says. What it held may be a person's edit, and so is kept. */
export function restoreStateFile(paths: Paths): void {
  const text = readOwnFile(copyPath(paths));
  if (text === null) return;
  const stats = statOf(paths.timer);
  if (stats?.isFile() && stats.mode & 0o400 && stats.size === Buffer.byteLength(text))
    if (readOwnFile(paths.timer) === text) return;
  if (stats?.isFile()) moveInto(paths.timer, paths.hidden, "timer.ignored.json");
  show(paths, text);
}

/** For once nothing sandboxed is left. */
export function dropStateCopy(paths: Paths): void {
  if (!hasStateCopy(paths)) return;
  restoreStateFile(paths);
  removeFile(copyPath(paths));
  syncDirectory(paths.hidden);
}

function show(paths: Paths, text: string): void {
  const stats = statOf(paths.timer);
  // No file can be renamed over a folder.
  if (stats?.isDirectory()) moveInto(paths.timer, paths.hidden, "timer.ignored");
  // A new file in its place would not be hidden.
  const mustStay = stats?.isFile() && readExposure(paths)?.open.some(({ hidesState }) => hidesState);
  (mustStay ? rewriteFile : replaceFile)(paths.timer, text);
}
