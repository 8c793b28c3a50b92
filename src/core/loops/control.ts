import { post } from "../alerts.ts";
import { resumeNamed, wake } from "../controls.ts";
import { CryoError } from "../errors.ts";
import type { EventOf, LoopVerb } from "../events.ts";
import { pauseLoop } from "../health.ts";
import { endProposal } from "../proposals.ts";
import { dropRun, haltLoop } from "../runs/run.ts";
import { isWorking } from "../runs/slots.ts";
import type { Loop } from "../state/loop.ts";
import type { Run } from "../state/run.ts";
import { MAX_HOOK_CALLS } from "../state/run.ts";
import { runOf } from "../state/state.ts";
import { taskOf } from "../tasks/backlog.ts";
import type { Transaction } from "../transaction.ts";
import { log } from "../transaction.ts";
import { isTaskLoop, MAIN } from "../vocabulary.ts";
import { findSpec, loopSpecs, stepName } from "./specs.ts";
import { loopState, runRequest } from "./triggers.ts";

/** Makes the stored loops match the settings. One that is gone is stopped, and forgotten once it has cleaned up. */
export function syncLoops(tx: Transaction): void {
  const { state } = tx;
  const specs = loopSpecs(tx);
  const isWanted = (name: string): boolean => specs.some((spec) => spec.name === name);
  const ofTasks = state.loops.filter(({ name }) => taskOf(state, name));
  const gone = state.loops.filter((loop) => !isWanted(loop.name) && !ofTasks.includes(loop));
  for (const loop of gone) {
    haltLoop(tx, loop.name, "The loop was removed.");
    dropHookCalls(tx, loop);
  }
  state.loops = [
    ...specs.map((spec) => loopState(tx, spec)),
    ...gone.filter(({ name }) => runOf(state, name)),
    ...ofTasks,
  ];

  for (const proposal of state.proposals) {
    if (proposal.status !== "approved" || isWanted(stepName(proposal.id, proposal.stepsDone))) continue;
    endProposal(tx, proposal, "failed", "Its approved copy is missing, and no other text may run.");
  }
}

function dropHookCalls(tx: Transaction, loop: Loop): void {
  if (loop.hookCalls.length === 0) return;
  const files = loop.hookCalls.map(({ file }) => `- ${file}`).join("\n");
  const body = `The loop was removed, so these deliveries that waited for it will not run:\n\n${files}`;
  post(tx, { from: "cryo", subject: `Deliveries to loop ${loop.name} were dropped`, body, fields: {} });
  loop.hookCalls = [];
}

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
  else if (loop && findSpec(tx, name) && !isTaskLoop(name)) control(tx, loop, verb, byAgent);
  else throw noSuchLoop(tx.state.loops, name);
  log(tx, `loop ${name} ${DONE[verb]}`);
  tx.answer = `Loop ${name} ${DONE[verb]}.`;
}

export function noSuchLoop(loops: { name: string }[], name: string): CryoError {
  const known = loops.flatMap((loop) => (isTaskLoop(loop.name) ? [] : loop.name)).join(", ") || "none";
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
  const held = (loop.pausedBy || loop.tripped) && !isWorking(tx.state, loop.name) ? runOf(tx.state, loop.name) : null;
  // A run that a pause or a trip holds half-way would keep this one waiting for ever.
  if (held?.hookCall) loop.hookCalls.unshift(held.hookCall);
  if (held) dropRun(tx, held, "A new run was asked for.");
  const run = runOf(tx.state, loop.name);
  // A run that is under way comes first, so the hours must not hold that either.
  if (run && byPerson) run.byPerson = true;
  // As `cryo wake` does for main, it cuts a retry's delay short. That retry is the run that was asked for.
  if (run && awaitsRetry(run, tx.now)) run.dueAt = tx.now;
  else loop.request = { ...runRequest(tx.now, "manual"), byPerson: byPerson || loop.request?.byPerson === true };
}

/** Unlike other triggers, calls never merge: each has a body of its own, and so gets a run of its own. */
export function hookCalled(
  tx: Transaction,
  { loop: name, id, hook, file, trusted = false }: EventOf<"hook.called">,
): void {
  syncLoops(tx);
  const loop = tx.state.loops.find((candidate) => candidate.name === name);
  if (!loop || !findSpec(tx, name)) throw noSuchLoop(tx.state.loops, name);
  if (loop.hookCallIds.includes(id)) return;
  if (loop.hookCalls.length >= MAX_HOOK_CALLS) {
    const why = `\`cryo loop show ${name}\` says what holds it.`;
    throw new CryoError("not_allowed", `${MAX_HOOK_CALLS} deliveries wait for loop ${name} already. ${why}`);
  }
  loop.hookCalls.push({ hook, file, receivedAt: tx.now, trusted });
  loop.hookCallIds = [...loop.hookCallIds, id].slice(-MAX_HOOK_CALLS);
  log(tx, `loop ${name} queued for one run by hook ${hook}`);
}
