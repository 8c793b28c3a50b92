import { compileCacheFolder } from "../system/folders.ts";
import { IS_COPY } from "../system/installation.ts";

// Nothing is parsed yet, so these are guesses. A wrong one, as for `cryo send daemon`, only costs a few milliseconds.
const RESIDENT = ["daemon", "--foreground"];
const LONG_RUNNING = [...RESIDENT, "tick", "ui", "events", "watch", "--follow", "--wait"];

/** Node has this from 22.8 on. */
type NewerModule = { enableCompileCache?(folder: string): unknown };

/** What must be settled before the rest of `cryo` loads. */
export async function launch(argv: string[]): Promise<void> {
  const has = (words: string[]): boolean => argv.some((word) => words.includes(word));
  if (has(RESIDENT)) (await import("../system/footprint.ts")).preferSmallFootprint();
  else (process.getBuiltinModule("node:module") as NewerModule).enableCompileCache?.(compileCacheFolder());
  if (!IS_COPY && has(LONG_RUNNING) && (await import("../system/program-copy.ts")).continueFromCopy()) return;
  (await import("../cli/program.ts")).runCryo(argv);
}
