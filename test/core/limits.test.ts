import { describe, expect, test } from "vitest";
import { shareOfBudgets } from "../../src/core/policy/limits.ts";
import { Core, DAY, HOUR, idles, MINUTE, staysRunning, succeeds } from "../support/core.ts";

const USAGE = { tokens: { input: 600, output: 300, cached: 100 }, costUsd: 0.1 };
const spends = (core) => core.finish({ wakeAt: core.now + MINUTE }, { usage: USAGE });
const limited = (limit, options = {}) =>
  new Core({ settings: `stuck_after = 0\ntimezone = "Asia/Kolkata"\n[limits]\n${limit}`, agent: spends, ...options });

describe("each limit holds by the chamber's calendar, across restarts, with one alert", () => {
  test.each([
    ["sessions_per_hour = 3", 3, "2027-03-01T18:00+05:30"],
    ["sessions_per_day = 4", 4, "2027-03-02T00:00+05:30"],
    ["tokens_per_day = 2000", 2, "2027-03-02T00:00+05:30"],
    ["cost_per_day = 1", 10, "2027-03-02T00:00+05:30"],
    ["cost_per_month = 0.5", 5, "2027-04-01T00:00+05:30"],
  ])("%s", (limit, sessions, until) => {
    const core = limited(limit);
    core.advance(15 * MINUTE);
    core.boot();
    core.advance(Date.parse(until) - core.now - 1);
    expect(core.starts).toHaveLength(sessions);
    expect(core.alerts.filter(({ subject }) => !subject.startsWith("80%"))).toMatchObject([
      { body: expect.stringContaining(limit.split(" ")[0]) },
    ]);
    expect(core.outlook).toMatchObject({ phase: "held", nextWakeAt: Date.parse(until) });
    core.advance(1);
    expect(core.starts).toHaveLength(sessions + 1);
  });

  test("stop_at", () => {
    const core = limited('stop_at = "2027-03-01T17:32"');
    core.advance(40 * DAY);
    core.boot();
    core.mail();
    expect([core.starts.length, core.alerts.length, core.outlook.phase]).toEqual([2, 1, "held"]);
  });
});

test("a day on which the clocks go back has 25 hours", () => {
  const settings = 'timezone = "America/New_York"\n[limits]\nsessions_per_day = 1';
  const core = new Core({ at: "2027-11-07T00:00-04:00", settings, agent: spends });
  core.advance(26 * HOUR);
  expect(core.seconds()).toEqual([0, 25 * 3600]);
});

test("sessions_per_hour is 60 unless set, and holds only the source that used it up", () => {
  const loops = { busy: 'prompt = "x"\ncontinuous = true', calm: 'prompt = "x"\nevery = "20m"' };
  const core = new Core({ loops, agent: idles });
  core.advance(59 * MINUTE);
  core.mail();
  expect([core.seconds("busy").length, core.seconds("calm"), core.archive.length]).toEqual([60, [0, 1200, 2400], 1]);
});

test("a daily limit holds mail and agent loops, but no command loop", () => {
  const loops = { ask: 'prompt = "x"\nevery = "1h"', cmd: 'run = "x"\nevery = "1h"' };
  const core = limited("sessions_per_day = 1", { loops, agent: idles });
  core.mail();
  core.advance(HOUR);
  expect(core.starts.map(({ loop }) => loop)).toEqual(["main", "cmd", "cmd"]);
});

test("a forced wake runs one session regardless, and a raised limit frees the rest", () => {
  const core = limited("sessions_per_day = 1");
  core.send({ type: "wake", force: false });
  core.advance(MINUTE);
  core.send({ type: "wake", force: true });
  core.advance(9 * MINUTE);
  core.reload({ settings: "" });
  expect(core.seconds()).toEqual([0, 60, 600]);
});

test("command loops start at least a second apart", () => {
  const core = new Core({ hasPlan: false, loops: { cmd: 'run = "x"\ncontinuous = true' }, agent: succeeds });
  core.advance(1500);
  core.boot();
  core.advance(1500);
  expect(core.seconds("cmd")).toEqual([0, 1, 2, 3]);
});

test("a CLI's budget is what is left of the tighter cost limit", () => {
  expect(shareOfBudgets(limited("cost_per_day = 5\ncost_per_month = 1").view, null)).toBeCloseTo(0.9);
});

test.each([
  ["is estimated from the price, and marked", "price = { input = 1000, output = 2000 }", 1.3, true],
  ["stays unknown with no price", "", null, false],
])("a cost that isn't reported %s", (_, price, cost_usd, cost_estimated) => {
  const core = new Core({ settings: `[[providers]]\nname = "a"\n${price}`, agent: staysRunning });
  core.ask("usage", { usage: { ...USAGE, costUsd: null } });
  core.boot();
  expect(core.history).toMatchObject([{ tokens: USAGE.tokens, cost_usd, cost_estimated }]);
});
