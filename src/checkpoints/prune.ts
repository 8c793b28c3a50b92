import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { Paths } from "../chamber/paths.ts";
import { forEach, statOrNull } from "./disk.ts";
import { gitLine, type Repository, runGit } from "./git.ts";
import { readJournal, readRecord, recordedSessions, recordPath, writeJournal } from "./records.ts";
import { type Snapshot, storedNow } from "./snapshot.ts";
import { findStore, inTurn, storesAt } from "./store.ts";

/** Below this, working out what pruning could free would cost more than it tells. */
const SMALL_BYTES = 100_000_000;
/** How long the store of an earlier chamber at this path waits for that chamber to turn up elsewhere. */
const ABANDONED_MS = 90 * 24 * 3_600_000;

/** What the chamber's checkpoints take on disk, in bytes. */
export async function checkpointsSize(paths: Paths): Promise<number> {
  const store = await findStore(paths);
  if (!store) return 0;
  const counts = await gitLine(store, ["count-objects", "-v"]);
  return [...counts.matchAll(/^size[\w-]*: (\d+)$/gm)].reduce((sum, [, kib]) => sum + Number(kib) * 1024, 0);
}

/** Their size without what no pruning frees: the latest session's files, and those that the folder holds now. */
export async function freeableSize(paths: Paths, smallBytes: number = SMALL_BYTES): Promise<number> {
  let bytes = await checkpointsSize(paths);
  const store = await findStore(paths);
  if (!store || bytes < smallBytes) return bytes;
  const latest = (await recordedSessions(store)).slice(-1);
  const input = (await snapshotsOf(store, latest)).map(({ tree }) => `${tree}\n`).join("");
  const args = ["rev-list", "--objects", "--no-object-names", "--indexed-objects", "--stdin"];
  await forEach((await gitLine(store, args, { input })).split("\n").filter(Boolean), async (id) => {
    const stats = await statOrNull(join(store.gitDir, "objects", id.slice(0, 2), id.slice(2)));
    bytes -= (stats?.blocks ?? 0) * 512;
  });
  return Math.max(0, bytes);
}

/** Drops the checkpoints of every session below `keepFrom`, and frees what only they held. For the chamber's owner. */
export function pruneCheckpoints(paths: Paths, keepFrom: number): Promise<void> {
  return inTurn(paths, async () => {
    const store = await findStore(paths);
    for (const { gitDir } of await storesAt(paths)) {
      const usedAt = (await statOrNull(gitDir))?.mtimeMs ?? 0;
      if (gitDir !== store?.gitDir && Date.now() - usedAt > ABANDONED_MS) await rm(gitDir, { recursive: true });
    }
    if (!store || (await forgetSessions(store, (number) => number < keepFrom)) === 0) return;
    const isEmpty = (await recordedSessions(store)).length === 0 && !(await readJournal(store)).pending;
    if (isEmpty) await rm(store.gitDir, { recursive: true });
    else await freeObjects(store);
  });
}

/** Returns how many there were. */
export async function forgetSessions(store: Repository, isDropped: (number: number) => boolean): Promise<number> {
  const numbers = (await recordedSessions(store)).filter(isDropped);
  await forEach(numbers, (number) => rm(recordPath(store, number)));
  const journal = await readJournal(store);
  const undone = journal.undone.filter(({ session }) => !isDropped(session));
  if (undone.length < journal.undone.length) await writeJournal(store, { ...journal, undone });
  return numbers.length;
}

/** The records say what is needed, so that a checkpoint has no refs to write. Objects are never packed. */
async function freeObjects(store: Repository): Promise<void> {
  const { undone, pending } = await readJournal(store);
  const snapshots = [...(await storedNow(store)), ...(await snapshotsOf(store, await recordedSessions(store)))];
  const steps = [...undone, pending].flatMap((operation) => operation?.steps ?? []);
  const blobs = [
    ...snapshots.map(({ modes }) => modes),
    ...steps.flatMap(({ from, to }) => [from?.blob ?? [], to?.blob ?? []].flat()),
  ];
  // One tree holds them all, however many they are.
  const entries = new Set([
    ...snapshots.map(({ tree }) => `040000 tree ${tree}\t${tree}\n`),
    ...blobs.map((id) => `100644 blob ${id}\t${id}\n`),
  ]);
  const needed = await gitLine(store, ["mktree", "--missing"], { input: [...entries].join("") });
  await runGit(store, ["prune", "--expire=now", "--", needed]);
}

async function snapshotsOf(store: Repository, numbers: number[]): Promise<Snapshot[]> {
  const snapshots: Snapshot[] = [];
  await forEach(numbers, async (number) => {
    const record = await readRecord(store, number);
    if (record?.kind !== "folder" || record.problem) return;
    for (const snapshot of [record.before, record.after]) if (snapshot) snapshots.push(snapshot);
  });
  return snapshots;
}
