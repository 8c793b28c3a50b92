import { expect, test } from "vitest";
import { sendSignal } from "../../../src/system/processes.ts";
import { makeChamber } from "../../support/chamber.ts";
import { waitFor } from "../../support/loops.ts";
import { until } from "../../support/until.ts";

const ALLOWED = 'allow_agent_commands = true\nfallback_alert = "outbox"';

/** The first session runs `script`, and the later ones sleep. */
function waitingChamber(script, options = {}) {
  const agent = `if [ "$CRYO_SESSION" = 1 ]; then\n${script}\nelse cryo-agent hibernate --idle; fi`;
  return makeChamber({ agent, settings: ALLOWED, ...options });
}

function checked(chamber) {
  return chamber.untilStatus("a check", ({ condition }) => condition?.check);
}

test("--until-file wakes for a new match in an ignored folder, across a restart, without waiting for its next check", async () => {
  const chamber = waitingChamber(
    `cryo-agent hibernate --until-file 'out/[a' 2> refusal; cryo-agent hibernate --until-file '**/*.json' --every 1h`,
    { settings: "", files: { ".gitignore": "out/\n", "out/old.json": "" } },
  );
  await chamber.start(1);
  expect(chamber.read("refusal")).toContain('--until-file: expected a glob such as "docs/**/*.md", but found "out/[a"');
  await chamber.killDaemon();
  await chamber.start();
  await until("the new daemon's check", () => {
    const { main, started_at } = chamber.timer();
    return Date.parse(main.condition.check.checked_at) >= Date.parse(started_at);
  });
  expect(chamber.history()).toHaveLength(1);

  chamber.write("out/run/result.json", "{}");
  await until("the wake", () => chamber.history().length === 2, 15_000);
  expect(chamber.prompt(2)).toContain("out/run/result.json");
  expect(chamber.prompt(2)).not.toMatch(/old\.json|\ntimer\.json/);
});

test.each([
  ["--until-file ready", "ready"],
  ["--until 'cat ready'", "all green"],
])("%s is checked by each tick", async (condition, told) => {
  const chamber = waitingChamber(`cryo-agent hibernate ${condition}`);
  await chamber.ok("tick");
  expect(chamber.history()).toHaveLength(1);
  chamber.write("ready", "all green");
  await chamber.ok("tick");
  expect(chamber.history()).toMatchObject([{}, { trigger: "condition" }]);
  expect(chamber.prompt(2)).toContain(`\n${told}\n`);
});

test("--until shows its last check, outlasts a restart, and runs only while it is allowed", async () => {
  const chamber = waitingChamber("cryo-agent hibernate --until 'echo pending; cat ready' --every 1");
  await chamber.start(1);
  expect((await checked(chamber)).condition.check).toMatchObject({
    exit_code: 1,
    output: expect.stringContaining("pending"),
  });
  const settings = chamber.read("cryo.toml");
  chamber.write("cryo.toml", settings.replace("true", "false"));
  await chamber.request("reload");
  await until("the alert", () => chamber.outbox().join().includes("allow_agent_commands is off"));
  await chamber.killDaemon();

  chamber.write("ready", "deployed");
  await chamber.ok("tick");
  expect(chamber.history()).toHaveLength(1);
  chamber.write("cryo.toml", settings);
  await chamber.start(2);
  expect(chamber.prompt(2)).toContain("pending\ndeployed");
  expect(chamber.outbox()).toHaveLength(1);
});

test("jobs outlive their session and their daemon, and each end is told once", async () => {
  const chamber = waitingChamber(
    `cryo-agent job '${waitFor("one")}; printf "10%%\\r100%%\\nkey $API_KEY\\n"; exit 3'
    cryo-agent job '${waitFor("two")}; echo trained'
    cryo-agent job "sleep 1000"
    cryo-agent hibernate --idle`,
    { files: { ".cryo/env": "API_KEY=sk-0123456789abcdef" } },
  );
  await chamber.start(1);
  chamber.write("../one", "");
  await chamber.sessions(2);
  expect(chamber.prompt(2)).toMatch(/Job j1 ended with exit code 3[\s\S]*Last output:\n\n100%\nkey \[masked\]/);

  await chamber.killDaemon();
  await chamber.start();
  await chamber.ok("restart");
  expect((await chamber.status()).jobs.map(({ id }) => id)).toEqual(["j2", "j3"]);
  chamber.write("../two", "");
  await until("the wake", () => chamber.history().length === 3, 15_000);
  expect(chamber.prompt(3)).toMatch(/Job j2 ended with exit code 0[\s\S]*Last output:\n\ntrained/);

  await chamber.ok("cancel");
  expect(await chamber.processes()).toEqual([]);
  expect(chamber.list("messages/inbox/archive")).toHaveLength(2);
});

test("under tick, a job is left running, stopped, found ended, or found lost", async () => {
  const chamber = waitingChamber(
    `cryo-agent job '${waitFor("go")}; echo finished'
    cryo-agent job 'echo epoch 7; exec sleep 1000'
    cryo-agent job 'sleep 1000'; cryo-agent job --stop j3
    cryo-agent hibernate --idle`,
  );
  expect((await chamber.json("tick")).jobs.map(({ id }) => id)).toEqual(["j1", "j2"]);
  chamber.write("../go", "");
  // Its command, two shells, and what writes its log.
  await until("only j2 to be left", async () => (await chamber.processes()).length === 4);
  // As a reboot would: its shell first, which so writes nothing down.
  for (const pid of [chamber.timer().jobs[1].process.pid, ...(await chamber.processes())]) sendSignal(pid, "SIGKILL");
  await until("j2 to die", async () => (await chamber.processes()).length === 0);

  expect((await chamber.json("tick")).jobs).toEqual([]);
  const told = chamber.prompt(2) + chamber.prompt(3);
  expect(told).toMatch(/Job j1 ended with exit code 0[\s\S]*\nfinished/);
  expect(told).toMatch(/Job j2 was lost[\s\S]*\nepoch 7/);
  expect(told).not.toContain("Job j3");
});
