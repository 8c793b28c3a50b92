import { existsSync, lstatSync, realpathSync, statfsSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join } from "node:path";
import { statOf, unless } from "./files.ts";

/** Fills in a leading `~`, as a shell would. */
export function expandHome(path: string): string {
  return path.replace(/^~(?=\/|$)/, () => homedir());
}

/** The folder that an XDG variable names, or else the usual one in the home folder. A relative path doesn't count. */
export function xdgFolder(variable: "XDG_CONFIG_HOME" | "XDG_STATE_HOME", usual: string): string {
  const named = process.env[variable];
  return named && isAbsolute(named) ? named : join(homedir(), usual);
}

/** `$XDG_STATE_HOME/cryo`: what a sandboxed agent must not be able to change. */
export function stateHome(): string {
  return join(xdgFolder("XDG_STATE_HOME", ".local/state"), "cryo");
}

/** Not Node's default, in the temporary folder: an agent could write there, and so choose what `cryo` runs. */
export function compileCacheFolder(): string {
  return join(stateHome(), "compile-cache");
}

/** Whether `path` is `folder`, or lies in it. */
export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder === "/" ? folder : `${folder}/`);
}

/** Null for what isn't there, or can't be reached. */
export function realPathOf(path: string): string | null {
  try {
    return realpathSync.native(path);
  } catch {
    return null;
  }
}

/** Where a write to this absolute path would land. Null behind a link that leads nowhere, or a folder that can't be entered. */
export function landingOf(path: string): string | null {
  try {
    if (lstatSync(path, { throwIfNoEntry: false })) return realPathOf(path);
  } catch {
    return null;
  }
  const folder = basename(path) === ".." ? null : landingOf(dirname(path));
  return folder && join(folder, basename(path));
}

/** The top of the working tree that holds `folder`, or null. As git does, it passes over a `.git` folder with no `HEAD`. */
export function repositoryRoot(folder: string): string | null {
  const dotGit = join(folder, ".git");
  if (existsSync(dotGit) && (existsSync(join(dotGit, "HEAD")) || !existsSync(`${dotGit}/`))) return folder;
  return folder === dirname(folder) ? null : repositoryRoot(dirname(folder));
}

/** Linux's numbers for the file systems that another machine may write to. FUSE stands for sshfs, rclone and their like. */
const REMOTE_TYPES = Object.values({
  nfs: 0x6969,
  smb: 0x517b,
  smb2: 0xfe534d42,
  cifs: 0xff534d42,
  fuse: 0x65735546,
  "9p": 0x01021997,
  ceph: 0x00c36400,
  afs: 0x6b414653,
  openafs: 0x5346414f,
  lustre: 0x0bd00bd0,
  gpfs: 0x47504653,
  vboxsf: 0x786f4256,
});

/** Whether files can come to the folder with no event on this machine. */
export function isRemote(folder: string): boolean {
  return REMOTE_TYPES.includes(unless(["ENOENT", "ENOTDIR"], () => statfsSync(folder))?.type ?? 0);
}

/** Changes when another file comes to have the path, or to lie behind its link, but not when the file is written. */
export function identityOf(path: string): string {
  const real = realPathOf(path);
  const stats = [statOf(path), real === null ? undefined : statOf(real)];
  return stats.map((one) => (one ? `${one.ino}@${one.birthtimeMs}` : "")).join(" ");
}
