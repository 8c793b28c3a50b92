import {
  constants,
  fsyncSync,
  ftruncateSync,
  linkSync,
  openSync,
  renameSync,
  statSync,
  unlinkSync,
  utimesSync,
} from "node:fs";
import { dirname, extname, join } from "node:path";
import { beforeWrite, listDirectory, openRegular, statOf, unless, withFile, writeAll } from "./files.ts";
import { randomId } from "./random-id.ts";

export const STAGING_PREFIX = ".cryo-tmp-";
const NO_HARD_LINKS = ["EPERM", "ENOTSUP", "ENOSYS"];

/** Replaces a file so that a crash or a full disk leaves either all of the old text or all of the new. */
export function replaceFile(path: string, text: string, mode: number = 0o644): void {
  withStaged(path, text, mode, (staged) => renameSync(staged, path));
}

/** The same, if `isWanted` still says so once the slow part is done. Returns whether it did. */
export function replaceFileIf(path: string, text: string, mode: number, isWanted: () => boolean): boolean {
  return withStaged(path, text, mode, (staged) => {
    if (!isWanted()) return false;
    renameSync(staged, path);
    return true;
  });
}

/** For a small file that must stay the same file, as one that a sandbox has a mount on. A reader may see it half written. */
export function rewriteFile(path: string, text: string): void {
  withFile(openRegular(path, constants.O_WRONLY), (fd) => {
    writeAll(fd, text);
    ftruncateSync(fd, Buffer.byteLength(text));
    fsyncSync(fd);
  });
}

/** Makes a file appear whole, unless the name is taken. Returns whether it did. */
export function createFile(path: string, text: string, options: { mode?: number; modifiedAt?: number } = {}): boolean {
  return withStaged(path, text, options.mode ?? 0o644, (staged) => {
    if (options.modifiedAt !== undefined) utimesSync(staged, new Date(), new Date(options.modifiedAt));
    const linked = unless(NO_HARD_LINKS, () => unless(["EEXIST"], () => linkSync(staged, path)) !== null);
    if (linked !== null) return linked;
    if (statOf(path)) return false;
    renameSync(staged, path);
    return true;
  });
}

/** Moves a file into `directory` under `name`, or under "name-2" and so on if that is taken. Returns its new path. */
export function moveInto(source: string, directory: string, name: string): string {
  const extension = extname(name).slice(0, 16);
  // Leaves room for the number within the 255 bytes that a name may have.
  const stem = [...name.slice(0, name.length - extname(name).length)];
  while (Buffer.byteLength(stem.join("")) > 180) stem.pop();
  let target = join(directory, name);
  for (let copy = 2; statOf(target); copy += 1) target = join(directory, `${stem.join("")}-${copy}${extension}`);
  beforeWrite();
  renameSync(source, target);
  return target;
}

export function removeFile(path: string): void {
  beforeWrite();
  unless(["ENOENT"], () => unlinkSync(path));
}

export function syncDirectory(path: string): void {
  withFile(openSync(path, "r"), (fd) => unless(["EINVAL", "ENOTSUP"], () => fsyncSync(fd)));
}

/** Removes what writers that were killed left behind. A young file may belong to a writer that is still at work. */
export function sweepStaged(directory: string, olderThanMs: number): void {
  for (const name of listDirectory(directory).filter((entry) => entry.startsWith(STAGING_PREFIX))) {
    const path = join(directory, name);
    if (Date.now() - (statOf(path)?.ctimeMs ?? 0) > olderThanMs) removeFile(path);
  }
}

/** write-file-atomic follows links, passes over a short write and syncs no folder, so it only writes the staging file. */
function withStaged<Value>(path: string, text: string, mode: number, place: (staged: string) => Value): Value {
  // Required here, since it loads node:crypto, which a command that only reads can do without.
  const writeFileAtomic: typeof import("write-file-atomic") = require("write-file-atomic");
  const staged = join(dirname(path), `${STAGING_PREFIX}${process.pid}-${randomId()}`);
  try {
    writeFileAtomic.sync(staged, text, { mode });
    if (statSync(staged).size !== Buffer.byteLength(text)) {
      throw Object.assign(new Error(`ENOSPC: no space left on device, write '${path}'`), { code: "ENOSPC" });
    }
    // After the staging: a new owner removes what is staged, so even a freeze past this line changes nothing.
    beforeWrite();
    const result = place(staged);
    syncDirectory(dirname(path));
    return result;
  } finally {
    if (statOf(staged)) removeFile(staged);
  }
}
