import { withFile } from "../system/files.ts";
import { decodeText } from "./decode.ts";
import { openNamed } from "./exposure.ts";
import type { Paths } from "./paths.ts";
import { MIB, readStart } from "./size-limits.ts";

/** Null where there is none that cryo may read. The agent is then left to read it with its own rights. */
export function tryReadPlan(paths: Paths): string | null {
  try {
    return decodeText(withFile(openNamed(paths, paths.plan), (fd) => readStart(fd, MIB))).trim();
  } catch {
    return null;
  }
}
