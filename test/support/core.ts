import { parseConfig } from "../../src/chamber/settings/config.ts";
import { decodeState, encodeState } from "../../src/chamber/state/codec.ts";
import { retryOf } from "../../src/core/health.ts";
import { outlook } from "../../src/core/outlook.ts";
import { unseenEnd } from "../../src/core/sessions/end.ts";
import { NOTHING_SHARED } from "../../src/core/shared.ts";
import {
  currentSession,
  findSession,
  initialState,
  NO_OVERRIDES,
  runOf,
  sessionsOf,
} from "../../src/core/state/state.ts";
import { step } from "../../src/core/step.ts";
import { standings, taskLoop } from "../../src/core/tasks/backlog.ts";
import { isFromStranger, keepsStrangersApart } from "../../src/core/trust.ts";

export {
  DAY_MS as DAY,
  HOUR_MS as HOUR,
  MINUTE_MS as MINUTE,
  SECOND_MS as SECOND,
} from "../../src/core/time/duration.ts";

/** A Monday. */
export const START = "2027-03-01T12:00:00Z";
export const PASSED = { ok: true, exitCode: 0, output: "", broken: false };
export const FAILED = { ok: false, exitCode: 1, output: "it failed", broken: false };

/** Settings as the real parser reads them from cryo.toml and the loops' files. */
export function settingsFrom({ settings = "", loops = {}, hasPlan = true, approvals = [] } = {}) {
  const files = { "cryo.toml": settings };
  for (const [name, text] of Object.entries(loops)) files[`loops/${name}.toml`] = text;
  return parseConfig({ files, hasPlan, overrides: NO_OVERRIDES, loadedAt: Date.parse(START) }, approvals).settings;
}

/** A task's file as the shell reads it. */
export function taskFile(id, fields = {}) {
  return { id, title: `Do ${id}`, priority: "medium", after: [], isDone: false, digest: "1", problem: null, ...fields };
}

/** What a task's check answers, unless cryo itself fails at it. */
export const taskOutcome = (task, output = "") => ({ ...PASSED, output, task });

export function hibernateRequest(choice) {
  return { wakeAt: null, idle: false, complete: false, until: null, exitCode: 0, summary: null, ...choice };
}

/** What the daemon does to todo.json. */
export function movedTodos(todos, moves) {
  return todos.flatMap((todo) => {
    const move = moves.find(({ id, dueAt }) => id === todo.id && dueAt === todo.dueAt);
    return !move ? todo : move.nextAt === null ? [] : { ...todo, dueAt: move.nextAt };
  });
}

export const idles = (core) => core.finish({ idle: true });
export const crashes = (core) => core.exit({ exitCode: 1 });
export const succeeds = (core) => core.exit({ exitCode: 0 });
export const staysRunning = () => undefined;

/**
 * The real core on a fake clock, with a folder held in memory. It looks only when an event or the core's own timer
 * says so. `agent` plays each session and `check` answers each command; one that does nothing leaves it running.
 */
export class Core {
  awakeMs = 0;
  inbox = [];
  archive = [];
  outbox = [];
  history = [];
  todos = [];
  /** Both by loop name. */
  taskFiles = new Map();
  endedTasks = new Map();
  sharedUsd = 0;
  log = [];
  /** Every effect but the log's. */
  effects = [];
  /** Every session as it started, with the mail that it was given. */
  starts = [];
  isRunning = false;
  timerAt = null;
  #options;
  #queue = [];
  #isSettling = false;
  #serial = 0;

  constructor({ at = START, agent = idles, check = () => PASSED, oneRound = false, shared = {}, ...options } = {}) {
    this.now = this.origin = Date.parse(at);
    Object.assign(this, { agent, check, oneRound, shared: { ...NOTHING_SHARED, ...shared } });
    this.#options = options;
    this.settings = settingsFrom(options);
    this.state = initialState(this.now);
    this.boot();
  }

  /** Starts a daemon on the stored state. If one was running, it has been killed. */
  boot() {
    this.state = decodeState("timer.json", encodeState(this.state, this.settings.zone));
    this.isRunning = true;
    this.#queue = [];
    this.send({ type: "daemon.started", pid: 7, nonce: `n${this.#serial++}`, overrides: NO_OVERRIDES });
  }

  stop() {
    this.isRunning = false;
    this.send({ type: "daemon.stopping" });
    this.send({ type: "daemon.stopped" });
  }

  reload(changes = {}) {
    this.#options = { ...this.#options, ...changes };
    this.settings = settingsFrom(this.#options);
    this.send({ type: "settings.loaded", overrides: NO_OVERRIDES });
  }

  /** Returns the core's answer, once everything that follows at this moment has happened. */
  send(event) {
    const { answer } = this.#apply(event);
    this.look();
    return answer;
  }

  /** Lets time pass with the machine awake. */
  advance(ms) {
    const endAt = this.now + ms;
    do {
      const at = Math.min(this.isRunning ? (this.timerAt ?? endAt) : endAt, endAt);
      this.awakeMs += at - this.now;
      this.now = at;
      this.look();
    } while (this.now < endAt);
  }

  /** A suspend, or a clock that is set either way: the wall clock moves and awake time doesn't. */
  jump(ms) {
    this.now += ms;
    this.look();
  }

  mail(name = `mail-${this.#serial++}.md`, from = "human") {
    this.inbox.push({ name, from, stamp: "1", at: this.now });
    this.look();
  }

  ask(type, fields = {}) {
    return this.send({ type: `agent.${type}`, session: this.session?.number ?? null, ...fields });
  }

  hibernate(choice) {
    return this.ask("hibernate", { request: hibernateRequest(choice) });
  }

  exit(end = {}) {
    this.send({
      type: "session.ended",
      session: this.session?.number,
      end: { ...unseenEnd(null), exitCode: 0, ...end },
    });
  }

  finish(choice, end = {}) {
    const answer = this.hibernate(choice);
    this.exit(end);
    return answer;
  }

  fail(cause, resetAt = null) {
    this.exit({ exitCode: 1, failure: { cause, message: `It was ${cause}.`, resetAt } });
  }

  control(name, verb) {
    return this.send({ type: "loop.control", name, verb });
  }

  writeTask(id, fields) {
    this.taskFiles.set(taskLoop(id), taskFile(id, fields));
    this.look();
  }

  controlTask(id, verb, fields = {}) {
    const { file, task } = this.standing(id);
    return this.send({ type: "task.control", id, verb, file, ended: task?.end ? task : undefined, ...fields });
  }

  standing(id) {
    return standings(this.view, this.world.backlog).get(taskLoop(id));
  }

  get session() {
    return currentSession(this.state);
  }

  run(name = "main") {
    return runOf(this.state, name) ?? null;
  }

  get retries() {
    return this.run()?.retries ?? 0;
  }

  get retry() {
    return retryOf(this.state);
  }

  loop(name) {
    return this.state.loops.find((loop) => loop.name === name);
  }

  /** When each session of a loop started, in seconds since the core was made. */
  seconds(loop = "main") {
    return this.startsOf(loop).map(({ startedAt }) => (startedAt - this.origin) / 1000);
  }

  startsOf(name) {
    return this.starts.filter(({ loop }) => loop === name);
  }

  get alerts() {
    return this.outbox.filter(({ fields }) => fields?.fallback_action);
  }

  get view() {
    return { state: this.state, settings: this.settings, shared: this.shared, now: this.now };
  }

  get world() {
    const { todos, state, oneRound } = this;
    const isApart = (mail) => keepsStrangersApart(this.settings, null) && isFromStranger({ fields: {}, ...mail });
    const [strangers, inbox] = [this.inbox.filter(isApart), this.inbox.filter((mail) => !isApart(mail))];
    const byPerson = inbox.filter(({ from }) => from !== "cryo");
    const digest = inbox.map(({ name }) => name).join();
    return {
      mail: {
        waiting: [
          ...inbox.map(({ name, from }) => ({ name, byPerson: from !== "cryo" })),
          ...strangers.map(({ name }) => ({ name, byPerson: false, untrusted: true })),
        ],
        count: this.inbox.length,
        strangers: strangers[0] && { count: strangers.length, oldestAt: strangers[0].at },
        digest,
        newestAt: inbox.at(-1)?.at ?? null,
        settlesAt: null,
        personAt: byPerson.at(-1)?.at ?? null,
        closesQuestionsAt: byPerson.findLast(({ fields }) => !fields?.answers)?.at ?? null,
      },
      reminders: todos,
      backlog: { files: this.taskFiles, ended: this.endedTasks, settlesAt: null },
      agents: sessionsOf(state).map(({ number, startedAwakeMs }) => ({
        session: number,
        heardAwakeMs: this.heardAwakeMs ?? startedAwakeMs,
        usualSilenceMs: 0,
        usage: this.liveUsage,
      })),
      oneRound,
    };
  }

  get outlook() {
    return outlook(this.view, this.world, this.isRunning);
  }

  look() {
    if (this.#isSettling) return;
    this.#isSettling = true;
    try {
      for (let rounds = 0; ; rounds += 1) {
        if (rounds > 5000) throw new Error("The core never comes to rest.");
        while (this.#queue.length > 0) this.#queue.shift()();
        this.#flush();
        if (this.isRunning) this.timerAt = this.#apply({ type: "reconcile", world: this.world }).timerAt;
        if (this.#queue.length === 0 && this.state.pending.length === 0) return;
      }
    } finally {
      this.#isSettling = false;
    }
  }

  #apply(event) {
    const decision = step(this.state, event, this.settings, { now: this.now, awakeMs: this.awakeMs }, this.shared);
    this.state = decision.state;
    for (const effect of decision.effects) {
      if (effect.type === "log") this.log.push(effect.line);
      else this.effects.push(effect);
      if (effect.type === "todos.move") this.#queue.push(() => (this.todos = movedTodos(this.todos, effect.moves)));
      if (/^(session\.(?!offer)|check\.)/.test(effect.type)) this.#queue.push(() => this.#perform(effect));
    }
    return decision;
  }

  #perform({ type, session, check, ending, launch }) {
    if (type === "session.spawn") {
      const given = launch.mail.map((name) => ({ name, stamp: "1" }));
      const latest = given.length > 0 ? this.inbox.findLast(({ name }) => launch.mail.includes(name)) : null;
      const answering = latest && {
        name: latest.name,
        subject: `About ${latest.name}`,
        byPerson: latest.from !== "cryo",
      };
      this.#apply({
        type: "session.spawned",
        session,
        process: { pid: 8, birth: "b" },
        given,
        exchanges: [],
        answering,
      });
    } else if (type === "session.release") {
      const started = findSession(this.state, session);
      this.starts.push({ ...started, run: this.run(started.loop) });
      this.agent(this, started);
    } else if (type === "session.end") {
      this.#apply({
        type: "session.ended",
        session,
        end: { ...unseenEnd(ending), ...(this.liveUsage && { usage: this.liveUsage }) },
      });
    } else {
      const result = type === "check.kill" ? FAILED : this.check(check, this);
      if (result) this.#apply({ type: "check.ended", mark: check.mark, result });
    }
  }

  #flush() {
    const { pending } = this.state;
    for (const { id, write, decidedAt } of pending) {
      if (write.type === "record") this.history.push(write.record);
      if (write.type === "task") this.endedTasks.set(write.task.loop, write.task);
      if (write.type === "spend") this.sharedUsd += write.costUsd;
      if (write.type === "report") this.outbox.push({ subject: "Report", at: decidedAt, sinceAt: write.sinceAt });
      if (write.type === "post") this[write.box].push({ ...write.letter, name: id, stamp: "1", at: decidedAt });
      if (write.type !== "archive") continue;
      const names = write.files.map(({ name }) => name);
      this.archive.push(...names);
      this.inbox = this.inbox.filter(({ name }) => !names.includes(name));
    }
    if (pending.length > 0) this.#apply({ type: "written", ids: pending.map(({ id }) => id) });
  }
}
