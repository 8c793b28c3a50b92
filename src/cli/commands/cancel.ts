import { renameSync } from "node:fs";
import { Chamber } from "../../app/chamber.ts";
import type { Host } from "../../app/host.ts";
import { readableKept } from "../../app/settings/load.ts";
import { closeAbandoned } from "../../chamber/git/checkout.ts";
import { unclosedWorktrees } from "../../chamber/git/worktrees.ts";
import type { Paths } from "../../chamber/paths.ts";
import { keepSources } from "../../chamber/settings/kept.ts";
import { carriedPath, encodeCarried } from "../../chamber/state/load.ts";
import { refuseNewerState } from "../../chamber/state/salvage.ts";
import { forgetStopped } from "../../chamber/stopped.ts";
import { CryoError, messageOf } from "../../core/errors.ts";
import { NO_OVERRIDES } from "../../core/state/state.ts";
import { isOutOfSpace, statOf } from "../../system/files.ts";
import { moveInto, removeFile, replaceFile } from "../../system/safe-write.ts";
import type { Invocation } from "../invocation.ts";
import { endLeftovers, readableState, stopDaemon, withHaltedChamber } from "../lifecycle/halt.ts";
import { print, warn } from "../output.ts";

export async function cancel({ paths }: Invocation): Promise<void> {
  if (!(await cancelChamber(paths)))
    throw new CryoError(
      "failed",
      "Nothing to cancel: no daemon is running, and there is no schedule. `cryo start` makes one.",
    );
  print("Cancelled. Messages, logs and history are kept, and `cryo start` begins a new schedule.");
}

/** Ends everything and removes the schedule. Returns whether there was any. `afterwards` runs while the chamber is still owned. */
export async function cancelChamber(paths: Paths, afterwards: () => void = () => undefined): Promise<boolean> {
  refuseNewerState(paths);
  readableKept(new Chamber(paths));
  const { pid, hadService } = await stopDaemon(paths);
  forgetStopped(paths);
  return withHaltedChamber(paths, async (host) => {
    const hasSchedule = statOf(paths.timer) !== undefined;
    if (hasSchedule) {
      await endLeftovers(paths, "and-jobs");
      dropSchedule(paths, host);
      dropOverrides(paths);
    }
    if (unclosedWorktrees(paths).length > 0) await closeWorktrees(paths);
    afterwards();
    return hasSchedule || hadService || pid !== null;
  });
}

/** The runs that would have cleaned them up are gone. */
async function closeWorktrees(paths: Paths): Promise<void> {
  const lines = await closeAbandoned(paths, [], { cwd: paths.dir }).catch((error) => [messageOf(error)]);
  for (const line of lines) print(`Worktrees: ${line}.`);
}

function dropSchedule(paths: Paths, host: Host | null): void {
  if (!readableState(paths)) {
    const aside = moveInto(paths.timer, paths.hidden, "timer.damaged.json");
    print(`timer.json could not be read, and was moved to ${aside}.`);
  } else if (!host || !closeBooks(host)) {
    // A rename needs no room, and the file holds all that is carried on.
    renameSync(paths.timer, carriedPath(paths));
  }
}

/** False when the disk is full. */
function closeBooks({ chamber, dispatch }: Host): boolean {
  try {
    dispatch({ type: "cancel" });
    replaceFile(carriedPath(chamber.paths), encodeCarried(chamber.state));
  } catch (error) {
    if (isOutOfSpace(error)) return false;
    throw error;
  }
  removeFile(chamber.paths.timer);
  return true;
}

function dropOverrides(paths: Paths): void {
  const kept = readableKept(new Chamber(paths));
  if (!kept || Object.values(kept.overrides).every((value) => value === null)) return;
  try {
    keepSources(paths, { ...kept, overrides: NO_OVERRIDES });
  } catch (error) {
    warn(`The flags given to \`cryo start\` still hold, since they could not be dropped: ${messageOf(error)}`);
  }
}
