import { setTimeout as delay } from "node:timers/promises";
import { chamberId } from "../chamber/home.ts";
import type { Paths } from "../chamber/paths.ts";
import { CryoError, messageOf } from "../core/errors.ts";
import type { Reply } from "../protocol/requests.ts";
import { rowOf } from "../protocol/requests.ts";
import { readSleep, type Sleep } from "../protocol/sleep.ts";
import { sendRequest } from "../protocol/socket.ts";
import { statOf } from "../system/files.ts";
import { pollWhile } from "../system/poll.ts";
import { Chamber } from "./chamber.ts";
import { type Host, localHost } from "./host.ts";
import { handleRequest } from "./requests/handle.ts";

const HANDOVER_MS = 20_000;
const MEND_MS = 3000;

/** Handles a request with no daemon. `unreachable` is why the socket was no use. */
export async function handleLocally(
  paths: Paths,
  request: { cmd: string; session: number | null },
  unreachable: CryoError,
): Promise<Reply> {
  const { needs } = rowOf(request.cmd);
  if (needs === "daemon") {
    if (request.session !== null && (await socketReturns(paths))) return sendRequest(paths.dir, request);
    throw unreachable;
  }
  if (needs === "nothing") return handleRequest(localHost(new Chamber(paths)), request);

  const { AlreadyOwned, withOwnedChamber } = await import("./ownership.ts");
  // A daemon that is starting or stopping owns the chamber without listening.
  for (const startedMs = performance.now(); ; await delay(25)) {
    try {
      return await withOwnedChamber(paths, (host) => {
        if (needs === "ownership") host.chamber.requireSettings();
        return handleRequest(host, request);
      });
    } catch (error) {
      if (!(error instanceof AlreadyOwned) || error.isElsewhere || performance.now() - startedMs > HANDOVER_MS)
        throw error;
    }
    try {
      return await sendRequest(paths.dir, request);
    } catch (error) {
      if (!(error instanceof CryoError) || error.code !== "no_daemon") throw error;
    }
  }
}

/** An agent that has just run `git clean -x` has deleted the socket, and the daemon is about to make another. */
async function socketReturns({ dir, socket }: Paths): Promise<boolean> {
  await pollWhile(() => !statOf(socket), MEND_MS);
  return sendRequest(dir, { cmd: "ping" }).then(
    () => true,
    () => false,
  );
}

const START_TIMEOUT_MS = 30_000;
const ASK_AGAIN_MS = 500;

/** A host that only reads, for a chamber that sleeps with no process. */
export function sleepingHost(chamber: Chamber, sleep: Sleep): Host {
  return { ...localHost(chamber), sleep };
}

export function readWhileAsleep(paths: Paths, request: object, sleep: Sleep): Promise<Reply> {
  return handleRequest(sleepingHost(new Chamber(paths), sleep), request);
}

/** For a manager with no socket of its own. Resolves once the daemon listens, or the chamber is found to be stopped. */
export async function startSleeper(paths: Paths): Promise<void> {
  const id = chamberId(paths);
  const manager = (await import("../system/service/managers.ts")).managerOf(id);
  const refusal = (why: string): CryoError =>
    new CryoError("failed", `The chamber is asleep, and ${why}. Run \`cryo restart\`.`);
  if (!manager) throw refusal("its service is gone");
  let askedMs = -Infinity;
  for (const startedMs = performance.now(); readSleep(paths.dir); await delay(10)) {
    if (performance.now() - startedMs > START_TIMEOUT_MS) throw refusal(`${manager.name} did not start it`);
    // The first time, the daemon may still have been on its way out.
    if (performance.now() - askedMs < ASK_AGAIN_MS) continue;
    await manager.alarm.start(id).catch((error) => {
      throw refusal(`${manager.name} refuses to start it: ${messageOf(error)}`);
    });
    askedMs = performance.now();
  }
}
