import { post } from "../alerts.ts";
import { endProposal } from "../proposals.ts";
import { haltLoop } from "../runs/run.ts";
import type { Loop } from "../state/loop.ts";
import { runOf } from "../state/state.ts";
import type { Transaction } from "../transaction.ts";
import { loopState } from "./loop-state.ts";
import { loopSpecs, stepName } from "./specs.ts";

/** Makes the stored loops match the settings. One that is gone is stopped, and forgotten once it has cleaned up. */
export function syncLoops(tx: Transaction): void {
  const { state } = tx;
  const specs = loopSpecs(tx);
  const isWanted = (name: string): boolean => specs.some((spec) => spec.name === name);
  const gone = state.loops.filter(({ name }) => !isWanted(name));
  for (const loop of gone) {
    haltLoop(tx, loop.name, "The loop was removed.");
    dropHookCalls(tx, loop);
  }
  state.loops = [...specs.map((spec) => loopState(tx, spec)), ...gone.filter(({ name }) => runOf(state, name))];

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
