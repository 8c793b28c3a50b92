// What is known of the sandboxes that have had the chamber open. It lies in `.cryo/`, which is hidden from them.

import { closeSync, constants, openSync, readlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import * as v from "valibot";
import { folderIdOf, listDirectory, readOwnFile, statOf } from "../system/files.ts";
import { identityOf, isWithin, realPathOf } from "../system/folders.ts";
import { replaceFile } from "../system/safe-write.ts";
import type { Paths } from "./paths.ts";
import { parseJson } from "./schema.ts";

/** The process of a `cryo sandbox`. All other sandboxes are on record in the state. */
const HolderSchema = v.object({ pid: v.number(), birth: v.string() });

const ExposureSchema = v.object({
  /** A copy of the chamber has none of the original's sandboxes. */
  chamber: v.nullable(v.string()),
  /** Those that may still hold a process. */
  open: v.array(
    v.object({
      mark: v.string(),
      loop: v.string(),
      folder: v.string(),
      by: v.optional(HolderSchema),
      /** It may not read `timer.json`. */
      hidesState: v.optional(v.boolean()),
    }),
  ),
  /** The settings files as the first of them found them. One that is replaced or made after that is writable inside. */
  found: v.record(v.string(), v.string()),
  /** Settings files that were so when the last one ended. */
  doubted: v.array(v.string()),
  /** A hash of the doubtful changes that a person was last shown. */
  shown: v.nullable(v.string()),
  /** What is hidden from them in folders that they can write. */
  hidden: v.array(v.string()),
  /** `loops/` was made only so that it could be read-only. */
  madeLoops: v.boolean(),
  /** The hash of a state that was made only so that a command of `cryo sandbox` could forge none. */
  madeState: v.optional(v.string()),
});
export type Exposure = v.InferOutput<typeof ExposureSchema>;

export function exposureFile({ hidden }: Paths): string {
  return join(hidden, "sandboxes.json");
}

/** Null for a chamber that has had no sandbox. */
export function readExposure(paths: Paths): Exposure | null {
  const text = readOwnFile(exposureFile(paths));
  if (text === null) return null;
  const exposure = parseJson(ExposureSchema, text);
  return exposure.chamber === folderIdOf(paths.dir) ? exposure : { ...exposure, open: [] };
}

export function updateExposure(paths: Paths, change: Partial<Exposure>): void {
  const blank = { open: [], found: {}, doubted: [], shown: null, hidden: [], madeLoops: false };
  const exposure: Exposure = { ...blank, ...readExposure(paths), ...change, chamber: folderIdOf(paths.dir) };
  replaceFile(exposureFile(paths), JSON.stringify(exposure), 0o600);
}

/** A loop that is a link is only as safe as what it leads to. The others are as safe as their folder. */
export function linkedLoops({ loops }: Paths): string[] {
  return listDirectory(loops).flatMap((name) => (statOf(join(loops, name))?.isSymbolicLink() ? `loops/${name}` : []));
}

/** The settings files, or their folder, that a sandboxed process may have written. */
export function doubtedFiles(paths: Paths, { open, found, doubted }: Exposure): string[] {
  const replaced = Object.keys(found).filter((name) => found[name] !== identityOf(resolve(paths.dir, name)));
  return [...new Set([...doubted, ...(open.length > 0 ? replaced : [])])];
}

export function isHiddenFromSandbox(paths: Paths, real: string): boolean {
  return readExposure(paths)?.hidden.some((path) => isWithin(real, path)) ?? false;
}

/**
 * Opens a file that the user named, and that may be a link. A sandboxed agent can make a link in the chamber that it
 * can't follow itself, so there it must lead to a file that the agent could read.
 */
export function openNamed(paths: Paths, path: string): number {
  const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    // Asked of what was opened, where the system can say, since the link may change meanwhile.
    refuseMisleading(
      paths,
      path,
      process.platform === "linux" ? readlinkSync(`/proc/self/fd/${fd}`) : realPathOf(path),
    );
    return fd;
  } catch (error) {
    closeSync(fd);
    throw error;
  }
}

/** Throws unless cryo may follow `path` to `real` on a sandboxed agent's behalf. */
export function refuseMisleading(paths: Paths, path: string, real: string | null): void {
  if (real === path || !isWithin(path, paths.dir) || !readExposure(paths)) return;
  if (real && isWithin(real, paths.dir) && !isWithin(real, paths.hidden) && !isHiddenFromSandbox(paths, real)) return;
  throw new Error(
    `${path} leads by a link to ${real}, and in a chamber with a sandbox the agent may have made that link. Put the file itself there.`,
  );
}
