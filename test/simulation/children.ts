import { findSession } from "../../src/core/state/state.ts";
import { isTaskLoop } from "../../src/core/vocabulary.ts";
import { FAILED, HOUR, MINUTE, movedTodos, SECOND } from "../support/core.ts";
import { Agent, conversationOf } from "./agent.ts";
import { troubleLanding } from "./backlog.ts";
import { checkEnded, jobEnded, jobSpawned, mailAcknowledged, sessionEnded, sessionSpawned } from "./events.ts";

/** SIGTERM, then SIGKILL. */
const KILL_MS = 2 * SECOND;
const MAIL_PER_PROMPT = 5;

/** Stands in for the parts that run one daemon's processes: its sessions, checks and jobs. Like them, it decides nothing. */
export class Children {
  #sim;
  #daemon;
  /** The sessions in hand by their numbers, each until its end is saved. */
  #sessions = new Map();
  /** The checks whose end it has yet to report, each with its timer. */
  #checks = new Map();

  /** An effect with no entry needs no process. */
  #effects = {
    "session.spawn": ({ launch }) => this.#spawn(launch),
    "session.release": ({ session }) => this.#release(this.#sessions.get(session)),
    "session.offer": ({ session, mail }) => this.#offer(this.#sessions.get(session), mail),
    "session.end": (effect) => this.#end(effect),
    "check.start": ({ check }) => this.#startCheck(check),
    "check.kill": ({ check }) => this.#killCheck(check),
    "todos.move": ({ moves }) => {
      this.#sim.disk.todos = movedTodos(this.#sim.disk.todos, moves);
    },
    "job.spawn": ({ job }) => this.#daemon.report(jobSpawned(job, this.#newProcess())),
    "job.release": ({ job }) => this.#watchJob(job),
  };

  constructor(sim, daemon) {
    this.#sim = sim;
    this.#daemon = daemon;
    for (const job of sim.disk.state.jobs) this.#watchJob(job);
  }

  get agents() {
    return [...this.#sessions].flatMap(([session, { agent }]) =>
      agent ? { session, heardAwakeMs: agent.heardAwakeMs, usualSilenceMs: 0, usage: agent.streamed } : [],
    );
  }

  get hasProcesses() {
    return [...this.#sessions.values()].some(({ hasEnded }) => !hasEnded);
  }

  isEnding(number) {
    return Boolean(this.#sessions.get(number)?.ending);
  }

  perform(effect) {
    this.#effects[effect.type]?.(effect);
  }

  changed() {
    for (const number of this.#sessions.keys()) {
      if (findSession(this.#sim.disk.state, number)) continue;
      this.#sessions.delete(number);
      this.#sim.outputs.delete(number);
    }
  }

  /** One that an earlier daemon started has no agent here. */
  #begin(session) {
    const run = { session, agent: null, ending: null, hasEnded: false };
    this.#sessions.set(session.number, run);
    return run;
  }

  #spawn(launch) {
    const { disk, random } = this.#sim;
    const run = this.#begin(launch.session);
    run.agent = new Agent(this.#sim, this.#daemon, launch, (seen) => this.#ended(run, seen));
    this.#later(random.between(1, 300), () => {
      if (run.ending) return;
      const names = new Set([launch.urgent ?? [], launch.mail].flat());
      const given = disk.inbox.whole([...names]).slice(0, MAIL_PER_PROMPT);
      run.agent.given.push(...given);
      this.#daemon.report(sessionSpawned(run.session, this.#newProcess(), given));
    });
  }

  #release(run) {
    if (run?.ending === null) run.agent.run();
  }

  /** A CLI takes offered mail some time later, if at all. */
  #offer(run, names) {
    const { disk, random, agents } = this.#sim;
    const given = disk.inbox.whole(names).slice(0, 2 * MAIL_PER_PROMPT);
    if (!run || random.chance(0.3)) return;
    this.#later(random.between(10, 3 * MINUTE), () => {
      if (!agents.has(run.agent)) return;
      this.#sim.count("acknowledgements");
      run.agent.given.push(...given);
      this.#daemon.report(mailAcknowledged(run.session, given));
    });
  }

  #end({ session: number, ending }) {
    const { agents, disk } = this.#sim;
    const run =
      this.#sessions.get(number) ?? (ending === "crash" ? this.#begin(findSession(disk.state, number)) : null);
    if (!run || run.ending) return;
    run.ending = ending;
    this.#later(KILL_MS, () => {
      for (const agent of agents) if (agent.session.number === number) agents.delete(agent);
      this.#ended(run, run.session.isKnown ? { conversation: conversationOf(run.session) } : {});
    });
  }

  /** However it ends, its output says what it has used. */
  #ended(run, seen) {
    if (run.hasEnded) return;
    run.hasEnded = true;
    const usage = this.#sim.outputs.get(run.session.number);
    this.#daemon.report(sessionEnded(run.session, run.ending, { ...(usage && { usage }), ...seen }));
  }

  /** Its process runs on if the daemon dies. */
  #startCheck(check) {
    const { random, time, checks } = this.#sim;
    this.#sim.tell("checking", check);
    checks.set(check.mark, check);
    const finish = isTaskLoop(check.loop) ? this.#beginStage(check) : () => undefined;
    const timer = time.after(random.between(100, 3 * MINUTE), () => {
      const result = checks.delete(check.mark) ? finish() : undefined;
      if (this.#daemon.isAlive) this.#checkEnded(check, result);
    });
    this.#checks.set(check.mark, timer);
  }

  /** Git may fail before a stage has done its work, or after. */
  #beginStage(check) {
    const sim = this.#sim;
    const rest = sim.repository.begin(check);
    if (check.kind === "land" && !sim.isCalm) troubleLanding(sim, check.loop);
    const fails = () => !sim.isCalm && check.kind !== "cleanup" && sim.random.chance(0.03);
    return () => {
      const result = fails() ? FAILED : rest();
      return fails() ? FAILED : result;
    };
  }

  #killCheck(check) {
    if (!this.#checks.has(check.mark)) this.#checks.set(check.mark, null);
    this.#later(KILL_MS, () => this.#checkEnded(check));
  }

  #checkEnded(check, result = {}) {
    const { random, time, isCalm, checks } = this.#sim;
    const { mark, kind } = check;
    time.cancel(this.#checks.get(mark));
    if (!this.#checks.delete(mark)) return;
    checks.delete(mark);
    const ok = isCalm || kind === "cleanup" || random.chance(kind === "until" ? 0.4 : 0.75);
    const seen = { broken: !ok && random.chance(0.1) };
    if (ok && kind === "fetch") seen.git = { commit: `c${time.awakeMs}`, paths: random.pick([[], ["src/a"]]) };
    if (ok && kind === "queue") seen.openPrs = isCalm ? 0 : random.pick([0, 1, 2]);
    this.#daemon.report(checkEnded(check, ok, { ...seen, ...result }));
  }

  /** A job runs on between daemons. */
  #watchJob(job) {
    const { jobEnds, random, time } = this.#sim;
    if (!jobEnds.has(job.id)) jobEnds.set(job.id, time.awakeMs + random.between(SECOND, 5 * HOUR));
    const leftMs = job.process ? Math.max(0, jobEnds.get(job.id) - time.awakeMs) : 0;
    this.#later(leftMs, () => this.#daemon.report(jobEnded(job, job.process ? 0 : null)));
  }

  #newProcess() {
    return { pid: this.#sim.serial++, birth: "boot" };
  }

  #later(ms, action) {
    return this.#sim.time.after(ms, () => this.#daemon.isAlive && action());
  }
}
