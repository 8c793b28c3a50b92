// Guards what instructs later sessions from an untrusted one. Its changes are put back, and wait for no load.

import { join } from "node:path";
import * as v from "valibot";
import { readOwnFile } from "../../system/files.ts";
import { identityOf } from "../../system/folders.ts";
import { removeFile, replaceFile } from "../../system/safe-write.ts";
import { ensureHome, homeOf } from "../home.ts";
import type { Paths } from "../paths.ts";
import { parseJson } from "../schema.ts";
import { changesSince, WatchSchema } from "./set-aside.ts";
import { type AsideChange, AsideSchema, findFiles, place } from "./versions.ts";

const GUARD_FILE = "guarded.json";
const GuardSchema = v.object({ ...WatchSchema.entries, mark: v.string(), undone: AsideSchema });
type Guard = v.InferOutput<typeof GuardSchema>;

/** A sandbox keeps `readOnly` so only while each is the file that it found. Until then, a change to one is a person's. */
export function guardFiles(paths: Paths, mark: string, names: string[], readOnly: string[]): void {
  const locked = Object.fromEntries(readOnly.map((name) => [name, identityOf(join(paths.dir, name))]));
  const watch = {
    roots: [""],
    names,
    sandboxed: readOnly.length > 0 ? { others: [], repositories: [], locked } : undefined,
  };
  save(paths, { ...watch, mark, undone: [], files: findFiles(paths, watch, () => true) });
}

/** Puts the files back, and returns all that has been undone since they were first guarded. */
export function endGuard(paths: Paths, mark?: string): AsideChange[] {
  const guard = readGuard(paths);
  if (!guard || guard.mark !== (mark ?? guard.mark)) return [];
  const { undone } = putBack(paths, guard);
  removeFile(join(homeOf(paths), GUARD_FILE));
  return undone;
}

/** For an edit that is not the guarded session's. It is made to the file as it was, and stands. */
export function besideGuard<Result>(paths: Paths, edit: () => Result): Result {
  const found = readGuard(paths);
  if (!found) return edit();
  const guard = putBack(paths, found);
  const result = edit();
  save(paths, { ...guard, files: findFiles(paths, guard, () => true) });
  return result;
}

/** A record that outlived its session must undo nothing that came after. */
export function dropGuard(paths: Paths): void {
  removeFile(join(homeOf(paths), GUARD_FILE));
}

function putBack(paths: Paths, guard: Guard): Guard {
  const changes = changesSince(paths, guard, guard.mark);
  const noted = { ...guard, undone: [...guard.undone, ...changes] };
  if (changes.length > 0) save(paths, noted);
  place(paths, changes, "before");
  return noted;
}

function readGuard(paths: Paths): Guard | null {
  const text = readOwnFile(join(homeOf(paths), GUARD_FILE));
  return text === null ? null : parseJson(GuardSchema, text);
}

function save(paths: Paths, guard: Guard): void {
  replaceFile(join(ensureHome(paths), GUARD_FILE), JSON.stringify(guard), 0o600);
}
