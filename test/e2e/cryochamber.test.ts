import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { makeChamber, ROOT } from "../support/chamber.ts";

function oldChamber() {
  const chamber = makeChamber({ bare: true, env: { TZ: "Europe/Berlin" } });
  cpSync(join(ROOT, "test/fixtures/cryochamber/hibernating"), chamber.dir, { recursive: true });
  return chamber;
}

test("a hibernating folder of cryochamber 0.1.2 starts as it is", async () => {
  const chamber = oldChamber();
  const [todos, log] = [chamber.read("todo.json"), chamber.log()];
  expect(await chamber.json("status")).toMatchObject({
    running: false,
    session: 4,
    inbox: 1,
    outbox: 1,
    provider: "second",
    session_timeout: 90,
  });
  await chamber.start(1);

  expect(chamber.history()).toMatchObject([{ session: 5, trigger: "mail", provider: "second", outcome: "ok" }]);
  expect(chamber.read("received.txt")).toContain(
    "From: keeper\nSubject: Hive three was moved\n\nHive three was moved to the east fence.",
  );
  expect(chamber.read("todo.json")).toBe(todos);
  expect(chamber.log().startsWith(log)).toBe(true);
  expect((await chamber.json("receive")).map(({ body }) => body)).toEqual(["All hives are weighed.", "Weighed"]);
  // The old todo's time has no offset, and is earlier than the new wake.
  expect((await chamber.status()).next_wake).toBe("2099-02-01T08:00:00+01:00");
  await chamber.ok("stop");
  expect(chamber.timer()).toMatchObject({
    version: 3,
    session_number: 5,
    pid: null,
    retry_count: 0,
    next_wake: "2099-04-01T07:00:00+02:00",
    provider_index: 0,
    last_report_time: "2026-11-02T09:00:00+01:00",
    max_session_duration_override: 90,
  });
});

test("with no next_wake, as after a completed plan, main is due", async () => {
  const chamber = makeChamber({
    files: { "timer.json": '{\n  "session_number": 2,\n  "pid": null,\n  "retry_count": 0\n}' },
  });
  expect(await chamber.ok("status")).toMatch(/Next wake: today \S+ \(now\)/);
  await chamber.start(1);
  expect(chamber.history()).toMatchObject([{ session: 3, trigger: "start" }]);
});

test("its session numbers carry on after a cancel, though it has no history", async () => {
  const chamber = oldChamber();
  await chamber.ok("cancel");
  expect(await chamber.json("status")).toMatchObject({ session: 4, phase: "stopped" });
});
