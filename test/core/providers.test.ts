import { describe, expect, test } from "vitest";
import { Core, crashes, DAY, HOUR, idles, MINUTE, SECOND, staysRunning, succeeds } from "../support/core.ts";

const two = (mode) => `rotate_on = "${mode}"\n[[providers]]\nname = "a"\n[[providers]]\nname = "b"\nagent = "codex"`;
const used = (core) => core.starts.map(({ provider, startedAt }) => `${provider}@${(startedAt - core.origin) / 1000}`);
const failsOnce =
  (cause, resetInMs = null) =>
  (core, { number }) =>
    number === 1 ? core.fail(cause, resetInMs === null ? null : core.now + resetInMs) : idles(core);

describe("the next try", () => {
  test.each([
    ["quota", 3 * HOUR, 3 * 3600 + 60],
    ["quota", null, 3600],
    ["quota", -3 * MINUTE, 60],
    ["auth", null, 3600],
    ["credit", null, 3600],
    ["rate_limit", null, 5],
    ["rate_limit", 90 * SECOND, 90],
    ["overloaded", SECOND, 5],
    ["network", null, 5],
    ["crash", null, 5],
    ["quota", 1e18, 32 * 86_400 + 60],
    ["rate_limit", 1e18, 32 * 86_400],
  ])("after %s, with a reset in %s ms, is after %i s, across a restart", (cause, resetInMs, seconds) => {
    const core = new Core({ agent: failsOnce(cause, resetInMs) });
    core.boot();
    core.advance(40 * DAY);
    expect(core.seconds()).toEqual([0, seconds]);
    expect(core.history[0].cause).toBe(cause);
  });
});

describe("a refusal that may be a passing throttle", () => {
  const refuse = (core) =>
    core.exit({ exitCode: 1, failure: { cause: "credit", message: "Quota exceeded.", resetAt: null, mayPass: true } });

  test("costs a minute, no retry and no alert if it was one", () => {
    const agent = (core, { number }) => (number === 1 ? refuse(core) : idles(core));
    const core = new Core({ settings: "circuit_breaker = 1", agent });
    core.advance(DAY);
    expect([core.seconds(), core.alerts]).toEqual([[0, 60], []]);
  });

  test("is believed, with one alert, once three more tries have failed", () => {
    const core = new Core({ agent: refuse });
    core.advance(6 * MINUTE);
    expect(core.alerts).toEqual([]);
    core.advance(150 * MINUTE);
    expect(core.seconds()).toEqual([0, 60, 180, 420, 4020, 7620]);
    expect(core.history.slice(2, 4)).toMatchObject([{ cause: "rate_limit" }, { cause: "credit" }]);
    expect(core.alerts).toMatchObject([{ subject: "The agent is out of credit" }]);
  });
});

describe("a spent quota", () => {
  test("whose reset has just passed is tried from 60 s, doubling", () => {
    const core = new Core({ agent: (core) => core.fail("quota", core.origin - 3 * MINUTE) });
    core.advance(20 * MINUTE);
    expect(core.seconds()).toEqual([0, 60, 180, 420, 900]);
  });

  test("keeps mail for as long as it takes, with one notice and no retry used", () => {
    const core = new Core({ settings: "circuit_breaker = 2", agent: (core) => core.fail("quota") });
    core.mail("a.md");
    core.advance(3 * DAY);
    expect([core.alerts.length, core.retries, core.archive]).toEqual([1, 0, []]);
    expect(core.alerts[0].body).toContain("2027-03-01T13:00:00+00:00");
    core.agent = idles;
    core.advance(HOUR);
    expect(core.archive).toEqual(["a.md"]);
  });

  test("holds every agent loop and `cryo wake`, but no command and no forced wake", () => {
    const loops = { ask: 'prompt = "x"\nevery = "1h"', cmd: 'run = "x"\nevery = "1h"' };
    const core = new Core({
      loops,
      agent: (core, { agent }) => (agent ? core.fail("quota", core.now + DAY) : succeeds(core)),
    });
    core.send({ type: "wake", force: false });
    core.advance(HOUR);
    core.send({ type: "wake", force: true });
    expect([core.seconds(), core.seconds("ask"), core.seconds("cmd")]).toEqual([[0, 3600], [], [0, 3600]]);
  });

  test("uses none of a loop's retries", () => {
    const loops = { ask: 'prompt = "x"\nmax_retries = 0' };
    const core = new Core({ loops, hasPlan: false, agent: (core) => core.fail("quota") });
    core.control("ask", "run");
    core.agent = succeeds;
    core.advance(DAY);
    expect(core.loop("ask")).toMatchObject({ runCount: 1, errorCount: 0 });
  });

  test("moves to the next provider, and back when the first has recovered", () => {
    const core = new Core({ settings: two("provider-error"), agent: failsOnce("quota", HOUR) });
    for (const ms of [30 * MINUTE, HOUR]) {
      core.advance(ms);
      core.mail();
    }
    expect(used(core)).toEqual(["a@0", "b@0", "b@1800", "a@5400"]);
    expect(core.starts[1].agent).toBe("codex");
    expect(core.log.filter((line) => line.includes("rotating provider"))).toHaveLength(2);
    expect(core.alerts).toEqual([]);
  });
});

describe("a revoked key", () => {
  test("in one loop's own agent leaves the others a turn after each rest", () => {
    const loops = { bad: 'prompt = "x"\nagent = "pi"\nevery = "1h"', good: 'prompt = "x"\nevery = "1h"' };
    const agent = (core, { loop }) => (loop === "bad" ? core.fail("auth") : succeeds(core));
    const core = new Core({ hasPlan: false, loops, agent });
    core.advance(5 * HOUR);
    expect(core.seconds("good").length).toBeGreaterThan(1);
  });

  test("is rested, with one alert that names the provider and the fix", () => {
    const core = new Core({ settings: two("never"), agent: (core) => core.fail("auth") });
    core.advance(3 * HOUR);
    expect(used(core)).toEqual(["a@0", "a@3600", "a@7200", "a@10800"]);
    expect(core.alerts).toMatchObject([{ body: expect.stringMatching(/Provider a .*cryo reload/) }]);
  });

  test.each([
    ["wake", (core) => core.send({ type: "wake", force: false })],
    ["reload", (core) => core.reload()],
    ["resume", (core) => core.send({ type: "resume" })],
  ])("is tried again at `cryo %s`", (_, act) => {
    const core = new Core({ agent: failsOnce("auth") });
    act(core);
    expect(core.seconds()).toEqual([0, 0]);
  });
});

describe("rotation", () => {
  const slowCrash = (core) => core.advance(10 * SECOND) ?? crashes(core);
  const limited = (core) => core.fail("rate_limit");
  const offline = (core) => core.fail("network");

  test.each([
    ["never", "a quick exit", crashes, "a"],
    ["quick-exit", "a quick exit", crashes, "b"],
    ["quick-exit", "a slow crash", slowCrash, "a"],
    ["any-failure", "a slow crash", slowCrash, "b"],
    ["any-failure", "a lost network", offline, "a"],
    ["any-failure", "a daemon that died", (core) => core.boot(), "a"],
    ["provider-error", "a rate limit", limited, "b"],
    ["provider-error", "a quick exit", crashes, "a"],
  ])("on %s, after %s", (mode, _, act, provider) => {
    const core = new Core({ settings: two(mode), agent: staysRunning });
    act(core);
    core.advance(provider === "b" ? 0 : 5 * SECOND);
    expect(core.session).toMatchObject({ number: 2, provider });
  });

  test("counts a whole round as one failure, followed by at least 60 s", () => {
    const core = new Core({ settings: two("any-failure"), agent: crashes });
    core.advance(2 * MINUTE);
    expect(used(core)).toEqual(["a@0", "b@0", "a@60", "b@60", "a@120", "b@120"]);
    expect(core.retries).toBe(3);
  });

  test("finishes its round before a loop that succeeds can reset it", () => {
    const loops = { busy: 'prompt = "x"\ncontinuous = true' };
    const core = new Core({ settings: two("any-failure"), loops, agent: staysRunning });
    for (let run = 0; run < 20; run += 1) {
      core.advance(SECOND);
      core.exit({ exitCode: core.session.loop === "main" ? 1 : 0 });
    }
    expect(core.startsOf("main").map(({ provider }) => provider)).toEqual(["a", "b"]);
  });

  test("gives loops their turn again once every provider has rested", () => {
    const causes = ["crash", "quota", "quota"];
    const agent = (core, { loop }) => (loop === "main" ? core.fail(causes.shift() ?? "quota") : succeeds(core));
    const core = new Core({
      settings: two("any-failure"),
      loops: { job: 'prompt = "x"\nevery = "1d"' },
      agent: staysRunning,
    });
    core.agent = agent;
    core.advance(SECOND);
    agent(core, core.session);
    core.advance(HOUR);
    expect(core.starts.map(({ loop }) => loop)).toContain("job");
  });

  test("returns to the first provider after a success", () => {
    const core = new Core({ settings: two("any-failure"), agent: failsOnce("crash") });
    core.mail();
    expect(used(core)).toEqual(["a@0", "b@0", "a@0"]);
  });
});
