import { type Alert, forgetNotice, noticeOnce, raiseAlert } from "./alerts.ts";
import type { Hold } from "./claim.ts";
import { findSpec } from "./loops/specs.ts";
import { wordsFor } from "./presenter.ts";
import type { Health, Loop, Main } from "./state/loop.ts";
import type { Run } from "./state/run.ts";
import type { State } from "./state/state.ts";
import { loopOf, runOf } from "./state/state.ts";
import { plural } from "./text.ts";
import type { Transaction } from "./transaction.ts";
import { type Cause, MAIN } from "./vocabulary.ts";
/** A failed session of main, or a failed run of a declared loop. */
export interface LoopFailure {
  loop: string;
  /** Null when the agent itself gave up. */
  cause: Cause | null;
  detail: string;
}

/** Undefined for a loop that has been removed. */
export function healthOf(state: State, loop: string): Main | Loop | undefined {
  return loop === MAIN ? state.main : loopOf(state, loop);
}

export function pauseLoop(health: Health, by: NonNullable<Health["pausedBy"]>): void {
  if (health.pausedBy !== "person") health.pausedBy = by;
}

/** Returns whether it had tripped. */
export function resumeLoop(health: Health): boolean {
  const wasTripped = health.tripped;
  Object.assign(health, { pausedBy: null, tripped: false });
  if (wasTripped) health.consecutiveFailures = 0;
  return wasTripped;
}

export function countSuccess(tx: Transaction, loop: string): void {
  const health = healthOf(tx.state, loop);
  if (health) health.consecutiveFailures = 0;
  forgetNotice(tx, failingKey(loop));
}

/** The circuit breaker. A lost network is nobody's failure, and never trips it. Returns whether it tripped now. */
export function countFailure(tx: Transaction, { loop, cause, detail }: LoopFailure): boolean {
  const health = healthOf(tx.state, loop);
  if (!health || cause === "network") return false;
  health.consecutiveFailures += 1;
  const limit = findSpec(tx, loop)?.circuitBreaker ?? 0;
  if (limit === 0 || health.consecutiveFailures < limit || health.tripped) return false;
  health.tripped = true;
  const { tripped, unit, resume } = wordsFor(loop);
  const stopped = `${plural(health.consecutiveFailures, unit)} in a row failed, so it is stopped until you run ${resume}.`;
  raiseAlert(tx, {
    subject: tripped,
    body: `${stopped}${loop === MAIN ? " Mail waits." : ""}\n\nThe last one: ${detail}`,
    action: "circuit_breaker",
  });
  return true;
}

/** One alert for a row of failures that no breaker will stop. It is quiet until the loop next succeeds. */
export function alertFailing(tx: Transaction, loop: string, alert: Alert): void {
  noticeOnce(tx, { key: failingKey(loop) }, alert);
}

export function healthHold(loop: string, { tripped, pausedBy, consecutiveFailures }: Health): Hold | null {
  if (tripped) return { kind: "tripped", loop, failures: consecutiveFailures, untilAt: null };
  return pausedBy && { kind: "paused", loop, isStuck: pausedBy === "stuck", untilAt: null };
}

function failingKey(loop: string): string {
  return loop === MAIN ? "retries" : `failing:${loop}`;
}

/** Sessions in a row that failed, by a crash or by the agent's own word. */
export function failuresOfMain(state: State): number {
  const run = runOf(state, MAIN);
  return Math.max(run?.setback ? run.retries : 0, state.main.consecutiveFailures);
}

/** Set while main's last session has to be tried again. */
export function retryOf(state: State): (NonNullable<Run["setback"]> & Pick<Run, "dueAt" | "feedback">) | null {
  const run = runOf(state, MAIN);
  return run?.setback && run.stage === "session" ? { ...run.setback, dueAt: run.dueAt, feedback: run.feedback } : null;
}
