import type { LoopSpec } from "../settings.ts";
import { blankLoop, type Loop } from "../state/loop.ts";
import { type RunRequest, STAGES, type Stage } from "../state/run.ts";
import { runOf } from "../state/state.ts";
import { nextCronSlot } from "../time/cron.ts";
import { zoneKeyOf } from "../time/zone-key.ts";
import type { View } from "../transaction.ts";
import type { Trigger } from "../vocabulary.ts";
import { proposalOfStep } from "./specs.ts";

/** A loop's stored state, or the one that it would start with. A changed trigger starts a new schedule. */
export function loopState(view: View, spec: LoopSpec): Loop {
  const stored = view.state.loops.find(({ name }) => name === spec.name);
  const { trigger } = spec;
  const triggerKey = JSON.stringify(
    trigger.kind === "cron" ? { ...trigger, zone: trigger.zone ?? view.settings.zone } : trigger,
  );
  const zoneKey = trigger.kind === "cron" ? zoneKeyOf(trigger.zone ?? view.settings.zone) : "";
  if (stored?.triggerKey === triggerKey) {
    if (stored.zoneKey === zoneKey) return stored;
    // The machine has moved to another zone. A slot that came before it did is still owed.
    const isOwed = stored.slotAt !== null && stored.slotAt <= view.now;
    return { ...stored, zoneKey, slotAt: isOwed ? stored.slotAt : firstSlot(view, spec) };
  }
  return {
    ...(stored ?? newLoop(view, spec)),
    triggerKey,
    zoneKey,
    slotAt: firstSlot(view, spec),
    commit: null,
    fetch: null,
  };
}

/** The slot after the one being served. Slots that were missed collapse into that one. */
export function followingSlot({ now, settings }: View, { trigger }: LoopSpec, slotAt: number): number | null {
  if (trigger.kind === "cron") return nextCronSlot(trigger.line, now, trigger.zone ?? settings.zone);
  if (trigger.kind !== "every") return null;
  return slotAt + (Math.floor((now - slotAt) / trigger.everyMs) + 1) * trigger.everyMs;
}

export function runRequest(dueAt: number, trigger: Trigger, context: string | null = null): RunRequest {
  return { dueAt, trigger, context, chain: { loops: [], laps: 0 } };
}

function firstSlot(view: View, spec: LoopSpec): number | null {
  return spec.trigger.kind === "every" ? view.now : followingSlot(view, spec, view.now);
}

function newLoop({ state, now }: View, { name }: LoopSpec): Loop {
  const proposal = proposalOfStep(state, name);
  return {
    ...blankLoop(name),
    ...(proposal && { request: runRequest(now, "proposal"), pausedBy: proposal.pausedBy }),
  };
}

export function stagesOf(spec: LoopSpec): Stage[] {
  const has: Record<Stage, boolean> = {
    queue: spec.maxOpenPrs > 0,
    when: spec.when !== null,
    prepare: spec.worktree || spec.setup !== null,
    session: true,
    validate: spec.validate !== null,
    publish: spec.publish !== null,
    cleanup: false,
  };
  return STAGES.filter((stage) => has[stage]);
}

/** The stage that the loop's run has reached, or that its next run begins with. */
export function nextStage(view: View, spec: LoopSpec): Stage {
  return runOf(view.state, spec.name)?.stage ?? stagesOf(spec)[0] ?? "session";
}
