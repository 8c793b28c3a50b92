import { describe, expect, test } from "vitest";
import { mayRead, UNTRUSTED_MARK } from "../../src/core/trust.ts";
import { Core, crashes, DAY, FAILED, HOUR, idles, MINUTE, staysRunning, succeeds } from "../support/core.ts";

const DENIED = { call: "Bash ls", fix: "add it", request: { tool: "Bash", command: "ls", rule: "Bash(ls)" } };

/** `own` plays the trusted sessions, and `stranger` the others. */
function make({ own = idles, stranger = succeeds, settings = "", ...options } = {}) {
  const agent = (core, session) => (session.untrusted ? stranger : own)(core, session);
  return new Core({ settings: `agent = "claude"\nstuck_after = 0\n${settings}`, agent, ...options });
}
const hook = (core, name) => core.mail(name, "hook:ci");
const given = (core) =>
  core.starts.map(({ untrusted, given }) => `${untrusted ? "!" : ""}${given.map(({ name }) => name)}`);

describe("mail to main", () => {
  test("shares no session or conversation with a person's, which goes first", () => {
    const core = make({
      own: (core) => core.finish({ idle: true }, { conversation: "ours" }),
      stranger: (core) => core.exit({ conversation: "theirs" }),
    });
    core.mail("first");
    core.send({ type: "pause" });
    for (const name of ["a", "b"]) hook(core, name);
    core.mail("second");
    core.send({ type: "resume" });
    core.mail("third");
    expect(given(core)).toEqual(["", "first", "second", "!a,b", "third"]);
    expect(core.starts.map(({ resumes }) => resumes?.id)).toEqual([undefined, "ours", "ours", undefined, "ours"]);
    expect(core.history.map(({ untrusted }) => untrusted)).toEqual([undefined, undefined, undefined, true, undefined]);
    expect(core.inbox).toEqual([]);
  });

  test("is not offered to a running session, and its own is offered nothing", () => {
    const core = make({ own: staysRunning, stranger: staysRunning });
    hook(core, "a");
    idles(core);
    core.mail("mine");
    hook(core, "b");
    core.ask("received", { given: [{ name: "mine", stamp: "1" }], exchanges: [] });
    expect(core.effects.filter(({ type }) => type === "session.offer")).toEqual([]);
    const reads = (name, from) => mayRead(core.view, core.session, { name, from, fields: {} });
    expect([reads("a", "hook:ci"), reads("b", "hook:ci"), reads("mine", "human")]).toEqual([true, false, false]);
    succeeds(core);
    expect(given(core)).toEqual(["", "!a", "mine"]);
    expect([reads("b", "hook:ci"), reads("mine", "human")]).toEqual([false, true]);
  });

  test.each([{ idle: true }, { complete: true }, { wakeAt: 0 }, { exitCode: 2 }])(
    "can't change main by %o",
    (choice) => {
      const core = make({
        check: () => FAILED,
        settings: "allow_agent_commands = true",
        own: (core) => {
          core.ask("alert", { action: "email", target: "me", message: "Late" });
          const until = { kind: "command", text: "false", everyMs: HOUR };
          core.finish({ wakeAt: core.now + DAY, until, summary: "Ours" }, { conversation: "ours" });
        },
        stranger: (core) => {
          core.ask("note", { text: "A note" });
          core.finish({ ...choice, summary: "Theirs" }, { conversation: "theirs" });
        },
      });
      const { main, memory } = core.state;
      hook(core, "a");
      expect(core.archive).toEqual(["a"]);
      expect({ ...core.state.main, strangers: null }).toEqual({ ...main, strangers: null });
      expect({ ...core.state.memory, leftovers: [] }).toEqual(memory);
      expect(core.state.memory.leftovers.map(({ text }) => text)).toEqual(["A note", "Theirs"]);
      expect(core.run()).toBeNull();
    },
  );

  test("leaves main's retry as it was", () => {
    const core = make({ own: crashes });
    const { retry, retries } = core;
    hook(core, "a");
    expect(given(core)).toEqual(["", "!a"]);
    expect([core.retry, core.retries]).toEqual([retry, retries]);
  });

  test("one that keeps failing holds up nobody, trips nothing, and is given up with a notice", () => {
    const stranger = (core, { given }) => (given.some(({ name }) => name === "bad") ? crashes : succeeds)(core);
    const core = make({ stranger, settings: "circuit_breaker = 2" });
    core.send({ type: "pause" });
    for (const name of ["bad", "good"]) hook(core, name);
    core.send({ type: "resume" });
    core.mail("mine");
    expect(core.archive).toEqual(["mine"]);
    core.boot();
    core.advance(DAY);
    expect(given(core)).toEqual(["", "!bad,good", "mine", "!bad", "!bad", "!bad", "!good"]);
    expect(core.inbox).toEqual([]);
    expect(core.state.main).toMatchObject({ tripped: false, consecutiveFailures: 0 });
    expect(core.outbox.find(({ subject }) => subject === "A hook's mail was not handled").body).toContain(
      "archive/bad",
    );
  });

  test.each(["network", "auth"])("outlasts a failure of %s with one alert, and rests no provider", (cause) => {
    const core = make({ stranger: (core) => core.fail(cause) });
    hook(core, "a");
    core.advance(DAY);
    core.mail("mine");
    expect(core.archive).toEqual(["mine"]);
    expect(core.alerts.map(({ subject }) => subject)).toEqual(["Sessions for mail from hooks are failing"]);
    expect(core.starts.length).toBeLessThan(50);
  });

  test("has its own count for sessions_per_hour", () => {
    const core = make({ settings: "[limits]\nsessions_per_hour = 2" });
    for (const name of ["a", "b", "c"]) hook(core, name);
    core.mail("news", "cryo");
    core.mail("mine");
    expect(core.archive).toEqual(["a", "b", "news", "mine"]);
    core.advance(HOUR);
    expect(core.inbox).toEqual([]);
  });

  test("follows main's next session where mail wakes nobody", () => {
    const core = make({ settings: "watch_inbox = false" });
    core.advance(MINUTE);
    hook(core, "a");
    core.advance(HOUR);
    expect(given(core)).toEqual([""]);
    core.send({ type: "wake", force: false });
    expect(given(core)).toEqual(["", "", "!a"]);
  });

  test("its questions and requests are marked, and a grant neither reaches it nor wakes main", () => {
    const stranger = (core) => {
      core.ask("reply", { text: "May I?", subject: null, question: true });
      core.exit({ denials: [DENIED] });
    };
    const core = make({ stranger });
    hook(core, "a");
    expect(core.state.memory.questions[0].text).toBe(`${UNTRUSTED_MARK} May I?`);
    expect(core.outbox.map(({ body }) => body.startsWith(UNTRUSTED_MARK))).toEqual([true, true]);
    core.settings = { ...core.settings, grants: [{ id: "a1", rule: "Bash(ls)", onceFor: null }] };
    expect(core.send({ type: "tool.allow", id: "a1" })).toContain("gets no grant");
    hook(core, "b");
    core.mail("mine");
    expect(given(core)).toEqual(["", "!a", "!b", "mine"]);
    expect(core.starts.map(({ grants }) => grants.length)).toEqual([0, 0, 0, 1]);
  });

  test("a script outside the sandbox gets it with all other mail", () => {
    const core = new Core({ settings: 'agent = "./agent.sh"' });
    hook(core, "a");
    expect(given(core)).toEqual(["", "a"]);
  });
});

describe("a hook's run of a loop", () => {
  const call = (core, id, trusted = false) =>
    core.send({ type: "hook.called", loop: "job", hook: "ci", id, file: `messages/attachments/${id}`, trusted });

  test("can't end its loop, is counted apart, and marks what it hands on", () => {
    const core = make({
      hasPlan: false,
      settings: "[limits]\nsessions_per_hour = 1",
      loops: { job: 'prompt = "x"\non_success = "next"', next: 'prompt = "y"' },
      own: succeeds,
      stranger: (core) => core.finish({ complete: true, summary: "Theirs" }),
    });
    call(core, "a");
    expect(core.loop("job")).toMatchObject({ complete: false, lastSummary: null });
    expect(core.startsOf("next")[0].run.context).toContain(`${UNTRUSTED_MARK} Theirs`);
    call(core, "b", true);
    expect(core.startsOf("job").map(({ untrusted }) => untrusted)).toEqual([true, false]);
  });

  test("has no grant in its checks either", () => {
    const loops = { job: 'prompt = "x"' };
    const core = make({ hasPlan: false, settings: 'permissions = "sandbox"', loops, stranger: staysRunning });
    core.settings.grants.push({ id: "a1", rule: "Network(a.example)", onceFor: null });
    call(core, "a");
    expect(core.send({ type: "network.ask", mark: "a-check", loop: "job", host: "a.example" })).toContain("stranger");
  });

  test("is the user's own work where the loop runs a command", () => {
    const core = make({ hasPlan: false, loops: { job: 'run = "true"' }, own: succeeds });
    call(core, "a");
    expect(core.starts).toMatchObject([{ untrusted: false }]);
  });
});
