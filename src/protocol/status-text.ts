import type { LoopInfo } from "./loops.ts";
import type { Status } from "./status.ts";

/** The phase, with a cancel told from a stop, and a pause of `main` from a pause of everything. */
export function phaseOf({ phase, paused, cancelled, main_status, loops }: Status): string {
  if (cancelled) return "cancelled";
  if (phase === "running" && paused) return "running, then paused";
  if (phase !== "paused" || paused) return phase;
  const held = main_status === "tripped" ? "tripped" : "paused";
  return loops.length > 0 ? `main ${held}` : held;
}

/** A trip or a pause that the loop's `status` doesn't show, because a run is going on or is queued. */
export function hiddenHold({ status, paused, tripped }: LoopInfo): "tripped" | "paused" | null {
  const hold = tripped ? "tripped" : paused ? "paused" : null;
  return hold === status ? null : hold;
}

/** Whether the reason tells of the limit already. */
export function tellsOfLimit({ outlook }: Status): boolean {
  return outlook.some(({ kind }) => kind === "limit");
}

export function nameOf({ name, dir }: Status): string {
  return name ?? (dir.split("/").at(-1) || dir);
}
