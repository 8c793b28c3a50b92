import { afterEach, describe, expect, test } from "vitest";
import { parseProposal } from "../../src/chamber/proposals.ts";
import { Core, DAY, FAILED, HOUR, idles, MINUTE, PASSED, SECOND, staysRunning, succeeds } from "../support/core.ts";

const SCRIPT = 'agent = "./job.sh"\n';
const subjects = (core) => core.alerts.map(({ subject }) => subject);
const givesUp = (core) => core.finish({ wakeAt: core.now + SECOND, exitCode: 2, summary: "No luck." });

describe("an agent that gives up", () => {
  test("trips the breaker, and its wake still stands", () => {
    const core = new Core({ settings: "circuit_breaker = 3", agent: givesUp });
    core.advance(HOUR);
    expect([core.seconds(), subjects(core)]).toEqual([[0, 1, 2], ["The circuit breaker tripped"]]);
    core.agent = idles;
    core.send({ type: "resume" });
    expect(core.starts.at(-1)).toMatchObject({ number: 4, trigger: "wake" });
  });

  test("draws one alert where there is no breaker, and keeps its wakes", () => {
    const core = new Core({ settings: SCRIPT, agent: givesUp });
    core.advance(7 * SECOND);
    expect([core.starts.length, subjects(core)]).toEqual([8, ["5 sessions in a row failed"]]);
  });

  test("starts a new count after a good session", () => {
    const agent = (core, { number }) => core.finish({ wakeAt: core.now + SECOND, exitCode: number % 3 ? 2 : 0 });
    const core = new Core({ settings: `${SCRIPT}circuit_breaker = 3`, agent });
    core.advance(10 * SECOND);
    expect([core.starts.length, core.alerts]).toEqual([11, []]);
  });
});

describe("a rest", () => {
  const loops = { job: 'prompt = "x"\nagent = "codex"\nevery = "1m"' };

  test("of a loop's own agent leaves main alone, and is told once", () => {
    const core = new Core({
      settings: 'agent = "claude"',
      loops,
      agent: (core, { loop }) => (loop === "job" ? core.fail("auth") : idles(core)),
    });
    core.advance(MINUTE);
    core.mail();
    expect(core.seconds()).toEqual([0, 60]);
    core.advance(2 * HOUR);
    expect([core.seconds("job"), subjects(core)]).toEqual([[0, 3600, 7200], ["The agent (codex) can't log in"]]);
  });

  test.each([
    ["quota", []],
    ["model", [0]],
  ])("for %s, with the same CLI under other flags", (cause, runs) => {
    const job = 'prompt = "x"\nagent = "/opt/claude --model new"\nevery = "1h"';
    const core = new Core({
      settings: 'agent = "claude"',
      loops: { job },
      agent: (core, { loop }) => (loop === "main" ? core.fail(cause) : succeeds(core)),
    });
    expect(core.seconds("job")).toEqual(runs);
  });

  test("for a retired model moves on to the next provider, with one alert", () => {
    const settings = 'rotate_on = "provider-error"\n[[providers]]\nname = "old"\n[[providers]]\nname = "new"';
    const core = new Core({
      settings,
      agent: (core, { provider }) => (provider === "old" ? core.fail("model") : idles(core)),
    });
    core.advance(2 * HOUR);
    core.mail();
    expect(core.starts.map(({ provider }) => provider)).toEqual(["old", "new", "old", "new"]);
    expect(subjects(core)).toEqual(["Provider old has no such model"]);
  });
});

describe("a loop's dead-man alert", () => {
  const arms = (core) => {
    core.ask("alert", { action: "email", target: "ops", message: "It stopped." });
    succeeds(core);
  };
  const watched = (more = "") =>
    new Core({
      hasPlan: false,
      settings: `${SCRIPT}alert_grace = "10m"`,
      loops: { job: `prompt = "x"\nevery = "1h"\n${more}` },
      agent: arms,
    });

  test("stays quiet while the loop runs well, and fires once it doesn't", () => {
    const core = watched();
    core.advance(DAY);
    expect(core.alerts).toEqual([]);
    core.control("job", "pause");
    core.advance(HOUR + 10 * MINUTE);
    expect(subjects(core)).toEqual(["Dead-man alert: no session of loop job has ended well in time"]);
  });

  test("takes a `when` that says no for nothing to do", () => {
    const core = watched('when = "check"');
    core.check = () => FAILED;
    core.advance(DAY);
    expect([core.starts.length, core.alerts]).toEqual([1, []]);
  });
});

test("a check that cryo itself fails to run is run again, with no new session", () => {
  const results = [{ ...FAILED, exitCode: null, broken: true, ownFault: true }, PASSED];
  const loops = { job: 'prompt = "x"\nevery = "1d"\nvalidate = "true"' };
  const core = new Core({ hasPlan: false, loops, agent: succeeds, check: () => results.shift() });
  core.advance(HOUR);
  expect([results, core.history.map(({ outcome }) => outcome), core.loop("job").errorCount]).toEqual([[], ["ok"], 0]);
});

test("runs that a lost network fails draw one alert, and never trip", () => {
  const loops = { job: 'prompt = "x"\nevery = "1h"\nsetup = "s"\ncircuit_breaker = 2' };
  const core = new Core({ hasPlan: false, loops, check: () => ({ ...FAILED, cause: "network" }) });
  core.advance(5 * HOUR);
  expect([core.starts, subjects(core), core.loop("job").tripped]).toEqual([
    [],
    ["Loop job can't reach the network"],
    false,
  ]);
});

test("the steps of a proposal are one source for sessions_per_hour", () => {
  const approvals = [parseProposal("p1", "## Step\n".repeat(8))];
  const core = new Core({ approvals, settings: "[limits]\nsessions_per_hour = 2", agent: staysRunning });
  core.ask("propose", { id: "p1", title: "Plan", steps: 8, revises: null });
  core.agent = idles;
  idles(core);
  core.send({ type: "proposal.approve", id: "p1", approval: null });
  expect(core.starts.map(({ loop }) => loop)).toEqual(["main", "p1.1", "p1.2"]);
});

test("a conversation's running totals are charged once", () => {
  const agent = (core, { number }) =>
    core.finish(
      { wakeAt: core.now + MINUTE },
      {
        conversation: "c",
        totals: { tokens: { input: 100 * number, output: null, cached: null }, costUsd: 0.1 * number },
      },
    );
  const core = new Core({ agent });
  core.advance(MINUTE);
  core.boot();
  core.advance(MINUTE);
  expect(core.history.map(({ cost_usd, tokens }) => [cost_usd, tokens.input])).toEqual(Array(3).fill([0.1, 100]));
});

test("no session starts while a process of the last could not be ended, and the user is told once", () => {
  const core = new Core({ agent: staysRunning });
  for (const _ of [1, 2]) core.send({ type: "session.survived", session: 1, pids: [41] });
  core.mail();
  expect([core.starts.length, subjects(core)]).toEqual([1, ["Session 1 can't be ended"]]);
});

test("the end of another session than the running one changes nothing", () => {
  const core = new Core({ agent: staysRunning });
  core.send({ type: "session.ended", session: 7, end: null });
  expect([core.session.number, core.history]).toEqual([1, []]);
});

describe("on a machine that moves to another zone", () => {
  afterEach(() => {
    process.env.TZ = "UTC";
  });

  test("a cron line and the report follow its clock", () => {
    process.env.TZ = "Asia/Tokyo";
    const core = new Core({
      hasPlan: false,
      settings: 'report_interval = 24\nreport_time = "09:00"',
      loops: { job: 'run = "x"\ncron = "0 9 * * *"' },
    });
    process.env.TZ = "America/New_York";
    core.look();
    const nine = Date.parse("2027-03-01T09:00-05:00");
    expect([core.loop("job").slotAt, core.state.report.dueAt]).toEqual([nine, nine]);
  });
});

test("a loop finishes its round of providers before mail has its turn", () => {
  const settings = 'rotate_on = "provider-error"\n[[providers]]\nname = "a"\n[[providers]]\nname = "b"';
  const core = new Core({
    settings,
    hasPlan: false,
    loops: { job: 'prompt = "x"\nevery = "1d"' },
    agent: staysRunning,
  });
  core.mail();
  core.fail("overloaded");
  expect(core.starts.map(({ loop, provider }) => `${loop} ${provider}`)).toEqual(["job a", "job b"]);
});

test.each([
  ["no other pause", [], [], 1, /^Resumed\.$/],
  ["an earlier pause", [{ type: "pause" }], [], 0, /paused separately/],
  ["a later pause", [], [{ type: "pause" }], 0, /paused separately/],
  ["an abort", [{ type: "abort", ending: "abort" }], [], 0, /The agent is paused/],
])("resume --all takes back only pause --all, with %s", (_, before, after, sessions, said) => {
  const core = new Core({ agent: () => undefined });
  core.advance(1000);
  const all = { type: "pause", all: true };
  for (const event of [...before, all, ...after, all]) core.send(event);
  core.agent = idles;
  if (core.state.session) core.exit({ exitCode: 1, ending: before[0]?.ending ?? null });
  core.boot();
  expect(core.send({ type: "resume", all: true })).toMatch(said);
  core.advance(3_600_000);
  expect(core.starts).toHaveLength(1 + sessions);
});
