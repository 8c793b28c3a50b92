import { setTimeout as delay } from "node:timers/promises";
import type { Paths } from "../chamber/paths.ts";
import { CryoError } from "../core/errors.ts";
import type { Reply } from "../protocol/requests.ts";
import { rowOf } from "../protocol/requests.ts";
import { sendRequest } from "../protocol/socket.ts";
import { statOf } from "../system/files.ts";
import { pollWhile } from "../system/poll.ts";
import { Chamber } from "./chamber.ts";
import { localHost } from "./host.ts";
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
