import { readdirSync, rmSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { makeChamber, ROOT } from "../support/chamber.ts";
import { installFor } from "../support/installed.ts";
import { makeServedChamber } from "../support/service-manager.ts";
import { until } from "../support/until.ts";
import { startWeb } from "../web/server.ts";

const agent = `while [ -f hold ]; do touch holding; sleep 0.02; done
cryo-agent hibernate --idle --summary "$(cryo-agent --version)"`;

const versions = async (chamber, count) => (await chamber.sessions(count)).map(({ summary }) => summary);
/** Each request makes the daemon look, as it otherwise does within 25 s. */
const untilLogged = (chamber, text) =>
  until(text, async () => (await chamber.request("ping").catch(() => true)) && chamber.log().includes(text));
const pidOf = async (chamber) => (await chamber.request("ping")).data.pid;
const untilReplaced = (chamber, pid) => until("another daemon", async () => (await pidOf(chamber)) !== pid);

test("the package ships no bytecode, which another Node would run as its own", () => {
  const kinds = readdirSync(join(ROOT, "dist")).flatMap((name) => /\.\w+$/.exec(name) ?? []);
  expect([...new Set(kinds)].sort()).toEqual([".cjs", ".js", ".json"]);
});

test("with its package removed or half installed, a daemon goes on whole", async () => {
  const files = { "loops/check.toml": 'prompt = "Look"\nvalidate = "true"\n' };
  const chamber = makeChamber({ agent, files });
  const { dist, install, remove } = installFor(chamber);
  const pid = await pidOf(await chamber.start(1));

  remove();
  for (const cmd of ["pause", "resume", "metrics", "reload"])
    expect(await chamber.request(cmd)).toMatchObject({ ok: true });
  await chamber.request("loop.run", { name: "check" });
  await untilLogged(chamber, "run passed");
  expect(await versions(chamber, 2)).toEqual(["one", "one"]);

  // No command loads this chunk at its start.
  install("two");
  const chunk = readdirSync(dist).find((name) => name.includes("doctor"));
  truncateSync(join(dist, chunk), 10);
  await untilLogged(chamber, `${chunk} is not as it was built`);
  await chamber.request("wake");
  expect(await versions(chamber, 3)).toEqual(["one", "one", "one"]);
  expect(await pidOf(chamber)).toBe(pid);

  install("two");
  await untilReplaced(chamber, pid);
});

test("a detached daemon moves on between sessions, with its mail and its job, and so do the web servers", async () => {
  const chamber = makeChamber({ agent, settings: "allow_agent_commands = true", files: { hold: "" } });
  const { install } = installFor(chamber);
  const pid = await pidOf(await chamber.start());
  const [web, all] = await Promise.all([startWeb(chamber), startWeb(chamber, "--all")]);
  await chamber.untilFile("holding");
  await chamber.request("job", { command: "until [ -f go ]; do sleep 0.05; done; echo ripe" });

  install("two");
  await untilLogged(chamber, "takes over between sessions");
  await chamber.request("send", { body: "Any pears?" });
  expect(await pidOf(chamber)).toBe(pid);
  rmSync(chamber.path("hold"));
  expect(await versions(chamber, 2)).toEqual(["one", "two"]);
  expect(chamber.prompt(2)).toContain("Any pears?");
  chamber.write("go", "");
  expect((await chamber.sessions(3)).map(({ outcome }) => outcome)).toEqual(["ok", "ok", "ok"]);
  expect(chamber.prompt(3)).toContain("ripe");

  for (const { get } of [web, all])
    await until("the new page", async () => (await get("/page.css")).body === "/* two */");
  expect((await web.get("/api/status")).json).toMatchObject({ running: true });
  await until("the old processes to end", async () => (await chamber.processes()).length === 3);
});

test.for([
  ["stop", "Daemon stopped"],
  ["restart", "Daemon started"],
])("`cryo %s` in the middle of a hand-over ends the successor", async ([command, said]) => {
  const chamber = makeChamber({ agent });
  // Holds a new daemon back before it owns the chamber.
  chamber.write(
    "slow.cjs",
    `if (process.argv.at(-1) === "daemon" && fs.existsSync("slow")) {
      fs.renameSync("slow", "coming");
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2000);
    }`.replaceAll("fs.", 'require("node:fs").'),
  );
  chamber.env.NODE_OPTIONS = `--require ${chamber.path("slow.cjs")}`;
  const { install } = installFor(chamber);
  await chamber.start(1);
  chamber.write("slow", "");
  install("two");
  await untilLogged(chamber, "takes over between sessions");
  await chamber.untilFile("coming");

  expect(await chamber.ok(command)).toContain(said);
  expect(chamber.log().match(/Daemon: started/g)).toHaveLength(command === "stop" ? 2 : 3);
});

test("a copy of the program goes once no process uses it, and a damaged one is made anew", async () => {
  const chamber = makeChamber({ agent });
  installFor(chamber);
  const programs = join(chamber.home, ".local/state/cryo/programs");
  const ended = chamber.cryo("tick");
  await ended;
  for (const name of ["old/cryo.cjs", `old.${ended.pid}`, "used/cryo.cjs", `used.${process.pid}`, "one/cryo.cjs"])
    chamber.write(join(programs, name), "");
  expect(await chamber.json("tick")).toMatchObject({ session: 1 });
  expect(
    readdirSync(programs)
      .filter((name) => !name.includes("."))
      .sort(),
  ).toEqual(["one", "used"]);
});

test("in the foreground it moves on twice, with the settings as loaded, and still prints and ends on a signal", async () => {
  const chamber = makeChamber({ agent });
  const { install } = installFor(chamber);
  const foreground = chamber.cryo("start", "--foreground");
  await chamber.sessions(1);
  chamber.write("cryo.toml", 'agent = "false"\n');
  for (const [index, version] of ["two", "three"].entries()) {
    const pid = await pidOf(chamber);
    install(version);
    await untilReplaced(chamber, pid);
    foreground.kill("SIGUSR1");
    await chamber.sessions(index + 2);
  }
  expect(await versions(chamber, 3)).toEqual(["one", "two", "three"]);
  await until("one parent and one daemon", async () => (await chamber.processes()).length === 2);
  foreground.kill("SIGTERM");
  expect(await foreground).toMatchObject({ exitCode: 0, stdout: expect.stringContaining("CRYO SESSION 3") });
  expect(await chamber.processes()).toEqual([]);
});

test.for(["systemd", "launchd"])("under %s it exits with a code on which it is restarted", async (kind) => {
  const { chamber, manager } = makeServedChamber(kind, { agent });
  const { install } = installFor(chamber);
  await chamber.start(1);
  install("two");
  await untilLogged(chamber, "exited cleanly");
  expect(await manager.exit()).toBe("75");
  await chamber.ok("send", "Any pears?");
  void manager.boot();
  expect(await versions(chamber, 2)).toEqual(["one", "two"]);
});
