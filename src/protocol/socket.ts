import { existsSync, lstatSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { Socket } from "node:net";
import { setTimeout as delay } from "node:timers/promises";
import { CryoError } from "../core/errors.ts";
import { MAX_LINE_BYTES, type Reply, type Success } from "./requests.ts";
import { readSleep } from "./sleep.ts";

export const SOCKET = ".cryo/cryo.sock";

/** The folder of a session's own socket and request files, from the chamber's. */
export function endpointOf(session: number): string {
  return `.cryo/requests/session-${session}`;
}

export function socketOf(session: number): string {
  return `${endpointOf(session)}/cryo.sock`;
}

export const DEFAULT_TIMEOUT_MS = 15_000;
/** macOS has room for 104 bytes, and Node cuts a longer address without a word. */
const MAX_ADDRESS_BYTES = 100;

export interface Listener {
  /** Each line from the daemon, parsed. */
  line(value: unknown): void;
  /** Called once, when the connection is over. */
  closed(error: CryoError): void;
}

/** Sends one request on a connection of its own. */
export function sendRequest(
  dir: string,
  request: object,
  timeoutMs: number = DEFAULT_TIMEOUT_MS,
  path: string = SOCKET,
): Promise<Reply> {
  // Far quicker than a connection that fails.
  if (!existsSync(`${dir}/${path}`) && existsSync(`${dir}/.cryo/.`)) return Promise.reject(noDaemon(dir));
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => {
      reject(timedOut(timeoutMs));
      socket.destroy();
    }, timeoutMs);
    const socket = converse(
      dir,
      request,
      {
        line(reply: unknown): void {
          resolve(reply as Reply);
          socket.destroy();
        },
        closed(error: CryoError): void {
          clearTimeout(timer);
          reject(error);
        },
      },
      path,
    );
  });
}

export function converse(dir: string, request: object, listener: Listener, path: string = SOCKET): Socket {
  const split = lineSplitter(Number.POSITIVE_INFINITY);
  let failure: NodeJS.ErrnoException | undefined;
  const socket = new Socket();
  socket.on("data", (chunk: Buffer) => {
    for (const line of split(chunk)) {
      const value = parseLine(line ?? "");
      if (value === undefined) socket.destroy(new Error("its answer was not JSON"));
      else if (!socket.destroyed) listener.line(value);
    }
  });
  socket.on("error", (error) => {
    failure = error;
  });
  socket.on("close", () => listener.closed(describeFailure(dir, failure)));
  try {
    if (path === SOCKET && leadsElsewhere(dir))
      throw Object.assign(new Error("not this chamber's socket"), { code: "ENOENT" });
    atSocket(dir, path, (address) => socket.connect(address));
    socket.write(`${JSON.stringify(request)}\n`);
  } catch (error) {
    socket.destroy(error as Error);
  }
  return socket;
}

/** While a chamber sleeps its socket is a link, and in a copy of the folder that link would wake the original. */
function leadsElsewhere(dir: string): boolean {
  const isLink = (): boolean => lstatSync(`${dir}/${SOCKET}`).isSymbolicLink();
  // A daemon that wakes replaces the link first, and then removes the record.
  return isLink() && readSleep(dir) === null && isLink();
}

/** Gives `use` an address for the chamber's socket, which must be used before it returns. */
function atSocket(dir: string, path: string, use: (address: string) => void): void {
  const address = `${dir}/${path}`;
  if (Buffer.byteLength(address) <= MAX_ADDRESS_BYTES) {
    use(address);
    return;
  }
  const before = process.cwd();
  process.chdir(dir);
  try {
    use(path);
  } finally {
    process.chdir(before);
  }
}

export function unwrap(reply: Reply): Success {
  if (reply.ok) return reply;
  throw new CryoError(reply.code, reply.message);
}

export function timedOut(timeoutMs: number): CryoError {
  return new CryoError(
    "timeout",
    `The daemon did not answer within ${timeoutMs / 1000} s. \`cryo restart\` replaces it.`,
  );
}

export const LINE_TOO_LONG = `A request may be ${MAX_LINE_BYTES / 1024 / 1024} MiB at most. Put long text in a file, and send its path.`;

function noDaemon(dir: string): CryoError {
  return new CryoError("no_daemon", `No daemon is running in ${dir}. \`cryo start\` starts one.`);
}

function parseLine(line: string): unknown {
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}

function describeFailure(dir: string, error: NodeJS.ErrnoException | undefined): CryoError {
  if (["ENOENT", "ECONNREFUSED", "ENOTSOCK", "ENOTDIR"].includes(error?.code ?? "")) {
    return noDaemon(dir);
  }
  if (error?.code === "EPERM" || error?.code === "EACCES") {
    return new CryoError(
      "no_access",
      `This process may not use ${dir}/${SOCKET}. Run it as the chamber's user, outside any sandbox.`,
    );
  }
  return new CryoError(
    "disconnected",
    `The daemon went away${error ? ` (${error.message})` : ""}. \`cryo status\` says where things stand.`,
  );
}

const NEWLINE = 0x0a;

/** Cuts a byte stream into lines. One that grows past `maxBytes` is reported once, as null, and the rest of it is dropped. */
export function lineSplitter(maxBytes: number): (chunk: Buffer) => (string | null)[] {
  let pieces: Buffer[] = [];
  let length = 0;
  return (chunk) => {
    const lines: (string | null)[] = [];
    for (let start = 0; start < chunk.length; ) {
      const newline = chunk.indexOf(NEWLINE, start);
      const end = newline < 0 ? chunk.length : newline;
      if (length <= maxBytes && length + end - start > maxBytes) lines.push(null);
      length += end - start;
      if (length <= maxBytes) pieces.push(chunk.subarray(start, end));
      if (newline < 0) break;
      if (length <= maxBytes) lines.push(Buffer.concat(pieces).toString());
      [pieces, length, start] = [[], 0, end + 1];
    }
    return lines;
  };
}

export const REQUEST_SUFFIX = ".json";
export const REPLY_SUFFIX = ".reply";
const TIMEOUT_MS = 10_000;
const POLL_MS = 5;

/** For a sandbox that forbids the socket: leaves `ID.json` in `folder`, and waits for `ID.reply`. */
export async function sendRequestFile(folder: string, request: object, timeoutMs: number = TIMEOUT_MS): Promise<Reply> {
  // No pid in it: a sandbox may have a pid namespace of its own.
  const id = `${Date.now()}-${Math.random().toString(36).slice(2)}`;
  const base = `${folder}/${id}`;
  writeFileSync(`${base}.tmp`, JSON.stringify({ ...request, id }), { mode: 0o600, flag: "wx" });
  renameSync(`${base}.tmp`, `${base}${REQUEST_SUFFIX}`);
  try {
    for (const startedMs = performance.now(); performance.now() - startedMs < timeoutMs; await delay(POLL_MS)) {
      const reply = readReply(`${base}${REPLY_SUFFIX}`);
      if (reply) return reply;
    }
    throw timedOut(timeoutMs);
  } finally {
    for (const suffix of [REQUEST_SUFFIX, REPLY_SUFFIX]) rmSync(`${base}${suffix}`, { force: true });
  }
}

function readReply(path: string): Reply | null {
  try {
    return JSON.parse(readFileSync(path, "utf8"));
  } catch {
    return null;
  }
}
