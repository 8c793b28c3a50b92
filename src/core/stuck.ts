import { healthHold } from "./health.ts";
import { proposalOfStep } from "./loops/specs.ts";
import type { Health } from "./state/loop.ts";
import type { State } from "./state/state.ts";
import { plural } from "./text.ts";
import { MAIN } from "./vocabulary.ts";

export function isStuck({ stall }: Health): boolean {
  return stall?.isStuck ?? false;
}

export function stuckSummaries(health: Health): string[] {
  return isStuck(health) ? (health.stall?.summaries ?? []) : [];
}

export function describeStuck(state: State, loop: string, health: Health): string {
  const who = loop === MAIN ? "The agent" : `Loop ${loop}`;
  const next =
    health.pausedBy === "stuck"
      ? healthHold(loop, health)?.reason
      : "Its next prompt tells it to change course or ask.";
  return `${who} has made no progress in ${plural(health.stall?.sessions ?? 0, "session")} in a row. ${adviceFor(state, loop)} ${next}`;
}

function adviceFor(state: State, loop: string): string {
  if (loop === MAIN) return 'Steer it with `cryo send "…"`, or change the plan.';
  const id = proposalOfStep(state, loop)?.id;
  // A step's text was fixed by its approval, so no edit or reload reaches it.
  return id
    ? `It is a step of proposal ${id}, which \`cryo reject ${id}\` stops.`
    : "Change its prompt and run `cryo reload`.";
}
