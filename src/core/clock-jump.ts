import type { Turn } from "./turn.ts";

/**
 * Wakes and slots follow the wall clock, but a delay is a length of time. When the clock is set back,
 * each delay that seems to start in the future is moved to start now, so that it doesn't grow by the jump.
 */
export function followClockBack({ state, now }: Turn): void {
  const { main } = state;
  state.startedAt = Math.min(state.startedAt, now);
  if (main.sinceAt > now) {
    if (main.wakeAt === main.sinceAt) main.wakeAt = now;
    main.sinceAt = now;
  }
  if (main.request) main.request.askedAt = Math.min(main.request.askedAt, now);
  if (main.retry && main.retry.failedAt > now) {
    main.retry.dueAt -= main.retry.failedAt - now;
    main.retry.failedAt = now;
  }
  if (main.condition?.metAt) main.condition.metAt = Math.min(main.condition.metAt, now);
  for (const check of [main.condition?.check, ...state.loops.map((loop) => loop.check)]) {
    if (check) check.checkedAt = Math.min(check.checkedAt, now);
  }
  for (const loop of state.loops) {
    if (loop.lastStartAt === null || loop.lastStartAt <= now) continue;
    const jumpMs = loop.lastStartAt - now;
    loop.lastStartAt = now;
    if (loop.restUntilAt !== null) loop.restUntilAt -= jumpMs;
    if (loop.run) loop.run.dueAt -= jumpMs;
  }
}
