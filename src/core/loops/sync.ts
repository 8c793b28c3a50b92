import { endProposal } from "../proposals.ts";
import type { Turn } from "../turn.ts";
import { haltLoop } from "./run.ts";
import { loopSpecs, stepName } from "./specs.ts";
import { standingOf } from "./standing.ts";

/** Makes the stored loops match the settings. One that is gone is stopped, and forgotten once it has cleaned up. */
export function syncLoops(turn: Turn): void {
  const { state } = turn;
  const specs = loopSpecs(turn);
  const isWanted = (name: string): boolean => specs.some((spec) => spec.name === name);
  const gone = state.loops.filter(({ name }) => !isWanted(name));
  for (const loop of gone) haltLoop(turn, loop, "The loop was removed.");
  state.loops = [...specs.map((spec) => standingOf(turn, spec)), ...gone.filter(({ run }) => run !== null)];

  for (const proposal of state.proposals) {
    if (proposal.status !== "approved" || isWanted(stepName(proposal.id, proposal.stepsDone))) continue;
    endProposal(turn, proposal, "failed", "Its approved copy is missing, and no other text may run.");
  }
}
