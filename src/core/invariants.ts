import { takesFolder } from "./checks.ts";
import type { State } from "./state/state.ts";
import { MAIN } from "./vocabulary.ts";

/** What is true of every state that the rules make. */
const INVARIANTS: Record<string, (state: State) => boolean> = {
  "the running session is the latest": ({ session, sessionNumber }) => !session || session.number === sessionNumber,
  "a loop's session belongs to its run": ({ session, loops }) =>
    !session || session.loop === MAIN || loops.some(({ name, run }) => name === session.loop && run !== null),
  "one session or check has the folder": ({ session, checks }) =>
    (session ? 1 : 0) + checks.filter(takesFolder).length <= 1,
  "only mail that was given is archived": ({ session }) =>
    !session?.hibernate || session.hibernate.givenCount <= session.given.length,
  "main waits for something": ({ main }) => main.mode !== "waiting" || main.wakeAt !== null || main.condition !== null,
  "loops have names of their own": ({ loops }) => isUnique(loops.map(({ name }) => name)),
  "processes have marks of their own": ({ session, checks, jobs }) =>
    isUnique([session ?? [], checks, jobs].flat().map(({ mark }) => mark)),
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
