import { hasCheck, recordCheck, startCheck } from "../checks.ts";
import type { Claim } from "../claim.ts";
import type { CheckResult, EventOf } from "../events.ts";
import { healthHold } from "../health.ts";
import { isWorking } from "../runs/slots.ts";
import type { LoopSpec } from "../settings.ts";
import { blankLoop, type Loop } from "../state/loop.ts";
import type { Check, Run } from "../state/run.ts";
import { type RunRequest, STAGES, type Stage } from "../state/run.ts";
import type { State } from "../state/state.ts";
import { loopOf, runOf } from "../state/state.ts";
import { nextCronSlot } from "../time/cron.ts";
import { SECOND_MS } from "../time/duration.ts";
import { zoneKeyOf } from "../time/zone-key.ts";
import type { View } from "../transaction.ts";
import { isDueOrSetTimer, type Transaction } from "../transaction.ts";
import { isUntrustedCall } from "../trust.ts";
import type { Trigger } from "../vocabulary.ts";
import { loopSpecs, proposalOfStep } from "./specs.ts";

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
    prepare: spec.action.kind === "task" || spec.worktree || spec.setup !== null,
    session: true,
    validate: spec.validate !== null,
    review: false,
    approve: false,
    land: false,
    publish: spec.publish !== null,
    cleanup: false,
  };
  return STAGES.filter((stage) => has[stage]);
}

/** The stage that the loop's run has reached, or that its next run begins with. */
export function nextStage(view: View, spec: LoopSpec): Stage {
  return runOf(view.state, spec.name)?.stage ?? stagesOf(spec)[0] ?? "session";
}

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
    const call = run ? run.hookCall : next.trigger === "hook" ? loop.hookCalls[0] : null;
    const untrusted = isUntrustedCall(view.settings, spec, call);
    return [
      {
        spec,
        untrusted,
        trigger: next.trigger,
        dueAt: Math.max(next.dueAt, gapAt),
        rank,
        force: false,
        byPerson,
        hold,
      },
    ];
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

/** A prompt lists no more than this many changed paths. */
export const MAX_CHANGES = 200;

/** Changes made while the loop is at work may be its own, so they are listed next time and start nothing. */
export function filesChanged({ state, now }: Transaction, { loop: name, paths }: EventOf<"files.changed">): void {
  const loop = state.loops.find((candidate) => candidate.name === name);
  if (!loop || paths.length === 0) return;
  loop.changes = mergePaths(loop.changes, paths);
  if (!runOf(state, name)) loop.request ??= runRequest(now, "watch");
}

const EDITED_MEANWHILE = "Someone else seems to have changed watched files during the last run.";

/** A script that the session ran looks like someone else too, so the run that this starts never starts another. */
export function followOthersEdits({ now }: View, loop: Loop, run: Run, byOthers: string[]): void {
  if (run.context !== EDITED_MEANWHILE && byOthers.some((path) => loop.changes.includes(path)))
    loop.request ??= runRequest(now, "watch", EDITED_MEANWHILE);
}

export function pollGit(tx: Transaction): void {
  const { state, settings } = tx;
  for (const spec of settings.loops) {
    if (spec.trigger.kind !== "git") continue;
    const loop = loopState(tx, spec);
    if (state.paused || loop.pausedBy || loop.tripped || loop.complete || hasCheck(state, loop.name, "fetch")) continue;
    if (loop.fetch === null || isDueOrSetTimer(tx, loop.fetch.checkedAt + spec.trigger.everyMs))
      startCheck(tx, loop.name, "fetch");
  }
}

/** The first fetch only notes where the ref is. The request that a later one makes is stored, so its commit counts as handled. */
export function fetchEnded(tx: Transaction, loop: Loop, check: Check, result: CheckResult): void {
  loop.fetch = recordCheck(tx, check, loop.fetch, result);
  if (!result.git) return;
  const { commit, paths } = result.git;
  if (loop.commit !== null && paths.length > 0) {
    loop.changes = mergePaths(loop.changes, paths);
    loop.request ??= runRequest(tx.now, "git", `The ref has moved on from commit ${loop.commit}.`);
  }
  loop.commit = commit;
}

export function mergePaths(known: string[], more: string[]): string[] {
  return [...new Set([...known, ...more])].slice(0, MAX_CHANGES);
}
