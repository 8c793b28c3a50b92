import type { LoopSpec } from "../settings.ts";
import type { Check, Run } from "../state/run.ts";
import type { State } from "../state/state.ts";
import { runOf } from "../state/state.ts";
import type { View } from "../transaction.ts";

// Who may work at the same time: each working folder has a lock, and the chamber has so many slots.

/** The chamber's own folder. Any other working folder goes by its worktree's name. */
export const CHAMBER = "";

export function folderOf(run: Run | undefined): string {
  return run?.branchNumber == null ? CHAMBER : `${run.loop}-${run.branchNumber}`;
}

/** These have their folder to themselves, as a session does. The others run beside sessions. */
export function takesFolder({ kind }: Pick<Check, "kind">): boolean {
  return kind === "prepare" || kind === "validate" || kind === "publish";
}

/** The sessions and checks that hold a folder and a slot. */
export function workers({ runs, checks }: State): { loop: string; folder: string }[] {
  const inSession = runs.filter(({ session }) => session).map((run) => ({ loop: run.loop, folder: folderOf(run) }));
  return [...inSession, ...checks.filter(takesFolder)];
}

export function freeSlots({ state, settings }: View): number {
  return state.undoing ? 0 : Math.max(0, settings.slots - workers(state).length);
}

/** Whether the loop's next stage has a slot, and its folder to itself. */
export function hasRoom(view: View, { name, worktree }: Pick<LoopSpec, "name" | "worktree">): boolean {
  const run = runOf(view.state, name);
  // A worktree that has yet to be made is nobody's.
  const isNew =
    worktree && folderOf(run) === CHAMBER && (run?.lastSession ?? null) === null && run?.stage !== "session";
  const isInTheWay = ({ loop, folder }: { loop: string; folder: string }): boolean =>
    loop === name || (!isNew && folder === folderOf(run));
  return freeSlots(view) > 0 && !workers(view.state).some(isInTheWay);
}

/** Something is at work in some folder, or has yet to be written down. */
export function isBusy(state: State): boolean {
  return state.undoing || workers(state).length > 0 || state.pending.length > 0;
}

/** The loop's session or one of its run's commands is running, or only needs starting. */
export function isWorking(state: State, loop: string): boolean {
  const run = runOf(state, loop);
  return Boolean(run?.session) || hasStageCheck(state, loop) || (run !== undefined && isAfterSession(run));
}

export function hasStageCheck({ checks }: State, loop: string): boolean {
  return checks.some((check) => check.loop === loop && check.kind !== "fetch" && check.kind !== "until");
}

export function isAfterSession({ stage }: Run): boolean {
  return stage === "validate" || stage === "publish" || stage === "cleanup";
}
