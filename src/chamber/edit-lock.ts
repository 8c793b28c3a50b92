import { join } from "node:path";
import { lock } from "proper-lockfile";
import { ensureHidden } from "./layout.ts";
import type { Paths } from "./paths.ts";
import { besideGuard } from "./settings/guard.ts";

const STALE_MS = 5000;

/** Runs `edit` while no other process holds the lock of that name, so that parallel writers lose nothing. */
export async function withEditLock<Result>(paths: Paths, name: string, edit: () => Result): Promise<Result> {
  ensureHidden(paths);
  const release = await lock(join(paths.hidden, name), {
    realpath: false,
    stale: STALE_MS,
    retries: { retries: 300, minTimeout: 5, maxTimeout: 50, factor: 1.3, randomize: true },
    // The edit never yields, so it is over before a lost lock could be noticed.
    onCompromised: () => undefined,
  });
  try {
    return besideGuard(paths, edit);
  } finally {
    await release();
  }
}
