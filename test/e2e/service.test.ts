import { copyFileSync, readdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { describe, expect, test } from "vitest";
import { CRYO, IDLE_AGENT, makeChamber } from "../support/chamber.ts";
import { makeServedChamber } from "../support/service-manager.ts";
import { until } from "../support/until.ts";

const ODD_NAME = `it's 100% "odd" %h $HOME \${X} <&>`;

describe.each([
  ["systemd", "78"],
  ["launchd", "0"],
])("%s", (kind, giveUpCode) => {
  test("start installs a service that outlasts a reboot, and stop and completion remove it", {
    timeout: 180_000,
  }, async () => {
    const { chamber, manager } = makeServedChamber(kind, {
      name: ODD_NAME,
      agent: `env > env.txt; ${IDLE_AGENT}`,
      env: { TZ: "Asia/Tokyo", SOME_API_KEY: "only-in-the-shell", SSH_AUTH_SOCK: "/only-in-the-shell" },
    });
    chamber.env.XDG_STATE_HOME = join(chamber.root, ODD_NAME, "..", "state 5% $A");
    const { stdout, stderr } = await chamber.cryo("start");
    expect(stdout).toContain(`as a ${kind} service`);
    expect(stderr).toContain("SOME_API_KEY is set in this shell, but the service won't have it");
    expect(stderr).toContain("not saved with the service: SSH_AUTH_SOCK.");
    expect(stdout).toContain(kind === "systemd" ? "comes back after a reboot" : "comes back at your next login");
    expect(stderr + chamber.read(manager.files()[0])).not.toContain("only-in-the-shell");
    await chamber.sessions(1);
    expect(chamber.read("env.txt")).toContain(`XDG_STATE_HOME=${chamber.env.XDG_STATE_HOME}\n`);
    expect(chamber.read("env.txt")).not.toMatch(/SOME_API_KEY|CRYO_SERVICE/);
    expect(chamber.history()[0].started_at).toMatch(/\+09:00$/);

    await manager.shutDown();
    chamber.drop("note.md", "Sent while the machine was off");
    const booted = manager.boot();
    await chamber.sessions(2);
    await chamber.ok("stop");
    expect(await booted).toBe("0");
    expect(manager.files()).toEqual([]);

    chamber.setAgent("cryo-agent hibernate --complete");
    chamber.drop("last.md", "Finish");
    expect(await chamber.ok("start")).not.toContain("detached");
    await chamber.sessions(3);
    expect(await manager.exit()).toBe("0");
    expect(manager.files()).toEqual([]);
  });

  test("damaged state and wrong settings end the service with the code that stops restarts", {
    timeout: 180_000,
  }, async () => {
    const { chamber, manager } = makeServedChamber(kind);
    await chamber.start(1);
    await manager.shutDown();
    const timer = chamber.read("timer.json");
    chamber.write("timer.json", timer.slice(0, 100));
    expect(await manager.boot()).toBe(giveUpCode);
    expect(chamber.log()).toMatch(/the service gave up: .*timer.json is damaged/);

    chamber.write("timer.json", timer);
    rmSync(join(chamber.home, ".local"), { recursive: true });
    chamber.write("cryo.toml", 'max_retries = "many"');
    expect(await manager.boot()).toBe(giveUpCode);
    expect(manager.output()).toMatch(/cryo.toml.*max_retries/);
    await chamber.ok("cancel");
    expect(manager.files()).toEqual([]);
  });
});

test("a variable that only the shell has is caught before anything is kept or installed", async () => {
  const { chamber, manager } = makeServedChamber("systemd", {
    settings: '[[providers]]\nname = "one"\nenv = { KEY = "${SHELL_ONLY}" }',
    env: { SHELL_ONLY: "value" },
  });
  const { exitCode, stderr } = await chamber.cryo("start");
  expect([exitCode, manager.files(), chamber.exists("timer.json")]).toEqual([78, [], false]);
  expect(stderr).toMatch(/SHELL_ONLY is not set.*\.cryo\/env.*--no-service/);
  expect(await chamber.ok("start", "--no-service")).toContain("a reboot will end it");
  expect(manager.files()).toEqual([]);
});

test("a manager that refuses, or can't be reached, means a detached daemon", async () => {
  const { chamber, manager } = makeServedChamber("systemd");
  manager.set("refuse");
  const { stdout, stderr } = await chamber.cryo("start");
  expect(stderr).toContain("could not be started: Access denied");
  expect(stdout).toContain("a reboot will end it");
  expect(manager.files()).toEqual([]);
  manager.set("unreachable");
  expect(await chamber.cryo("restart")).toMatchObject({ stderr: "", stdout: expect.stringContaining("detached") });
});

test("start warns where lingering is denied, and stop needs no bus", async () => {
  const { chamber, manager } = makeServedChamber("systemd");
  chamber.addProgram("loginctl", '[ "$1" = show-user ] && echo Linger=no');
  const { stdout, stderr } = await chamber.cryo("start");
  expect(stderr).toContain("sudo loginctl enable-linger");
  expect(stdout).toContain("comes back at your next login");
  manager.set("unreachable");
  await chamber.ok("stop");
  expect(manager.files()).toEqual([]);
  expect(readdirSync(join(chamber.home, ".config/systemd/user/default.target.wants"))).toEqual([]);
});

test("a stop over the socket removes the service too", async () => {
  const { chamber, manager } = makeServedChamber("systemd");
  await chamber.start();
  await chamber.request("stop");
  expect([await manager.exit(), manager.files()]).toEqual(["0", []]);
});

test("the service starts after Node and cryo have moved, and doctor names the stale paths and mends them", async () => {
  const { chamber, manager } = makeServedChamber("systemd");
  await chamber.start(1);
  await manager.shutDown();
  const [unit] = manager.files();
  chamber.write(unit, chamber.read(unit).replace(`"${process.execPath}"`, '"/gone/node"').replace(CRYO, "/gone/cryo"));
  chamber.addProgram("cryo", `exec node "${CRYO}" "$@"`);
  chamber.drop("note.md", "Hello");
  const booted = manager.boot();
  expect((await chamber.sessions(2))[1].outcome).toBe("ok");

  const { exitCode, stdout } = await chamber.cryo("doctor");
  expect(exitCode).toBe(1);
  expect(stdout).toMatch(/fault +service +The service runs \/gone\/node, which no longer exists/);
  expect(await chamber.ok("doctor", "--fix")).toMatch(/fixed +service/);
  await booted;
  expect(chamber.read(unit)).not.toContain("/gone");
  expect((await chamber.status()).running).toBe(true);
});

test("the service waits for a folder that is mounted late, and doctor offers to remove one whose folder is gone", async () => {
  const { chamber, manager } = makeServedChamber("systemd");
  await chamber.start(1);
  await manager.shutDown();
  const away = join(chamber.root, "away");
  renameSync(chamber.dir, away);
  void manager.boot();
  const { stdout } = await chamber.run(CRYO, ["doctor"], { cwd: away });
  expect(stdout).toContain(`A service is installed for ${chamber.dir}, where there is no chamber any more.`);
  renameSync(away, chamber.dir);
  expect(await until("the daemon", () => chamber.request("ping"))).toMatchObject({ ok: true });
});

test.runIf(process.platform === "linux")("sessions go on when an upgrade removes a running daemon's Node", async () => {
  const chamber = makeChamber();
  const oldNode = join(chamber.root, "old-node");
  copyFileSync(process.execPath, oldNode);
  await execa(oldNode, [CRYO, "start"], { cwd: chamber.dir, env: chamber.env, extendEnv: false });
  await chamber.sessions(1);
  rmSync(oldNode);
  await chamber.request("wake");
  expect((await chamber.sessions(2))[1].outcome).toBe("ok");
});

test("start names the keys that a known agent and the GitHub channel would lack, and no others", async () => {
  const { chamber } = makeServedChamber("systemd", {
    settings: 'agent = "claude"',
    files: {
      ".cryo/env": "CLAUDE_CODE_OAUTH_TOKEN=given",
      "gh-sync.json": JSON.stringify({ repo: "o/r", discussion_number: 1, discussion_node_id: "D", sync: false }),
    },
    env: { ANTHROPIC_API_KEY: "a", CLAUDE_CODE_OAUTH_TOKEN: "b", OTHER_API_KEY: "c", GH_TOKEN: "d" },
  });
  chamber.addProgram("claude", IDLE_AGENT);
  const { stderr } = await chamber.cryo("start");
  expect(stderr.match(/\w+(?= is set in this shell)/g)).toEqual(["ANTHROPIC_API_KEY", "GH_TOKEN"]);
});
