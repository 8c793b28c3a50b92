import type { Claim } from "../claim.ts";
import { healthHold } from "../health.ts";
import { isWorking } from "../runs/slots.ts";
import type { LoopSpec } from "../settings.ts";
import type { Loop } from "../state/loop.ts";
import type { RunRequest } from "../state/run.ts";
import type { State } from "../state/state.ts";
import { loopOf, runOf } from "../state/state.ts";
import { SECOND_MS } from "../time/duration.ts";
import type { View } from "../transaction.ts";
import { loopState, runRequest } from "./loop-state.ts";
import { loopSpecs } from "./specs.ts";

const COMMAND_GAP_MS = SECOND_MS;

/** At most one claim a loop: the next step of its run, or else its earliest trigger. */
export function loopClaims(view: View): Claim[] {
  return loopSpecs(view).flatMap((spec): Claim[] => {
    const loop = loopState(view, spec);
    const run = runOf(view.state, spec.name);
    const next = run ?? nextTrigger(view, spec, loop);
    if (!next || isWorking(view.state, spec.name)) return [];
    // `cryo loop run` is a person's word for one run, whatever the loop's health.
    const isFirstAttempt = !run || (run.retries === 0 && run.iteration === 1);
    const hold = next.trigger === "manual" && isFirstAttempt ? null : healthHold(loop.name, loop);
    if (loop.complete && next.trigger !== "manual") return [];
    const byPerson = next.byPerson ? "request" : null;
    const gapAt = spec.action.kind === "run" && loop.lastStartAt !== null ? loop.lastStartAt + COMMAND_GAP_MS : 0;
    const rank = run?.tried.length || run?.branchNumber === view.state.sessionNumber + 1 ? "first" : "turn";
    return [{ spec, trigger: next.trigger, dueAt: Math.max(next.dueAt, gapAt), rank, force: false, byPerson, hold }];
  });
}

export function nextTrigger({ state, now }: View, { trigger }: LoopSpec, loop: Loop): RunRequest | undefined {
  if (loop.request?.trigger === "manual") return loop.request;
  const triggers = [
    loop.request,
    loop.hookCalls[0] ? runRequest(Math.min(loop.hookCalls[0].receivedAt, now), "hook") : null,
    (trigger.kind === "every" || trigger.kind === "cron") && loop.slotAt !== null
      ? runRequest(loop.slotAt, trigger.kind)
      : null,
    trigger.kind === "continuous" ? runRequest(loop.restUntilAt ?? state.startedAt, "continuous") : null,
  ];
  return triggers.filter((request) => request !== null).sort((a, b) => a.dueAt - b.dueAt)[0];
}

/** Whether the claim would begin another run by its own trigger for a loop that has already had one under this daemon. */
export function hasHadItsRound(state: State, { spec, trigger }: Claim): boolean {
  const hasRun = !runOf(state, spec.name) && (loopOf(state, spec.name)?.restUntilAt ?? 0) > state.startedAt;
  return trigger === spec.trigger.kind && trigger !== "manual" && hasRun;
}
