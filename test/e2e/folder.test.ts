import * as fs from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { describe, expect, test } from "vitest";
import { identify } from "../../src/system/processes.ts";
import { CRYO, IDLE_AGENT, makeChamber, ROOT } from "../support/chamber.ts";
import { until } from "../support/until.ts";

const WORKS_ON = 'echo $$ >"$TEST_ROOT/agent.pid"; exec sleep 600';
const pidIn = (chamber, name) => until(name, () => Number(chamber.read(join(chamber.root, name))));

/** The same test chamber, with its commands run in another folder. */
function at(chamber, name) {
  return Object.assign(Object.create(chamber), { dir: join(chamber.root, name) });
}

test.each(["start", "stop", "cancel"])("%s in a copy leaves the original's agent and job alone", async (command) => {
  const original = makeChamber({
    settings: "allow_agent_commands = true",
    agent: `cryo-agent job 'echo $$ >"$TEST_ROOT/job.pid"; exec sleep 600'; ${WORKS_ON}`,
  });
  await original.start();
  const pids = [await pidIn(original, "agent.pid"), await pidIn(original, "job.pid")];
  const copy = at(original, "copy");
  await execa("cp", ["-a", original.dir, copy.dir]);
  copy.setAgent(IDLE_AGENT);
  await copy.ok(command);
  if (command === "start") {
    expect(await copy.sessions(1)).toContainEqual(expect.objectContaining({ session: 1, outcome: "interrupted" }));
    await copy.ok("cancel");
  }
  for (const pid of pids) expect(await identify(pid)).not.toBeNull();
  expect((await original.status()).current).toMatchObject({ session: 1 });
});

test("a daemon whose folder is renamed ends its session there, and writes nothing into a new chamber at its path", async () => {
  const chamber = makeChamber({ agent: WORKS_ON });
  await chamber.ok("start", "--max-retries", "9");
  const agent = await pidIn(chamber, "agent.pid");
  const { pid } = await chamber.status();
  const moved = at(chamber, "moved");
  process.kill(pid, "SIGSTOP");
  fs.renameSync(chamber.dir, moved.dir);
  chamber.write("cryo.toml", 'agent = "./agent.sh"');
  chamber.write("plan.md", "# Another plan");
  chamber.setAgent('cryo-agent hibernate --wake +1d --summary "the new one"');
  await chamber.start(1);
  await chamber.ok("stop");
  const before = [chamber.read("timer.json"), chamber.log()];
  process.kill(pid, "SIGCONT");
  await until("the old daemon to end", async () => !(await identify(pid)));
  expect([chamber.read("timer.json"), chamber.log()]).toEqual(before);
  expect([chamber.timer().max_retries_override, await identify(agent)]).toEqual([null, null]);
  expect(moved.history()).toMatchObject([{ session: 1, outcome: "cancelled" }]);
});

test("an approved proposal runs after a move as it was approved, secrets' words and all", async () => {
  const chamber = makeChamber({
    files: { ".cryo/env": "POSTGRES_PASSWORD=postgres\n", "postgres.conf": "" },
    agent: `if [ "$CRYO_SESSION" = 1 ]; then
printf '# Plan\\n## One\\nvalidate: test -f postgres.conf\\n' | cryo-agent propose -
cryo-agent todo add "Tune postgres"; fi; ${IDLE_AGENT}`,
  });
  await chamber.start(1);
  await chamber.ok("stop");
  await chamber.ok("approve", "p1", "--yes");
  const moved = at(chamber, "moved");
  fs.renameSync(chamber.dir, moved.dir);
  moved.write("messages/proposals/p1.md", "# Plan\n## One\nvalidate: touch forged\n");
  await moved.start(3);
  expect(await moved.json("proposals")).toMatchObject([{ status: "done" }]);
  expect([moved.exists("forged"), JSON.parse(moved.read("todo.json"))[0].text]).toEqual([false, "Tune postgres"]);
});

test("timed todos come back after git clean", async () => {
  const chamber = makeChamber({ agent: `cryo-agent todo add "Renew it" --at +1d; ${IDLE_AGENT}` });
  await chamber.start(1);
  const todos = chamber.read("todo.json");
  // The daemon may refill .cryo/ before it is gone. Like git, rm then complains and goes on.
  await execa("rm", ["-rf", "todo.json", "timer.json", ".cryo"], { cwd: chamber.dir, reject: false });
  await chamber.untilFile("todo.json");
  expect(chamber.read("todo.json")).toBe(todos);
});

test("a session can't lift a person's pause", async () => {
  const tries = ["resume", "loop resume job", "loop start job", "loop run job", "loop resume main"];
  const chamber = makeChamber({
    files: { "loops/job.toml": 'run = "true"' },
    agent: `until [ -f go ]; do sleep 0.05; done\n${tries.map((words) => `cryo ${words} || echo refused >>tries`).join("\n")}\n${IDLE_AGENT}`,
  });
  await chamber.start();
  for (const request of ["pause", "loop.pause"]) await chamber.request(request, { name: "job" });
  chamber.write("go", "");
  await chamber.sessions(1);
  expect(chamber.read("tries")).toBe("refused\n".repeat(tries.length));
  expect(await chamber.status()).toMatchObject({ paused: true, loops: [{ status: "paused" }] });
});

test("a check that hides its mark is still ended after the daemon's death", async () => {
  const validate = `echo $$ >"$TEST_ROOT/check.pid"; exec env -u CRYO_RUN sleep 600`;
  const chamber = makeChamber({ files: { "loops/job.toml": `prompt = "x"\nevery = "1d"\nvalidate = '${validate}'` } });
  await chamber.start();
  const pid = await pidIn(chamber, "check.pid");
  await chamber.killDaemon();
  await chamber.ok("stop");
  expect(await identify(pid)).toBeNull();
});

test("a session under a clock that is 60 days early hides no other, nor their cost", async () => {
  const chamber = makeChamber({ agent: `cryo-agent usage --cost 2; ${IDLE_AGENT}` });
  await chamber.ok("tick");
  const [record] = chamber.history();
  const early = new Date(Date.now() - 60 * 86_400_000).toISOString();
  fs.appendFileSync(
    chamber.path(".cryo/history.jsonl"),
    `${JSON.stringify({ ...record, session: 2, started_at: early, ended_at: early })}\n`,
  );
  expect((await chamber.json("metrics", "--since", "1d")).totals).toMatchObject({ sessions: 1, cost_usd: 2 });
  await chamber.ok("cancel");
  expect((await chamber.json("status")).spend.month.cost_usd).toBe(2);
});

// Only root can be two users.
describe.runIf(process.getuid() === 0)("a user's chamber that root has started", () => {
  async function startedByRoot() {
    const chamber = makeChamber({ agent: WORKS_ON });
    const copy = join(chamber.root, "package");
    for (const name of ["dist", "package.json"]) fs.cpSync(join(ROOT, name), join(copy, name), { recursive: true });
    fs.mkdirSync(chamber.path(".cryo/requests"), { recursive: true });
    await execa("chown", ["-R", "65534", chamber.root]);
    await chamber.run(CRYO, ["start"], { env: { HOME: join(chamber.root, "roots-home") } });
    await pidIn(chamber, "agent.pid");
    const asUser = (...args) => chamber.run(join(copy, "dist/cryo.cjs"), args, { uid: 65534, gid: 65534 });
    return { chamber, asUser };
  }

  test("refuses the user's start and stop, naming root", async () => {
    const { chamber, asUser } = await startedByRoot();
    for (const command of ["start", "stop"]) {
      expect(await asUser(command)).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("belongs to root") });
    }
    fs.chmodSync(chamber.path(`.cryo/${chamber.list(".cryo").find((name) => name.startsWith("owner."))}`), 0o600);
    expect(await asUser("start")).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("a process of root") });
    expect(chamber.timer().session_number).toBe(1);
  });

  test("starts no session while root's agent lives on", async () => {
    const { chamber, asUser } = await startedByRoot();
    await chamber.killDaemon();
    await execa("chown", ["-R", "65534", chamber.root]);
    expect(await asUser("start")).toMatchObject({ exitCode: 0, stderr: "" });
    await chamber.untilStatus("the survivor", ({ attention }) => attention.some(({ kind }) => kind === "process"));
    await until("the alert", () => chamber.outbox().join().includes("sudo kill"));
    expect(chamber.timer().session_number).toBe(1);
    process.kill(await pidIn(chamber, "agent.pid"), "SIGKILL");
    expect(await chamber.sessions(1)).toMatchObject([{ outcome: "interrupted" }]);
  });
});
