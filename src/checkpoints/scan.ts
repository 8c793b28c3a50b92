import { constants } from "node:fs";
import { access } from "node:fs/promises";
import { forEach, statOrNull } from "./disk.ts";
import { fieldsOf, gitFields, isWithin, type Name, parentsOf, pathOf, type Repository, runGit, shown } from "./git.ts";
import { cryosIn, keyFilesIn } from "./ignore-rules.ts";

const MAX_FILE_BYTES = 10 * 1024 * 1024;
/** Git compares times by the second, so it misses a `chmod` that comes this soon after another change. */
const RECENT_MS = 1100;

/** Checkpoints store it as the reason why a file is left out, so it must not be reworded. */
export const IGNORED = "ignored by git";

/** A file or folder that a checkpoint does not hold, and why. */
export type LeftOut = [name: Name, why: string];

/** How the folder differs from the index. */
export interface FolderChanges {
  /** Files and links to store, with their permissions. */
  found: Map<Name, number | null>;
  /** The permissions of the folders that hold them. */
  folders: Map<Name, number>;
  gone: Name[];
  recent: Name[];
  leftOut: LeftOut[];
  bytes: number;
}

/** `always` are in whatever git ignores. `suspects` are looked at even if git sees no change in them. */
export async function scanFolder(repository: Repository, always: Name[], suspects: Name[]): Promise<FolderChanges> {
  const { dir, signal } = repository;
  const [status, touched] = await Promise.all([
    runGit(repository, ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignored=matching"]),
    // Unlike status, this also lists a file of which only the permissions changed.
    gitFields(repository, ["diff-files", "--name-status", "-z"]),
  ]);
  const scan: FolderChanges = { found: new Map(), folders: new Map(), gone: [], recent: [], leftOut: [], bytes: 0 };
  const candidates = new Set(suspects);
  for (let at = 0; at < touched.length; at += 2) {
    const name = touched[at + 1] as Name;
    if (touched[at] === "D") scan.gone.push(name);
    else candidates.add(name);
  }
  for (const name of scan.gone) candidates.delete(name);

  const isCryos = cryosIn(dir);
  const lines = fieldsOf(status.stdout);
  const listed = (mark: string): Name[] =>
    lines.flatMap((line) => (line.startsWith(mark) && !isCryos(line.slice(3)) ? line.slice(3) : []));
  const kept = new Set(always);
  const ignored = listed("!! ").map((name) => name.replace(/\/$/, ""));
  const holders = new Set(always.flatMap(parentsOf));
  const forced = ignored.some((name) => isWithin(name, kept) || holders.has(name))
    ? await gitFields(repository, ["ls-files", "--others", "-z", "--", ...always.map(shown)])
    : [];
  for (const name of ignored) if (!isWithin(name, kept)) scan.leftOut.push([name, IGNORED]);
  for (const name of [...listed("?? "), ...forced.filter((name) => !isCryos(name))]) {
    if (name.endsWith("/")) scan.leftOut.push([name.slice(0, -1), "a nested repository"]);
    else candidates.add(name);
  }
  for (const [, name = ""] of status.stderr.matchAll(/could not open directory '(.*?)\/?': /gs))
    scan.leftOut.push([name, "not readable"]);

  // Whatever git says of them, and also if one was stored before the settings named it.
  const ignoredNames = new Set(ignored);
  for (const name of new Set(keyFilesIn(dir))) {
    if (isCryos(name) || isWithin(name, kept)) continue;
    candidates.delete(name);
    if (isWithin(name, ignoredNames)) continue;
    scan.gone.push(name);
    scan.leftOut.push([name, "a file of keys"]);
  }

  await forEach([...candidates], async (name) => {
    signal?.throwIfAborted();
    const why = await examine(scan, pathOf(dir, name), name, isWithin(name, kept));
    if (why) scan.leftOut.push([name, why]);
    if (!scan.found.has(name)) scan.gone.push(name);
  });
  await forEach([...new Set([...scan.found.keys()].flatMap(parentsOf))], async (name) => {
    const stats = await statOrNull(pathOf(dir, name));
    if (stats) scan.folders.set(name, stats.mode & 0o7777);
  });
  scan.leftOut = scan.leftOut.filter(([name]) => !scan.found.has(name)).sort();
  return scan;
}

/** Adds the file to the scan, or says why it is left out. */
async function examine(scan: FolderChanges, path: Buffer, name: Name, isAlwaysIn: boolean): Promise<string | null> {
  try {
    const stats = await statOrNull(path);
    if (!stats) return null;
    if (stats.isDirectory())
      return (await statOrNull(Buffer.concat([path, Buffer.from("/.git")]))) && "a nested repository";
    if (!stats.isFile() && !stats.isSymbolicLink()) return "not a regular file";
    if (stats.size > MAX_FILE_BYTES && !isAlwaysIn) return "over 10 MB";
    if (stats.isFile()) await access(path, constants.R_OK);
    scan.found.set(name, stats.isFile() ? stats.mode & 0o7777 : null);
    scan.bytes += stats.size;
    if (Date.now() - stats.ctimeMs < RECENT_MS) scan.recent.push(name);
    return null;
  } catch {
    return "not readable";
  }
}
