import { loopSpecs } from "./loops/specs.ts";
import { followingSlot } from "./loops/triggers.ts";
import { KEY_REST_MS } from "./policy/providers.ts";
import type { LoopSpec } from "./settings.ts";
import { backoffMs } from "./settings.ts";
import type { Loop } from "./state/loop.ts";
import { runOf } from "./state/state.ts";
import { landPollMs } from "./tasks/stages.ts";
import { nextCronSlot } from "./time/cron.ts";
import { DAY_MS, MINUTE_MS, SECOND_MS } from "./time/duration.ts";
import type { Transaction } from "./transaction.ts";

/** A clock that goes back by more than this was wrong, and the slots that it chose are chosen again. */
const CORRECTION_MS = DAY_MS;

/**
 * Wakes and slots follow the wall clock, but a delay is a length of time. When the clock is set back,
 * each delay that seems to start in the future is moved to start now, so that it doesn't grow by the jump.
 */
export function followClockBack(tx: Transaction): void {
  const { state, settings, now } = tx;
  const { main, report } = state;
  state.startedAt = Math.min(state.startedAt, now);
  if (main.sinceAt > now) {
    if (main.wakeAt === main.sinceAt) main.wakeAt = now;
    main.sinceAt = now;
  }
  if (main.request) main.request.askedAt = Math.min(main.request.askedAt, now);
  for (const run of state.runs) {
    const waitMs = run.stage === "land" ? landPollMs(state) : 0;
    if (!run.setback && run.stage !== "queue") run.dueAt = Math.min(run.dueAt, now + waitMs);
    if (!run.setback || run.setback.failedAt <= now) continue;
    run.dueAt -= run.setback.failedAt - now;
    run.setback.failedAt = now;
  }
  if (main.condition?.metAt) main.condition.metAt = Math.min(main.condition.metAt, now);
  for (const check of [
    main.condition?.check,
    state.backlog.base,
    ...state.loops.flatMap((loop) => [loop.fetch, loop.check]),
  ]) {
    if (check) check.checkedAt = Math.min(check.checkedAt, now);
  }
  for (const rest of state.providers.rests) {
    if (rest.cause !== "quota") rest.untilAt = Math.min(rest.untilAt, now + KEY_REST_MS);
  }
  if ((report.dueAt ?? 0) > now + settings.report.intervalMs + CORRECTION_MS) {
    Object.assign(report, { schedule: "", lastAt: null });
  }
  for (const spec of loopSpecs(tx)) {
    const loop = state.loops.find(({ name }) => name === spec.name);
    if (loop) shortenDelays(tx, spec, loop);
    if (loop?.slotAt && isFarAhead(tx, spec, loop.slotAt)) loop.slotAt = followingSlot(tx, spec, loop.slotAt);
  }
}

function shortenDelays({ now, settings, state }: Transaction, { retryDelayMs }: LoopSpec, loop: Loop): void {
  const { request } = loop;
  const run = runOf(state, loop.name);
  if (run?.stage === "queue") run.dueAt = Math.min(run.dueAt, now + MINUTE_MS);
  loop.lastStartAt &&= Math.min(loop.lastStartAt, now);
  const longestRestMs = Math.max(retryDelayMs, SECOND_MS);
  loop.restUntilAt &&= Math.min(loop.restUntilAt, now + longestRestMs);
  if (!request) return;
  const { trigger, chain } = request;
  const lapMs = chain.laps > 0 ? backoffMs(chain.laps, settings.backoff) : 0;
  request.dueAt = Math.min(request.dueAt, now + (trigger === "proposal" ? longestRestMs : lapMs));
}

/** A small step back leaves the next slot alone, so that the last one isn't served twice. */
function isFarAhead({ now, settings }: Transaction, { trigger }: LoopSpec, slotAt: number): boolean {
  if (trigger.kind === "every") return slotAt > now + 2 * trigger.everyMs;
  if (trigger.kind !== "cron" || slotAt <= now + CORRECTION_MS) return false;
  return slotAt > (nextCronSlot(trigger.line, now + CORRECTION_MS, trigger.zone ?? settings.zone) ?? slotAt);
}
