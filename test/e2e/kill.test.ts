import { expect, test } from "vitest";
import { runKillTest } from "../support/kill-test.ts";

test("30 messages outlast 10 kills of the daemon and the agent", async () => {
  const { killed } = await runKillTest({ messages: 30, kills: 10, seed: 1 });
  expect(Math.min(killed.daemon, killed.agent, killed.both)).toBeGreaterThan(0);
});

test("so do resumed conversations, interrupts and mail in mid-session", async () => {
  const { resumed } = await runKillTest({ messages: 30, kills: 10, seed: 2, converses: true });
  expect(resumed).toBeGreaterThan(0);
});
