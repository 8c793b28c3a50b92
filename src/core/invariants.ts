import { workers } from "./runs/slots.ts";
import type { State } from "./state/state.ts";
import { markedIn, sessionsOf } from "./state/state.ts";

/** What is true of every state that the rules make. */
const INVARIANTS: Record<string, (state: State) => boolean> = {
  "a loop has one run": ({ runs }) => isUnique(runs.map(({ loop }) => loop)),
  "sessions have numbers of their own": (state) =>
    isUnique(sessionsOf(state).map(({ number }) => String(number))) &&
    sessionsOf(state).every(({ number }) => number <= state.sessionNumber),
  "one session or check has each folder": (state) => isUnique(workers(state).map(({ folder }) => folder)),
  "only mail that was given is archived": (state) =>
    sessionsOf(state).every(({ hibernate, given }) => (hibernate?.givenCount ?? 0) <= given.length),
  "main waits for something": ({ main }) => main.mode !== "waiting" || main.wakeAt !== null || main.condition !== null,
  "loops have names of their own": ({ loops }) => isUnique(loops.map(({ name }) => name)),
  "processes have marks of their own": (state) => isUnique(markedIn(state, "with jobs").map(({ mark }) => mark)),
  "writes have ids of their own": ({ pending }) => isUnique(pending.map(({ id }) => id)),
};

/** A person may have edited `timer.json`, so a step answers only for what held before it. */
export function checkInvariants(before: State, after: State): void {
  for (const [name, holds] of Object.entries(INVARIANTS)) {
    if (!holds(after) && holds(before)) throw new Error(`it is no longer true that ${name}`);
  }
}

function isUnique(values: string[]): boolean {
  return new Set(values).size === values.length;
}
