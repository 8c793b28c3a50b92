import { expect, test } from "vitest";
import { Core, crashes, DAY, FAILED, HOUR, MINUTE, PASSED, staysRunning, succeeds } from "../support/core.ts";

/** `bodies` has the file of each session's call, or else its trigger. */
function hooked(keys = "", { agent = succeeds, ...options } = {}) {
  const bodies = [];
  const play = (core) => {
    const { hookCall, trigger } = core.run("job");
    bodies.push(hookCall?.file.at(-1) ?? trigger);
    core.play(core);
  };
  const core = new Core({ hasPlan: false, loops: { job: `prompt = "x"\n${keys}` }, agent: staysRunning, ...options });
  Object.assign(core, { agent: play, play: agent });
  const call = (id, loop = "job") =>
    core.send({ type: "hook.called", loop, hook: "ci", id, file: `messages/attachments/${id}`, trusted: true });
  return { core, bodies, call };
}

test("each call gets one run, in order, through a busy loop, a restart and other triggers", () => {
  const { core, bodies, call } = hooked('cron = "1 12 * * *"', { agent: staysRunning });
  for (const id of ["a", "b", "c"]) call(id);
  call("a");
  core.control("job", "run");
  core.play = succeeds;
  core.control("job", "pause");
  core.exit();
  core.advance(2 * MINUTE);
  core.boot();
  core.control("job", "run");
  expect(bodies).toEqual(["a", "manual"]);
  core.control("job", "resume");
  core.advance(HOUR);
  call("c");
  expect(bodies).toEqual(["a", "manual", "b", "c"]);
  expect(core.history.map(({ trigger }) => trigger)).toEqual(["hook", "manual", "hook", "hook"]);
});

test("a call's run does not use up a slot that is due", () => {
  const { core, bodies, call } = hooked('cron = "1 12 * * *"');
  core.send({ type: "pause" });
  call("a");
  core.advance(2 * MINUTE);
  expect(bodies).toEqual([]);
  core.send({ type: "resume" });
  core.advance(MINUTE);
  expect(bodies).toEqual(["a", "cron"]);
});

test("calls wait behind a tripped breaker", () => {
  const { core, bodies, call } = hooked("circuit_breaker = 1\nmax_retries = 0", { agent: crashes });
  call("a");
  call("b");
  core.advance(HOUR);
  expect(bodies).toEqual(["a"]);
  core.control("job", "resume");
  expect(bodies).toEqual(["a", "b"]);
});

test.each([
  ["a limit", "[limits]\nsessions_per_day = 1", ["a"]],
  ["active hours", 'timezone = "UTC"\nactive_hours = "20:00-22:00"', []],
])("calls wait for %s", (_, settings, atFirst) => {
  const { core, bodies, call } = hooked("", { settings });
  call("a");
  call("b");
  core.advance(HOUR);
  expect(bodies).toEqual(atFirst);
  core.advance(DAY);
  expect(bodies).toEqual(["a", "b"]);
});

test("`when` passes over one call, and not the next", () => {
  const check = (core) => (core.run("job").hookCall.file.endsWith("/a") ? FAILED : PASSED);
  const { core, bodies, call } = hooked('when = "x"');
  core.check = () => check(core);
  call("a");
  call("b");
  core.advance(MINUTE);
  expect(bodies).toEqual(["b"]);
});

test("a full queue and an unknown loop are refused", () => {
  const { core, call } = hooked();
  core.control("job", "pause");
  for (let count = 0; count < 100; count += 1) call(`id${count}`);
  expect(() => call("more")).toThrow("100 deliveries wait for loop job");
  call("id0");
  expect(core.loop("job").hookCalls).toHaveLength(100);
  expect(() => call("a", "other")).toThrow('There is no loop "other"');
});

test("allowing a tool runs again each call that was denied it, once", () => {
  const request = { tool: "Bash", command: "gh pr review", rule: "Bash(gh pr review)" };
  const agent = (core) => core.exit({ denials: [{ call: "Bash gh pr review", fix: "", request }] });
  const { core, bodies, call } = hooked("", { agent, settings: 'permissions = "workspace"' });
  for (const id of ["a", "b"]) call(id);
  core.play = succeeds;
  call("c");
  core.boot();
  core.send({ type: "tool.allow", id: "a1" });
  core.advance(DAY);
  expect(bodies).toEqual(["a", "b", "c", "a", "b"]);
});
