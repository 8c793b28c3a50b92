import { expect, test } from "vitest";
import { healthHold } from "../../src/core/health.ts";
import { wordHold } from "../../src/core/presenter.ts";
import { fenced } from "../../src/core/text.ts";
import { noticeOnPage, withControlNames } from "../../src/web/page/commands.ts";
import { lastIndexOfRun, readLogLines } from "../../src/web/page/log-lines.ts";

test("a hold names no command that the page has a button for", () => {
  for (const loop of ["main", "lint"]) {
    for (const health of [{ tripped: true, consecutiveFailures: 3 }, { pausedBy: "person" }]) {
      const { text, on_page } = wordHold({}, healthHold(loop, health));
      expect(text).toContain("`cryo ");
      expect(on_page).not.toContain("cryo ");
    }
  }
});

test.each([
  ["It is stopped until you run `cryo loop resume lint`.", "It is stopped until you press Resume."],
  ["Whatever the sentence, `cryo wake` tries now.", "Whatever the sentence, Wake now tries now."],
  ["It failed. `cryo log` has the story.", "It failed. The Log view has the story."],
  ["`cryo undo 3` takes it back.", "Undo, in session 3, takes it back."],
  [
    "`cryo task diff t7` shows it, and `cryo task approve t7` lands it.",
    "The Tasks view shows it, and Approve lands it.",
  ],
  ["Run `cryo start`.", "Press Start."],
  ["Try `cryo wake --force` or `cryo constructor`.", "Try `cryo wake --force` or `cryo constructor`."],
])("the page calls a command by its control: %s", (text, shown) => {
  expect(withControlNames(text, true)).toBe(shown);
});

test("a command with no button stays, and so does quoted output", () => {
  const quoted = fenced("Run `cryo wake` now\n```\n`cryo show 2`");
  expect(withControlNames(`Run \`cryo start\`.\n\n${quoted}\n\n\`cryo show 3\` has all of it.`)).toBe(
    `Run \`cryo start\`.\n\n${quoted}\n\nSession 3 has all of it.`,
  );
});

test("a notice of a spent budget points to Settings, and the same words in a quote stay", () => {
  const advice = "Change it in cryo.toml and run `cryo reload`.";
  expect(noticeOnPage(`${fenced(advice)}\n\n${advice}`)).toBe(`${fenced(advice)}\n\nChange it in Settings.`);
});

test.each([
  [{ kind: "limit", scope: "chamber", name: "cost_total" }, "used up. Change it in Settings."],
  [{ kind: "limit", scope: "shared", name: "cost_total" }, "used up. Change it in the shared config.toml."],
  [
    { kind: "rest", share: 0.5, window: { program: "sh", name: "weekly", used: 0.6, resetAt: 9e6 } },
    "Your mail still runs.",
  ],
])("a notice of a hold sends nobody to a terminal: %j", (hold, end) => {
  const { text } = wordHold({ now: 0, settings: { zone: "UTC" } }, { ...hold, untilAt: null });
  expect(text).toContain("--force");
  expect(noticeOnPage(text).slice(-end.length)).toBe(end);
});

test("a stamp in the log takes its date from its session, also past midnight", () => {
  const lines = [
    "[22:00:00] before",
    "--- CRYO SESSION 7 | 2027-03-13T23:59:00Z ---",
    "[23:59:30] a",
    "[00:01:00] b",
    "[99:00:00] c",
  ];
  expect(readLogLines(lines, 0).map(({ at }) => at && new Date(at).toISOString().slice(8, 19))).toEqual([
    "13T22:00:00",
    "13T23:59:00",
    "13T23:59:30",
    "14T00:01:00",
    null,
  ]);
  expect([lastIndexOfRun(lines, lines.slice(2, 4)), lastIndexOfRun(lines, ["gone"])]).toEqual([2, -1]);
});
