import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../core/time/duration.ts";
import { readTimeOfDay } from "../../core/time/parse.ts";
import { fromWall, isZoneName, wallMidnight, type Zone } from "../../core/time/zone.ts";

/** "resets 10am", seen at 10:03, means that the provider is late, not that it resets tomorrow. */
const JUST_PASSED_MS = HOUR_MS;

const MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const WEEKDAYS = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"];
/** People write "PST" all year, so these follow daylight saving. IST and the like are left out as ambiguous. */
const ZONE_NAMES: [RegExp, string][] = [
  [/^(?:utc|gmt|z)$/, "UTC"],
  [/^(?:p[sd]?t|pacific)$/, "America/Los_Angeles"],
  [/^(?:m[sd]?t|mountain)$/, "America/Denver"],
  [/^(?:c[sd]?t|central)$/, "America/Chicago"],
  [/^(?:e[sd]?t|eastern)$/, "America/New_York"],
  [/^ces?t$/, "Europe/Paris"],
  [/^bst$/, "Europe/London"],
  [/^(?:jst|kst)$/, "Asia/Tokyo"],
  [/^ae[sd]t$/, "Australia/Sydney"],
];

const MONTH = `(${MONTHS.join("|")})[a-z]{0,6}\\.?`;
const DAY = "(\\d\\d?)(?:st|nd|rd|th)?(?![\\d:]| ?[ap]m)";
const YEAR = "(?:,? (\\d{4}))?";
const PARTS = {
  isoDate: /^(\d{4})-(\d\d)-(\d\d)t?/,
  monthFirst: new RegExp(`^${MONTH} ${DAY}${YEAR}`),
  dayFirst: new RegExp(`^${DAY} (?:of )?${MONTH}${YEAR}`),
  dayWord: /^(today|tomorrow|sun|mon|tue|wed|thu|fri|sat)(?:s|n?e?s?day|rs?|rsday|urday)?\b\.?/,
  clock: /^(?:\d\d?(?::\d\d){0,2} ?[ap]\.?m\b\.?|\d\d?(?::\d\d){1,2}|noon|midnight)/,
  offset: /^\(?(?:utc|gmt)? ?([+-])(\d\d?)(?::?(\d\d))?\b/,
  zone: /^\(?([a-z]+(?:\/[a-z_+-]+){0,2})\b\)?/,
};

interface Parts {
  date?: { year: number | null; month: number; day: number };
  dayWord?: string;
  timeOfDayMs?: number;
  zone?: string;
  offsetMs?: number;
}

/** Reads a day, a clock time and a zone from the start of `text`, in any order; the first two may each be missing. */
export function readCalendarTime(text: string, now: number, localZone: Zone): number | null {
  const parts = readParts(text.toLowerCase());
  if (parts.date === undefined && parts.dayWord === undefined && parts.timeOfDayMs === undefined) return null;
  const { offsetMs = 0, timeOfDayMs = 0 } = parts;
  const zone = parts.offsetMs === undefined ? (parts.zone ?? localZone) : "UTC";
  const moments = candidateDays(parts, wallMidnight(now + offsetMs, zone)).map(
    (day) => fromWall(day + timeOfDayMs, zone) - offsetMs,
  );
  if (parts.date !== undefined) return moments.sort((a, b) => Math.abs(a - now) - Math.abs(b - now))[0] ?? null;
  return moments.find((at) => at > now - JUST_PASSED_MS) ?? moments.at(-1) ?? null;
}

/** The midnights, in wall time and in order, of the days that could be meant. */
function candidateDays({ date, dayWord }: Parts, today: number): number[] {
  if (date !== undefined) {
    const thisYear = new Date(today).getUTCFullYear();
    const years = date.year === null ? [thisYear - 1, thisYear, thisYear + 1] : [date.year];
    const days = years.map((year) => Date.UTC(year, date.month, date.day));
    return days.filter((day) => new Date(day).getUTCMonth() === date.month);
  }
  if (dayWord === "today") return [today];
  if (dayWord === "tomorrow") return [today + DAY_MS];
  const days = Array.from({ length: 9 }, (_, index) => today + (index - 1) * DAY_MS);
  return days.filter((day) => dayWord === undefined || WEEKDAYS[new Date(day).getUTCDay()] === dayWord);
}

function readParts(text: string): Parts {
  let parts: Parts = {};
  let rest = text;
  for (let found = readPart(rest); found !== null; found = readPart(rest)) {
    parts = { ...found.part, ...parts };
    rest = rest.slice(found.length).replace(/^(?:[ ,@]|(?:at|on|time)\b)*/, "");
  }
  return parts;
}

function readPart(text: string): { part: Parts; length: number } | null {
  for (const [name, pattern] of Object.entries(PARTS)) {
    const match = pattern.exec(text);
    const part = match && partFrom(name, match);
    if (part) return { part, length: match[0].length };
  }
  return null;
}

function partFrom(name: string, [whole, first = "", second = "", third]: RegExpExecArray): Parts | null {
  const year = third === undefined ? null : Number(third);
  switch (name) {
    case "isoDate":
      return { date: { year: Number(first), month: Number(second) - 1, day: Number(third) } };
    case "monthFirst":
      return { date: { year, month: MONTHS.indexOf(first), day: Number(second) } };
    case "dayFirst":
      return { date: { year, month: MONTHS.indexOf(second), day: Number(first) } };
    case "dayWord":
      return { dayWord: first };
    case "clock": {
      const timeOfDayMs = readTimeOfDay(whole.replace("noon", "12pm").replace("midnight", "12am").replaceAll(".", ""));
      return timeOfDayMs === null ? null : { timeOfDayMs };
    }
    case "offset":
      return { offsetMs: (first === "-" ? -1 : 1) * (Number(second) * HOUR_MS + Number(third ?? 0) * MINUTE_MS) };
    default: {
      const known = ZONE_NAMES.find(([names]) => names.test(first))?.[1];
      const zone = known ?? (first.includes("/") && isZoneName(first) ? first : undefined);
      return zone === undefined ? null : { zone };
    }
  }
}
