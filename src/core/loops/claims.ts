import type { Claim } from "../claim.ts";
import { healthHold } from "../health.ts";
import type { LoopSpec } from "../settings.ts";
import type { Loop, RunRequest } from "../state/loop.ts";
import type { State } from "../state/state.ts";
import { SECOND_MS } from "../time/duration.ts";
import type { View } from "../transaction.ts";
import { loopState, runRequest } from "./loop-state.ts";
import { loopSpecs } from "./specs.ts";

const COMMAND_GAP_MS = SECOND_MS;

/** At most one claim a loop: the next step of its run, or else its earliest trigger. */
export function loopClaims(view: View): Claim[] {
  return loopSpecs(view).flatMap((spec): Claim[] => {
    const loop = loopState(view, spec);
    const next = loop.run ?? nextTrigger(view, spec, loop);
    if (!next || isWorking(view.state, loop)) return [];
    // `cryo loop run` is a person's word for one run, whatever the loop's health.
    const isFirstAttempt = !loop.run || (loop.run.retries === 0 && loop.run.iteration === 1);
    const hold = next.trigger === "manual" && isFirstAttempt ? null : healthHold(loop.name, loop);
    if (loop.complete && next.trigger !== "manual") return [];
    const byPerson = next.byPerson ? "request" : null;
    const gapAt = spec.action.kind === "run" && loop.lastStartAt !== null ? loop.lastStartAt + COMMAND_GAP_MS : 0;
    const { sessionNumber, providers } = view.state;
    // As for main, another's success in the middle of a round of rotation would restart it, and no failure would count.
    const isInRound = loop.run?.session === sessionNumber && providers.tried.length > 0;
    const rank = isInRound || loop.run?.branchNumber === sessionNumber + 1 ? "first" : "turn";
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
export function hasHadItsRound({ loops, startedAt }: State, { spec, trigger }: Claim): boolean {
  const loop = loops.find(({ name }) => name === spec?.name);
  return (
    trigger === spec?.trigger.kind && trigger !== "manual" && loop?.run === null && (loop.restUntilAt ?? 0) > startedAt
  );
}

/** Its session or one of its commands is running, or only needs starting. */
export function isWorking({ session, checks }: State, { name, run }: Loop): boolean {
  return (
    session?.loop === name ||
    checks.some((check) => check.loop === name && check.kind !== "fetch") ||
    run?.stage === "validate" ||
    run?.stage === "publish" ||
    run?.stage === "cleanup"
  );
}
