import type { Update } from "grammy/types";
import { DAY_MS, HOUR_MS, SECOND_MS } from "../../core/time/duration.ts";
import type { Pulled } from "../connection.ts";
import { malformed, TIMEOUT_MS } from "../http.ts";
import type { SyncFields } from "../target.ts";
import type { Bot } from "./bot.ts";

export const PAGE_SIZE = 100;
/** How long Telegram keeps an update. */
const KEPT_MS = DAY_MS;

/** Asking with an offset makes Telegram forget every update below it. */
export async function getUpdates(
  bot: Bot,
  offset: number | undefined,
  waitSeconds: number,
  signal?: AbortSignal,
): Promise<Update[]> {
  const updates = await bot.ask(
    (api) =>
      api.getUpdates({
        offset,
        timeout: waitSeconds,
        limit: PAGE_SIZE,
        allowed_updates: ["message", "edited_message", "callback_query"],
      }),
    signal,
    waitSeconds * SECOND_MS + TIMEOUT_MS,
  );
  return Array.isArray(updates) && updates.every((update) => Number.isInteger(update?.update_id))
    ? updates
    : malformed("Telegram");
}

/**
 * After a week of silence the ids start again at random, and an old offset could then discard new posts. So an offset is
 * used only while Telegram may still have what is below it.
 */
export function offsetIn({ offset, polled_at }: SyncFields, now: number): number | undefined {
  const isStale = now - Date.parse(String(polled_at)) > 2 * KEPT_MS;
  return typeof offset === "number" && !isStale ? offset : undefined;
}

/** The time is kept to the hour, so that a poll which brings nothing seldom writes anything. */
export function cursorAfter(updates: Update[], now: number): SyncFields {
  const last = updates.at(-1);
  return { offset: last ? last.update_id + 1 : null, polled_at: new Date(now - (now % HOUR_MS)).toISOString() };
}

export function gapNotice({ polled_at }: SyncFields, now: number): Pulled["notice"] {
  const at = Date.parse(String(polled_at)) + KEPT_MS;
  if (!(now > at)) return undefined;
  return {
    id: "gap",
    at,
    text: `cryo last read the Telegram chat at about ${String(polled_at).slice(0, 16).replace("T", " ")} UTC, and Telegram keeps posts for only a day. Posts may have been missed: send again any that had no answer.`,
  };
}
