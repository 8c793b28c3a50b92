import { closeSync, fstatSync, ftruncateSync, openSync, readSync } from "node:fs";
import { join } from "node:path";
import { randomId } from "../../system/random-id.ts";
import { removeFile } from "../../system/safe-write.ts";

/** Far more than is reported, so that a secret which the cut splits is dropped with the rest. */
const KEPT_BYTES = 64 * 1024;
const MAX_FILE_BYTES = 4 * 1024 * 1024;
const TRIM_MS = 100;

/** The end of a command's output. It goes to a file with no name, which a child can't hold up and a crash doesn't leave behind. */
export class OutputTail {
  readonly fd: number;
  readonly #timer: NodeJS.Timeout;
  #earlier = "";

  constructor(folder: string) {
    const path = join(folder, `task-${randomId()}.out`);
    this.fd = openSync(path, "ax+", 0o600);
    removeFile(path);
    this.#timer = setInterval(() => this.#trim(), TRIM_MS);
  }

  read(): string {
    const { size } = fstatSync(this.fd);
    const bytes = Buffer.alloc(Math.min(size, KEPT_BYTES));
    const count = readSync(this.fd, bytes, 0, bytes.length, size - bytes.length);
    return (this.#earlier + bytes.toString("utf8", 0, count)).slice(-KEPT_BYTES);
  }

  close(): void {
    clearInterval(this.#timer);
    closeSync(this.fd);
  }

  #trim(): void {
    if (fstatSync(this.fd).size < MAX_FILE_BYTES) return;
    this.#earlier = this.read();
    ftruncateSync(this.fd);
  }
}
