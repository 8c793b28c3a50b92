import { renameSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { sessionAround } from "../../app/call.ts";
import { Chamber } from "../../app/chamber.ts";
import { type KnownChamber, listedChambers } from "../../app/chambers.ts";
import type { Host } from "../../app/host.ts";
import { readableKept } from "../../app/settings/load.ts";
import { closeAbandoned } from "../../chamber/git/checkout.ts";
import { unclosedWorktrees } from "../../chamber/git/worktrees.ts";
import { chamberId, homeOf } from "../../chamber/home.ts";
import { logGenerations } from "../../chamber/logs.ts";
import type { Paths } from "../../chamber/paths.ts";
import { endGuard } from "../../chamber/settings/guard.ts";
import { keepSources } from "../../chamber/settings/kept.ts";
import { envFilesIn, readSettingsText, SETTINGS_FILE } from "../../chamber/settings/sources.ts";
import { copyOf } from "../../chamber/settings/versions.ts";
import { dropStateCopy } from "../../chamber/state/file.ts";
import { carriedPath, encodeCarried } from "../../chamber/state/load.ts";
import { refuseNewerState } from "../../chamber/state/salvage.ts";
import { forgetStopped, noteStopped, type WayToRun } from "../../chamber/stopped.ts";
import { gitFolderFor } from "../../chamber/tasks/places.ts";
import { KEY_FILES } from "../../channels/registry.ts";
import { CryoError, messageOf } from "../../core/errors.ts";
import { NO_OVERRIDES } from "../../core/state/state.ts";
import { escapeLine } from "../../core/text.ts";
import { isOutOfSpace, listDirectory, readOwnFile, statOf } from "../../system/files.ts";
import { expandHome } from "../../system/folders.ts";
import { currentOwner } from "../../system/ownership.ts";
import { moveInto, removeFile, replaceFile } from "../../system/safe-write.ts";
import { managerOf } from "../../system/service/managers.ts";
import { type ChamberResult, inEach, printLines } from "../all/each.ts";
import { confirm } from "../input.ts";
import type { Invocation } from "../invocation.ts";
import { endLeftovers, readableState, type Stopped, stopDaemon, withHaltedChamber } from "../lifecycle/halt.ts";
import { removeService } from "../lifecycle/service.ts";
import { removeWebService } from "../lifecycle/web-service.ts";
import { print, warn } from "../output.ts";

export async function stop({ paths }: Invocation): Promise<void> {
  const { pid, hadService, wasAsleep } = await stopChamber(paths);
  forgetStopped(paths);
  print(
    pid === null && !wasAsleep
      ? "The daemon was not running."
      : `Daemon stopped (${pid === null ? "it was asleep" : `pid ${pid}`}). The schedule is kept, and \`cryo start\` resumes it.`,
  );
  if (hadService) print("Its service is removed, so a reboot won't bring it back.");
}

async function stopChamber(paths: Paths): Promise<Stopped> {
  const stopped = await stopDaemon(paths);
  await withHaltedChamber(paths, async (host) => {
    await endLeftovers(paths, "spare-jobs");
    if (host) forgetDeadDaemon(host);
  });
  return stopped;
}

/** So that status says "stopped" from now on, and not "died". */
function forgetDeadDaemon(host: Host): void {
  try {
    if (host.chamber.state.pid !== null) host.dispatch({ type: "daemon.stopped" });
  } catch {
    // A damaged state or a full disk must not fail a stop that has worked.
  }
}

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

export async function cancel({ paths }: Invocation): Promise<void> {
  if (!(await cancelChamber(paths)))
    throw new CryoError(
      "failed",
      "Nothing to cancel: no daemon is running, and there is no schedule. `cryo start` makes one.",
    );
  print("Cancelled. Messages, logs and history are kept, and `cryo start` begins a new schedule.");
}

/** Ends everything and removes the schedule. Returns whether there was any. `afterwards` runs while the chamber is still owned. */
async function cancelChamber(paths: Paths, afterwards: () => void = () => undefined): Promise<boolean> {
  refuseNewerState(paths);
  readableKept(new Chamber(paths));
  const { pid, hadService } = await stopDaemon(paths);
  forgetStopped(paths);
  return withHaltedChamber(paths, async (host) => {
    const hasSchedule = statOf(paths.timer) !== undefined;
    if (hasSchedule) {
      await endLeftovers(paths, "and-jobs");
      dropStateCopy(paths);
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
  const cwd = gitFolderFor(paths, new Chamber(paths).config);
  const lines = await closeAbandoned(paths, [], { cwd }).catch((error) => [messageOf(error)]);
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
    for (const { name, after } of endGuard(chamber.paths))
      print(
        `An untrusted session was running, so ${escapeLine(name)} was put back.${after ? ` The changed one is ${copyOf(chamber.paths, after)}` : ""}`,
      );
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

/** Keys, and worktrees, which are only still there if they hold uncommitted work. */
const KEPT_IN_HIDDEN = /^(env|.*\.env|worktrees|\.gitignore|owner\.\d+)$/;

export async function clean(invocation: Invocation): Promise<void> {
  const { paths } = invocation;
  const question = `Stop the chamber in ${paths.dir}, and delete its messages, todos, logs, history, checkpoints, grants and hooks?`;
  if (!invocation.flag("force") && !invocation.flag("yes") && !(await confirm(question, "--force"))) {
    print("Nothing was removed.");
    return;
  }
  await cancelChamber(paths, () => removeRecords(paths));
  await removeWebService(paths);
  print("Removed the schedule, messages, todos, logs, history, checkpoints, grants and hooks.");
  print("The settings, keys, plan and memory are kept.");
}

function removeRecords(paths: Paths): void {
  const keyFiles = keyFilesOf(paths);
  const hidden = listDirectory(paths.hidden)
    .filter((name) => !KEPT_IN_HIDDEN.test(name))
    .map((name) => join(paths.hidden, name))
    .filter((path) => !keyFiles.some((file) => `${file}/`.startsWith(`${path}/`)));
  // Only cryo's own folders: a project may keep other things in messages/.
  const boxes = [paths.inbox, paths.outbox, paths.proposals, paths.attachments];
  for (const path of [
    ...boxes,
    paths.todos,
    ...logGenerations(paths.log),
    ...logGenerations(paths.agentLog),
    ...hidden,
    homeOf(paths),
  ]) {
    rmSync(path, { recursive: true, force: true });
  }
  if (listDirectory(paths.messages).length === 0) rmSync(paths.messages, { recursive: true, force: true });
}

function keyFilesOf({ dir }: Paths): string[] {
  let named: string[] = [];
  try {
    named = envFilesIn(readSettingsText(join(dir, SETTINGS_FILE)));
  } catch {
    // Settings that can't be read must not stop a clean.
  }
  return [...KEY_FILES, ...named].map((file) => resolve(dir, expandHome(file)));
}
