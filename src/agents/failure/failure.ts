import { clip, oneLine } from "../../core/text.ts";
import { HOUR_MS } from "../../core/time/duration.ts";
import type { Zone } from "../../core/time/zone.ts";
import type { Cause, Failure } from "../../core/vocabulary.ts";
import { causeOf } from "./cause.ts";
import { readResetTime } from "./reset-time.ts";

/** What a CLI's record says beside its message. */
export interface Hints {
  status?: number | null;
  /** Taken when neither the message nor the status names a cause. */
  cause?: Cause | undefined;
  resetAt?: number | null;
}

/** Reads an error that is known to come from the provider or the CLI. `zone` is the one that the CLI prints in. */
export function failureFrom(message: string, now: number, zone: Zone, hints: Hints = {}): Failure {
  const named = causeOf(message, hints.status) ?? hints.cause ?? "crash";
  const canReset = named === "quota" || named === "rate_limit" || named === "overloaded";
  const resetAt = canReset ? (hints.resetAt ?? readResetTime(message, now, zone)) : null;
  // A "rate limit" that lasts for hours is a spent quota by another name, and should cost no retries.
  const isLong = named === "rate_limit" && resetAt !== null && resetAt - now >= HOUR_MS / 4;
  return { cause: isLong ? "quota" : named, message: clip(oneLine(sentenceIn(message)), 300), resetAt };
}

/** Some CLIs pass on the provider's whole JSON body. */
function sentenceIn(message: string): string {
  const start = message.slice(0, 2000);
  return /"message": ?"((?:[^"\\]|\\.)+)"/.exec(start)?.[1] ?? start;
}
