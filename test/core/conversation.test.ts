import { describe, expect, test } from "vitest";
import { Core, DAY, HOUR, idles, MINUTE, PASSED, staysRunning } from "../support/core.ts";

const CLAUDE = 'agent = "claude"\n';
const chats = (core) => core.finish({}, { conversation: core.session.resumes?.id ?? `c${core.state.sessionNumber}` });
const resumed = (core) => core.starts.map(({ resumes }) => resumes && `${resumes.id} ${resumes.why}`);
const say = (core, text, more = {}) => core.ask("reply", { text, subject: null, question: false, ...more });

describe("resuming", () => {
  test("mail soon after a session resumes it, and later mail or a wake does not", () => {
    const core = new Core({ settings: CLAUDE, agent: chats });
    for (const wait of [29 * MINUTE, 29 * MINUTE, 31 * MINUTE]) {
      core.advance(wait);
      core.mail();
    }
    core.send({ type: "wake", force: false });
    expect(resumed(core)).toEqual([null, "c1 mail", "c1 mail", null, null]);
    expect(core.history[1]).toMatchObject({ conversation: "c1", resumed: true });
  });

  test("a chat that is cleared during a session is not resumed either", () => {
    const core = new Core({ settings: CLAUDE, agent: staysRunning });
    core.advance(MINUTE);
    core.send({ type: "chat.clear" });
    chats(core);
    core.mail();
    expect(resumed(core)).toEqual([null, null]);
  });

  test.each([
    ["conversation = 0", (core) => core.reload({ settings: `${CLAUDE}conversation = 0` })],
    ["a change of permissions", (core) => core.reload({ settings: `${CLAUDE}tools = ["git"]` })],
    ["a change of provider", (core) => core.reload({ settings: `${CLAUDE}[[providers]]\nname = "b"` })],
    ["a cleared chat", (core) => core.send({ type: "chat.clear" })],
    ["an undo", (core) => core.send({ type: "undo.end", note: "Undone." })],
  ])("it starts afresh after %s", (_, change) => {
    const core = new Core({ settings: CLAUDE, agent: chats });
    change(core);
    core.mail();
    expect(resumed(core)).toEqual([null, null]);
  });

  test("and past 100,000 tokens", () => {
    const core = new Core({
      settings: CLAUDE,
      agent: (core) => core.finish({}, { conversation: "c", contextTokens: 100_001 }),
    });
    core.mail();
    expect(resumed(core)).toEqual([null, null]);
  });

  test("a lost conversation starts afresh at once, with no failure", () => {
    const agent = (core, { resumes }) => (resumes ? core.exit({ exitCode: 1, lostConversation: true }) : chats(core));
    const core = new Core({ settings: `${CLAUDE}circuit_breaker = 1`, agent });
    core.mail("a.md");
    expect([core.seconds(), core.archive, core.alerts]).toEqual([[0, 0, 0], ["a.md"], []]);
    expect(core.history.map(({ outcome }) => outcome)).toEqual(["ok", "cancelled", "ok"]);
  });

  test.each([
    ["a quota", { exitCode: 1, failure: { cause: "quota", message: "", resetAt: null } }, "c cut_short"],
    ["a stop", { ending: "stop" }, "c cut_short"],
    ["the daemon's death", { ending: "crash" }, "c cut_short"],
    ["a crash", { exitCode: 1 }, null],
    ["a timeout", { ending: "timeout" }, null],
  ])("the next try after %s, of main and of a loop", (_, end, expected) => {
    for (const loops of [{}, { job: 'prompt = "x"\nevery = "1d"' }]) {
      const agent = (core, { number }) => (number === 1 ? core.exit({ ...end, conversation: "c" }) : idles(core));
      const core = new Core({ settings: CLAUDE, loops, hasPlan: !loops.job, agent });
      core.advance(2 * HOUR);
      expect(resumed(core)).toEqual([null, expected]);
    }
  });
});

describe("a forgotten hibernate", () => {
  function forgetful(whenAsked) {
    const core = new Core({ settings: CLAUDE, agent: idles });
    core.agent = (core, { resumes }) =>
      resumes ? whenAsked(core) : core.exit({ conversation: "c", finalText: "It is 4." });
    core.mail("sum.md");
    return core;
  }

  test("is asked for at once, and the final text answers the mail once", () => {
    const core = forgetful((core) => core.finish({}, { finalText: "Hibernated." }));
    expect([resumed(core), core.history[1].cause, core.archive]).toEqual([
      [null, null, "c no_hibernate"],
      "no_hibernate",
      ["sum.md"],
    ]);
    expect(core.outbox).toMatchObject([
      { body: "It is 4.", subject: "Re: About sum.md", fields: { in_reply_to: "sum.md" } },
    ]);
  });

  test("only once: a second time is a failure, with its backoff", () => {
    const core = forgetful((core) => core.exit({ conversation: "c" }));
    expect([core.starts.length, core.retries, core.state.main.conversation]).toEqual([3, 1, null]);
  });

  test("is a failure too where the CLI has lost the conversation", () => {
    const core = forgetful((core) => core.exit({ exitCode: 1, lostConversation: true }));
    expect([core.starts.length, core.retries, core.inbox.length]).toEqual([3, 1, 1]);
  });

  test("leaves a request for a wake to a session that does work", () => {
    const core = new Core({ settings: CLAUDE, agent: staysRunning });
    core.send({ type: "wake", force: false });
    core.agent = idles;
    core.exit({ conversation: "c" });
    expect(resumed(core)).toEqual([null, "c no_hibernate", null]);
  });

  test.each([
    ["keeps a wake that came during a mail session", (core) => core.mail(), ["mail", "retry", "wake"]],
    ["uses up the wake that its forerunner served", () => {}, ["wake", "retry"]],
  ])("a bare one %s", (_, act, triggers) => {
    const core = new Core({ settings: CLAUDE, agent: staysRunning });
    core.finish({ wakeAt: core.now + MINUTE });
    act(core);
    core.advance(2 * MINUTE);
    core.agent = (core) => core.finish({});
    core.exit({ conversation: "c" });
    core.advance(HOUR);
    expect(core.starts.slice(1).map(({ trigger }) => trigger)).toEqual(triggers);
  });
});

describe("mail during a session", () => {
  test("is offered once, and waits unless it is acknowledged", () => {
    const core = new Core({ settings: CLAUDE, agent: staysRunning });
    core.mail("a.md");
    core.mail("b.md");
    core.advance(MINUTE);
    expect(core.effects.filter(({ type }) => type === "session.offer")).toHaveLength(2);
    core.send({ type: "session.acknowledged", session: 1, given: [{ name: "a.md", stamp: "1" }], exchanges: [] });
    idles(core);
    expect([core.archive, core.starts[1].given.map(({ name }) => name)]).toEqual([["a.md"], ["b.md"]]);
  });

  test("can interrupt it, which is no failure, but not the session that it started", () => {
    const core = new Core({ settings: "circuit_breaker = 1", agent: staysRunning });
    core.mail("stop.md");
    for (const _ of [1, 2]) core.send({ type: "interrupt", mail: "stop.md" });
    expect([core.history.map(({ outcome }) => outcome), core.starts[1].given]).toEqual([
      ["cancelled"],
      [{ name: "stop.md", stamp: "1" }],
    ]);
  });
});

describe("a bare hibernate", () => {
  function asleep(choice) {
    const core = new Core({ agent: staysRunning, check: staysRunning });
    core.finish(choice(core));
    core.agent = (core) => core.finish({});
    return core;
  }

  test("keeps the earlier wake, until that wake's own session", () => {
    const core = asleep(({ now }) => ({ wakeAt: now + HOUR }));
    core.mail();
    core.advance(DAY);
    expect([core.seconds(), core.state.main.mode]).toEqual([[0, 0, 3600], "idle"]);
  });

  test("keeps the earlier condition", () => {
    const core = asleep(() => ({ until: { kind: "file", text: "done", everyMs: 1000 } }));
    core.mail();
    expect(core.state.main).toMatchObject({ mode: "waiting", condition: { text: "done" } });
  });

  test("where --idle drops a wake, and says so", () => {
    const core = asleep(({ now }) => ({ wakeAt: now + HOUR }));
    core.agent = idles;
    core.mail();
    expect(core.outbox.at(-1).subject).toBe("The agent dropped its wake");
  });
});

test("an answer closes its question alone, a machine's mail none, and a person's all", () => {
  const core = new Core({ agent: staysRunning });
  for (const text of ["A?", "B?", "C?", "A?"]) say(core, text, { question: true, choices: ["yes", "no"] });
  const open = () => core.state.memory.questions.map(({ id }) => id);
  core.advance(MINUTE);
  core.send({ type: "answer", id: "q2", text: "yes", from: "human" });
  core.mail("news.md", "cryo");
  expect([open(), core.inbox[0].body]).toEqual([["q3", "q1"], "yes"]);
  expect(() => core.send({ type: "answer", id: "q2", text: "no", from: "human" })).toThrow(/Open questions: q3, q1/);
  core.mail();
  expect(open()).toEqual([]);
});

test("repeats of a note take one place", () => {
  const core = new Core({ agent: staysRunning });
  for (const text of ["Use port 81", ...Array(30).fill("Nothing new")]) core.ask("note", { text });
  expect(core.state.memory.notes).toEqual([
    { text: "Use port 81", count: 1 },
    { text: "Nothing new", count: 30 },
  ]);
});

test.each([
  [
    "its final text and what publish printed",
    (core) => core.exit({ finalText: "All green." }),
    ["All green.\n\n```\nPR 7\n```"],
  ],
  ["nothing after --quiet", (core) => core.finish({ quiet: true }, { finalText: "Nothing." }), []],
  ["nothing more after a reply", (core) => say(core, "Mine.") && core.exit({ finalText: "Done." }), ["Mine."]],
])("a loop with deliver posts %s", (_, agent, bodies) => {
  const loops = { job: 'prompt = "x"\nevery = "1d"\ndeliver = true\npublish = "p"' };
  const core = new Core({
    settings: CLAUDE,
    hasPlan: false,
    loops,
    agent,
    check: () => ({ ...PASSED, output: "PR 7" }),
  });
  expect(core.outbox.map(({ body }) => body)).toEqual(bodies);
});

test("the latest mail and its answer outlast any number of later messages", () => {
  const core = new Core({ agent: staysRunning });
  const exchanges = [{ from: "human", text: "Which pear?", file: "a.md" }];
  core.ask("received", { given: [{ name: "a.md", stamp: "1" }], exchanges });
  for (let count = 1; count <= 20; count += 1) core.ask("reply", { text: `${count}`, subject: null, question: false });
  expect(core.state.memory.exchanges.map(({ text }) => text).join()).toBe("Which pear?,1,15,16,17,18,19,20");
});
