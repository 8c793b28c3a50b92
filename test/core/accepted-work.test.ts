import { describe, expect, test } from "vitest";
import { Core, crashes, DAY, FAILED, HOUR, idles, MINUTE, staysRunning, succeeds } from "../support/core.ts";

const changed = (filesChanged) => ({ checkpoint: { filesChanged, paths: [], movedHead: false, settingsDiff: null } });
const says = (core, text) => core.ask("reply", { text, subject: null, question: false });

describe("mail", () => {
  test("of a person has an hourly count that automated mail can't use up", () => {
    const core = new Core({ settings: "limits.sessions_per_hour = 3" });
    for (let count = 0; count < 5; count += 1) core.mail(undefined, "cryo");
    expect(core.inbox).toHaveLength(2);
    core.mail();
    expect(core.inbox).toEqual([]);
  });

  test.each([
    ["a reply", (core) => [says(core, "Paid."), core.exit()], 1],
    ["its closing words", (core) => core.exit({ finalText: "Paid." }), 1],
    ["nothing, since it was ended", (core) => core.exit({ exitCode: null, ending: "grace", finalText: "On it." }), 2],
  ])("that came after the hibernate and got %s is given %i times", (_, goOn, times) => {
    const core = new Core({ settings: 'agent = "claude"', agent: staysRunning });
    core.hibernate({ idle: true });
    core.mail("pay.md");
    const answering = { name: "pay.md", subject: "Pay", byPerson: true };
    core.send({
      type: "session.acknowledged",
      session: 1,
      given: [{ name: "pay.md", stamp: "1" }],
      exchanges: [],
      answering,
    });
    goOn(core);
    expect([core.starts.length, core.state.main.unanswered]).toEqual([times, times === 2 ? ["pay.md"] : []]);
    if (times === 1) expect(core.outbox).toMatchObject([{ body: "Paid.", fields: { in_reply_to: "pay.md" } }]);
  });
});

describe("an outage", () => {
  const call = (core, id) =>
    core.send({ type: "hook.called", loop: "job", hook: "ci", id, file: `messages/attachments/${id}` });
  const chamber = (keys, agent) => new Core({ hasPlan: false, loops: { job: `prompt = "x"\n${keys}` }, agent });

  test.each(["network", "overloaded", "rate_limit"])(
    "of the kind %s keeps every delivery, with one alert and few tries",
    (cause) => {
      const core = chamber("", (core) => core.fail(cause));
      for (const id of "abc") call(core, id);
      core.advance(DAY);
      core.boot();
      const tries = core.starts.length;
      core.agent = succeeds;
      core.advance(2 * HOUR);
      expect(core.starts.slice(tries).map(({ run }) => run.hookCall.file.at(-1))).toEqual(["a", "b", "c"]);
      expect([core.alerts.length, tries < 50]).toEqual([1, true]);
    },
  );

  test("keeps a weekly run", () => {
    const core = chamber('cron = "1 12 * * 1"', (core) => core.fail("network"));
    core.advance(HOUR);
    core.agent = succeeds;
    core.advance(2 * HOUR);
    expect(core.loop("job")).toMatchObject({ runCount: 1, errorCount: 0, lastResult: { passed: true } });
  });

  test("is not what a delivery fails on by itself, and the user hears of each that is given up", () => {
    const core = chamber("", crashes);
    for (const id of "ab") call(core, id);
    core.advance(HOUR);
    expect(core.outbox.map(({ body }) => /attachments\/(\w)/.exec(body)?.[1])).toEqual(["a", "b"]);
  });
});

test.each([
  ["changed a file", changed(1), 2],
  ["has no checkpoint", {}, 2],
  ["changed nothing", changed(0), 1],
])("a complete plan is checked again after a session that %s: %#", (_, end, checks) => {
  const core = new Core({ settings: 'validate = "make test"', agent: (core) => core.finish({ complete: true }) });
  Object.assign(core, { agent: staysRunning, check: () => FAILED });
  core.mail();
  core.finish({}, end);
  expect(core.effects.filter(({ type }) => type === "check.start")).toHaveLength(checks);
  expect(core.history[1].cause).toBe(checks === 2 ? "validation" : null);
});

test.each([
  ["messages", (core, text) => [says(core, text), core.finish({ wakeAt: core.now + MINUTE }, changed(0))]],
  ["summaries", (core, text) => core.finish({ wakeAt: core.now + MINUTE, summary: text })],
])("%s that take turns are no progress", (_, tell) => {
  const texts = ["Still waiting.", "No news yet.", "still  waiting.", "Looked again."];
  const core = new Core({ settings: "stuck_after = 3", agent: (core, { number }) => tell(core, texts[number % 4]) });
  core.advance(10 * MINUTE);
  core.agent = idles;
  expect(core.alerts.map(({ subject }) => subject)).toEqual(["The agent seems stuck"]);
});
