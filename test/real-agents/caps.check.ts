import { expect, test } from "vitest";
import { chamberFor } from "./clis.ts";
import { startModel } from "./model/server.ts";

const STEPS = 12;
const IDLE = { shell: "cryo-agent hibernate --idle" };
/** What each answer of the stand-in uses, and what each CLI makes that cost. */
const ANSWER_TOKENS = 1050;
const ANSWER_USD = { claude: 0.00212, opencode: 0.00321, pi: 0.00424 };
const LIMITS = { cost_per_day: 0.01, tokens_per_day: 2.5 * ANSWER_TOKENS };
const CALLS = { slow: (n) => `sleep 1.0${n}`, quick: (n) => `echo ${n}` };

/** A session for one message, which would take `STEPS` calls. Prints how many requests followed the one that passed the limit. */
async function runPast(cli, key, pace) {
  const model = await startModel({
    steps: [...Array.from({ length: STEPS }, (_, n) => ({ shell: CALLS[pace](n) })), IDLE],
  });
  const chamber = chamberFor({ [cli]: model }, `tools = ["sleep", "echo"]\nlimits.${key} = ${LIMITS[key]}`);
  chamber.drop("pears.md", "Count the pears.");
  const [session] = (await chamber.start(1)).history();
  const passing = Math.ceil(LIMITS[key] / (key === "cost_per_day" ? ANSWER_USD[cli] : ANSWER_TOKENS));
  const further = model.requests.length - passing;
  console.log(`${cli}, ${key}, ${pace} calls: ${further} further requests`);
  return { chamber, session, passing, further };
}

const LIVE = Object.keys(ANSWER_USD).flatMap((cli) =>
  Object.keys(LIMITS).flatMap((key) => Object.keys(CALLS).map((pace) => [cli, key, pace])),
);

test.each(LIVE)(
  "%s is stopped in mid-session at the cap %s, with %s calls, and keeps its mail",
  async (cli, key, pace) => {
    const { chamber, session, passing, further } = await runPast(cli, key, pace);
    expect(session).toMatchObject({ outcome: "failed", cause: "budget", messages: ["pears.md"] });
    expect(session.tokens.input).toBeGreaterThanOrEqual(passing * 800);
    if (key === "cost_per_day") expect(session.cost_usd).toBeGreaterThan(LIMITS[key]);
    if (pace === "slow") expect(further).toBeLessThanOrEqual(1);
    const status = await chamber.untilStatus("the hold", ({ phase }) => phase === "held");
    expect(status).toMatchObject({ session: 1, inbox: 1, retry_count: 0 });
  },
);

test.each(["codex", "gemini"])(
  "%s reports nothing before its end, so it is stopped by an estimate, and is then held",
  async (cli) => {
    const { chamber, session, further } = await runPast(cli, "tokens_per_day", "slow");
    expect(session).toMatchObject({ outcome: "failed", cause: "budget", usage_partial: true });
    expect(further).toBeLessThanOrEqual(1);
    expect((await chamber.status()).limit.reason).toContain("tokens_per_day");
  },
);

test("claude's quota windows reach status, and one past the share rests it", async () => {
  const reset = Math.ceil(Date.now() / 1000) + 7200;
  const figures = {
    status: "allowed",
    "5h-utilization": 0.75,
    "5h-reset": reset,
    "7d-utilization": 0.2,
    "7d-reset": reset + 86_400,
  };
  const headers = Object.fromEntries(
    Object.entries(figures).map(([key, value]) => [`anthropic-ratelimit-unified-${key}`, value]),
  );
  const model = await startModel({ steps: [{ shell: "cryo-agent hibernate --wake +1m" }], headers });
  const chamber = await chamberFor({ claude: model }, "limits.quota_share = 0.7").start(1);
  const { quota_windows, next_wake } = await chamber.status();
  expect(quota_windows).toMatchObject([
    { name: "five_hour", used: 0.75, past_share: true },
    { name: "seven_day", used: 0.2, past_share: false },
  ]);
  expect(Date.parse(next_wake)).toBe(reset * 1000);
});
