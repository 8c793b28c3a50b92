import type { Effect, World } from "../core/events.ts";
import type { Pending } from "../core/state/state.ts";
import type { Decision } from "../core/step.ts";
/** One job of the shell. A part decides nothing: it carries out effects, and reports what it sees. */
export interface Part {
  /** Offered every effect, once the state that calls for it is saved, and takes its own. */
  perform?(effect: Effect): void;
  /** After the state has changed. */
  changed?(): void;
  /** After a pending write is on disk, with the file's name if it was a message. */
  written?(pending: Pending, name: string | null): void;
  /**
   * After each reconcile, so at least every 25 s: the place to match watchers to the state and the settings.
   * `reconciled` is null when nothing could be decided.
   */
  sync?(reconciled: Reconciled | null): void;
  /** Awaited before the end of a loop's session or check is reported, so that what it did is seen first. */
  catchUp?(loop: string): Promise<void>;
  /** True while it is finding out something that could make work due. The daemon does not leave by itself meanwhile. */
  isChecking?(): boolean;
  /** True while it is finding out something that could call off the work that is due. Nothing is decided meanwhile. */
  holdsBack?(): boolean;
  /** True while a session's processes run, even if the state can't be told of their end. */
  hasProcesses?(): boolean;
  /** False while it has work that a finished chamber should wait for. */
  isDrained?(): boolean;
  /** True during housekeeping that an idle daemon should finish before it sleeps. */
  isTidying?(): boolean;
  close?(): void | Promise<void>;
}

export interface Reconciled {
  decision: Decision;
  world: World;
}
