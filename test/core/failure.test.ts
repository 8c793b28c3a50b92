import { describe, expect, test } from "vitest";
import { Core, crashes, DAY, HOUR, idles, MINUTE, SECOND, staysRunning, succeeds } from "../support/core.ts";

const gaps = (times) => times.slice(1).map((time, index) => time - times[index]);

describe("backoff", () => {
  test("doubles to the cap, with one alert, and retries go on", () => {
    const core = new Core({ agent: crashes });
    core.advance(3.5 * HOUR);
    expect(gaps(core.seconds())).toEqual([5, 10, 20, 40, 80, 160, 320, 640, 1280, 2560, 3600, 3600]);
    expect(core.alerts).toMatchObject([
      { at: core.origin + 75 * SECOND, fields: { fallback_action: "retry_exhausted" } },
    ]);
  });

  test("survives a session that kills the daemon every time", () => {
    const core = new Core({ agent: staysRunning });
    for (let second = 0; second < 80; second += 1) {
      core.boot();
      core.advance(SECOND);
    }
    expect(gaps(core.seconds())).toEqual([5, 10, 20, 40]);
  });

  test("starts again, with its alert, after a success", () => {
    const core = new Core({ settings: "max_retries = 1", agent: crashes });
    core.agent = idles;
    core.advance(MINUTE);
    core.agent = crashes;
    core.mail();
    core.advance(6 * SECOND);
    expect([core.seconds(), core.alerts.length]).toEqual([[0, 5, 60, 65], 2]);
  });

  test("gives way to `cryo wake` at once, and to new mail after backoff_base", () => {
    const core = new Core({ agent: crashes });
    core.advance(76 * SECOND);
    core.send({ type: "wake", force: false });
    core.mail();
    core.advance(2 * MINUTE);
    expect(core.seconds()).toEqual([0, 5, 15, 35, 75, 76, 81]);
  });

  test("doesn't grow when the clock is set back", () => {
    const core = new Core({ agent: crashes });
    core.jump(-DAY);
    core.advance(5 * SECOND);
    expect(core.starts).toHaveLength(2);
  });

  test.each([
    ["notify", 1, 1],
    ["outbox", 1, 0],
    ["none", 0, 0],
  ])("fallback_alert = %s", (mode, letters, popups) => {
    const core = new Core({ settings: `max_retries = 1\nfallback_alert = "${mode}"`, agent: crashes });
    expect(core.alerts).toHaveLength(letters);
    expect(core.effects.filter(({ type }) => type === "desktop")).toHaveLength(popups);
  });
});

describe("the circuit breaker", () => {
  test("stops main, with one alert, through mail, wakes and restarts, until a resume", () => {
    const core = new Core({ settings: "circuit_breaker = 3", agent: crashes });
    core.advance(DAY);
    core.mail();
    core.send({ type: "wake", force: false });
    core.boot();
    expect([core.starts.length, core.alerts.length]).toEqual([3, 1]);
    core.agent = idles;
    core.send({ type: "resume" });
    expect(core.archive).toHaveLength(1);
  });

  test("doesn't count a lost network", () => {
    const core = new Core({ settings: "circuit_breaker = 2", agent: (core) => core.fail("network") });
    core.advance(40 * SECOND);
    expect(core.seconds()).toEqual([0, 5, 15, 35]);
  });
});

describe("the dead-man alert", () => {
  const arm = (core) => core.ask("alert", { action: "email", target: "ops", message: "I am gone." });
  const armed = (options = {}) => {
    const core = new Core({ ...options, agent: staysRunning });
    arm(core);
    core.finish({ wakeAt: core.now + HOUR });
    return core;
  };
  const firedAfter = (core) =>
    core.alerts.filter(({ body }) => body === "I am gone.").map(({ at }) => (at - core.origin) / HOUR);

  test.each([
    ["a restart and a crashing agent", crashes, [2]],
    ["an agent that arms it again and crashes", (core) => arm(core) && crashes(core), [2]],
    ["an agent that hangs", staysRunning, [2]],
    ["a good session", idles, []],
    ["completion", (core) => arm(core) && core.finish({ complete: true }), []],
  ])("after %s", (_, agent, hours) => {
    const core = armed();
    core.agent = agent;
    core.boot();
    core.advance(3 * HOUR);
    expect(firedAfter(core)).toEqual(hours);
  });

  test("counts from the failure of the session that armed it, and names its action and target", () => {
    const core = new Core({ settings: "max_retries = 99", agent: staysRunning });
    arm(core);
    core.agent = crashes;
    crashes(core);
    core.advance(DAY);
    expect(firedAfter(core)).toEqual([1]);
    expect(core.alerts[0].fields).toEqual({ fallback_action: "email", fallback_target: "ops" });
  });

  test("fires while the chamber is paused", () => {
    const core = armed();
    core.send({ type: "pause" });
    core.jump(DAY);
    expect(firedAfter(core)).toEqual([24]);
  });

  test.each([
    [idles, []],
    [crashes, [24]],
  ])("gives the session its chance after a suspend (%#)", (act, hours) => {
    const core = armed();
    core.jump(DAY);
    expect(firedAfter(core)).toEqual([]);
    act(core);
    expect(firedAfter(core)).toEqual(hours);
  });

  test("gives main its chance after a suspend when a loop goes first", () => {
    const core = armed({ loops: { early: 'run = "x"\ncron = "30 12 * * *"' } });
    core.jump(DAY);
    expect(core.session.loop).toBe("early");
    core.advance(MINUTE);
    succeeds(core);
    idles(core);
    core.advance(2 * HOUR);
    expect(firedAfter(core)).toEqual([]);
  });

  test("fires on time when a loop keeps main from its wake", () => {
    const core = armed({ loops: { hog: 'run = "x"\ncron = "30 12 * * *"' } });
    core.advance(DAY);
    expect(firedAfter(core)).toEqual([2]);
  });
});
