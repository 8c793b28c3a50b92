import { describe, expect, test } from "vitest";
import { unseenEnd } from "../../src/core/sessions/end.ts";
import { NOTHING_SHARED } from "../../src/core/shared.ts";
import { sessionsOf } from "../../src/core/state/state.ts";
import { Core, DAY, FAILED, HOUR, hibernateRequest, MINUTE, taskFile, taskOutcome } from "../support/core.ts";

const GOOD_BASE = { tree: "a", problem: null, isNews: true };
const BASE_FAILS = taskOutcome(
  { kind: "base fails", base: { tree: "b", problem: "It is red.", isNews: true } },
  "It is red.",
);
const BLOCKED = taskOutcome({ kind: "blocked" }, "The branch is checked out.");
const LANDED = taskOutcome({ kind: "landed", work: { landed: "f" }, base: GOOD_BASE });
const sentBack = (by) => taskOutcome({ kind: "sent back", by }, `Mend the ${by}.`);
const GOOD_CHECKS = {
  prepare: () => taskOutcome({ kind: "ready", work: { branch: "work", base: "a" } }),
  validate: ({ starts }) => taskOutcome({ kind: "passed", work: { commit: `c${starts.length}`, passedTree: "d" } }),
  land: () => LANDED,
  cleanup: () => taskOutcome({ kind: "ready" }),
};

const ask = (core, { number }, type, fields) => core.send({ type: `agent.${type}`, session: number, ...fields });
const exits = (core, { number, resumes }, end = {}) =>
  core.send({
    type: "session.ended",
    session: number,
    end: { ...unseenEnd(null), exitCode: 0, conversation: resumes?.id ?? `talk${number}`, ...end },
  });
const hibernates = (choice) => (core, session) => {
  ask(core, session, "hibernate", { request: hibernateRequest(choice(core)) });
  exits(core, session);
};
const judges = (passed) => (core, session) => {
  ask(core, session, "verdict", { passed, text: passed ? "" : "Add a test." });
  exits(core, session);
};
const asks = (core, session) => {
  ask(core, session, "reply", { text: "Which one?", subject: "Question", question: true });
  exits(core, session);
};
const fails = (cause, more) => (core, session) =>
  exits(core, session, { exitCode: 1, failure: { cause, message: `It was ${cause}.`, resetAt: null }, ...more });
const costing = (costUsd) => ({ usage: { ...unseenEnd(null).usage, costUsd } });
const givesUp = hibernates(() => ({ exitCode: 2, summary: "No way." }));
const hangs = () => undefined;
/** Each in turn, and the last from then on. */
const inTurn =
  (...steps) =>
  (...args) =>
    (steps.length > 1 ? steps.shift() : steps[0])(...args);

/** A chamber with these files, where every stage goes well unless it is given. `core.play` changes that later. */
function backlog(files, { tasks = "", top = "", shared, ...stages } = {}) {
  const play = {
    ...GOOD_CHECKS,
    work: exits,
    review: judges(true),
    main: hibernates(() => ({ idle: true })),
    ...stages,
  };
  const core = new Core({
    settings: `agent = "claude"\nmax_session_duration = 0\nmax_silence = "1000d"\n${top}\n[tasks]\nfolder = "tasks"\n${tasks}`,
    hasPlan: false,
    shared,
    agent: (core, session) => play[session.task ? (session.isReview ? "review" : "work") : "main"](core, session),
    check: (check, core) => play[check.kind](core, check),
  });
  for (const [id, fields] of Object.entries(files)) core.taskFiles.set(`task.${id}`, taskFile(id, fields));
  core.play = play;
  core.look();
  return core;
}

const worked = ({ starts }) => starts.filter(({ task, isReview }) => task && !isReview);
const order = (core) =>
  worked(core)
    .map(({ task }) => task)
    .join("");
const statuses = (core) => [...core.taskFiles.values()].map(({ id }) => core.standing(id).status).join(" ");
const running = (core, id) => core.run(`task.${id}`).session;
const checksOf = ({ effects }, kind) =>
  effects.filter(({ type, check }) => type === "check.start" && check.kind === kind);
const subjects = ({ outbox }, pattern) => outbox.map(({ subject }) => subject).filter((one) => pattern.test(one));
const endCheck = (core, result) => core.send({ type: "check.ended", mark: core.state.checks[0].mark, result });

describe("order", () => {
  test("a task is worked on, checked, reviewed and landed, and leaves nothing in the state", () => {
    const core = backlog({ a: {} });
    const steps = core.effects.flatMap(({ type, check }) =>
      type === "session.spawn" ? "session" : (check?.kind ?? []),
    );
    expect(steps).toEqual(["prepare", "session", "validate", "session", "land", "cleanup"]);
    expect(core.history).toMatchObject([
      { task: "a", stage: "work" },
      { task: "a", stage: "review" },
    ]);
    expect(core.state).toMatchObject({ runs: [], loops: [], noticed: [], backlog: { tasks: [] } });
    core.boot();
    core.advance(DAY);
    expect([statuses(core), order(core)]).toEqual(["done", "a"]);
  });

  test.each(["validate", "land"])("the next run is when a %s that could not be run is tried again", (stage) => {
    const core = backlog({ a: {} }, { [stage]: inTurn(() => ({ ...FAILED, broken: true }), GOOD_CHECKS[stage]) });
    const { nextRunAt } = core.outlook;
    expect([statuses(core), nextRunAt]).toEqual(["waiting", core.run("task.a").dueAt]);
    core.advance(nextRunAt - core.now);
    expect([statuses(core), core.outlook.nextRunAt]).toEqual(["done", null]);
  });

  test("tasks go by priority, and then by name", () => {
    const files = { a: { priority: "low" }, b: {}, c: { priority: "high" }, d: {} };
    expect(order(backlog(files, { tasks: "parallel = 1" }))).toBe("cbda");
  });

  test("only `parallel` are begun, and mail waits for none of them", () => {
    const core = backlog({ a: {}, b: {}, c: {} }, { work: hangs, top: "[limits]\ncost_per_day = 9" });
    core.mail();
    expect([statuses(core), checksOf(core, "prepare").length, core.seconds()]).toEqual([
      "working working queued",
      2,
      [0],
    ]);
    exits(core, running(core, "b"));
    expect(statuses(core)).toBe("working done working");
  });

  test("a task starts once those before it have landed, in any letter case, or are done by their file", () => {
    const core = backlog({ a: { after: ["B", "c"] }, b: {}, c: { isDone: true } }, { land: hangs });
    expect(statuses(core)).toBe("waiting working done");
    endCheck(core, LANDED);
    expect(order(core)).toBe("ba");
  });

  test("unknown and circular dependencies draw one alert, and hold up only those after them", () => {
    const core = backlog({ a: { after: ["x"] }, b: { after: ["c"] }, c: { after: ["b"] }, d: { after: ["c"] }, e: {} });
    core.advance(DAY);
    expect(statuses(core)).toBe("needs_you needs_you needs_you waiting done");
    expect(core.alerts).toMatchObject([{ subject: "3 tasks can't be worked on" }]);
    core.writeTask("c");
    expect(statuses(core)).toBe("needs_you done done done done");
  });

  test("one message sums up when the backlog has run dry", () => {
    const work = (core, session) => (session.task === "b" ? givesUp(core, session) : exits(core, session, costing(1)));
    const core = backlog({ a: {}, b: {}, c: { after: ["b"] }, d: {} }, { work });
    core.advance(DAY);
    expect(subjects(core, /run dry/)).toEqual(["The backlog has run dry: 2 tasks done"]);
    expect(core.outbox.at(-1).body).toMatch(/Done \(2\).*Needs you \(1\).*No way.*Waiting \(1\).*\$2/s);
  });
});

describe("sleeping and asking", () => {
  test("a wake frees the slot, and goes on in the same conversation", () => {
    const work = inTurn(
      hibernates(({ now }) => ({ wakeAt: now + HOUR })),
      exits,
    );
    const core = backlog({ a: {}, b: {} }, { tasks: "parallel = 1", work });
    expect(statuses(core)).toBe("waiting done");
    core.advance(DAY);
    expect(worked(core)[2]).toMatchObject({ task: "a", startedAt: core.origin + HOUR, resumes: { id: "talk1" } });
  });

  test("a question frees the slot, and its answer goes to the same conversation, which mail doesn't", () => {
    const core = backlog({ a: {}, b: {} }, { tasks: "parallel = 1", work: inTurn(asks, exits, hangs) });
    core.advance(HOUR);
    core.mail();
    expect(statuses(core)).toBe("needs_you done");
    core.send({ type: "answer", id: "q1", text: "The first.", from: "human" });
    expect(running(core, "a").resumes.id).toBe("talk1");
    expect(core.standing("a").task.messages).toEqual([expect.stringContaining("The first.")]);
  });

  test.each([
    ["an edit", (core) => core.writeTask("a", { digest: "2" })],
    ["a retry", (core) => core.controlTask("a", "retry")],
  ])("%s also ends the wait for an answer", (_, act) => {
    const core = backlog({ a: {} }, { work: inTurn(asks, exits) });
    act(core);
    expect(statuses(core)).toBe("done");
  });

  test("wakes that have passed are paced", () => {
    const core = backlog({ a: {} }, { work: hibernates(({ now }) => ({ wakeAt: now - HOUR })) });
    core.advance(10 * MINUTE);
    expect(core.seconds("task.a")).toEqual([0, 60, 180, 420]);
  });

  test.each([-HOUR, 10 * MINUTE])("an agent that always sleeps for %i ms comes to need the user", (ms) => {
    const core = backlog({ a: {} }, { work: hibernates(({ now }) => ({ wakeAt: now + ms })) });
    core.advance(3 * DAY);
    expect([core.starts.length, core.standing("a").note]).toEqual([20, expect.stringContaining("put it off 20 times")]);
  });

  test("a session that sleeps has made up for the failures before it", () => {
    const core = backlog(
      { a: {} },
      {
        work: inTurn(
          fails("crash"),
          hibernates(({ now }) => ({ wakeAt: now + DAY })),
        ),
      },
    );
    core.advance(HOUR);
    expect(core.run("task.a")).toMatchObject({ retries: 0, setback: null });
  });
});

describe("rounds", () => {
  test("checks, reviews and conflicts share the rounds, and a message gives as many again", () => {
    const validate = inTurn(() => sentBack("check"), GOOD_CHECKS.validate);
    const stages = { validate, review: inTurn(judges(false), judges(true)), land: () => sentBack("conflict") };
    const core = backlog({ a: {} }, { tasks: "max_iterations = 3", ...stages });
    core.advance(DAY);
    expect(core.standing("a").task.rounds.map(({ by }) => by)).toEqual(["check", "review", "conflict"]);
    expect(worked(core).map(({ run }) => run.feedback)).toEqual([
      null,
      "Mend the check.",
      expect.stringContaining("Add a test."),
    ]);
    expect(core.history[0]).toMatchObject({ outcome: "failed", cause: "validation" });
    expect(subjects(core, /needs you/)).toHaveLength(1);
    core.controlTask("a", "send", { text: "Keep both." });
    expect([order(core), statuses(core)]).toEqual(["aaaaaa", "needs_you"]);
  });

  test("a task that changes nothing needs the user", () => {
    const core = backlog({ a: {} }, { validate: () => taskOutcome({ kind: "empty" }) });
    core.advance(DAY);
    expect([order(core), core.standing("a").note]).toEqual(["a", "It changed nothing."]);
  });

  test("a stage that keeps failing after a message stops, and says so once", () => {
    const core = backlog({ a: {} }, { tasks: "approve = true" });
    core.play.prepare = () => FAILED;
    core.controlTask("a", "send", { text: "Rename it." });
    core.advance(HOUR);
    expect([checksOf(core, "prepare").length, subjects(core, /needs you/).length]).toEqual([5, 1]);
    core.play.prepare = GOOD_CHECKS.prepare;
    core.controlTask("a", "retry");
    expect(order(core)).toBe("aa");
  });

  test("a message outlasts the sessions that fail with it", () => {
    const core = backlog({ a: {} }, { work: inTurn(givesUp, fails("crash")) });
    core.controlTask("a", "send", { text: "Try harder." });
    core.advance(DAY);
    expect(core.starts).toHaveLength(5);
    expect(core.standing("a")).toMatchObject({ status: "needs_you", task: { messages: ["Try harder."] } });
  });

  test("an agent that gives up just as a message comes gets the message", () => {
    const core = backlog({ a: {} }, { work: inTurn(hangs, exits) });
    core.controlTask("a", "send", { text: "Use the other one." });
    givesUp(core, running(core, "a"));
    expect([statuses(core), subjects(core, /needs you/)]).toEqual(["done", []]);
  });
});

describe("a base that fails", () => {
  test("it holds the tasks with one alert and no session, and they go on once it is mended", () => {
    const core = backlog({ a: {}, b: {}, c: {} }, { prepare: () => BASE_FAILS });
    core.advance(10 * MINUTE);
    expect([statuses(core), order(core), checksOf(core, "prepare").length]).toEqual([
      "waiting waiting waiting",
      "",
      12,
    ]);
    expect(core.outbox).toMatchObject([{ subject: "Tasks are held" }]);
    core.play.prepare = () => taskOutcome({ kind: "ready", base: GOOD_BASE });
    core.jump(-10 * DAY);
    core.advance(MINUTE);
    expect([statuses(core), core.state.noticed]).toEqual(["done done done", []]);
  });

  test("a task of high priority runs, and its landing frees the others", () => {
    const core = backlog({ a: {} }, { prepare: inTurn(() => BASE_FAILS, GOOD_CHECKS.prepare) });
    core.writeTask("b", { priority: "high" });
    expect([order(core), statuses(core)]).toEqual(["ba", "done done"]);
  });

  test("a look at it that meets an outage backs off", () => {
    const core = backlog(
      { a: {} },
      {
        prepare: inTurn(
          () => BASE_FAILS,
          () => ({ ...FAILED, cause: "network" }),
        ),
      },
    );
    core.advance(2 * MINUTE);
    expect(checksOf(core, "prepare")).toHaveLength(4);
  });

  test("found at landing, it costs no round", () => {
    const core = backlog(
      { a: {} },
      {
        land: inTurn(
          () => BASE_FAILS,
          () => LANDED,
        ),
      },
    );
    expect(core.standing("a")).toMatchObject({ status: "waiting", note: "It is red." });
    core.advance(MINUTE);
    expect([order(core), statuses(core)]).toEqual(["a", "done"]);
  });
});

describe("review and approval", () => {
  test("another provider reviews, each time afresh, and the author keeps its own conversation", () => {
    const top = '[[providers]]\nname = "one"\n[[providers]]\nname = "two"\nagent = "codex"';
    const core = backlog({ a: {} }, { top, tasks: 'review = "two"', review: inTurn(judges(false), judges(true)) });
    expect(core.starts.map(({ provider, resumes }) => `${provider} ${resumes?.id ?? "fresh"}`)).toEqual([
      "one fresh",
      "two fresh",
      "one talk1",
      "two fresh",
    ]);
  });

  test("no verdict is never a pass", () => {
    const core = backlog({ a: {} }, { review: exits });
    core.advance(DAY);
    expect([core.standing("a").note, checksOf(core, "land")]).toEqual(["The review ended with no verdict.", []]);
  });

  test("an author can't give a verdict, and with `review = false` nobody does", () => {
    const core = backlog({ a: {} }, { tasks: "review = false", work: hangs });
    expect(() => judges(true)(core, running(core, "a"))).toThrow("Only the session that reviews");
    exits(core, running(core, "a"));
    expect([statuses(core), core.starts.length]).toEqual(["done", 1]);
  });

  test("an approval is for the commit that was shown", () => {
    const core = backlog({ a: {} }, { tasks: "approve = true" });
    core.advance(DAY);
    core.controlTask("a", "send", { text: "Rename it." });
    expect(() => core.controlTask("a", "approve", { commit: "c1" })).toThrow("has changed since you saw it");
    expect(checksOf(core, "land")).toEqual([]);
    core.controlTask("a", "approve", { commit: "c3" });
    expect(statuses(core)).toBe("done");
  });

  test("turning `approve` on stops a task that is queued to land", () => {
    const core = backlog(
      { a: {} },
      {
        land: inTurn(
          () => BLOCKED,
          () => LANDED,
        ),
      },
    );
    core.settings = { ...core.settings, tasks: { ...core.settings.tasks, approve: true } };
    core.advance(DAY);
    expect([core.standing("a").note, subjects(core, /approval/).length]).toEqual(["It waits for your approval.", 1]);
    core.controlTask("a", "approve", { commit: "c1" });
    expect(statuses(core)).toBe("done");
  });

  test("what a conflict has changed is reviewed and approved again", () => {
    const core = backlog({ a: {} }, { tasks: "approve = true", land: () => sentBack("conflict") });
    core.controlTask("a", "approve", { commit: "c1" });
    expect([core.starts.length, core.standing("a").note]).toEqual([4, "It waits for your approval."]);
  });
});

describe("landing", () => {
  test("one task lands at a time, in the order in which they came, and takes no slot", () => {
    const core = backlog({ a: {}, b: {}, c: {} }, { tasks: "parallel = 1", land: hangs });
    expect([order(core), statuses(core)]).toEqual(["abc", "working waiting waiting"]);
    endCheck(core, LANDED);
    expect(statuses(core)).toBe("done working waiting");
  });

  test("one that is blocked says why once, and tries each minute, also after the clock is set back", () => {
    const core = backlog({ a: {} }, { land: () => BLOCKED });
    core.advance(5 * MINUTE);
    core.jump(-DAY);
    core.advance(5 * MINUTE);
    expect([checksOf(core, "land").length, core.standing("a").note]).toEqual([11, BLOCKED.output]);
    expect(core.alerts).toHaveLength(1);
    core.controlTask("a", "drop");
    core.writeTask("b");
    expect(core.alerts).toHaveLength(2);
  });

  describe.each(["a crash", "a stop"])("cut short by %s", (cut) => {
    test.each([
      ["a message", (core) => core.controlTask("a", "send", { text: "One more thing." }), ["Task a landed first"]],
      ["an edit", (core) => core.writeTask("a", { digest: "2" }), ["Task a landed first"]],
      ["a drop", (core) => expect(() => core.controlTask("a", "drop")).toThrow("has begun to land"), []],
      ["its file's removal", (core) => core.taskFiles.clear(), []],
    ])("it is finished first, in spite of %s and of a try that is blocked", (_, act, told) => {
      const core = backlog(
        { a: {} },
        {
          land: inTurn(
            hangs,
            () => BLOCKED,
            () => LANDED,
          ),
        },
      );
      if (cut === "a stop") core.stop();
      core.boot();
      act(core);
      core.advance(HOUR);
      expect([core.standing("a").status, order(core), subjects(core, /landed first/)]).toEqual(["done", "a", told]);
    });
  });

  test("one that keeps failing needs the user, and is still settled before any new work", () => {
    const core = backlog({ a: {}, b: {} }, { land: () => FAILED });
    core.advance(HOUR);
    expect([statuses(core), checksOf(core, "land").length]).toEqual(["needs_you needs_you", 8]);
    core.play.land = () => LANDED;
    core.controlTask("a", "send", { text: "Again." });
    core.controlTask("b", "drop");
    expect([statuses(core), order(core)]).toEqual(["done dropped", "ab"]);
  });

  test.each(["reload", "boot"])(
    "what has passed is checked again after a %s, which may bring another check",
    (verb) => {
      const core = backlog({ a: {} }, { tasks: "approve = true" });
      expect(core.standing("a").task.passedTree).toBe("d");
      core[verb]();
      expect(core.standing("a").task.passedTree).toBeNull();
    },
  );
});

describe("limits and outages", () => {
  test.each(["quota", "network", "overloaded"])("%s is no fault of a task, and draws one alert", (cause) => {
    const core = backlog({ a: {}, b: {}, c: {} }, { work: fails(cause) });
    core.advance(12 * HOUR);
    expect([statuses(core), core.outbox.length]).toEqual(["waiting waiting queued", 1]);
    expect(core.starts.length).toBeLessThan(60);
    core.play.work = exits;
    core.advance(DAY);
    expect([statuses(core), core.state.noticed]).toEqual(["done done done", []]);
  });

  test("a long outage leaves the retries that a crash has", () => {
    const core = backlog({ a: {} }, { work: fails("network") });
    core.advance(HOUR);
    core.play.work = inTurn(fails("crash"), exits);
    core.advance(DAY);
    expect(statuses(core)).toBe("done");
  });

  test("a daily limit holds a task for as many days as it takes", () => {
    const work = fails("budget", costing(1));
    const core = backlog({ a: {} }, { top: "[limits]\ncost_per_day = 1", work });
    core.advance(6 * DAY);
    expect([core.starts.length, statuses(core)]).toEqual([7, "waiting"]);
  });

  test("an agent that stops at a cap of its own is not started again for ever", () => {
    const core = backlog({ a: {} }, { work: fails("budget", costing(1)) });
    core.advance(DAY);
    expect([core.starts.length, statuses(core)]).toEqual([4, "needs_you"]);
  });

  test("`cost_per_task` caps each session, also after a check has sent it back, and a retry allows as much again", () => {
    const work = (core, session) => exits(core, session, costing(1));
    const core = backlog({ a: {} }, { tasks: "cost_per_task = 2", work, validate: () => sentBack("check") });
    expect(core.standing("a")).toMatchObject({ status: "needs_you", note: expect.stringContaining("cost_per_task") });
    core.controlTask("a", "retry");
    expect([core.starts.map(({ reservedUsd }) => reservedUsd), statuses(core)]).toEqual([[2, 1, 2, 1], "needs_you"]);
  });

  test.each([
    [{}, 12],
    [{ a: {} }, 6],
    [{ a: {}, b: {}, c: {}, d: {}, e: {} }, 3],
  ])("main leaves a share of a cost limit only to tasks that want one", (files, share) => {
    const core = backlog({}, { top: "[limits]\ncost_per_day = 12", tasks: "parallel = 3", work: hangs, main: hangs });
    for (const id of Object.keys(files)) core.taskFiles.set(`task.${id}`, taskFile(id));
    core.send({ type: "wake", force: true });
    expect(core.starts[0]).toMatchObject({ loop: "main", reservedUsd: share });
  });

  test("with no place among all chambers, a task asks for one", () => {
    const shared = { limits: { ...NOTHING_SHARED.limits, parallelSessions: 1 }, hasPlace: false };
    const core = backlog({ a: {} }, { shared });
    expect([core.starts, core.effects.at(-1).type]).toEqual([[], "place.wanted"]);
    core.shared.hasPlace = true;
    core.look();
    expect(statuses(core)).toBe("done");
  });
});

describe("a person", () => {
  test.each(["work", "validate", "review"])("an edit during its %s reaches the agent, and is no round", (stage) => {
    const core = backlog({ a: {} }, { tasks: "approve = true\nmax_iterations = 1", [stage]: hangs });
    core.writeTask("a", { digest: "2" });
    Object.assign(core.play, GOOD_CHECKS, { work: exits, review: judges(true) });
    if (stage === "validate") endCheck(core, GOOD_CHECKS.validate(core));
    else core.play[stage](core, running(core, "a"));
    expect([order(core), subjects(core, /^Task/)]).toEqual(["aa", ["Task a waits for your approval"]]);
  });

  test("a task whose file goes waits for it, with its session in the history", () => {
    const core = backlog({ a: {} }, { work: hangs });
    core.taskFiles.clear();
    exits(core, running(core, "a"));
    core.advance(DAY);
    expect([core.standing("a").status, core.alerts.length, core.history.length]).toEqual(["needs_you", 1, 1]);
    core.writeTask("a");
    expect([statuses(core), order(core)]).toEqual(["done", "a"]);
  });

  test("a drop ends the session and holds up what comes after, and a retry goes on from its work", () => {
    const cleanup = () => taskOutcome({ kind: "ready", work: { commit: "e" } });
    const core = backlog({ a: {}, b: { after: ["a"] }, c: {} }, { work: hangs, cleanup });
    core.controlTask("a", "drop");
    expect([statuses(core), core.history[0].outcome]).toEqual(["dropped needs_you working", "cancelled"]);
    expect(() => core.controlTask("a", "send", { text: "Hello." })).toThrow("cryo task retry a");
    core.controlTask("a", "retry");
    expect(core.standing("a").task.commit).toBe("e");
    for (const id of "abc") exits(core, running(core, id));
    expect(core.outbox.at(-1).body).toMatch(/^Done \(3\)(?!.*Dropped)/s);
    expect(() => core.controlTask("a", "retry")).toThrow("is done");
  });

  test("an abort ends every session, and nothing takes their place or lands until a resume", () => {
    const core = backlog({ a: {}, b: {}, c: {} }, { work: inTurn(exits, hangs), review: hangs });
    ask(core, running(core, "a"), "verdict", { passed: true, text: "" });
    core.send({ type: "abort", ending: "abort" });
    core.advance(DAY);
    expect([statuses(core), sessionsOf(core.state)]).toEqual(["waiting waiting queued", []]);
    core.send({ type: "resume" });
    expect(statuses(core)).toBe("done working working");
  });

  test("a pause lets a session finish, and nothing start or land", () => {
    const core = backlog({ a: {}, b: {} }, { tasks: "parallel = 1\nreview = false", work: inTurn(hangs, exits) });
    core.send({ type: "pause" });
    exits(core, running(core, "a"));
    core.advance(DAY);
    expect(statuses(core)).toBe("waiting queued");
    core.send({ type: "resume" });
    expect(statuses(core)).toBe("done done");
  });

  test("a tick works through the whole backlog", () => {
    const core = backlog({}, { tasks: "parallel = 1" });
    core.oneRound = true;
    core.writeTask("b", { after: ["a"] });
    core.writeTask("a");
    expect(order(core)).toBe("ab");
  });
});

test("a task that starts beside a session for mail doesn't take a loop's turn", () => {
  const core = new Core({
    settings: "tasks.review = false",
    loops: { digest: 'prompt = "Sum up."\nevery = "1h"' },
    agent: (one, session) =>
      session.trigger === "mail" ? undefined : hibernates(() => ({ idle: true }))(one, session),
    check: ({ kind }, one) => GOOD_CHECKS[kind](one),
  });
  core.advance(HOUR - MINUTE);
  core.mail();
  core.advance(2 * MINUTE);
  core.writeTask("a");
  core.mail();
  core.finish({ idle: true });
  expect(core.starts.slice(-4).map(({ loop }) => loop)).toEqual(["main", "task.a", "digest", "main"]);
});
