import { describe, expect, test } from "vitest";
import { Core, HOUR, MINUTE, SECOND, staysRunning } from "../support/core.ts";

const denial = (command) => ({
  call: `Bash ${command}`,
  fix: "add it to tools",
  request: { tool: "Bash", command, rule: `Bash(${command})` },
});
const NO_RULE = { call: "Bash npm ci && npm test", fix: 'add "npm" to tools' };
const LOOPS = { a: 'prompt = "x"', b: 'prompt = "x"' };

function allow(core, id, onceFor = null) {
  const { rule } = core.state.tools.requests.find((request) => request.id === id);
  core.settings.grants.push({ id, rule, onceFor });
  return core.send({ type: "tool.allow", id });
}

function deniedIn(core, loop, ...denials) {
  core.control(loop, "run");
  core.exit({ denials });
}

describe("a grant for one session", () => {
  const granted = () => {
    const core = new Core({ agent: staysRunning });
    core.finish({ idle: true }, { denials: [denial("./deploy.sh")] });
    allow(core, "a1", "main");
    return core;
  };
  const hasIt = (core) => core.starts.map(({ grants }) => grants.length);

  test("is used up by one that is interrupted", () => {
    const core = granted();
    core.mail("stop.md");
    core.send({ type: "interrupt", mail: "stop.md" });
    expect(hasIt(core)).toEqual([0, 1, 0]);
  });

  test.each([
    ["quota", false, 1],
    ["quota", true, 0],
    ["network", false, 1],
    ["network", true, 0],
  ])("after a failure for %s, with a tool called: %s, is left %i times", (cause, calledTools, left) => {
    const core = granted();
    core.exit({ exitCode: 1, failure: { cause, message: "No.", resetAt: null }, calledTools });
    core.advance(2 * HOUR);
    expect(hasIt(core)).toEqual([0, 1, left]);
  });
});

describe("a request", () => {
  const chamber = () => new Core({ hasPlan: false, loops: LOOPS, agent: staysRunning });
  const laterRuns = (core, from) => {
    core.agent = (core) => core.exit();
    if (core.session) core.exit();
    return core.starts.slice(from).map(({ loop }) => loop);
  };

  test("that two loops made runs both again", () => {
    const core = chamber();
    for (const loop of ["a", "b"]) deniedIn(core, loop, denial("make"));
    expect(allow(core, "a1")).toBe("Allowed: Bash(make). That wakes a. That wakes b.");
    expect(laterRuns(core, 2)).toEqual(["a", "b"]);
  });

  test("that is allowed once for the first of two loops is asked again for the second", () => {
    const core = chamber();
    for (const loop of ["a", "b"]) deniedIn(core, loop, denial("make"));
    allow(core, "a1", "a");
    expect(core.state.tools.requests.at(-1)).toMatchObject({ id: "a2", loop: "b", status: "open" });
    expect(laterRuns(core, 2)).toEqual(["a"]);
  });

  test.each([
    ['tools = ["npm"]', ["allowed", "open"]],
    ['tools = ["npm test", "npmx"]', ["allowed", "allowed"]],
    ['permissions = "full"', ["allowed", "allowed"]],
    ['tools = ["git"]', ["open", "open"]],
  ])("closes once the settings cover it: %s", (settings, statuses) => {
    const core = chamber();
    deniedIn(core, "a", denial("npm test"), denial("npmx go"));
    core.reload({ settings: settings.startsWith("tools") ? `permissions = "workspace"\n${settings}` : settings });
    expect(core.state.tools.requests.map(({ status }) => status)).toEqual(statuses);
    expect(laterRuns(core, 1).length > 0).toBe(statuses.includes("allowed"));
  });

  test("waits for the decision on the next, so that one session gets both", () => {
    const core = chamber();
    deniedIn(core, "a", denial("make"), denial("npm test"));
    expect(allow(core, "a1")).toContain("in 30s");
    core.advance(2 * SECOND);
    allow(core, "a2");
    expect([core.session.grants.length, laterRuns(core, 1)]).toEqual([2, ["a"]]);
  });

  test("waits no longer than half a minute for it", () => {
    const core = chamber();
    deniedIn(core, "a", denial("make"), denial("npm test"));
    allow(core, "a1");
    core.advance(MINUTE);
    expect(core.seconds("a")).toEqual([0, 30]);
  });
});

describe("a denial that no rule can allow", () => {
  const open = (core) => core.state.memory.denials.filter(({ isDismissed }) => !isDismissed).map(({ id }) => id);
  const denied = () => {
    const core = new Core({ hasPlan: false, loops: LOOPS, agent: staysRunning });
    deniedIn(core, "a", NO_RULE);
    return core;
  };

  test("is posted once, and outlasts other sessions and a restart", () => {
    const core = denied();
    deniedIn(core, "b");
    deniedIn(core, "a", NO_RULE);
    deniedIn(core, "a");
    core.boot();
    expect([open(core), core.outbox.map(({ body }) => body)]).toEqual([
      ["d1"],
      [expect.stringMatching(/npm ci && npm test.*add "npm" to tools.*cryo deny d1/s)],
    ]);
  });

  test("is not told again once it is dismissed", () => {
    const core = denied();
    core.send({ type: "tool.deny", id: "d1", reason: null });
    deniedIn(core, "a", NO_RULE);
    expect([open(core), core.outbox.length]).toEqual([[], 1]);
  });

  test("goes when the loop's rights change, and not with any other setting", () => {
    const core = denied();
    core.reload({ settings: "max_retries = 9" });
    expect(open(core)).toEqual(["d1"]);
    core.reload({ settings: 'tools = ["npm"]' });
    expect(open(core)).toEqual([]);
  });
});

describe("a job", () => {
  const withJob = () => {
    const core = new Core({ settings: "allow_agent_commands = true", loops: LOOPS, agent: staysRunning });
    core.ask("job", { command: "sleep 100" });
    core.finish({ idle: true });
    return core;
  };

  test("can't be stopped by a session that is over", () => {
    const core = withJob();
    expect(() => core.send({ type: "job.stop", session: 1, id: "j1" })).toThrow("No session is running");
    core.control("a", "run");
    expect(() => core.send({ type: "job.stop", session: 1, id: "j1" })).toThrow("Session 1 is over");
    expect(core.state.jobs).toHaveLength(1);
  });

  test.each([null, 2])("that session %s stops wakes main, which waits for its end", (session) => {
    const core = withJob();
    core.control("a", "run");
    core.send({ type: "job.stop", session, id: "j1" });
    core.exit();
    expect([core.starts.at(-1).loop, core.inbox[0].subject]).toEqual(["main", "Job j1 was stopped"]);
  });
});
