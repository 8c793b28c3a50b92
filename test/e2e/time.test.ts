import { renameSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { IDLE_AGENT, makeChamber, ROOT } from "../support/chamber.ts";
import { until } from "../support/until.ts";

const HOUR_MS = 3_600_000;
const first = (command) => `if [ "$CRYO_SESSION" = 1 ]; then ${command}; else ${IDLE_AGENT}; fi`;

function withShiftedClock(options) {
  const chamber = makeChamber(options);
  chamber.write("shift", "0");
  Object.assign(chamber.env, {
    NODE_OPTIONS: `--require "${join(ROOT, "test/support/shifted-clock.cjs")}"`,
    CLOCK_SHIFT_FILE: chamber.path("shift"),
  });
  /** The ping stands in for the daemon's own look, which would come within 25 s. */
  const shift = (byMs) => {
    chamber.write("shift.new", String(byMs));
    renameSync(chamber.path("shift.new"), chamber.path("shift"));
    return chamber.request("ping");
  };
  return { chamber, shift };
}

test("a wake fires on time, across a restart", async () => {
  const chamber = await makeChamber({ agent: first("cryo-agent hibernate --wake +2s > answer") }).start(1);
  await chamber.ok("restart");
  const [, woken] = await chamber.sessions(2);
  const promised = /until (\S+)/.exec(chamber.read("answer"))[1];
  expect(woken.trigger).toBe("wake");
  expect(Date.parse(woken.started_at)).toBeGreaterThanOrEqual(Date.parse(promised));
  expect(chamber.prompt(2)).not.toContain("DELAYED WAKE");
});

test("a wake 40 days away and a 30-day timeout make for quiet sleep", async () => {
  const agent = 'sleep 0.3; cryo-agent hibernate --wake "+40 days"';
  const chamber = await makeChamber({ agent, settings: 'max_session_duration = "30 days"' }).start(1);
  const status = await chamber.status();
  expect(chamber.history()).toMatchObject([{ outcome: "ok" }]);
  expect(Math.round((Date.parse(status.next_wake) - Date.now()) / HOUR_MS)).toBe(40 * 24);
  expect(await chamber.ok("status")).toContain("Session timeout: 2592000s");
  await chamber.ok("stop");
  expect(chamber.log().split("\n").length).toBeLessThan(20);
  expect(chamber.read(".cryo/daemon.log")).toBe("");
});

test("a clock that jumps three hours past the wake gives one delayed wake", async () => {
  const { chamber, shift } = withShiftedClock({ agent: first("cryo-agent hibernate --wake +1h") });
  await chamber.start(1);
  await shift(4 * HOUR_MS);
  await chamber.sessions(2);
  expect(chamber.prompt(2)).toContain("DELAYED WAKE");
  expect(chamber.log()).toContain("delayed wake");
  expect(await chamber.status()).toMatchObject({ session: 2, phase: "hibernating", next_wake: null });
});

test("a report that falls due while the agent sleeps wakes nobody", async () => {
  const { chamber, shift } = withShiftedClock({ settings: 'report_interval = 24\nfallback_alert = "outbox"' });
  await chamber.start(1);
  expect(chamber.log()).toMatch(/next report at \S+T09:00:00\+00:00/);
  await shift(24 * HOUR_MS);
  const [report] = await until("the report", () => chamber.outbox().length > 0 && chamber.outbox());
  expect(report).toMatch(/## Waiting on you.*## Sessions\n\n1 session, 0 failed.*## Failures.*## Spend/s);
  expect(await chamber.status()).toMatchObject({ session: 1, outbox: 1 });
});

test("an agent that always asks for a past time is paced, across a restart too", async () => {
  const chamber = await makeChamber({
    agent: "cryo-agent hibernate --wake 2020-01-01",
    settings: 'backoff_base = "1h"',
  }).start(3);
  await chamber.ok("restart");
  const status = await chamber.status();
  expect(status).toMatchObject({ session: 3, phase: "hibernating" });
  expect(Date.parse(status.next_wake) - Date.now()).toBeGreaterThan(HOUR_MS / 2);
});

test("a timed todo wakes main once, and is answered", async () => {
  const chamber = await makeChamber().start(1);
  await chamber.cryoAgent("todo", "add", "Order frost cloth", "--at", "+1s");
  expect((await chamber.sessions(2))[1].trigger).toBe("todo");
  expect(chamber.prompt(2)).toContain("DUE NOW: Order frost cloth");
  expect(chamber.outbox()).toEqual([expect.stringContaining("done 2")]);
  expect(await chamber.status()).toMatchObject({ session: 2, next_wake: null, open_todos: 1 });
});

test("times with no offset are the chamber's, and a wrong one changes nothing", async () => {
  const agent =
    "cryo-agent hibernate --wake '2099-07-01 09:00'\ncryo-agent hibernate --wake 03/04/2027 2> refusal; echo $? > code";
  const chamber = await makeChamber({ agent, settings: 'timezone = "Asia/Kolkata"' }).start(1);
  expect(chamber.read("refusal")).toMatch(/"03\/04\/2027" is not a time.*tomorrow 09:00/);
  expect(chamber.read("code")).toBe("2\n");
  expect(chamber.timer().next_wake).toBe("2099-07-01T09:00:00+05:30");
});
