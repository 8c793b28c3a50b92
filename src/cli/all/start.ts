import { availableParallelism } from "node:os";
import { Chamber } from "../../app/chamber.ts";
import { type KnownChamber, listedChambers, presentPaths } from "../../app/chambers.ts";
import { withOwnedChamber } from "../../app/ownership.ts";
import { preflight } from "../../app/settings/preflight.ts";
import type { Paths } from "../../chamber/paths.ts";
import { forgetStopped, noteStopped, readStopped, type WayToRun } from "../../chamber/stopped.ts";
import { CryoError, messageOf } from "../../core/errors.ts";
import { readSleep } from "../../protocol/sleep.ts";
import { currentOwner } from "../../system/ownership.ts";
import type { Manager } from "../../system/service/manager.ts";
import { availableManager, MANAGERS } from "../../system/service/managers.ts";
import { wayItRuns } from "../commands/stop.ts";
import { examineSandbox } from "../doctor/sandbox.ts";
import type { Invocation } from "../invocation.ts";
import { detachDaemon } from "../lifecycle/detach.ts";
import { stopDaemon } from "../lifecycle/halt.ts";
import { declinesService, removeService, startService } from "../lifecycle/service.ts";
import { inEach, printLines, refuseInSession } from "./each.ts";

const DETACHED: WayToRun = { service: null };
const OR_DETACH = "With --no-service it runs detached.";

/** Neither command loads settings: nobody reads fifty chambers' changes, and their agents may have made them. */
export async function startAll(invocation: Invocation): Promise<void> {
  refuseInSession("start");
  const hasOverride = ["agent", "maxRetries", "maxSessionDuration"].some((name) => invocation.text(name) !== undefined);
  if (hasOverride || invocation.flag("foreground"))
    throw new CryoError(
      "bad_request",
      "`cryo start --all` starts each chamber as it was, so its only other flag is --no-service.",
    );
  const start = async (chamber: KnownChamber): Promise<string | null> => {
    const way = readStopped(chamber.paths);
    if (!way) return null;
    const paths = presentPaths(chamber);
    if ((await currentOwner(paths.hidden))?.role !== "daemon") return (await prepare(paths, chosen(way, invocation)))();
    forgetStopped(paths);
    return "already running";
  };
  printLines(
    await inEach(await listedChambers(), start, availableParallelism()),
    "Nothing to start: `cryo stop --all` has left no chamber stopped. `cryo -C NAME start` starts one.",
  );
}

export async function restartAll(invocation: Invocation): Promise<void> {
  refuseInSession("restart");
  const restart = async (chamber: KnownChamber): Promise<string | null> => {
    const paths = presentPaths(chamber);
    const way = await wayItRuns(paths);
    if (!way) return null;
    const start = await prepare(paths, chosen(way, invocation));
    // If it doesn't come back, `start --all` tries again.
    noteStopped(paths, way);
    await stopDaemon(paths);
    return start();
  };
  printLines(await inEach(await listedChambers(), restart, availableParallelism()), "No chamber is running.");
}

/** Starts one chamber on its kept settings, and reopens a complete plan: the way that it last ran, if that is known, and else as `cryo start` would. */
export async function startAsKept(paths: Paths): Promise<string> {
  if (readSleep(paths.dir) || (await currentOwner(paths.hidden))?.role === "daemon") return "already running";
  const known = readStopped(paths) ?? (await wayItRuns(paths));
  const manager = known || declinesService() ? null : await availableManager();
  const start = await prepare(paths, known ?? (manager ? { service: { manager: manager.name } } : DETACHED));
  await withOwnedChamber(paths, (host) => host.dispatch({ type: "start" }));
  return start();
}

function chosen(way: WayToRun, invocation: Invocation): WayToRun {
  return invocation.flag("service") ? way : DETACHED;
}

/** Checks that it can run that way on its kept settings, and changes nothing. The function that it returns starts it. */
async function prepare(paths: Paths, { service }: WayToRun): Promise<() => Promise<string>> {
  const manager = MANAGERS.find(({ name }) => name === service?.manager);
  if (service && !(await manager?.isAvailable()))
    throw new CryoError(
      "failed",
      `It is a ${service.manager} service, and ${service.manager} can't be reached from this shell. ${OR_DETACH}`,
    );
  const chamber = new Chamber(paths);
  // Read for the error that a damaged state gives.
  void chamber.state;
  const config = chamber.requireSettings();
  preflight(paths, config, service?.env);
  const fault = (await examineSandbox(paths, config, service?.env ?? process.env)).find(
    ({ level }) => level === "fault",
  );
  if (fault) throw new CryoError("failed", fault.text);
  return async () => {
    const outcome = manager ? await asService(paths, manager, service?.env) : await detached(paths);
    forgetStopped(paths);
    return outcome;
  };
}

async function asService(paths: Paths, manager: Manager, env: NodeJS.ProcessEnv | undefined): Promise<string> {
  try {
    const pid = await startService(paths, manager, env);
    return pid === null ? "started, and already finished" : `started (pid ${pid}) as a ${manager.name} service`;
  } catch (error) {
    await removeService(paths);
    throw new CryoError(
      "failed",
      `Its ${manager.name} service could not be started: ${messageOf(error)}. ${OR_DETACH}`,
    );
  }
}

async function detached(paths: Paths): Promise<string> {
  await removeService(paths);
  return `started (pid ${await detachDaemon(paths)}), detached`;
}
