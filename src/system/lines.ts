import { closeSync, fstatSync, fsyncSync, readSync } from "node:fs";
import { StringDecoder } from "node:string_decoder";
import { openForAppend, openRegular, statOf, unless, withFile, writeAll } from "./files.ts";

/** Most callers want the last line only, so the chunks start small. */
const FIRST_CHUNK_BYTES = 2048;
const CHUNK_BYTES = 64 * 1024;
const NEWLINE = 0x0a;

/** The non-empty lines before byte `endAt`, from the last to the first, reading no more than the caller takes. */
export function* linesFromEnd(path: string, endAt: number = Infinity): Generator<string> {
  const fd = unless(["ENOENT"], () => openRegular(path));
  if (fd === null) return;
  try {
    let pieces: Buffer[] = [];
    for (let position = Math.min(fstatSync(fd).size, endAt), size = FIRST_CHUNK_BYTES; position > 0; size *= 2) {
      const chunk = Buffer.alloc(Math.min(size, CHUNK_BYTES, position));
      position -= chunk.length;
      readSync(fd, chunk, 0, chunk.length, position);
      let end = chunk.length;
      for (let at = chunk.lastIndexOf(NEWLINE); at >= 0; at = end > 0 ? chunk.lastIndexOf(NEWLINE, end - 1) : -1) {
        const line =
          pieces.length === 0
            ? chunk.toString("utf8", at + 1, end)
            : Buffer.concat([chunk.subarray(at + 1, end), ...pieces]).toString();
        if (line) yield line;
        pieces = [];
        end = at;
      }
      pieces.unshift(chunk.subarray(0, end));
    }
    const first = Buffer.concat(pieces).toString();
    if (first) yield first;
  } finally {
    closeSync(fd);
  }
}

export function lastLines(path: string, count: number): string[] {
  const lines: string[] = [];
  for (const line of linesFromEnd(path)) {
    if (lines.length >= count) break;
    lines.push(line);
  }
  return lines.reverse();
}

/** The end of a file, however long its lines are. */
export function lastBytes(path: string, count: number): string {
  const text = unless(["ENOENT"], () =>
    withFile(openRegular(path), (fd) => {
      const { size } = fstatSync(fd);
      const bytes = Buffer.alloc(Math.min(size, count));
      return bytes.toString("utf8", 0, readSync(fd, bytes, 0, bytes.length, size - bytes.length));
    }),
  );
  return text ?? "";
}

/** Appends whole lines. A last line that a crash tore is closed first, so that it spoils no other. */
export function appendLines(path: string, lines: string[], options: { mode?: number; sync?: boolean } = {}): void {
  withFile(openForAppend(path, options.mode), (fd) => {
    const { size } = fstatSync(fd);
    const last = Buffer.from([NEWLINE]);
    if (size > 0) readSync(fd, last, 0, 1, size - 1);
    writeAll(fd, `${last[0] === NEWLINE ? "" : "\n"}${lines.join("\n")}\n`);
    if (options.sync) fsyncSync(fd);
  });
}

/** A longer line is handed over in pieces, which bounds memory. */
const MAX_LINE_LENGTH = 4 * 1024 * 1024;

/** Shared, since each read is decoded at once. A buffer for each session would fragment a daemon's memory. */
const scratch = Buffer.allocUnsafe(CHUNK_BYTES);

/** Reads a growing file in whole lines, and carries on with its successor when it is rotated. */
export class FileFollower {
  readonly #path: string;
  readonly #decoder = new StringDecoder("utf8");
  #fd: number | null = null;
  #partial = "";
  position: number;

  constructor(path: string, position: number = 0) {
    this.#path = path;
    this.position = position;
  }

  /** The next lines, each with its newline; "" when no line is complete yet; null when there is nothing new. */
  read(): string | null {
    this.#fd ??= unless(["ENOENT"], () => openRegular(this.#path));
    if (this.#fd === null) return null;
    const count = readSync(this.#fd, scratch, 0, CHUNK_BYTES, this.position);
    if (count === 0) return this.#followRotation(this.#fd);
    this.position += count;
    const text = this.#decoder.write(scratch.subarray(0, count));
    const lineEnd = text.lastIndexOf("\n") + 1;
    // Cut at a space where there is one, so that no secret is split and slips past the mask.
    const end =
      lineEnd === 0 && this.#partial.length > MAX_LINE_LENGTH ? text.lastIndexOf(" ") + 1 || text.length : lineEnd;
    const lines = end === 0 ? "" : this.#partial + text.slice(0, end);
    this.#partial = (end === 0 ? this.#partial : "") + text.slice(end);
    return lines;
  }

  /** What has been read of a line that has not ended. */
  get begun(): string {
    return this.#partial;
  }

  /** Returns the last line if it never ended. */
  close(): string {
    if (this.#fd !== null) closeSync(this.#fd);
    this.#fd = null;
    const rest = this.#partial + this.#decoder.end();
    this.#partial = "";
    return rest;
  }

  #followRotation(fd: number): string | null {
    const named = statOf(this.#path);
    if (!named || (named.ino === fstatSync(fd).ino && named.size >= this.position)) return null;
    this.position = 0;
    return this.close();
  }
}
