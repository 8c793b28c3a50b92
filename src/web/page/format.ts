import { costOf } from "../../core/cost.ts";
import { DAY_MS, formatDuration, MINUTE_MS } from "../../core/time/duration.ts";
import type { Tokens } from "../../core/vocabulary.ts";
import type { Status } from "../../protocol/status.ts";

export const UNKNOWN = "–";
/** A time as cryo writes it, and the "(in 5m)" that may follow. */
export const WRITTEN_TIME =
  /(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d))( \((?:in [^()]+|[^()]+ ago|now)\))?/g;
const CLOCK = new Intl.DateTimeFormat(undefined, { hour: "numeric", minute: "2-digit" });
const EXACT_CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const DAY = new Intl.DateTimeFormat(undefined, { weekday: "short", day: "numeric", month: "short" });
const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
const COMPACT = new Intl.NumberFormat(undefined, { notation: "compact", maximumFractionDigits: 1 });
const NEAR_DAYS: Record<number, string> = { [-1]: "Yesterday", 0: "Today", 1: "Tomorrow" };

/** Times are shown in the browser's zone. */
export function clockTime(time: string | number): string {
  return CLOCK.format(new Date(time));
}

export function exactClockTime(time: number): string {
  return EXACT_CLOCK.format(time);
}

export function withLocalTimes(text: string): string {
  return text.replace(WRITTEN_TIME, (whole, time: string) => (Date.parse(time) ? timeInSentence(time) : whole));
}

export function dayName(time: string | number): string {
  const days = Math.round((midnightOf(time) - midnightOf(Date.now())) / DAY_MS);
  return NEAR_DAYS[days] ?? (Math.abs(days) < 180 ? DAY : DATE).format(new Date(time));
}

export function dayAndTime(time: string | number): string {
  return `${dayName(time)}, ${clockTime(time)}`;
}

/** Reads well after "at" and "until": "13:14 today". */
export function timeInSentence(time: string): string {
  const day = dayName(time);
  return `${clockTime(time)} ${Object.values(NEAR_DAYS).includes(day) ? day.toLowerCase() : `on ${day}`}`;
}

export function midnightOf(time: string | number): number {
  return new Date(time).setHours(0, 0, 0, 0);
}

/** To the minute, except in the last one. */
export function relativeTime(time: string, now: number): string {
  const aheadMs = Date.parse(time) - now;
  if (aheadMs < 1000 && aheadMs > -MINUTE_MS) return "just now";
  const span = formatDuration(Math.abs(aheadMs) < MINUTE_MS ? aheadMs : Math.round(aheadMs / MINUTE_MS) * MINUTE_MS);
  return aheadMs > 0 ? `in ${span}` : `${span} ago`;
}

export function cost(...given: Parameters<typeof costOf>): string {
  return costOf(...given) || UNKNOWN;
}

export function compact(count: number | null): string {
  return count === null ? UNKNOWN : COMPACT.format(count);
}

export function tokenDetail({ input, output, cached }: Tokens): string {
  return Object.entries({ in: input, out: output, cached })
    .flatMap(([kind, count]) => (count === null ? [] : `${compact(count)} ${kind}`))
    .join(", ");
}

/** The chamber's own calendar day, `back` days ago, as "2027-03-01". Spend is counted by that calendar. */
export function chamberDay({ now }: Status, back: number): string {
  return new Date(Date.parse(now.slice(0, 10)) - back * DAY_MS).toISOString().slice(0, 10);
}

/** Runs of items that share a key, in order. */
export function runsOf<Item>(items: Item[], keyOf: (item: Item) => string): [key: string, items: Item[]][] {
  const runs: [string, Item[]][] = [];
  for (const item of items) {
    const [key, last] = [keyOf(item), runs.at(-1)];
    if (last?.[0] === key) last[1].push(item);
    else runs.push([key, [item]]);
  }
  return runs;
}
