import { lstat, readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { HOUR_MS } from "../../core/time/duration.ts";
import { readOwnFile, statOf } from "../../system/files.ts";
import { replaceFile } from "../../system/safe-write.ts";
import { findRecord } from "../history.ts";
import type { Paths } from "../paths.ts";
import { sessionFolder, sessionsFolder } from "./folder.ts";

const MAX_KEPT_BYTES = 1_000_000_000;
/** A full store is brought this far down, so that it isn't pruned after every session. */
const FILL = 0.9;

export interface PruneOrder {
  now: number;
  /** 0 is no limit of age. */
  keepMs: number;
  /** The latest session whose folder is complete. Later ones are neither counted nor touched. */
  upTo: number;
  /** `size` is what pruning could free. */
  checkpoints: { size(): Promise<number>; prune(keepFrom: number): Promise<void> };
  /** Told when sessions have gone for their size, before their time. */
  crowdedOut?(keptFrom: number): void;
  maxBytes?: number;
  signal?: AbortSignal;
}

/** A running total, so that a pass looks only at what is new and what goes. It is counted again if it is lost. */
interface Tally {
  /** The folders from `first` to `last` take `bytes`. */
  first: number;
  last: number;
  bytes: number;
  countedAt: number;
  checkpointBytes: number;
  checkpointsFrom: number;
  checkpointsPrunedAt: number;
}

/** Removes the oldest sessions' folders and checkpoints. Returns when the next will be too old. */
export async function pruneSessions(paths: Paths, order: PruneOrder): Promise<number> {
  if (!statOf(sessionsFolder(paths))?.isDirectory()) return Infinity;
  const { now, keepMs, checkpoints, signal, maxBytes = MAX_KEPT_BYTES } = order;
  const stored = readTally(paths);
  const tally = await bringUpToDate(paths, stored, order);
  const total = (): number => tally.bytes + tally.checkpointBytes;
  const expiry = (): number =>
    keepMs > 0 && tally.first <= tally.last ? endOf(paths, tally.first) + keepMs : Infinity;
  const dropFirst = async (): Promise<void> => {
    signal?.throwIfAborted();
    tally.bytes -= await measure(paths, tally.first);
    // A guess at this session's share, until the checkpoints are measured again.
    tally.checkpointBytes -= tally.checkpointBytes / (tally.last - tally.first + 1);
    await rm(sessionFolder(paths, tally.first), { recursive: true, force: true });
    tally.first += 1;
  };
  const dropCheckpoints = async (): Promise<void> => {
    await checkpoints.prune(tally.first);
    const checkpointBytes = await checkpoints.size();
    Object.assign(tally, { checkpointBytes, checkpointsFrom: tally.first, checkpointsPrunedAt: now });
  };
  // Pruning checkpoints reads all that are kept, so those that age are dropped in batches.
  const checkpointsDue = (): number =>
    tally.checkpointsFrom < tally.first ? tally.checkpointsPrunedAt + Math.min(keepMs, HOUR_MS) : Infinity;

  try {
    while (expiry() <= now) await dropFirst();
    const firstByAge = tally.first;
    while (total() > maxBytes && tally.first < tally.last) {
      while (total() > FILL * maxBytes && tally.first < tally.last) await dropFirst();
      await dropCheckpoints();
    }
    if (tally.first > firstByAge) order.crowdedOut?.(tally.first);
    if (checkpointsDue() <= now) await dropCheckpoints();
    return Math.min(expiry(), checkpointsDue());
  } finally {
    if (JSON.stringify(tally) !== JSON.stringify(stored)) replaceFile(tallyPath(paths), JSON.stringify(tally), 0o600);
  }
}

async function bringUpToDate(paths: Paths, stored: Tally | null, order: PruneOrder): Promise<Tally> {
  const { now, upTo, checkpoints, signal, maxBytes = MAX_KEPT_BYTES } = order;
  if (stored && stored.last <= upTo && (stored.first > stored.last || statOf(sessionFolder(paths, stored.first)))) {
    const tally = { ...stored, last: upTo };
    let hasCheckpoints = false;
    for (let number = stored.last + 1; number <= upTo; number += 1) {
      signal?.throwIfAborted();
      tally.bytes += await measure(paths, number);
      hasCheckpoints ||= findRecord(paths, number)?.files_changed !== null;
    }
    if (hasCheckpoints) tally.checkpointBytes = await checkpoints.size();
    // Someone may have made room by hand, so nothing goes for its size by an old count.
    if (tally.bytes + tally.checkpointBytes <= maxBytes || now - tally.countedAt < HOUR_MS) return tally;
  }
  const numbers = (await readdir(sessionsFolder(paths)))
    .map(Number)
    .filter((number) => Number.isInteger(number) && number <= upTo);
  const first = numbers.reduce((least, number) => Math.min(least, number), upTo + 1);
  let bytes = 0;
  for (const number of numbers) {
    signal?.throwIfAborted();
    bytes += await measure(paths, number);
  }
  const { checkpointsFrom = 1, checkpointsPrunedAt = 0 } = stored ?? {};
  const checkpointBytes = await checkpoints.size();
  return { first, last: upTo, bytes, countedAt: now, checkpointBytes, checkpointsFrom, checkpointsPrunedAt };
}

/** Also removes the unmasked output, which a crash just after a session's end leaves behind. */
async function measure(paths: Paths, number: number): Promise<number> {
  const folder = sessionFolder(paths, number);
  let bytes = 0;
  for (const name of statOf(folder)?.isDirectory() ? await readdir(folder) : []) {
    if (name.startsWith("raw.")) await rm(join(folder, name), { force: true });
    else bytes += (await lstat(join(folder, name)).catch(() => null))?.size ?? 0;
  }
  return bytes;
}

function endOf(paths: Paths, number: number): number {
  const folder = statOf(sessionFolder(paths, number));
  return folder ? Date.parse(findRecord(paths, number)?.ended_at ?? "") || folder.mtimeMs : 0;
}

function tallyPath({ hidden }: Paths): string {
  return join(hidden, "sessions.json");
}

function readTally(paths: Paths): Tally | null {
  try {
    const tally: Tally = JSON.parse(readOwnFile(tallyPath(paths)) ?? "");
    const { first, last, bytes, countedAt, checkpointBytes, checkpointsFrom, checkpointsPrunedAt } = tally;
    const figures = [first, last, bytes, countedAt, checkpointBytes, checkpointsFrom, checkpointsPrunedAt];
    return figures.every((figure) => Number.isFinite(figure) && figure >= 0) ? tally : null;
  } catch {
    return null;
  }
}
