import { constants, copyFileSync } from "node:fs";
import { basename, join } from "node:path";
import type { Paths } from "../../chamber/paths.ts";
import { moveInto, removeFile } from "../../system/safe-write.ts";

export interface Finding {
  /** Only a `fault` makes `cryo doctor` exit 1. */
  level: "ok" | "note" | "warning" | "fault";
  /** What was found, and what to do about it. */
  text: string;
  /** What `--fix` does. It returns what it did. */
  repair?: Repair;
}

export type Repair = () => string | Promise<string>;

/** Looks and changes nothing. Finding nothing means that all is well. */
export type Check = (paths: Paths) => Finding[] | Promise<Finding[]>;

export function fault(text: string, repair?: Repair): Finding {
  return { level: "fault", text, repair };
}

export function warning(text: string, repair?: Repair): Finding {
  return { level: "warning", text, repair };
}

export function note(text: string): Finding {
  return { level: "note", text };
}

export function ok(text: string): Finding {
  return { level: "ok", text };
}

/** Keeps a copy of a damaged file in `folder`, and then lets `replace` write over it. So at no moment is there no file. */
export async function withSetAside(path: string, folder: string, replace: Repair): Promise<string> {
  const staged = join(folder, `.aside-${process.pid}`);
  copyFileSync(path, staged, constants.COPYFILE_EXCL);
  const aside = moveInto(staged, folder, basename(path).replace(/\.json$/, ".damaged.json"));
  try {
    return `${await replace()} The damaged file is now ${aside}.`;
  } catch (error) {
    removeFile(aside);
    throw error;
  }
}
