import { describe, expect, test } from "vitest";
import { costOf, storedCost } from "../../src/core/cost.ts";
import { spentIn } from "../../src/core/policy/spend.ts";
import { NOTHING_SHARED, stakeOf } from "../../src/core/shared.ts";
import { Core, DAY, MINUTE, SECOND, staysRunning } from "../support/core.ts";

const tokens = (input, cached = null) => ({ input, output: null, cached });
const spends = (costUsd) => ({ usage: { tokens: tokens(null), costUsd } });
const stake = (reservedUsd, warnings = []) => ({ reservedUsd, warnings });
const sharing = (stakes, spentUsd = 0) => ({
  limits: { ...NOTHING_SHARED.limits, costPerDay: 10 },
  days: [{ day: "2027-03-01", costUsd: spentUsd }],
  stakes,
});

describe("a cost that nobody reported", () => {
  test("marks the totals that lack it or estimate it, though a shell command's does not", () => {
    const loops = { sweep: 'run = "true"' };
    const core = new Core({ settings: 'agent = "claude"', loops, agent: staysRunning });
    const total = () => storedCost(spentIn(core.state.spend, "month", core.now, core.settings.zone));
    core.finish({ idle: true }, spends(1));
    core.control("sweep", "run");
    core.exit({ exitCode: 0 });
    expect([core.history.length, costOf(total())]).toEqual([2, "$1.00"]);
    core.mail();
    core.finish({ idle: true });
    expect(costOf(total())).toBe("at least $1.00");
    core.mail();
    core.finish({ idle: true }, { ...spends(0.5), usageIsPartial: true, unpriced: tokens(100_000) });
    expect([costOf(total(), "column"), total().cost_missing]).toEqual(["≥~$2.00", 2]);
  });

  test("is estimated for a session that was ended before its result, and holds the next", () => {
    const timesOut = (core) =>
      core.exit({
        exitCode: null,
        ending: "timeout",
        usage: { tokens: tokens(600_000), costUsd: null },
        unpriced: tokens(600_000),
      });
    const core = new Core({ settings: 'agent = "claude"\nlimits.cost_per_day = 5', agent: timesOut });
    core.advance(DAY / 4);
    expect(core.starts.map(({ reservedUsd }) => reservedUsd)).toEqual([5, 2]);
    expect(core.history).toMatchObject([1, 2].map(() => ({ cost_usd: 3, cost_estimated: true })));
  });

  test("is added for a last turn that had no result, and is not charged again with the next totals", () => {
    const core = new Core({ settings: 'agent = "claude"', agent: staysRunning });
    const usage = { tokens: tokens(300_000), costUsd: 1 };
    core.finish({ idle: true }, { conversation: "c", usage, totals: usage, unpriced: tokens(200_000) });
    core.mail();
    core.finish({ idle: true }, { conversation: "c", totals: { tokens: tokens(400_000), costUsd: 2.5 } });
    expect(core.history.map(({ cost_usd }) => cost_usd)).toEqual([2, 0.5]);
  });

  test.each([
    ["", null],
    ["limits.cost_per_day = 50", 5.5],
    ["limits.cost_per_day = 50\nprovider.price = { input = 0, output = 0 }", 0],
  ])("of a CLI that knows no prices, with %j, is %s", (settings, cost) => {
    const core = new Core({ settings: `agent = "codex"\n${settings}`, agent: staysRunning });
    core.finish({ idle: true }, { usage: { tokens: tokens(1e6, 1e6), costUsd: null } });
    expect(core.history[0].cost_usd).toBe(cost);
  });
});

describe("a script that reports as it goes", () => {
  const script = () => new Core({ settings: 'agent = "./a.sh"\nlimits.cost_per_day = 2.5', agent: staysRunning });

  test("is ended when it reports more past the limit", () => {
    const core = script();
    for (let reports = 0; reports < 8 && core.history.length === 0; reports += 1) core.ask("usage", spends(1));
    expect(core.history).toMatchObject([{ cause: "budget", cost_usd: 4 }]);
  });

  test.each([
    [true, "ok"],
    [false, "failed"],
  ])("has five seconds to hibernate after the report that passes it: %s", (hibernates, outcome) => {
    const core = script();
    core.ask("usage", spends(3));
    core.advance(4 * SECOND);
    if (hibernates) core.hibernate({ idle: true });
    core.advance(2 * SECOND);
    if (hibernates) core.exit();
    expect(core.history).toMatchObject([{ outcome, cost_usd: 3 }]);
  });
});

describe("under a shared limit of $10", () => {
  test.each([
    ["alone", [], 0, 10],
    ["alone, with $4 spent", [], 4, 6],
    ["beside an idle chamber", [stake(0)], 0, 5],
    ["beside many", Array(20).fill(stake(0)), 0, 2.5],
    ["beside one that has reserved $6", [stake(6)], 2, 1],
    ["with little left", [stake(9.75), stake(0)], 0, 0.25],
  ])("a session reserves its share %s", (_, stakes, spentUsd, reservedUsd) => {
    const core = new Core({ shared: sharing(stakes, spentUsd), agent: staysRunning });
    expect(stakeOf(core.state).reservedUsd).toBe(reservedUsd);
    core.finish({ idle: true }, spends(0.1));
    expect([stakeOf(core.state).reservedUsd, core.sharedUsd]).toEqual([0, 0.1]);
  });

  test("work waits while the rest is reserved, says so, and starts once some is given back", () => {
    const core = new Core({ shared: sharing([stake(7)], 3) });
    core.advance(MINUTE);
    expect([core.starts, core.outlook.reason]).toEqual([[], expect.stringContaining("reserved")]);
    core.shared.stakes = [stake(0)];
    core.advance(2 * SECOND);
    expect(core.starts).toHaveLength(1);
  });

  test("a session that has spent its share goes on with another, and no retry", () => {
    const core = new Core({ settings: 'agent = "claude"', shared: sharing([stake(0)]), agent: staysRunning });
    core.exit({ exitCode: 1, failure: { cause: "budget", message: "Capped.", resetAt: null }, ...spends(5) });
    expect([core.seconds(), core.retries]).toEqual([[0, 0], 0]);
  });

  test("only the first chamber warns at 80%", () => {
    const first = new Core({ shared: sharing([], 8.5) });
    const second = new Core({ shared: sharing([stakeOf(first.state)], 8.5) });
    expect([first.alerts.length, second.alerts.length]).toEqual([1, 0]);
  });
});

test("shared limits that can't be read hold every agent, with one alert, and no command", () => {
  const loops = { job: 'run = "x"\nevery = "1d"' };
  const core = new Core({ shared: { problem: "config.toml: a mistake." }, loops, agent: (core) => core.exit() });
  core.mail();
  core.advance(DAY / 2);
  expect([core.starts.map(({ loop }) => loop), core.alerts.length]).toEqual([["job"], 1]);
  expect(core.outlook.reason).toContain("config.toml: a mistake.");
});
