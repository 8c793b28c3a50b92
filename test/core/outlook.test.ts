import { expect, test } from "vitest";
import { Core, crashes, DAY, FAILED, HOUR, idles, staysRunning } from "../support/core.ts";

const sleeps = (core) => core.finish({ wakeAt: core.now + HOUR });
const completes = (core) => core.finish({ complete: true });
const both = (first, second) => (core) => {
  first(core);
  second(core);
};
const quota = (core) => core.fail("quota", core.now + 2 * DAY);
const forced = (core) => core.send({ type: "wake", force: true });
const waitsForFile = (core) => core.finish({ until: { kind: "file", text: "out/*.json", everyMs: HOUR } });
const dies = (core) => Object.assign(core, { isRunning: false });
const BREAKER = { settings: "circuit_breaker = 1" };
const ONE_A_DAY = { settings: "[limits]\nsessions_per_day = 1" };

test.each([
  ["a session", {}, staysRunning, "running", /Session 1 is running.*the chamber was started/, null],
  [
    "a session that hibernated",
    {},
    (core) => core.hibernate({ wakeAt: core.now + HOUR }),
    "running",
    /is exiting/,
    3600,
  ],
  [
    "a loop's setup",
    { loops: { a: 'run = "x"\nevery = 9\nsetup = "s"' }, check: staysRunning },
    idles,
    "running",
    /Loop a .* setup/,
    null,
  ],
  ["a wake", {}, sleeps, "hibernating", /until 2027-03-01T13:00:00\+00:00 \(in 1h\)/, 3600],
  ["idle", {}, idles, "hibernating", /until mail arrives/, null],
  ["a condition", { check: () => FAILED }, waitsForFile, "hibernating", /out\/\*\.json appears/, null],
  [
    "a loop's slot",
    { loops: { a: 'run = "x"\ncron = "0 15 * * *"' } },
    idles,
    "hibernating",
    /Loop a runs at .*15:00/,
    null,
  ],
  [
    "unwatched mail",
    { settings: "watch_inbox = false" },
    both(idles, (core) => core.mail()),
    "hibernating",
    /1 message waiting.*cryo wake/,
    null,
  ],
  ["a failure", {}, crashes, "backoff", /code 1.*next try is at .*12:00:05.*cryo wake/, 5],
  ["a quota", {}, quota, "held", /quota.*until 2027-03-03T12:01/, 172_860],
  ["a dead key", {}, (core) => core.fail("auth"), "held", /key.*cryo reload/, 3600],
  ["a limit", ONE_A_DAY, crashes, "held", /sessions_per_day.*2027-03-02T00:00.*--force/, 43_200],
  ["a limit and a longer rest", ONE_A_DAY, quota, "held", /quota/, 172_860],
  ["a wake that a limit will hold", ONE_A_DAY, sleeps, "hibernating", /sessions_per_day/, 43_200],
  ["a pause", {}, both(sleeps, (core) => core.send({ type: "pause" })), "paused", /cryo resume/, null],
  ["an abort", {}, (core) => core.send({ type: "abort", ending: "abort" }), "paused", /cryo resume/, null],
  ["a trip", BREAKER, crashes, "paused", /circuit breaker.*cryo resume/, null],
  [
    "a trip and a good forced session",
    BREAKER,
    both(both(crashes, forced), idles),
    "paused",
    /breaker.*cryo resume/,
    null,
  ],
  ["completion", {}, completes, "complete", /complete/, null],
  ["completion with no daemon", {}, both(completes, (core) => core.stop()), "complete", /cryo start/, null],
  ["a stop", {}, both(sleeps, (core) => core.stop()), "stopped", /not running.*cryo start/, 3600],
  ["a daemon that died", {}, both(sleeps, dies), "stopped", /died.*cryo start/, 3600],
])("the outlook after %s", (_, options, act, phase, reason, wakeInSeconds) => {
  const core = new Core({ ...options, agent: staysRunning });
  act(core);
  const nextWakeAt = wakeInSeconds && core.origin + wakeInSeconds * 1000;
  expect(core.outlook).toMatchObject({ phase, reason: expect.stringMatching(reason), nextWakeAt });
});

test("a complete plan whose daemon has left stays complete when mail comes, and names the mail", () => {
  const core = new Core({ agent: completes });
  core.stop();
  core.mail();
  expect(core.outlook).toMatchObject({ phase: "complete", reason: expect.stringMatching(/1 new message.*cryo start/) });
  core.send({ type: "wake", force: false });
  expect(core.outlook).toMatchObject({ phase: "stopped", reason: expect.stringMatching(/plan is complete, but/) });
});
