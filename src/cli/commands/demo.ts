import { cpSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { constants, tmpdir } from "node:os";
import { join } from "node:path";
import { chamberPaths } from "../../chamber/paths.ts";
import { packagePath } from "../../system/installation.ts";
import { printClosing, printOpening } from "../demo/frame.ts";
import { play } from "../demo/play.ts";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** A finished demo keeps its folder, to be looked into. One that is cut short leaves nothing. */
export async function demo(): Promise<void> {
  const interruption = new AbortController();
  for (const signal of SIGNALS) {
    process.on(signal, () => {
      process.exitCode = 128 + constants.signals[signal];
      interruption.abort();
    });
  }
  const root = realpathSync(mkdtempSync(join(tmpdir(), "cryo-demo-")));
  const paths = chamberPaths(join(root, "bakery"));
  let isFinished = false;
  try {
    cpSync(packagePath("templates", "demo"), paths.dir, { recursive: true });
    printOpening(paths);
    await play(paths, join(root, "state"), interruption.signal);
    isFinished = !interruption.signal.aborted;
  } finally {
    if (!isFinished) rmSync(root, { recursive: true, force: true });
  }
  if (isFinished) printClosing(paths);
}
