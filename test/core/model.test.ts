import { split } from "shlex";
import { expect, test } from "vitest";
import { withModel } from "../../src/core/agent-program.ts";
import { accessFor } from "../../src/core/settings.ts";

test.each([
  ["claude", "claude --model big"],
  ["codex exec -- -", "codex exec --model big -- -"],
  ["pi --models a,b", "pi --models a,b --model big"],
  ["claude --model=own", "claude --model=own"],
  ["gemini -m own", "gemini -m own"],
  ["codex -c model=own", "codex -c model=own"],
  ["./agent.sh", "./agent.sh"],
])("%j with a model is %j", (agent, expected) => {
  expect(withModel(agent, "big")).toBe(expected);
});

test("a model's name stays one word", () => {
  expect(split(withModel("claude", "it's big[1m]"))).toEqual(["claude", "--model", "it's big[1m]"]);
});

test("the narrowest model wins, and none goes to another CLI", () => {
  const providers = [{}, { model: "second" }, { agent: "codex" }].map((access) => ({ access }));
  const settings = { access: { agent: "claude", model: "top" }, providers };
  const agents = (access) => providers.map((provider) => accessFor(settings, provider, { access }).agent);
  expect(agents({})).toEqual(["claude --model top", "claude --model second", "codex"]);
  expect(agents({ model: "loop" })).toEqual(["claude --model loop", "claude --model loop", "codex"]);
  expect(agents({ agent: "pi" })).toEqual(["pi", "pi", "pi"]);
});
