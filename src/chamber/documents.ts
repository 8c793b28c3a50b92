import { mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { CryoError, messageOf } from "../core/errors.ts";
import type { DocumentText } from "../protocol/documents.ts";
import { openRegular, statOf, throughLink, unless, withFile } from "../system/files.ts";
import { hashOf } from "../system/hash.ts";
import { replaceFileIf } from "../system/safe-write.ts";
import { decodeText } from "./decode.ts";
import { withEditLock } from "./edit-lock.ts";
import { refuseMisleading } from "./exposure.ts";
import { refuseLinkedFolder } from "./memory.ts";
import type { Paths } from "./paths.ts";
import { formatSize, KIB, readWithin } from "./size-limits.ts";

/** With its escapes, the text must still fit in one request. */
const MAX_BYTES = 512 * KIB;

/** The plan or the memory. A file that doesn't exist reads as an empty one. */
export function readDocument(paths: Paths, path: string): DocumentText {
  const bytes = readBytes(paths, path);
  return { path, text: decodeText(bytes), sha256: hashOf(bytes) };
}

/** Saves `text` only over the version that `sha256` names, so that nobody's change is lost unseen. */
export function writeDocument(
  paths: Paths,
  path: string,
  text: string,
  sha256: string,
  onSaved: (before: string) => void = () => undefined,
): Promise<DocumentText> {
  // `remember` holds this lock while it adds its line.
  return withEditLock(paths, "memory", () => {
    const target = fileOf(paths, path);
    const before = readBytes(paths, path);
    const written = text.replace(/\r\n?|\n/g, before.includes("\r\n") ? "\r\n" : "\n");
    const bytes = Buffer.from(written);
    if (bytes.length > MAX_BYTES)
      throw new CryoError("bad_request", `The text is larger than the limit of ${formatSize(MAX_BYTES)}. Shorten it.`);
    const saved = { path, text: decodeText(bytes), sha256: hashOf(bytes) };
    // The new text counts too, so a save whose answer was lost can be sent again.
    const isUnchanged = (): boolean => [sha256, saved.sha256].includes(hashOf(readBytes(paths, path)));
    mkdirSync(dirname(target), { recursive: true });
    if (!replaceFileIf(target, written, (statOf(target)?.mode ?? 0o644) & 0o777, isUnchanged))
      throw new CryoError("not_allowed", `Nothing was saved: ${path} has changed since it was read. Read it again.`);
    onSaved(decodeText(before));
    return saved;
  });
}

/** The memory may be no link, since the daemon would read what it leads to into a prompt. */
function fileOf(paths: Paths, path: string): string {
  const file = join(paths.dir, path);
  const target = file === paths.plan ? throughLink(file) : file;
  refuseMisleading(paths, file, target);
  return target;
}

function readBytes(paths: Paths, path: string): Buffer {
  try {
    refuseLinkedFolder(paths, path);
    const fd = unless(["ENOENT"], () => openRegular(fileOf(paths, path)));
    return fd === null ? Buffer.alloc(0) : withFile(fd, () => readWithin(fd, MAX_BYTES));
  } catch (error) {
    throw new CryoError("failed", `${path} can't be edited from here: ${messageOf(error)}`);
  }
}
