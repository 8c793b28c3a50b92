import type { EventOf } from "./events.ts";
import { dropRun } from "./loops/run.ts";
import { syncLoops } from "./loops/sync.ts";
import { liftKeyRests } from "./policy/providers.ts";
import { closeProposal } from "./proposals.ts";
import { sessionEnded, unseenEnd } from "./sessions/end.ts";
import { doomTasks } from "./tasks.ts";
import { log, type Turn } from "./turn.ts";

export function daemonStarted(turn: Turn, { pid, nonce, overrides, byTick = false }: EventOf<"daemon.started">): void {
  const { state, settings, now } = turn;
  Object.assign(state, { pid, nonce, overrides, byTick, sequence: 0, startedAt: now });
  const { main } = state;
  // With no plan, a new schedule has nothing to do. A session that a stop cut short still has.
  const hasWorkLeft = main.wakeAt !== null || main.condition !== null || main.unanswered.length > 0;
  if (!settings.hasPlan && main.mode === "due" && !hasWorkLeft) main.mode = "idle";
  if (state.session) turn.effects.push({ type: "session.end", ending: "crash" });
  doomTasks(turn, () => true);
  syncLoops(turn);
}

export function daemonStopping(turn: Turn): void {
  if (turn.state.session) turn.effects.push({ type: "session.end", ending: "stop" });
  doomTasks(turn, () => true);
}

export function daemonStopped(turn: Turn): void {
  turn.state.pid = null;
}

export function settingsLoaded(turn: Turn, { overrides }: EventOf<"settings.loaded">): void {
  turn.state.overrides = overrides;
  liftKeyRests(turn);
  syncLoops(turn);
}

export function written({ state }: Turn, { ids }: EventOf<"written">): void {
  state.pending = state.pending.filter(({ id }) => !ids.includes(id));
}

/** Closes the books before `timer.json` is removed. The caller has already ended every process. */
export function cancel(turn: Turn): void {
  const { state } = turn;
  if (state.session) sessionEnded(turn, { type: "session.ended", end: unseenEnd("crash") });
  for (const proposal of state.proposals.filter(({ status }) => status === "approved")) {
    closeProposal(proposal, "failed", "The chamber was cancelled.");
  }
  for (const loop of state.loops) dropRun(turn, loop, "The chamber was cancelled.");
  log(turn, "cancelled");
}
