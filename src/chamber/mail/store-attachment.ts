import { constants } from "node:fs";
import { type FileHandle, open, rename, rm, writeFile } from "node:fs/promises";
import { basename, extname, join } from "node:path";
import { MAX_ATTACHMENT_BYTES, TOO_LARGE } from "../../core/attachments.ts";
import { CryoError } from "../../core/errors.ts";
import { ensureDirectory } from "../../system/files.ts";
import { randomId } from "../../system/random-id.ts";
import { STAGING_PREFIX, syncDirectory } from "../../system/safe-write.ts";
import type { Paths } from "../paths.ts";
import { ATTACHMENTS } from "./attachments.ts";

const MAX_STEM_BYTES = 120;

type Bytes = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

/**
 * Keeps the bytes under a new name that ends like `name`, whole or not at all, and returns the file's path in the
 * chamber. The message of a refusal is a clause, for the caller to put after the file's name.
 */
export async function storeAttachment(
  paths: Paths,
  name: string,
  source: Bytes,
  below: string = ATTACHMENTS,
): Promise<string> {
  const target = join(paths.dir, below);
  for (const folder of [paths.messages, paths.attachments, target]) ensureDirectory(folder);
  const stored = `${new Date().toISOString().slice(0, 10)}_${randomId(8)}_${safeName(name)}`;
  const staged = join(paths.attachments, `${STAGING_PREFIX}${process.pid}-${randomId()}`);
  try {
    await writeFile(staged, withinLimit(source), { flag: "wx", mode: 0o644, flush: true });
    await rename(staged, join(target, stored));
  } finally {
    await rm(staged, { force: true });
  }
  syncDirectory(target);
  return `${below}/${stored}`;
}

/** Copies a regular file. `check` sees it once it is open, and may refuse it. `store` may change what is kept. */
export async function storeFile(
  paths: Paths,
  file: string,
  check: (opened: FileHandle) => Promise<void> = async () => undefined,
  store: (name: string, source: Bytes) => Promise<string> = (name, source) => storeAttachment(paths, name, source),
): Promise<string> {
  // A pipe would block the opening.
  const opened = await open(file, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    await check(opened);
    const stats = await opened.stat();
    if (stats.isDirectory()) throw new CryoError("bad_request", "it is a folder. Pack it into one file first");
    if (!stats.isFile()) throw new CryoError("bad_request", "it is not a regular file");
    if (stats.size > MAX_ATTACHMENT_BYTES) throw new CryoError("bad_request", TOO_LARGE);
    return await store(basename(file), opened.createReadStream({ autoClose: false }));
  } finally {
    await opened.close();
  }
}

export async function* withinLimit(source: Bytes): AsyncGenerator<Uint8Array> {
  let bytes = 0;
  for await (const chunk of source) {
    bytes += chunk.length;
    if (bytes > MAX_ATTACHMENT_BYTES) throw new CryoError("bad_request", TOO_LARGE);
    yield chunk;
  }
}

/** Letters and digits of any script, with nothing that a shell, a header or a list would take for its own. */
function safeName(name: string): string {
  const plain = basename(name.replaceAll("\\", "/"))
    .normalize()
    .replace(/[^\p{L}\p{M}\p{N}._-]+/gu, "_");
  const extension = /^\.\w{1,16}$/.test(extname(plain)) ? extname(plain) : "";
  const stem = [...plain.slice(0, plain.length - extension.length)].slice(0, MAX_STEM_BYTES);
  while (Buffer.byteLength(stem.join("")) > MAX_STEM_BYTES) stem.pop();
  return `${stem.join("") || "file"}${extension}`;
}
