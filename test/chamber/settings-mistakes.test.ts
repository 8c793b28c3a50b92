import { expect, test } from "vitest";
import { SettingsSchema } from "../../src/chamber/settings/schema.ts";
import { checkTable, parseTable } from "../../src/chamber/settings/toml.ts";

function warningsOf(text) {
  const warnings = [];
  checkTable("cryo.toml", parseTable("cryo.toml", text), SettingsSchema, { warnings, misplaced: [], unknown: [] });
  return warnings;
}

test.each([
  ["cost_per_day = 5", "Move cost_per_day under [limits], or write it as limits.cost_per_day"],
  ['[limits]\nwebhook = "x"', "Move webhook under [notify]"],
  ['env_file = "keys"', "Move env_file under [[providers]]."],
  ["[limits]\nallow_agent_commands = true", "Move allow_agent_commands above the first [table]."],
  ["[limits]\ncost_per_dya = 5", 'The nearest known one is "limits.cost_per_day".'],
])("a stray key is told where it belongs: %j", (text, advice) => {
  expect(warningsOf(text)).toEqual([expect.stringContaining(advice)]);
});

test("a table or key that stands twice is refused with the fix", () => {
  expect(() => warningsOf("[limits]\n[limits]")).toThrow(/line 2.*first header/);
  expect(() => warningsOf("limits.cost_per_day = 1\n[limits]")).toThrow(/line 2.*as limits\.KEY/);
  expect(() => warningsOf('agent = "a"\nagent = "b"')).toThrow(/line 2 \(agent\).*Keep one line/);
});
