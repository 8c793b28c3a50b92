import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../core/time/duration.ts";
import { readTimeOfDay } from "../../core/time/parse.ts";
import { fromWall, isZoneName, wallMidnight, type Zone } from "../../core/time/zone.ts";

/** "resets 10am", seen at 10:03, means that the provider is late, not that it resets tomorrow. */
const JUST_PASSED_MS = HOUR_MS;

const MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const WEEKDAYS = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"];
/** People write "PST" all year, so these follow daylight saving. A name that fits several rows may mean any of them. */
const ZONE_NAMES: [RegExp, string][] = [
  [/^(?:utc|gmt|z)$/, "UTC"],
  [/^(?:p[sd]?t|pacific)$/, "America/Los_Angeles"],
  [/^(?:m[sd]?t|mountain)$/, "America/Denver"],
  [/^(?:c[sd]?t|central)$/, "America/Chicago"],
  [/^(?:e[sd]?t|eastern)$/, "America/New_York"],
  [/^brt$/, "America/Sao_Paulo"],
  [/^(?:bst|ist|london)$/, "Europe/London"],
  [/^ces?t$/, "Europe/Paris"],
  [/^ees?t$/, "Europe/Athens"],
  [/^(?:msk|moscow)$/, "Europe/Moscow"],
  [/^(?:ist|idt)$/, "Asia/Jerusalem"],
  [/^(?:ist|india)$/, "Asia/Kolkata"],
  [/^(?:cst|sgt|hkt|beijing|china|singapore)$/, "Asia/Shanghai"],
  [/^(?:jst|kst|japan|tokyo)$/, "Asia/Tokyo"],
  [/^ae[sd]t$/, "Australia/Sydney"],
  [/^nz[sd]t$/, "Pacific/Auckland"],
];

const MONTH = `(${MONTHS.join("|")})[a-z]{0,6}\\.?`;
const DAY = "(\\d\\d?)(?:st|nd|rd|th)?(?![\\d:]| ?[ap]m)";
const YEAR = "(?:,?[ /-](\\d{4})\\b)?";
const HALF = " ?[ap]\\.?m\\b\\.?";

/** A field that is null may be any. */
interface CalendarDate {
  year: number | null;
  month: number | null;
  day: number;
}

interface Parts {
  /** Every date that the words could mean. */
  dates?: CalendarDate[];
  /** Two numbers with no year, which could as well be a range or a fraction. */
  isBarePair?: boolean;
  dayWord?: string;
  timeOfDayMs?: number;
  zones?: string[];
  offsetMs?: number;
}

type Reader = (groups: (string | undefined)[], whole: string) => Parts | null;

/** The first that fits wins. */
const PARTS: [RegExp, Reader][] = [
  [new RegExp(`^(?:\\d\\d?(?:[:.]\\d\\d){0,2}${HALF}|noon|midnight)`), (_, whole) => clock(whole)],
  [/^(\d\d?)[:h](\d\d)(?::(\d\d)(?:\.\d+)?)?/, ([hour, minute, second = "00"]) => clock(`${hour}:${minute}:${second}`)],
  [/^(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:t(?=\d))?/, ([year, month, day]) => ({ dates: [dateOf(year, month, day)] })],
  [
    /^(\d\d?)[-/.](\d\d?)(?:[-/.](\d{4}|\d\d)\b|\.)?(?:t(?=\d))?/,
    ([first, second, year]) => ({
      dates: [dateOf(year, first, second), dateOf(year, second, first)],
      isBarePair: year === undefined,
    }),
  ],
  [new RegExp(`^${MONTH}[ /-]?${DAY}${YEAR}`), ([month, day, year]) => ({ dates: [dateOf(year, month, day)] })],
  [
    new RegExp(`^${DAY}\\.?[ /-]?(?:of )?${MONTH}${YEAR}`),
    ([day, month, year]) => ({ dates: [dateOf(year, month, day)] }),
  ],
  [/^(\d\d?)(?:st|nd|rd|th)\b/, ([day]) => ({ dates: [{ year: null, month: null, day: Number(day) }] })],
  [
    /^(?:(?:first|start|beginning|end)(?: day)? of (?:the |each |this )?(?:next )?|next )month\b/,
    () => ({ dates: [{ year: null, month: null, day: 1 }] }),
  ],
  [
    /^(?:next |this )?(today|tomorrow|sun|mon|tue|wed|thu|fri|sat)(?:s|n?e?s?day|rs?|rsday|urday)?\b\.?/,
    ([dayWord = ""]) => ({ dayWord }),
  ],
  [
    /^\(?(?:utc|gmt)? ?([+-])(\d\d?)(?::?(\d\d))?\b\)?/,
    ([sign, hours, minutes = "0"]) => ({
      offsetMs: (sign === "-" ? -1 : 1) * (Number(hours) * HOUR_MS + Number(minutes) * MINUTE_MS),
    }),
  ],
  [/^[([]?([a-z]+(?:\/[a-z_+-]+){0,2})\b[)\]]?/, ([name = ""]) => zonesNamed(name)],
];

/**
 * Reads a day, a clock time and a zone from the start of `text`, in any order; the first two may each be missing.
 * `mustBeDate` says that the words before it promise a date, as "on" does.
 */
export function readCalendarTime(text: string, now: number, localZone: Zone, mustBeDate: boolean): number | null {
  const parts = readParts(text.toLowerCase());
  if (parts.timeOfDayMs === undefined && parts.dayWord === undefined)
    if (parts.dates === undefined || (parts.isBarePair && !mustBeDate)) return null;
  const { offsetMs = 0, timeOfDayMs = 0 } = parts;
  const zones = parts.offsetMs === undefined ? (parts.zones ?? [localZone]) : ["UTC"];
  const moments = zones
    .flatMap((zone) =>
      candidateDays(parts, wallMidnight(now + offsetMs, zone)).map(
        (day) => fromWall(day + timeOfDayMs, zone) - offsetMs,
      ),
    )
    .sort((a, b) => a - b);
  // Of several readings the earliest is taken. If it was wrong, the next try is refused too, and finds it passed.
  const next = moments.find((at) => at > now - JUST_PASSED_MS);
  // A date that passed today is more likely hours off, by its zone, than a month.
  const isNextFar = parts.dates !== undefined && (next === undefined || next > now + DAY_MS);
  const passed = moments.findLast((at) => at <= now);
  return isNextFar && passed !== undefined && passed > now - DAY_MS ? passed : (next ?? passed ?? null);
}

/** The midnights, in wall time, of the days that could be meant. */
function candidateDays({ dates, dayWord }: Parts, today: number): number[] {
  if (dates === undefined && dayWord === "today") return [today];
  if (dates === undefined && dayWord === "tomorrow") return [today + DAY_MS];
  return Array.from({ length: 38 }, (_, index) => today + (index - 1) * DAY_MS).filter((midnight) => {
    const at = new Date(midnight);
    const isIt = ({ year, month, day }: CalendarDate): boolean =>
      day === at.getUTCDate() &&
      (month === null || month === at.getUTCMonth()) &&
      (year === null || year === at.getUTCFullYear());
    return dates ? dates.some(isIt) : dayWord === undefined || WEEKDAYS[at.getUTCDay()] === dayWord;
  });
}

function readParts(text: string): Parts {
  let parts: Parts = {};
  let rest = text;
  for (let found = readPart(rest); found !== null; found = readPart(rest)) {
    parts = { ...found.part, ...parts };
    rest = rest.slice(found.length).replace(/^(?:[ ,@·]|[-–] |(?:at|on|the|time|standard|daylight)\b)*/, "");
  }
  return parts;
}

function readPart(text: string): { part: Parts; length: number } | null {
  for (const [pattern, read] of PARTS) {
    const [whole, ...groups] = pattern.exec(text) ?? [];
    const part = whole && read(groups, whole);
    if (part) return { part, length: whole.length };
  }
  return null;
}

function dateOf(year: string | undefined, month: string = "", day: string = ""): CalendarDate {
  return {
    year: year === undefined ? null : Number(year.padStart(4, "20")),
    month: MONTHS.includes(month) ? MONTHS.indexOf(month) : Number(month) - 1,
    day: Number(day),
  };
}

function clock(text: string): Parts | null {
  const timeOfDayMs = text === "24:00:00" ? DAY_MS : readTimeOfDay(text.replace(/\.(?=\d)/g, ":").replaceAll(".", ""));
  return timeOfDayMs === null ? null : { timeOfDayMs };
}

function zonesNamed(name: string): Parts | null {
  const zones = ZONE_NAMES.flatMap(([names, zone]) => (names.test(name) ? zone : []));
  if (zones.length > 0) return { zones };
  return name.includes("/") && isZoneName(name) ? { zones: [name] } : null;
}
