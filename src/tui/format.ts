import { DAY_MS, formatDuration, HOUR_MS, MINUTE_MS } from "../core/time/duration.ts";
import type { Status } from "../protocol/status.ts";
import { cyan } from "./theme.ts";

const ISO_TIME = /\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?[+-]\d\d:\d\d/;
const NEAR_DAYS = ["yesterday", "today", "tomorrow"];
const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

/** The chamber's calendar day, `daysAgo` days back. Every time from the chamber is on its clock already. */
export function chamberDay({ now }: Status, daysAgo: number = 0): string {
  const offsetMs = Date.parse(`${now.slice(0, 19)}Z`) - Date.parse(now);
  return new Date(Date.now() + offsetMs - daysAgo * DAY_MS).toISOString().slice(0, 10);
}

/** "Fri 25 Dec" */
export function calendarDay(time: string): string {
  return new Date(time.slice(0, 10)).toUTCString().slice(0, 11).replace(",", "");
}

export function dayName(time: string, status: Status): string {
  const today = chamberDay(status);
  const near = NEAR_DAYS[(Date.parse(time.slice(0, 10)) - Date.parse(today)) / DAY_MS + 1];
  return near ?? `${calendarDay(time)}${time.slice(0, 4) === today.slice(0, 4) ? "" : ` ${time.slice(0, 4)}`}`;
}

export function clock(time: string): string {
  return time.slice(11, 16);
}

export function dayAndClock(time: string, status: Status): string {
  return `${dayName(time, status)} ${clock(time)}`;
}

/** To the minute at best, so that a sleeping chamber's screen can stay still. */
export function relative(time: string): string {
  const aheadMs = Date.parse(time) - Date.now();
  const stepMs = Math.abs(aheadMs) > DAY_MS ? HOUR_MS : MINUTE_MS;
  const span = Math.abs(aheadMs) < MINUTE_MS ? "<1m" : formatDuration(Math.round(aheadMs / stepMs) * stepMs);
  return aheadMs > 0 ? `in ${span}` : `${span} ago`;
}

/** One of cryo's own sentences, with its times as people say them and its commands picked out. */
export function prose(text: string, status: Status | null): string {
  return text
    .replace(new RegExp(`(${ISO_TIME.source}) \\([^)]*\\)`, "g"), (_all, time) => `${time} (${relative(time)})`)
    .replace(new RegExp(`(?:\\bat )?(${ISO_TIME.source})`, "g"), (_all, time) =>
      status ? dayAndClock(time, status) : time,
    )
    .replace(/`([^`\n]+)`/g, (_all, command) => cyan(command));
}

export function compact(count: number | null): string {
  return count === null ? "" : COMPACT.format(count);
}

export function runningFor(startedAt: string): string {
  return formatDuration(Math.max(1000, Date.now() - Date.parse(startedAt)));
}
