import type { FileChange } from "../core/file-change.ts";

export type { FileChange };

/** What one session did to the files. */
export interface SessionDiff {
  session: number;
  changes: FileChange[];
  /** A unified diff, or with `stat` a line for each file. One that is cut says so in its last line. */
  diff: string;
  /** It is too long to be given whole. Ask for its files by `paths`. */
  is_cut: boolean;
  /** What the checkpoints do not hold, each as "path (why)". */
  left_out: string[];
  /** What changed during the session, and no undo brings back. */
  unrestorable: FileChange[];
  /** Set for a run in a worktree. */
  branch: string | null;
  can_undo: boolean;
  /** Why there is no diff, or no undo. */
  reason: string | null;
}

export interface UndoResult {
  session: number;
  redo: boolean;
  /** What the undo itself does to each file, so a file that the session added is `removed`. */
  changes: FileChange[];
  /** What it would do to the files that it leaves unless it is asked. */
  held: FileChange[];
  /** Files whose later edits are in the way. With any, nothing is changed, unless they are skipped. */
  conflicts: string[];
  /** The later sessions that changed those files, the latest first. */
  conflicting_sessions: number[];
  unrestorable: FileChange[];
  /** Stands for the session, the direction and the changes. */
  plan: string;
  /** The session also moved git's HEAD, which an undo leaves where it is. */
  moved_head: boolean;
}
