import { describe, expect, test } from "vitest";
import { Core, crashes, DAY, HOUR, idles, MINUTE, SECOND, staysRunning } from "../support/core.ts";

const sleepsOnce =
  (ms) =>
  (core, { number }) =>
    number === 1 ? core.finish({ wakeAt: core.now + ms }) : idles(core);
const wakesInThePast = (core) => core.finish({ wakeAt: core.now - HOUR });

describe("a wake", () => {
  test.each([
    ["a minute", MINUTE],
    ["40 days", 40 * DAY],
    ["30 years", 30 * 365 * DAY],
  ])("%s away is slept through in silence, across a restart, and comes on time", (_, ms) => {
    const core = new Core({ agent: sleepsOnce(ms) });
    const lines = core.log.length;
    core.boot();
    core.advance(ms - 1);
    expect(core.log).toHaveLength(lines);
    core.advance(DAY);
    expect(core.seconds()).toEqual([0, ms / 1000]);
  });

  test("comes once when the clock jumps three hours past it, and is called delayed", () => {
    const core = new Core({ agent: sleepsOnce(HOUR) });
    core.jump(4 * HOUR);
    core.advance(DAY);
    expect(core.seconds()).toEqual([0, 4 * 3600]);
    expect(core.log).toContainEqual(expect.stringMatching(/delayed wake.*3h late/));
  });

  test("is not called delayed at five minutes late", () => {
    const core = new Core({ agent: sleepsOnce(HOUR) });
    core.jump(HOUR + 5 * MINUTE);
    expect(core.starts[1]).toMatchObject({ trigger: "wake", missedAt: null });
  });

  test("by mail is never called delayed", () => {
    const core = new Core({ agent: sleepsOnce(HOUR) });
    core.stop();
    core.advance(DAY);
    core.mail();
    core.boot();
    expect(core.starts.slice(1)).toMatchObject([{ trigger: "mail", missedAt: null }]);
  });

  test("follows the wall clock when it is set back", () => {
    const core = new Core({ agent: sleepsOnce(HOUR) });
    core.jump(-3 * HOUR);
    core.advance(DAY);
    expect(core.seconds()).toEqual([0, 3600]);
  });

  test("is not used up by a session that fails", () => {
    const core = new Core({ agent: sleepsOnce(HOUR) });
    core.agent = crashes;
    core.advance(HOUR);
    core.agent = idles;
    core.advance(DAY);
    expect(core.seconds()).toEqual([0, 3600, 3605]);
  });

  test("is replaced by the next hibernate, whose answer names it", () => {
    const core = new Core({ agent: sleepsOnce(HOUR) });
    core.agent = staysRunning;
    core.mail();
    expect(core.finish({ idle: true })).toContain("drops your earlier wake at 2027-03-01T13:00:00+00:00");
    core.advance(DAY);
    expect(core.starts).toHaveLength(2);
  });
});

describe("wakes in the past", () => {
  test("are due at once twice, then paced by the backoff, across restarts", () => {
    const core = new Core({ agent: wakesInThePast });
    for (let second = 0; second < 80; second += 4) {
      core.advance(4 * SECOND);
      core.boot();
    }
    expect(core.seconds()).toEqual([0, 0, 0, 5, 15, 35, 75]);
    expect(core.retries).toBe(0);
  });

  test.each([
    ["a wake in the future", (core) => core.finish({ wakeAt: core.now + MINUTE })],
    ["a sleep until mail", idles],
  ])("are counted afresh after %s", (_, agent) => {
    const core = new Core({ agent: wakesInThePast });
    core.advance(HOUR);
    core.agent = agent;
    core.mail();
    core.advance(MINUTE);
    const before = core.starts.length;
    core.agent = wakesInThePast;
    core.mail();
    expect(core.starts.length - before).toBe(3);
  });

  test("stay paced when a stop cuts a session short", () => {
    const core = new Core({ agent: wakesInThePast });
    core.agent = staysRunning;
    core.advance(5 * SECOND);
    core.stop();
    core.agent = wakesInThePast;
    core.boot();
    core.advance(10 * SECOND);
    expect(core.seconds()).toEqual([0, 0, 0, 5, 5, 15]);
  });

  test("stay paced when mail comes between them", () => {
    const core = new Core({ agent: wakesInThePast });
    core.mail();
    expect(core.starts.map(({ trigger }) => trigger)).toEqual(["start", "wake", "wake", "mail"]);
  });
});

describe("a timed todo", () => {
  test("wakes main once, and is answered with the summary", () => {
    const core = new Core({ agent: (core) => core.finish({ idle: true, summary: "Watered." }) });
    core.todos = [{ id: 1, dueAt: core.now + HOUR }];
    core.look();
    core.advance(DAY);
    core.boot();
    expect(core.seconds()).toEqual([0, 3600]);
    expect(core.outbox).toMatchObject([{ body: "Watered." }]);
  });

  test("is shown again after a failure", () => {
    const core = new Core();
    core.todos = [{ id: 1, dueAt: core.now }];
    core.agent = crashes;
    core.look();
    core.agent = idles;
    core.advance(DAY);
    expect(core.starts.map(({ reminders }) => reminders.length)).toEqual([0, 1, 1]);
  });

  test("that the agent keeps adding in the past is paced", () => {
    const agent = (core, { number }) => {
      core.todos.push({ id: number, dueAt: core.now - HOUR });
      idles(core);
    };
    const core = new Core({ agent });
    core.advance(40 * SECOND);
    expect(core.seconds()).toEqual([0, 0, 0, 5, 15, 35]);
  });

  test("in a damaged file raises one alert", () => {
    const core = new Core();
    core.todos = null;
    core.advance(DAY);
    core.boot();
    expect(core.alerts).toMatchObject([{ subject: "todo.json is damaged" }]);
  });
});

describe("completion", () => {
  const completes = (core) => core.finish({ complete: true });
  const isFinishing = (core) => {
    core.effects = [];
    core.look();
    return core.effects.some(({ type }) => type === "finish");
  };

  test("finishes the daemon, and a reboot doesn't reopen the plan", () => {
    const core = new Core({ agent: completes });
    core.boot();
    expect([isFinishing(core), core.starts.length]).toEqual([true, 1]);
  });

  test.each([
    ["a person's start", "", (core) => core.send({ type: "start" })],
    ["mail", "", (core) => core.mail()],
    ["mail that isn't watched", "watch_inbox = false", (core) => core.mail()],
  ])("is reopened by %s", (_, settings, act) => {
    const core = new Core({ settings, agent: completes });
    act(core);
    expect(core.starts).toHaveLength(2);
  });

  test.each([
    ["a loop", { loops: { later: 'run = "x"' } }, () => undefined],
    ["a dated todo", {}, (core) => core.todos.push({ id: 1, dueAt: core.now + DAY })],
    ["a job", { settings: "allow_agent_commands = true" }, (core) => core.ask("job", { command: "train" })],
    ["an open proposal", {}, (core) => core.ask("propose", { id: "p1", title: "T", steps: 1, revises: null })],
  ])("waits for %s", (_, options, act) => {
    const core = new Core({ ...options, agent: staysRunning });
    act(core);
    completes(core);
    expect(isFinishing(core)).toBe(false);
  });
});

describe("with no plan", () => {
  test("main runs for mail only", () => {
    const core = new Core({ hasPlan: false });
    core.advance(DAY);
    core.mail();
    expect(core.starts).toMatchObject([{ trigger: "mail" }]);
  });

  test("a cancel, which keeps the session number, doesn't make main due", () => {
    const core = new Core({ hasPlan: false });
    core.stop();
    core.state.sessionNumber = 12;
    core.state.main.mode = "due";
    core.boot();
    expect(core.starts).toEqual([]);
  });

  test("a wake whose session was stopped is due again", () => {
    const core = new Core({ hasPlan: false, agent: sleepsOnce(HOUR) });
    core.mail();
    core.agent = staysRunning;
    core.advance(HOUR);
    core.stop();
    core.boot();
    expect(core.starts).toHaveLength(3);
  });
});
