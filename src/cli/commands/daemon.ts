import { mkdirSync, realpathSync } from "node:fs";
import { Chamber } from "../../app/chamber.ts";
import { unpack } from "../../app/kubernetes/unpack.ts";
import { AlreadyOwned, withOwnedChamber } from "../../app/ownership.ts";
import { loadSettings } from "../../app/settings/load.ts";
import { appendLog } from "../../chamber/logs.ts";
import { chamberPaths, type Paths } from "../../chamber/paths.ts";
import { forgetSleep } from "../../chamber/sleep.ts";
import { CryoError, messageOf } from "../../core/errors.ts";
import { escapeLine } from "../../core/text.ts";
import { withoutRepeats } from "../../protocol/views.ts";
import { codeOf, unless } from "../../system/files.ts";
import { ensureCopy } from "../../system/program-copy.ts";
import type { Manager } from "../../system/service/manager.ts";
import type { Invocation } from "../invocation.ts";
import { Asleep, echoToStdout, serve } from "../lifecycle/serve.ts";
import { awaitFolder, serviceFor, takeManager } from "../lifecycle/service.ts";
import { fail, warn } from "../output.ts";

export async function daemon(invocation: Invocation): Promise<void> {
  if (invocation.flag("trial")) return tryOn(invocation.text("chamber") === undefined ? null : invocation.paths);
  const manager = takeManager();
  if (manager) await serveUnder(manager, invocation.folder);
  else await serve(invocation.paths, { mode: "daemon", ...(invocation.flag("echo") && { echo: echoToStdout() }) });
  // Jobs live on, and their handles would keep this process with them.
  process.exit();
}

/** Throws unless this version is installed whole, and can read the chamber, if one is named. */
function tryOn(paths: Paths | null): void {
  ensureCopy();
  if (!paths) return;
  const chamber = new Chamber(paths);
  chamber.requireSettings();
  void chamber.state;
}

/** A failure that only a person can mend ends with the code that stops the manager from trying again. */
async function serveUnder(manager: Manager, dir: string): Promise<void> {
  // This very folder: a search upwards could find another chamber.
  const paths = chamberPaths(dir);
  try {
    await awaitFolder(dir);
    const service = { manager, argv: serviceFor(paths, manager).argv, socketFd: manager.alarm.takeSocket() };
    await serve(paths, { mode: "daemon", service });
  } catch (error) {
    fail(error);
    // A chamber that can't wake must not pass for one that sleeps.
    if (!(error instanceof AlreadyOwned)) unless(["EROFS", "EACCES", "EIO"], () => forgetSleep(paths));
    const isPassing = mayPass(error);
    if (!isPassing) appendLog(paths, [escapeLine(`Daemon: the service gave up: ${messageOf(error)}`)]);
    process.exitCode = isPassing ? 1 : manager.giveUpCode;
  }
}

/** A tick ends, and a full or failing disk may recover. */
function mayPass(error: unknown): boolean {
  if (error instanceof AlreadyOwned) return error.role !== "daemon";
  return (
    error instanceof Error && !(error instanceof CryoError) && (codeOf(error) ?? codeOf(error.cause)) !== undefined
  );
}

export async function tick(invocation: Invocation): Promise<void> {
  try {
    await serve(invocation.paths, { mode: "tick" });
  } catch (error) {
    // Overlapping ticks are normal under cron: whoever has the chamber runs what is due.
    if (!(error instanceof AlreadyOwned || error instanceof Asleep)) throw error;
    warn(`Nothing to do. ${error.message}`);
  }
  const { data: status } = await invocation.call("status");
  invocation.show(status, () => {
    const next =
      status.phase === "complete" ? "The plan is complete." : `Next wake: ${status.next_run ?? "none by the clock"}`;
    return [
      ...withoutRepeats(status.attention)
        .filter(({ kind }) => kind !== "overdue")
        .map(({ text }) => text),
      next,
    ].join("\n");
  });
  process.exit();
}

/** Not `start --foreground`, which would reopen a complete plan each time that the pod is restarted. */
export async function pod(invocation: Invocation): Promise<void> {
  mkdirSync(invocation.folder, { recursive: true });
  const paths = chamberPaths(realpathSync(invocation.folder));
  const warnings = await withOwnedChamber(paths, async (host) => [
    ...unpack(invocation.args[0] ?? "", paths),
    ...(await loadSettings(host)).warnings,
  ]);
  for (const warning of warnings) warn(warning);
  await serve(paths, { mode: invocation.flag("tick") ? "tick" : "daemon", echo: echoToStdout() });
  process.exit();
}
