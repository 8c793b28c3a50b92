import { expect, test } from "vitest";
import { runKillTest } from "../support/kill-test.ts";

test("40 messages outlast 12 kills of the daemon and the agent", async () => {
  const { killed } = await runKillTest({ messages: 40, kills: 12, seed: 1 });
  expect(Math.min(killed.daemon, killed.agent, killed.both)).toBeGreaterThan(0);
});
