import { formatDuration, MINUTE_MS } from "../../core/time/duration.ts";
import type { Status } from "../../protocol/status.ts";

export const OVERDUE_MS = 5 * MINUTE_MS;

export interface HealthReport {
  healthy: boolean;
  problems: Problem[];
}

export interface Problem {
  /** `frozen` and `unreadable` are for a chamber that gives no status at all. */
  kind: "dead" | "overdue" | "tripped" | "disk" | "bug" | "process" | "frozen" | "unreadable";
  /** What is the matter, and what to do about it. */
  text: string;
}

/** Whether the chamber will go on by itself. A pause, a backoff or a limit is a wait that was asked for, and so is healthy. */
export function checkHealth(status: Status, graceMs: number = OVERDUE_MS): HealthReport {
  const problems: Problem[] = [
    ...dead(status),
    ...overdue(status, graceMs),
    ...status.attention.flatMap(({ kind, text }) =>
      kind === "tripped" || kind === "disk" || kind === "bug" || kind === "process" ? { kind, text } : [],
    ),
  ];
  return { healthy: problems.length === 0, problems };
}

/** Between two ticks nothing runs, and that is as it should be. */
function dead({ running, phase, last_tick, reason }: Status): Problem[] {
  return running || phase === "complete" || last_tick !== null ? [] : [{ kind: "dead", text: reason }];
}

function overdue({ now, next_run, phase, running, last_tick }: Status, graceMs: number): Problem[] {
  const lateMs = next_run === null || phase === "running" ? 0 : Date.parse(now) - Date.parse(next_run);
  if (lateMs <= graceMs) return [];
  const advice =
    last_tick === null
      ? `Run \`cryo ${running ? "doctor" : "start"}\`.`
      : `The last \`cryo tick\` was at ${last_tick}. Check whatever runs it.`;
  return [{ kind: "overdue", text: `A session has been due for ${formatDuration(lateMs)}. ${advice}` }];
}
