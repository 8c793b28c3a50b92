import { setTimeout as delay } from "node:timers/promises";
import { channelsFolder } from "../chamber/channels/ledger.ts";
import { settleHooks } from "../chamber/hooks.ts";
import { ensureHidden } from "../chamber/layout.ts";
import type { Paths } from "../chamber/paths.ts";
import { fetchApproval } from "../chamber/settings/moved-approvals.ts";
import { restoreStateFile } from "../chamber/state/file.ts";
import { CryoError } from "../core/errors.ts";
import type { Event } from "../core/events.ts";
import { approvalOf } from "../core/loops/specs.ts";
import type { State } from "../core/state/state.ts";
import { disownProcesses } from "../core/state/state.ts";
import { sendRequest } from "../protocol/socket.ts";
import { statOf, unless } from "../system/files.ts";
import { isRunByCryo } from "../system/installation.ts";
import { awaitOwnership, type Owner, type Ownership, type Role, takeOwnership } from "../system/ownership.ts";
import { canSignal } from "../system/processes.ts";
import { randomId } from "../system/random-id.ts";
import { removeFile, sweepStaged } from "../system/safe-write.ts";
import { Chamber } from "./chamber.ts";
import { settleGrants } from "./grants.ts";
import { type Host, localHost } from "./host.ts";
import { folderDisk } from "./store/folder.ts";
import { Store } from "./store/store.ts";

const WAIT_FOR_COMMAND_MS = 30_000;
export const TAKEN_OVER = "another process has taken the chamber over";

/** Thrown when a daemon, or `cryo tick`, has the chamber. */
export class AlreadyOwned extends CryoError {
  readonly role: Role;
  readonly isElsewhere: boolean;

  constructor({ pid, role, user, claim }: Owner, isElsewhere = false) {
    const who = {
      daemon: "A daemon is already running",
      tick: "`cryo tick` is already running",
      command: "Another cryo command is stuck",
    }[role];
    const wayOut = (): string =>
      canSignal(pid)
        ? "`cryo status` shows what it is doing, and `cryo restart` replaces it."
        : `It belongs to ${user ?? "another user"}, who can end it with \`cryo stop\`.`;
    const where = isElsewhere
      ? `on ${claim?.host}, outside this machine or container. Run cryo there, or stop it there first.`
      : `here (pid ${pid}). ${wayOut()}`;
    super("failed", `${who} ${where}`);
    this.isElsewhere = isElsewhere;
    this.role = role;
  }
}

/** Waits its turn behind other commands, but not behind a daemon. */
export async function own(paths: Paths, role: Role): Promise<Ownership> {
  ensureHidden(paths);
  for (const startedMs = performance.now(); ; await delay(5 + Math.random() * 20)) {
    // In an agent's sandbox even its own daemon seems to be elsewhere, and must never be replaced from there.
    const result = await (isRunByCryo() ? takeOwnership : awaitOwnership)(paths.hidden, role);
    if ("ownership" in result)
      return result.ownership.hadLapsed
        ? fenceOff(paths, result.ownership)
        : await refuseStranger(paths, result.ownership);
    if (result.owner.role !== "command" || performance.now() - startedMs > WAIT_FOR_COMMAND_MS)
      throw new AlreadyOwned(result.owner, result.isElsewhere);
  }
}

/** Runs `use` as the chamber's owner. Nothing is started or signalled: the next daemon does what the new state calls for. */
export async function withOwnedChamber<Result>(
  paths: Paths,
  use: (host: Host) => Result | Promise<Result>,
): Promise<Result> {
  const ownership = await own(paths, "command");
  try {
    const chamber = new Chamber(paths);
    const store = new Store(
      folderDisk(localHost(chamber), () => {
        if (ownership.isLost()) throw new Error(TAKEN_OVER);
      }),
    );
    moveIn(chamber, ownership);
    const dispatch = (event: Event): string => {
      const clock = { now: Date.now(), awakeMs: 0 };
      // Ids of the last daemon may be in use on disk already.
      chamber.state.nonce = randomId();
      const decision = store.decide(event, clock);
      store.commit(decision);
      store.flush(clock);
      return decision.answer;
    };
    return await use(localHost(chamber, dispatch));
  } finally {
    ownership.release();
  }
}

/** Sets right what a move or a copy of the folder has left behind. */
export function moveIn(chamber: Chamber, { wasCopied }: Ownership): void {
  settleHooks(chamber.paths);
  unless(["ENOSPC"], () => restoreStateFile(chamber.paths));
  let state: State;
  try {
    state = chamber.state;
  } catch {
    // Whatever needs the state will name its damage.
    return;
  }
  // Version 1 of the state doesn't say which folder it was written in.
  if (wasCopied && state.folder === null && statOf(chamber.paths.timer)) {
    disownProcesses(state);
    folderDisk(localHost(chamber)).save(state);
  }
  const missing = state.proposals.filter(
    (one) => (one.status === "approved" || one.awaitsUser) && !approvalOf(chamber.settings, one),
  );
  if (missing.filter((proposal) => fetchApproval(chamber.paths, proposal)).length > 0) chamber.rereadApprovals();
  settleGrants(chamber);
}

/** The last owner may be frozen in the middle of a write, which must not land when it thaws. Its socket would never answer. */
function fenceOff(paths: Paths, ownership: Ownership): Ownership {
  for (const folder of [paths.dir, paths.hidden, paths.outbox, channelsFolder(paths)])
    sweepStaged(folder, Number.NEGATIVE_INFINITY);
  removeFile(paths.socket);
  return ownership;
}

/** cryochamber 0.1.2 knows nothing of ownership, but its daemon does listen on the socket. */
async function refuseStranger(paths: Paths, ownership: Ownership): Promise<Ownership> {
  // A link leads to the service manager's socket, where the daemon that is starting would wait for itself.
  if (statOf(paths.socket)?.isSymbolicLink()) return ownership;
  const isListening = await sendRequest(paths.dir, { cmd: "ping" }, 500).then(
    () => true,
    (error: CryoError) => error.code === "timeout",
  );
  if (!isListening) return ownership;
  ownership.release();
  throw new CryoError(
    "failed",
    `Another program, probably cryochamber's daemon, is listening on ${paths.socket}. Stop it, and its service, first.`,
  );
}
