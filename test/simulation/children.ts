import { HOUR, MINUTE, SECOND } from "../support/core.ts";
import { Agent } from "./agent.ts";
import { checkEnded, jobEnded, jobSpawned, mailAcknowledged, sessionEnded, sessionSpawned } from "./events.ts";

/** SIGTERM, then SIGKILL. */
const KILL_MS = 2 * SECOND;
const MAIL_PER_PROMPT = 5;

/** Stands in for the parts that run one daemon's processes: its sessions, commands and jobs. */
export class Children {
  #sim;
  #daemon;
  /** The session in hand, until its end is saved. */
  #current = null;
  #checks = new Map();

  /** An effect with no entry needs no process. */
  #effects = {
    "session.spawn": () => this.#spawn(),
    "session.release": () => this.#current?.ending === null && this.#current.agent.run(),
    "session.offer": () => this.#offer(this.#current),
    "session.end": (effect) => this.#end(effect),
    "check.start": ({ check }) => this.#endCheck(check, this.#sim.random.between(100, 3 * MINUTE)),
    "check.kill": ({ check }) => this.#endCheck(check, KILL_MS),
    "job.spawn": ({ job }) => this.#daemon.report(jobSpawned(job, this.#newProcess())),
    "job.release": ({ job }) => this.#watchJob(job),
  };

  constructor(sim, daemon) {
    this.#sim = sim;
    this.#daemon = daemon;
    for (const job of sim.disk.state.jobs) this.#watchJob(job);
  }

  get agent() {
    return this.#current && { heardAwakeMs: this.#current.agent.heardAwakeMs, usualSilenceMs: 0 };
  }

  get hasProcesses() {
    return this.#current?.hasEnded === false;
  }

  get isEnding() {
    return Boolean(this.#current?.ending);
  }

  perform(effect) {
    this.#effects[effect.type]?.(effect);
  }

  changed() {
    if (this.#current?.session.number !== this.#sim.disk.state.session?.number) this.#current = null;
  }

  #begin() {
    const { session } = this.#sim.disk.state;
    const run = { session, ending: null, hasEnded: false };
    run.agent = new Agent(this.#sim, this.#daemon, session, (seen) => this.#ended(run, seen));
    this.#current = run;
    return run;
  }

  #spawn() {
    const { disk, random } = this.#sim;
    const run = this.#begin();
    this.#later(random.between(1, 300), () => {
      if (run.ending) return;
      const takesMail = run.session.loop === "main" && run.session.resumes?.why !== "no_hibernate";
      const given = takesMail ? disk.inbox.whole().slice(0, MAIL_PER_PROMPT) : [];
      run.agent.given.push(...given);
      this.#daemon.report(sessionSpawned(run.session, this.#newProcess(), given));
    });
  }

  /** A CLI takes offered mail some time later, if at all. */
  #offer(run) {
    const { disk, random, agents } = this.#sim;
    const given = disk.inbox.whole().slice(0, 2 * MAIL_PER_PROMPT);
    if (!run || random.chance(0.3)) return;
    this.#later(random.between(10, 3 * MINUTE), () => {
      if (!agents.has(run.agent)) return;
      this.#sim.count("acknowledgements");
      run.agent.given.push(...given);
      this.#daemon.report(mailAcknowledged(run.session, given));
    });
  }

  #end({ ending }) {
    const { agents } = this.#sim;
    const run = this.#current ?? (ending === "crash" ? this.#begin() : null);
    if (!run || run.ending) return;
    run.ending = ending;
    this.#later(KILL_MS, () => {
      for (const agent of agents) if (agent.session.number === run.session.number) agents.delete(agent);
      this.#ended(run, run.session.agent === null ? {} : { conversation: run.agent.conversation });
    });
  }

  #ended(run, seen) {
    if (run.hasEnded) return;
    run.hasEnded = true;
    this.#daemon.report(sessionEnded(run.session, run.ending, seen));
  }

  #endCheck(check, afterMs) {
    const { random, time, isCalm } = this.#sim;
    const { mark, kind } = check;
    const ok = isCalm || kind === "cleanup" || random.chance(kind === "until" ? 0.4 : 0.75);
    const seen = { broken: !ok && random.chance(0.1) };
    if (ok && kind === "fetch") seen.git = { commit: `c${time.awakeMs}`, paths: random.pick([[], ["src/a"]]) };
    if (ok && kind === "queue") seen.openPrs = isCalm ? 0 : random.pick([0, 1, 2]);
    time.cancel(this.#checks.get(mark));
    const end = () => this.#checks.delete(mark) && this.#daemon.report(checkEnded(check, ok, seen));
    this.#checks.set(mark, this.#later(afterMs, end));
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
