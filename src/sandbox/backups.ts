// The copies that editors and people leave beside a file, which hold what it holds.

import { basename, dirname, join } from "node:path";
import { listDirectory, statOf, unless } from "../system/files.ts";

const BACKUP_NAME = /^#(.+)#$|^(.+?)(?:~|\.~\d+~|\.(?:un~|sw[a-p]|bak|backup|orig|old|save(?:\.\d+)?))$/;

/** The names that this one may be a backup of. Vim puts a dot before a name that has none. */
export function originalsOf(name: string): string[] {
  const match = BACKUP_NAME.exec(name);
  const original = match?.[1] ?? match?.[2];
  return original ? [original, original.replace(/^\./, "")] : [];
}

/** Links are left out, since the agent could aim one at anything. */
export function withBackups(path: string): string[] {
  const folder = dirname(path);
  const backups = (unless(["EACCES", "EPERM"], () => listDirectory(folder)) ?? [])
    .filter((name) => originalsOf(name).includes(basename(path)))
    .map((name) => join(folder, name));
  return [path, ...backups.filter((backup) => statOf(backup)?.isFile())];
}
