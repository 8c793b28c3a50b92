import type { Config } from "../chamber/settings/config.ts";
import type { Event } from "../core/events.ts";
import type { Chamber } from "./chamber.ts";

/** Where a request is handled: in the daemon, or in the calling process when there is none. */
export interface Host {
  chamber: Chamber;
  /** Puts an event through the core, saves the result, and returns the core's answer. */
  dispatch(event: Event): string;
  daemon: DaemonControls | null;
}

export interface DaemonControls {
  /** Why the daemon can't write to the folder, while it can't. */
  fault(): string | null;
  mask(text: string): string;
  /** A request from the agent shows that it is alive, as output does. */
  heard(): void;
  /** Takes new settings into use. They have been checked and kept already. */
  adopt(config: Config): void;
  stop(): void;
}

/** A host that only reads. */
export function readingHost(chamber: Chamber): Host {
  const dispatch = (): never => {
    throw new Error("This request changes state, so its entry in the table must say that it needs to own the chamber.");
  };
  return { chamber, dispatch, daemon: null };
}
