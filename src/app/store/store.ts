import type { Clock, Event } from "../../core/events.ts";
import type { Settings } from "../../core/settings.ts";
import type { Shared } from "../../core/shared.ts";
import type { Pending, State } from "../../core/state/state.ts";
import { type Decision, step } from "../../core/step.ts";
/** What the store needs of a chamber's folder. The simulation has one in memory. */
export interface Disk {
  state(): State;
  settings(): Settings;
  shared?(): Shared;
  /** Durably, and whole or not at all. */
  save(state: State): void;
  /** Safe to repeat. Returns the file's name if it wrote a message. */
  write(pending: Pending): string | null;
  /** Never fails. Returns the lines as they were written, with secrets masked. */
  log(lines: string[]): string[];
}

/** The one way in which state changes. Only the chamber's owner may have one. */
export class Store {
  readonly disk: Disk;

  constructor(disk: Disk) {
    this.disk = disk;
  }

  decide(event: Event, clock: Clock): Decision {
    return step(this.disk.state(), event, this.disk.settings(), clock, this.disk.shared?.());
  }

  /** Saves a decision, then logs it. If the save fails, the old state stands. Returns whether the state changed. */
  commit({ state, effects }: Decision): boolean {
    const changed = JSON.stringify(state) !== JSON.stringify(this.disk.state());
    if (changed) this.disk.save(state);
    const logs = effects.filter((effect) => effect.type === "log");
    const lines = this.disk.log(logs.map(({ line }) => line));
    for (const [index, effect] of logs.entries()) effect.line = lines[index] ?? "";
    return changed;
  }

  /** Does the pending writes in order, and stops at the first that fails. */
  flush(clock: Clock, written: (pending: Pending, name: string | null) => void = () => undefined): void {
    const ids: string[] = [];
    try {
      for (const pending of this.disk.state().pending) {
        written(pending, this.disk.write(pending));
        ids.push(pending.id);
      }
    } finally {
      if (ids.length > 0) this.commit(this.decide({ type: "written", ids }, clock));
    }
  }
}
