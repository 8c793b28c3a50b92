import type { Backoff } from "../settings.ts";

/** The delay before the next try after `failures` in a row: it doubles each time, up to the cap. */
export function backoffMs(failures: number, { baseMs, capMs }: Backoff): number {
  return Math.min(baseMs * 2 ** Math.min(failures - 1, 60), capMs);
}
