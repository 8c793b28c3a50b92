import { formatRelative, MINUTE_MS } from "./duration.ts";
import { offsetMs, toWall, type Zone } from "./zone.ts";

/** ISO 8601 with an offset, to the second. */
export function formatTime(at: number, zone: Zone): string {
  return formatExactTime(Math.floor(at / 1000) * 1000, zone);
}

/** Like `formatTime`, with milliseconds where there are any, so that it reads back as the same moment. */
export function formatExactTime(at: number, zone: Zone): string {
  const offset = offsetMs(at, zone);
  const wall = new Date(at + offset).toISOString().replace(/(\.000)?Z$/, "");
  const minutes = Math.abs(offset) / MINUTE_MS;
  return `${wall}${offset < 0 ? "-" : "+"}${twoDigits(Math.floor(minutes / 60))}:${twoDigits(minutes % 60)}`;
}

export function formatOptionalTime(at: number | null, zone: Zone): string | null {
  return at === null ? null : formatTime(at, zone);
}

/** Absolute, then relative: "2027-03-01T06:30:00+01:00 (in 2d 3h)". */
export function describeTime(at: number, now: number, zone: Zone): string {
  return `${formatTime(at, zone)} (${formatRelative(at, now)})`;
}

/** The calendar day, as "2027-03-01". */
export function dayOf(at: number, zone: Zone): string {
  return new Date(toWall(at, zone)).toISOString().slice(0, 10);
}

function twoDigits(value: number): string {
  return String(value).padStart(2, "0");
}
