import { findSession } from "../../../src/core/state/state.ts";

/** What `timer.json` must hold before each effect that starts a process, so that the next daemon can find it. */
const IS_SAVED = {
  "session.spawn": (state, { session }) => findSession(state, session) !== null,
  "session.release": (state, { session }) => Boolean(findSession(state, session)?.process),
  "check.start": ({ checks }, { check }) => checks.some(({ mark }) => mark === check.mark),
  "job.spawn": ({ jobs }, { job }) => jobs.some(({ id }) => id === job.id),
  "job.release": ({ jobs }, { job }) => jobs.some(({ id, process }) => id === job.id && process !== null),
};

export function noEffectBeforeSave({ disk }, check) {
  return {
    performed: (effect) =>
      check(IS_SAVED[effect.type]?.(disk.state, effect) ?? true, `${effect.type} came before its state was on disk`),
  };
}
