import { constants } from "node:fs";
import { type FileHandle, open, readlink, realpath, rename, rm, stat, writeFile } from "node:fs/promises";
import { basename, extname, isAbsolute, join, relative } from "node:path";
import { buffer } from "node:stream/consumers";
import { MAX_ATTACHMENT_BYTES, MAX_ATTACHMENTS, TOO_LARGE, TOO_MANY } from "../../core/attachments.ts";
import { CryoError, messageOf } from "../../core/errors.ts";
import { clipStart, escapeLine } from "../../core/text.ts";
import { codeOf, ensureDirectory } from "../../system/files.ts";
import { randomId } from "../../system/random-id.ts";
import { STAGING_PREFIX, syncDirectory } from "../../system/safe-write.ts";
import { isHiddenFromSandbox } from "../exposure.ts";
import type { Paths } from "../paths.ts";
import type { Secrets } from "../settings/secrets.ts";
import { ATTACHMENTS } from "./attachments.ts";

const REASONS: Record<string, string> = {
  ENOENT: "there is no such file",
  ENOTDIR: "there is no such file",
  EACCES: "it can't be read",
  ELOOP: "its links go round in a circle",
  ENXIO: "it is not a regular file",
  ENOSPC: "the disk is full",
};

export interface Attached {
  /** Paths in the chamber. */
  attachments: string[];
  /** A sentence for each file that was not copied. */
  refused: string[];
}

export interface AgentsLimits {
  workDir: string;
  secrets: Secrets;
}

/** Copies what it can. With `limits`, the files are the agent's choice: they must be its own, and give no secret away. */
export async function attachFiles(paths: Paths, files: string[], limits: AgentsLimits | null): Promise<Attached> {
  const attached: Attached = { attachments: [], refused: [] };
  for (const file of new Set(files)) {
    try {
      if (attached.attachments.length === MAX_ATTACHMENTS) throw new CryoError("bad_request", TOO_MANY);
      attached.attachments.push(await (limits === null ? storeFile(paths, file) : storeOwn(paths, file, limits)));
    } catch (error) {
      const reason = REASONS[codeOf(error) ?? ""] ?? messageOf(error);
      attached.refused.push(`${escapeLine(clipStart(file, 300))} was not attached: ${reason.replace(/\.$/, "")}.`);
    }
  }
  return attached;
}

/** For copies whose message could not be sent. */
export async function discardAttached({ dir }: Paths, attachments: string[]): Promise<void> {
  for (const path of attachments) await rm(join(dir, path), { force: true });
}

async function storeOwn(paths: Paths, typed: string, { workDir, secrets }: AgentsLimits): Promise<string> {
  // Not `join`, which would take "link/.." out before the link is followed.
  const file = isAbsolute(typed) ? typed : `${workDir}/${typed}`;
  requireInside(workDir, await realpath(file));
  const check = async (opened: FileHandle): Promise<void> => {
    // Asked again of what was opened, since a link may have been changed meanwhile.
    const real = await placeOf(opened, file);
    requireInside(workDir, real);
    if (isHiddenFromSandbox(paths, real)) throw new CryoError("not_allowed", "it is hidden from the sandbox");
    const stats = await opened.stat();
    if (stats.isFile() && stats.nlink > 1)
      throw new CryoError("not_allowed", "it is a hard link, so it may be a file from outside your working folder");
  };
  return storeFile(paths, file, check, async (name, opened) =>
    storeAttachment(paths, secrets.mask(name), [withoutSecrets(await buffer(withinLimit(opened)), secrets)]),
  );
}

function withoutSecrets(bytes: Buffer, secrets: Secrets): Buffer {
  if (!bytes.includes(0) && !bytes.subarray(0, 5).equals(Buffer.from("%PDF-"))) return secrets.maskBytes(bytes);
  if (!secrets.areIn(bytes)) return bytes;
  throw new CryoError("not_allowed", "it holds a secret, and only a text file can be masked");
}

function requireInside(workDir: string, real: string): void {
  const parts = relative(workDir, real).split("/");
  if (parts[0] === "..") throw new CryoError("not_allowed", `it lies outside your working folder, ${workDir}`);
  if (parts.some((part) => part.toLowerCase() === ".cryo"))
    throw new CryoError("not_allowed", "it lies in .cryo/, which holds keys and cryo's own state");
}

/** Linux says where an open file is. Elsewhere, the path must still lead to it. */
async function placeOf(opened: FileHandle, file: string): Promise<string> {
  if (process.platform === "linux") return readlink(`/proc/self/fd/${opened.fd}`);
  const real = await realpath(file);
  const [there, open] = [await stat(real), await opened.stat()];
  if (there.dev === open.dev && there.ino === open.ino) return real;
  throw new CryoError("failed", "it was replaced while it was read");
}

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
async function storeFile(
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

async function* withinLimit(source: Bytes): AsyncGenerator<Uint8Array> {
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
