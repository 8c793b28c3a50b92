import { sessionAround } from "../../app/call.ts";
import { Chamber } from "../../app/chamber.ts";
import { withOwnedChamber } from "../../app/ownership.ts";
import { loadSettings, readableKept, readFolderConfig } from "../../app/settings/load.ts";
import { checkRemotes, preflight } from "../../app/settings/preflight.ts";
import type { Paths } from "../../chamber/paths.ts";
import { forgetStopped } from "../../chamber/stopped.ts";
import { CryoError } from "../../core/errors.ts";
import type { Overrides } from "../../core/state/state.ts";
import { parseDuration } from "../../core/time/duration.ts";
import type { Manager } from "../../system/service/manager.ts";
import { availableManager } from "../../system/service/managers.ts";
import { agentFlag } from "../agent-flag.ts";
import { excludeFromGit } from "../init/git-exclude.ts";
import type { Invocation } from "../invocation.ts";
import { stopDaemon } from "../lifecycle/halt.ts";
import { launch } from "../lifecycle/launch.ts";
import { declinesService, removeService, serviceFor } from "../lifecycle/service.ts";
import { checkForService } from "../lifecycle/service-check.ts";
import { print, warn } from "../output.ts";
import { showLoaded } from "./reload.ts";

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
  const manager = await prepare(invocation, "restart", {});
  await stopDaemon(paths);
  await load(paths, {}, false);
  await launch(paths, manager);
}

/** Picks the service manager, if any, and checks the settings for it. A mistake found here leaves everything as it was. */
async function prepare(
  invocation: Invocation,
  command: string,
  overrides: Partial<Overrides>,
): Promise<Manager | null> {
  const { paths } = invocation;
  if (sessionAround(paths) !== null)
    throw new CryoError("not_allowed", `${command} is a person's decision, so it is refused inside a session.`);
  const chamber = new Chamber(paths);
  const config = readFolderConfig(chamber, readableKept(chamber), overrides);
  preflight(paths, config);
  for (const warning of await checkRemotes(paths, config)) warn(warning);
  const isDeclined = declinesService() || !invocation.flag("service");
  const manager = isDeclined || invocation.flag("foreground") ? null : await availableManager();
  if (manager) for (const warning of checkForService(paths, config, serviceFor(paths, manager).env)) warn(warning);
  return manager;
}

function load(paths: Paths, overrides: Partial<Overrides>, reopens: boolean): Promise<void> {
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
