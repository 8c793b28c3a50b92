import type { Paths } from "../../chamber/paths.ts";

export interface Finding {
  /** Only a `fault` makes `cryo doctor` exit 1. */
  level: "ok" | "note" | "warning" | "fault";
  /** What was found, and what to do about it. */
  text: string;
  /** What `--fix` does. It returns what it did. */
  repair?: Repair;
}

export type Repair = () => string | Promise<string>;

/** Looks and changes nothing. Finding nothing means that all is well. */
export type Check = (paths: Paths) => Finding[] | Promise<Finding[]>;

export function fault(text: string, repair?: Repair): Finding {
  return { level: "fault", text, repair };
}

export function warning(text: string, repair?: Repair): Finding {
  return { level: "warning", text, repair };
}

export function note(text: string): Finding {
  return { level: "note", text };
}

export function ok(text: string): Finding {
  return { level: "ok", text };
}
