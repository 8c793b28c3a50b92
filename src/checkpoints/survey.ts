import { lstat, readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import type { FileChange } from "../core/file-change.ts";
import { forEach, readJson, writeJson } from "./disk.ts";
import { isWithin, type Name, nameOf, pathOf, type Repository, shown } from "./git.ts";
import { cryosIn } from "./ignore-rules.ts";

const SURVEY_FILE = "survey.json";
const MAX_ENTRIES = 20_000;
/** What tools make again by themselves is neither work nor a loss. */
const CACHE = /(^|\/)(node_modules|__pycache__|\.DS_Store|\.cryo)$/;
const CACHE_SIGNS = ["CACHEDIR.TAG", "pyvenv.cfg"];
/** A commit or a checkout shows in one of these. */
const GIT_SIGNS = ["HEAD", "logs/HEAD", "reftable/tables.list"];

/** A folder has no size or time, since only its files count. */
type Mark = [root: Name, size: number | null, writtenAt: number | null];

/** The sizes and times of what checkpoints don't store. A root is below the chamber, or is absolute. */
interface Survey {
  roots: Name[];
  marks: [Name, Mark][];
  isWhole: boolean;
}

/** What a session did where checkpoints don't reach. */
export interface Unstored {
  /** By root, in the chamber. */
  changes: FileChange[];
  hasLost: boolean;
  /** Null if there was too much to look at, and nothing had changed in the rest. */
  hasWork: boolean | null;
}

/** `stored` are in the checkpoint, though their folder may be left out. Only one session runs at a time. */
export async function surveyBefore(store: Repository, roots: Name[], stored: Name[]): Promise<void> {
  const path = join(store.gitDir, SURVEY_FILE);
  if (roots.length === 0) await rm(path, { force: true });
  else await writeJson(path, await survey(store, roots, stored));
}

export async function surveyAfter(store: Repository, roots: Name[], stored: Name[]): Promise<Unstored> {
  const before = (await readJson<Survey>(join(store.gitDir, SURVEY_FILE))) ?? { roots: [], marks: [], isWhole: true };
  const after = await survey(store, [...new Set([...before.roots, ...roots])], stored);
  const [old, now] = [new Map(before.marks), new Map(after.marks)];
  const changes = new Map<Name, FileChange["change"]>();
  let hasLost = false;
  await forEach(before.marks, async ([name, [root, size, writtenAt]]) => {
    const mark = now.get(name) ?? (await markOf(store, name, root));
    if (mark ? mark[1] === size && mark[2] === writtenAt : size === null && name !== root) return;
    if (changes.get(root) !== "removed") changes.set(root, !mark && name === root ? "removed" : "changed");
    // Emptying a file loses as much as removing it.
    hasLost ||= !mark || (mark[1] ?? 0) < (size ?? 0) / 2;
  });
  for (const [name, [root, size]] of now) {
    const isNew = size !== null && !old.has(name) && (before.isWhole || !old.has(root));
    if (isNew && !changes.has(root)) changes.set(root, old.has(root) ? "changed" : "added");
  }
  return {
    changes: [...changes]
      .sort()
      .flatMap(([root, change]) => (root.startsWith("/") ? [] : { path: shown(root), change })),
    hasLost,
    hasWork: changes.size > 0 || (before.isWhole && after.isWhole ? false : null),
  };
}

/** Level by level, so that one huge folder hides only its own depths. */
async function survey(store: Repository, roots: Name[], stored: Name[]): Promise<Survey> {
  const isCryos = cryosIn(store.dir);
  const skipped = new Set([...stored, nameOf(store.dir)]);
  const marks: [Name, Mark][] = [];
  let room = MAX_ENTRIES;
  let isWhole = true;
  for (let level = roots.map((root) => ({ name: root, root })); level.length > 0; ) {
    const next: typeof level = [];
    await forEach(level, async ({ name, root }) => {
      store.signal?.throwIfAborted();
      if (CACHE.test(name) || isWithin(name, skipped)) return;
      const mark = await markOf(store, name, root);
      const isGit = name.endsWith("/.git");
      if (!mark || (!isGit && !name.startsWith("/") && isCryos(name))) return;
      const children = mark[1] !== null ? [] : isGit ? GIT_SIGNS : await childrenOf(store, name);
      if (children?.some((child) => CACHE_SIGNS.includes(child))) return;
      marks.push([name, mark]);
      const taken = isGit ? children : children?.slice(0, Math.max(0, room));
      isWhole &&= taken !== undefined && taken?.length === children?.length;
      room -= taken?.length ?? 0;
      for (const child of taken ?? []) next.push({ name: `${name}/${child}`, root });
    });
    level = next;
  }
  return { roots, marks, isWhole };
}

function childrenOf(store: Repository, folder: Name): Promise<Name[] | null> {
  return readdir(placeOf(store, folder), "latin1").catch(() => null);
}

async function markOf(store: Repository, name: Name, root: Name): Promise<Mark | null> {
  const stats = await lstat(placeOf(store, name)).catch(() => null);
  return stats && (stats.isDirectory() ? [root, null, null] : [root, stats.size, stats.mtimeMs]);
}

function placeOf({ dir }: Repository, name: Name): Buffer {
  return name.startsWith("/") ? Buffer.from(name, "latin1") : pathOf(dir, name);
}
