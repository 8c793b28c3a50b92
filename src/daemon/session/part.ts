import { rotateLogs } from "../../chamber/logs.ts";
import type { Effect, LiveAgent, SessionEnd } from "../../core/events.ts";
import type { Session } from "../../core/state/run.ts";
import { currentSession, findSession } from "../../core/state/state.ts";
import type { Context } from "../context.ts";
import type { Part } from "../part.ts";
import { removeOutput, sessionFiles } from "./files.ts";
import { LiveSession } from "./session.ts";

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
    if (!currentSession(this.#context.chamber.state)) rotateLogs(this.#context.chamber.paths);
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
