import { resumeNamed, wake } from "../controls.ts";
import { CryoError } from "../errors.ts";
import type { EventOf, LoopVerb } from "../events.ts";
import { pauseLoop } from "../health.ts";
import { dropRun, haltLoop } from "../runs/run.ts";
import { isWorking } from "../runs/slots.ts";
import type { Loop } from "../state/loop.ts";
import type { Run } from "../state/run.ts";
import { runOf } from "../state/state.ts";
import { log, type Transaction } from "../transaction.ts";
import { MAIN } from "../vocabulary.ts";
import { runRequest } from "./loop-state.ts";
import { findSpec } from "./specs.ts";
import { syncLoops } from "./sync.ts";

const DONE: Record<LoopVerb, string> = {
  start: "started",
  stop: "stopped",
  pause: "paused",
  resume: "resumed",
  run: "queued for one run",
};

export function controlLoop(tx: Transaction, { name, verb, byAgent = false }: EventOf<"loop.control">): void {
  syncLoops(tx);
  const loop = tx.state.loops.find((candidate) => candidate.name === name);
  if (name === MAIN) control(tx, null, verb, byAgent);
  else if (loop && findSpec(tx, name)) control(tx, loop, verb, byAgent);
  else throw noSuchLoop(tx.state.loops, name);
  log(tx, `loop ${name} ${DONE[verb]}`);
  tx.answer = `Loop ${name} ${DONE[verb]}.`;
}

export function noSuchLoop(loops: { name: string }[], name: string): CryoError {
  const known = loops.map((loop) => loop.name).join(", ") || "none";
  return new CryoError(
    "not_found",
    `There is no loop "${name}". Loaded loops: ${known}. After adding a file to loops/, run \`cryo reload\`.`,
  );
}

/** Null is main. */
function control(tx: Transaction, loop: Loop | null, verb: LoopVerb, byAgent: boolean): void {
  if (verb === "run") {
    if (loop) requestRun(tx, loop, !byAgent);
    else wake(tx, { type: "wake", force: false, byAgent });
  } else if (verb === "pause" || verb === "stop") {
    pauseLoop(loop ?? tx.state.main, "person");
    if (loop?.request?.trigger === "manual") loop.request = null;
    if (verb === "stop") haltLoop(tx, loop?.name ?? MAIN, "The loop was stopped.");
  } else {
    resumeNamed(tx, loop?.name ?? MAIN);
    if (loop && verb === "start") loop.complete = false;
  }
}

export function awaitsRetry({ retries, dueAt }: Run, now: number): boolean {
  return retries > 0 && dueAt > now;
}

function requestRun(tx: Transaction, loop: Loop, byPerson: boolean): void {
  const held = (loop.pausedBy || loop.tripped) && !isWorking(tx.state, loop.name) && runOf(tx.state, loop.name);
  // A run that a pause or a trip holds half-way would keep this one waiting for ever.
  if (held && held.hookCall) loop.hookCalls.unshift(held.hookCall);
  if (held) dropRun(tx, held, "A new run was asked for.");
  const run = runOf(tx.state, loop.name);
  // A run that is under way comes first, so the hours must not hold that either.
  if (run && byPerson) run.byPerson = true;
  // As `cryo wake` does for main, it cuts a retry's delay short. That retry is the run that was asked for.
  if (run && awaitsRetry(run, tx.now)) run.dueAt = tx.now;
  else loop.request = { ...runRequest(tx.now, "manual"), byPerson: byPerson || loop.request?.byPerson === true };
}
