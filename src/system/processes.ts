import { existsSync, readFileSync, readlinkSync } from "node:fs";
import { hostname, uptime } from "node:os";
import { listDirectory, statOf, unless } from "./files.ts";

export interface ProcessId {
  pid: number;
  birth: string;
}

export interface ProcessInfo extends ProcessId {
  parent: number;
  group: number;
  /** A shell starts its background jobs with SIGINT ignored, and `nohup` with SIGHUP. */
  inBackground: boolean;
}

export interface TaggedProcess extends ProcessInfo {
  tagged: boolean;
}

const HAS_PROC = process.platform === "linux";
const GONE = ["ENOENT", "ESRCH", "EACCES", "EPERM"];
const SIGHUP_AND_SIGINT = 0b11n;

/** The living process with this pid. A zombie is not living. */
export async function identify(pid: number): Promise<ProcessId | null> {
  const info = HAS_PROC ? readProc(pid) : (await runPs(["-p", String(pid)], []))[0];
  return info ? { pid, birth: info.birth } : null;
}

/** Where /proc hides other users' processes, one that refuses our signals is taken for the same. */
export async function isAlive({ pid, birth }: ProcessId): Promise<boolean> {
  const found = await identify(pid);
  if (found) return isSameBirth(birth, found.birth);
  return HAS_PROC && !statOf(`/proc/${pid}`) && birth.startsWith(`${bootId()}:`) && !canSignal(pid);
}

/** A birth names its pid namespace, unless that is the machine's own or cryo 0.2.0 recorded it. */
export function isSameBirth(recorded: string, found: string): boolean {
  return found === recorded || found.startsWith(`${recorded}pid:`);
}

/** False for another user's process. */
export function canSignal(pid: number): boolean {
  return unless(["EPERM"], () => unless(["ESRCH"], () => process.kill(pid, 0)) ?? true) !== null;
}

/** Every living process, each marked if its environment has all of `tags`. A tag is `NAME=value`, or `NAME=` for any value. */
export async function listProcesses(tags: string[]): Promise<TaggedProcess[]> {
  if (!HAS_PROC) return runPs(["-axEww"], tags);
  return listDirectory("/proc").flatMap((name) => {
    const info = /^\d+$/.test(name) ? readProc(Number(name)) : null;
    if (!info) return [];
    const environment = unless(GONE, () => readFileSync(`/proc/${name}/environ`, "utf8"));
    return { ...info, tagged: hasTags(environment ?? "", "\0", tags) };
  });
}

/** Whether processes that this one started may be alive and show no tags: `ps` hides those of macOS's own programs. */
export function hidesTags({ birth }: ProcessId): boolean {
  return !HAS_PROC && Date.parse(`${birth} UTC`) > Date.now() - uptime() * 1000;
}

export function sendSignal(pid: number, signal: NodeJS.Signals): void {
  unless(["ESRCH", "EPERM"], () => process.kill(pid, signal));
}

function readProc(pid: number): ProcessInfo | null {
  const stat = unless(GONE, () => readFileSync(`/proc/${pid}/stat`, "latin1"));
  if (!stat) return null;
  // The name before these fields may itself hold spaces and brackets.
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  if (fields[0] === "Z" || fields[0] === "X") return null;
  const inBackground = (BigInt(fields[30] ?? 0) & SIGHUP_AND_SIGINT) !== 0n;
  return {
    pid,
    birth: `${bootId()}:${fields[19]}${pidNamespace()}`,
    parent: Number(fields[1]),
    group: Number(fields[2]),
    inBackground,
  };
}

async function runPs(selection: string[], tags: string[]): Promise<TaggedProcess[]> {
  const columns = "pid=,ppid=,pgid=,stat=,lstart=,command=";
  const { execa } = await import("execa");
  const { stdout } = await execa("/bin/ps", [...selection, "-o", columns], {
    env: { LC_ALL: "C", TZ: "UTC" },
    extendEnv: false,
    reject: false,
  });
  return parsePs(stdout, tags);
}

/** Reads the table that `ps` prints where there is no /proc. With -E, the environment follows the command. */
function parsePs(table: string, tags: string[]): TaggedProcess[] {
  return table.split("\n").flatMap((line) => {
    const [, pid, parent, group, state, birth, command = ""] =
      /^\s*(\d+)\s+(\d+)\s+(\d+)\s+(\S+)\s+((?:\S+\s+){4}\d{4})\s*(.*)$/.exec(line) ?? [];
    if (!birth || state?.startsWith("Z")) return [];
    return {
      pid: Number(pid),
      birth,
      parent: Number(parent),
      group: Number(group),
      inBackground: false,
      tagged: hasTags(command, " ", tags),
    };
  });
}

function hasTags(environment: string, separator: string, tags: string[]): boolean {
  const padded = `${separator}${environment}${separator}`;
  return (
    tags.length > 0 && tags.every((tag) => padded.includes(`${separator}${tag}${tag.endsWith("=") ? "" : separator}`))
  );
}

const HIDDEN = ["ENOENT", "EACCES", "EPERM"];
/** Linux gives its first pid namespace this number on every boot. */
const FIRST_NAMESPACE = "pid:[4026531836]";

/** Where a process runs, which says whether its pid means anything to another. */
export interface Location {
  host: string;
  /** The same after a reboot. Null in a container, whose name and files may be those of another one elsewhere. */
  machine: string | null;
  /** "" where there is no /proc. */
  boot: string;
  /** "" for the machine's own. */
  namespace: string;
}

let knownBoot: string | undefined;
let knownNamespace: string | undefined;

function bootId(): string {
  knownBoot ??= readId("/proc/sys/kernel/random/boot_id");
  return knownBoot;
}

function pidNamespace(): string {
  knownNamespace ??= (unless(HIDDEN, () => readlinkSync("/proc/self/ns/pid")) ?? "").replace(FIRST_NAMESPACE, "");
  return knownNamespace;
}

export function ownLocation(): Location {
  const [host, namespace] = [hostname(), pidNamespace()];
  // WSL and system containers boot as machines do, in a namespace.
  const isMachine = !process.env.KUBERNETES_SERVICE_HOST && (namespace === "" || existsSync("/run/systemd/system"));
  return { host, machine: isMachine ? `${readId("/etc/machine-id")}@${host}` : null, boot: bootId(), namespace };
}

/** Whether a process that ran `there` can be looked up by its pid. After a reboot it can: it is found dead. */
export function isCheckable(there: Location, here: Location): boolean {
  const isSameMachine = here.machine !== null && here.machine === there.machine;
  if (here.boot === "" || there.boot === "") return isSameMachine && here.boot === there.boot;
  return here.boot === there.boot ? here.namespace === there.namespace : isSameMachine;
}

function readId(path: string): string {
  return unless(HIDDEN, () => readFileSync(path, "latin1").trim()) ?? "";
}
