import { cpSync, readdirSync, rmSync } from "node:fs";
import { expect, test } from "vitest";
import { CRYO, makeChamber } from "../support/chamber.ts";
import { addChamber, outside } from "../support/chambers.ts";
import { makeServedChamber } from "../support/service-manager.ts";

const ASKS = 'cryo-agent usage --cost 0.5; cryo-agent send --question "Which pear?"; cryo-agent hibernate --idle';
const SLEEPS = "cryo-agent usage --cost 0.25; cryo-agent hibernate --wake 2099-01-01";

const jsonOf = async (chamber, ...args) => JSON.parse((await outside(chamber, [...args, "--json"])).stdout);

test("-C takes a name, which completion offers, and a path that exists wins", async () => {
  const first = makeChamber({ name: "a/docs" });
  const [second, third] = [addChamber(first, "b/docs"), addChamber(first, "c", { settings: 'name = "news"' })];
  await Promise.all([first, second, third].map((chamber) => chamber.ok("reload")));
  third.write("cryo.toml", 'name = "unloaded"');
  expect((await jsonOf(first, "-C", "B/docs", "status")).dir).toBe(second.dir);
  expect((await jsonOf(first, "status", "-C", "news")).dir).toBe(third.dir);
  expect(await outside(first, ["-C", "docs", "status"])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining(`a/docs  (${first.dir})\n  b/docs  (${second.dir})`),
  });
  expect((await outside(first, ["-C", "unloaded", "status"])).stderr).toContain("There are: a/docs, b/docs, news.");
  const offered = async (typed) => (await outside(first, ["__complete", "--", "cryo", "-C", typed])).stdout;
  expect([await offered("n"), await offered("./")]).toEqual(["news\tchamber", ":folders"]);

  await outside(first, ["-C", "news", "init", "--agent", "true"]);
  expect((await jsonOf(first, "-C", "news", "status")).dir).toBe(`${first.home}/news`);
});

test("a frozen and a damaged chamber stop neither ps nor --all, and the exit code tells of them", async () => {
  const asks = makeChamber({ name: "asks", agent: ASKS });
  const [broken, frozen] = [addChamber(asks, "broken"), addChamber(asks, "frozen", { agent: SLEEPS })];
  await Promise.all([asks.start(1), frozen.start(1), broken.ok("tick")]);
  broken.write("timer.json", "{");

  const paused = await outside(asks, ["pause", "--all"]);
  expect(paused).toMatchObject({ exitCode: 1, stderr: expect.stringMatching(/^error: broken: .*timer\.json/) });
  expect([(await asks.status()).paused, (await frozen.status()).paused]).toEqual([true, true]);
  await outside(asks, ["resume", "--all"]);
  expect(await jsonOf(asks, "report", "--all")).toMatchObject([
    { name: "asks", text: expect.stringContaining("Which pear?") },
    { name: "broken", error: expect.any(String) },
    { name: "frozen" },
  ]);
  const { stdout: series } = await outside(asks, ["metrics", "--all", "--prometheus"]);
  expect(series).toContain(
    `# TYPE cryo_up gauge\ncryo_up{chamber="${asks.dir}"} 1\ncryo_up{chamber="${frozen.dir}"} 1`,
  );
  expect((await frozen.status()).next_run).toBe("2099-01-01T00:00:00+00:00");

  process.kill((await frozen.status()).pid, "SIGSTOP");
  // On a busy machine, a daemon that is well may miss its second too.
  const soon = (read) => expect.poll(read, { timeout: 30_000 });
  await soon(() => jsonOf(asks, "ps")).toMatchObject([
    { name: "asks", cost_today: 0.5, attention: [{ kind: "question" }] },
    { name: "broken", phase: "unknown", cost_today: null },
    { name: "frozen", phase: "unknown", cost_today: 0.25, reason: expect.stringContaining("did not answer") },
  ]);
  await soon(async () => (await outside(asks, ["ps"])).stdout).toMatch(
    /^\(total\) +3 +at least \$0\.75$.*! asks: .*Which pear\?.*`cryo -C asks answer q1 /ms,
  );
  await soon(() => outside(asks, ["status", "--all"])).toMatchObject({
    exitCode: 1,
    stdout: expect.stringContaining("Which pear?"),
    stderr: expect.stringContaining("error: frozen: The daemon did not answer"),
  });
  const late = await Promise.all(["report", "pause"].map((command) => outside(asks, [command, "--all"])));
  for (const { stderr } of late) expect(stderr).toContain("error: frozen: The daemon did not answer within 3 s");
  process.kill(frozen.timer().pid, "SIGCONT");
  await frozen.untilStatus("the pause that waited for it", ({ paused }) => paused);
});

test("start --all and restart --all bring chambers back as they ran, on their kept settings", async () => {
  const { chamber: served, manager } = makeServedChamber("systemd", { name: "served" });
  const [detached, left] = [addChamber(served, "detached"), addChamber(served, "left")];
  await served.run(CRYO, ["start"], { env: { LANG: "kept.UTF-8" } });
  await Promise.all([detached.ok("start", "--no-service"), left.ok("start", "--no-service")]);
  const units = manager.files().map((file) => served.read(file));
  expect(units.join()).toContain("kept.UTF-8");
  for (const chamber of [served, detached]) chamber.write("cryo.toml", 'agent = "true"');

  expect((await outside(served, ["stop", "--all"])).stdout).toContain(
    "detached: stopped\nleft: stopped\nserved: stopped",
  );
  expect(manager.files()).toEqual([]);
  await left.ok("stop");
  for (const command of ["start", "restart", "resume"]) {
    const { stderr } = await outside(served, [command, "--all"], { CRYO_SESSION: "1", CRYO_DIR: left.dir });
    expect(stderr).toContain("refused inside a session");
  }

  manager.set("unreachable");
  expect(await outside(served, ["start", "--all"])).toMatchObject({
    exitCode: 1,
    stdout: expect.stringMatching(/^detached: started \(pid \d+\), detached$/),
    stderr: expect.stringContaining("served: It is a systemd service"),
  });
  rmSync(`${served.root}/manager/unreachable`);
  const pids = [];
  for (const command of ["start", "restart"]) {
    expect((await outside(served, [command, "--all"])).exitCode).toBe(0);
    const statuses = await Promise.all([detached, left, served].map((chamber) => chamber.status()));
    expect(statuses.map(({ running, agent }) => running && agent)).toEqual(["./agent.sh", false, "./agent.sh"]);
    expect(manager.files().map((file) => served.read(file))).toEqual(units);
    pids.push(...statuses.flatMap(({ pid }) => pid ?? []));
  }
  expect(new Set(pids).size).toBe(4);
});

test("a chamber whose folder is gone is listed while it has a service, and nothing makes the folder anew", async () => {
  const { chamber, manager } = makeServedChamber("systemd");
  await chamber.start(1);
  await manager.shutDown();
  rmSync(chamber.dir, { recursive: true });
  expect(await jsonOf(chamber, "ps")).toMatchObject([{ reason: expect.stringContaining("no chamber in") }]);
  expect((await outside(chamber, ["pause", "--all"])).exitCode).toBe(1);
  expect(await jsonOf(chamber, "ps", "--kill-all")).toEqual([]);
  expect([manager.files(), chamber.exists(".")]).toEqual([[], false]);
});

test("the list wakes no chamber that sleeps with no process, and stop --all and start --all take it in", async () => {
  const { chamber, manager } = makeServedChamber("launchd", { agent: SLEEPS, settings: 'idle_exit = "1s"' });
  await chamber.start(1);
  await manager.exit();
  expect(await jsonOf(chamber, "ps")).toMatchObject([{ running: true, pid: null, cost_today: 0.25 }]);
  expect((await outside(chamber, ["metrics", "--all"])).stdout).toContain("In 1 chamber: 1 session, 0 failed, $0.25");
  expect(manager.calls()).not.toContain("kickstart");
  expect((await outside(chamber, ["stop", "--all"])).stdout).toContain("chamber: stopped");
  expect((await outside(chamber, ["start", "--all"])).stdout).toContain("as a launchd service");
});

test("a chamber whose kept settings are damaged is listed, and stop --all stops it", async () => {
  const chamber = makeChamber();
  await chamber.start(1);
  const homes = `${chamber.home}/.local/state/cryo/chambers`;
  chamber.write(`${homes}/${readdirSync(homes)[0]}/settings.json`, "");
  expect((await outside(chamber, ["stop", "--all"])).stdout).toContain("chamber: stopped");
  expect(await jsonOf(chamber, "ps")).toMatchObject([
    { dir: chamber.dir, attention: [{ text: expect.stringContaining("is damaged") }] },
  ]);
});

test("a chamber goes by its name in status, in reports and on a channel", async () => {
  const chamber = makeChamber({ agent: ASKS, settings: `name = "news"\n[notify]\ncommand = "cat > told"` });
  await chamber.ok("tick");
  expect(await chamber.ok("status")).toMatch(/^news: /m);
  expect(await chamber.ok("report")).toContain("Report for news");
  expect(JSON.parse(chamber.read("told"))).toMatchObject({ chamber: "news", dir: chamber.dir });
});

test("ps lines up names whose letters are wide", async () => {
  const chamber = makeChamber({ name: "日本語の庭" });
  await chamber.ok("tick");
  expect(await chamber.ok("ps")).toMatch(/^NAME {8}STATE.*\n日本語の庭 {2}\w/);
});

test("what a copy of a chamber came with counts once in the list", async () => {
  const first = makeChamber({ name: "a", agent: SLEEPS });
  await first.ok("tick");
  const copy = addChamber(first, "b");
  cpSync(first.dir, copy.dir, { recursive: true });
  await copy.ok("send", "Hello");
  await copy.ok("tick");
  const costs = async () => (await jsonOf(first, "ps")).map(({ cost_today }) => cost_today);
  expect(await costs()).toEqual([0.25, 0.25]);
  rmSync(first.dir, { recursive: true });
  expect(await costs()).toEqual([0.5]);
});

test("ps shows the next run of a chamber that ticks or has a daemon, and none once it is stopped", async () => {
  const chamber = makeChamber({ name: "sleeps", agent: SLEEPS });
  const row = async () => (await outside(chamber, ["ps"])).stdout.split("\n")[1];
  await chamber.ok("tick");
  expect(await row()).toMatch(/ in \d/);
  await chamber.start(1);
  await expect.poll(row, { timeout: 30_000 }).toMatch(/ in \d/);
  await chamber.ok("stop");
  expect(await row()).toMatch(/^sleeps +stopped +- +- /);
});
