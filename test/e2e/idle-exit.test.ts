import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { parse } from "plist";
import { describe, expect, test } from "vitest";
import { connect } from "../../src/protocol/client.ts";
import { CRYO, makeChamber } from "../support/chamber.ts";
import { makeServedChamber } from "../support/service-manager.ts";
import { makeBacklog } from "../support/tasks.ts";
import { until } from "../support/until.ts";

const IDLE_EXIT = 'idle_exit = "1s"';

function asleep(chamber) {
  return until("sleep", async () => chamber.exists(".cryo/asleep.json") && (await chamber.processes()).length === 0);
}

describe.each(["systemd", "launchd"])("%s", (kind) => {
  test("an idle daemon exits, reading starts nothing, and a command that needs it does", async () => {
    const { chamber, manager } = makeServedChamber(kind, {
      settings: `${IDLE_EXIT}\n[notify]\ncommand = "true"`,
      agent: "env > env.txt; cryo-agent hibernate --wake +3h",
    });
    await chamber.start(1);
    await asleep(chamber);
    expect(chamber.read("env.txt")).not.toContain("LISTEN_");
    const wake = new Date(chamber.timer().next_wake);
    expect(Date.parse(JSON.parse(chamber.read(".cryo/asleep.json")).until) - wake.getTime()).toBeLessThanOrEqual(0);
    for (const box of ["inbox", "outbox"]) expect(manager.alarm()).toContain(chamber.path(`messages/${box}`));

    const log = chamber.log();
    const [status, health, ps] = await Promise.all(
      ["status", "health", "ps", "history", "allow"].map((name) => chamber.json(name)),
    );
    expect(status).toMatchObject({ phase: "hibernating", running: true, resident: false, pid: null });
    expect([health.healthy, ps[0].running]).toEqual([true, true]);
    expect((await chamber.cryo("doctor")).stdout).toMatch(/ok +service/);
    expect((await chamber.cryo("tick")).stderr).toContain("is asleep");
    const copy = join(chamber.root, "copy");
    cpSync(chamber.dir, copy, { recursive: true, verbatimSymlinks: true });
    expect(JSON.parse((await chamber.run(CRYO, ["status", "--json"], { cwd: copy })).stdout).running).toBe(false);
    expect([chamber.log(), await chamber.processes()]).toEqual([log, []]);

    expect(await chamber.json("send", "Hello")).toMatchObject({ running: true });
    await chamber.sessions(2);
    await asleep(chamber);
    expect(await chamber.ok("stop")).toContain("Daemon stopped (it was asleep)");
    expect([manager.files(), manager.alarm(), chamber.exists(".cryo/asleep.json")]).toEqual([[], "", false]);
    expect(await chamber.json("status")).toMatchObject({ running: false, resident: false });
  });
});

test("launchd's second job starts the daemon for mail, and one that can't wake doesn't pass for asleep", async () => {
  const { chamber, manager } = makeServedChamber("launchd");
  chamber.write(join(chamber.home, ".config/cryo/config.toml"), IDLE_EXIT);
  const ring = () => {
    const [program, ...args] = parse(manager.alarm()).ProgramArguments;
    return execa(program, args, { env: chamber.env, extendEnv: false });
  };
  await chamber.start(1);
  await asleep(chamber);
  await ring();
  expect(manager.calls()).not.toContain("kickstart");
  chamber.drop("note.md", "Hello");
  await ring();
  expect((await chamber.sessions(2))[1].messages).toEqual(["note.md"]);
  await asleep(chamber);

  const timer = chamber.read("timer.json");
  chamber.write("timer.json", "{");
  chamber.write("todo.json", "[]");
  await ring();
  await manager.exit();
  chamber.write("timer.json", timer);
  expect((await chamber.cryo("health")).stdout).toContain("dead");
});

test("a chamber with tasks sleeps too, and a new task file wakes it", async () => {
  const served = {};
  const make = (options) => Object.assign(served, makeServedChamber("launchd", options)).chamber;
  const chamber = makeBacklog({ make, settings: IDLE_EXIT });
  await chamber.start();
  await asleep(chamber);
  chamber.write("tasks/a.md", "Add a");
  const [program, ...args] = parse(served.manager.alarm()).ProgramArguments;
  await execa(program, args, { env: chamber.env, extendEnv: false });
  await chamber.sessions(1);
  await asleep(chamber);
  expect(chamber.landed()).toEqual(["a"]);
});

test("it stays, and says why, for a subscriber and for a manager that refuses", async () => {
  const { chamber, manager } = makeServedChamber("systemd", {
    settings: IDLE_EXIT,
    agent: "until [ -f go ]; do sleep 0.05; done; cryo-agent hibernate --idle",
  });
  await chamber.start();
  const subscription = await connect(chamber.dir).subscribe(() => undefined);
  chamber.write("go", "");
  await chamber.sessions(1);
  expect(await chamber.ok("status")).toContain("stays because a page or a program follows its events");
  manager.set("refuse");
  subscription.close();
  const status = await chamber.untilStatus("the refusal", ({ resident_for }) => resident_for?.includes("denied"));
  expect(status).toMatchObject({ resident: true, resident_for: "systemd can't be set to wake it: Access denied" });
  chamber.drop("note.md", "Hello");
  await chamber.sessions(2);
});

test("mail that comes while the alarm is being set keeps the daemon, with its own socket", async () => {
  const { chamber } = makeServedChamber("systemd", { settings: IDLE_EXIT });
  const [note, inbox] = [chamber.path("note.md"), chamber.path("messages/inbox")];
  chamber.write(note, "Hello");
  chamber.addProgram("systemd-run", `[ ! -f "${note}" ] || mv "${note}" "${inbox}"`);
  await chamber.start(2);
  await asleep(chamber);
  expect(chamber.log().match(/Daemon: started/g)).toHaveLength(1);
  expect(chamber.history()[1]).toMatchObject({ outcome: "ok", messages: ["note.md"] });
});

test("a service with no socket unit, as 0.2.0 wrote it, gains one and keeps its environment", async () => {
  const { chamber, manager } = makeServedChamber("systemd", { settings: IDLE_EXIT, env: { LANGUAGE: "kept" } });
  await chamber.start(1);
  await asleep(chamber);
  const [unit, socket] = manager.files();
  chamber.write(unit, chamber.read(unit).replace(/^(Wants|After|ExecStopPost)=.*\n/gm, ""));
  rmSync(socket);
  expect(await manager.boot()).toBe("75");
  expect([manager.files(), chamber.read(unit)]).toEqual([[unit, socket], expect.stringContaining("LANGUAGE=kept")]);
  expect(await manager.boot()).toBe("0");
  expect(await chamber.json("status")).toMatchObject({ running: true, resident: false });
});

test("it stays where another machine may write to the inbox", async () => {
  const { chamber, manager } = makeServedChamber("systemd", { settings: IDLE_EXIT });
  await chamber.start(1);
  await asleep(chamber);
  // Mounting NFS takes root and a server, so only the kernel's answer is played.
  chamber.write("nfs.cjs", 'require("node:fs").statfsSync = () => ({ type: 0x6969 });');
  const [unit] = manager.files();
  const variable = `Environment="NODE_OPTIONS=--require ${chamber.path("nfs.cjs")}"`;
  chamber.write(unit, chamber.read(unit).replace("[Service]", `[Service]\n${variable}`));
  const booted = manager.boot();
  await chamber.untilStatus("the reason", ({ resident_for }) => resident_for?.includes("network file system"));
  await manager.shutDown();
  await booted;
});

test("with no service manager it has no effect", async () => {
  const chamber = await makeChamber({ settings: IDLE_EXIT }).start(1);
  expect(await chamber.status()).toMatchObject({ resident: true, resident_for: "no service manager runs it" });
});
