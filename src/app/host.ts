import type { Event } from "../core/events.ts";
import type { Sleep } from "../protocol/sleep.ts";
import type { Chamber } from "./chamber.ts";
/** Why a daemon can't go on: a write that fails, or a mistake of cryo's own. */
export interface Fault {
  kind: "disk" | "bug";
  message: string;
}

/** Where a request is handled: in the daemon, or in the calling process when there is none. */
export interface Host {
  chamber: Chamber;
  isDaemon: boolean;
  /** Set in a process that reads for a daemon that sleeps with no process. */
  sleep?: Sleep;
  /** Why a daemon with `idle_exit` stays. */
  residentFor?(): string | null;
  /** Puts an event through the core, saves the result, and returns the core's answer. */
  dispatch(event: Event): string;
  /** For a fact, which can't be refused: the daemon tries again until it is saved. */
  report(event: Event): Promise<void>;
  fault(): Fault | null;
  /** Hides secrets. With no daemon, those that a start from this shell would have. */
  mask(text: string): string;
  /** A request from the agent shows that it is alive, as output does. Resolves once what it did before is known. */
  heard(session: number | null): Promise<void>;
}

/** Whether a daemon serves the chamber, or will be started for whatever needs it. */
export function isServed({ isDaemon, sleep }: Host): boolean {
  return isDaemon || sleep !== undefined;
}

/** The calling process as a host. Without `dispatch` it only reads. */
export function localHost(chamber: Chamber, dispatch: Host["dispatch"] = refuseChange): Host {
  return {
    chamber,
    isDaemon: false,
    dispatch,
    report: async (event) => void dispatch(event),
    fault: () => null,
    mask: (text) => chamber.secrets.mask(text),
    heard: async () => undefined,
  };
}

function refuseChange(): never {
  throw new Error("This request changes state, so its entry in the table must say that it needs to own the chamber.");
}
