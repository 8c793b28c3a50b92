import { DAY_MS, readSpan, SECOND_MS } from "../../core/time/duration.ts";
import { readIsoTime } from "../../core/time/parse.ts";
import type { Zone } from "../../core/time/zone.ts";
import { readCalendarTime } from "./calendar-time.ts";
import { NUMBERS } from "./words.ts";

/** A quota lasts a month at most. A time further off was misread, and obeying it would stall the chamber. */
const FURTHEST_MS = 35 * DAY_MS;

const VERB =
  /\b(?:reset(?:s|ting)?|renew(?:s|ed)?|refresh(?:es|ed)?|regains?|restored|replenish(?:es|ed)?|lift(?:s|ed)|returns|unlocks?|try(?:ing)? again|retry(?:ing)?|available|resumes?|wait|until|come back|back)(?![a-z])|\b(?:resets?|retry)(?=at|after|in|delay|time)|\|(?=\d{10})/gi;
const FILLER =
  /^(?:[\s:="'~|-]|(?:again|at|on|in|the|after|about|approximately|around|for|delay|time|date|is|seconds)(?![a-z]))*/i;
const SENTENCE_END = /[.!?;] |", ?"/;
const PREPOSITION = /\b(?:at|on|in|after|by|from) |\b(?=tomorrow\b)/gi;
const SPAN_TERM =
  /\d{1,9}(?:\.\d{1,9})? ?(?:ms|seconds?|secs?|minutes?|mins?|hours?|hrs?|days?|weeks?|[smhdw])(?![a-z])/;
const SPAN = new RegExp(`^${SPAN_TERM.source}(?:,? ?(?:and )?${SPAN_TERM.source})*`, "i");
const ISO = /^(\d{4}-\d\d-\d\d[t ]\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?) ?(z\b|[+-]\d\d:?\d\d)/i;

/** Finds when a provider will serve again: a verb of resetting, then an epoch, a span, or a date and clock time. */
export function readResetTime(message: string, now: number, zone: Zone): number | null {
  const text = message.slice(0, 2000).replace(/[\s_]+(?![A-Z][a-z]+\)?(?:\W|$))|\s+/g, " ");
  const afterVerbs = [...text.matchAll(VERB)].map((verb) => text.slice(verb.index + verb[0].length).slice(0, 200));
  for (const rest of [...afterVerbs, ...afterVerbs.flatMap(laterPhrases)]) {
    const when = rest.replace(FILLER, "");
    const at =
      readEpoch(when) ??
      readCountdown(rest, now) ??
      readDelay(when, /^\W*after/i.test(rest) || /^\W*(?:in )?seconds/i.test(rest), now) ??
      readIsoTime(ISO.exec(when)?.[0] ?? "", zone) ??
      readCalendarTime(when, now, zone, /^\W*(?:on|date)\b/i.test(rest));
    if (at !== null && Math.abs(at - now) <= FURTHEST_MS) return at;
  }
  return null;
}

/** Other words may stand between the verb and its time, as in "regain access to this model on Monday". */
function laterPhrases(rest: string): string[] {
  const end = rest.search(SENTENCE_END);
  return [...rest.slice(0, end < 0 ? undefined : end).matchAll(PREPOSITION)].map(({ index }) => rest.slice(index));
}

function readEpoch(when: string): number | null {
  const digits = /^\d{10}(?:\d{3})?(?!\d)/.exec(when)?.[0];
  if (digits === undefined) return null;
  return digits.length === 10 ? Number(digits) * SECOND_MS : Number(digits);
}

/** "in 02:15:00" is a wait, and no time of day. With two figures it is the shorter reading, minutes and seconds. */
function readCountdown(rest: string, now: number): number | null {
  const figures = /^\W*in (\d\d?(?::\d\d){1,2})\b/i.exec(rest)?.[1]?.split(":");
  return figures ? now + figures.reduce((seconds, figure) => seconds * 60 + Number(figure), 0) * SECOND_MS : null;
}

/** A bare number counts only where it is known to be seconds, as in `Retry-After: 30`. */
function readDelay(when: string, takesBareSeconds: boolean, now: number): number | null {
  const span = readSpan(SPAN.exec(inFigures(when))?.[0] ?? "");
  if (span !== null) return now + Math.round(span.days * DAY_MS + span.ms);
  const seconds = takesBareSeconds ? /^\d{1,7}(?=$|["',;)}]|\.(?!\d))/.exec(when)?.[0] : undefined;
  return seconds === undefined ? null : now + Number(seconds) * SECOND_MS;
}

/** Respells the start of a span: a number in words, a range as its lower end, and the `PT5H` of ISO 8601. */
function inFigures(when: string): string {
  return when
    .toLowerCase()
    .replace(/^half an hour/, "30m")
    .replace(/^an? (?=hour|minute|day|week)/, "1 ")
    .replace(/^[a-z]+(?= )/, (word) => String(NUMBERS.indexOf(word) + 1 || word))
    .replace(/^(\d+)(?: ?[-–] ?| to )\d+(?= ?[a-z])/, "$1")
    .replace(/^p(\d+d)?t(?=\d)/, "$1");
}
