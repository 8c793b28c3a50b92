import { expect, test } from "vitest";
import { Core, HOUR, idles, staysRunning } from "../support/core.ts";

const CHANGED = { filesChanged: 2, paths: ["a", "plan.md"], movedHead: false, settingsDiff: null };

test.each([
  ['agent = "claude --model x"', true],
  ['agent = "./job.sh"', false],
  ['agent = "./job.sh"\ncheckpoints = true', true],
  ['agent = "claude"\ncheckpoints = false', false],
])("with %j, a checkpoint is %s", (settings, checkpointed) => {
  expect(new Core({ settings }).starts).toMatchObject([{ checkpointed }]);
});

test("a changed plan draws a notice with a diff that can't close its block", () => {
  const settingsDiff = "+```\n+@all";
  const core = new Core({ agent: (core) => core.finish({ idle: true }, { checkpoint: { ...CHANGED, settingsDiff } }) });
  expect([core.history[0].files_changed, core.outbox[0].body]).toEqual([
    2,
    expect.stringContaining("````diff\n+```\n+@all\n````"),
  ]);
});

test("an undo is refused in a session, holds mail while it lasts, and outlives the daemon", () => {
  const core = new Core({ agent: staysRunning });
  const begin = () => core.send({ type: "undo.begin", session: 1, redo: false });
  expect(begin).toThrow(/Session 1 is running/);
  idles(core);
  begin();
  core.mail();
  core.boot();
  core.advance(HOUR);
  expect([core.starts.length, core.effects.at(-1)]).toEqual([1, { type: "undo.recover" }]);
  core.send({ type: "undo.end", note: "Session 1 was undone." });
  expect([core.starts.length, core.state.memory.undone]).toEqual([2, ["Session 1 was undone."]]);
});

test("a failure's error line goes into its record and its alert", () => {
  const core = new Core({ settings: "max_retries = 1", agent: staysRunning });
  core.exit({ exitCode: 1, error: "Error: DATABASE_URL is not set", outputTail: "    at main (job.js:3)" });
  expect([core.history[0].error, core.alerts[0].body]).toEqual([
    "Error: DATABASE_URL is not set",
    expect.stringMatching(/DATABASE_URL is not set.*cryo show 1/),
  ]);
});

test("a changed plan that no tool call accounts for is not blamed on the session", () => {
  const checkpoint = {
    ...CHANGED,
    settingsDiff: "+x",
    settings: [{ path: "plan.md", change: "changed", held: "yours" }],
  };
  const [notice] = new Core({ agent: (core) => core.finish({ idle: true }, { checkpoint }) }).outbox;
  expect(notice.subject).toBe("The plan or the settings changed during session 1");
  expect(notice.body).toMatch(/reload`\. May be yours.*: plan\.md\./);
});

test("sessions that are removed early are told of, and not each time", () => {
  const core = new Core({ agent: idles });
  for (const keptFrom of [4, 6]) core.send({ type: "sessions.crowded_out", keptFrom });
  expect(core.alerts).toMatchObject([{ body: expect.stringContaining("sessions before 4") }]);
});

test.each([
  ["changed", () => "Same", 0],
  ["unknown", (number) => `Step ${number}`, 0],
  ["unknown", () => "Same", 1],
])(
  "where files beyond the checkpoints are %s, and the summary is %s, there are %i alerts",
  (unstored, summaryOf, alerts) => {
    const checkpoint = { filesChanged: 0, paths: [], movedHead: false, settingsDiff: null, unstored };
    const agent = (core) =>
      core.finish({ wakeAt: core.now + HOUR, summary: summaryOf(core.state.sessionNumber) }, { checkpoint });
    const core = new Core({ settings: 'agent = "claude"', agent });
    core.advance(12 * HOUR);
    expect(core.alerts.length).toBe(alerts);
  },
);
