import { readFileSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { isConversationId } from "../../agents/conversation-id.ts";
import type { Disk, Driver, DriverEvent } from "../../agents/driver.ts";
import { driverFor } from "../../agents/drivers.ts";
import { liveMail } from "../../agents/prompt/mail.ts";
import { describeGiven } from "../../app/queries/waiting-mail.ts";
import { bringCommits } from "../../chamber/git/stand-in.ts";
import { worktreeOf } from "../../chamber/git/worktrees.ts";
import { rotateLogs } from "../../chamber/logs.ts";
import { checkOrders, checkPlan } from "../../chamber/remember.ts";
import { hasStateCopy } from "../../chamber/state/file.ts";
import { messageOf } from "../../core/errors.ts";
import type { Delivery, Effect, Ending, Launch, LiveAgent, SessionEnd } from "../../core/events.ts";
import { unseenEnd } from "../../core/sessions/end.ts";
import { exitsWell, killScope } from "../../core/sessions/judge.ts";
import type { Session } from "../../core/state/run.ts";
import { mailKey } from "../../core/state/run.ts";
import { currentSession, findSession, sessionsOf } from "../../core/state/state.ts";
import { MINUTE_MS } from "../../core/time/duration.ts";
import { mayRead } from "../../core/trust.ts";
import type { Usage } from "../../core/vocabulary.ts";
import { closeSandbox } from "../../sandbox/folder.ts";
import { openRegular, statOf, withFile } from "../../system/files.ts";
import { landingOf } from "../../system/folders.ts";
import type { Exit, GatedChild } from "../../system/gate.ts";
import { endTree, runTree } from "../../system/process-tree.ts";
import { readClock } from "../clock.ts";
import type { Context } from "../context.ts";
import type { Endpoint } from "../endpoint.ts";
import { openEndpoint, removeEndpoint } from "../endpoint.ts";
import type { Part } from "../part.ts";
import { SessionCheckpoint } from "./checkpoint.ts";
import { guardBefore, putBackAfter, setAsideAfter, watchBefore } from "./cli-files.ts";
import { removeOutput, sessionFiles } from "./files.ts";
import { launchSession } from "./launch.ts";
import { SessionOutput } from "./output.ts";

/** Carries out the core's session effects. */
export class Sessions implements Part {
  readonly #context: Context;
  /** By number, until the end of each is saved. */
  readonly #live = new Map<number, LiveSession>();
  #withProcesses = 0;

  constructor(context: Context) {
    this.#context = context;
  }

  get agents(): LiveAgent[] {
    return [...this.#live.values()].map(({ agent }) => agent);
  }

  hasProcesses(): boolean {
    return this.#withProcesses > 0;
  }

  async heard(number: number | null): Promise<void> {
    await this.#live.get(number ?? currentSession(this.#context.chamber.state)?.number ?? 0)?.heard();
  }

  perform(effect: Effect): void {
    const session = "session" in effect && findSession(this.#context.chamber.state, effect.session);
    if (!session) return;
    const live = this.#live.get(session.number);
    if (effect.type === "session.spawn") void this.#conduct(session, (fresh) => fresh.run(effect.launch));
    else if (effect.type === "session.release") live?.release();
    else if (effect.type === "session.offer") live?.offer(effect.mail);
    else if (effect.type === "session.end" && live) live.end(effect.ending);
    else if (effect.type === "session.end" && effect.ending === "crash")
      void this.#conduct(session, (fresh) => fresh.takeOver());
  }

  sync(): void {
    const { state, paths } = this.#context.chamber;
    // An open sandbox keeps only the files that it found read-only, and could write a fresh log.
    if (!currentSession(state) && !hasStateCopy(paths)) rotateLogs(paths);
  }

  async #conduct(session: Session, life: (live: LiveSession) => Promise<SessionEnd>): Promise<void> {
    const { chamber, engine, catchUp } = this.#context;
    const live = new LiveSession(this.#context, session);
    this.#live.set(session.number, live);
    this.#withProcesses += 1;
    const end = await life(live);
    this.#withProcesses -= 1;
    await catchUp(session.loop);
    await engine.report({ type: "session.ended", session: session.number, end });
    // Kept until now, so that a crash before the save loses no spend.
    removeOutput(sessionFiles(chamber.paths, session.number));
    this.#live.delete(session.number);
    this.sync();
  }
}

const PUMP_MS = 100;
/** A CLI that is giving up by itself still has its cost to print. */
const HOPELESS_GRACE_MS = 1500;
/** For an agent to end its turn when it is asked to, and then to exit. */
const LEAVING_MS = 2000;
/** A known agent prints a record for everything that it does. A script may rightly say nothing for hours. */
const KNOWN_AGENT_SILENCE_MS = 30 * MINUTE_MS;
/** What one session takes after its prompt. More mail waits for the next. */
const MAX_OFFERED_BYTES = 256 * 1024;
const NO_EXIT: Exit = { exitCode: null, signal: null };
const DISK: Disk = {
  readBytes: (path) => (statOf(path)?.isFile() ? withFile(openRegular(path), (fd) => readFileSync(fd)) : null),
  realPath: landingOf,
};

/** The shell's side of one session, from before its spawn until nothing of it runs and its folder has been looked over. */
export class LiveSession {
  readonly #context: Context;
  readonly #session: Session;
  readonly #driver: Driver;
  readonly #checkpoint: SessionCheckpoint;
  readonly #asked: Promise<null>;
  #ask: () => void = () => undefined;
  #ending: Ending | null = null;
  /** For an agent that says when its work is over: the exit that this stands for. */
  #done: Exit | null = null;
  #child: GatedChild | undefined;
  #pump: (() => Promise<void>) | null = null;
  #isOver = false;
  #heardAwakeMs = readClock().awakeMs;
  #hopelessAwakeMs: number | null = null;
  #usage: Usage | undefined;
  /** Nothing of an offer is stored, so one that the agent never takes costs nothing. */
  readonly #offers = { unacknowledged: new Map<string, Delivery>(), keys: new Set<string>(), bytes: 0 };

  constructor(context: Context, session: Session) {
    const charged = context.chamber.state.charged.find(({ conversation }) => conversation === session.resumes?.id);
    this.#context = context;
    this.#session = session;
    this.#driver = driverFor(session, {
      mask: context.mask,
      disk: DISK,
      resumes: session.resumes && { id: session.resumes.id, totals: charged?.totals ?? null },
    });
    this.#checkpoint = new SessionCheckpoint(context, session);
    this.#asked = new Promise((resolve) => {
      this.#ask = () => resolve(null);
    });
  }

  get agent(): LiveAgent {
    const { number, isKnown } = this.#session;
    return {
      session: number,
      heardAwakeMs: this.#heardAwakeMs,
      usualSilenceMs: isKnown ? KNOWN_AGENT_SILENCE_MS : 0,
      usage: this.#usage,
    };
  }

  async run(launch: Launch): Promise<SessionEnd> {
    // What has gone from the memory between sessions, a person has taken back.
    if (sessionsOf(this.#context.chamber.state).length === 1)
      for (const order of await this.#checkOrders(Infinity)) this.#context.log(`taken out of the memory: ${order}`);
    await this.#checkpoint.before(launch);
    const seen = await this.#runProcesses(launch);
    const fault = await closeSandbox(this.#session.mark);
    const end: SessionEnd = fault ? { ...seen, failure: { ...fault, resetAt: null }, lostConversation: false } : seen;
    return { ...end, ...(await this.#lookOver()), checkpoint: await this.#checkpoint.after(false) };
  }

  /** For the session of a daemon that died: ends what is left of it, and reads what it wrote. */
  async takeOver(): Promise<SessionEnd> {
    this.#ending = "crash";
    await this.#endProcesses(null);
    await closeSandbox(this.#session.mark);
    removeEndpoint(this.#context.chamber.paths, this.#session.number);
    // With no process on record, the agent never got past its gate.
    const { process } = this.#session;
    const end = process ? await this.#readLeftOutput().catch(() => unseenEnd("crash")) : unseenEnd("crash");
    return { ...end, ...(await this.#lookOver()), checkpoint: process && (await this.#checkpoint.after(true)) };
  }

  release(): void {
    if (this.#ending !== null || !this.#child) return;
    this.#child.release();
    this.#driver.begin(this.#child.input);
    this.#heardAwakeMs = readClock().awakeMs;
  }

  offer(names: string[]): void {
    const { chamber, mask } = this.#context;
    const view = chamber.view();
    const [session, offers] = [findSession(view.state, this.#session.number), this.#offers];
    if (this.#isOver || this.#ending !== null || !session || offers.bytes >= MAX_OFFERED_BYTES) return;
    const fresh = [...chamber.inbox.messages(names, view.now)].filter(
      (message) => !offers.keys.has(mailKey(message)) && mayRead(view, session, message),
    );
    const { text, given } = liveMail(view, session, fresh);
    const id = given.length > 0 ? this.#driver.send(text) : null;
    if (id === null) return;
    for (const message of given) offers.keys.add(mailKey(message));
    offers.bytes += Buffer.byteLength(text);
    offers.unacknowledged.set(id, describeGiven(given, mask));
  }

  /** An agent acknowledges mail before it runs the command that answers it, so the core must hear of them in that order. */
  async heard(): Promise<void> {
    this.#heardAwakeMs = readClock().awakeMs;
    if (this.#offers.unacknowledged.size > 0) await this.#pump?.();
  }

  /** The first reason stands. */
  end(ending: Ending): void {
    this.#checkpoint.hurry(ending);
    if (this.#isOver) return;
    this.#ending ??= ending;
    this.#ask();
  }

  async #runProcesses(launch: Launch): Promise<SessionEnd> {
    const { engine, mask } = this.#context;
    const { number, mark, resumes } = this.#session;
    if (resumes && !isConversationId(resumes.id)) return { ...unseenEnd(this.#ending), lostConversation: true };
    let endpoint: Endpoint | undefined;
    try {
      watchBefore(this.#context, launch);
      guardBefore(this.#context, launch);
      endpoint = await openEndpoint(this.#context, number);
      const { child, given, instructions } = await launchSession(this.#context, launch, this.#driver);
      this.#child = child;
      void engine.report({
        type: "session.spawned",
        session: number,
        process: child.process,
        instructions,
        ...describeGiven(given, mask),
      });
      return await this.#supervise(child);
    } catch (error) {
      await endTree(runTree(mark, this.#child?.process));
      return { ...unseenEnd(this.#ending), outputTail: messageOf(error) };
    } finally {
      await endpoint?.close();
    }
  }

  async #supervise(child: GatedChild): Promise<SessionEnd> {
    const output = new SessionOutput(this.#context, this.#session, this.#driver, false);
    let pumping = Promise.resolve();
    let waiting = 0;
    // One at a time. A read that is under way may have begun before what the caller wants to see was written.
    const pump = (): Promise<void> => {
      waiting += 1;
      pumping = pumping
        .then(() => this.#read(output))
        .catch(() => undefined)
        .finally(() => {
          waiting -= 1;
        });
      return pumping;
    };
    this.#pump = pump;
    const timer = setInterval(() => {
      readClock();
      if (waiting === 0) void pump();
    }, PUMP_MS);

    let ownExit = await Promise.race([child.exited, this.#asked]);
    this.#isOver = true;
    if (!ownExit && (this.#done || this.#driver.interrupt?.()))
      ownExit = await Promise.race([child.exited, delay(LEAVING_MS, null, { ref: false })]);
    const lingers = ownExit === null;
    ownExit = this.#ending === null ? (this.#done ?? ownExit) : null;
    await this.#endProcesses(ownExit, lingers);
    const seenExit = ownExit ?? (await Promise.race([child.exited, delay(1000, NO_EXIT, { ref: false })]));
    clearInterval(timer);
    this.#pump = null;
    await pump();
    const exit = (this.#ending === null && this.#done) || seenExit;
    this.#driver.cancel();
    const findings = output.finish(exit.exitCode, !exitsWell(this.#session, exit.exitCode));
    // One that cryo ended, or that got as far as hibernating, had not lost its conversation.
    const mayBeLost = this.#ending === null && !this.#stored.hibernate;
    return { ...exit, ending: this.#ending, ...findings, lostConversation: mayBeLost && findings.lostConversation };
  }

  async #read(output: SessionOutput): Promise<void> {
    const wasHeard = await output.pump((event) => this.#hear(event));
    const { awakeMs } = readClock();
    if (!wasHeard)
      for (const event of this.#driver.wait(awakeMs - this.#heardAwakeMs, output.hasRecords)) this.#hear(event);
    if (awakeMs - (this.#hopelessAwakeMs ?? awakeMs) >= HOPELESS_GRACE_MS) this.end("hopeless");
    if (!wasHeard) return;
    this.#heardAwakeMs = awakeMs;
    output.markCopied();
  }

  #hear(event: DriverEvent): void {
    const { engine } = this.#context;
    if (event.type === "hopeless") {
      this.#hopelessAwakeMs = event.isHopeless ? (this.#hopelessAwakeMs ?? readClock().awakeMs) : null;
    } else if (event.type === "usage" && !isDeepStrictEqual(event.usage, this.#usage)) {
      this.#usage = event.usage;
      engine.reconcileSoon();
    } else if (event.type === "done") {
      this.#done = { exitCode: event.isWell ? 0 : 1, signal: null };
      this.#isOver = true;
      this.#ask();
    } else if (event.type === "acknowledged") {
      const { id, earlierAnswer } = event;
      const delivery = this.#offers.unacknowledged.get(id);
      this.#offers.unacknowledged.delete(id);
      if (delivery)
        void engine.report({ type: "session.acknowledged", session: this.#session.number, earlierAnswer, ...delivery });
    }
  }

  /** An agent that `lingers` after good work is ended, and its jobs stay. */
  async #endProcesses(ownExit: Exit | null, lingers: boolean = false): Promise<void> {
    const session = this.#stored;
    const wanted = killScope(session, this.#ending, ownExit?.exitCode ?? null);
    const scope = wanted === "none" && lingers ? "foreground" : wanted;
    if (scope === "none") return;
    const tree = {
      ...runTree(session.mark, this.#child?.process ?? session.process),
      ownsGroup: this.#child !== undefined,
    };
    for (let pids = await endTree(tree, scope); pids.length > 0; pids = await endTree(tree, scope))
      await this.#context.engine.report({ type: "session.survived", session: session.number, pids });
  }

  async #readLeftOutput(): Promise<SessionEnd> {
    const output = new SessionOutput(this.#context, this.#session, this.#driver, true);
    await output.pump();
    return { ...NO_EXIT, ending: "crash", ...output.finish(null, false), lostConversation: false };
  }

  /** Finds what it took out of a person's files, and takes back what it may not change. */
  async #lookOver(): Promise<Pick<SessionEnd, "lostOrders" | "lostPlanLines" | "setAside" | "putBack">> {
    const { startedAt, untrusted, loop } = this.#session;
    const { paths, state } = this.#context.chamber;
    const worktree = untrusted ? worktreeOf(paths, state, loop) : null;
    // It is tried again before `publish` and at the clean-up, which tell the user.
    if (worktree)
      await bringCommits(worktree.dir).catch((error) =>
        this.#context.log(`can't bring the commits to ${worktree.branch}: ${messageOf(error)}`),
      );
    return {
      putBack: await putBackAfter(this.#context, this.#session),
      lostOrders: await this.#checkOrders(startedAt),
      lostPlanLines: await checkPlan(paths, startedAt).catch(() => []),
      setAside: await setAsideAfter(this.#context, this.#session),
    };
  }

  /** A memory that can't be read has a notice of its own. */
  #checkOrders(sinceAt: number): Promise<string[]> {
    const { paths, settings } = this.#context.chamber;
    return checkOrders(paths, settings.memoryFile, sinceAt).catch(() => []);
  }

  /** The stored session knows by now whether it has hibernated. */
  get #stored(): Session {
    return findSession(this.#context.chamber.state, this.#session.number) ?? this.#session;
  }
}
