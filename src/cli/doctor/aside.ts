import { constants, copyFileSync } from "node:fs";
import { basename, join } from "node:path";
import { moveInto, removeFile } from "../../system/safe-write.ts";
import type { Repair } from "./finding.ts";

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
