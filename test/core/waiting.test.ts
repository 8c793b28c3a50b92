import { describe, expect, test } from "vitest";
import { Core, crashes, DAY, FAILED, HOUR, idles, MINUTE, PASSED, SECOND, staysRunning } from "../support/core.ts";

const settings = "allow_agent_commands = true";
const UNTIL = { kind: "command", text: "ci-done", everyMs: MINUTE };

describe("a condition", () => {
  const waiting = (check, choice = {}) => {
    const core = new Core({ settings, check, agent: staysRunning });
    core.agent = idles;
    core.finish({ until: UNTIL, ...choice });
    return core;
  };
  const trueAfter = (ms) => (_, core) => (core.now - core.origin >= ms ? PASSED : FAILED);

  test("wakes main at the first check that passes, across a restart", () => {
    const core = waiting(trueAfter(150 * SECOND));
    core.advance(MINUTE);
    core.boot();
    core.advance(HOUR);
    expect([core.seconds(), core.starts[1].trigger]).toEqual([[0, 180], "condition"]);
  });

  test("gives way to its deadline, and is checked no more", () => {
    const core = waiting(trueAfter(HOUR), { wakeAt: Date.parse("2027-03-01T12:10:30Z") });
    core.advance(DAY);
    expect([core.seconds(), core.starts[1].trigger]).toEqual([[0, 630], "wake"]);
  });

  test("that is always true already is paced like a past wake", () => {
    const core = new Core({ settings, agent: (core) => core.finish({ until: UNTIL }) });
    core.advance(40 * SECOND);
    expect(core.seconds()).toEqual([0, 0, 0, 5, 15, 35]);
  });

  test("that was met is still shown to the retry", () => {
    const core = waiting(trueAfter(MINUTE));
    core.agent = crashes;
    core.advance(MINUTE + 5 * SECOND);
    expect([core.starts.length, core.state.main.condition.metAt]).toEqual([3, core.origin + MINUTE]);
  });

  test("is checked at once on a hint", () => {
    const core = waiting(trueAfter(SECOND));
    core.advance(SECOND);
    core.send({ type: "condition.hinted" });
    expect(core.seconds()).toEqual([0, 1]);
  });

  test("whose check can't run raises one alert", () => {
    const core = waiting(() => ({ ...FAILED, broken: true }));
    core.advance(HOUR);
    expect([core.alerts.length, core.starts.length]).toEqual([1, 1]);
  });
});

describe("a job", () => {
  const withJob = (more = "") => {
    const core = new Core({ settings: `${settings}\n${more}`, agent: staysRunning });
    core.ask("job", { command: "train" });
    core.agent = idles;
    idles(core);
    core.boot();
    return core;
  };

  test.each([
    ["", 3, /exit code 3.*loss 0.1/s],
    ["", null, /was lost/],
    ["watch_inbox = false", 0, /exit code 0/],
  ])("wakes main with one message when it ends (%s %s)", (more, exitCode, body) => {
    const core = withJob(more);
    core.agent = staysRunning;
    for (const _ of [1, 2]) core.send({ type: "job.ended", id: "j1", exitCode, output: "loss 0.1" });
    expect(core.inbox).toMatchObject([{ body: expect.stringMatching(body) }]);
    expect(core.session.given).toHaveLength(1);
  });

  test("is killed by main's own stop, which wakes nobody", () => {
    const core = withJob();
    core.agent = staysRunning;
    core.mail();
    const stop = () => core.send({ type: "job.stop", session: 2, id: "j1" });
    stop();
    expect([core.effects.at(-1).type, core.inbox.length]).toEqual(["job.kill", 1]);
    expect(stop).toThrow(/no running job j1/);
  });
});
