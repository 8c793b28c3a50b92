import chalk, { Chalk } from "chalk";
import cliTruncate from "cli-truncate";
import stringWidth from "string-width";
import wrapAnsi from "wrap-ansi";
import { printable } from "../core/text.ts";
import { DAY_MS, formatDuration, HOUR_MS, MINUTE_MS } from "../core/time/duration.ts";
import { onClockOf, spokenDay, spokenTime, withSpokenTimes } from "../core/time/spoken.ts";
import type { LoopStatus, Outcome, Phase, ProposalStatus, TaskStatus } from "../core/vocabulary.ts";
import type { StepInfo } from "../protocol/proposals.ts";
import type { Status } from "../protocol/status.ts";

export type Style = (text: string) => string;
type State = Phase | Outcome | LoopStatus | ProposalStatus | TaskStatus | StepInfo["status"];

// Ink draws its borders with this same chalk. The terminal's own sixteen colours suit light and dark themes alike.
chalk.level = process.env.NO_COLOR ? 0 : 1;
export const { cyan, green, magenta, red, yellow } = chalk;
/** These are no colours, and the cursor and the open tab can't be seen without them. */
export const { bold, dim, inverse, italic, underline } = new Chalk({ level: 1 });

/** Each state has a shape as well as a colour. */
const LOOKS: Record<State, [symbol: string, style: Style]> = {
  running: ["●", cyan],
  working: ["●", cyan],
  needs_you: ["!", yellow],
  queued: ["○", dim],
  dropped: ["–", dim],
  approved: ["●", cyan],
  hibernating: ["●", green],
  ok: ["✓", green],
  done: ["✓", green],
  complete: ["✓", green],
  idle: ["○", green],
  pending: ["○", yellow],
  waiting: ["◐", yellow],
  revising: ["◐", yellow],
  backoff: ["◐", yellow],
  held: ["◐", yellow],
  paused: ["‖", yellow],
  stopped: ["■", red],
  failed: ["✗", red],
  timeout: ["✗", red],
  interrupted: ["✗", red],
  tripped: ["✗", red],
  cancelled: ["–", dim],
  rejected: ["–", dim],
  skipped: ["–", dim],
};

/** The state's symbol, then `text`, in the state's colour. */
export function mark(state: State, text: string = state): string {
  // History is a plain file, so an outcome may be anything.
  const [symbol, style] = LOOKS[state] ?? ["?", dim];
  return style(`${symbol} ${text}`.trimEnd());
}

const MEMO_LENGTH = 4_000_000;
/** Up to 500 characters, ending neither in a space nor inside one of our styles. */
const PIECE = /(?: *(?:\p{Cc}\[\d+m)*.?){1,500}/gsu;

/** A copy in which no string can steer the terminal. From here on, every escape code is one of our own styles. */
export function asText<Value>(value: Value): Value {
  if (typeof value === "string") return printable(value).replaceAll("\t", "    ") as Value;
  if (Array.isArray(value)) return value.map(asText) as Value;
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, asText(field)])) as Value;
}

/** Lines of at most `width` columns. An indented line keeps its indent as it wraps. */
export const wrap = memoize((text, width) =>
  text.split("\n").flatMap((line) => {
    if (line.length <= width && stringWidth(line) <= width) return line;
    const indent = " ".repeat(Math.min(line.length - line.trimStart().length, Math.floor(width / 2)));
    return breakLine(line, Math.max(2, width - indent.length)).map((part) => indent + part);
  }),
);

/** Most output is plain ASCII, which needs none of the measuring that makes wrap-ansi slow. */
function breakLine(line: string, width: number): string[] {
  if (/[^ -~]/.test(line)) return breakWideLine(line, width);
  return line.match(new RegExp(`\\S(?:.{0,${width - 2}}\\S)?(?= |$)|\\S{${width}}`, "g")) ?? [""];
}

/** A piece at a time, since measuring takes quadratic time in the length of a word, and Chinese has no spaces. */
function breakWideLine(line: string, width: number): string[] {
  const lines: string[] = [];
  for (const piece of line.match(PIECE)?.filter(Boolean) ?? [])
    lines.push(...wrapAnsi((lines.pop() ?? "") + piece, width, { hard: true }).split("\n"));
  return lines;
}

/** Wraps `text` to the right of `prefix`. */
export function hang(prefix: string, text: string, width: number): string[] {
  const margin = stringWidth(prefix);
  return wrap(text, width - margin).map((line, index) => (index === 0 ? prefix : " ".repeat(margin)) + line);
}

export function cut(text: string, width: number): string {
  return cliTruncate(text.slice(0, width * 20).replace(/\s*\n\s*/g, " "), Math.max(0, width));
}

/** The first `count` lines, with a mark if there were more. */
export function firstLines(lines: string[], count: number, width: number): string[] {
  if (lines.length <= count) return lines;
  return [...lines.slice(0, count - 1), cut(`${lines[count - 1]} …`, width)];
}

/** One cell of a table, exactly `width` wide. */
export function cell(text: string, width: number, align: "left" | "right" = "left"): string {
  const shown = cut(text, width);
  const padding = " ".repeat(Math.max(0, width - stringWidth(shown)));
  return align === "left" ? shown + padding : padding + shown;
}

/** `left` gives way to `right`. */
export function spread(left: string, right: string, width: number): string {
  return `${cell(left, width - stringWidth(right) - 1)} ${right}`;
}

/** Fills lines with whole pieces. */
export function flow(pieces: string[], gap: string, width: number): string[] {
  const lines: string[] = [];
  for (const piece of pieces) {
    const longer = `${lines.at(-1)}${gap}${piece}`;
    if (lines.length > 0 && stringWidth(longer) <= width) lines[lines.length - 1] = longer;
    else lines.push(piece);
  }
  return lines;
}

/** Every frame lays out the same texts again, and measuring them is slow. */
export function memoize(layOut: (text: string, width: number) => string[]): typeof layOut {
  const known = new Map<string, { width: number; lines: string[] }>();
  let length = 0;
  return (text, width) => {
    const found = known.get(text);
    if (found?.width === width) return found.lines;
    if (!found) length += text.length;
    if (length > MEMO_LENGTH) {
      known.clear();
      length = 0;
    }
    const lines = layOut(text, width);
    known.set(text, { width, lines });
    return lines;
  };
}

const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

/** The present on the chamber's clock, `daysAgo` days back. Every time from the chamber is on that clock already. */
function wallNow({ now }: Status, daysAgo: number = 0): string {
  return onClockOf(now, Date.now() - daysAgo * DAY_MS);
}

export function chamberDay(status: Status, daysAgo: number = 0): string {
  return wallNow(status, daysAgo).slice(0, 10);
}

export function dayName(time: string, status: Status): string {
  return spokenDay(time, wallNow(status));
}

export function clock(time: string): string {
  return time.slice(11, 16);
}

export function dayAndClock(time: string, status: Status): string {
  return spokenTime(time, wallNow(status));
}

/** To the minute at best, so that a sleeping chamber's screen can stay still. */
export function relative(time: string, whenPast?: string): string {
  const aheadMs = Date.parse(time) - Date.now();
  const stepMs = Math.abs(aheadMs) > DAY_MS ? HOUR_MS : MINUTE_MS;
  const span = Math.abs(aheadMs) < MINUTE_MS ? "<1m" : formatDuration(Math.round(aheadMs / stepMs) * stepMs);
  return aheadMs > 0 ? `in ${span}` : (whenPast ?? `${span} ago`);
}

/** One of cryo's own sentences, with its times as people say them and its commands picked out. */
export function prose(text: string, status: Status | null): string {
  const spoken = status ? withSpokenTimes(text, wallNow(status), relative) : text;
  return spoken.replace(/`([^`\n]+)`/g, (_all, command) => cyan(command));
}

export function compact(count: number | null): string {
  return count === null ? "" : COMPACT.format(count);
}

export function runningFor(startedAt: string): string {
  return formatDuration(Math.max(1000, Date.now() - Date.parse(startedAt)));
}
