import { realpathSync } from "node:fs";
import { join, posix } from "node:path";
import { CryoError } from "../../core/errors.ts";
import type { Message } from "../../core/vocabulary.ts";
import { openRegular, statOf, unless } from "../../system/files.ts";
import type { Paths } from "../paths.ts";
import { listIn } from "./format.ts";

export const ATTACHMENTS = "messages/attachments";
/** Well above what cryo writes. It bounds the work that one file in the inbox can make for a view. */
const MAX_NAMED = 100;
const FOLDER_AS_TYPED = /^(?:messages\/|\.\.\/)?attachments\//i;

/**
 * The paths in the chamber of the files that a message names. Whoever wrote it chose them, so any that would lead out
 * of the folder of attachments is left out. Only the names are judged: `attachmentFile` looks at the disk.
 */
export function attachmentsOf({ fields }: Pick<Message, "fields">): string[] {
  const value = fields.attachments ?? fields.attachment ?? "";
  const items = value.startsWith("[") ? listIn(value) : value.split(/[,;]/);
  return [...new Set(items.flatMap((item) => attachmentPath(item) ?? []))].slice(0, MAX_NAMED);
}

/** Takes a path from the chamber, from a box, or from the folder of attachments itself. */
function attachmentPath(typed: string): string | null {
  const unquoted = typed.trim().replace(/^(["'])(.*)\1$/, "$2");
  const inside = posix.normalize(unquoted.replaceAll("\\", "/")).replace(FOLDER_AS_TYPED, "");
  const isSafe = inside.split("/").every((part) => /^[^.~\p{Cc}]\P{Cc}*$/u.test(part));
  return isSafe ? `${ATTACHMENTS}/${inside}` : null;
}

/** The absolute path of an attachment. Null unless it is a regular file with no link on the way to it. */
export function attachmentFile({ dir }: Paths, path: string): string | null {
  if (attachmentPath(path) !== path) return null;
  const real = unless(["ENOENT", "ENOTDIR", "ELOOP", "EACCES", "ENAMETOOLONG"], () =>
    realpathSync.native(join(dir, path)),
  );
  return real === join(realpathSync.native(dir), path) && statOf(real)?.isFile() ? real : null;
}

export function openAttachment(paths: Paths, path: string): number {
  const file = attachmentFile(paths, path);
  if (file === null) throw new CryoError("not_found", `There is no such file in ${ATTACHMENTS}/.`);
  return openRegular(file);
}
