import { rmSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { until } from "../support/until.ts";
import { CLIS, chamberFor } from "./clis.ts";
import { startModel } from "./model/server.ts";

const MINUTE_MS = 60_000;

describe.each(CLIS)("%s", (cli) => {
  test("with a bad key ends as auth, with one alert", async () => {
    const chamber = await chamberFor({ [cli]: await startModel({ refusal: "badKey" }) }).start(1);

    expect(chamber.history()).toMatchObject([{ outcome: "failed", cause: "auth" }]);
    await chamber.untilStatus("the rest", ({ phase }) => phase === "held");
    await until("the alert", () => chamber.outbox().length > 0);
    expect(chamber.outbox()).toEqual([expect.stringContaining("can't log in")]);
  });

  test("with a retired model ends as model, with one alert", async () => {
    const chamber = await chamberFor({ [cli]: await startModel({ refusal: "retired" }) }).start(1);

    expect(chamber.history()).toMatchObject([{ outcome: "failed", cause: "model" }]);
    await chamber.untilStatus("the rest", ({ phase }) => phase === "held");
    await until("the alert", () => chamber.outbox().length > 0);
    expect(chamber.outbox()).toEqual([expect.stringContaining("no such model")]);
  });

  test("with a spent quota rests until the reset", async () => {
    const model = await startModel({ refusal: "quota" });
    // Codex prints a clock time with no zone, which is the machine's and not the chamber's.
    const chamber = await chamberFor({ [cli]: model }, 'timezone = "Asia/Tokyo"').start(1);

    expect(chamber.history()).toMatchObject([{ outcome: "failed", cause: "quota" }]);
    const status = await chamber.untilStatus("the rest", ({ phase }) => phase === "held");
    // OpenCode doesn't pass the reset time on.
    const expected = cli === "opencode" ? Date.now() + 60 * MINUTE_MS : model.resetAt + MINUTE_MS;
    expect(Math.abs(Date.parse(status.next_wake) - expected)).toBeLessThan(1.5 * MINUTE_MS);
    expect(status.retry_count).toBe(0);
  });
});

test.each(["claude", "opencode", "pi"])(
  "%s at a workspace's usage limit rests until it regains access",
  async (cli) => {
    const model = await startModel({ refusal: "workspaceLimit" });
    const chamber = await chamberFor({ [cli]: model }).start(1);

    expect(chamber.history()).toMatchObject([{ outcome: "failed", cause: "quota" }]);
    const status = await chamber.untilStatus("the rest", ({ phase }) => phase === "held");
    expect(Math.abs(Date.parse(status.next_wake) - model.resetAt)).toBeLessThan(1.5 * MINUTE_MS);
  },
);

test("gemini fails a run that it stopped as a loop", async () => {
  const chamber = chamberFor({
    gemini: await startModel({ steps: Array(30).fill({ shell: "cryo-agent todo list" }) }),
  });
  chamber.write("loops/tidy.toml", 'prompt = "Tidy up"\nevery = "1h"');
  rmSync(chamber.path("plan.md"));
  await chamber.start(1);

  expect(chamber.history()[0]).toMatchObject({ loop: "tidy", outcome: "failed" });
  expect(chamber.log()).toContain("Loop detected");
});

test("a spent Claude quota fails over to Codex", async () => {
  const steps = [{ shell: 'cryo-agent reply "Codex here."' }, { shell: "cryo-agent hibernate --idle" }];
  const models = { claude: await startModel({ refusal: "quota" }), codex: await startModel({ steps }) };
  const providers = ["claude", "codex"].map((cli) => `[[providers]]\nname = "${cli}"\nagent = "${cli}"`);
  const chamber = chamberFor(models, ['rotate_on = "provider-error"', ...providers].join("\n"));
  chamber.drop("who.md", "Who is there?");
  await chamber.start(2);

  expect(chamber.history()).toMatchObject([
    { provider: "claude", cause: "quota" },
    { provider: "codex", outcome: "ok", messages: ["who.md"] },
  ]);
  expect(chamber.outbox()).toEqual([expect.stringContaining("Codex here.")]);
});

test("claude stops within the session at what is left of the cost limit", async () => {
  const model = await startModel({ steps: Array(50).fill({ shell: "cryo-agent time" }) });
  const chamber = await chamberFor({ claude: model }, "[limits]\ncost_per_day = 0.014").start(1);

  expect(model.requests.length).toBeLessThan(model.steps.length);
  expect((await chamber.untilStatus("the hold", ({ phase }) => phase === "held")).reason).toContain("cost_per_day");
  expect(chamber.history()).toMatchObject([{ cost_usd: expect.closeTo(0.02, 1) }]);
});
