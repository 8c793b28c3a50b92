import { setTimeout as delay } from "node:timers/promises";

/** Ending a session's tree can take twelve seconds. */
export const PATIENCE_MS = 20_000;
const POLL_MS = 25;

/** Returns once `isSo` no longer holds, or the time is up. */
export async function pollWhile(isSo: () => boolean | Promise<boolean>, timeoutMs: number): Promise<void> {
  for (const startedMs = performance.now(); (await isSo()) && performance.now() - startedMs < timeoutMs; )
    await delay(POLL_MS);
}
