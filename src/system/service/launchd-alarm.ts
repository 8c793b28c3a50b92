import { mkdirSync, readlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import * as plist from "plist";
import { unless } from "../files.ts";
import { removeFile, replaceFile } from "../safe-write.ts";
import { stateHome } from "../state-home.ts";
import { ask, insist } from "./command.ts";
import { bootstrap, labelOf, targetOf } from "./launchctl.ts";
import type { Alarm, AlarmOrder, Armed } from "./manager.ts";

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
export const launchdAlarm: Alarm = {
  // Its calendar goes by the minute, and a minute that has begun comes again only in a year.
  shortestSleepMs: 120_000,
  // Node can't take over launchd's sockets.
  takeSocket: () => null,

  async set(order: AlarmOrder): Promise<Armed> {
    const file = fileOf(order.id);
    await launchdAlarm.clear(order.id);
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    const { output: seen } = await ask("/bin/sh", "-c", LOOK, "sh", order.inbox, ...order.files);
    replaceFile(file, renderAlarm(order, Date.now(), machineZone(), seen));
    await bootstrap(file);
    return { socket: null, readyWhile: file };
  },

  isSet: async (id) => (await ask("launchctl", "print", targetOf(`${id}.alarm`))).ok,

  async clear(id: string): Promise<void> {
    removeFile(fileOf(id));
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
  return plist.build({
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
function fileOf(id: string): string {
  return join(stateHome(), "alarms", `${labelOf(id)}.plist`);
}
