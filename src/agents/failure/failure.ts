import { clip, oneLine } from "../../core/text.ts";
import { HOUR_MS, MINUTE_MS } from "../../core/time/duration.ts";
import type { Zone } from "../../core/time/zone.ts";
import type { Cause, Failure } from "../../core/vocabulary.ts";
import type { Mask } from "../adapter.ts";
import { causeOf, isSpendingLimit, isVague } from "./cause.ts";
import { readResetTime } from "./reset-time.ts";
import { readWindowMs } from "./window.ts";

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
  const isOpen = (named === "quota" || named === "credit") && hints.status !== 402 && isVague(message);
  const canReset = isOpen || named === "quota" || named === "rate_limit" || named === "overloaded";
  // Unlike an empty account, a limit on spending passes by itself, if it says when.
  const liftsAt = named === "credit" && isSpendingLimit(message) ? readResetTime(message, now, zone) : null;
  const statedAt = canReset ? (hints.resetAt ?? readResetTime(message, now, zone)) : liftsAt;
  // A time in an unnamed zone may be hours off, but no wait outlasts the limit's window. A rest adds a minute.
  const resetAt = statedAt && Math.min(statedAt, now + readWindowMs(message) - MINUTE_MS);
  // A "rate limit" that lasts for hours is a spent quota by another name, and should cost no retries.
  const isLong = named === "rate_limit" && resetAt !== null && resetAt - now >= HOUR_MS / 4;
  if (isOpen && resetAt === null) return { cause: named, message, resetAt, mayPass: true };
  return { cause: isLong || isOpen || liftsAt !== null ? "quota" : named, message, resetAt };
}

/** Cuts the message down to one short line, for keeping. */
export function briefFailure(failure: Failure, mask: Mask = (text) => text): Failure {
  return { ...failure, message: clip(oneLine(sentenceIn(mask(failure.message))), 300) };
}

/** Some CLIs pass on the provider's whole JSON body. */
export function sentenceIn(message: string): string {
  const start = message.slice(0, 2000);
  return /"message": ?"((?:[^"\\]|\\.)+)"/.exec(start)?.[1] ?? start;
}
