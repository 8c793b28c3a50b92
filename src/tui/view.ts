import type { ReactNode } from "react";
import type { Status } from "../protocol/status.ts";
import type { Size } from "./terminal.ts";
import type { Editor } from "./widgets/editor.ts";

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
