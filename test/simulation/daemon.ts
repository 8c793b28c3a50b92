import { decodeState, encodeState } from "../../src/chamber/state/codec.ts";
import { CryoError } from "../../src/core/errors.ts";
import { Lifetime } from "../../src/daemon/lifetime.ts";
import { Children } from "./children.ts";
import { DaemonTime } from "./daemon-time.ts";
import { daemonStarted } from "./events.ts";
import { watchStore } from "./watch-store.ts";

const REFUSED = "The disk is full, or the daemon is dead.";

/**
 * The real engine, store and lifetime, put together as `src/daemon/daemon.ts` does it, on a fake clock and disk.
 * It can die before any write or effect. The engine catches errors, so a dead one is cut off from everything instead.
 */
export class Daemon {
  isAlive = true;
  isListening = false;
  /** The last line of the log is written. `lifetime.over` would say so too, but the simulation never awaits. */
  #hasExited = false;
  #sim;
  #onSaved = new WeakMap();

  constructor(sim, mode) {
    this.#sim = sim;
    this.mode = mode;
    sim.disk.state = decodeState("timer.json", encodeState(sim.disk.state, sim.settings.zone));
    this.time = new DaemonTime(sim, this);
    this.children = new Children(sim, this);
    const store = new sim.code.Store(this.#disk());
    watchStore(sim, this, store, (event) => this.#onSaved.get(event)?.());
    this.engine = new sim.code.Engine(store, this.time, () => this.#observe());
    this.lifetime = new Lifetime(this.engine, mode, this.#server());
    this.engine.parts.push(this.#processes(), this.lifetime, { sync: (reconciled) => this.#reconciled(reconciled) });
  }

  start() {
    this.isListening = true;
    if (!this.request(daemonStarted(`d${this.#sim.serial++}`, this.mode))) this.#end(null);
  }

  /** Returns whether it was accepted. `saved` is called once it is on disk, even if the answer never comes. */
  request(event, saved = () => undefined) {
    if (!this.isAlive || !this.isListening) return false;
    this.#onSaved.set(event, saved);
    try {
      this.engine.dispatch(event);
      return true;
    } catch (error) {
      if (error instanceof CryoError || error.message === REFUSED) return false;
      throw error;
    }
  }

  report(event) {
    void this.engine.report(event);
  }

  kill() {
    if (!this.isAlive) return;
    this.#sim.noteFault("kills");
    this.#end(null);
  }

  #end(reason) {
    if (!this.isAlive) return;
    this.isAlive = false;
    this.engine.close();
    this.#sim.daemonEnded(reason);
  }

  #observe() {
    if (this.lifetime.stopping) return null;
    return { ...this.#sim.disk.world(), agents: this.children.agents, oneRound: this.mode === "tick" };
  }

  #reconciled(reconciled) {
    const { engine, lifetime, time } = this;
    if (!this.isAlive) return;
    if (engine.fault && engine.fault.message !== REFUSED) this.#sim.fail(new Error(engine.fault.message));
    if (this.#hasExited) return this.#end(lifetime.stopping);
    if (!reconciled || engine.fault || !time.isIdle) return;
    this.#sim.tell("rested", { state: this.#sim.disk.state, world: reconciled.world, timerAt: time.wakesAt });
  }

  #processes() {
    return {
      perform: (effect) => {
        if (effect.type === "log" || !this.#survives()) return;
        this.#sim.note(`< ${effect.type}`);
        this.#sim.tell("performed", effect);
        this.children.perform(effect);
      },
      changed: () => this.children.changed(),
      hasProcesses: () => this.children.hasProcesses,
    };
  }

  #server() {
    return {
      listen: () => Object.assign(this, { isListening: true }),
      stopListening: () => {
        // The worst moment for mail: after the daemon has found none, and while its sender is still told that one runs.
        if (this.isAlive && !this.#sim.isCalm && this.#sim.random.chance(0.1)) this.#sim.disk.inbox.deliver();
        this.isListening = false;
      },
    };
  }

  #disk() {
    const sim = this.#sim;
    const { disk } = sim;
    return {
      state: () => disk.state,
      settings: () => sim.settings,
      shared: () => sim.neighbour.shared(),
      save: (state) => {
        this.#beforeWrite();
        disk.state = state;
      },
      write: (pending) => {
        this.#beforeWrite();
        return disk.write(pending);
      },
      log: (lines) => {
        for (const line of this.isAlive ? lines : []) {
          sim.note(line);
          if (line.startsWith("Daemon: error: ")) sim.fail(new Error(`A part threw. ${line}`));
          if (line.startsWith("Daemon: exited ")) this.#hasExited = true;
        }
        return lines;
      },
    };
  }

  #beforeWrite() {
    if (this.#survives() && this.#sim.faultStrikes()) this.#sim.fillDisk();
    if (!this.isAlive || this.#sim.disk.isFull) throw new Error(REFUSED);
  }

  #survives() {
    if (this.isAlive && this.#sim.faultStrikes()) this.kill();
    return this.isAlive;
  }
}
