import { describe, expect, test } from "vitest";
import { wordHold } from "../../src/core/presenter.ts";
import { Core, crashes, DAY, FAILED, HOUR, MINUTE, PASSED, SECOND, staysRunning, succeeds } from "../support/core.ts";

const DAILY = 'prompt = "x"\nevery = "1d"';
const looping = (keys, options = {}) =>
  new Core({ hasPlan: false, loops: { job: `${DAILY}\n${keys}` }, agent: succeeds, ...options });
const tasksOf = (core) => core.effects.filter(({ type }) => type === "check.start").map(({ check }) => check.kind);
const failing = (kind) => (check) => (check.kind === kind ? FAILED : PASSED);

describe("a run", () => {
  test.each([
    ["exit 0", succeeds, { runCount: 1, errorCount: 0, complete: false }],
    [
      "exit 0 with an agent's error",
      (core) => core.exit({ failure: { cause: "crash", message: "x", resetAt: null } }),
      { errorCount: 1 },
    ],
    ["--exit 2", (core) => core.finish({ exitCode: 2 }), { runCount: 1, errorCount: 1 }],
    ["--complete", (core) => core.finish({ complete: true }), { errorCount: 0, complete: true }],
  ])("that ends by %s", (_, agent, standing) => {
    expect(looping("max_retries = 0", { agent }).loop("job")).toMatchObject(standing);
  });

  test("is retried max_retries times, retry_delay apart, and then has failed once", () => {
    const core = looping("max_retries = 2\nretry_delay = 10", { agent: crashes });
    core.boot();
    core.advance(HOUR);
    expect(core.seconds("job")).toEqual([0, 10, 20]);
    expect(core.loop("job")).toMatchObject({ runCount: 1, errorCount: 1, consecutiveFailures: 1 });
  });

  test("that waits for a retry goes on at once when a person runs the loop", () => {
    const core = looping('retry_delay = "1h"', { agent: crashes });
    core.advance(10 * SECOND);
    core.agent = succeeds;
    core.control("job", "run");
    core.advance(2 * HOUR);
    expect(core.seconds("job")).toEqual([0, 10]);
  });

  test("has the loop's own agent and timeout", () => {
    const core = looping('agent = "pi"\ntimeout = 90', { settings: "max_session_duration = 10", agent: staysRunning });
    core.advance(90 * SECOND);
    expect(core.history).toMatchObject([{ agent: "pi", outcome: "timeout", ended_at: "2027-03-01T12:01:30+00:00" }]);
  });

  test("that a stop cut short goes on at the next start, with no failure", () => {
    const core = looping("", { agent: staysRunning });
    core.stop();
    core.agent = succeeds;
    core.boot();
    expect([core.starts.length, core.loop("job").errorCount]).toEqual([2, 0]);
  });
});

describe("the commands around a session", () => {
  const ALL =
    'when = "w"\nsetup = "s"\nvalidate = "v"\npublish = "p"\nworktree = true\nmax_iterations = 2\nmax_retries = 1';

  test.each([
    ["none", "when prepare validate publish cleanup", 1, 0],
    ["when", "when", 0, 0],
    ["prepare", "when prepare prepare cleanup", 0, 1],
    ["validate", "when prepare validate validate cleanup", 2, 1],
    ["publish", "when prepare validate publish cleanup", 1, 1],
  ])("when %s fails, they are: %s", (kind, order, sessions, errors) => {
    const core = looping(ALL, { check: failing(kind) });
    core.advance(HOUR);
    expect([tasksOf(core).join(" "), core.starts.length, core.loop("job").errorCount]).toEqual([
      order,
      sessions,
      errors,
    ]);
  });

  test("the next session is told what `when` and `validate` printed, and history has each verdict", () => {
    const verdicts = [{ ...PASSED, output: "3 new issues" }, FAILED, PASSED];
    const core = looping('when = "w"\nvalidate = "v"', { check: () => verdicts.shift() });
    expect(core.starts[1].run).toMatchObject({
      whenOutput: "3 new issues",
      feedback: expect.stringContaining("it failed"),
    });
    expect(core.history).toMatchObject([{ outcome: "failed", cause: "validation" }, { outcome: "ok" }]);
  });

  test("a worktree is named for the session that works in it, even if mail comes during its setup", () => {
    const core = looping("worktree = true", { check: staysRunning, agent: staysRunning });
    core.mail();
    core.send({ type: "check.ended", mark: core.state.checks[0].mark, result: PASSED });
    expect(core.starts).toMatchObject([{ loop: "job", number: 1, run: { branchNumber: 1 } }]);
  });

  test("the loop waits while max_open_prs are open", () => {
    const open = [3, 2, 1];
    const core = looping("worktree = true\nmax_open_prs = 2", {
      check: ({ kind }) => (kind === "queue" ? { ...PASSED, openPrs: open.shift() } : PASSED),
    });
    core.advance(HOUR);
    expect(core.seconds("job")).toEqual([120]);
  });

  test("a slow `when` keeps no mail waiting", () => {
    const core = looping('when = "w"', { check: staysRunning, agent: staysRunning });
    core.mail();
    expect(core.session.loop).toBe("main");
  });

  test("a `validate` that a dead daemon left is killed and run again, with no new session", () => {
    const core = looping('validate = "v"', { check: staysRunning });
    core.check = () => PASSED;
    core.boot();
    expect([tasksOf(core), core.history.length, core.loop("job").runCount]).toEqual([["validate", "validate"], 1, 1]);
  });
});

describe("a loop's breaker", () => {
  const tripped = (keys = "max_retries = 0") => {
    const core = looping(`circuit_breaker = 2\n${keys}`, { agent: crashes });
    core.advance(5 * DAY);
    return core;
  };

  test("trips with one alert, and holds through a restart, a reload and `cryo resume`", () => {
    const core = tripped();
    core.boot();
    core.reload();
    expect(core.send({ type: "resume" })).toContain("cryo loop resume job");
    expect([core.starts.length, core.alerts.length]).toEqual([2, 1]);
  });

  test.each(["resume", "start"])("is cleared by `cryo loop %s`", (verb) => {
    const core = tripped();
    core.control("job", verb);
    expect([core.starts.length, core.loop("job").tripped]).toEqual([3, false]);
  });

  test("lets every `cryo loop run` through, and stays tripped", () => {
    const core = tripped("max_retries = 1");
    core.control("job", "run");
    core.advance(HOUR);
    const before = core.starts.length;
    core.agent = succeeds;
    core.control("job", "run");
    core.advance(5 * DAY);
    expect([core.starts.length - before, core.loop("job").tripped]).toEqual([1, true]);
    expect(wordHold(core.view, core.outlook.entries[0].hold).text).not.toContain(" 0 ");
  });

  test("doesn't count a lost network", () => {
    const core = looping("circuit_breaker = 1\nmax_retries = 0", { agent: (core) => core.fail("network") });
    core.advance(2 * DAY);
    expect(core.loop("job")).toMatchObject({ errorCount: 2, tripped: false });
  });
});

describe("controls", () => {
  test.each([
    ["pause", []],
    ["stop", ["cancelled"]],
  ])("%s", (verb, outcomes) => {
    const core = looping("", { agent: staysRunning });
    core.control("job", verb);
    expect(core.history.map(({ outcome }) => outcome)).toEqual(outcomes);
    succeeds(core);
    core.advance(3 * DAY);
    expect(core.starts).toHaveLength(1);
  });

  test("a loop that is removed has its session ended and is forgotten", () => {
    const core = looping("", { agent: staysRunning });
    core.reload({ loops: {} });
    expect([core.history[0].outcome, core.state.loops]).toEqual(["cancelled", []]);
  });

  test("an unknown name is refused with the known ones", () => {
    expect(() => looping("").control("jbo", "run")).toThrow(/no loop "jbo".*job/);
  });
});

describe("chains", () => {
  const chained = (loops, agent = succeeds) => {
    const core = new Core({ hasPlan: false, loops, agent });
    core.control("a", "run");
    return core;
  };

  test.each([
    [succeeds, "good", "succeeded"],
    [crashes, "bad", "failed"],
  ])("run the loop for the result, and tell it (%#)", (agent, next, word) => {
    const a = 'run = "x"\nmax_retries = 0\non_success = "good"\non_failure = "bad"';
    const core = chained({ a, good: 'run = "x"', bad: 'run = "x"' }, agent);
    expect(core.starts).toMatchObject([{ loop: "a" }, { loop: next, run: { context: expect.stringContaining(word) } }]);
  });

  test.each([
    ["of one", { a: 'prompt = "x"\non_success = "a"' }],
    ["of two", { a: 'prompt = "x"\non_success = "b"', b: 'prompt = "x"\non_success = "a"' }],
  ])("a cycle %s is paced, across restarts", (_, loops) => {
    const core = chained(loops);
    core.advance(20 * SECOND);
    core.boot();
    core.advance(MINUTE);
    expect(core.seconds("a")).toEqual([0, 5, 15, 35, 75]);
  });
});
