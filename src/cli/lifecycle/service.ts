import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { agentArgv } from "../../agents/command.ts";
import { adapterFor } from "../../agents/registry.ts";
import { agentsInUse, preflight } from "../../app/settings/preflight.ts";
import { chamberId } from "../../chamber/home.ts";
import type { Paths } from "../../chamber/paths.ts";
import type { Config } from "../../chamber/settings/config.ts";
import { resolveEnvironment } from "../../chamber/settings/environment.ts";
import { ENV_FILE } from "../../chamber/settings/sources.ts";
import { forgetSleep } from "../../chamber/sleep.ts";
import { CHANNELS } from "../../channels/registry.ts";
import { CryoError } from "../../core/errors.ts";
import { MINUTE_MS } from "../../core/time/duration.ts";
import { SLEEP_FILE } from "../../protocol/sleep.ts";
import { currentOwner } from "../../system/ownership.ts";
import { notSaved, savedEnvironment, secretProxies } from "../../system/service/environment.ts";
import type { Manager, Service } from "../../system/service/manager.ts";
import { installService, MANAGERS, managerOf } from "../../system/service/managers.ts";
import { answeringPid, daemonCommand } from "./detach.ts";

const START_TIMEOUT_MS = 60_000;
const ASK_MANAGER_MS = 500;
/** At boot, the chamber's disk may be mounted later than the service starts. */
const WAIT_FOR_FOLDER_MS = 5 * MINUTE_MS;

/** Tells a service's process which manager runs it. */
const MANAGER_VARIABLE = "CRYO_SERVICE";

/** The manager that runs this process. Ask once, before any child starts. */
export function takeManager(): Manager | undefined {
  const manager = MANAGERS.find(({ name }) => name === process.env[MANAGER_VARIABLE]);
  delete process.env[MANAGER_VARIABLE];
  return manager;
}

export async function awaitFolder(dir: string): Promise<void> {
  const startedMs = performance.now();
  while (!["cryo.toml", "timer.json"].some((name) => existsSync(join(dir, name)))) {
    if (performance.now() - startedMs > WAIT_FOR_FOLDER_MS)
      throw new CryoError("not_found", `There is no chamber in ${dir}. \`cryo doctor --fix\` removes its service.`);
    await delay(1000);
  }
}

export function declinesService(): boolean {
  return !["", "0"].includes(process.env.CRYO_NO_SERVICE ?? "");
}

export function serviceFor(paths: Paths, manager: Manager, shell: NodeJS.ProcessEnv = process.env): Service {
  const running = serviceRunning(manager, daemonCommand(paths), "Run cryo doctor --fix in $2", shell);
  return { id: chamberId(paths), ...running, maySleep: true };
}

/** `command` is Node, cryo and its arguments. `fix` is printed by `sh` when either program has gone. */
export function serviceRunning(
  manager: Manager,
  command: string[],
  fix: string,
  shell: NodeJS.ProcessEnv = process.env,
): Pick<Service, "argv" | "env"> {
  return {
    argv: ["/bin/sh", "-c", launcher(manager.giveUpCode, fix), "cryo", ...command],
    env: { ...savedEnvironment(shell), [MANAGER_VARIABLE]: manager.name },
  };
}

/** The two programs that a service was installed with. */
export function programsOf({ argv }: Pick<Service, "argv">): string[] {
  return argv.slice(4, 6);
}

/** Returns the daemon's pid once it answers, or null if it has already finished the plan. Throws if it doesn't come up. */
export async function startService(paths: Paths, manager: Manager, shell?: NodeJS.ProcessEnv): Promise<number | null> {
  const service = serviceFor(paths, manager, shell);
  await installService(manager, service);
  const ownsChamber = async (): Promise<boolean> => (await currentOwner(paths.hidden)) !== null;
  return awaitService(manager, service.id, "daemon", () => answeringPid(paths), ownsChamber);
}

/** Waits until a service that was just started serves, or has removed itself. */
export async function awaitService(
  manager: Manager,
  id: string,
  name: string,
  servingPid: () => Promise<number | null>,
  isAlive?: () => Promise<boolean>,
): Promise<number | null> {
  let askedMs = performance.now();
  for (const startedMs = askedMs; performance.now() - startedMs < START_TIMEOUT_MS; await delay(15)) {
    const pid = await servingPid();
    if (pid !== null || !managerOf(id)) return pid;
    if (performance.now() - askedMs < ASK_MANAGER_MS) continue;
    const isComing = (await manager.isRunning(id)) || (await isAlive?.());
    if (!isComing && managerOf(id)) throw new Error(`its ${name} exited at once`);
    askedMs = performance.now();
  }
  throw new Error(`its ${name} did not answer within ${START_TIMEOUT_MS / 1000} s`);
}

/** Returns whether there was one. */
export async function removeService(paths: Paths): Promise<boolean> {
  const manager = managerOf(chamberId(paths));
  await manager?.remove(chamberId(paths));
  forgetSleep(paths);
  return manager !== null;
}

/** An upgrade may move Node, or cryo with it. Then the saved PATH is searched, and if that fails too, nothing is retried. */
function launcher(giveUpCode: number, fix: string): string {
  return [
    "node=$1 cryo=$2",
    "shift 2",
    // A wake may come in the middle of an install, which takes the files away for a while.
    `n=0; while [ -f "$2/${SLEEP_FILE}" ] && [ ! -f "$cryo" ] && ! command -v cryo >/dev/null && [ $n -lt 120 ]; do sleep 1; n=$((n + 1)); done`,
    '[ -x "$node" ] || node=$(command -v node)',
    '[ -n "$node" ] && [ -f "$cryo" ] && exec "$node" "$cryo" "$@"',
    '[ -n "$node" ] && command -v cryo >/dev/null && exec cryo "$@"',
    `echo "Node or cryo has moved. ${fix}" >&2`,
    `exit ${giveUpCode}`,
  ].join("; ");
}

/** Nothing says which keys a custom agent reads. */
const ANY_KEY = /_API_KEY$/;

/** Throws if settings that work in this shell would not in a service with `env`, and warns of keys that it would lack. */
export function checkForService(paths: Paths, config: Config, env: Record<string, string>): string[] {
  try {
    preflight(paths, config, env);
  } catch (error) {
    if (!(error instanceof CryoError)) throw error;
    throw new CryoError(
      error.code,
      `${error.message} The service does not get this shell's environment; \`cryo start --no-service\` does.`,
    );
  }
  const environment = resolveEnvironment(config, env);
  const lacking = agentsInUse(config.settings).flatMap(({ provider, access }) => {
    const keys =
      adapterFor(agentArgv(access.agent, paths.dir))?.keyVariables ??
      Object.keys(process.env).filter((name) => ANY_KEY.test(name));
    const given = environment.forProvider(provider.name);
    const wanted = [...keys, ...Object.keys(access.secrets), ...secretProxies(process.env)];
    return wanted.filter((name) => process.env[name] && !given[name]);
  });
  const shared = environment.forProvider("");
  const tokens = CHANNELS.flatMap((channel) => {
    const target = config.targets[channel.name];
    return target ? channel.tokenVariables(target) : [];
  });
  for (const names of tokens)
    if (!names.some((name) => shared[name])) lacking.push(...names.filter((name) => process.env[name]));
  const others = notSaved(process.env).filter(
    (name) =>
      !lacking.includes(name) &&
      !config.settings.providers.some((provider) => environment.forProvider(provider.name)[name]),
  );
  const warnings = [...new Set(lacking)].map(
    (name) =>
      `${name} is set in this shell, but the service won't have it. If the chamber needs it, add the line ${name}=… to ${ENV_FILE} and run \`cryo reload\`.`,
  );
  if (others.length === 0) return warnings;
  return [
    ...warnings,
    `Set in this shell, but not saved with the service: ${others.join(", ")}. Add those that the chamber needs to ${ENV_FILE}, and run \`cryo reload\`.`,
  ];
}
