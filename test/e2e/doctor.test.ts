import { chmodSync, statSync } from "node:fs";
import { execa } from "execa";
import { expect, test } from "vitest";
import { makeChamber } from "../support/chamber.ts";

async function findings(chamber, ...args) {
  const { exitCode, stdout } = await chamber.cryo("doctor", "--json", ...args);
  const report = JSON.parse(stdout);
  expect(exitCode).toBe(report.ok ? 0 : 1);
  return report.findings.map(({ level, check, text }) => `${level} ${check}: ${text}`).join("\n");
}

test("a sound chamber has no fault, and looking at it writes nothing", async () => {
  const chamber = makeChamber({ settings: 'agent = "claude"' });
  chamber.addProgram("claude", "exit 1");
  const found = await findings(chamber);
  expect(found).not.toMatch(/^fault/m);
  expect(found).toMatch(/^note agent: .*tools/m);
  expect([chamber.exists(".cryo"), chamber.exists("../home/.local")]).toEqual([false, false]);
});

test("wrong settings, an unknown key and a missing agent are named", async () => {
  const chamber = makeChamber({ settings: "max_retries = -1" });
  expect(await findings(chamber)).toMatch(/^fault settings: cryo.toml.*max_retries/m);
  chamber.write("cryo.toml", 'agent = "absent"\nmax_retrys = 1');
  const found = await findings(chamber);
  expect(found).toMatch(/^warning settings: .*max_retrys.*max_retries/m);
  expect(found).toMatch(/^fault agent: The agent "absent" was not found/m);
});

test("keys that git tracks are named without their values, by a git that runs nothing of the repository's", async () => {
  const chamber = makeChamber({
    settings: '[[providers]]\nname = "one"\nenv = { A_KEY = "written-in-the-file", B_KEY = "${C_TOKEN}" }',
    files: { ".cryo/env": "C_TOKEN=kept-in-the-env-file", "plan.md": "Log in with kept-in-the-env-file" },
  });
  chamber.addProgram("monitor", 'touch "$TEST_ROOT/ran"');
  await execa("sh", ["-c", "git init -q && git add -f . && git config core.fsmonitor monitor"], {
    cwd: chamber.dir,
    env: chamber.env,
    extendEnv: false,
  });
  chmodSync(chamber.path(".cryo/env"), 0o644);
  const found = await findings(chamber, "--fix");
  expect(found).toMatch(/^fault keys: .cryo\/env holds keys, and git tracks it/m);
  expect(found).toMatch(/^fault keys: git tracks cryo.toml, which holds the A_KEY of provider one/m);
  expect(found).toMatch(/^fault keys: git tracks plan.md/m);
  expect(found).not.toMatch(/B_KEY|written-in|kept-in/);
  expect(chamber.exists("../ran")).toBe(false);
  expect([".cryo", ".cryo/env"].map((name) => statSync(chamber.path(name)).mode & 0o777)).toEqual([0o700, 0o600]);
});

test("a daemon that died is a fault, and one that was stopped is not", async () => {
  const chamber = await makeChamber().start(1);
  await chamber.killDaemon();
  expect(await findings(chamber)).toMatch(/^fault daemon: The daemon died/m);
  await chamber.ok("stop");
  expect(await findings(chamber)).toMatch(/^warning daemon: The daemon is not running/m);
});

test("a failing channel is a fault, though the chamber is healthy", async () => {
  const chamber = makeChamber({
    agent: "cryo-agent send Hello; cryo-agent hibernate --idle",
    settings: '[notify]\ncommand = "exit 3"',
  });
  await chamber.start();
  await chamber.untilStatus("the failure", ({ channels }) => channels[0]?.error);
  expect(await findings(chamber)).toMatch(/^fault daemon: The command channel is failing/m);
  await chamber.ok("health");
});
