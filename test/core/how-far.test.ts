import { expect, test } from "vitest";
import { progressOf } from "../../src/core/progress.ts";
import { Core, DAY, HOUR, staysRunning } from "../support/core.ts";

const TASKS = { queued: 2, working: 1, waiting: 0, needs_you: 0, done: 3, dropped: 4 };
const progress = (core, plan, tasks = null) => progressOf(core.view, tasks, () => plan);

test("the agent's line comes before the tasks, and they before the plan", () => {
  const core = new Core({ agent: staysRunning });
  expect(progress(core, "Just prose")).toBeNull();
  expect(progress(core, "- [x] a", TASKS)).toMatchObject({ done: 3, of: 6 });
  core.ask("progress", { text: "Chapter\n4", done: 3, of: 12 });
  expect(progress(core, "- [x] a", TASKS)).toEqual({ text: "Chapter 4", done: 3, of: 12, at: expect.any(String) });
});

test.each([
  "- [x] a\n- [ ] b\n- [ ] c",
  "# Title\r\n\r\n* [X] a\r\n\r\n\t+ [ ] b\r\n1. [] c\r\n",
  "[x] a\r-[ ] b\r> •\u00a0[ ] c",
  "- [x] a\n- [ ] b\n```\n- [x] example\n```\n<!--\n- [ ] old\n-->\n- [x](link)\n[x]: link\n- [ ] c",
])("the plan's checkboxes are counted, with the last summary: %j", (plan) => {
  const core = new Core({ agent: (one) => one.finish({ idle: true, summary: "Did a" }) });
  expect(progress(core, plan)).toMatchObject({ text: "Did a", done: 1, of: 3 });
});

test.each([
  { done: 1, of: null },
  { done: 3, of: 2 },
  { done: 0, of: 0 },
])("%o is refused", (figures) => {
  expect(() => new Core({ agent: staysRunning }).ask("progress", { text: "x", ...figures })).toThrow(
    "--done 3 --of 12",
  );
});

test("cost_total holds the job over any number of months, with one warning and one alert, until it is raised", () => {
  const usage = { tokens: { input: null, output: null, cached: null }, costUsd: 1 };
  const agent = (core) => core.finish({ wakeAt: core.now + 30 * DAY }, { usage });
  const core = new Core({ settings: "stuck_after = 0\nlimits.cost_total = 5", agent });
  core.advance(400 * DAY);
  expect(core.starts.map(({ reservedUsd }) => reservedUsd)).toEqual([5, 4, 3, 2, 1]);
  expect(core.alerts.map(({ subject }) => subject)).toEqual(["80% of a cost limit is spent", "A limit was reached"]);
  expect(core.outlook.reason).toMatch(/^The limit cost_total \(\$5.00\) is used up\. Change it in cryo.toml/);
  core.reload({ settings: "limits.cost_total = 6" });
  core.advance(HOUR);
  expect(core.starts).toHaveLength(6);
});
