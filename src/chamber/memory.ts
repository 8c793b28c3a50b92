import { fstatSync, readSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { messageOf } from "../core/errors.ts";
import type { MemoryText } from "../core/memory.ts";
import { openRegular, unless, withFile } from "../system/files.ts";
import { decodeText } from "./decode.ts";
import type { Paths } from "./paths.ts";
import { KIB, readStart } from "./size-limits.ts";

/** Of a larger file only the two ends are read. In any encoding they are more than a prompt takes. */
const READ_BYTES = 256 * KIB;
const NEWLINE = 0x0a;

/** The memory as it is now. It never throws: a file that can't be read must not stop the job. */
export function readMemory(paths: Paths, file: string): MemoryText {
  const path = join(paths.dir, file);
  try {
    refuseLinkedFolder(paths, file);
    const bytes = unless(["ENOENT"], () => withFile(openRegular(path), readEnds));
    return { path, text: bytes ? decodeText(bytes).trim() : "", problem: null };
  } catch (error) {
    return { path, text: "", problem: messageOf(error) };
  }
}

/** The daemon reads and writes outside the agent's sandbox, so a link on the way could lead it to secrets. */
export function refuseLinkedFolder({ dir }: Paths, file: string): void {
  for (let folder = dirname(file); folder !== "."; folder = dirname(folder)) {
    const real = unless(["ENOENT"], () => realpathSync(join(dir, folder)));
    if (real !== null && real !== join(realpathSync(dir), folder))
      throw new Error(`${file} lies behind a link, which cryo doesn't follow. Put the folder itself there.`);
  }
}

function readEnds(fd: number): Buffer {
  const { size } = fstatSync(fd);
  if (size <= 2 * READ_BYTES) return readStart(fd, size);
  const [start, end] = [readStart(fd, READ_BYTES), Buffer.alloc(READ_BYTES)];
  readSync(fd, end, 0, READ_BYTES, size - READ_BYTES);
  // They are joined at line breaks, so that no character is cut in two.
  const [last, first] = [start.lastIndexOf(NEWLINE), end.indexOf(NEWLINE)];
  return Buffer.concat([
    last > READ_BYTES / 2 ? start.subarray(0, last) : start,
    end.subarray(first < READ_BYTES / 2 ? Math.max(first, 0) : 0),
  ]);
}
