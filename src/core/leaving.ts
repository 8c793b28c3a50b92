import type { World } from "./events.ts";
import { mainClaims } from "./main/claims.ts";
import { awaitedCondition } from "./main/condition.ts";
import { repeats } from "./main/reminders.ts";
import { isBusy } from "./runs/slots.ts";
import type { View } from "./transaction.ts";
import { isOpen } from "./vocabulary.ts";

/** True when the plan is complete and nothing remains that could ever start a session. */
export function isFinished(view: View, world: World): boolean {
  const { state, settings } = view;
  return (
    state.main.mode === "complete" &&
    settings.tasks === null &&
    !isBusy(state) &&
    world.mail.settlesAt === null &&
    world.reminders?.every((todo) => !todo.say && !repeats(todo)) === true &&
    mainClaims(view, world).length === 0 &&
    settings.loops.every(({ name }) => state.loops.some((loop) => loop.name === name && loop.complete)) &&
    state.checks.length === 0 &&
    state.jobs.length === 0 &&
    !state.proposals.some(isOpen)
  );
}

/** What the chamber's own work needs a process for, though no session runs. */
export function residentFor({ state, settings }: View): string | null {
  const watching = settings.loops.find(({ trigger }) => trigger.kind === "watch");
  if (state.jobs.length > 0) return `job ${state.jobs[0]?.id} is running`;
  if (watching) return `loop ${watching.name} watches files`;
  return awaitedCondition(state)?.kind === "file" ? "the agent waits for a file" : null;
}

/**
 * When a daemon that a service manager can start again may exit: once it has had nothing to do for `idleExitMs`, if no
 * deadline lies within as long again. Null while it must stay. `timerAt` is the earliest deadline of any kind.
 */
export function idleExitAt(
  view: View,
  { mail }: World,
  { idleExitMs, idleSinceAt, timerAt }: { idleExitMs: number; idleSinceAt: number; timerAt: number | null },
): number | null {
  const { state, now } = view;
  if (idleExitMs === 0 || isBusy(state) || state.checks.length > 0 || mail.settlesAt !== null || residentFor(view))
    return null;
  const exitAt = Math.max(now, Math.min(idleSinceAt, now) + idleExitMs);
  return timerAt === null || timerAt > exitAt + idleExitMs ? exitAt : null;
}
