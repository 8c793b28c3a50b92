import { clip, oneLine } from "./text.ts";
import { formatDuration } from "./time/duration.ts";
import type { Progress, Todo } from "./vocabulary.ts";
import { type HistoryRecord, isTaskLoop, type TaskStatus } from "./vocabulary.ts";

/** Whose work it is, as in "main", "digest" or "task t3". That a task works as a loop is nothing that a person needs to know. */
export function ownerOf({ loop, task, stage }: { loop: string; task?: string | null; stage?: string | null }): string {
  return isTaskLoop(loop) ? `task ${task ?? loop.slice("task.".length)}${stage === "review" ? " (review)" : ""}` : loop;
}

/** "loop digest" or "task t3". */
export function loopOrTask(loop: string): string {
  return isTaskLoop(loop) ? ownerOf({ loop }) : `loop ${loop}`;
}

/** The same, to begin a sentence. */
export function titleOfLoop(loop: string): string {
  return loopOrTask(loop).replace(/^./, (first) => first.toUpperCase());
}

/** In the order in which a person wants to know of them. */
export const TASK_HEADINGS: [status: TaskStatus, heading: string][] = [
  ["needs_you", "Needs you"],
  ["working", "Working"],
  ["waiting", "Waiting"],
  ["queued", "Queued"],
  ["done", "Done"],
  ["dropped", "Dropped"],
];

/** Such as "1 needs you, 2 working, 5 done". It is empty if there are none. */
export function describeCounts(counts: Record<TaskStatus, number>): string {
  return TASK_HEADINGS.flatMap(([status, heading]) => {
    const count = counts[status];
    return count > 0 ? `${count} ${status === "needs_you" && count > 1 ? "need you" : heading.toLowerCase()}` : [];
  }).join(", ");
}

const CANCELLED: Record<NonNullable<HistoryRecord["cancelled_by"]>, string> = {
  stop: "the daemon was stopped",
  abort: "a person aborted it",
  dismiss: "a person ended it",
  interrupt: "a new message interrupted it",
  lost_conversation: "its conversation could not be resumed",
};

/** How a session ended and why, and whether its work still stands. */
export function outcomeOf(
  record: Pick<HistoryRecord, "cause" | "cancelled_by" | "undone"> & { outcome: string | null },
): string {
  const { outcome, cause, cancelled_by, undone } = record;
  const why = cause ?? (cancelled_by && CANCELLED[cancelled_by]);
  return `${outcome ?? "running"}${why ? ` (${why})` : ""}${undone ? ", since undone" : ""}`;
}

/** What has become of a failure, in place of advice that is out of date. */
export function sinceFailure({ went_well }: { went_well: number | null }): string | null {
  return went_well === null ? null : `Since then, session ${went_well} went well.`;
}

export function durationOf({ started_at, ended_at }: Pick<HistoryRecord, "started_at" | "ended_at">): string {
  return formatDuration(Date.parse(ended_at) - Date.parse(started_at));
}
/** What follows a todo's text in a list. */
export function timesOf({ at, every, cron, say }: Todo): string {
  const facts = [at && `at ${at}`, every && `every ${every}`, cron && `cron ${cron}`, say && "posted with no session"];
  return facts.some(Boolean) ? ` (${clip(oneLine(facts.filter(Boolean).join(", ")), 120)})` : "";
}

export function progressLine({ text, done, of }: Progress): string {
  return [of !== null && `${done} of ${of}`, text].filter(Boolean).join(": ");
}
