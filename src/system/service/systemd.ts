import { constants, openSync, readSync } from "node:fs";
import { homedir, userInfo } from "node:os";
import { dirname, join } from "node:path";
import { quote } from "shlex";
import { listDirectory, statOf, unless, withFile } from "../files.ts";
import { xdgFolder } from "../folders.ts";
import { removeFile } from "../safe-write.ts";
import type { Alarm, AlarmOrder, Armed, Manager, Service } from "./manager.ts";
import { ask, insist, type ManagerOutput } from "./manager.ts";

function systemctl(...args: string[]): Promise<ManagerOutput> {
  return ask("systemctl", "--user", ...args);
}

/** systemd hands sockets over from this descriptor on. */
const FIRST_HANDED_FD = 3;

/**
 * A path or timer unit that fires while a service is active starts nothing, then or later. So ours don't start the
 * daemon: they write a line to a pipe of the socket unit, which starts the daemon whenever it finds that line unread.
 * They are transient, since a change to a unit's file would need a reload, and every path unit is deaf during one.
 */
const systemdAlarm: Alarm = {
  shortestSleepMs: 0,

  takeSocket(): number | null {
    const isHanded = process.env.LISTEN_PID === String(process.pid);
    for (const name of ["LISTEN_PID", "LISTEN_FDS", "LISTEN_FDNAMES"]) delete process.env[name];
    return isHanded ? FIRST_HANDED_FD : null;
  },

  async set({ id, at, inbox, files }: AlarmOrder): Promise<Armed> {
    if (/[\n\r]/.test(inbox)) throw new Error("systemd can't watch a path with a line break in it");
    const { socket } = runtimeFiles(id);
    if (!statOf(socket)?.isSocket()) throw new Error(`${socket} is gone`);
    await systemdAlarm.clear(id);
    await startRinger(id, "mail", [
      ...[inbox, ...files].map((path) => `--path-property=PathChanged=${path}`),
      // This finds what came during someone else's reload. It would ring at once for a file that is there already.
      ...(listDirectory(inbox).some((name) => /^[^.].*\./s.test(name))
        ? []
        : [`--path-property=PathExistsGlob=${inbox.replace(/[*?[\]{}\\]/g, "\\$&")}/*.*`]),
    ]);
    await startRinger(id, "time", [
      `--on-calendar=${new Date(Math.ceil(at / 1000) * 1000).toISOString().slice(0, 19).replace("T", " ")} UTC`,
      "--timer-property=AccuracySec=1ms",
      "--on-clock-change",
      "--on-timezone-change",
    ]);
    return { socket, readyWhile: socket };
  },

  async isSet(id: string): Promise<boolean> {
    const units = [`cryo-${id}.socket`, `cryo-${id}-mail.path`, `cryo-${id}-time.timer`];
    return (await Promise.all(units.map((unit) => systemctl("is-active", unit)))).every(({ ok }) => ok);
  },

  async clear(id: string): Promise<void> {
    await stopRingers(id);
    drain(runtimeFiles(id).pipe);
  },

  start: async (id) => insist(await systemctl("start", "--no-block", `cryo-${id}.service`)),
};

/** The triggers go first, or one would start its ringer again. No id is the start of another, since each ends in a hash. */
async function stopRingers(id: string): Promise<void> {
  await systemctl("stop", `cryo-${id}-*.path`, `cryo-${id}-*.timer`);
  await systemctl("stop", `cryo-${id}-*`);
}

/** In the runtime folder, because a socket's path may be only 107 bytes long, and so that a reboot leaves none. */
function runtimeFiles(
  id: string,
  folder: string = process.env.XDG_RUNTIME_DIR ?? `/run/user/${process.getuid?.()}`,
): { socket: string; pipe: string } {
  return { socket: join(folder, "cryo", `${id}.sock`), pipe: join(folder, "cryo", `${id}.pipe`) };
}

/** It stays active once it has rung, so a burst of files starts it once, and can't fail the path unit. */
async function startRinger(id: string, name: string, triggers: string[]): Promise<void> {
  const options = ["--user", "--quiet", "--collect", "--remain-after-exit", `--unit=cryo-${id}-${name}`];
  const about = `--description=Wakes the cryo chamber ${id}`;
  const pipe = quote(runtimeFiles(id).pipe);
  // No `$` may stand here: systemd 252 saves it with a backslash, which the command keeps after the next reload.
  const ring = ["/bin/sh", "-c", `[ ! -p ${pipe} ] || echo 1<>${pipe}`];
  insist(await ask("systemd-run", ...options, about, ...triggers, ...ring));
}

function drain(pipe: string): void {
  unless(["ENOENT", "EAGAIN"], () =>
    withFile(openSync(pipe, constants.O_RDONLY | constants.O_NONBLOCK), (fd) => readSync(fd, Buffer.alloc(4096))),
  );
}

const GIVE_UP_CODE = 78;

export const systemd: Manager = {
  name: "systemd",
  giveUpCode: GIVE_UP_CODE,
  returns: async () => ((await lingers()) ? "after a reboot" : "at your next login"),
  alarm: systemdAlarm,
  fileOf,
  render,
  companions: ({ id, maySleep }) => (maySleep ? { [socketFileOf(id)]: renderSocket(id) } : {}),
  parse,
  isAvailable: async () => (await systemctl("show-environment")).ok,

  async start(id: string): Promise<void> {
    insist(await systemctl("daemon-reload"));
    // The manager looks elsewhere when its XDG_CONFIG_HOME is not this shell's. A whole path makes it link the file.
    if (!(await systemctl("enable", unitOf(id))).ok) insist(await systemctl("enable", fileOf(id)));
    await linkSocket(id);
    insist(await systemctl("start", unitOf(id)));
  },

  async reload(id: string): Promise<void> {
    insist(await systemctl("daemon-reload"));
    await linkSocket(id);
  },

  isRunning: async (id) => (await systemctl("is-active", unitOf(id))).ok,
  isEnabled: async (id) => (await systemctl("is-enabled", unitOf(id))).ok,

  async remove(id: string): Promise<void> {
    await forget(id);
    // This also drops a restart that is pending. It can't wait, since the caller may be in the session that it ends.
    await systemctl("stop", "--no-block", unitOf(id));
    await systemctl("daemon-reload");
    await systemctl("reset-failed", unitOf(id));
  },

  async removeSelf(id: string): Promise<void> {
    await forget(id);
    await systemctl("daemon-reload");
  },

  async obstacles(_dir: string, mayChange: boolean): Promise<string[]> {
    if (await lingers()) return [];
    if (mayChange && (await ask("loginctl", "--no-ask-password", "enable-linger", userId())).ok) return [];
    return [
      `Lingering is off, so the service runs only while you are logged in. Run: sudo loginctl enable-linger ${userInfo().username}`,
    ];
  },
};

async function lingers(): Promise<boolean> {
  return (await ask("loginctl", "show-user", userId(), "--property=Linger")).output === "Linger=yes";
}

function userId(): string {
  return String(process.getuid?.());
}

function render({ id, argv, env, maySleep, about }: Service): string {
  const { title, madeBy, endedBy } = about ?? {
    title: `cryo chamber ${id}`,
    madeBy: "cryo start",
    endedBy: "cryo stop",
  };
  const socket = socketOf(id);
  // A client that waits on the socket would start a daemon that has given up again and again.
  const stopSocket = `[ "$$EXIT_STATUS" != ${GIVE_UP_CODE} ] || systemctl --user --no-block stop ${socket}`;
  return [
    `# Written by \`${madeBy}\`, and removed by \`${endedBy}\`.`,
    "[Unit]",
    `Description=${title}`,
    // A full disk may last longer than any number of tries.
    "StartLimitIntervalSec=0",
    ...(maySleep ? [`Wants=${socket}`, `After=${socket}`] : []),
    "",
    "[Service]",
    `ExecStart=${argv.map((word) => quoteForUnit(word.split("$").join("$$"))).join(" ")}`,
    ...Object.entries(env).map(([name, value]) => `Environment=${quoteForUnit(`${name}=${value}`)}`),
    ...(maySleep ? [`ExecStopPost=-/bin/sh -c ${quoteForUnit(stopSocket)}`] : []),
    "Restart=on-failure",
    "RestartSec=5",
    `RestartPreventExitStatus=${GIVE_UP_CODE}`,
    "TimeoutStopSec=20",
    // The daemon ends its own sessions, and jobs are meant to outlive it.
    "KillMode=process",
    "OOMPolicy=continue",
    "",
    "[Install]",
    "WantedBy=default.target",
    "",
  ].join("\n");
}

/** Clients reach it only while the daemon sleeps. It can't be started beside a running service, so every daemon has one. */
function renderSocket(id: string): string {
  const { socket, pipe } = runtimeFiles(id, "%t");
  return [
    "# Written by `cryo start`, and removed by `cryo stop`.",
    "[Unit]",
    `Description=Wakes the cryo chamber ${id}`,
    `PartOf=${unitOf(id)}`,
    "StartLimitIntervalSec=0",
    "",
    "[Socket]",
    `ListenStream=${socket}`,
    `ListenFIFO=${pipe}`,
    "SocketMode=0600",
    "DirectoryMode=0700",
    "RemoveOnStop=yes",
    "TriggerLimitIntervalSec=0",
    "",
  ].join("\n");
}

/** For a manager that looks elsewhere for units. */
async function linkSocket(id: string): Promise<void> {
  if (statOf(socketFileOf(id)) && !(await systemctl("cat", socketOf(id))).ok) await systemctl("link", socketFileOf(id));
}

function parse(text: string): Omit<Service, "id"> | null {
  const words = (key: string): string[] =>
    text
      .split("\n")
      .filter((line) => line.startsWith(`${key}=`))
      .flatMap((line) => line.match(/"(?:[^"\\]|\\.)*"/gs) ?? [])
      .map((word) => JSON.parse(word.replaceAll("%%", "%")));
  try {
    const argv = words("ExecStart").map((word) => word.split("$$").join("$"));
    const env = Object.fromEntries(words("Environment").map((entry) => entry.split(/=(.*)/s, 2)));
    return argv.length > 0 ? { argv, env } : null;
  } catch {
    return null;
  }
}

/** systemd reads every escape that JSON writes. */
function quoteForUnit(word: string): string {
  return JSON.stringify(word).replaceAll("%", "%%");
}

async function forget(id: string): Promise<void> {
  const [file, socketFile] = [fileOf(id), socketFileOf(id)];
  await systemctl("disable", unitOf(id));
  if (statOf(socketFile)) {
    // First, so that nothing starts the service while it is being removed.
    await systemctl("stop", socketOf(id));
    await stopRingers(id);
    await systemctl("disable", socketOf(id));
    // With no bus, a socket that nobody can reach does no harm.
    removeFile(socketFile);
  }
  // From cron, or over a bare ssh, there is no bus to ask.
  removeFile(join(dirname(file), "default.target.wants", unitOf(id)));
  removeFile(file);
}

/** A file that exists wins, so that a shell with another XDG_CONFIG_HOME still finds it. */
function fileOf(id: string): string {
  const under = (base: string): string => join(base, "systemd", "user", unitOf(id));
  const usual = under(join(homedir(), ".config"));
  return statOf(usual)?.isFile() ? usual : under(xdgFolder("XDG_CONFIG_HOME", ".config"));
}

function socketFileOf(id: string): string {
  return join(dirname(fileOf(id)), socketOf(id));
}

function socketOf(id: string): string {
  return `cryo-${id}.socket`;
}

function unitOf(id: string): string {
  return `cryo-${id}.service`;
}
