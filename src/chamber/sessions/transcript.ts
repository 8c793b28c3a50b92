import { closeSync, readFileSync, readSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { TextFinder } from "../../core/text-finder.ts";
import type { OutputItem } from "../../core/vocabulary.ts";
import { openForAppend, openRegular, unless, withFile, writeAll } from "../../system/files.ts";
import { removeFile, replaceFile } from "../../system/safe-write.ts";

const MAX_TRANSCRIPT_BYTES = 20_000_000;
const NEWLINE = 0x0a;

/**
 * An item a line. Until a long session ends, its latest items are in two more files, so that none is ever rewritten.
 * The last file has the line that a running script has begun.
 */
export const TRANSCRIPT_FILES = [
  "transcript.jsonl",
  "transcript.older.jsonl",
  "transcript.newer.jsonl",
  "transcript.begun.jsonl",
] as const;

/** Writes a transcript from its start, so a daemon that takes over and reads the output again doubles nothing. */
export class TranscriptWriter {
  readonly #folder: () => string;
  readonly #maxBytes: number;
  #fd: number | null = null;
  #isInStart = true;
  #hasGap = false;
  #bytes = { start: 0, older: 0, newer: 0 };

  /** `folder` is asked each time, since the chamber may be moved. */
  constructor(folder: () => string, maxBytes: number = MAX_TRANSCRIPT_BYTES) {
    this.#folder = folder;
    this.#maxBytes = maxBytes;
  }

  get #start(): string {
    return join(this.#folder(), TRANSCRIPT_FILES[0]);
  }

  get #older(): string {
    return join(this.#folder(), TRANSCRIPT_FILES[1]);
  }

  get #newer(): string {
    return join(this.#folder(), TRANSCRIPT_FILES[2]);
  }

  add(items: OutputItem[]): void {
    for (const item of items) {
      const line = lineOf(item);
      const size = Buffer.byteLength(line);
      this.#makeRoom(size);
      this.#fd ??= this.#open();
      writeAll(this.#fd, line);
      this.#bytes[this.#isInStart ? "start" : "newer"] += size;
    }
  }

  /** Shows a line that has not ended after the items, in place of the last such line. */
  setBegun(text: string): void {
    const path = join(this.#folder(), TRANSCRIPT_FILES[3]);
    removeFile(path);
    if (text) withFile(openForAppend(path, 0o600), (fd) => writeAll(fd, lineOf({ kind: "text", text, begun: true })));
  }

  /** Leaves the whole in one file. */
  finish(): void {
    this.setBegun("");
    this.#close();
    if (this.#isInStart) return;
    withFile(openForAppend(this.#start, 0o600), (fd) => {
      for (const path of [this.#older, this.#newer]) {
        writeFileSync(fd, readBytes(path));
        removeFile(path);
      }
    });
  }

  #open(): number {
    if (this.#bytes.start === 0) for (const path of [this.#newer, this.#older, this.#start]) removeFile(path);
    return openForAppend(this.#isInStart ? this.#start : this.#newer, 0o600);
  }

  #close(): void {
    if (this.#fd !== null) closeSync(this.#fd);
    this.#fd = null;
  }

  /** The start gets half of the room. The end has the rest, and loses its older half when that is full. */
  #makeRoom(size: number): void {
    const { start, older, newer } = this.#bytes;
    if (this.#isInStart) {
      if (start + size <= this.#maxBytes / 2) return;
      this.#isInStart = false;
      this.#close();
      return;
    }
    if (older === 0 ? newer + size <= this.#maxBytes / 4 : start + older + newer + size <= this.#maxBytes) return;
    this.#close();
    if (older > 0 && !this.#hasGap) {
      const gap = lineOf({ kind: "text", text: "[… The middle of this transcript is left out, for its size …]" });
      withFile(openForAppend(this.#start, 0o600), (fd) => writeAll(fd, gap));
      this.#bytes.start += Buffer.byteLength(gap);
      this.#hasGap = true;
    }
    renameSync(this.#newer, this.#older);
    this.#bytes = { ...this.#bytes, older: newer, newer: 0 };
  }
}

export interface TranscriptPage {
  items: OutputItem[];
  from: number;
  length: number;
}

/** A negative `from` counts from the end. Only the page is parsed. */
export function readTranscript(folder: string, from: number = 0, limit: number = Infinity): TranscriptPage {
  const bytes = Buffer.concat(TRANSCRIPT_FILES.map((name) => readBytes(join(folder, name))));
  const starts = [0];
  for (let at = bytes.indexOf(NEWLINE); at >= 0; at = bytes.indexOf(NEWLINE, at + 1)) starts.push(at + 1);
  const length = starts.length - 1;
  const first = from < 0 ? Math.max(0, length + from) : Math.min(from, length);
  const lines = bytes.toString("utf8", starts[first], starts[Math.min(first + limit, length)]).split("\n");
  return { items: lines.slice(0, -1).map(parseItem), from: first, length };
}

/** For a session that has ended. */
export function replaceTranscript(folder: string, items: OutputItem[]): void {
  replaceFile(join(folder, TRANSCRIPT_FILES[0]), items.map(lineOf).join(""), 0o600);
}

/** A line that a full disk tore is shown as it is, so that the items keep their numbers. */
function parseItem(line: string): OutputItem {
  try {
    const item: OutputItem = JSON.parse(line);
    if (typeof item.text === "string") return item;
  } catch {
    // Falls through to the line itself.
  }
  return { kind: "text", text: line };
}

function lineOf(item: OutputItem): string {
  return `${JSON.stringify(item)}\n`;
}

function readBytes(path: string): Buffer {
  return unless(["ENOENT"], () => withFile(openRegular(path), (fd) => readFileSync(fd))) ?? Buffer.alloc(0);
}

/** More than the longest line: an item's 64 KiB, were every byte escaped. */
const CHUNK_BYTES = 512 * 1024;

/** Gives the first match in one file of a transcript. It pauses after each chunk, and `buffer` must be its own until it ends. */
export function* searchTranscript(
  path: string,
  finder: TextFinder,
  buffer: Buffer,
): Generator<undefined, string | null> {
  const fd = tryOpen(path);
  if (fd === null) return null;
  try {
    for (let position = 0; ; yield) {
      const count = readSync(fd, buffer, 0, buffer.length, position);
      const isLast = count < buffer.length;
      const end = isLast ? count : buffer.lastIndexOf(NEWLINE) + 1 || count;
      const mayMatch = !finder.isAscii || finder.inJson.test(buffer.toString("latin1", 0, end));
      const excerpt = mayMatch ? firstMatch(buffer.toString("utf8", 0, end), finder) : null;
      if (excerpt !== null || isLast) return excerpt;
      position += end;
    }
  } finally {
    closeSync(fd);
  }
}

export function searchBuffer(): Buffer {
  return Buffer.allocUnsafe(CHUNK_BYTES);
}

/** A match in the JSON may be in a key or an escape, so the item has the last word. */
function firstMatch(lines: string, finder: TextFinder): string | null {
  for (let from = 0; from < lines.length; ) {
    const found = lines.slice(from).search(finder.inJson);
    if (found < 0) return null;
    const start = lines.lastIndexOf("\n", from + found) + 1;
    from = lines.indexOf("\n", from + found) + 1 || lines.length;
    const excerpt = finder.excerptOf(parseItem(lines.slice(start, from)));
    if (excerpt !== null) return excerpt;
  }
  return null;
}

/** One file that is gone or can't be read must not spoil the search of the others. */
function tryOpen(path: string): number | null {
  try {
    return openRegular(path);
  } catch {
    return null;
  }
}
