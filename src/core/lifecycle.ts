import { noticeOnce } from "./alerts.ts";
import { doomChecks } from "./checks.ts";
import type { EventOf } from "./events.ts";
import { syncLoops } from "./loops/control.ts";
import { liftKeyRests } from "./policy/providers.ts";
import { closeProposal } from "./proposals.ts";
import { dropRun, sessionEnded } from "./runs/run.ts";
import { unseenEnd } from "./sessions/end.ts";
import { endSession } from "./sessions/running.ts";
import { sessionsOf } from "./state/state.ts";
import { forgetPassedTrees, forgetPasses } from "./tasks/control.ts";
import { DAY_MS } from "./time/duration.ts";
import { followAccess } from "./tool-decisions.ts";
import { log, mustWrite, type Transaction } from "./transaction.ts";
import { isTaskLoop } from "./vocabulary.ts";

export function daemonStarted(tx: Transaction, event: EventOf<"daemon.started">): void {
  const { pid, folder = null, nonce, overrides, byTick = false } = event;
  const { state, settings, now } = tx;
  Object.assign(state, { pid, folder, nonce, overrides, byTick, sequence: 0, startedAt: now });
  const { main } = state;
  // With no plan, a new schedule has nothing to do. A session that a stop cut short still has.
  const hasWorkLeft = main.wakeAt !== null || main.condition !== null || main.unanswered.length > 0;
  if (!settings.hasPlan && main.mode === "due" && !hasWorkLeft) main.mode = "idle";
  for (const session of sessionsOf(state)) endSession(tx, session, "crash");
  doomChecks(tx, () => true);
  // The settings may have been loaded while no daemon ran.
  forgetPassedTrees(tx);
  if (state.undoing) tx.effects.push({ type: "undo.recover" });
  syncLoops(tx);
  followAccess(tx);
}

export function daemonStopping(tx: Transaction): void {
  for (const session of sessionsOf(tx.state)) endSession(tx, session, "stop");
  doomChecks(tx, () => true);
}

export function daemonStopped(tx: Transaction): void {
  tx.state.pid = null;
}

export function settingsLoaded(tx: Transaction, { overrides }: EventOf<"settings.loaded">): void {
  tx.state.overrides = overrides;
  log(tx, "settings loaded");
  liftKeyRests(tx);
  forgetPasses(tx);
  syncLoops(tx);
  followAccess(tx);
}

export function written({ state }: Transaction, { ids }: EventOf<"written">): void {
  state.pending = state.pending.filter(({ id }) => !ids.includes(id));
}

/** Closes the books before `timer.json` is removed. The caller has already ended every process. */
export function cancel(tx: Transaction): void {
  const { state } = tx;
  for (const { number } of sessionsOf(state))
    sessionEnded(tx, { type: "session.ended", session: number, end: unseenEnd("crash") });
  for (const proposal of state.proposals.filter(({ status }) => status === "approved")) {
    closeProposal(proposal, "failed", "The chamber was cancelled.");
  }
  for (const { record } of state.runs.filter(({ loop }) => isTaskLoop(loop)))
    if (record) mustWrite(tx, { type: "record", record });
  for (const run of state.runs.filter(({ loop }) => !isTaskLoop(loop))) dropRun(tx, run, "The chamber was cancelled.");
  log(tx, "cancelled");
}

export function daemonMetBug(tx: Transaction, { message }: EventOf<"daemon.bug">): void {
  const notice = { key: "bug", quietUntilAt: tx.now + DAY_MS };
  noticeOnce(tx, notice, { subject: "cryo has met a bug of its own", body: describeBug(message) });
}

export function describeBug(message: string): string {
  return `${message}. It keeps trying, and \`cryo restart\` may get past it. Please report it, with the end of cryo.log.`;
}
