import { sessionAround } from "../../app/call.ts";
import { Chamber } from "../../app/chamber.ts";
import { withOwnedChamber } from "../../app/ownership.ts";
import type { StartFlags } from "../../app/settings/load.ts";
import { loadSettings, readableKept, readFolderConfig } from "../../app/settings/load.ts";
import { checkRemotes, preflight } from "../../app/settings/preflight.ts";
import { chamberId } from "../../chamber/home.ts";
import type { Paths } from "../../chamber/paths.ts";
import { refuseUnseen } from "../../chamber/settings/unseen.ts";
import { forgetStopped } from "../../chamber/stopped.ts";
import { CryoError, messageOf } from "../../core/errors.ts";
import type { Overrides } from "../../core/state/state.ts";
import { parseDuration } from "../../core/time/duration.ts";
import type { Manager } from "../../system/service/manager.ts";
import { availableManager } from "../../system/service/managers.ts";
import { examineRepository } from "../doctor/repository.ts";
import { examineSandbox } from "../doctor/sandbox.ts";
import { excludeFromGit } from "../git-exclude.ts";
import type { Invocation } from "../invocation.ts";
import { agentFlag } from "../invocation.ts";
import { detachDaemon } from "../lifecycle/detach.ts";
import { stopDaemon } from "../lifecycle/halt.ts";
import { checkForService, declinesService, removeService, serviceFor, startService } from "../lifecycle/service.ts";
import { print, warn } from "../output.ts";
import { showLoaded } from "./control.ts";

export async function start(invocation: Invocation): Promise<void> {
  const { paths } = invocation;
  const overrides = overridesOf(invocation);
  const manager = await prepare(invocation, "start", overrides);
  await load(paths, overrides, true);
  await excludeFromGit(paths);
  if (invocation.flag("foreground")) await serveHere(paths);
  else await launch(paths, manager);
}

export async function restart(invocation: Invocation): Promise<void> {
  const { paths } = invocation;
  const manager = await prepare(invocation, "restart", null);
  await stopDaemon(paths);
  await load(paths, null, false);
  await launch(paths, manager);
}

/** Picks the service manager, if any, and checks the settings for it. A mistake found here leaves everything as it was. */
async function prepare(invocation: Invocation, command: string, overrides: StartFlags): Promise<Manager | null> {
  const { paths } = invocation;
  if (sessionAround(paths) !== null)
    throw new CryoError("not_allowed", `${command} is a person's decision, so it is refused inside a session.`);
  const chamber = new Chamber(paths);
  const config = readFolderConfig(chamber, readableKept(chamber), overrides);
  preflight(paths, config);
  refuseUnseen(paths, readableKept(chamber), config.sources, (text) => chamber.secrets.mask(text));
  for (const warning of await checkRemotes(paths, config)) warn(warning);
  const isDeclined = declinesService() || !invocation.flag("service");
  const manager = isDeclined || invocation.flag("foreground") ? null : await availableManager();
  const env = manager && serviceFor(paths, manager).env;
  if (env) for (const warning of checkForService(paths, config, env)) warn(warning);
  const findings = await Promise.all([
    examineRepository(paths, config),
    examineSandbox(paths, config, env ?? process.env),
  ]);
  for (const { level, text } of findings.flat()) {
    if (level === "fault") throw new CryoError("failed", text);
    if (level === "warning") warn(text);
  }
  return manager;
}

function load(paths: Paths, overrides: StartFlags, reopens: boolean): Promise<void> {
  return withOwnedChamber(paths, (host) => {
    // Read first, so that a damaged state is named before anything is kept.
    void host.chamber.state;
    showLoaded(loadSettings(host, overrides));
    forgetStopped(paths);
    if (reopens) host.dispatch({ type: "start" });
    const { agent } = host.chamber.config.sources.overrides;
    if (agent !== null) print(`Agent: ${agent} (from --agent, which holds until \`cryo cancel\`)`);
  });
}

async function serveHere(paths: Paths): Promise<void> {
  await removeService(paths);
  const { echoToStdout, serve } = await import("../lifecycle/serve.ts");
  await serve(paths, { mode: "daemon", echo: echoToStdout() });
  process.exit();
}

function overridesOf(invocation: Invocation): Partial<Overrides> {
  const [agent, maxRetries, duration] = [
    agentFlag(invocation),
    invocation.count("maxRetries"),
    invocation.text("maxSessionDuration"),
  ];
  return {
    ...(agent !== undefined && { agent }),
    ...(maxRetries !== undefined && { maxRetries }),
    ...(duration !== undefined && { maxSessionDuration: parseDuration(duration) / 1000 }),
  };
}

const WHAT_NEXT = "`cryo status` shows what it is doing, and `cryo watch` follows it.";

/** Starts the daemon as a service, or detached where there is no manager or the manager fails. */
export async function launch(paths: Paths, manager: Manager | null): Promise<void> {
  if (manager && (await launchService(paths, manager))) return;
  // One that is left from an earlier start would bring the daemon back after all.
  await removeService(paths);
  const pid = await detachDaemon(paths);
  print(`Daemon started (pid ${pid}). It is detached, with no service, so a reboot will end it.\n${WHAT_NEXT}`);
}

async function launchService(paths: Paths, manager: Manager): Promise<boolean> {
  let pid: number | null;
  try {
    pid = await startService(paths, manager);
  } catch (error) {
    warn(`The ${manager.name} service could not be started: ${messageOf(error)}`);
    return false;
  }
  if (pid === null) {
    print("The daemon has already finished, and removed its service. `cryo status` shows the result.");
    return true;
  }
  for (const obstacle of await manager.obstacles(paths.dir, true)) warn(obstacle);
  print(`Daemon started (pid ${pid}) as a ${manager.name} service, which comes back ${await manager.returns()}.`);
  print(`Service: ${manager.fileOf(chamberId(paths))}\n${WHAT_NEXT}`);
  return true;
}
