import { cleanText } from "./clean-text.ts";
import { clip, clipMiddle, clipStart, oneLine } from "./text.ts";

const MAX_ERROR_LENGTH = 300;
/** Longer lines are cut before any pattern sees them, which keeps the time linear. */
const MAX_LINE_LENGTH = 1000;
const LINES_BEFORE = 40;
const LINES_AFTER_TEST = 200;
const LINES_AFTER_TRACE = 10;
const LAST_LINES = 3;
/** Of a flood, only so much of the start and of the end is looked at. */
const START_LENGTH = 8_000_000;
const END_LENGTH = 256_000;

const FRAME = /^\s+at \S/;
const THROWN = /^(Uncaught )?[\w.$]*(Error|Exception)( \[\w+\])?(:|$)/;
const PYTHON_FRAME = /^[ |]*File ".*", line \d+/;
const GO_PANIC = /^(panic|fatal error): /;
const COMPILER_ERROR = /^error\[E\d+\]: |^\S+\.go:\d+:\d+: |^\S+ ?(- )?error TS\d+: |^\S+:\d+:\d+: (fatal )?error: /;
/** Lines that end a failure's output and say nothing of it, and progress bars. */
const NOISE =
  /^(Node\.js v\d|exit status \d+$|npm (error|ERR!) A complete log|[^\p{L}\p{N}]*$)|[█━▇#=]{5}.{0,80}\d%|\d%.{0,4}[█━▇#=]{5}|[█━]{5}/u;

/** A line of note with those around it. It is read only in the end, when it has turned out to be the one. */
interface Mark {
  after: string[];
  room: number;
  read(after: string[]): string | null;
}

/** Takes a command's output as it comes, in bounded memory, and finds the line that says what went wrong. */
export class ErrorFinder {
  #partial = "";
  #recent: string[] = [];
  #firstTest: Mark | null = null;
  /** The last, since a program may have logged earlier ones and gone on. */
  #lastTrace: Mark | null = null;
  #firstCompilerError: string | null = null;
  #length = 0;
  #end = "";

  add(output: string): void {
    const room = Math.max(0, START_LENGTH - this.#length);
    this.#length += output.length;
    if (room > 0) this.#scan(output.slice(0, room));
    this.#end += output.slice(room);
    if (this.#end.length > 4 * END_LENGTH) this.#end = this.#end.slice(-END_LENGTH);
  }

  #scan(output: string): void {
    const text = this.#partial + output;
    const end = text.lastIndexOf("\n") + 1;
    this.#partial = clipMiddle(text.slice(end), 4 * MAX_LINE_LENGTH);
    if (end === 0) return;
    for (const line of cleanText(text.slice(0, end - 1)).split("\n"))
      this.#take(clipMiddle(line, MAX_LINE_LENGTH).trimEnd());
  }

  /** Without `orLastLines`, only a trace, a test or a compiler counts. */
  finish({ orLastLines = true }: { orLastLines?: boolean } = {}): string | null {
    this.#scan(`${this.#end}\n`);
    const [test, trace] = [this.#firstTest, this.#lastTrace].map((mark) => mark?.read(mark.after));
    const found = oneLine(test || trace || this.#firstCompilerError || "");
    if (found || !orLastLines) return clip(found, MAX_ERROR_LENGTH) || null;
    const last = this.#recent.filter((line) => !FRAME.test(line) && !NOISE.test(line)).slice(-LAST_LINES);
    // Such a line needs no others: it is how Rust, and many a script, ends.
    if (THROWN.test(last.at(-1) ?? "")) return clip(oneLine(last.at(-1) ?? ""), MAX_ERROR_LENGTH);
    return clipStart(oneLine(last.join(" | ")), MAX_ERROR_LENGTH) || null;
  }

  #take(line: string): void {
    if (this.#firstTest) extend(this.#firstTest, line);
    if (this.#lastTrace) extend(this.#lastTrace, line);
    if (line === "") return;
    if (!this.#firstTest && startsTestFailure(line)) {
      const before = this.#recent.slice();
      this.#firstTest = { after: [], room: LINES_AFTER_TEST, read: (after) => readTestFailure(line, after, before) };
    }
    const read = traceAt(line, this.#recent);
    if (read) this.#lastTrace = { after: [], room: LINES_AFTER_TRACE, read };
    if (this.#firstCompilerError === null && COMPILER_ERROR.test(line)) this.#firstCompilerError = line;
    if (this.#recent.push(line) > 2 * LINES_BEFORE) this.#recent = this.#recent.slice(-LINES_BEFORE);
  }
}

/** The message of a stack trace, a test runner's first failure, or else the last lines. */
export function errorLine(output: string): string | null {
  const finder = new ErrorFinder();
  finder.add(output);
  return finder.finish();
}

function extend({ after, room }: Mark, line: string): void {
  if (after.length < room) after.push(line);
}

function traceAt(line: string, before: string[]): Mark["read"] | null {
  if (FRAME.test(line)) {
    const message = thrownBefore(before);
    return message === null ? null : () => message;
  }
  if (PYTHON_FRAME.test(line))
    return (after) => after.find((next) => depthOf(next) < depthOf(line) && next)?.replace(/^[ |]+/, "") ?? null;
  if (GO_PANIC.test(line) || /^thread '.*' panicked at '/.test(line)) return () => line;
  if (RUST_PANIC.test(line)) return panicMessage;
  const last = before.at(-1) ?? null;
  return line.startsWith("(Use `node --trace-uncaught") ? () => last : null;
}

/** The message above a first frame. That of a cause is indented, and so is passed over. */
function thrownBefore(before: string[]): string | null {
  const last = before.at(-1) ?? "";
  if (FRAME.test(last)) return null;
  const lines = before.slice(before.findLastIndex((line) => FRAME.test(line)) + 1);
  const at = lines.findLastIndex((line) => THROWN.test(line));
  if (at >= 0) return messageIn(lines.slice(at));
  // An error class may have any name, and a logger may put words before it.
  return /^\S.*: /.test(last) ? last : null;
}

function depthOf(line: string): number {
  return line.search(/[^ |]|$/);
}

/** How to tell where a test runner begins to report a failure, and how to read the test's name and message there. */
interface Runner {
  start: RegExp;
  /** `name` is what `start` captured. Returns null if it was no failure after all. */
  read(name: string, after: string[], before: string[]): (string | undefined)[] | null;
}

const GO_LOG = /^\s+\S+\.go:\d+: /;

const RUNNERS: Runner[] = [
  // node --test, as TAP and for a terminal.
  { start: /^\s*not ok \d+ (?:- )?(?!.*# (?:TODO|SKIP))(.+)/, read: (name, after) => [name, tapMessage(after)] },
  { start: /^\s*✖ (.+) \([\d.]+ms\)$/, read: (name, after) => [name, messageIn(after)] },
  // Vitest.
  { start: /^ FAIL {2}(.+)/, read: (name, after) => [name, messageIn(after.filter((line) => !/^ FAIL /.test(line)))] },
  // Jest.
  {
    start: /^ {2}● (?!Console$)(.+)/,
    read: (name, after) => [name, [messageIn(after), ...jestValues(after)].join(", ")],
  },
  // Mocha gives each suite a line, and ends the test's with a colon.
  {
    start: /^ {2}\d+ failing$/,
    read(_, after) {
      const end = after.findIndex((line) => line.endsWith(":")) + 1;
      const name = after.slice(0, end).join(" ").trim();
      return end === 0 ? null : [name.replace(/^1\) |:$/g, ""), messageIn(after.slice(end))];
    },
  },
  // pytest in full, pytest's summary alone, and unittest.
  {
    start: /^=+ (?:FAILURES|ERRORS) =+$/,
    read: (_, after) => [
      after[0]?.replace(/^_+ | _+$/g, ""),
      after.find((line) => /^E {3}/.test(line))?.slice(1) ?? exceptionIn(after),
    ],
  },
  { start: /^(?:FAILED|ERROR) (\S+\.py(?:::.*| - .*)?)$/, read: (name) => [name] },
  { start: /^(?:FAIL|ERROR): (\w+) \([\w.]+\)/, read: (name, after) => [name, exceptionIn(after)] },
  { start: /^--- FAIL: (\S+)/, read: goFailure },
  // cargo test.
  {
    start: /^---- (.+) stdout ----$/,
    read(name, after) {
      const at = after.findIndex((line) => RUST_PANIC.test(line) || line.startsWith("Error: "));
      return at < 0 ? null : [name, RUST_PANIC.test(after[at] ?? "") ? panicMessage(after.slice(at + 1)) : after[at]];
    },
  },
];

export const RUST_PANIC = /^thread '.*' (?:\(\d+\) )?panicked at \S+:$/;

const ANY_START = new RegExp(RUNNERS.map(({ start }) => start.source).join("|"));

export function startsTestFailure(line: string): boolean {
  return ANY_START.test(line);
}

/** "The test's name: its message". */
export function readTestFailure(line: string, after: string[], before: string[]): string | null {
  const runner = RUNNERS.find(({ start }) => start.test(line));
  const parts = runner?.read(runner.start.exec(line)?.[1] ?? "", after, before) ?? [];
  return parts.flatMap((part) => part?.trim() || []).join(": ") || null;
}

/** The first line, and the next if the first only introduces it. */
export function messageIn(lines: string[]): string {
  const [first = "", second = ""] = lines.map((line) => line.trim()).filter(Boolean);
  return first.endsWith(":") && !second.startsWith("at ") ? `${first} ${second}` : first;
}

export function panicMessage(lines: string[]): string {
  return [lines[0], ...lines.slice(1, 3).filter((line) => /^ +(left|right): /.test(line))].join(" ");
}

function exceptionIn(lines: string[]): string | undefined {
  return lines.find((line) => /^[\w.]+(Error|Exception)\b/.test(line));
}

function tapMessage(after: string[]): string | undefined {
  const end = after.findIndex((line) => /^\s*(not )?ok \d/.test(line));
  const own = end < 0 ? after : after.slice(0, end);
  const at = own.findIndex((line) => /^\s+(error|message): /.test(line));
  const value = own[at]?.replace(/^\s+\w+: /, "");
  return value && /^[|>]/.test(value) ? messageIn(own.slice(at + 1)) : value?.replace(/^(['"])(.*)\1$/, "$2");
}

function jestValues(after: string[]): string[] {
  return after.slice(0, 6).flatMap((line) => (/^ {4}(Expected|Received)[\w ]*: /.test(line) ? line.trim() : []));
}

/** With `-v` a test's messages come before its verdict, and otherwise after. */
function goFailure(name: string, after: string[], before: string[]): (string | undefined)[] {
  const end = after.findIndex((line) => /^\S/.test(line));
  const own = end < 0 ? after : after.slice(0, end);
  const test = own.map((line) => /--- FAIL: (\S+)/.exec(line)?.[1]).find(Boolean) ?? name;
  if (after[end]?.startsWith("panic: ")) return [test, after[end]];
  const began = before.findLastIndex((line) => line.startsWith("=== ") && line.endsWith(` ${test}`));
  return [test, [...own, ...(began < 0 ? [] : before.slice(began))].find((line) => GO_LOG.test(line))];
}
