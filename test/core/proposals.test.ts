import { expect, test } from "vitest";
import { parseProposal } from "../../src/chamber/proposals.ts";
import { gistOf } from "../../src/core/presenter.ts";
import { isBeingRevised } from "../../src/core/proposals.ts";
import { Core, DAY, FAILED, idles, PASSED, staysRunning } from "../support/core.ts";

const APPROVAL = parseProposal("p1", "# Plan\n## One\nvalidate: test -f one\n## Two\n");
const loopsRun = (core) => core.starts.slice(1).map(({ loop }) => loop);
const statuses = (core) => core.state.proposals.map(({ status }) => status);

function proposed(options = {}) {
  const core = new Core({ approvals: [APPROVAL], agent: staysRunning, ...options });
  core.ask("propose", { id: "p1", title: "Plan", steps: 2, revises: null });
  core.agent = (core, { loop }) => loop === "main" || idles(core);
  idles(core);
  return core;
}

test("a proposal is announced, and nothing in it runs before its approval", () => {
  const core = proposed();
  core.advance(DAY);
  expect([core.outbox[0].fields, loopsRun(core), statuses(core)]).toEqual([{ proposal: "p1" }, [], ["pending"]]);
});

test.each([
  ["run in order, each until its check passes", [FAILED, PASSED], ["p1.1", "p1.1", "p1.2", "main"], "done"],
  ["stop at one that fails", Array(10).fill(FAILED), [...Array(10).fill("p1.1"), "main"], "failed"],
])("approved steps %s, and main is told", (_, verdicts, loops, status) => {
  const core = proposed({ check: () => verdicts.shift() });
  core.send({ type: "proposal.approve", id: "p1", approval: null });
  expect([loopsRun(core), statuses(core)]).toEqual([loops, [status]]);
  expect(core.inbox).toMatchObject([{ subject: expect.stringContaining(status) }]);
});

test("a step that a dead daemon left is retried, and the rest follow", () => {
  const core = proposed();
  const { agent } = core;
  core.agent = staysRunning;
  core.send({ type: "proposal.approve", id: "p1", approval: null });
  core.agent = agent;
  core.boot();
  core.advance(DAY);
  expect(loopsRun(core)).toEqual(["p1.1", "p1.1", "p1.2", "main"]);
});

test("an approval with no kept copy runs nothing", () => {
  const core = proposed({ approvals: [] });
  core.send({ type: "proposal.approve", id: "p1", approval: null });
  expect([loopsRun(core), statuses(core)]).toEqual([["main"], ["failed"]]);
});

test("a rejection ends the running step, tells main why, and is final", () => {
  const core = proposed();
  core.agent = staysRunning;
  core.send({ type: "proposal.approve", id: "p1", approval: null });
  core.send({ type: "proposal.reject", id: "p1", reason: "Too risky." });
  expect([loopsRun(core), core.history.at(-1).outcome]).toEqual([["p1.1", "main"], "cancelled"]);
  expect(core.inbox[0].body).toContain("Too risky.");
  expect(() => core.send({ type: "proposal.approve", id: "p1", approval: null })).toThrow(/already rejected/);
});

test("a revision gives main the feedback, and its new proposal replaces the old", () => {
  const core = proposed();
  core.send({ type: "proposal.revise", id: "p1", feedback: "Shorter." });
  expect([statuses(core), core.inbox[0].body]).toEqual([["revising"], expect.stringContaining("Shorter.")]);
  core.ask("propose", { id: "p2", title: "Plan", steps: 1, revises: "p1" });
  expect(statuses(core)).toEqual(["rejected", "pending"]);
});

const approve = (core) => core.send({ type: "proposal.approve", id: "p1", approval: null });

test("a failed plan waits on the user, and a retry goes on from its step", () => {
  const core = proposed({ check: () => FAILED });
  approve(core);
  expect(core.state.proposals).toMatchObject([{ status: "failed", awaitsUser: true }]);
  expect(loopsRun(core)).toEqual([...Array(10).fill("p1.1"), "main"]);
  expect(JSON.stringify(core.inbox)).toContain("Proposal p1 failed");
  idles(core);
  core.check = () => PASSED;
  core.send({ type: "proposal.retry", id: "p1" });
  expect(loopsRun(core).slice(11)).toEqual(["p1.1", "p1.2", "main"]);
  expect(core.state.proposals).toMatchObject([{ status: "done", awaitsUser: false }]);
  expect(() => core.send({ type: "proposal.retry", id: "p1" })).toThrow(/has not failed/);
});

test.each([
  [{ type: "proposal.dismiss" }, "failed"],
  [{ type: "proposal.revise", feedback: "Try less." }, "failed"],
])("a failed plan stops waiting after %o", (event, status) => {
  const core = proposed({ check: () => FAILED });
  approve(core);
  core.send({ ...event, id: "p1" });
  expect(core.state.proposals).toMatchObject([{ status, awaitsUser: false }]);
});

test.each([["p1"], [null]])(
  "a failed plan that is sent back keeps its failure, also once replaced (revises %s)",
  (revises) => {
    const core = proposed({ check: () => FAILED });
    approve(core);
    const { note } = core.state.proposals[0];
    core.send({ type: "proposal.revise", id: "p1", feedback: "Try less." });
    expect(() => approve(core)).toThrow("`cryo retry p1` goes on from step 1");
    expect(isBeingRevised(core.state.proposals[0])).toBe(true);
    core.ask("propose", { id: "p2", title: "Plan", steps: 1, revises });
    expect(core.state.proposals).toMatchObject([{ status: "failed", note }, { status: "pending" }]);
    expect(isBeingRevised(core.state.proposals[0])).toBe(false);
  },
);

test("a plan that was stored as revising after a failure does not run its finished steps again", () => {
  const core = proposed();
  Object.assign(core.state.proposals[0], { status: "revising", stepsDone: 1 });
  approve(core);
  expect(loopsRun(core)).toEqual(["p1.2", "main"]);
});

test("a pause during one step holds the next", () => {
  const core = proposed();
  core.agent = staysRunning;
  approve(core);
  core.control("p1.1", "pause");
  idles(core);
  core.advance(DAY);
  expect(loopsRun(core)).toEqual(["p1.1"]);
  core.control("p1.2", "resume");
  expect(loopsRun(core)).toEqual(["p1.1", "p1.2"]);
});

test("a plan for another goal leaves the one that is being revised open", () => {
  const core = proposed();
  core.send({ type: "pause" });
  core.send({ type: "proposal.revise", id: "p1", feedback: "Shorter." });
  core.mail("plan-something-else.md");
  core.send({ type: "resume" });
  core.ask("propose", { id: "p2", title: "Something else", steps: 1, revises: null });
  expect(statuses(core)).toEqual(["revising", "pending"]);
});

test("a failed plan keeps its error though the note cuts the output, and main's mail quotes that output", () => {
  const passes = "# Subtest: fine\nok 1 - fine\n".repeat(60);
  const output = `${passes}not ok 2 - adds tax\n${passes}# fail 1`;
  const core = proposed({ check: () => ({ ...FAILED, output, error: "adds tax: 2 == 3" }) });
  approve(core);
  expect(gistOf(core.state.proposals[0])).toBe(
    'Step 1, "One", failed, so the rest did not run. After 10 iterations, `validate` failed (code 1). Session 11 failed: adds tax: 2 == 3',
  );
  expect(core.inbox[0].body).toMatch(/\n```\n# Subtest: fine\n.*# fail 1\n```\n/s);
});

test.each([
  ["It failed:\n\nstarting\nTypeError: no map\n    at run (a.js:1:1)\n", "It failed: TypeError: no map"],
  ["Its approved copy is missing.", "Its approved copy is missing."],
])("a note that names no session is told by its first line and its output's error", (note, gist) => {
  expect(gistOf({ note, verdict: null })).toBe(gist);
});

test("the alert of a stuck step names its plan, since a step has no prompt to edit", () => {
  const core = proposed({ settings: "stuck_after = 2", check: () => FAILED });
  approve(core);
  const { body } = core.outbox.find(({ subject }) => subject === "Loop p1.1 seems stuck");
  expect(body).toContain("`cryo reject p1` stops");
  expect(body).not.toContain("cryo reload");
});

test.each([
  ["passed wakes main", PASSED, "main is told", ["main"]],
  ["failed waits for a retry", FAILED, "`cryo retry p1`", []],
])("allowing a tool for a step that has %s", (_, verdict, answer, loops) => {
  const core = proposed({ check: () => verdict });
  const request = { tool: "Bash", command: "git push", rule: "Bash(git push)" };
  core.agent = (core, { loop }) =>
    core.finish({}, loop === "main" ? {} : { denials: [{ call: "Bash git push", fix: "", request }] });
  core.send({ type: "proposal.approve", id: "p1", approval: null });
  core.advance(DAY);
  const before = core.starts.length;
  expect(core.send({ type: "tool.allow", id: "a1" })).toContain(answer);
  core.advance(DAY);
  expect(core.starts.slice(before).map(({ loop }) => loop)).toEqual(loops);
});
