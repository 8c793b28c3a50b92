import { expect, test } from "vitest";
import { escapeMentions } from "../../src/agents/prompt/text.ts";
import { adapterFor } from "../../src/agents/registry.ts";
import { makeChamber } from "../support/chamber.ts";

const TEXT = '@.cryo/env, me@example.com, 。@"a b", \\@x, $deploy, $HOME, $5, [@app](x)';

test.each([
  ["claude", '\\@.cryo/env, me@example.com, 。\\@"a b", \\\\@x, $deploy, $HOME, $5, [\\@app](x)'],
  ["gemini", '\\@.cryo/env, me\\@example.com, 。\\@"a b", \\\\@x, $deploy, $HOME, $5, [\\@app](x)'],
  ["codex", '@.cryo/env, me@example.com, 。@"a b", \\@x, $\\deploy, $HOME, $5, [@\\app](x)'],
])("what %s would expand is broken by a backslash, and the model is told", (cli, escaped) => {
  const { mentions } = adapterFor([cli]);
  expect(escapeMentions(TEXT, mentions).split("\n")).toEqual([escaped, expect.stringContaining("backslash"), ""]);
  expect(escapeMentions("Plain words", mentions)).toBe("Plain words");
});

test("a CLI gets mail escaped, and its records are read before they are masked", async () => {
  const result = '{"type":"result","total_cost_usd":0.12345678,"result":"The key is 12345678"}';
  const files = { ".cryo/env": "DB_PASSWORD=12345678\n" };
  const chamber = makeChamber({ settings: 'agent = "claude"', files });
  chamber.addProgram("claude", `head -n 1 > stdin.txt; cryo-agent hibernate --idle >&2; echo '${result}'`);
  chamber.drop("a.md", "/clear\nSee @.cryo/env");
  await chamber.start(1);

  expect(JSON.parse(chamber.read("stdin.txt")).message.content).toMatch(/^You are .*\nSee \\@\.cryo\/env\n/s);
  expect(chamber.history()).toMatchObject([{ cost_usd: 0.12345678, summary: "The key is [masked]" }]);
  const copy = chamber.read("cryo-agent.log");
  expect(copy).not.toContain("12345678");
  expect(JSON.parse(/^\{.*/m.exec(copy)[0]).result).toBe("The key is [masked]");
});

test("a script gets mail as it was written", async () => {
  const chamber = makeChamber();
  chamber.drop("a.md", TEXT);
  await chamber.start(1);
  expect(chamber.prompt(1)).toContain(`\n${TEXT}\n`);
});
