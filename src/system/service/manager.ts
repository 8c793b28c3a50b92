import { execa } from "execa";

export type ManagerName = "systemd" | "launchd";

/** What a service runs. */
export interface Service {
  /** Letters, digits, "_" and "-" only. */
  id: string;
  argv: string[];
  env: Record<string, string>;
  /** Whether its process may exit, and leave it to the manager's `alarm` to start it again. */
  maySleep?: boolean;
  /** For one that is no chamber's daemon: what it is, and the commands that write and remove it. */
  about?: { title: string; madeBy: string; endedBy: string };
}

/** What must start a sleeping service. */
export interface AlarmOrder {
  id: string;
  at: number;
  /** A file that comes to this folder does. */
  inbox: string;
  /** So does a change to one of these. */
  files: string[];
}

export interface Armed {
  /** A socket that starts the service for a client, if the manager has one. */
  socket: string | null;
  /** A file that exists only while the manager stands ready. */
  readyWhile: string;
}

/** How a manager starts a service again that has exited to sleep. */
export interface Alarm {
  /** It can't be set for a time nearer than this. */
  shortestSleepMs: number;
  /** The descriptor of the socket that the manager has handed to this process. Ask once, before any child starts. */
  takeSocket(): number | null;
  /** Once this has resolved, whatever the order names starts the service, even if this process has yet to exit. */
  set(order: AlarmOrder): Promise<Armed>;
  isSet(id: string): Promise<boolean>;
  clear(id: string): Promise<void>;
  /** Starts the service now, unless it runs. */
  start(id: string): Promise<void>;
}

/** A user's service manager. Its methods throw with the manager's own words when it refuses. */
export interface Manager {
  name: ManagerName;
  /** The exit code after which it does not start a service again. */
  giveUpCode: number;
  /** When it starts a service again after the machine was off. */
  returns(): Promise<string>;
  alarm: Alarm;
  fileOf(id: string): string;
  render(service: Service): string;
  /** The files that a service needs beside its own, by path. */
  companions(service: Service): Record<string, string>;
  /** Has the manager read files that were rewritten, for the service's next start. */
  reload(id: string): Promise<void>;
  /** The inverse of `render`. Null for a file that something else has written. */
  parse(text: string): Omit<Service, "id"> | null;
  isAvailable(): Promise<boolean>;
  /** Starts the service whose file has been written, now and after every reboot. */
  start(id: string): Promise<void>;
  isRunning(id: string): Promise<boolean>;
  /** Whether it would be started after a reboot. */
  isEnabled(id: string): Promise<boolean>;
  /** Removes the service, and asks for its process to be ended. Works when the manager can't be reached, and on a full disk. */
  remove(id: string): Promise<void>;
  /** The same for a service that removes itself, as the last thing that it does. */
  removeSelf(id: string): Promise<void>;
  /** What could keep a service in `dir` from running. With `mayChange`, it first tries to put that right. */
  obstacles(dir: string, mayChange: boolean): Promise<string[]>;
}

const TIMEOUT_MS = 30_000;

export interface ManagerOutput {
  ok: boolean;
  output: string;
}

/** Runs a manager's own command. One that is missing, fails or hangs is an answer too. */
export async function ask(program: string, ...args: string[]): Promise<ManagerOutput> {
  const { failed, stdout, stderr, shortMessage } = await execa(program, args, {
    cwd: "/",
    stdin: "ignore",
    timeout: TIMEOUT_MS,
    reject: false,
  });
  return { ok: !failed, output: (failed ? stderr || stdout || shortMessage || "" : stdout).trim() };
}

export function insist({ ok, output }: ManagerOutput): void {
  if (!ok) throw new Error(output);
}
