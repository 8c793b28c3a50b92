import { expect, test } from "vitest";
import { KEEP_PROMPT, loopChamber, untilLoop, untilRuns } from "../../support/loops.ts";
import { until } from "../../support/until.ts";

const SECRET = "sk-0123456789abcdef";
/** Leaves a grandchild in a session of its own, and hangs. */
const HANG = "setsid sleep 1000 & echo $! >> pids; echo $$ >> pids; echo hanging; exec sleep 1000";

function pidsIn(chamber) {
  return chamber.read("pids").trim().split("\n").map(Number);
}

async function survivors(chamber, pids) {
  return (await chamber.processes()).filter((pid) => pids.includes(pid));
}

test("when, setup, validate and publish surround an agent's sessions, and a chain follows", async () => {
  const chamber = loopChamber(
    {
      fix: {
        every: "1h",
        prompt_file: "task.md",
        when: 'echo when >> order; yes noise | head -c 9000000; echo "3 tests fail, key $API_KEY"',
        setup: "echo setup >> order",
        validate: 'echo validate >> order; [ -e prompt.2 ] || { echo "still red" >&2; exit 1; }',
        publish: 'echo "publish $CRYO_LOOP: $CRYO_SUMMARY" >> order',
        on_success: "tell",
      },
      tell: { run: KEEP_PROMPT },
      skipped: { every: "1h", when: "echo nothing new; exit 1", prompt: "Never" },
    },
    {
      agent: 'echo agent >> order; cryo-agent hibernate --summary "round $CRYO_SESSION"',
      files: { "task.md": "Mend the fence.", ".cryo/env": `API_KEY=${SECRET}\n` },
    },
  );
  await chamber.start(3);

  expect(chamber.read("order")).toBe("when\nsetup\nagent\nvalidate\nagent\nvalidate\npublish fix: round 2\n");
  expect(chamber.history()).toMatchObject([
    { loop: "fix", trigger: "every", outcome: "failed", cause: "validation" },
    { loop: "fix", outcome: "ok" },
    { loop: "tell", trigger: "chain", outcome: "ok" },
  ]);
  expect(chamber.prompt(1)).toContain("Mend the fence.");
  expect(chamber.prompt(1)).toContain("3 tests fail, key [masked]");
  expect(chamber.prompt(2)).toContain("still red");
  expect(chamber.prompt(3)).toContain("Loop fix succeeded. round 2");
  expect(chamber.read("timer.json")).not.toContain(SECRET);
  expect(chamber.read("timer.json").length).toBeLessThan(30_000);
  expect(await untilLoop(chamber, "skipped", ({ check }) => check)).toMatchObject({
    run_count: 0,
    check: { ok: false, exit_code: 1, output: "nothing new" },
  });
});

test("retries, iterations, the breaker and on_failure, with counts that outlast a restart", async () => {
  const chamber = loopChamber(
    {
      flaky: { continuous: true, prompt: "Try", max_retries: 1, retry_delay: 0, circuit_breaker: 1, on_failure: "red" },
      red: { prompt: "Mend", agent: "true", validate: "echo no; false", max_iterations: 2 },
    },
    { agent: "exit 3" },
  );
  await chamber.start(4);
  expect((await untilRuns(chamber, "red", 1)).last_error).toContain("After 2 iterations");
  expect(chamber.history().map(({ loop, agent, cause }) => `${loop} ${agent} ${cause}`)).toEqual([
    "flaky ./agent.sh crash",
    "flaky ./agent.sh crash",
    "red true validation",
    "red true validation",
  ]);

  await chamber.ok("restart");
  expect((await chamber.request("loop.list")).data[0]).toMatchObject({
    name: "flaky",
    status: "tripped",
    run_count: 1,
    error_count: 1,
    consecutive_failures: 1,
  });
  expect(chamber.outbox()).toEqual([expect.stringContaining("Loop flaky tripped")]);
  chamber.setAgent("cryo-agent hibernate --complete");
  await chamber.request("loop.resume", { name: "flaky" });
  await untilLoop(chamber, "flaky", ({ status }) => status === "complete");
});

test("a check that hangs or can't run raises one alert, and a timeout ends its whole tree", async () => {
  const chamber = loopChamber({
    hangs: { every: "1h", when: HANG, timeout: 2, run: "true" },
    missing: { every: 0.1, retry_delay: 0, when: "no-such-program", run: "true" },
    slow: { every: "1h", run: "sleep 1000", timeout: 0.2, max_retries: 0 },
  });
  await chamber.start(1);
  const { check } = await untilLoop(chamber, "hangs", (loop) => loop.check);
  expect(check.output).toMatch(/^hanging\nIt timed out after 2/);
  expect(await survivors(chamber, pidsIn(chamber))).toEqual([]);
  expect(await chamber.ok("status")).toMatch(/hangs .*Its `when` command can't run/);
  await until("a second check", () => chamber.timer().loops[1].check.failures >= 2);
  expect(
    chamber
      .outbox()
      .map((text) => /^subject: (.*)/m.exec(text)[1])
      .sort(),
  ).toEqual(["The when check of hangs can't run", "The when check of missing can't run"]);
  expect(chamber.history()).toMatchObject([{ loop: "slow", outcome: "timeout" }]);
});

test("the check of a dead daemon is ended before it runs again, and `loop stop` ends that one", async () => {
  const chamber = loopChamber({ build: { every: "1h", run: "true", validate: HANG } });
  await chamber.start();
  await until("the check", () => pidsIn(chamber).length === 2);
  await chamber.killDaemon();
  await chamber.start();
  await until("the second check", () => pidsIn(chamber).length === 4);
  expect((await survivors(chamber, pidsIn(chamber))).sort()).toEqual(pidsIn(chamber).slice(2).sort());

  await chamber.ok("loop", "stop", "build");
  await until("no check", () => chamber.timer().checks.length === 0);
  expect(await survivors(chamber, pidsIn(chamber))).toEqual([]);
  expect(await untilLoop(chamber, "build", Boolean)).toMatchObject({ status: "paused", error_count: 0 });
});

test("a loop's permissions and tools reach its agent", async () => {
  const loop = { every: "1h", prompt: "Go", agent: "claude", max_retries: 0 };
  const chamber = loopChamber({ a: { ...loop, tools: ["terraform"] }, b: { ...loop, permissions: "full" } });
  chamber.addProgram("claude", 'echo "$@" > "args.$CRYO_LOOP"');
  await chamber.start(2);
  expect(chamber.read("args.a")).toContain("terraform");
  expect(chamber.read("args.a")).not.toMatch(/bypassPermissions|skip-permissions/);
  expect(chamber.read("args.b")).toMatch(/bypassPermissions|skip-permissions/);
});
