import type { LoopSpec } from "../settings.ts";
import type { Check, Run, Stage } from "../state/run.ts";
import type { State } from "../state/state.ts";
import { runOf } from "../state/state.ts";
import type { View } from "../transaction.ts";
import { isTaskLoop } from "../vocabulary.ts";

// Who may work at the same time: each working folder has a lock, and the chamber has so many slots.

/** The chamber's own folder. Any other working folder goes by its worktree's name. */
export const CHAMBER = "";

export function folderOf(run: Run | undefined): string {
  if (run && isTaskLoop(run.loop)) return run.loop;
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

/** Tasks have slots of their own, so that mail never waits for them. Without a loop, those of both kinds count. */
export function freeSlots({ state, settings }: View, loop?: string): number {
  const freeOf = (ofTasks: boolean, slots: number): number =>
    state.undoing || (loop !== undefined && isTaskLoop(loop) !== ofTasks)
      ? 0
      : Math.max(0, slots - workers(state).filter((worker) => isTaskLoop(worker.loop) === ofTasks).length);
  return freeOf(false, settings.slots) + freeOf(true, settings.tasks?.parallel ?? 0);
}

/** Whether the loop's next stage has a slot, and its folder to itself. */
export function hasRoom(view: View, { name, worktree }: Pick<LoopSpec, "name" | "worktree">): boolean {
  const run = runOf(view.state, name);
  // A worktree that has yet to be made is nobody's.
  const isNew =
    (worktree || isTaskLoop(name)) &&
    folderOf(run) === CHAMBER &&
    (run?.lastSession ?? null) === null &&
    run?.stage !== "session";
  const isInTheWay = ({ loop, folder }: { loop: string; folder: string }): boolean =>
    loop === name || (!isNew && folder === folderOf(run));
  return freeSlots(view, name) > 0 && !workers(view.state).some(isInTheWay);
}

/** Something is at work in some folder, or has yet to be written down. */
export function isBusy(state: State): boolean {
  return (
    state.undoing ||
    workers(state).length > 0 ||
    state.checks.some(({ kind }) => kind === "land") ||
    state.pending.length > 0
  );
}

/** The loop's session or one of its run's commands is running, or only needs starting. */
export function isWorking(state: State, loop: string): boolean {
  const run = runOf(state, loop);
  return Boolean(run?.session) || hasStageCheck(state, loop) || (run !== undefined && isAfterSession(run));
}

export function hasStageCheck({ checks }: State, loop: string): boolean {
  return checks.some((check) => check.loop === loop && check.kind !== "fetch" && check.kind !== "until");
}

export function isSessionStage(stage: Stage): stage is "session" | "review" {
  return stage === "session" || stage === "review";
}

export function isAfterSession({ stage }: Run): boolean {
  return stage === "validate" || stage === "publish" || stage === "cleanup";
}
