import { add } from "date-fns/add";
import { isExists } from "date-fns/isExists";
import { CryoError } from "../errors.ts";
import { clip } from "../text.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS, readSpan, SECOND_MS, type Span } from "./duration.ts";
import { fromWall, isZoneName, nextTimeOfDay, wallMidnight, type Zone, zoned } from "./zone.ts";

export const TIME_FORMS =
  '2027-03-01T09:00 (seconds and an offset are optional), "2027-03-01 09:00 UTC", 2027-03-01, 09:00, 9am, noon, ' +
  '"tomorrow 09:00", "Monday 9am", +90s, 1h30m, "+2 hours", "in 3 days", "+1 week" or "+1 month"';

const LONGEST_INPUT = 200;
const ISO =
  /^(\d{4})-(\d\d)-(\d\d)(?:(?:t|,? (?:at )?)(noon|\d\d?(?::\d\d){0,2}(?:\.\d{1,9})?(?: ?[ap]m)?) ?(z|utc|gmt|(?:utc|gmt)?[+-]\d\d(?::?\d\d)?|(?:utc|gmt)[+-]\d)?)?$/;
const WEEKDAYS = ["sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"];
const MONTHS = "january february march april may june july august september october november december".split(" ");
const DAY_WORD = /(?:^| )(?:on )?(next )?(today|tomorrow|(?:sun|mon|tue|wed|thu|fri|sat)[a-z]*),?(?= |$)/;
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
  const words = input.trim().replace(/\s+/g, " ");
  if (words.length > LONGEST_INPUT) return null;
  const [, rest = words, named] = /^(.+) (utc|gmt|[a-z]+\/[\w/+-]+)$/i.exec(words) ?? [];
  if (named !== undefined && !isZoneName(named)) return null;
  const [text, where] = [rest.toLowerCase(), named ?? zone];
  const at = readIsoTime(withIsoDate(text), where) ?? readRelative(text, now, where) ?? readUpcoming(text, now, where);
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

/** Milliseconds since midnight, from "09:00", "9am", "9:30 pm" or "noon". A bare number is refused: it could be seconds. */
export function readTimeOfDay(input: string): number | null {
  const text = input.trim().toLowerCase();
  if (text === "noon" || text === "midnight") return text === "noon" ? 12 * HOUR_MS : 0;
  const [, hourText, minute, second = "0", half] = TIME_OF_DAY.exec(text.replace(/([ap])\.m\.?$/, "$1m")) ?? [];
  if (minute === undefined && half === undefined) return null;
  const hour = Number(hourText);
  if ((half ? hour < 1 || hour > 12 : hour > 23) || Number(minute) > 59 || Number(second) >= 60) return null;
  const hourOfDay = half ? (hour % 12) + (half === "pm" ? 12 : 0) : hour;
  return hourOfDay * HOUR_MS + Number(minute ?? 0) * MINUTE_MS + Math.round(Number(second) * SECOND_MS);
}

/** Respells a leading date that can mean only one day: "2027/3/1", "1 Mar 2027" or "March 1st, 2027". */
function withIsoDate(text: string): string {
  const iso = (year: string, month: string, day: string): string =>
    `${year}-${month.padStart(2, "0")}-${day.padStart(2, "0")}`;
  const numberOf = (name: string): string => String(MONTHS.findIndex((month) => month.startsWith(name)) + 1);
  return text
    .replace(/^(\d{4})\/(\d\d?)\/(\d\d?)(?!\d)/, (_, year, month, day) => iso(year, month, day))
    .replace(/^(\d\d?)(?:st|nd|rd|th)?[ -]([a-z]{3,}),?[ -](\d{4})/, (_, day, name, year) =>
      iso(year, numberOf(name), day),
    )
    .replace(/^([a-z]{3,}) (\d\d?)(?:st|nd|rd|th)?,? (\d{4})/, (_, name, day, year) => iso(year, numberOf(name), day));
}

function readOffset(text: string): number | null {
  const offset = text.replace(/^(z|utc|gmt)/, "");
  if (offset === "") return 0;
  const hours = Number(offset.slice(1, 3));
  const minutes = Number(offset.slice(3).replace(":", ""));
  if (hours > 23 || minutes > 59) return null;
  return (offset.startsWith("-") ? -1 : 1) * (hours * HOUR_MS + minutes * MINUTE_MS);
}

function readRelative(text: string, now: number, zone: Zone): number | null {
  if (text === "now") return now;
  const span = readSpan(text.replace(/^(?:\+ ?|in )| from now$/g, "").replace(/^an? /, "1 "));
  return span && addSpan(now, span, zone);
}

export function addSpan(at: number, { months, days, ms }: Span, zone: Zone): number {
  const onCalendar = months + days === 0 ? at : add(zoned(at, zone), { months, days }).getTime();
  return onCalendar + Math.round(ms);
}

/** A day's name, a time of day, or both in either order. A day alone is its start, as a date is. */
function readUpcoming(text: string, now: number, zone: Zone): number | null {
  const [dayWords = "", next, day] = DAY_WORD.exec(text) ?? [];
  const time = text.replace(dayWords, "").trim().replace(/^at /, "");
  const timeOfDayMs = day !== undefined && day !== "today" && time === "" ? 0 : readTimeOfDay(time);
  if (timeOfDayMs === null) return null;
  if (day === undefined) return nextTimeOfDay(timeOfDayMs, now, zone);
  // People mean either end of the day by it.
  if (time === "midnight") return null;
  const today = wallMidnight(now, zone);
  const inDays = (days: number): number => fromWall(today + days * DAY_MS + timeOfDayMs, zone);
  if (day === "today" || day === "tomorrow") return next ? null : inDays(day === "today" ? 0 : 1);
  const weekday = WEEKDAYS.findIndex((name) => name.startsWith(day));
  if (weekday < 0) return null;
  const days = (weekday - new Date(today).getUTCDay() + 7) % 7;
  return inDays(days === 0 && (next || inDays(0) <= now) ? 7 : days);
}
