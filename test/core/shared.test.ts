import { expect, test } from "vitest";
import { idleExitAt } from "../../src/core/leaving.ts";
import { NOTHING_SHARED } from "../../src/core/shared.ts";
import { Core, DAY, HOUR, MINUTE, staysRunning, succeeds } from "../support/core.ts";

const limits = (set) => ({ ...NOTHING_SHARED.limits, ...set });

test("the cost of all chambers holds this one until midnight", () => {
  const core = new Core({ shared: { limits: limits({ costPerDay: 5 }), days: [{ day: "2027-03-01", costUsd: 5 }] } });
  core.advance(DAY);
  expect([core.seconds(), core.alerts[0].body]).toEqual([[12 * 3600], expect.stringContaining("of all chambers")]);
});

test.each([
  ["quota", [0, 3600]],
  ["auth", [0, 0]],
])("another chamber's rest for %s holds the same account, and a person's wake lifts only a key's", (cause, seconds) => {
  const core = new Core({ settings: 'agent = "claude"' });
  core.settings.providers[0].account = "max";
  core.shared.rests = [{ account: "max", program: "claude", cause, untilAt: core.now + HOUR }];
  core.mail();
  expect(core.outlook.phase).toBe("held");
  core.send({ type: "wake", force: false });
  core.advance(DAY);
  expect(core.seconds()).toEqual(seconds);
});

test("with no place, an agent waits and asks for one, even when forced, and a command runs", () => {
  const shared = { limits: limits({ parallelSessions: 2 }), hasPlace: false };
  const core = new Core({ shared, loops: { job: 'run = "x"\nevery = "1d"' }, agent: succeeds });
  core.send({ type: "wake", force: true });
  expect([core.starts.map(({ loop }) => loop), core.effects.at(-1), core.outlook.phase]).toEqual([
    ["job"],
    { type: "place.wanted" },
    "held",
  ]);
  Object.assign(core, { agent: staysRunning, shared: { ...core.shared, hasPlace: true } });
  core.look();
  expect(core.starts).toHaveLength(2);
});

test.each([
  ["no deadline", { idle: true }, 10 * MINUTE],
  ["a far wake", { wakeAt: Date.parse("2027-03-02") }, 10 * MINUTE],
  ["a near wake", { wakeAt: Date.parse("2027-03-01T12:15Z") }, null],
  ["a file to watch", { until: { kind: "file", text: "x", everyMs: DAY } }, null],
])("with %s, an idle daemon may exit after %j", (_, choice, afterMs) => {
  const core = new Core({
    agent: (core) => core.finish(choice),
    check: () => ({ ok: false, exitCode: 1, output: "", broken: false }),
  });
  const times = { idleExitMs: 10 * MINUTE, idleSinceAt: core.now, timerAt: core.timerAt };
  expect(idleExitAt(core.view, core.world, times)).toBe(afterMs && core.now + afterMs);
});
