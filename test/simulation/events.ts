import { unseenEnd } from "../../src/core/sessions/end.ts";
import { NO_OVERRIDES } from "../../src/core/state/state.ts";
import { isByPerson } from "./inbox.ts";

// The events that the shell builds. A new field needs its plain value here, and nowhere else in the simulation.

export const daemonStarted = (nonce, mode) => ({
  type: "daemon.started",
  pid: 1,
  nonce,
  byTick: mode === "tick",
  overrides: NO_OVERRIDES,
});

export const settingsLoaded = () => ({ type: "settings.loaded", overrides: NO_OVERRIDES });

export const sessionSpawned = ({ number }, process, given) => ({
  type: "session.spawned",
  session: number,
  process,
  ...delivery(given),
});

export const mailAcknowledged = ({ number }, given) => ({
  type: "session.acknowledged",
  session: number,
  ...delivery(given),
});

function delivery(given) {
  const name = given.at(-1)?.name;
  return {
    given,
    exchanges: [],
    answering: name ? { name, subject: "Mail", byPerson: isByPerson(name) } : null,
  };
}

export const sessionEnded = ({ number }, ending, seen = {}) => ({
  type: "session.ended",
  session: number,
  end: { ...unseenEnd(ending), ...seen },
});

export const checkEnded = ({ mark }, ok, seen = {}) => ({
  type: "check.ended",
  mark,
  result: { ok, exitCode: ok ? 0 : 1, output: "output", broken: false, ...seen },
});

export const jobSpawned = ({ id }, process) => ({ type: "job.spawned", id, process });

export const jobEnded = ({ id }, exitCode) => ({ type: "job.ended", id, exitCode, output: "" });
