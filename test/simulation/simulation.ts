import { Store } from "../../src/app/store/store.ts";
import { findSession, sessionsOf } from "../../src/core/state/state.ts";
import { Engine } from "../../src/daemon/engine.ts";
import { DAY, HOUR, MINUTE, SECOND } from "../support/core.ts";
import { attend, isBacklogDone, TASK_HAPPENINGS } from "./backlog.ts";
import { CHECKERS } from "./checkers/index.ts";
import { Daemon } from "./daemon.ts";
import { Disk } from "./disk.ts";
import { HAPPENINGS } from "./happenings.ts";
import { Neighbour } from "./neighbour.ts";
import { Random } from "./random.ts";
import { Repository } from "./repository.ts";
import { drawScenario } from "./scenario.ts";
import { Timeline } from "./timeline.ts";

const TRACE_LINES = 40;
const MOST_EVENTS_AT_ONE_MOMENT = 2000;

/** What each fact adds to the counts, which show that a run met what it was meant to. */
const COUNTED = {
  started: ({ session, state }) => ["sessions", `trigger ${session.trigger}`, `${sessionsOf(state).length} at once`],
  landed: () => "tasks landed",
  controlled: ({ verb }) => `task ${verb}`,
  delivered: () => "messages",
  down: (reason) => (reason ? `exit ${reason}` : []),
  saved({ event, before, state }) {
    if (event.type === "daemon.started" && event.byTick) return "ticks";
    const outcome = event.result?.task;
    if (outcome) return `task ${outcome.by ?? outcome.kind}`;
    if (event.type === "daemon.started" && before.backlog.tasks.some(({ isLanding }) => isLanding))
      return "landings cut short";
    const givenIn = (state) => findSession(state, event.session).given.length;
    if (event.type === "agent.received" && givenIn(state) > givenIn(before)) return "receives";
    if (event.end?.ending === "budget") return "ended at a limit";
    return event.end?.failure ? `cause ${event.end.failure.cause}` : [];
  },
};

/**
 * Runs one chamber through `events` events of trouble, then in calm until it has caught up, and returns what it counted.
 * The events are a prefix of any longer run's with the same seed. `code` replaces `Store`, `Engine` or `Repository`.
 */
export function simulate({ seed, events, code = {}, checkers = CHECKERS }) {
  const sim = new Simulation(seed, { Store, Engine, Repository, ...code }, checkers);
  try {
    return sim.run(events);
  } catch (error) {
    const replay = `SIM_SEED=${seed} SIM_EVENTS=${events} npx vitest run test/simulation/simulation.test.ts`;
    const trace = sim.trace.slice(-TRACE_LINES).map(([at, line]) => `${new Date(at).toISOString()} ${line}`);
    throw new Error(`${error.message}\nReplay it with: ${replay}\n${trace.join("\n")}`, { cause: error });
  }
}

export function addCounts(runs) {
  const total = {};
  for (const [key, count] of runs.flatMap(Object.entries)) total[key] = (total[key] ?? 0) + count;
  return total;
}

class Simulation {
  daemon = null;
  /** The processes that are alive, whichever daemon started them: agents, and checks by their marks. */
  agents = new Set();
  checks = new Map();
  /** What each open session's output says that it has used. */
  outputs = new Map();
  /** The lines of the memory file. */
  orders = [];
  /** The mail that each conversation of a CLI has been given. */
  conversations = new Map();
  jobEnds = new Map();
  outages = [];
  mood = "fine";
  isCalm = false;
  serial = 1;
  trace = [];
  counts = { events: 0 };
  #failure = null;
  #checkers;
  #moment = { awakeMs: 0, events: 0 };

  constructor(seed, code, checkers) {
    this.random = new Random(seed);
    Object.assign(this, drawScenario(this.random, seed));
    this.time = new Timeline(this.startAt);
    this.disk = new Disk(this);
    this.neighbour = new Neighbour(this);
    this.repository = new code.Repository(this);
    this.code = code;
    this.#checkers = Object.entries(checkers).map(([name, create]) =>
      create(this, (holds, problem) => {
        if (!holds) this.fail(new Error(`${name}: ${problem}`));
      }),
    );
  }

  run(events) {
    this.#startDaemon();
    this.#happen(HAPPENINGS);
    if (this.settings.tasks) this.#happen(TASK_HAPPENINGS);
    this.#runWhile(() => this.counts.events < events);
    this.#calmDown();
    this.tell("ended");
    if (this.#failure) throw this.#failure;
    return { ...this.counts, days: (this.time.now - this.startAt) / DAY };
  }

  /** What the core would see now. */
  view(state) {
    return { state, settings: this.settings, shared: this.neighbour.shared(), now: this.time.now };
  }

  /** Tells every checker that listens for `fact`. */
  tell(fact, detail) {
    try {
      for (const key of [COUNTED[fact]?.(detail) ?? []].flat()) this.count(key);
      for (const checker of this.#checkers) checker[fact]?.(detail);
    } catch (error) {
      this.fail(error);
    }
  }

  /** Ends the run after the step in hand. An error that was thrown instead would be caught by the engine. */
  fail(error) {
    this.#failure ??= error;
  }

  count(key) {
    this.counts[key] = (this.counts[key] ?? 0) + 1;
  }

  countEvent({ type }) {
    this.count("events");
    const { awakeMs } = this.time;
    if (this.#moment.awakeMs !== awakeMs) this.#moment = { awakeMs, events: 0 };
    if (this.#moment.events++ > MOST_EVENTS_AT_ONE_MOMENT) this.fail(new Error("The daemon never comes to rest."));
    if (type !== "reconcile") this.note(`> ${type}`);
  }

  faultStrikes() {
    return !this.isCalm && this.random.chance(this.faultRate);
  }

  fillDisk() {
    if (this.disk.isFull) return;
    this.noteFault("full disks");
    this.disk.isFull = true;
    this.time.after(this.random.between(SECOND, 10 * MINUTE), () => Object.assign(this.disk, { isFull: false }));
  }

  /** The real daemon notices at its next heartbeat, which is at most 25 s away. */
  moveClock(kind, ms) {
    this.noteFault(kind);
    this.time.jump(ms);
    this.tell("jumped", ms);
    this.daemon?.time.beatWithin(this.random.between(1, 25 * SECOND));
  }

  /** `reason` is null if it died. */
  daemonEnded(reason) {
    this.daemon = null;
    this.tell("down", reason);
    const usualMs = reason === "idle" ? 6 * HOUR : MINUTE;
    const downMs = this.random.between(usualMs / 60, this.isCalm || this.random.chance(0.8) ? usualMs : 3 * DAY);
    if (!this.isCalm || this.#owesWork()) this.time.after(downMs, () => this.#startDaemon());
  }

  #startDaemon() {
    if (this.daemon) return;
    this.daemon = new Daemon(this, !this.isCalm && this.random.chance(this.tickShare) ? "tick" : "daemon");
    this.daemon.start();
  }

  #happen(happenings) {
    this.time.after(Math.round(this.random.next() * 2 * this.paceMs) + 1, () => {
      this.#happen(happenings);
      if (!this.isCalm) this.random.weighted(happenings)(this);
    });
  }

  /** The faults end, and a person lifts every pause and limit. What is still owed after that has been lost. */
  #calmDown() {
    this.isCalm = true;
    this.disk.isFull = false;
    const limits = {
      sessionsPerHour: 60,
      sessionsPerDay: 0,
      costPerDay: 0,
      costPerMonth: 0,
      costTotal: 0,
      tokensPerDay: 0,
      stopAt: null,
    };
    this.settings = { ...this.settings, limits, watchInbox: true, loops: [] };
    this.sharedCostPerDay = 0;
    this.calmSinceAt = this.time.now;
    const endAwakeMs = this.time.awakeMs + 60 * DAY;
    const resume = () => {
      this.#startDaemon();
      this.daemon.request({ type: "resume" });
      attend(this);
      this.time.after(6 * HOUR, resume);
    };
    this.daemon?.kill();
    resume();
    // What polls for ever would take minutes to get through those days.
    const mostEvents = 3 * this.counts.events + 5000;
    this.#runWhile(() => this.#owesWork() && this.time.awakeMs < endAwakeMs && this.counts.events < mostEvents);
  }

  #owesWork() {
    const { inbox, todos, state } = this.disk;
    const { runs, pending, checks, main } = state;
    // A session gets its line of history only once it has been validated.
    const isOpen = runs.some(({ session, record }) => session || record) || main.mode === "validating";
    const isOwed = (todo) => todo.dueAt <= this.calmSinceAt && !main.reminded.some(({ id }) => id === todo.id);
    return (
      inbox.files.size + pending.length + checks.length > 0 || isOpen || !isBacklogDone(this) || todos.some(isOwed)
    );
  }

  #runWhile(goesOn) {
    while (goesOn()) {
      this.time.next()();
      if (this.#failure) throw this.#failure;
    }
  }

  noteFault(kind) {
    this.count(kind);
    this.note(`! ${kind}`);
  }

  note(line) {
    if (this.#failure) return;
    if (this.trace.push([this.time.now, line]) > 10 * TRACE_LINES) this.trace = this.trace.slice(-TRACE_LINES);
  }
}
