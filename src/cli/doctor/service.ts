import { existsSync } from "node:fs";
import { Chamber } from "../../app/chamber.ts";
import { chamberId } from "../../chamber/home.ts";
import { chamberPaths, type Paths } from "../../chamber/paths.ts";
import { knownChambers } from "../../chamber/settings/kept.ts";
import { messageOf } from "../../core/errors.ts";
import { readSleep, SLEEP_FILE } from "../../protocol/sleep.ts";
import type { Attention } from "../../protocol/status.ts";
import { readOwnFile, statOf } from "../../system/files.ts";
import type { Manager } from "../../system/service/manager.ts";
import { managerOf, missingCompanions } from "../../system/service/managers.ts";
import { checkUp } from "../commands/health.ts";
import { readableState, stopDaemon } from "../lifecycle/halt.ts";
import { checkForService, programsOf, removeService, serviceFor, startService } from "../lifecycle/service.ts";
import { type Finding, fault, note, ok, warning } from "./finding.ts";

/** What status says that neither health nor another check covers. */
const FROM_STATUS: Partial<Record<Attention["kind"], (text: string) => Finding>> = {
  channel: fault,
  provider: fault,
  failing: fault,
  denied: warning,
  mail: warning,
  hook: warning,
};

export async function checkDaemon(paths: Paths): Promise<Finding[]> {
  if (!statOf(paths.timer)) return [note("It has not been started. `cryo start` does that.")];
  const { problems, status } = await checkUp(paths);
  if (problems.some(({ kind }) => kind === "unreadable")) return [note(`No status: ${problems[0]?.text}`)];
  // A daemon that left no pid behind was stopped, and that is a person's choice.
  const wasStopped = problems.some(({ kind }) => kind === "dead") && readableState(paths)?.pid === null;
  return [
    ...(status && problems.length === 0 ? [(status.phase === "backoff" ? warning : ok)(status.reason)] : []),
    ...problems.map(({ kind, text }) =>
      (wasStopped && (kind === "dead" || kind === "overdue") ? warning : fault)(text),
    ),
    ...(status?.attention.flatMap(({ kind, text }) => FROM_STATUS[kind]?.(text) ?? []) ?? []),
  ];
}

export async function checkService(paths: Paths): Promise<Finding[]> {
  const manager = managerOf(chamberId(paths));
  const none = note(
    "No service is installed, so nothing starts this chamber after a reboot. `cryo start` installs one.",
  );
  return [...(manager ? await checkInstalled(paths, manager) : [none]), ...findOrphans()];
}

async function checkInstalled(paths: Paths, manager: Manager): Promise<Finding[]> {
  const id = chamberId(paths);
  const file = manager.fileOf(id);
  const service = manager.parse(readOwnFile(file) ?? "");
  const repair = (): Promise<string> => reinstall(paths, manager);
  if (!service) return [fault(`${file} is not as cryo wrote it.`, repair)];
  const findings = [
    ...programsOf(service)
      .filter((path) => !existsSync(path))
      .map((path) => fault(`The service runs ${path}, which no longer exists, as after an upgrade.`, repair)),
    // An older version's service has none yet, and gains them when it first wants to sleep.
    ...(service.argv.join().includes(SLEEP_FILE) ? missingCompanions(manager, serviceFor(paths, manager)) : []).map(
      (path) => fault(`${path} is missing, so the daemon can't sleep with no process.`, repair),
    ),
    ...checkEnvironment(paths, service.env, serviceFor(paths, manager).env, repair),
  ];
  if (!(await manager.isAvailable()))
    return [
      ...findings,
      warning(`${manager.name} can't be reached from this shell, so it was not asked about ${file}.`),
    ];
  if (!(await manager.isEnabled(id))) findings.push(fault(`${file} is not enabled.`, repair));
  else if (!(await manager.isRunning(id)) && !readSleep(paths.dir))
    findings.push(fault("The service is installed, but not running.", repair));
  else if (readSleep(paths.dir) && !(await manager.alarm.isSet(id)) && readSleep(paths.dir))
    findings.push(fault(`The daemon is asleep, and ${manager.name} is no longer set to wake it.`, repair));
  findings.push(...(await manager.obstacles(paths.dir, false)).map((text) => warning(text)));
  return findings.length > 0 ? findings : [ok(`${manager.name} runs ${file}.`)];
}

/** The service runs the kept settings, in the environment that was saved. */
function checkEnvironment(
  paths: Paths,
  saved: Record<string, string>,
  fresh: Record<string, string>,
  repair: () => Promise<string>,
): Finding[] {
  const chamber = new Chamber(paths);
  const { config } = chamber;
  if (chamber.settingsError) return [];
  const check = (env: Record<string, string>): Finding[] => {
    try {
      return checkForService(paths, config, env).map((text) => warning(text));
    } catch (error) {
      return [fault(messageOf(error))];
    }
  };
  const isCuredByReinstall = check(fresh).every(({ level }) => level !== "fault");
  return check(saved).map((found) => (found.level === "fault" && isCuredByReinstall ? { ...found, repair } : found));
}

/** Loads no settings: the daemon comes back with the kept ones. */
async function reinstall(paths: Paths, manager: Manager): Promise<string> {
  if (!(await manager.isAvailable())) throw new Error(`${manager.name} can't be reached from this shell.`);
  await stopDaemon(paths);
  await startService(paths, manager);
  return "Installed the service anew, with this shell's Node, cryo and PATH, and started it.";
}

function findOrphans(): Finding[] {
  return knownChambers()
    .map(chamberPaths)
    .filter((paths) => !existsSync(paths.settings) && !existsSync(paths.timer) && managerOf(chamberId(paths)))
    .map((paths) =>
      warning(`A service is installed for ${paths.dir}, where there is no chamber any more.`, async () => {
        await removeService(paths);
        return `Removed the service of ${paths.dir}.`;
      }),
    );
}
