import { closeSync, fstatSync, ftruncateSync, openSync, readSync } from "node:fs";
import { join } from "node:path";
import { gapNote } from "../../core/clean-text.ts";
import { randomId } from "../../system/random-id.ts";
import { removeFile } from "../../system/safe-write.ts";

const END_BYTES = 2 * 1024 * 1024;
/** Dropped on each side of a cut, so that no piece of a secret that the cut split is left. */
const MARGIN_LENGTH = 8192;
const TRIM_MS = 100;
/** Emptying the file loses what the command writes at that instant, so it is done only to stop a flood from filling the disk. */
const FLOOD_BYTES = 128 * 1024 * 1024;

/** The start and end of a command's output. It goes to a file with no name, which a child can't hold up and a crash doesn't leave behind. */
export class OutputEnds {
  readonly fd: number;
  readonly #timer: NodeJS.Timeout;
  #start: Buffer = Buffer.alloc(0);
  #end: Buffer = Buffer.alloc(0);
  #totalBytes = 0;

  constructor(folder: string) {
    const path = join(folder, `check-${randomId()}.out`);
    this.fd = openSync(path, "ax+", 0o600);
    removeFile(path);
    this.#timer = setInterval(() => {
      if (fstatSync(this.fd).size > FLOOD_BYTES) this.#drain();
    }, TRIM_MS);
  }

  read(mask: (text: string) => string): string {
    this.#drain();
    const leftOut = this.#totalBytes - this.#start.length - this.#end.length;
    if (leftOut === 0) return mask(Buffer.concat([this.#start, this.#end]).toString());
    const start = mask(this.#start.toString()).slice(0, -MARGIN_LENGTH);
    return start + gapNote(leftOut) + mask(this.#end.toString()).slice(MARGIN_LENGTH);
  }

  close(): void {
    clearInterval(this.#timer);
    closeSync(this.fd);
  }

  #drain(): void {
    const { size } = fstatSync(this.fd);
    const startBytes = this.#totalBytes === 0 ? Math.min(size, END_BYTES) : 0;
    if (startBytes > 0) this.#start = this.#bytes(0, startBytes);
    const end = this.#bytes(Math.max(startBytes, size - END_BYTES), size);
    ftruncateSync(this.fd);
    this.#end = end.length === END_BYTES ? end : Buffer.concat([this.#end, end]).subarray(-END_BYTES);
    this.#totalBytes += size;
  }

  #bytes(from: number, to: number): Buffer {
    const bytes = Buffer.allocUnsafe(to - from);
    return bytes.subarray(0, readSync(this.fd, bytes, 0, bytes.length, from));
  }
}
