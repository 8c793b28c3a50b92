import type { Host } from "../../app/host.ts";
import { readableKept } from "../../app/load-settings.ts";
import { withOwnedChamber } from "../../app/owning.ts";
import type { Paths } from "../../chamber/paths.ts";
import { keepSources } from "../../chamber/settings/keep.ts";
import { carriedPath, encodeCarried } from "../../chamber/state/load.ts";
import { CryoError } from "../../core/errors.ts";
import { NO_OVERRIDES } from "../../core/state.ts";
import { statOf } from "../../system/files.ts";
import { moveInto, removeFile, replaceFile } from "../../system/safe-write.ts";
import type { Invocation } from "../invocation.ts";
import { endLeftovers, readableState, stopDaemon } from "../lifecycle/halt.ts";
import { print } from "../output.ts";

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
  const pid = await stopDaemon(paths);
  return withOwnedChamber(paths, async (host) => {
    const hasSchedule = statOf(paths.timer) !== undefined;
    if (hasSchedule) {
      await endLeftovers(paths, "and-jobs");
      dropSchedule(host);
    }
    afterwards();
    return hasSchedule || pid !== null;
  });
}

function dropSchedule(host: Host): void {
  const { paths } = host.chamber;
  if (readableState(paths)) {
    host.dispatch({ type: "cancel" });
    replaceFile(carriedPath(paths), encodeCarried(host.chamber.state));
    removeFile(paths.timer);
  } else {
    print(
      `timer.json could not be read, and was moved to ${moveInto(paths.timer, paths.hidden, "timer.damaged.json")}.`,
    );
  }
  const kept = readableKept(host.chamber);
  if (kept) keepSources(paths, { ...kept, overrides: NO_OVERRIDES });
}
