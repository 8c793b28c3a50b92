import { setTimeout as delay } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { isConversationId } from "../../agents/conversation-id.ts";
import { describeGiven } from "../../app/queries/waiting-mail.ts";
import { checkOrders, checkPlan } from "../../chamber/remember.ts";
import { messageOf } from "../../core/errors.ts";
import type { Ending, SessionEnd } from "../../core/events.ts";
import { unseenEnd } from "../../core/sessions/end.ts";
import { exitsWell, killScope } from "../../core/sessions/judge.ts";
import type { Session } from "../../core/state/session.ts";
import type { Usage } from "../../core/vocabulary.ts";
import type { Exit, GatedChild } from "../../system/gate.ts";
import { endTree, runTree } from "../../system/process-tree.ts";
import { readClock } from "../clock.ts";
import type { Context } from "../context.ts";
import { SessionCheckpoint } from "./checkpoint.ts";
import { setAsideAfter, watchBefore } from "./cli-files.ts";
import { adoptLooseOutput } from "./files.ts";
import { launchSession } from "./launch.ts";
import type { LiveInput } from "./live-input.ts";
import { SessionOutput } from "./output.ts";

const PUMP_MS = 100;
/** A CLI that is giving up by itself still has its cost to print. */
const HOPELESS_GRACE_MS = 1500;
/** A wrapper may read all of stdin before it starts the CLI, so one that has printed nothing by then gets no more. */
const FIRST_RECORD_MS = 10_000;
const NO_EXIT: Exit = { exitCode: null, signal: null };

/** The processes and output of one session, from the spawn until nothing of it runs. */
export class SessionRun {
  readonly #context: Context;
  readonly #session: Session;
  readonly #checkpoint: SessionCheckpoint;
  readonly #asked: Promise<null>;
  #ask: () => void = () => undefined;
  #ending: Ending | null = null;
  #child: GatedChild | undefined;
  #input: LiveInput | null = null;
  #pump: (() => Promise<void>) | null = null;
  #isOver = false;
  heardAwakeMs: number = readClock().awakeMs;
  usage: Usage | undefined;

  constructor(context: Context, session: Session) {
    this.#context = context;
    this.#session = session;
    this.#checkpoint = new SessionCheckpoint(context, session);
    this.#asked = new Promise((resolve) => {
      this.#ask = () => resolve(null);
    });
  }

  release(): void {
    if (this.#ending !== null) return;
    this.#child?.release();
    this.#input?.open();
    this.heardAwakeMs = readClock().awakeMs;
  }

  offerMail(): void {
    if (!this.#isOver && this.#ending === null) this.#input?.offer();
  }

  /** The CLI acknowledges mail before it runs the command that answers it, so the core must hear of them in that order. */
  async heard(): Promise<void> {
    this.heardAwakeMs = readClock().awakeMs;
    if (this.#input?.awaitsAcknowledgement) await this.#pump?.();
  }

  /** The first reason stands. */
  end(ending: Ending): void {
    this.#checkpoint.hurry(ending);
    if (this.#isOver) return;
    this.#ending ??= ending;
    this.#ask();
  }

  async run(): Promise<SessionEnd> {
    // What has gone between sessions, a person has taken back.
    for (const order of await this.#checkOrders(Infinity)) this.#context.log(`taken out of the memory: ${order}`);
    await this.#checkpoint.before();
    const end = await this.#runProcesses();
    const lost = await this.#lostLines();
    const setAside = await setAsideAfter(this.#context, this.#session);
    return { ...end, ...lost, setAside, checkpoint: await this.#checkpoint.after(false) };
  }

  /** For the session of a daemon that died: ends what is left of it, and reads what it wrote. */
  async takeOver(): Promise<SessionEnd> {
    const end = { ...(await this.#takeOverProcesses()), ...(await this.#lostLines()) };
    const setAside = await setAsideAfter(this.#context, this.#session);
    // With no process on record, the agent never got past its gate.
    return { ...end, setAside, checkpoint: this.#session.process && (await this.#checkpoint.after(true)) };
  }

  async #lostLines(): Promise<Pick<SessionEnd, "lostOrders" | "lostPlanLines">> {
    const { startedAt } = this.#session;
    return {
      lostOrders: await this.#checkOrders(startedAt),
      lostPlanLines: await checkPlan(this.#context.chamber.paths, startedAt).catch(() => []),
    };
  }

  /** A memory that can't be read has a notice of its own. */
  #checkOrders(sinceAt: number): Promise<string[]> {
    const { paths, settings } = this.#context.chamber;
    return checkOrders(paths, settings.memoryFile, sinceAt).catch(() => []);
  }

  async #runProcesses(): Promise<SessionEnd> {
    const { resumes } = this.#session;
    if (resumes && !isConversationId(resumes.id)) return { ...unseenEnd(this.#ending), lostConversation: true };
    try {
      watchBefore(this.#context, this.#session);
      const { child, given, instructions, input } = await launchSession(this.#context, this.#session);
      this.#child = child;
      this.#input = input;
      void this.#context.engine.report({
        type: "session.spawned",
        session: this.#session.number,
        process: child.process,
        instructions,
        ...describeGiven(given, this.#context.mask),
      });
      return await this.#supervise(child);
    } catch (error) {
      await endTree(runTree(this.#session.mark, this.#child?.process));
      return { ...unseenEnd(this.#ending), outputTail: messageOf(error) };
    }
  }

  async #takeOverProcesses(): Promise<SessionEnd> {
    this.#ending = "crash";
    await this.#endProcesses(null);
    try {
      if (this.#session.process === null) return unseenEnd("crash");
      adoptLooseOutput(this.#context.chamber.paths, this.#session.number);
      const output = new SessionOutput(this.#context, this.#session, true);
      await output.pump();
      return { ...NO_EXIT, ending: "crash", ...output.finish(null, false), lostConversation: false };
    } catch {
      return unseenEnd("crash");
    }
  }

  async #supervise(child: GatedChild): Promise<SessionEnd> {
    const output = new SessionOutput(this.#context, this.#session, false);
    let pumping = Promise.resolve();
    let waiting = 0;
    let hopelessAwakeMs: number | null = null;
    const read = async (): Promise<void> => {
      const wasHeard = await output.pump();
      const { awakeMs } = readClock();
      for (const one of output.turns?.takeAcknowledgements() ?? []) this.#input?.acknowledged(one);
      const isMute = !output.hasRecords && awakeMs - this.heardAwakeMs > FIRST_RECORD_MS;
      if (output.turns?.hasEnded() || isMute) this.#input?.close();
      hopelessAwakeMs = output.isHopeless ? (hopelessAwakeMs ?? awakeMs) : null;
      if (hopelessAwakeMs !== null && awakeMs - hopelessAwakeMs >= HOPELESS_GRACE_MS) this.end("hopeless");
      if (!wasHeard) return;
      this.heardAwakeMs = awakeMs;
      this.#sawUsage(output.usageSoFar);
      output.markCopied();
    };
    // One at a time. A read that is under way may have begun before what the caller wants to see was written.
    const pump = (): Promise<void> => {
      waiting += 1;
      pumping = pumping
        .then(read)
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

    const ownExit = await Promise.race([child.exited, this.#asked]);
    this.#isOver = true;
    await this.#endProcesses(ownExit);
    const exit = ownExit ?? (await Promise.race([child.exited, delay(1000, NO_EXIT, { ref: false })]));
    clearInterval(timer);
    this.#pump = null;
    await pump();
    this.#input?.close();

    const findings = output.finish(exit.exitCode, !exitsWell(this.#session, exit.exitCode));
    // One that cryo ended, or that got as far as hibernating, had not lost its conversation.
    const mayBeLost = this.#ending === null && !this.#context.chamber.state.session?.hibernate;
    return { ...exit, ending: this.#ending, ...findings, lostConversation: mayBeLost && findings.lostConversation };
  }

  #sawUsage(usage: Usage | null): void {
    if (!usage || isDeepStrictEqual(usage, this.usage)) return;
    this.usage = usage;
    this.#context.engine.reconcileSoon();
  }

  async #endProcesses(ownExit: Exit | null): Promise<void> {
    // The stored session knows by now whether it has hibernated.
    const session = this.#context.chamber.state.session ?? this.#session;
    const scope = killScope(session, this.#ending, ownExit?.exitCode ?? null);
    if (scope === "none") return;
    const tree = {
      ...runTree(session.mark, this.#child?.process ?? session.process),
      ownsGroup: this.#child !== undefined,
    };
    const { engine } = this.#context;
    for (let pids = await endTree(tree, scope); pids.length > 0; pids = await endTree(tree, scope)) {
      await engine.report({ type: "session.survived", session: session.number, pids });
    }
  }
}
