import { messageOf } from "../core/errors.ts";
import type { Effect } from "../core/events.ts";
import { isBusy } from "../core/runs/slots.ts";
import type { State } from "../core/state/state.ts";
import { markedIn, sessionsOf } from "../core/state/state.ts";
import { MINUTE_MS } from "../core/time/duration.ts";
import type { Engine } from "./engine.ts";
import type { Part, Reconciled } from "./part.ts";
export type Mode = "daemon" | "tick";

/**
 * `stopped` is by a signal, `dismissed` by a request, and `upgraded` for a new version, and `asleep` by `idle_exit`.
 * A tick ends `idle` with nothing more due, or `stuck` on a fault.
 */
export type ExitReason = "stopped" | "dismissed" | "complete" | "idle" | "stuck" | "upgraded" | "asleep";

/** How long undelivered messages may keep a daemon that has nothing else to do. A tick leaves them to the next one. */
const DRAIN_MS: Record<Mode, number> = { daemon: 10 * MINUTE_MS, tick: 20_000 };

interface Listener {
  listen(): Promise<void>;
  stopListening(): void;
}

/** When the daemon ends, and in what order it lets go. It is the engine's last part. */
export class Lifetime implements Part {
  readonly over: Promise<ExitReason>;
  readonly #engine: Engine;
  readonly #mode: Mode;
  readonly #server: Listener;
  #end: (reason: ExitReason) => void = () => undefined;
  #drainSinceAt: number | null = null;
  stopping: ExitReason | null = null;
  /** It has stopped listening, and reconciles once more before it goes. */
  isLeaving = false;

  constructor(engine: Engine, mode: Mode, server: Listener) {
    this.#engine = engine;
    this.#mode = mode;
    this.#server = server;
    this.over = new Promise((resolve) => {
      this.#end = resolve;
    });
  }

  stop(reason: ExitReason): void {
    // A person's stop counts even while the daemon is making way for a new version, or going to sleep.
    if (this.stopping && this.stopping !== "upgraded" && this.stopping !== "asleep") return;
    this.stopping = reason;
    void this.#engine.report({ type: "daemon.stopping" });
  }

  perform({ type }: Effect): void {
    if (type === "exit") this.stop("dismissed");
  }

  sync(reconciled: Reconciled | null): void {
    if (this.stopping) this.#exitOnceQuiet(this.stopping);
    else if (this.#mode === "tick" && this.#isStuck()) this.stop("stuck");
    else if (reconciled) this.#leaveIfDone(this.#reasonToLeave(reconciled));
  }

  #isStuck(): boolean {
    return this.#engine.fault !== null || hasSurvivors(this.#engine.store.disk.state());
  }

  #reasonToLeave({ decision: { effects, state }, world: { mail, backlog } }: Reconciled): ExitReason | null {
    if (this.#engine.parts.some((part) => part.isChecking?.())) return null;
    if (effects.some(({ type }) => type === "finish")) return "complete";
    const isIdle =
      !isBusy(state) &&
      state.checks.length === 0 &&
      mail.settlesAt === null &&
      !backlog?.settlesAt &&
      state.jobs.every(({ process }) => process !== null);
    return this.#mode === "tick" && isIdle ? "idle" : null;
  }

  #leaveIfDone(reason: ExitReason | null): void {
    const { now } = this.#engine.time.read();
    const wasLeaving = this.isLeaving;
    this.isLeaving = false;
    this.#drainSinceAt = reason ? Math.min(this.#drainSinceAt ?? now, now) : null;
    const isDrained =
      this.#engine.parts.every((part) => part.isDrained?.() ?? true) ||
      now - (this.#drainSinceAt ?? now) > DRAIN_MS[this.#mode];
    if (reason && isDrained && wasLeaving) {
      this.stop(reason);
    } else if (reason && isDrained) {
      // From here on a sender is told that no daemon runs. One more reconcile finds the mail of any who was told otherwise.
      this.#server.stopListening();
      this.isLeaving = true;
      this.#engine.reconcileSoon();
    } else if (wasLeaving) {
      void this.#server.listen();
    }
  }

  #exitOnceQuiet(reason: ExitReason): void {
    const engine = this.#engine;
    const state = engine.store.disk.state();
    // A session whose end can't be saved, or whose processes can't be ended, is left for the next daemon to find.
    const isWorking = engine.fault
      ? engine.parts.some((part) => part.hasProcesses?.())
      : markedIn(state, "without jobs").length > 0 || state.undoing;
    if (isWorking && !hasSurvivors(state)) return;
    try {
      engine.dispatch({ type: "daemon.stopped" });
      engine.log(reason === "asleep" ? "exited to sleep with no process" : "exited cleanly");
    } catch (error) {
      engine.log(`exited without saving: ${messageOf(error)}`);
    }
    engine.close();
    this.#end(reason);
  }
}

function hasSurvivors(state: State): boolean {
  return sessionsOf(state).some(({ survivors }) => survivors.length > 0);
}
