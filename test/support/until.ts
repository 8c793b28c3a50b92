import { setTimeout as delay } from "node:timers/promises";

/** Resolves to the first truthy result of `probe`. A probe that throws counts as "not yet". */
export async function until(what, probe, timeoutMs = 40_000) {
  let lastError = "";
  for (const deadline = performance.now() + timeoutMs; performance.now() < deadline; await delay(20)) {
    try {
      const value = await probe();
      if (value) return value;
    } catch (error) {
      lastError = ` (last error: ${error.message})`;
    }
  }
  throw new Error(`Gave up waiting for ${what}${lastError}`);
}
