import type { Fault } from "../app/host.ts";
import { Outrun } from "../app/shared.ts";
import type { Store } from "../app/store/store.ts";
import { Bug, CryoError, messageOf } from "../core/errors.ts";
import type { Clock, Effect, Event, World } from "../core/events.ts";
import type { Decision } from "../core/step.ts";
import { escapeLine } from "../core/text.ts";
import type { Part, Reconciled } from "./part.ts";

/** Timers stand still in a suspend and know nothing of a clock jump. This leaves room to settle mail within 30 s. */
const LONGEST_SLEEP_MS = 25_000;
const RETRY_WRITE_MS = 1000;
const OUTRUN_MS = 100;
/** A full disk must not let a process run on past its time. */
const NEED_NO_SAVE: Effect["type"][] = ["session.end", "check.kill", "exit"];

/** The clock and its timers. The simulation has its own. */
export interface Time {
  read(): Clock;
  /** Runs `action` once the present event is over, and before any other. */
  defer(action: () => void): void;
  /** Returns a way to cancel. With no delay, it still lets waiting input go first. */
  after(delayMs: number, action: () => void): () => void;
}

/** Something that has happened, and is not saved yet. */
interface Fact {
  event: Event;
  saved(): void;
}

/** Feeds the core one event at a time, saves what it decides, and only then lets the parts act. */
export class Engine {
  readonly parts: Part[] = [];
  readonly store: Store;
  readonly time: Time;
  readonly #observe: (now: number) => World | null;
  readonly #backlog: Fact[] = [];
  /** Facts on which a rule has thrown. Each reconcile tries them again, and they hold up no other. */
  #setAside: Fact[] = [];
  #cancelSleep: (() => void) | undefined;
  #cancelSoon: (() => void) | undefined;
  #isClosed = false;
  #diskFault: string | null = null;
  #bug: string | null = null;

  /** `observe` gives null while nothing may start. */
  constructor(store: Store, time: Time, observe: (now: number) => World | null) {
    this.store = store;
    this.time = time;
    this.#observe = observe;
  }

  get fault(): Fault | null {
    if (this.#diskFault !== null) return { kind: "disk", message: this.#diskFault };
    return this.#bug === null ? null : { kind: "bug", message: this.#bug };
  }

  /** For a request. It throws if the core refuses or the disk does, and then nothing has changed. */
  dispatch(event: Event): string {
    // A stop needs no save, so facts that wait for a full disk don't hold it up.
    if (event.type === "stop") this.#attempt(() => this.#drainBacklog());
    else this.#drainBacklog();
    const { answer } = this.#apply(event);
    this.#attempt(() => this.#flush());
    this.reconcileSoon();
    return answer;
  }

  /** For something that has happened, and so can't be refused. Resolves once it is saved, however long that takes. */
  report(event: Event): Promise<void> {
    return new Promise((saved) => {
      this.#backlog.push({ event, saved });
      // Not at once: a part may report from inside an effect, and one event ends before the next begins.
      this.time.defer(() => {
        this.#attempt(() => this.#drainBacklog());
        this.reconcileSoon();
      });
    });
  }

  /** Any number of hints come to one reconcile. */
  reconcileSoon(): void {
    if (!this.#isClosed) this.#cancelSoon ??= this.time.after(0, () => this.#reconcile());
  }

  /** A line in the log about the shell's own affairs. */
  log(text: string): void {
    for (const line of this.store.disk.log([escapeLine(`Daemon: ${text}`)])) this.#perform({ type: "log", line });
  }

  close(): void {
    this.#isClosed = true;
    this.#cancelSleep?.();
    this.#cancelSoon?.();
  }

  #reconcile(): void {
    this.#cancelSoon = undefined;
    this.#backlog.unshift(...this.#setAside.splice(0));
    const isWritable = this.#attempt(() => {
      this.#drainBacklog();
      this.#flush();
    });
    let reconciled = null as Reconciled | null;
    const isDecided = this.#attempt(() => {
      // One moment serves both, or a session could start for mail that was still settling when it was looked at.
      const clock = this.time.read();
      const world = this.#observe(clock.now);
      if (world) reconciled = { world, decision: this.#apply({ type: "reconcile", world }, clock) };
    });
    if (isWritable && isDecided) this.#setDiskFault(null);
    if (isDecided && this.#setAside.length === 0) this.#bug = null;
    this.#sleep(reconciled?.decision.timerAt ?? null);
    if (isWritable && this.#diskFault === null && this.store.disk.state().pending.length > 0) this.reconcileSoon();
    this.#tell((part) => part.sync?.(reconciled));
  }

  #apply(event: Event, clock: Clock = this.time.read()): Decision {
    const decision = this.store.decide(event, clock);
    let hasChanged: boolean;
    try {
      hasChanged = this.store.commit(decision);
    } catch (error) {
      for (const effect of decision.effects) if (NEED_NO_SAVE.includes(effect.type)) this.#perform(effect);
      throw error;
    }
    for (const effect of decision.effects) this.#perform(effect);
    if (hasChanged) this.#tell((part) => part.changed?.());
    return decision;
  }

  #flush(): void {
    this.store.flush(this.time.read(), (pending, name) => this.#tell((part) => part.written?.(pending, name)));
  }

  #drainBacklog(): void {
    for (let fact = this.#backlog[0]; fact && !this.#isClosed; fact = this.#backlog[0]) {
      try {
        this.#apply(fact.event);
        fact.saved();
      } catch (error) {
        if (!(error instanceof Bug || error instanceof CryoError)) throw error;
        this.#setAside.push(fact);
        this.#meetBug(error instanceof Bug ? error : new Bug(fact.event.type, error));
      }
      this.#backlog.shift();
    }
  }

  #perform(effect: Effect): void {
    this.#tell((part) => part.perform?.(effect));
  }

  /** One part's mistake must not stop the schedule. */
  #tell(action: (part: Part) => void): void {
    for (const part of this.parts) {
      try {
        action(part);
      } catch (error) {
        this.store.disk.log([escapeLine(`Daemon: error: ${messageOf(error)}`)]);
      }
    }
  }

  #attempt(action: () => void): boolean {
    try {
      action();
      return true;
    } catch (error) {
      // Both may have withdrawn, and must not meet again.
      if (error instanceof Outrun) this.time.after(1 + Math.random() * OUTRUN_MS, () => this.reconcileSoon());
      else if (error instanceof Bug) this.#meetBug(error);
      else this.#setDiskFault(messageOf(error));
      return false;
    }
  }

  #meetBug({ message, cause }: Bug): void {
    if (this.#bug !== null) return;
    this.#bug = message;
    this.log(`${message}\n${cause instanceof Error ? cause.stack : ""}`);
    void this.report({ type: "daemon.bug", message });
  }

  #setDiskFault(fault: string | null): void {
    const isNews = (this.#diskFault === null) !== (fault === null);
    this.#diskFault = fault;
    if (!isNews) return;
    this.log(fault ? `can't write, and will keep trying: ${fault}` : "writing works again");
    // The outbox is on the same disk, so the desktop is all that is left.
    if (fault && this.store.disk.settings().fallbackAlert === "notify") {
      this.#perform({ type: "desktop", title: "cryo can't write its files", text: fault });
    }
  }

  #sleep(untilAt: number | null): void {
    const wantedMs = untilAt === null ? LONGEST_SLEEP_MS : untilAt - this.time.read().now;
    // The kernel may let a long sleep overrun by a thousandth, so aim early and then sleep the rest.
    const aimMs = wantedMs > 2000 ? wantedMs * 0.995 : wantedMs;
    const sleepMs = Math.max(1, Math.min(aimMs, this.#diskFault === null ? LONGEST_SLEEP_MS : RETRY_WRITE_MS));
    this.#cancelSleep?.();
    if (!this.#isClosed) this.#cancelSleep = this.time.after(sleepMs, () => this.reconcileSoon());
  }
}
