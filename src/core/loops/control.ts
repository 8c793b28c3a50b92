import { resumeMain, wake } from "../controls.ts";
import { CryoError } from "../errors.ts";
import type { EventOf, LoopVerb } from "../events.ts";
import type { Loop } from "../state.ts";
import { log, type Turn } from "../turn.ts";
import { MAIN } from "../vocabulary.ts";
import { isWorking } from "./claims.ts";
import { dropRun, haltLoop } from "./run.ts";
import { findSpec } from "./specs.ts";
import { runRequest } from "./standing.ts";
import { syncLoops } from "./sync.ts";

const DONE: Record<LoopVerb, string> = {
  start: "started",
  stop: "stopped",
  pause: "paused",
  resume: "resumed",
  run: "queued for one run",
};

export function controlLoop(turn: Turn, { name, verb }: EventOf<"loop.control">): void {
  syncLoops(turn);
  const loop = turn.state.loops.find((candidate) => candidate.name === name);
  if (name === MAIN) controlMain(turn, verb);
  else if (loop && findSpec(turn, name)) control(turn, loop, verb);
  else throw noSuchLoop(turn.state.loops, name);
  log(turn, `loop ${name} ${DONE[verb]}`);
  turn.answer = `Loop ${name} ${DONE[verb]}.`;
}

export function noSuchLoop(loops: { name: string }[], name: string): CryoError {
  const known = loops.map((loop) => loop.name).join(", ") || "none";
  return new CryoError(
    "not_found",
    `There is no loop "${name}". Loaded loops: ${known}. After adding a file to loops/, run \`cryo reload\`.`,
  );
}

function control(turn: Turn, loop: Loop, verb: LoopVerb): void {
  if (verb === "run") {
    // A run that a pause or a trip holds half-way would keep this one waiting for ever.
    if ((loop.pausedBy || loop.tripped) && !isWorking(turn.state, loop))
      dropRun(turn, loop, "A new run was asked for.");
    // As `cryo wake` does for main, it cuts a retry's delay short. That retry is the run that was asked for.
    if (loop.run && loop.run.retries > 0 && loop.run.dueAt > turn.now) loop.run.dueAt = turn.now;
    else loop.request = runRequest(turn.now, "manual");
  } else if (verb === "pause" || verb === "stop") {
    loop.pausedBy = "person";
    if (loop.request?.trigger === "manual") loop.request = null;
    if (verb === "stop") haltLoop(turn, loop, "The loop was stopped.");
  } else {
    if (loop.tripped) Object.assign(loop, { tripped: false, consecutiveFailures: 0, restUntilAt: null });
    loop.pausedBy = null;
    if (verb === "start") loop.complete = false;
  }
}

function controlMain(turn: Turn, verb: LoopVerb): void {
  const { main, session } = turn.state;
  if (verb === "run") wake(turn, { type: "wake", force: false });
  else if (verb === "start" || verb === "resume") resumeMain(turn);
  else main.paused = true;
  if (verb === "stop" && session?.loop === MAIN) turn.effects.push({ type: "session.end", ending: "abort" });
}
