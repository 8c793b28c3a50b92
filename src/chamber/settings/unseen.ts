// A sandbox keeps the settings read-only, but not a file that is made or replaced while it runs, as by an editor's save.
// Nothing then says whose a change is. It stays in the file, and a person sees it before it is loaded.

import { CryoError } from "../../core/errors.ts";
import { hashOf } from "../../system/hash.ts";
import { removeFile } from "../../system/safe-write.ts";
import { doubtedFiles, exposureFile, readExposure, updateExposure } from "../exposure.ts";
import type { Paths } from "../paths.ts";
import { changedFiles, describeChanges, type Sources } from "./sources.ts";

/** Throws the first time that it is asked about such changes, and again if they are others by then. */
export function refuseUnseen(paths: Paths, kept: Sources | null, fresh: Sources, mask: (text: string) => string): void {
  const exposure = readExposure(paths);
  if (!exposure || !kept) return;
  const doubted = doubtedFiles(paths, exposure);
  const names = changedFiles(kept, fresh).filter((name) => doubted.some((one) => `${name}/`.startsWith(`${one}/`)));
  if (names.length === 0) return;
  const shown = hashOf(JSON.stringify(names.map((name) => [name, fresh.files[name]])));
  if (shown === exposure.shown) return;
  updateExposure(paths, { shown });
  const changes = describeChanges(kept, fresh);
  throw new CryoError(
    "bad_settings",
    [
      `Nothing was loaded, since the sandboxed agent could have written to ${names.join(", ")}. These are the changes:`,
      ...(changes.length > 0 ? changes : ["Only comments or layout."]).map((line) => `  ${mask(line)}`),
      "If all of them are yours, do the same again. If not, take the others out first.",
    ].join("\n"),
  );
}

/** For after a load. */
export function forgetDoubts(paths: Paths, hasSandbox: boolean): void {
  const exposure = readExposure(paths);
  if (exposure?.open.length === 0 && !hasSandbox) removeFile(exposureFile(paths));
  else if (exposure?.shown || exposure?.doubted.length) updateExposure(paths, { doubted: [], shown: null });
}
