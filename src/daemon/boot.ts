import { realpathSync } from "node:fs";
import { onExit } from "signal-exit";
import { Chamber } from "../app/chamber.ts";
import { moveIn, own } from "../app/ownership.ts";
import { findHandler } from "../app/requests/handle.ts";
import { readFolderConfig, tellLeftBehind } from "../app/settings/load.ts";
import { checkLoops } from "../app/settings/preflight.ts";
import { ensureLayout } from "../chamber/layout.ts";
import type { Paths } from "../chamber/paths.ts";
import { chamberPaths } from "../chamber/paths.ts";
import { resolveEnvironment } from "../chamber/settings/environment.ts";
import { keepSources, readKept } from "../chamber/settings/kept.ts";
import { gitFolderFor } from "../chamber/tasks/places.ts";
import { messageOf } from "../core/errors.ts";
import { currentSession } from "../core/state/state.ts";
import { MINUTE_MS } from "../core/time/duration.ts";
import { folderIdOf, statOf, unless } from "../system/files.ts";
import { guardsOf } from "../system/guard.ts";
import { endTree } from "../system/process-tree.ts";
import { sweepStaged } from "../system/safe-write.ts";
import { Daemon, type DaemonOptions } from "./daemon.ts";
import type { ExitReason } from "./lifetime.ts";
import { takeOverNotes } from "./old-notes.ts";
import { DaemonOwnership } from "./ownership.ts";

/** Makes this process the chamber's daemon, until it is stopped or has nothing left to do. `ended` runs while it still owns the chamber. */
export async function runDaemon(
  paths: Paths,
  options: DaemonOptions,
  ended: (reason: ExitReason) => Promise<void>,
): Promise<void> {
  // Started from inside some session, it would carry that session's mark, and be ended with it.
  for (const name of ["CRYO_RUN", "CRYO_SESSION", "CRYO_LOOP", "CRYO_DIR", "CRYO_PROMPT_FILE"])
    delete process.env[name];
  process.chdir(paths.dir);
  const ready = handleSignals();
  const chamber = new Chamber(followWorkingFolder(paths));
  const taken = await own(paths, options.mode);
  const ownership = new DaemonOwnership(chamber, options.mode, taken);
  try {
    moveIn(chamber, taken);
    await useKeptSettings(chamber);
    // What a dead daemon left running is for this one to end or to spare.
    if (chamber.state.pid !== null) await endTree(guardsOf(paths.dir), "tree", 0);
    ensureLayout(paths);
    for (const folder of [paths.dir, paths.inbox, paths.outbox, paths.attachments]) sweepStaged(folder, MINUTE_MS);
    // Loaded now, so that even a daemon that had no room for a copy of the program hears a hibernate after an upgrade.
    await Promise.all(["hibernate", "status", "wake"].map(findHandler));
    const oldNotes = mayHaveOldNotes(chamber) && (await takeOverNotes(chamber));
    const daemon = new Daemon(chamber, ownership, options);
    process.on("uncaughtException", (error) => daemon.log(`error: ${messageOf(error)}`));
    const over = daemon.run();
    // A fact that waits is saved before anything starts.
    if (oldNotes) void daemon.report(oldNotes);
    ready(daemon);
    await ended(await over);
  } finally {
    ownership.release();
  }
}

/** The folder's own settings count only where no person has loaded any yet. */
async function useKeptSettings(chamber: Chamber): Promise<void> {
  if (readKept(chamber.paths)) chamber.requireSettings();
  else loadFirstSettings(chamber);
  // Read now, so that a damaged state stops the start before anything is written.
  void chamber.state;
}

/** Whether a log came with a chamber in which cryo itself has run and recalled nothing yet. */
function mayHaveOldNotes({ paths, state }: Chamber): boolean {
  const { memory } = state;
  const isBlank = !currentSession(state) && memory.notes.length === 0 && memory.summary === null;
  return isBlank && !statOf(paths.history)?.size && statOf(paths.log)?.isFile() === true;
}

/** Listens from the first moment, since SIGUSR1 would otherwise open Node's debugger. A signal waits for the daemon. */
function handleSignals(): (daemon: Daemon) => void {
  let ready: (daemon: Daemon) => void = () => undefined;
  const started = new Promise<Daemon>((resolve) => {
    ready = resolve;
  });
  for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"])
    process.on(signal, () => void started.then((daemon) => daemon.lifetime.stop("stopped")));
  // write-file-atomic sets and removes a dozen signal handlers for each save, unless something keeps them in place.
  onExit(() => undefined);
  // A file-size limit is a failed write, not a reason to die.
  process.on("SIGXFSZ", () => undefined);
  process.on("SIGUSR1", () => void started.then((daemon) => daemon.engine.report({ type: "wake", force: false })));
  return ready;
}

/** Takes the folder's own settings into use, for a chamber in which no person has loaded any yet. */
export function loadFirstSettings(chamber: Chamber): void {
  const config = readFolderConfig(chamber, null);
  const env = resolveEnvironment(config, process.env).forProvider("");
  checkLoops({ paths: chamber.paths, repo: gitFolderFor(chamber.paths, config), env }, config.settings.loops);
  keepSources(chamber.paths, config.sources);
  chamber.config = config;
  tellLeftBehind(chamber);
}

/** No path below this can be opened or made. */
const NOWHERE = "/dev/null/deleted-chamber";

/**
 * Paths that stay with this process's working folder when it is renamed, and lead nowhere once it is deleted.
 * So whatever the daemon writes, it never writes into another folder that has taken the name.
 */
export function followWorkingFolder(start: Paths): Paths {
  const id = folderIdOf(".");
  let current = start;
  let checkedAt = 0;
  const locate = (): Paths => {
    if (checkedAt !== Date.now() && folderIdOf(current.dir) !== id) {
      current = chamberPaths(unless(["ENOENT", "EACCES"], () => realpathSync.native(".")) ?? NOWHERE);
    }
    checkedAt = Date.now();
    return current;
  };
  const getters = Object.keys(start).map((key) => [key, { enumerable: true, get: () => locate()[key as keyof Paths] }]);
  return Object.defineProperties({} as Paths, Object.fromEntries(getters));
}
