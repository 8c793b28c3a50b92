import { DAY_MS, HOUR_MS } from "../../core/time/duration.ts";
import { NUMBERS, plainWords } from "./words.ts";

const UNITS_MS: Record<string, number> = { h: HOUR_MS, d: DAY_MS, w: 7 * DAY_MS, m: 31 * DAY_MS };

const COUNT = String.raw`(?<count>\d{1,3}|${NUMBERS.join("|")})`;
const UNIT = String.raw`(?<unit>(?:hour|hr|day|week|month)s?|[hdw])\b`;
const LENGTH = String.raw`(?<![\w.])${COUNT}[- ]?${UNIT}`;

/** A length of time is a window only where it describes the limit. In "try again in 2 days 17 hours" it is a wait. */
const WINDOWS = [
  /\b(?<unit>hourly|daily|weekly|monthly)\b/g,
  new RegExp(String.raw`\b(?:per|every|each|this|last|past|rolling)[- ](?:${COUNT}[- ]?)?${UNIT}`, "g"),
  new RegExp(
    String.raw`(?<!\b(?:in|after) )${LENGTH} (?:[a-z]+ ){0,3}(?:limit|cap|quota|allowance|window|period)`,
    "g",
  ),
  new RegExp(
    String.raw`\b(?:limit|cap|quota|allowance)s? (?:(?:reached|exceeded|hit) )?(?:for (?:the )?|\()${LENGTH}`,
    "g",
  ),
];

/** The longest period that a message names for its limit, or Infinity if it names none. */
export function readWindowMs(message: string): number {
  const words = plainWords(message);
  const lengths = WINDOWS.flatMap((window) => [...words.matchAll(window)]).map(({ groups = {} }) => {
    const { count = "one", unit = "" } = groups;
    return (NUMBERS.indexOf(count) + 1 || Number(count)) * (UNITS_MS[unit.charAt(0)] ?? 0);
  });
  return Math.max(0, ...lengths) || Number.POSITIVE_INFINITY;
}
