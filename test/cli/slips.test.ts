import { statSync } from "node:fs";
import { relative } from "node:path";
import { expect, test } from "vitest";
import { CRYO, makeChamber } from "../support/chamber.ts";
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

test("diff hides a key also in a shell that lacks one of the settings' variables", async () => {
  const chamber = makeChamber({
    settings: `checkpoints = true\n[[providers]]\nname = "one"\nenv = { REGION = "\${ONLY_THERE}" }`,
    agent: 'echo "$A_KEY" > leak.txt; cryo-agent hibernate --idle',
    files: { ".cryo/env": "A_KEY=sk-0123456789\n" },
  });
  await chamber.run(CRYO, ["tick"], { env: { ...chamber.env, ONLY_THERE: "north" } });
  expect(await chamber.ok("diff")).toContain("+[masked]");
});

test("remember hides a key that a provider takes from a variable with a plain name", async () => {
  const chamber = makeChamber({
    settings: `[[providers]]\nname = "one"\nenv = { A_KEY = "\${WORK}" }`,
    files: { ".cryo/env": "WORK=sk-0123456789\n" },
  });
  const { file } = await chamber.json("remember", "It is sk-0123456789");
  expect(chamber.read(file)).toContain("It is [masked]");
});

test("clean keeps an env_file in .cryo/ that is named from the home folder", async () => {
  const chamber = makeChamber({ files: { ".cryo/keys": "A_KEY=1\n" } });
  const named = `~/${relative(chamber.home, chamber.path(".cryo/keys"))}`;
  chamber.write("cryo.toml", `[[providers]]\nname = "one"\nenv_file = "${named}"`);
  await chamber.ok("clean", "--yes");
  expect(chamber.exists(".cryo/keys")).toBe(true);
});

test("`cryo todo` leads to the todos, and not to undo", async () => {
  const { stderr, exitCode } = await makeChamber().cryo("todo", "list");
  expect(exitCode).toBe(2);
  expect(stderr).toContain("`cryo-agent todo`");
  expect(stderr).not.toContain("undo");
});
