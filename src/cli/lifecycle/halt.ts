import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { Chamber } from "../../app/chamber.ts";
import type { Host } from "../../app/host.ts";
import { AlreadyOwned, withOwnedChamber } from "../../app/ownership.ts";
import type { Paths } from "../../chamber/paths.ts";
import { CryoError } from "../../core/errors.ts";
import type { State } from "../../core/state/state.ts";
import { markedIn } from "../../core/state/state.ts";
import { readSleep } from "../../protocol/sleep.ts";
import { isOutOfSpace, readOwnFile, statOf } from "../../system/files.ts";
import { guardsOf } from "../../system/guard.ts";
import { currentOwner, type Owner } from "../../system/ownership.ts";
import { PATIENCE_MS } from "../../system/poll.ts";
import { endTree, runTree, type Tree } from "../../system/process-tree.ts";
import { canSignal, isAlive, type ProcessId, sendSignal } from "../../system/processes.ts";
import { removeFile } from "../../system/safe-write.ts";
import { removeService } from "./service.ts";

export interface Stopped {
  /** Null when no daemon was alive. */
  pid: number | null;
  hadService: boolean;
  /** It slept with no process. */
  wasAsleep: boolean;
}

/** Removes the service, so that nothing brings the daemon back, and stops the daemon if one is alive. */
export async function stopDaemon(paths: Paths): Promise<Stopped> {
  await awaitSuccessor(paths);
  const before = await livingDaemon(paths);
  if (before && !canSignal(before.pid)) throw new AlreadyOwned(before);
  const wasAsleep = readSleep(paths.dir) !== null;
  const hadService = await removeService(paths);
  // The manager may have started another in between.
  const owner = (await livingDaemon(paths)) ?? before;
  if (owner && (await isAlive(owner))) await endProcess(owner);
  return { pid: owner?.pid ?? null, hadService, wasAsleep };
}

/** Holds the pid of the last daemon that let go of the chamber for a new version. */
export function handOverPath({ hidden }: Paths): string {
  return join(hidden, "handed-over");
}

/** In a hand-over nobody owns the chamber for a moment. A stop in that time would miss the daemon that is on its way. */
async function awaitSuccessor(paths: Paths): Promise<void> {
  const path = handOverPath(paths);
  const note = statOf(path);
  if (!note?.isFile()) return;
  const leaver = Number(readOwnFile(path));
  while (Math.abs(Date.now() - note.mtimeMs) < PATIENCE_MS && ((await livingDaemon(paths))?.pid ?? leaver) === leaver)
    await delay(15);
  removeFile(path);
}

/** Runs `use` as the owner. With no room for an owner's file it gets no host, and is as safe, since no daemon can start either. */
export async function withHaltedChamber<Result>(
  paths: Paths,
  use: (host: Host | null) => Promise<Result>,
): Promise<Result> {
  let wasOwned = false;
  try {
    return await withOwnedChamber(paths, (host) => {
      wasOwned = true;
      return use(host);
    });
  } catch (error) {
    if (wasOwned || !isOutOfSpace(error)) throw error;
    return use(null);
  }
}

/** Asks one of our own programs to end, even a frozen one, and waits until it has. */
export async function endProcess(target: ProcessId): Promise<void> {
  sendSignal(target.pid, "SIGTERM");
  sendSignal(target.pid, "SIGCONT");
  for (const startedMs = performance.now(); await isAlive(target); await delay(10)) {
    if (performance.now() - startedMs > PATIENCE_MS) sendSignal(target.pid, "SIGKILL");
  }
}

/** Ends what a daemon that died left running. Call it as the chamber's owner, or a new daemon's session could be hit. */
export async function endLeftovers(paths: Paths, jobs: "and-jobs" | "spare-jobs"): Promise<void> {
  const survivors = await Promise.all(leftoverTrees(paths, jobs === "and-jobs").map((tree) => endTree(tree)));
  await endTree(guardsOf(paths.dir), "tree", 0);
  const pids = survivors.flat().join(" ");
  if (pids) throw new CryoError("failed", `Processes of this chamber could not be ended. Run: sudo kill -9 ${pids}`);
}

function leftoverTrees(paths: Paths, withJobs: boolean): Tree[] {
  const state = readableState(paths);
  // With no state to go by, any process that a session of this chamber started is suspect.
  if (!state)
    return [{ root: null, tags: [`CRYO_DIR=${paths.dir}`, "CRYO_RUN=", ...(withJobs ? [] : ["CRYO_SESSION="])] }];
  return markedIn(state, withJobs ? "with jobs" : "without jobs").map(({ mark, process }) => runTree(mark, process));
}

export function readableState(paths: Paths): State | null {
  try {
    return new Chamber(paths).state;
  } catch {
    return null;
  }
}

/** The pid in `timer.json` is never trusted: it may be anyone's by now. */
async function livingDaemon({ hidden }: Paths): Promise<Owner | null> {
  const owner = await currentOwner(hidden);
  return owner?.role === "command" ? null : owner;
}
