import { expect, test } from "vitest";
import { patchToml } from "../../src/app/settings/patch.ts";

test.each([
  ['# Why\nmodel = "a"  # cheap\n', { model: "b" }, '# Why\nmodel = "b"  # cheap\n'],
  ['# Why\nmodel = "a"  # cheap\nx = 1_000\n', { model: undefined }, "# Why\n# cheap\nx = 1_000\n"],
  ["x = 1\n\n# Caps\nlimits.cost_per_day = 5\n", { "limits.cost_per_day": undefined }, "x = 1\n\n# Caps\n"],
  ["limits.a = 1\n# End\n", { "limits.b": 2.5 }, /^limits.a = 1\n(?=.*# End\n)(?=.*limits.b = 2.5\n)/s],
  ["limits = { a = 1, b = 2 } # c\n", { "limits.a": undefined }, "limits = { b = 2 } # c\n"],
  ["[limits]\nstop_at = 2030-03-01T09:00:00 # c\n", { "limits.stop_at": undefined }, "[limits]\n# c\n"],
  ["[limits]\nstop_at = 2030-03-01T09:00:00\n", { "limits.stop_at": "+3h" }, '[limits]\nstop_at = "+3h"\n'],
  ["x = 1\n\n# Caps\n[limits]\na = 1\n", { model: "m" }, 'x = 1\nmodel = "m"\n\n# Caps\n[limits]\na = 1\n'],
  ["[limits]\na = 1\n\n# Mail\n[notify]\n", { "limits.b": 2 }, "[limits]\na = 1\nb = 2\n\n# Mail\n[notify]\n"],
  ["[a]\n\n# B\n[[b]]\n\n# C\n[c]\nx = 1\n", { "c.x": 2 }, "[a]\n\n# B\n[[b]]\n\n# C\n[c]\nx = 2\n"],
  ['prompt = "a"\n', { prompt: 'b"\nrun = "x' }, 'prompt = "b\\"\\nrun = \\"x"\n'],
])("%j with %j keeps its comments and layout", (text, changes, expected) => {
  const result = patchToml("cryo.toml", text, new Map(Object.entries(changes)));
  expect(result).toEqual(typeof expected === "string" ? expected : expect.stringMatching(expected));
});
