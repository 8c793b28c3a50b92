import { expect, test } from "vitest";
import { chargeFor } from "../../src/core/sessions/end.ts";
import { feed, recording } from "./recordings.ts";

test.each([
  ["claude", { type: "system", subtype: "init", session_id: "c-1" }],
  ["codex", { type: "thread.started", thread_id: "c-1" }],
  ["opencode", { type: "step_start", sessionID: "c-1" }],
  ["gemini", { type: "init", session_id: "c-1" }],
  ["pi", { type: "session", id: "c-1" }],
])("%s names its conversation, unless the name could pass for a flag", (cli, record) => {
  expect(feed(cli, [record, ...recording(cli, "success")]).conversation).toBe("c-1");
  expect(feed(cli, [JSON.stringify(record).replace("c-1", "--yolo")]).conversation).toBeNull();
});

const unpaid = () => ({ charged: [], main: {}, loops: [] });

const NTH_SESSION = {
  claude: (nth) => [
    {
      type: "result",
      session_id: "c-1",
      total_cost_usd: nth * 0.25,
      usage: { input_tokens: 100, output_tokens: 10 },
      modelUsage: { opus: { inputTokens: nth * 100, outputTokens: nth * 10 } },
    },
  ],
  codex: (nth) => [
    { type: "thread.started", thread_id: "c-1" },
    { type: "turn.completed", usage: { input_tokens: nth * 100, output_tokens: nth * 10 } },
  ],
};

test.each([
  ["claude", ["claude", "--continue"], 0.25],
  ["codex", ["codex", "exec", "resume", "--last"], null],
])("three equal sessions of one %s conversation are charged once each", (cli, argv, costUsd) => {
  const state = unpaid();
  const charges = [1, 2, 3].map((nth) => chargeFor(state, feed(cli, NTH_SESSION[cli](nth), { argv })));
  expect(charges).toEqual(Array(3).fill({ tokens: { input: 100, output: 10, cached: null }, costUsd }));
});

test.each([
  ["claude", 500],
  ["claude --continue", 100],
])("totals beyond its own turn are charged to %j only if they are its subagents'", (agent, input) => {
  const verdict = feed("claude", NTH_SESSION.claude(5), { argv: agent.split(" ") });
  expect(chargeFor(unpaid(), verdict).tokens.input).toBe(input);
});

test.each([
  ["opencode", { type: "tool_use", part: { tool: "task", state: { status: "completed" } } }],
  ["codex", { type: "item.completed", item: { type: "collab_tool_call", tool: "spawn_agent" } }],
  ["pi", { type: "compaction_end", result: { tokensBefore: 100_000 } }],
])("requests that %s doesn't report make its figures a lower bound", (cli, record) => {
  expect(feed(cli, [record, ...recording(cli, "success")]).usageIsPartial).toBe(true);
});

test("pi's compactions and its tools' own requests are counted", () => {
  const usage = { input: 100_000, output: 500, cost: { total: 0.25 } };
  const records = [
    { type: "compaction_end", result: { usage } },
    { type: "message_end", message: { role: "toolResult", usage } },
  ];
  expect(feed("pi", records)).toMatchObject({
    usage: { tokens: { input: 200_000, output: 1000 }, costUsd: 0.5 },
    usageIsPartial: false,
  });
});

test.each([
  ["count", 3],
  ["leave out", 2],
])("a killed claude is charged once when the next totals %s its request", (_, nth) => {
  const state = unpaid();
  const price = { input: 2500, output: 0 };
  const usage = { input_tokens: 100, output_tokens: 10 };
  const killed = [{ type: "assistant", session_id: "c-1", message: { id: "m", usage } }];
  const own = { opus: { inputTokens: 100, outputTokens: 10, costUSD: 0.25 } };
  const next = [{ ...NTH_SESSION.claude(nth)[0], model_usage_since_last_result: own }];
  const charges = [NTH_SESSION.claude(1), killed, next].map((records, index) =>
    chargeFor(state, feed("claude", records, { resumes: index > 0 ? { totals: null } : null }), price),
  );
  expect(charges.map(({ tokens }) => tokens.input)).toEqual([100, 100, 100]);
  expect(charges.map(({ costUsd }) => costUsd)).toEqual([0.25, null, 0.25]);
});

test("the totals of a conversation that may be resumed outlast any number of others", () => {
  const state = { ...unpaid(), main: { conversation: { id: "c-1" } } };
  const first = feed("codex", NTH_SESSION.codex(1));
  chargeFor(state, first);
  for (let other = 0; other < 60; other += 1) chargeFor(state, { ...first, conversation: `other-${other}` });
  expect(chargeFor(state, feed("codex", NTH_SESSION.codex(2))).tokens.input).toBe(100);
  expect(state.charged.length).toBeLessThan(60);
});
