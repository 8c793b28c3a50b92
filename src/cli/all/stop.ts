import { sessionAround } from "../../app/call.ts";
import { type KnownChamber, listedChambers } from "../../app/chambers.ts";
import { chamberId } from "../../chamber/home.ts";
import type { Paths } from "../../chamber/paths.ts";
import { noteStopped, type WayToRun } from "../../chamber/stopped.ts";
import { CryoError, messageOf } from "../../core/errors.ts";
import { readOwnFile } from "../../system/files.ts";
import { currentOwner } from "../../system/ownership.ts";
import { managerOf } from "../../system/service/managers.ts";
import { stopChamber } from "../commands/stop.ts";
import { removeService } from "../lifecycle/service.ts";
import { print } from "../output.ts";
import { type ChamberResult, inEach, printLines } from "./each.ts";

export async function stopAll(): Promise<void> {
  const results = await stopEach();
  const lines = results.map((one) => ("value" in one ? { ...one, value: one.value ? "stopped" : null } : one));
  printLines(lines, "No chamber is running.");
  if (results.some((one) => "value" in one && one.value))
    print("Their schedules are kept, and `cryo start --all` starts them again.");
}

/** Each result says whether there was anything to stop. */
export async function stopEach(): Promise<ChamberResult<boolean>[]> {
  const chambers = await listedChambers();
  // Stopping the chamber of this very session ends this process too.
  const own = chambers.filter(({ paths }) => sessionAround(paths) !== null);
  const others = chambers.filter((chamber) => !own.includes(chamber));
  return [...(await inEach(others, stopOne)), ...(await inEach(own, stopOne))];
}

/** Null when it has neither a daemon nor a service. */
export async function wayItRuns(paths: Paths): Promise<WayToRun | null> {
  const id = chamberId(paths);
  const manager = managerOf(id);
  if (manager)
    return { service: { manager: manager.name, env: manager.parse(readOwnFile(manager.fileOf(id)) ?? "")?.env } };
  return (await currentOwner(paths.hidden))?.role === "daemon" ? { service: null } : null;
}

/** Notes how it ran, for its next start. Returns whether there was anything to stop. */
export async function stopOne({ paths, presence }: KnownChamber): Promise<boolean> {
  const way = await wayItRuns(paths);
  let unnoted: string | null = null;
  try {
    if (way) noteStopped(paths, way);
  } catch (error) {
    // A full disk is a good reason to stop everything.
    unnoted = messageOf(error);
  }
  const pid = presence === "missing" ? await removeService(paths).then(() => null) : (await stopChamber(paths)).pid;
  if (unnoted) throw new CryoError("failed", `It is stopped, but \`cryo start --all\` won't know of it: ${unnoted}`);
  return way !== null || pid !== null;
}
