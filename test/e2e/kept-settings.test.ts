import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { IDLE_AGENT, makeChamber } from "../support/chamber.ts";
import { until } from "../support/until.ts";

const OTHER_AGENT = `#!/bin/sh\ntouch granted\n${IDLE_AGENT}\n`;

function keptPath(chamber) {
  const homes = join(chamber.home, ".local/state/cryo/chambers");
  return join(homes, readdirSync(homes)[0], "settings.json");
}

test("edits of cryo.toml, loops, .cryo/env and timer.json grant nothing until a person loads them", async () => {
  const chamber = await makeChamber({ agent: `echo "$EXTRA" >> extra; ${IDLE_AGENT}` }).start(1);
  await chamber.killDaemon();
  chamber.write("other.sh", OTHER_AGENT, 0o755);
  chamber.write("cryo.toml", 'agent = "./other.sh"');
  chamber.write("loops/sly.toml", 'run = "touch granted"\nevery = "1h"');
  chamber.write(".cryo/env", "EXTRA=granted");
  chamber.write("timer.json", JSON.stringify({ ...chamber.timer(), agent_override: "./other.sh" }));

  chamber.drop("one.md", "For a tick");
  const { attention } = await chamber.json("tick");
  expect(attention).toEqual([
    { kind: "settings", text: expect.stringMatching(/cryo.toml, .cryo\/env, loops\/sly.toml/) },
  ]);
  chamber.drop("two.md", "For a restarted service");
  void chamber.cryo("daemon");
  await chamber.sessions(3);
  await chamber.ok("doctor", "--fix");
  expect([chamber.exists("granted"), chamber.read("extra"), chamber.timer().agent_override]).toEqual([
    false,
    "\n\n\n",
    null,
  ]);

  expect(await chamber.ok("reload")).toContain('cryo.toml: agent = "./other.sh" (was "./agent.sh")');
  await chamber.untilFile("granted");
});

test("a load that fails keeps the old settings and the old daemon", async () => {
  const chamber = await makeChamber().start(1);
  const { pid } = chamber.timer();
  chamber.write("cryo.toml", 'agent = "./agent.sh"\nmax_retries = "many"');
  for (const command of ["reload", "restart"])
    expect(await chamber.cryo(command)).toMatchObject({ exitCode: 78, stderr: expect.stringContaining("max_retries") });
  await chamber.request("wake");
  expect((await chamber.sessions(2))[1].outcome).toBe("ok");
  expect(await chamber.status()).toMatchObject({ pid, attention: [{ kind: "settings" }] });
});

test("a session can't load settings", async () => {
  const chamber = makeChamber({
    agent: `for command in reload restart start "doctor --fix"; do node "$(command -v cryo)" $command 2>> refusals; done; ${IDLE_AGENT}`,
  });
  await chamber.ok("tick");
  expect(chamber.read("refusals").match(/refused inside a session/g)).toHaveLength(4);
});

test("a damaged kept copy stops a tick until doctor makes it anew, and a newer one is left alone", async () => {
  const chamber = makeChamber();
  await chamber.ok("tick");
  const kept = keptPath(chamber);
  chamber.write(kept, "{ half");
  expect(await chamber.cryo("tick")).toMatchObject({ exitCode: 78, stderr: expect.stringContaining(kept) });
  await chamber.ok("doctor", "--fix");
  expect(chamber.read(kept.replace(".json", ".damaged.json"))).toBe("{ half");
  await chamber.ok("tick");

  chamber.write(kept, '{"version": 99}');
  expect(await chamber.cryo("doctor", "--fix")).toMatchObject({
    exitCode: 1,
    stdout: expect.stringContaining("newer cryo"),
  });
  expect(chamber.read(kept)).toBe('{"version": 99}');
});

test("a flag of start holds across restarts, until cancel", async () => {
  const chamber = makeChamber();
  chamber.write("other.sh", OTHER_AGENT, 0o755);
  await chamber.ok("start", "--agent", "./other.sh");
  await until("the other agent", () => chamber.exists("granted"));
  expect(await chamber.ok("restart")).toContain("Agent: ./other.sh");
  await chamber.ok("cancel");
  expect(await chamber.json("tick")).toMatchObject({ agent: "./agent.sh" });
});
