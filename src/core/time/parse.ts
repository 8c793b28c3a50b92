import { add } from "date-fns/add";
import { isExists } from "date-fns/isExists";
import { CryoError } from "../errors.ts";
import { clip } from "../text.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS, readSpan, SECOND_MS } from "./duration.ts";
import { fromWall, nextTimeOfDay, wallMidnight, type Zone, zoned } from "./zone.ts";

export const TIME_FORMS =
  '2027-03-01T09:00 (seconds and an offset are optional), 2027-03-01, 09:00, 9am, "tomorrow 09:00", ' +
  '+90s, +1h30m, "+2 hours", "in 3 days", "+1 week" or "+1 month"';

const ISO = /^(\d{4})-(\d\d)-(\d\d)(?:[t ](\d\d?:\d\d(?::\d\d(?:\.\d{1,9})?)?) ?(z|[+-]\d\d(?::?\d\d)?)?)?$/;
const TIME_OF_DAY = /^(\d\d?)(?::(\d\d)(?::(\d\d(?:\.\d{1,9})?))?)? ?(am|pm)?$/;
/** Between these, a time has a four-digit year in every zone. */
const EARLIEST = Date.UTC(1000, 0, 2);
const LATEST = Date.UTC(9999, 11, 30);

export function parseTime(input: string, now: number, zone: Zone): number {
  const at = readTime(input, now, zone);
  if (at !== null) return at;
  throw new CryoError("bad_request", `"${clip(input, 80)}" is not a time. Use one of: ${TIME_FORMS}.`);
}

export function readTime(input: string, now: number, zone: Zone): number | null {
  const text = input.trim().toLowerCase().replace(/\s+/g, " ");
  const at = readIsoTime(text, zone) ?? readRelative(text, now, zone) ?? readUpcoming(text, now, zone);
  return at !== null && at >= EARLIEST && at <= LATEST ? at : null;
}

/** A time with no offset is in `zone`. */
export function readIsoTime(input: string, zone: Zone): number | null {
  const [, year, month, day, time = "00:00", offset] = ISO.exec(input.toLowerCase()) ?? [];
  const date: [number, number, number] = [Number(year), Number(month) - 1, Number(day)];
  const timeOfDayMs = readTimeOfDay(time);
  if (timeOfDayMs === null || date[0] < 1000 || !isExists(...date)) return null;
  const wall = Date.UTC(...date) + timeOfDayMs;
  if (offset === undefined) return fromWall(wall, zone);
  const offsetMs = readOffset(offset);
  return offsetMs === null ? null : wall - offsetMs;
}

/** Milliseconds since midnight, from "09:00", "9am" or "9:30 pm". A bare number is refused: it could be seconds. */
export function readTimeOfDay(input: string): number | null {
  const [, hourText, minute, second = "0", half] = TIME_OF_DAY.exec(input.trim().toLowerCase()) ?? [];
  if (minute === undefined && half === undefined) return null;
  const hour = Number(hourText);
  if ((half ? hour < 1 || hour > 12 : hour > 23) || Number(minute) > 59 || Number(second) >= 60) return null;
  const hourOfDay = half ? (hour % 12) + (half === "pm" ? 12 : 0) : hour;
  return hourOfDay * HOUR_MS + Number(minute ?? 0) * MINUTE_MS + Math.round(Number(second) * SECOND_MS);
}

function readOffset(offset: string): number | null {
  if (offset === "z") return 0;
  const hours = Number(offset.slice(1, 3));
  const minutes = Number(offset.slice(3).replace(":", ""));
  if (hours > 23 || minutes > 59) return null;
  return (offset.startsWith("-") ? -1 : 1) * (hours * HOUR_MS + minutes * MINUTE_MS);
}

function readRelative(text: string, now: number, zone: Zone): number | null {
  if (text === "now") return now;
  const amount = /^(?:\+|in )(.+)$/.exec(text)?.[1];
  const span = amount === undefined ? null : readSpan(amount);
  if (span === null) return null;
  const { months, days } = span;
  const onCalendar = months + days === 0 ? now : add(zoned(now, zone), { months, days }).getTime();
  return onCalendar + Math.round(span.ms);
}

function readUpcoming(text: string, now: number, zone: Zone): number | null {
  const [, day, time = ""] = /^(?:(today|tomorrow) (?:at )?)?(.*)$/.exec(text) ?? [];
  const timeOfDayMs = readTimeOfDay(time);
  if (timeOfDayMs === null) return null;
  if (day === undefined) return nextTimeOfDay(timeOfDayMs, now, zone);
  return fromWall(wallMidnight(now, zone) + (day === "tomorrow" ? DAY_MS : 0) + timeOfDayMs, zone);
}
