import { once } from "node:events";
import { connect, createServer } from "node:net";
import { createInterface } from "node:readline";
import { execa } from "execa";
import { expect, test } from "vitest";
import { identify } from "../../src/system/processes.ts";
import { CRYO, CRYO_AGENT, IDLE_AGENT, makeChamber } from "../support/chamber.ts";
import { until } from "../support/until.ts";

const HANGS_ONCE = `[ "$CRYO_SESSION" != 1 ] || { echo $$ > pid.tmp; mv pid.tmp first.pid; sleep 600; }\n${IDLE_AGENT}`;

async function pidIn(chamber, file) {
  await chamber.untilFile(file);
  return Number(chamber.read(file));
}

test("after kill -9 in a session, the next daemon ends the old agent first and refuses its requests", async () => {
  const chamber = await makeChamber({ agent: HANGS_ONCE, settings: "backoff_base = 0.1" }).start();
  const oldAgent = await pidIn(chamber, "first.pid");
  await chamber.killDaemon();
  expect(await identify(oldAgent)).not.toBeNull();
  chamber.setAgent(`
    ps -o stat= -p ${oldAgent} | grep -v Z > overlap
    CRYO_SESSION=1 cryo-agent hibernate --complete 2> refusal
    ${IDLE_AGENT}`);
  await chamber.start(2);
  expect(chamber.history().map(({ outcome }) => outcome)).toEqual(["interrupted", "ok"]);
  expect(chamber.read("overlap")).toBe("");
  expect(chamber.read("refusal")).toMatch(/^error: .*session 1/i);
  expect(chamber.log()).toContain("--- CRYO INTERRUPTED ---");
});

test("a session that kills the daemon every time is backed off across restarts", async () => {
  const chamber = makeChamber({ agent: "kill -9 $PPID", settings: 'backoff_base = "1h"' });
  expect((await chamber.cryo("daemon")).signal).toBe("SIGKILL");
  for (const _ of [1, 2]) expect(await chamber.json("tick")).toMatchObject({ session: 1, retry_count: 1 });
  const { next_wake, now } = await chamber.status();
  expect(Date.parse(next_wake) - Date.parse(now)).toBeGreaterThan(3_000_000);

  chamber.setAgent(`cryo-agent note "--json=yes broke it"\n${IDLE_AGENT}`);
  await chamber.ok("send", "--wake", "It is mended");
  expect(await chamber.json("tick")).toMatchObject({ session: 2, inbox: 0, notes: ["--json=yes broke it"] });
});

test("status has an answer when the daemon goes away in the middle of the request", async () => {
  const chamber = makeChamber({ files: { ".cryo/env": "" } });
  const dying = createServer((socket) => socket.once("data", () => dying.close() && socket.destroy()));
  await once(dying.listen(chamber.path(".cryo/cryo.sock")), "listening");
  expect(await chamber.json("status")).toMatchObject({ running: false, phase: "stopped" });
  expect(dying.listening).toBe(false);
});

test("a timeout ends grandchildren that ignore SIGTERM, in a session of their own or with no environment", async () => {
  const chamber = makeChamber({
    agent: `
      trap '' TERM
      node -e 'require("child_process").spawn("sleep", ["600"], { detached: true, stdio: "ignore" }).unref()'
      sh -c 'env -i TEST_ROOT="$TEST_ROOT" /bin/sleep 600 & wait' &
      sleep 600`,
    settings: 'max_session_duration = 0.7\nbackoff_base = "1h"',
  });
  await chamber.ok("tick");
  expect(chamber.history()).toMatchObject([{ outcome: "timeout" }]);
  expect(await chamber.processes()).toEqual([]);
});

test("an agent that hibernates and never exits succeeds after the grace", async () => {
  const chamber = makeChamber({ agent: `${IDLE_AGENT}\nsleep 600`, settings: "exit_grace = 0.2" });
  await chamber.ok("tick");
  expect(chamber.history()).toMatchObject([{ outcome: "ok" }]);
  expect(await chamber.processes()).toEqual([]);
});

test("a background child that holds the output delays nothing, and is left alone", async () => {
  const chamber = makeChamber({ agent: `sleep 600 &\necho $! > child.pid\n${IDLE_AGENT}` });
  await chamber.ok("tick");
  expect(chamber.history()).toMatchObject([{ outcome: "ok" }]);
  expect(await chamber.processes()).toEqual([await pidIn(chamber, "child.pid")]);
});

test("a stored pid that is now another program's is not running, and is never signalled", async () => {
  const chamber = await makeChamber({ agent: HANGS_ONCE }).start();
  await pidIn(chamber, "first.pid");
  await chamber.killDaemon();
  const stranger = execa("sleep", ["600"], { env: chamber.env, reject: false });
  const owner = `.cryo/${chamber.list(".cryo").find((name) => name.startsWith("owner."))}`;
  for (const file of ["timer.json", owner])
    chamber.write(file, chamber.read(file).replace(/"pid": ?\d+/g, `"pid": ${stranger.pid}`));
  expect(await chamber.json("status")).toMatchObject({ running: false, pid: null });
  await chamber.ok("cancel");
  expect(await chamber.processes()).toEqual([stranger.pid]);
});

test("twenty starts at once give one daemon and one session", async () => {
  const chamber = makeChamber();
  const results = await Promise.all(Array.from({ length: 20 }, () => chamber.cryo("start")));
  const losers = results.filter(({ exitCode }) => exitCode !== 0);
  expect(losers.map(({ exitCode }) => exitCode)).toEqual(Array(19).fill(1));
  for (const { stderr } of losers) expect(stderr).toContain("already running");
  await chamber.sessions(1);
  await until("one process", async () => (await chamber.processes()).length === 1);
  expect(chamber.log().match(/Daemon: started/g)).toHaveLength(1);
});

test("bad lines get error replies, and a silent client blocks neither a timeout nor SIGTERM", async () => {
  const chamber = makeChamber({ agent: "sleep 600", settings: 'max_session_duration = 0.5\nbackoff_base = "1h"' });
  const daemon = chamber.cryo("daemon");
  await until("the daemon", () => chamber.request("ping"));
  const [silent, halfway, talker] = [0, 1, 2].map(() => connect(chamber.path(".cryo/cryo.sock")).on("error", () => 0));
  halfway.write('{"cmd": "pi');
  const bad = [
    "not json",
    "null",
    "[]",
    '{"cmd": 7}',
    '{"cmd": "constructor"}',
    '{"cmd": "send"}',
    "x".repeat(2 ** 21),
  ];
  talker.write(Buffer.from([0xff, 0, 0xfe, 10]));
  talker.end(`${bad.join("\n")}\n{"cmd": "ping", "id": "last"}`);
  const replies = [];
  for await (const line of createInterface({ input: talker })) replies.push(JSON.parse(line));
  expect(replies).toMatchObject([...Array(8).fill({ ok: false, code: "bad_request" }), { ok: true, id: "last" }]);

  expect(await chamber.sessions(1)).toMatchObject([{ outcome: "timeout" }]);
  daemon.kill("SIGTERM");
  await once(silent.resume(), "close");
  expect((await daemon).exitCode).toBe(0);
});

test("a note between sessions is refused, and SIGUSR1 wakes", async () => {
  const chamber = await makeChamber().start(1);
  for (const env of [{}, { CRYO_SESSION: "1" }]) {
    const refused = await chamber.run(CRYO_AGENT, ["note", "too late"], { env });
    expect(refused).toMatchObject({ exitCode: 1, stderr: expect.stringMatching(/session/i) });
  }
  process.kill(chamber.timer().pid, "SIGUSR1");
  expect((await chamber.sessions(2))[1]).toMatchObject({ trigger: "manual", notes: [] });
  expect(chamber.read(".cryo/daemon.log")).toBe("");
});

test.each(["SIGTERM", "SIGINT"])("%s ends the session as no failure, and the work is due again", async (signal) => {
  const chamber = makeChamber({ agent: HANGS_ONCE });
  const daemon = chamber.cryo("start", "--foreground");
  await pidIn(chamber, "first.pid");
  daemon.kill(signal);
  expect(await daemon).toMatchObject({ exitCode: 0, stdout: expect.stringContaining("--- CRYO SESSION 1") });
  expect(await chamber.processes()).toEqual([]);
  expect(chamber.timer()).toMatchObject({ pid: null, retry_count: 0 });
  await chamber.ok("tick");
  expect(chamber.history().map(({ outcome }) => outcome)).toEqual(["cancelled", "ok"]);
});

test("a chamber whose path is longer than a socket address works", async () => {
  const chamber = await makeChamber({ name: `${"long ".repeat(40)}/${"ü".repeat(100)}` }).start(1);
  expect(await chamber.ok("send", "Hello", "--wait")).toContain("done 2");
  await chamber.ok("stop");
  expect(await chamber.processes()).toEqual([]);
});

test("an agent that deletes .cryo/ and timer.json can still hibernate, under the same daemon", async () => {
  const chamber = makeChamber({ agent: `cryo-agent note before\nrm -rf .cryo timer.json\n${IDLE_AGENT}` });
  await chamber.start(1);
  expect(chamber.history()).toMatchObject([{ outcome: "ok", notes: ["before"] }]);
  expect((await chamber.cryo("start")).stderr).toContain("already running");
  await chamber.ok("stop");
  expect(await chamber.processes()).toEqual([]);
});

test("ps lists this user's chambers, a broken one too, and --kill-all stops them", async () => {
  const first = await makeChamber({ agent: "cryo-agent hibernate --wake 2099-01-01" }).start(1);
  const second = makeChamber({ env: { HOME: first.home } });
  await second.ok("tick");
  second.write("timer.json", "{");
  const ps = async (...args) => JSON.parse((await first.run(CRYO, ["ps", "--json", ...args], { cwd: "/" })).stdout);
  expect(await ps()).toEqual(
    expect.arrayContaining([
      expect.objectContaining({ dir: first.dir, phase: "hibernating", next_wake: "2099-01-01T00:00:00+00:00" }),
      expect.objectContaining({ dir: second.dir, phase: "unknown" }),
    ]),
  );
  expect((await ps("--kill-all")).map(({ running }) => running)).toEqual([false, false]);
  expect(await first.processes()).toEqual([]);
});
