import { existsSync } from "node:fs";
import type { Paths } from "../chamber/paths.ts";
import { CryoError } from "../core/errors.ts";
import { type Call, MAX_LINE_BYTES, type Reply, rowOf } from "../protocol/requests.ts";
import { readSleep } from "../protocol/sleep.ts";
import {
  endpointOf,
  LINE_TOO_LONG,
  SOCKET,
  sendRequest,
  sendRequestFile,
  socketOf,
  unwrap,
} from "../protocol/socket.ts";

/** An undo writes and syncs every file that it restores, and a reply every file that it attaches. */
const COPYING_TIMEOUT_MS = 10 * 60_000;
/** The daemon must first start, perhaps on a busy machine. */
const WAKE_TIMEOUT_MS = 60_000;

/** Sends requests to the chamber's daemon, and with no daemon handles them in this process. */
export function caller(paths: Paths, onReply?: (reply: Reply) => void): Call {
  const session = sessionAround(paths);
  return (async (cmd: string, params?: object) => {
    const reply = await route(paths, { ...params, cmd, session });
    onReply?.(reply);
    return unwrap(reply);
  }) as Call;
}

/** The number of this chamber's session, when this process runs inside one. */
export function sessionAround({ dir }: Paths): number | null {
  const { CRYO_SESSION, CRYO_DIR } = process.env;
  return /^\d+$/.test(CRYO_SESSION ?? "") && (CRYO_DIR ?? dir) === dir ? Number(CRYO_SESSION) : null;
}

async function route(
  paths: Paths,
  request: { cmd: string; session: number | null },
  triesLeft: number = 3,
): Promise<Reply> {
  if (Buffer.byteLength(JSON.stringify(request)) > MAX_LINE_BYTES) throw new CryoError("bad_request", LINE_TOO_LONG);
  const { reads, isSlow } = rowOf(request.cmd);
  const timeoutMs = isSlow?.(request) ? COPYING_TIMEOUT_MS : undefined;
  const sleep = readSleep(paths.dir);
  if (sleep && reads && request.cmd !== "ping")
    return (await import("./local.ts")).readWhileAsleep(paths, request, sleep);
  // What an ended session has left running goes the public way, and so does one that has deleted its endpoint.
  const own =
    request.session !== null && existsSync(`${paths.dir}/${socketOf(request.session)}`) ? request.session : null;
  try {
    return await sendRequest(
      paths.dir,
      request,
      timeoutMs ?? (sleep ? WAKE_TIMEOUT_MS : undefined),
      own === null ? SOCKET : socketOf(own),
    );
  } catch (error) {
    if (!(error instanceof CryoError)) throw error;
    if (error.code === "no_access" && request.session !== null) {
      return sendRequestFile(own === null ? paths.requests : `${paths.dir}/${endpointOf(own)}`, request, timeoutMs);
    }
    if (error.code === "disconnected" && reads && triesLeft > 1) return route(paths, request, triesLeft - 1);
    if (error.code === "no_daemon" && (sleep || readSleep(paths.dir)) && triesLeft > 1) {
      if (sleep) await (await import("./local.ts")).startSleeper(paths);
      return route(paths, request, triesLeft - 1);
    }
    if (error.code !== "no_daemon" && error.code !== "no_access") throw error;
    return (await import("./local.ts")).handleLocally(paths, request, error);
  }
}
