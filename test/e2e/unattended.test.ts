import { expect, test } from "vitest";
import { IDLE_AGENT, makeChamber } from "../support/chamber.ts";

async function problems(chamber, ...args) {
  const { exitCode, stdout } = await chamber.cryo("health", "--json", ...args);
  const { healthy, problems } = JSON.parse(stdout);
  expect([exitCode, healthy]).toEqual(problems.length === 0 ? [0, true] : [1, false]);
  return problems.map(({ kind }) => kind);
}

test("tick runs what is due and leaves nothing, and its chamber is healthy until a wake is overdue", async () => {
  const chamber = makeChamber({ agent: "cryo-agent hibernate --wake 2099-03-01T06:30" });
  expect(await chamber.ok("tick")).toBe("Next wake: 2099-03-01T06:30:00+00:00");
  expect(await chamber.processes()).toEqual([]);
  expect(await chamber.json("tick")).toMatchObject({ session: 1, running: false });
  expect(await problems(chamber)).toEqual([]);

  const anHourAgo = new Date(Date.now() - 3_600_000).toISOString();
  chamber.write("timer.json", JSON.stringify({ ...chamber.timer(), next_wake: anHourAgo }));
  expect(await problems(chamber)).toEqual(["overdue"]);
  expect(await problems(chamber, "--grace", "2h")).toEqual([]);
  expect(await chamber.json("tick")).toMatchObject({ session: 2 });
});

test("a tick that overlaps another does nothing, and exits 0", async () => {
  const chamber = makeChamber({ agent: `touch started; until [ -f go ]; do sleep 0.02; done; ${IDLE_AGENT}` });
  const first = chamber.ok("tick");
  await chamber.untilFile("started");
  expect(await chamber.cryo("tick")).toMatchObject({ exitCode: 0, stderr: expect.stringContaining("already running") });
  chamber.write("go", "");
  await first;
  expect(chamber.history()).toMatchObject([{ outcome: "ok" }]);
});

test("health tells a sleeping daemon from a frozen, dead or unreadable one", async () => {
  const chamber = await makeChamber().start(1);
  expect(await chamber.ok("health")).toMatch(/^healthy: /);
  const { pid } = chamber.timer();
  process.kill(pid, "SIGSTOP");
  expect(await problems(chamber, "--timeout", "0.2")).toEqual(["frozen"]);
  process.kill(pid, "SIGCONT");
  await chamber.killDaemon();
  expect(await problems(chamber)).toEqual(["dead"]);
  chamber.write("timer.json", "");
  expect(await problems(chamber)).toEqual(["unreadable"]);
});

test("a tripped chamber is not healthy, and a complete one is", async () => {
  const chamber = await makeChamber({ agent: "exit 1", settings: "circuit_breaker = 1" }).start(1);
  expect(await problems(chamber)).toEqual(["tripped"]);
  chamber.setAgent("cryo-agent hibernate --complete");
  await chamber.request("resume");
  await chamber.sessions(2);
  expect(await problems(chamber)).toEqual([]);
});
