import { createHash } from "node:crypto";
import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { CryoError } from "../core/errors.ts";
import { readJson, writeJson, writeWhole } from "./disk.ts";
import { gitFields, gitLine, inputOf, isWithin, type Name, type Repository, runGit } from "./git.ts";
import { cryosIn, outerRules } from "./ignore-rules.ts";
import { type FolderChanges, type LeftOut, scanFolder } from "./scan.ts";
import { trackedThoughIgnored } from "./users-repository.ts";

const MAX_NEW_BYTES = 1024 ** 3;
/** What is stored stays stored when time runs out, so a large folder gets its checkpoint at a later session. */
const FILES_PER_STEP = 2000;
const PROGRESS_FILE = "index.json";

/** The folder at one moment. */
export interface Snapshot {
  tree: string;
  /** A blob of `Modes`. */
  modes: string;
  leftOut: LeftOut[];
}

/** The permissions that git can't hold, which is all but 644 and 755. A folder's name ends in a slash. */
export type Modes = [name: Name, mode: number][];

/** What belongs with git's index. */
interface Progress {
  /** Null while the index is being changed. */
  stored: Omit<Snapshot, "leftOut"> | null;
  modes: Modes;
  recent: Name[];
  /** The state of the folder in which the index was last held to the ignore rules. */
  checked: string;
}

/**
 * Records the folder. With `isFirst`, files that git has come to ignore are let go. The snapshot after a session keeps
 * them, so that a session can't put a file beyond undoing by ignoring it.
 */
export async function takeSnapshot(repository: Repository, always: Name[], isFirst: boolean): Promise<Snapshot> {
  const inStore = (name: string): string => join(repository.gitDir, name);
  try {
    const [rules, known] = await Promise.all([
      outerRules(repository),
      readJson<Progress>(inStore(PROGRESS_FILE)),
      // Left by a git that was killed.
      rm(inStore("index.lock"), { force: true }),
    ]);
    if (!known) await rm(inStore("index"), { force: true });
    await writeFile(inStore("info/exclude"), rules);
    const progress = known ?? { stored: null, modes: [], recent: [], checked: "" };
    let snapshot = await update(repository, progress, await scanFolder(repository, always, progress.recent));
    const keyOf = (): string =>
      createHash("sha1")
        .update(JSON.stringify([snapshot, rules, always]))
        .digest("hex");
    if (!isFirst || progress.checked === keyOf()) return snapshot;

    const [ignored, tracked] = await Promise.all([
      gitFields(repository, ["ls-files", "--cached", "--ignored", "--exclude-standard", "-z"]),
      trackedThoughIgnored(repository),
    ]);
    const kept = new Set([...always, ...tracked]);
    const held = new Set(ignored);
    const dropped = ignored.filter((name) => !isWithin(name, kept));
    const isCryos = cryosIn(repository.dir);
    const missing = tracked.filter((name) => !held.has(name) && !isCryos(name));
    if (dropped.length + missing.length > 0) {
      const recent = progress.recent.filter((name) => !held.has(name) || isWithin(name, kept));
      const none = { found: new Map(), folders: new Map(), recent, leftOut: [], bytes: 0 };
      await update(repository, progress, { ...none, gone: dropped });
      snapshot = await update(
        repository,
        progress,
        await scanFolder(repository, always, [...progress.recent, ...missing]),
      );
    }
    await writeJson(inStore(PROGRESS_FILE), { ...progress, checked: keyOf() });
    return snapshot;
  } catch (error) {
    // The index may be what is wrong, and it is only a cache.
    if (!repository.signal?.aborted && !(error instanceof CryoError)) await rm(inStore(PROGRESS_FILE), { force: true });
    throw error;
  }
}

/** The objects that the next snapshot counts on. */
export async function storedNow({ gitDir }: Repository): Promise<Omit<Snapshot, "leftOut">[]> {
  const stored = (await readJson<Progress>(join(gitDir, PROGRESS_FILE)))?.stored;
  return stored ? [stored] : [];
}

async function update(repository: Repository, progress: Progress, scan: FolderChanges): Promise<Snapshot> {
  const { found, gone, leftOut } = scan;
  if (progress.stored && found.size + gone.length === 0) return { ...progress.stored, leftOut };
  if (scan.bytes > MAX_NEW_BYTES)
    throw new CryoError("failed", "it would take over 1 GB; name what need not be kept in a .gitignore");
  const save = (): Promise<void> => writeJson(join(repository.gitDir, PROGRESS_FILE), progress);
  // Saved first: once a file is in the index, nothing looks at its permissions again.
  Object.assign(progress, { stored: null, modes: updatedModes(progress.modes, scan), recent: scan.recent });
  await save();
  if (gone.length > 0)
    await runGit(repository, ["update-index", "--force-remove", "-z", "--stdin"], { input: inputOf(gone) });
  const names = [...found.keys()].sort();
  for (let start = 0; start < names.length; start += FILES_PER_STEP) {
    const input = inputOf(names.slice(start, start + FILES_PER_STEP));
    await runGit(repository, ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], { input });
  }
  const tree = await gitLine(repository, ["write-tree"]);
  const modes = await gitLine(repository, ["hash-object", "-w", "--stdin"], { input: JSON.stringify(progress.modes) });
  // With a HEAD that matches the index, status has nothing to print about files that did not change.
  const commit = await gitLine(repository, ["commit-tree", "-m", "The latest checkpoint", tree]);
  await writeWhole(join(repository.gitDir, "HEAD"), `${commit}\n`);
  progress.stored = { tree, modes };
  await save();
  return { tree, modes, leftOut };
}

function updatedModes(known: Modes, { found, folders, gone }: FolderChanges): Modes {
  const modes = new Map(known);
  const set = (name: Name, mode: number | null): void => {
    if (mode === null || mode === 0o755 || (mode === 0o644 && !name.endsWith("/"))) modes.delete(name);
    else modes.set(name, mode);
  };
  for (const name of gone) modes.delete(name);
  for (const [name, mode] of found) set(name, mode);
  for (const [name, mode] of folders) set(`${name}/`, mode);
  return [...modes].sort(([a], [b]) => (a < b ? -1 : 1));
}
