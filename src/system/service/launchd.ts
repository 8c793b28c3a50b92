import { mkdirSync, readlinkSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { execa } from "execa";
import * as v from "valibot";
import { unless } from "../files.ts";
import { stateHome } from "../folders.ts";
import { removeFile, replaceFile } from "../safe-write.ts";
import type { Alarm, AlarmOrder, Armed, Manager, Service } from "./manager.ts";
import { ask, insist } from "./manager.ts";

const BOOTSTRAP_TRIES = 8;

/** A job that was just booted out takes a moment to go, and until then the new one is refused. */
async function bootstrap(file: string): Promise<void> {
  for (let tries = 1; ; tries += 1) {
    const answer = await ask("launchctl", "bootstrap", domain(), file);
    if (answer.ok || tries === BOOTSTRAP_TRIES) return insist(answer);
    await delay(tries * 100);
  }
}

function labelOf(id: string): string {
  return `cryo.${id}`;
}

function targetOf(id: string): string {
  return `${domain()}/${labelOf(id)}`;
}

function domain(): string {
  return `gui/${process.getuid?.()}`;
}

const ZONE_LINK = "/etc/localtime";
const LOOK_EVERY_SECONDS = 60;
/** Prints a sum that changes with any of the paths that it is given. */
const LOOK = 'LC_ALL=C TZ=UTC0 ls -ilnL "$@" 2>/dev/null | cksum';
/**
 * launchd may miss a change to a watched path, so this also runs each minute, and rings only if there is cause.
 * Starting a job that still runs does nothing, so it first waits until the daemon that set the alarm has gone.
 */
const RING = `job=$0 since=$1 until=$2 seen=$3 now=$(date +%s); shift 3
[ "$now" -ge "$since" ] && [ "$now" -lt "$until" ] && [ "$(${LOOK})" = "$seen" ] && exit
while launchctl print "$job" | grep -q 'state = running'; do sleep 0.1; done
launchctl kickstart "$job"`;

/** A second job, since a job can't change its own triggers without being ended. */
const launchdAlarm: Alarm = {
  // Its calendar goes by the minute, and a minute that has begun comes again only in a year.
  shortestSleepMs: 120_000,
  // Node can't take over launchd's sockets.
  takeSocket: () => null,

  async set(order: AlarmOrder): Promise<Armed> {
    const file = alarmFileOf(order.id);
    await launchdAlarm.clear(order.id);
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    const { output: seen } = await ask("/bin/sh", "-c", LOOK, "sh", order.inbox, ...order.files);
    replaceFile(file, renderAlarm(order, Date.now(), machineZone(), seen));
    await bootstrap(file);
    return { socket: null, readyWhile: file };
  },

  isSet: async (id) => (await ask("launchctl", "print", targetOf(`${id}.alarm`))).ok,

  async clear(id: string): Promise<void> {
    removeFile(alarmFileOf(id));
    await ask("launchctl", "bootout", targetOf(`${id}.alarm`));
  },

  start: async (id) => insist(await ask("launchctl", "kickstart", targetOf(id))),
};

/** The calendar follows the wall clock, through a suspend too. The interval covers a clock or zone that moves under it. */
export function renderAlarm(
  { id, at, inbox, files }: AlarmOrder,
  now: number,
  timeZone: string | undefined,
  seen: string,
): string {
  const numeric = { month: "numeric", day: "numeric", hour: "numeric", minute: "numeric" } as const;
  const parts = new Intl.DateTimeFormat("en-US", { ...numeric, hourCycle: "h23", timeZone }).formatToParts(at);
  const calendar = ["Month", "Day", "Hour", "Minute"].map((key) => {
    const value = Number(parts.find(({ type }) => type === key.toLowerCase())?.value);
    return [key, value];
  });
  const [since, until] = [Math.floor(now / 1000), Math.floor(at / 60_000) * 60];
  return plist().build({
    Label: labelOf(`${id}.alarm`),
    ProgramArguments: ["/bin/sh", "-c", RING, targetOf(id), String(since), String(until), seen, inbox, ...files],
    EnvironmentVariables: { PATH: process.env.PATH ?? "/usr/bin:/bin" },
    WatchPaths: [inbox, ...files],
    StartCalendarInterval: Object.fromEntries(calendar),
    StartInterval: LOOK_EVERY_SECONDS,
  });
}

/** launchd's calendar is in the machine's zone, whatever `TZ` says. */
function machineZone(): string | undefined {
  return unless(["ENOENT", "EINVAL"], () => readlinkSync(ZONE_LINK))?.split("zoneinfo/")[1];
}

/** Not among the LaunchAgents: at a login the daemon itself starts, and sets a new alarm. */
function alarmFileOf(id: string): string {
  return join(stateHome(), "alarms", `${labelOf(id)}.plist`);
}

const GUARDED_FOLDERS = ["Documents", "Desktop", "Downloads"];

const JobSchema = v.object({
  ProgramArguments: v.array(v.string()),
  EnvironmentVariables: v.optional(v.record(v.string(), v.string()), {}),
});

export const launchd: Manager = {
  name: "launchd",
  // It has no list of codes that are exempt from a restart.
  giveUpCode: 0,
  alarm: launchdAlarm,
  fileOf,
  render,
  companions: () => ({}),
  reload: async () => undefined,
  parse,
  returns: async () => "at your next login",
  isAvailable: async () => (await ask("launchctl", "print", domain())).ok,

  async start(id: string): Promise<void> {
    // A job that has exited stays loaded, with the file as it was then.
    await ask("launchctl", "bootout", targetOf(id));
    await ask("launchctl", "enable", targetOf(id));
    await bootstrap(fileOf(id));
  },

  async isRunning(id: string): Promise<boolean> {
    const { ok, output } = await ask("launchctl", "print", targetOf(id));
    // A job that is only about to be spawned has not exited either.
    return ok && (output.includes("state = running") || !/last exit code = \d/.test(output));
  },

  isEnabled: async (id) => (await ask("launchctl", "print", targetOf(id))).ok,

  async remove(id: string): Promise<void> {
    removeFile(fileOf(id));
    await launchdAlarm.clear(id);
    await ask("launchctl", "bootout", targetOf(id));
  },

  async removeSelf(id: string): Promise<void> {
    removeFile(fileOf(id));
    // It ends its caller and may wait for that, so the caller can't wait for it.
    execa("launchctl", ["bootout", targetOf(id)], { stdio: "ignore", detached: true, cleanup: false, reject: false });
  },

  obstacles: async (dir) =>
    GUARDED_FOLDERS.filter((name) => `${dir}/`.startsWith(`${join(homedir(), name)}/`)).map(
      (name) =>
        `macOS may keep a service out of ${name}. Move the chamber, or give ${process.execPath} Full Disk Access in System Settings.`,
    ),
};

/** With no `ProcessType`, launchd throttles the CPU and disk of the job, and so of the agent. */
function render({ id, argv, env }: Service): string {
  return plist().build({
    Label: labelOf(id),
    ProgramArguments: argv,
    EnvironmentVariables: env,
    RunAtLoad: true,
    KeepAlive: { SuccessfulExit: false },
    AbandonProcessGroup: true,
    ProcessType: "Interactive",
    ExitTimeOut: 20,
  });
}

function parse(text: string): Omit<Service, "id"> | null {
  try {
    const job = v.parse(JobSchema, plist().parse(text));
    return { argv: job.ProgramArguments, env: job.EnvironmentVariables };
  } catch {
    return null;
  }
}

function fileOf(id: string): string {
  return join(homedir(), "Library", "LaunchAgents", `${labelOf(id)}.plist`);
}

/** Required here, since every daemon that wakes would load it, and few ever use it. */
function plist(): typeof import("plist") {
  return require("plist");
}
