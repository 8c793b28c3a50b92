import { describe, expect, test } from "vitest";
import { Core, DAY, FAILED, HOUR, idles, MINUTE, PASSED, SECOND, settingsFrom, staysRunning } from "../support/core.ts";

const CLAUDE = 'agent = "claude"\n';
const subjects = (core) => core.alerts.map(({ subject }) => subject);
const changed = (...paths) => ({
  checkpoint: { filesChanged: paths.length, paths, movedHead: false, settingsDiff: null },
});
const hourly = (core, end = changed(), more = {}) =>
  core.finish({ wakeAt: core.now + HOUR, summary: `Try ${core.state.sessionNumber}`, ...more }, end);
const say = (core, text) => core.ask("reply", { text, subject: null, question: false });
const costing = (costUsd) => ({ tokens: { input: null, output: null, cached: null }, costUsd });

describe("stuck", () => {
  test.each([
    ["changes nothing", (core) => hourly(core)],
    ["only edits its memory", (core) => hourly(core, changed("memory.md"))],
    ["sends the same message", (core) => say(core, "Still trying.") && hourly(core)],
    ["has no checkpoint and repeats its summary", (core) => hourly(core, {}, { summary: "Trying." })],
  ])("an agent that %s is reported once", (_, agent) => {
    const core = new Core({ settings: CLAUDE, agent });
    core.advance(3 * HOUR);
    expect(core.alerts).toEqual([]);
    core.advance(DAY);
    expect([subjects(core), core.alerts[0].body.match(/^- Session/gm).length]).toEqual([["The agent seems stuck"], 5]);
  });

  test.each([
    ["a quiet watcher", (core) => hourly(core, changed(), { quiet: true })],
    ["a changed file", (core) => hourly(core, changed("memory.md", "a.txt"))],
    ["a commit", (core) => hourly(core, { checkpoint: { ...changed().checkpoint, movedHead: true } })],
    ["a done todo", (core) => [core.ask("ticked"), hourly(core)]],
    ["a new message", (core, { number }) => say(core, `Price ${number}`) && hourly(core)],
    ["a new summary, with no checkpoint", (core) => hourly(core, {})],
    [
      "a wait for a long job",
      (core, { number }) => [number === 1 && core.ask("job", { command: "train" }), hourly(core)],
    ],
    ["a spent quota", (core) => core.fail("quota")],
  ])("%s is no alarm", (_, agent) => {
    const core = new Core({ settings: `${CLAUDE}allow_agent_commands = true`, agent });
    core.advance(DAY);
    expect([core.starts.length > 20, core.alerts.filter(({ subject }) => /stuck/.test(subject))]).toEqual([true, []]);
  });

  test("nor is a chat that changes no file, or a script", () => {
    const [chat, script] = [
      new Core({ settings: CLAUDE, agent: (core) => core.finish({}, changed()) }),
      new Core({ settings: 'agent = "./job.sh"', agent: (core) => hourly(core) }),
    ];
    for (let count = 0; count < 10; count += 1) chat.mail();
    script.advance(DAY);
    expect([chat.alerts, script.alerts]).toEqual([[], []]);
  });

  test("turning it off clears it, also for an agent that is quiet from then on", () => {
    const core = new Core({ settings: `${CLAUDE}stuck_after = 2`, agent: (core) => hourly(core) });
    core.advance(3 * HOUR);
    expect(core.state.main.stall.isStuck).toBe(true);
    core.settings.stuckAfter = 0;
    core.agent = (core) => hourly(core, changed(), { quiet: true });
    core.advance(HOUR);
    expect(core.state.main.stall).toBeNull();
  });

  test("on_stuck pauses that loop alone, and a resume starts a new count", () => {
    const loops = { job: 'prompt = "x"\nevery = "1h"\nstuck_after = 2\non_stuck = "pause"' };
    const core = new Core({ settings: CLAUDE, loops, agent: (core) => core.finish({}, changed()) });
    core.advance(DAY);
    expect([core.startsOf("job").length, core.state.main.pausedBy]).toEqual([2, null]);
    core.control("job", "resume");
    core.advance(DAY);
    expect([core.startsOf("job").length, core.alerts.length]).toEqual([4, 2]);
  });
});

test("a completion stands once validate passes, and until then is a failure with its output", () => {
  const results = [FAILED, FAILED, PASSED];
  const feedback = [];
  const agent = (core) => feedback.push(core.retry?.feedback) && core.finish({ complete: true });
  const core = new Core({ settings: 'validate = "make test"', agent, check: () => results.shift() });
  expect(core.effects).not.toContainEqual({ type: "finish" });
  core.advance(HOUR);
  expect([core.seconds(), core.history.map(({ cause }) => cause)]).toEqual([
    [0, 5, 15],
    ["validation", "validation", null],
  ]);
  expect([feedback[1], core.state.main.mode, core.effects.at(-1)]).toEqual([
    expect.stringContaining("it failed"),
    "complete",
    { type: "finish" },
  ]);
});

test("a validate that the daemon's death cut short runs again, with no new session", () => {
  const core = new Core({
    settings: 'validate = "x"',
    agent: (core) => core.finish({ complete: true }),
    check: staysRunning,
  });
  core.check = () => PASSED;
  core.boot();
  expect([core.history.map(({ outcome }) => outcome), core.state.main.mode]).toEqual([["ok"], "complete"]);
});

test.each([
  [null, 1],
  [9 * DAY, 0],
])("a wait with the deadline %s draws %i notices", (deadline, count) => {
  const until = { kind: "file", text: "done", everyMs: HOUR };
  const core = new Core({
    agent: (core) => core.finish({ until, wakeAt: deadline && core.now + deadline }),
    check: () => FAILED,
  });
  core.advance(DAY - MINUTE);
  expect(core.alerts).toEqual([]);
  core.advance(3 * DAY);
  expect(core.alerts.map(({ body }) => body)).toEqual(Array(count).fill(expect.stringContaining("it failed")));
});

describe("a denied call", () => {
  const request = { tool: "Bash", command: "git push origin", rule: "git push" };
  const denied = (core) => core.finish({}, { denials: [{ call: "Bash git push", fix: "", request }] });
  function allowed(onceFor) {
    const core = new Core({ agent: denied });
    core.agent = idles;
    core.settings.grants = [{ id: "a1", rule: "git push", onceFor }];
    core.send({ type: "tool.allow", id: "a1" });
    core.mail();
    return core;
  }

  test("is asked for once, also after a no", () => {
    const core = new Core({ agent: denied });
    core.mail();
    core.send({ type: "tool.deny", id: "a1", reason: "Never." });
    core.mail();
    expect(core.outbox.filter(({ fields }) => fields.tool_request)).toHaveLength(1);
  });

  test.each([
    [null, [0, 1, 1]],
    ["main", [0, 1, 0]],
  ])("allowed with onceFor %s wakes the loop", (onceFor, grants) => {
    expect(allowed(onceFor).starts.map((session) => session.grants.length)).toEqual(grants);
  });

  test("is granted by no edit of the state", () => {
    const core = new Core({ agent: denied });
    core.state.tools.requests[0].status = "allowed";
    core.mail();
    expect(core.starts[1].grants).toEqual([]);
  });
});

describe("spend", () => {
  function spending(options) {
    const core = new Core({ ...options, agent: staysRunning });
    const spend = (usd) => {
      core.liveUsage = costing(usd);
      core.look();
    };
    return { core, spend };
  }

  test("a session is warned of at 80%, and ended at the limit with no retry used and its mail kept", () => {
    const { core, spend } = spending({ settings: "circuit_breaker = 1\nlimits.cost_per_day = 1", hasPlan: false });
    core.mail("a.md");
    for (const usd of [0.5, 0.8, 0.9, 1.1]) spend(usd);
    expect([core.history[0].cause, core.inbox.length, core.retries]).toEqual(["budget", 1, 0]);
    expect(subjects(core)).toEqual(["80% of a cost limit is spent", "A limit was reached"]);
    Object.assign(core, { agent: idles, liveUsage: undefined });
    core.advance(DAY);
    expect([core.seconds(), core.archive]).toEqual([[0, 12 * 3600], ["a.md"]]);
  });

  test("a forced one is not", () => {
    const { core, spend } = spending({ settings: "limits.cost_per_day = 1", hasPlan: false });
    core.send({ type: "wake", force: true });
    spend(5);
    expect(core.history).toEqual([]);
  });

  test("a loop's own cap holds that loop alone, until midnight", () => {
    const loops = { job: 'prompt = "x"\nevery = "1h"\ncost_per_day = 2' };
    const core = new Core({ loops, agent: (core) => core.finish({}, { usage: costing(1) }) });
    core.advance(11 * HOUR);
    core.mail();
    core.advance(HOUR);
    expect([core.seconds("job"), core.seconds()]).toEqual([
      [0, 3600, 12 * 3600],
      [0, 11 * 3600],
    ]);
  });
});

test("past quota_share, only a person's mail and a forced wake run until the window resets", () => {
  const core = new Core({ settings: "limits.quota_share = 0.7", agent: staysRunning });
  const windows = [{ name: "five_hour", used: 0.71, resetAt: core.now + 5 * HOUR }];
  core.finish({ wakeAt: core.now + HOUR }, { windows });
  core.agent = (core) => core.finish({});
  core.advance(2 * HOUR);
  core.mail("news.md", "cryo");
  expect([core.starts.length, core.outlook.phase]).toEqual([1, "held"]);
  core.mail();
  core.advance(HOUR);
  core.send({ type: "wake", force: true });
  core.advance(DAY);
  expect(core.seconds().map((seconds) => seconds / 3600)).toEqual([0, 2, 3, 5]);
});

describe("active_hours", () => {
  const hoursOf = (core) => core.starts.map(({ startedAt }) => new Date(startedAt).toISOString().slice(5, 16));
  const every = (hours) => (core) => core.finish({ wakeAt: core.now + hours * HOUR });

  test("may cross midnight, and let a person through", () => {
    const core = new Core({ settings: 'active_hours = "22:00-06:00"', agent: every(4) });
    core.advance(SECOND);
    core.mail("news.md", "cryo");
    core.advance(HOUR - SECOND);
    core.send({ type: "wake", force: false });
    core.advance(DAY);
    expect(hoursOf(core)).toEqual(["03-01T13:00", "03-01T22:00", "03-02T02:00"]);
  });

  test.each(["main", "tidy"])("hold a run of %s that an agent asks for, and not a person's", (name) => {
    const core = new Core({ settings: 'active_hours = "22:00-06:00"', loops: { tidy: 'prompt = "Tidy."' } });
    core.send({ type: "loop.control", name, verb: "run", byAgent: true });
    expect(core.starts).toEqual([]);
    core.control(name, "run");
    core.boot();
    expect(core.starts).toMatchObject([{ loop: name }]);
  });

  test("let a person's run through where they hold a retry", () => {
    const loops = { tidy: 'prompt = "Tidy."\nevery = "1d"\nretry_delay = "2h"\nactive_hours = "11:00-13:00"' };
    const core = new Core({ loops, hasPlan: false, agent: (core) => core.exit({ exitCode: 1 }) });
    core.advance(3 * HOUR);
    core.agent = (core) => core.exit();
    core.control("tidy", "run");
    expect(core.seconds("tidy").slice(0, 2)).toEqual([0, 3 * 3600]);
  });

  test("begin in an hour that comes for the second time", () => {
    const settings = 'timezone = "Europe/Berlin"\nactive_hours = "02:30-18:00"';
    const core = new Core({ at: "2027-10-31T01:10Z", settings, agent: idles });
    core.advance(HOUR);
    expect(hoursOf(core)).toEqual(["10-31T01:30"]);
  });

  test("follow the clocks", () => {
    const settings = 'timezone = "Europe/Berlin"\nactive_hours = "8am - 9am"';
    const core = new Core({ at: "2027-03-27T00:00Z", settings, agent: every(2) });
    core.advance(2 * DAY);
    expect(hoursOf(core)).toEqual(["03-27T07:00", "03-28T06:00"]);
  });
});

test.each([
  'active_hours = "8-22"',
  "stuck_after = -1",
  'on_stuck = "stop"',
  "limits.quota_share = 70",
  "validate = true",
  'paths = "/srv"',
])("%s is refused with its key and an example", (settings) => {
  expect(() => settingsFrom({ settings })).toThrow(new RegExp(`${settings.split(" ")[0]}.*(such as|one of)`));
});
