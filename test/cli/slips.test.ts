import { statSync } from "node:fs";
import { expect, test } from "vitest";
import { makeChamber } from "../support/chamber.ts";
import { until } from "../support/until.ts";

test("a load makes .cryo/env private", async () => {
  const chamber = makeChamber();
  chamber.write(".cryo/env", "A_KEY=1\n", 0o644);
  await chamber.ok("reload");
  expect(statSync(chamber.path(".cryo/env")).mode & 0o777).toBe(0o600);
});

test("a loop that failed, one that isn't loaded and one that doesn't exist are each pointed out", async () => {
  const chamber = makeChamber({ files: { "loops/red.toml": 'every = "1h"\nrun = "false"\nmax_retries = 0' } });
  await chamber.ok("tick");
  expect(await chamber.ok("status")).toMatch(/red .*last run failed/);
  expect(await chamber.ok("history", "--loop", "rde")).toContain('a loop "rde"');
  chamber.write("loops/new.toml", 'run = "true"');
  expect((await chamber.cryo("loop", "list")).stderr).toMatch(/loops\/new.toml.*cryo reload/);
});

test("log -f follows from the last lines, and clean takes --yes", async () => {
  const chamber = makeChamber({ files: { "cryo.log": "one\ntwo\n" } });
  const follower = chamber.cryo("log", "-n", "1", "-f");
  let printed = "";
  follower.stdout.on("data", (chunk) => {
    printed += chunk;
  });
  await until("the last line", () => printed === "two\n");
  chamber.write("cryo.log", "one\ntwo\nthree\n");
  await until("the new line", () => printed.includes("three"));
  follower.kill();
  await follower;
  await chamber.ok("clean", "--yes");
  expect(chamber.exists("cryo.log")).toBe(false);
});
