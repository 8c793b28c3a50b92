import { expect, test } from "vitest";
import { RECORDINGS } from "../agents/recordings.ts";
import { makeChamber } from "../support/chamber.ts";

const success = (cli) => `"$RECORDINGS/${cli}/success.stdout"`;

function chamberWith(cli, script, settings) {
  const chamber = makeChamber({ settings: `agent = "${cli}"\n${settings}`, env: { RECORDINGS } });
  chamber.addProgram(cli, script);
  chamber.drop("pears.md", "Count the pears.");
  return chamber;
}

async function expectBudgetStop(chamber, charged) {
  const status = await chamber.untilStatus("the hold", ({ phase }) => phase === "held");
  expect(status).toMatchObject({ inbox: 1, retry_count: 0, reason: expect.stringContaining("is used up") });
  expect(chamber.history()).toMatchObject([{ outcome: "failed", cause: "budget", ...charged }]);
}

test.each([
  ["claude", '"tool_use"', "tokens_per_day = 1000", { tokens: { input: 1100 } }],
  ["opencode", '"step_finish"', "cost_per_day = 0.001", { cost_usd: expect.any(Number) }],
  ["pi", '"tool_execution_start"', "cost_per_day = 0.001", { cost_usd: expect.any(Number) }],
  ["codex", '"command_execution"', "cost_per_day = 0.01", { cost_estimated: true, usage_partial: true }],
  ["gemini", '"tool_use"', "cost_per_day = 0.01", { cost_estimated: true, usage_partial: true }],
])("%s is ended when it passes a limit, is charged, and keeps its mail", async (cli, last, limit, charged) => {
  const chamber = chamberWith(cli, `sed '/${last}/q' ${success(cli)}; sleep 600`, `limits.${limit}`);
  await expectBudgetStop(await chamber.start(1), charged);
});

test("claude's stop at its own budget is no crash", async () => {
  const result = { type: "result", subtype: "error_max_budget_usd", is_error: true, total_cost_usd: 1.02 };
  const chamber = chamberWith("claude", `echo '${JSON.stringify(result)}'; exit 1`, "limits.cost_per_day = 1");
  await expectBudgetStop(await chamber.start(1), { cost_usd: 1.02 });
});

test("a run whose closing words pass the limit stands", async () => {
  const script = `cat ${success("opencode")}; sleep 0.5`;
  const files = { "loops/dig.toml": 'prompt = "Dig."\nevery = "1h"\nagent = "opencode"' };
  const chamber = makeChamber({ settings: "limits.tokens_per_day = 3500", files, env: { RECORDINGS } });
  chamber.addProgram("opencode", script);
  await chamber.start(2);
  expect(chamber.history()).toMatchObject([{ outcome: "ok" }, { outcome: "ok" }]);
  expect((await chamber.status()).limit.reason).toContain("tokens_per_day");
});

test("claude's quota window holds the next wake, but not a person's mail", async () => {
  const resetsAt = Math.round(Date.now() / 1000) + 7200;
  const unifiedWindows = { five_hour: { utilization: 0.8, resetsAt }, odd: { utilization: "most", resetsAt: 1e30 } };
  const event = { type: "rate_limit_event", rate_limit_info: { status: "allowed", unifiedWindows } };
  const script = `echo '${JSON.stringify(event)}'; cryo-agent hibernate --wake +1m >/dev/null; cat ${success("claude")}`;
  const chamber = await chamberWith("claude", script, "limits.quota_share = 0.7").start(1);
  expect(Date.parse((await chamber.status()).next_wake)).toBe(resetsAt * 1000);
  chamber.drop("plums.md", "And the plums?");
  expect((await chamber.sessions(2))[1]).toMatchObject({ trigger: "mail", outcome: "ok" });
});
