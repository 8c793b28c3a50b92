import {
  closeSync,
  constants,
  fstatSync,
  lstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  realpathSync,
  type Stats,
  statSync,
  writeSync,
} from "node:fs";

const { O_APPEND, O_CREAT, O_NOFOLLOW, O_NONBLOCK, O_RDONLY, O_RDWR } = constants;

let writeCheck: (() => void) | undefined;

/** Has `check` run just before this process changes a file. A daemon uses it to notice that it has lost its chamber. */
export function checkWritesWith(check: () => void): void {
  writeCheck = check;
}

export function beforeWrite(): void {
  writeCheck?.();
}

export function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | null)?.code;
}

export function isOutOfSpace(error: unknown): boolean {
  return ["ENOSPC", "EDQUOT", "EFBIG"].includes(codeOf(error) ?? codeOf((error as Error | null)?.cause) ?? "");
}

/** Runs `action`, and gives null if it fails with one of `codes`. */
export function unless<Value>(codes: string[], action: () => Value): Value | null {
  try {
    return action();
  } catch (error) {
    if (codes.includes(codeOf(error) ?? "")) return null;
    throw error;
  }
}

export function statOf(path: string): Stats | undefined {
  return unless(["ENOTDIR"], () => lstatSync(path, { throwIfNoEntry: false })) ?? undefined;
}

export function listDirectory(path: string): string[] {
  return unless(["ENOENT", "ENOTDIR"], () => readdirSync(path)) ?? [];
}

/** Where to write a file of the user's, who may keep it elsewhere and link to it. Replacing the link would make a copy. */
export function throughLink(path: string): string {
  if (!statOf(path)?.isSymbolicLink()) return path;
  const real = unless(["ENOENT", "ELOOP"], () => realpathSync(path));
  if (real === null) throw new Error(`${path} is a link that leads to no file. Make that file, or remove the link.`);
  return real;
}

/** Opens a regular file and nothing else: a planted link could lead anywhere, and a pipe would block. */
export function openRegular(path: string, flags: number = O_RDONLY, mode?: number): number {
  const fd = unless(["ELOOP", "ENXIO"], () => openSync(path, flags | O_NOFOLLOW | O_NONBLOCK, mode));
  if (fd !== null && fstatSync(fd).isFile()) return fd;
  if (fd !== null) closeSync(fd);
  throw new Error(
    `${path} is a link or not a regular file, and cryo follows no links in its own files. Remove it, or put the file itself there.`,
  );
}

export function withFile<Value>(fd: number, use: (fd: number) => Value): Value {
  try {
    return use(fd);
  } finally {
    closeSync(fd);
  }
}

/** The text of one of our own files, or null when there is none. */
export function readOwnFile(path: string): string | null {
  return unless(["ENOENT"], () => withFile(openRegular(path), (fd) => readFileSync(fd, "utf8")));
}

export function openForAppend(path: string, mode: number = 0o644): number {
  return openRegular(path, O_RDWR | O_APPEND | O_CREAT, mode);
}

/** A single write may be cut short without an error. */
export function writeAll(fd: number, text: string): void {
  const bytes = Buffer.from(text);
  beforeWrite();
  for (let done = 0; done < bytes.length; ) done += writeSync(fd, bytes, done);
}

/** Makes one folder, whose parent exists, and refuses a link in its place. */
export function ensureDirectory(path: string, mode: number = 0o755): void {
  if (!statOf(path)) unless(["EEXIST"], () => mkdirSync(path, { mode }));
  if (statOf(path)?.isDirectory()) return;
  throw new Error(
    `${path} is a link or a file, and cryo follows no links in its own folders. Remove it, or put the folder itself there.`,
  );
}

/** What a folder keeps when it is renamed, and a copy of it lacks. */
export function folderIdOf(path: string): string | null {
  const stats = unless(["ENOENT", "ENOTDIR", "EACCES"], () => statSync(path, { bigint: true }));
  return stats && `${stats.dev}:${stats.ino}`;
}

/** Another program's file. Follows links, as that program does. A pipe in a file's place would block. */
export function readConfigFile(path: string): string | null {
  return unless(["ENOENT", "ENOTDIR", "EACCES"], () => (statSync(path).isFile() ? readFileSync(path, "utf8") : null));
}
