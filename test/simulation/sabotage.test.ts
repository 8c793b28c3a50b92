import { expect, test } from "vitest";
import { mainPrompt } from "../../src/agents/prompt/build.ts";
import { Store } from "../../src/app/store/store.ts";
import { findSession, runOf, sessionsOf } from "../../src/core/state/state.ts";
import { step } from "../../src/core/step.ts";
import { Engine } from "../../src/daemon/engine.ts";
import { CHECKERS } from "./checkers/index.ts";
import * as OF_TASKS from "./checkers/tasks.ts";
import { Repository } from "./repository.ts";
import { hasTasks } from "./scenario.ts";
import { simulate } from "./simulation.ts";

/** The real core, with `tamper` changing its decision on each event of one type. */
const after = (type, tamper) => ({
  Store: class extends Store {
    decide(event, clock) {
      const decision = super.decide(event, clock);
      const before = this.disk.state();
      if (event.type === type)
        tamper(decision.state, { decision, before, session: findSession(before, event.session), now: clock.now });
      return decision;
    }
  },
});

/** The real core, with `tamper` changing what it is shown. */
const seeing = (tamper) => ({
  Store: class extends Store {
    decide(event, clock) {
      const real = { settings: this.disk.settings(), shared: this.disk.shared() };
      const { settings, shared } = { ...real, ...tamper(real) };
      return step(this.disk.state(), event, settings, clock, shared);
    }
  },
});

/** The real engine, with `tamper` changing what it is made from. */
const engineWith = (tamper) => ({
  Engine: class extends Engine {
    constructor(store, time, observe) {
      const inputs = { store, time, observe, ...tamper({ store, time, observe, parts: () => this.parts }) };
      super(inputs.store, inputs.time, inputs.observe);
    }
  },
});

const SABOTAGE = {
  "no message is lost": after("session.ended", ({ pending }, { session, now }) => {
    const write = { type: "archive", files: session.given };
    pending.push({ id: `early-${session.number}`, decidedAt: now, orderAt: now, write });
  }),
  "nothing goes unanswered": after("session.ended", (state) => {
    state.pending = state.pending.filter(({ write }) => !write.letter?.subject.startsWith("Summary"));
  }),
  "no wake is lost": after("daemon.started", ({ main }) => Object.assign(main, { wakeAt: null })),
  "one session in a folder": after("daemon.started", ({ runs }, { decision }) => {
    for (const run of runs) run.session = null;
    decision.effects = decision.effects.filter(({ type }) => type !== "session.end");
  }),
  "no more at work than slots": seeing(({ settings }) => ({ settings: { ...settings, slots: settings.slots + 1 } })),
  "history has each session once": after("session.ended", (state) => {
    const isOvertaken = ({ write }) => write.type === "record" && write.record.session < state.sessionNumber;
    state.pending = state.pending.filter((pending) => !isOvertaken(pending));
  }),
  "sessions together keep a cost limit": after("reconcile", (state) => {
    for (const session of sessionsOf(state)) session.reservedUsd = 0;
  }),
  "chambers together keep a cost limit": seeing(({ shared }) => ({ shared: { ...shared, stakes: [] } })),
  "no runaway": after("session.ended", ({ runs }) => {
    for (const run of runs) run.retries = 0;
  }),
  "no silent stall": after("reconcile", (state, { decision }) => {
    if (sessionsOf(state).length === 0) decision.timerAt = null;
  }),
  "plain files": after("session.ended", (state) => Object.assign(state, { onlyInMemory: true })),
  "no session past a limit": after("daemon.started", (state) =>
    Object.assign(state, { spend: { hours: [], days: [], loops: [] } }),
  ),
  "the memory is in every prompt": {
    mainPrompt: (input) =>
      mainPrompt(input.session.resumes ? { ...input, memory: { ...input.memory, text: "" } } : input),
  },
  "a job that goes nowhere is reported": after("session.ended", ({ main, loops }) => {
    for (const health of [main, ...loops]) health.stall = null;
  }),
  "no session on a resting provider": after("written", ({ providers }) => Object.assign(providers, { rests: [] })),
  "no loop starves": after("session.ended", (state, { now }) => {
    state.mailWentLast = false;
    state.main.request = { askedAt: now, force: false };
  }),
  "nothing runs twice for one slot": after("session.ended", ({ loops }, { before, session }) => {
    for (const loop of loops)
      if (loop.name === session.loop && loop.slotAt) loop.slotAt = runOf(before, loop.name).dueAt;
  }),
  "a tripped loop stays stopped": after("written", ({ loops }) => {
    for (const loop of loops) loop.tripped = false;
  }),
  "giving up trips the breaker": after("session.ended", ({ main, loops }, { session }) => {
    if (session.hibernate)
      for (const health of [main, ...loops]) Object.assign(health, { consecutiveFailures: 0, tripped: false });
  }),
  "a rest holds only its own agent": after("session.ended", ({ providers }) => {
    for (const rest of providers.rests) rest.program = null;
  }),
  "a person's work stays": after("task.control", ({ backlog }) => {
    for (const task of backlog.tasks) task.messages = [];
  }),
  "no task is lost": after("daemon.started", ({ backlog }) => {
    for (const task of backlog.tasks) if (task.isLanding) Object.assign(task, { end: "done", isLanding: false });
  }),
  "no task lands twice": after("daemon.started", ({ backlog }) => {
    for (const task of backlog.tasks) task.isLanding = false;
  }),
  "what lands has passed as merged": {
    Repository: class extends Repository {
      hasPassed = ({ passedTree }) => passedTree !== null;
    },
  },
  "what lands was reviewed and approved": after("session.ended", (state, { session }) => {
    if (session.isReview && !session.verdict) runOf(state, session.loop).stage = "land";
  }),
  "a task keeps its cost limit": after("session.ended", ({ backlog }) => {
    for (const task of backlog.tasks) task.costUsd = null;
  }),
  "no effect before its save": engineWith(({ store, parts }) => {
    const { commit } = store;
    store.commit = (decision) => {
      for (const effect of decision.effects.splice(0)) for (const part of parts()) part.perform?.(effect);
      return commit(decision);
    };
  }),
  "nothing due is left behind": engineWith(({ observe }) => ({
    observe(now) {
      const world = observe(now);
      return world && { ...world, mail: { ...world.mail, settlesAt: null } };
    },
  })),
  "a tick runs one round": engineWith(({ observe }) => ({
    observe(now) {
      const world = observe(now);
      return world && { ...world, oneRound: false };
    },
  })),
};

/** Where the search for a rare fault begins. This only saves time: if a change of the rules moves the fault, it goes on. */
const FIRST_SEEDS = {
  "no runaway": 4,
  "the memory is in every prompt": 5,
  "a job that goes nowhere is reported": 9,
  "chambers together keep a cost limit": 9,
  "no session on a resting provider": 7,
  "a tripped loop stays stopped": 7,
  "giving up trips the breaker": 21,
  "a rest holds only its own agent": 39,
  "nothing due is left behind": 171,
};

function search(code, checkers, firstSeed = 1) {
  const needsTasks = Object.values(checkers).some((checker) => Object.values(OF_TASKS).includes(checker));
  for (let seed = firstSeed; seed < firstSeed + 120; seed += 1)
    if (!needsTasks || hasTasks(seed)) simulate({ seed, events: 800, code, checkers });
}

function expectToFail(name, code) {
  expect(() => search(code, { [name]: CHECKERS[name] }, FIRST_SEEDS[name])).toThrow(
    new RegExp(`^${name}: .*\nReplay it with: SIM_SEED=\\d+`),
  );
}

test.each(Object.keys(CHECKERS))(
  '"%s" fails when its rule is broken, and names the seed',
  { timeout: 300_000 },
  (name) => {
    expectToFail(name, SABOTAGE[name]);
  },
);

test("an engine that drops the core's timer is found, although its heartbeat would get there in the end", () => {
  const heartbeatOnly = engineWith(({ time }) => ({
    time: {
      read: () => time.read(),
      defer: (action) => time.defer(action),
      after: (delayMs, action) => time.after(delayMs && 25_000, action),
    },
  }));
  expectToFail("no silent stall", heartbeatOnly);
});

test("a store that archives mail before it writes the answer is found", () => {
  class Backwards extends Store {
    flush(clock, written) {
      for (const pending of this.disk.state().pending) if (pending.write.type === "archive") this.disk.write(pending);
      super.flush(clock, written);
    }
  }
  expectToFail("nothing goes unanswered", { Store: Backwards });
});

test("a landing that moves the branch whatever a person has committed meanwhile is found", () => {
  class Forcing extends Repository {
    move = (commit) => super.move(commit, this.tip);
  }
  expectToFail("a person's work stays", { Repository: Forcing });
});

test("a working copy that is reset before its work is committed is found", () => {
  const resetting = after("session.ended", (state, { session }) => {
    const task = state.backlog.tasks.find(({ loop }) => loop === session.loop);
    if (!task?.wakeAt) return;
    task.needsReset = true;
    runOf(state, task.loop).stage = "prepare";
  });
  expectToFail("no task is lost", resetting);
});

test("a rule that throws fails the run, although the engine would carry on", () => {
  class Throwing extends Store {
    decide(event, clock) {
      return super.decide(event.type === "session.ended" ? { ...event, end: null } : event, clock);
    }
  }
  expect(() => search({ Store: Throwing }, {})).toThrow(
    /^cryo has a bug.*"session.ended".*\nReplay it with: SIM_SEED=1 /,
  );
});
