import type { World } from "./events.ts";
import { mainClaims } from "./main/claims.ts";
import { isBusy } from "./runs/slots.ts";
import type { View } from "./transaction.ts";
import { isOpen } from "./vocabulary.ts";

/** True when the plan is complete and nothing remains that could ever start a session. */
export function isFinished(view: View, world: World): boolean {
  const { state, settings } = view;
  return (
    state.main.mode === "complete" &&
    !isBusy(state) &&
    world.mail.settlesAt === null &&
    world.reminders !== null &&
    mainClaims(view, world).length === 0 &&
    settings.loops.every(({ name }) => state.loops.some((loop) => loop.name === name && loop.complete)) &&
    state.checks.length === 0 &&
    state.jobs.length === 0 &&
    !state.proposals.some(isOpen)
  );
}
