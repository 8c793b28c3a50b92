import { hasCheck, recordCheck, startCheck } from "../checks.ts";
import type { CheckResult, EventOf } from "../events.ts";
import type { Loop } from "../state/loop.ts";
import type { Check } from "../state/run.ts";
import { runOf } from "../state/state.ts";
import { isDueOrSetTimer, type Transaction } from "../transaction.ts";
import { loopState, runRequest } from "./loop-state.ts";

/** A prompt lists no more than this many changed paths. */
export const MAX_CHANGES = 200;

/** Changes made while the loop is at work may be its own, so they are listed next time and start nothing. */
export function filesChanged({ state, now }: Transaction, { loop: name, paths }: EventOf<"files.changed">): void {
  const loop = state.loops.find((candidate) => candidate.name === name);
  if (!loop || paths.length === 0) return;
  loop.changes = mergePaths(loop.changes, paths);
  if (!runOf(state, name)) loop.request ??= runRequest(now, "watch");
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
