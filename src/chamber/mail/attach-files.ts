import { type FileHandle, readlink, realpath, rm, stat } from "node:fs/promises";
import { isAbsolute, join, relative } from "node:path";
import { buffer } from "node:stream/consumers";
import { MAX_ATTACHMENTS, TOO_MANY } from "../../core/attachments.ts";
import { CryoError, messageOf } from "../../core/errors.ts";
import { clipStart, escapeLine } from "../../core/text.ts";
import { codeOf } from "../../system/files.ts";
import type { Paths } from "../paths.ts";
import type { Secrets } from "../settings/secrets.ts";
import { storeAttachment, storeFile, withinLimit } from "./store-attachment.ts";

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
    requireInside(workDir, await placeOf(opened, file));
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
