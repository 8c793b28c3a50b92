import * as fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../support/chamber.ts";
import { makeSandboxed, sandboxTest, serve } from "../support/sandbox.ts";
import { until } from "../support/until.ts";

const DONE = 'cryo-agent hibernate --idle --summary "done"';
const leftovers = (chamber) => fs.readdirSync(chamber.root).filter((name) => name.startsWith("cryo-"));

sandboxTest("an agent works in its folder, sees no key, and leaves nothing behind", async () => {
  const model = await serve();
  const tries = [
    'echo made > made; echo kept > "$HOME/kept"',
    "cat .cryo/env ../home/private > read 2>&1",
    "echo x >> cryo.toml || echo refused > settings; echo x > .cryo/lost || echo refused > lost",
    'env > variables; curl -s -H "x-api-key: $ANTHROPIC_API_KEY" "$ANTHROPIC_BASE_URL/v1" > answer',
    "setsid sleep 600 &",
  ];
  const chamber = makeSandboxed({
    agent: [...tries, DONE].join("\n"),
    env: { SHELL_ONLY: "from-the-shell" },
    files: {
      ".cryo/env": `ANTHROPIC_API_KEY=sk-dummy-0123456789\nANTHROPIC_BASE_URL=http://127.0.0.1:${model.port}\nMEANT=yes\n`,
    },
  });
  fs.writeFileSync(join(chamber.home, "private"), "my diary");
  await chamber.start(1);

  expect(chamber.history()[0]).toMatchObject({ outcome: "ok", error: null });
  expect(["made", "settings", "lost", "answer"].map((name) => chamber.read(name).trim())).toEqual([
    "made",
    "refused",
    "refused",
    "served",
  ]);
  expect(chamber.read("read") + chamber.read("variables")).not.toMatch(/sk-dummy|my diary|from-the-shell/);
  expect(chamber.read("variables")).toContain("MEANT=yes");
  expect(model.seen[0].headers["x-api-key"]).toBe("sk-dummy-0123456789");
  expect(await chamber.processes()).toHaveLength(1);
  expect(leftovers(chamber)).toEqual([]);
});

sandboxTest("a refused host is asked for at once, and the grant reaches the same session", async () => {
  const { port } = await serve();
  const agent = `until curl -sf --noproxy "" http://localhost:${port}/ > answer; do curl -s --noproxy "" http://localhost:${port}/ > told.new; mv told.new told; sleep 0.2; done\n${DONE}`;
  const chamber = makeSandboxed({ agent });
  await chamber.start();
  await chamber.untilFile("told");
  expect(chamber.read("told")).toContain("The user has been asked");
  expect((await chamber.request("tool.list")).data).toMatchObject([
    { id: "a1", tool: "network", command: `localhost:${port}` },
  ]);

  expect(await chamber.ok("allow", "a1")).toContain("The running session has it now");
  await chamber.sessions(1);
  expect(chamber.read("answer")).toBe("served");
  await chamber.untilStatus("it sleeps", ({ phase }) => phase === "hibernating");
  expect(chamber.timer().session_number).toBe(1);
});

sandboxTest("a helper that is killed takes its session with it, as an ordinary failure", async () => {
  const chamber = makeSandboxed({ agent: "touch began; sleep 600", settings: "backoff_base = 600" });
  await chamber.start();
  await chamber.untilFile("began");
  process.kill(chamber.timer().runs[0].session.process.pid, "SIGKILL");
  expect((await chamber.sessions(1))[0]).toMatchObject({ outcome: "failed", cause: "crash" });
  expect(await chamber.processes()).toHaveLength(1);
  expect(leftovers(chamber)).toEqual([]);
});

sandboxTest("an agent that is ended has time to answer the signal", async () => {
  const chamber = makeSandboxed({ agent: "trap 'echo heard > heard; exit' TERM; touch began; sleep 600 & wait" });
  await chamber.start();
  await chamber.untilFile("began");
  await chamber.ok("abort");
  await chamber.sessions(1);
  expect(chamber.read("heard")).toBe("heard\n");
  expect(leftovers(chamber)).toEqual([]);
});

sandboxTest(
  "when the sandbox can't be made, no agent runs, no retry is spent, and one message has both ways out",
  async () => {
    const chamber = makeSandboxed({ agent: `echo ran >> ran\n${DONE}` });
    await chamber.start(1);
    fs.rmSync(join(chamber.bin, "socat"));
    await chamber.ok("send", "Hello");
    expect((await chamber.sessions(2))[1]).toMatchObject({ cause: "sandbox" });
    await chamber.untilStatus("it is held", ({ phase }) => phase === "held");
    const alerts = await until("the alert", () => chamber.outbox().length > 0 && chamber.outbox());
    expect(alerts).toEqual([expect.stringMatching(/install socat.*permissions = "workspace"/s)]);
    expect(chamber.read("ran")).toBe("ran\n");
    expect(chamber.timer().retry_count).toBe(0);
    expect(chamber.inbox()).toHaveLength(1);
  },
);

sandboxTest("a job and a check run in the sandbox, and a job outlives the daemon", async () => {
  const job = "until [ -e go ]; do sleep 0.1; done; cat .cryo/env; exit 7";
  const chamber = makeSandboxed({
    agent: `if [ "$CRYO_SESSION" = 1 ]; then cryo-agent job '${job}'; ${DONE}; else cryo-agent hibernate --complete; fi`,
    settings: 'validate = "! cat .cryo/env"',
    files: { ".cryo/env": "HIDDEN=in-the-file\n" },
  });
  await chamber.start(1);
  await chamber.killDaemon();
  chamber.write("go", "");
  await until("the job's end", async () => (await chamber.processes()).length === 0);
  expect(leftovers(chamber)).toEqual([]);
  await chamber.start(2);
  expect(chamber.prompt(2)).toMatch(/code 7.*No such file/s);
  await chamber.untilStatus("the plan is complete", ({ phase }) => phase === "complete");
});

sandboxTest("a folder that isn't there is named at the start", async () => {
  const { stderr } = await makeSandboxed({ settings: 'read_paths = ["~/nots"]' }).cryo("start");
  expect(stderr).toContain(`read_paths: "~/nots" doesn't exist`);
});

test("only the helper has the library, so no other process loads any of it", () => {
  const hasIt = (name) => fs.readFileSync(join(ROOT, "dist", name), "utf8").includes("--unshare-net");
  expect(fs.readdirSync(join(ROOT, "dist")).filter((name) => /\.c?js$/.test(name) && hasIt(name))).toEqual([
    "sandbox.cjs",
  ]);
});

sandboxTest("`start --all` tries the sandbox too", async () => {
  const chamber = await makeSandboxed({ agent: DONE }).start(1);
  await chamber.ok("stop", "--all");
  fs.rmSync(join(chamber.bin, "socat"));
  const { exitCode, stdout, stderr } = await chamber.cryo("start", "--all");
  expect([exitCode, stdout + stderr]).toEqual([1, expect.stringContaining("install socat")]);
});
