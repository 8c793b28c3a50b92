import type { ReactNode } from "react";
import type { Status } from "../protocol/status.ts";
import { STEADY_MS } from "../protocol/views.ts";
import type { Editor } from "./editor.ts";
import type { Size } from "./terminal.ts";

/** Keys, and how the footer names them. One list serves both, so that what is shown is what works. */
export interface Control {
  keys: Record<string, () => void>;
  hint: string;
  label: string;
  /** Set if it changes something: what it does, and to what. See `Presses`. */
  meaning?: string;
}

/** Whatever fills the middle of the screen. */
export interface Pane {
  render(status: Status, size: Size): ReactNode;
  controls(status: Status): Control[];
  /** Gets whatever is typed that is no control. */
  editor?: Editor;
}

export interface View extends Pane {
  title: string;
  /** For a narrow terminal. */
  shortTitle: string;
  /** Whether it has a tab in this chamber. By default it has. */
  isShown?(status: Status): boolean;
  /** How many things in it wait on the user. */
  waiting?(status: Status): number;
}

export function control(key: string, label: string, run: () => void): Control {
  const hint = key
    .replace(/^ctrl\+(.)$/, (_all, letter: string) => `^${letter.toUpperCase()}`)
    .replace("escape", "esc");
  return { keys: { [key]: run }, hint, label };
}

/** A control that changes `subject`. */
export function action(key: string, label: string, subject: string | number, run: () => void): Control {
  return { ...control(key, label, run), meaning: `${key} ${label} ${subject}` };
}

/**
 * Keeps a key from changing what the person has not seen. Keys may be typed ahead, since whoever moves the pointer knows
 * where it goes. What changes by itself must first stay on the screen for a while.
 */
export class Presses {
  readonly #controls: () => Control[];
  /** Each meaning that is on offer, and since when. */
  #sinceMs = new Map<string, number>();
  /** The latest key, if it was for an action. Pressed twice, it would reach whatever took that action's place. */
  #acted: { key: string; atMs: number } | null = null;

  constructor(controls: () => Control[]) {
    this.#controls = controls;
  }

  /** Call it for every frame. */
  look(newSinceMs: number = nowMs()): void {
    const meanings = this.#controls().flatMap(({ meaning }) => meaning ?? []);
    this.#sinceMs = new Map(meanings.map((meaning) => [meaning, this.#sinceMs.get(meaning) ?? newSinceMs]));
  }

  /** Calls `run` with the key's control, if it has one. Returns why it did not. */
  press(key: string, run: (control: Control | undefined) => void): string | null {
    this.look();
    const control = this.#controls().find(({ keys }) => Object.hasOwn(keys, key));
    const isRepeat = this.#acted?.key === key && nowMs() - this.#acted.atMs < STEADY_MS;
    const isNew = nowMs() - (this.#sinceMs.get(control?.meaning ?? "") ?? -Infinity) < STEADY_MS;
    this.#acted = isRepeat || control?.meaning ? { key, atMs: nowMs() } : null;
    if (isRepeat) return "The key came twice, and the second did nothing.";
    if (isNew) return "What that key does had just changed, so nothing was done. Look, and press it again.";
    run(control);
    this.look(-Infinity);
    return null;
  }
}

function nowMs(): number {
  return Number(process.hrtime.bigint() / 1_000_000n);
}
