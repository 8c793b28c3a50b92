import { CryoError } from "../errors.ts";
import { clip } from "../text.ts";

export const SECOND_MS = 1000;
export const MINUTE_MS = 60 * SECOND_MS;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;
const LONGEST_MS = 36_500 * DAY_MS;

export const DURATION_FORMS = 'a number of seconds, or a duration such as "90s", "5m", "1h30m" or "2 days"';

/** Days and months stay apart from the rest, because on a calendar their length varies. */
export interface Span {
  months: number;
  days: number;
  ms: number;
}

const UNITS: [names: RegExp, part: keyof Span, size: number][] = [
  [/^ms$/, "ms", 1],
  [/^(s|secs?|seconds?)$/, "ms", SECOND_MS],
  [/^(m|mins?|minutes?)$/, "ms", MINUTE_MS],
  [/^(h|hrs?|hours?)$/, "ms", HOUR_MS],
  [/^(d|days?)$/, "days", 1],
  [/^(w|wks?|weeks?)$/, "days", 7],
  [/^(mo|months?)$/, "months", 1],
  [/^(y|yrs?|years?)$/, "months", 12],
];

export function parseDuration(input: string | number): number {
  const durationMs = readDuration(input);
  if (durationMs !== null) return durationMs;
  throw new CryoError("bad_request", `"${clip(String(input), 80)}" is not a duration. Give ${DURATION_FORMS}.`);
}

export function readDuration(input: string | number): number | null {
  const isSeconds = typeof input === "number" || /^\d+(\.\d+)?$/.test(input.trim());
  const span = isSeconds ? { months: 0, days: 0, ms: Number(input) * SECOND_MS } : readSpan(input);
  if (span === null || span.months > 0) return null;
  const durationMs = Math.round(span.days * DAY_MS + span.ms);
  return durationMs >= 0 && durationMs <= LONGEST_MS ? durationMs : null;
}

/** Reads "1h30m", "2 days, 4 hours" and the like. */
export function readSpan(input: string): Span | null {
  const text = input.trim().toLowerCase();
  const term = /(\d{1,15}(?:\.\d{1,9})?) ?([a-z]{1,8})(?:,? +(?:and +)?)?/y;
  const span: Span = { months: 0, days: 0, ms: 0 };
  do {
    const [, amount, name = ""] = term.exec(text) ?? [];
    const unit = UNITS.find(([names]) => names.test(name));
    if (!unit) return null;
    span[unit[1]] += Number(amount) * unit[2];
  } while (term.lastIndex < text.length);
  if (!Number.isInteger(span.months)) return null;
  return { months: span.months, days: Math.floor(span.days), ms: span.ms + (span.days % 1) * DAY_MS };
}

/** The two largest units, such as "1h 30m". */
export function formatDuration(durationMs: number): string {
  const seconds = Math.round(Math.abs(durationMs) / SECOND_MS);
  const parts: [amount: number, unit: string][] = [
    [Math.floor(seconds / 86_400), "d"],
    [Math.floor(seconds / 3600) % 24, "h"],
    [Math.floor(seconds / 60) % 60, "m"],
    [seconds % 60, "s"],
  ];
  const first = parts.findIndex(([amount]) => amount > 0);
  if (first < 0) return `${Math.round(Math.abs(durationMs) / 100) / 10}s`;
  return parts
    .slice(first, first + 2)
    .filter(([amount]) => amount > 0)
    .map(([amount, unit]) => `${amount}${unit}`)
    .join(" ");
}

export function formatRelative(at: number, now: number): string {
  if (Math.abs(at - now) < SECOND_MS) return "now";
  const years = Math.floor(Math.abs(at - now) / (365.25 * DAY_MS));
  const distance = years >= 2 ? `${years} years` : formatDuration(at - now);
  return at > now ? `in ${distance}` : `${distance} ago`;
}
