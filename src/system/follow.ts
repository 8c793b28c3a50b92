import { closeSync, fstatSync, readSync } from "node:fs";
import { StringDecoder } from "node:string_decoder";
import { openRegular, statOf, unless } from "./files.ts";

const CHUNK_BYTES = 64 * 1024;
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
