import { sessionAround } from "../../app/call.ts";
import { Chamber } from "../../app/chamber.ts";
import { loadSettings, readableKept, readFolderConfig } from "../../app/load-settings.ts";
import { withOwnedChamber } from "../../app/owning.ts";
import { preflight } from "../../app/preflight.ts";
import { CryoError } from "../../core/errors.ts";
import type { Overrides } from "../../core/state.ts";
import { parseDuration } from "../../core/time/duration.ts";
import { agentFlag } from "../agent-flag.ts";
import type { Invocation } from "../invocation.ts";
import { detachDaemon } from "../lifecycle/detach.ts";
import { stopDaemon } from "../lifecycle/halt.ts";
import { print } from "../output.ts";
import { showLoaded } from "./reload.ts";

export async function start(invocation: Invocation): Promise<void> {
  await loadAndLaunch(invocation, overridesOf(invocation), true);
}

export async function restart(invocation: Invocation): Promise<void> {
  const { paths } = invocation;
  if (sessionAround(paths) !== null)
    throw new CryoError("not_allowed", "restart is a person's decision, so it is refused inside a session.");
  // Checked first, so that a mistake in the files leaves the old daemon running.
  const chamber = new Chamber(paths);
  preflight(paths, readFolderConfig(chamber, readableKept(chamber)));
  await stopDaemon(paths);
  await loadAndLaunch(invocation, {}, false);
}

async function loadAndLaunch(invocation: Invocation, overrides: Partial<Overrides>, reopens: boolean): Promise<void> {
  const { paths } = invocation;
  await withOwnedChamber(paths, (host) => {
    // Read first, so that a damaged state is named before anything is kept.
    void host.chamber.state;
    showLoaded(loadSettings(host, overrides));
    if (reopens) host.dispatch({ type: "start" });
    const { agent } = host.chamber.config.sources.overrides;
    if (agent !== null) print(`Agent: ${agent} (from --agent, which holds until \`cryo cancel\`)`);
  });
  if (invocation.flag("foreground")) {
    await (await import("./daemon.ts")).serve(paths, true);
    return;
  }
  const pid = await detachDaemon(paths);
  print(`Daemon started (pid ${pid}). It is detached, with no service, so a reboot will end it.`);
  print("`cryo status` shows what it is doing, and `cryo watch` follows it.");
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
