import { join } from "node:path";
import { folderOf } from "../../core/runs/slots.ts";
import type { State } from "../../core/state/state.ts";
import { runOf } from "../../core/state/state.ts";
import { isTaskLoop } from "../../core/vocabulary.ts";
import { listDirectory, readOwnFile, statOf } from "../../system/files.ts";
import type { Paths } from "../paths.ts";
import { workingCopyOf } from "../tasks/places.ts";

const FOLDER = "worktrees";
const MARKERS = "open-worktrees";
/** Also what keeps a name from an edited `timer.json` inside the folder. */
const FOLDER_NAME = /^([\w-]+)-(\d+)$/;
/** Also one that was moved out of a later run's way. */
const KEPT_NAME = /^([\w-]+?)-(\d+(?:-kept-\d+)?)$/;

export interface Worktree {
  dir: string;
  branch: string;
  /**
   * A file that exists from when the worktree is whole until its clean-up. One that is kept after that is the user's.
   * It holds what was added to the branch's name, if that was taken.
   */
  marker: string;
}

/** Null for the chamber's own folder. Only a name is stored, so that an edited `timer.json` can't point git at another folder. */
export function worktreeIn(paths: Paths, folder: string): Worktree | null {
  // A task's is no linked worktree, but all that only needs a place to work treats it as one.
  return isTaskLoop(folder) ? { ...workingCopyOf(paths, folder), marker: "" } : worktreeNamed(paths, folder);
}

export function worktreeOf(paths: Paths, state: State, loop: string): Worktree | null {
  return worktreeIn(paths, folderOf(runOf(state, loop)));
}

export function worktreesInUse(paths: Paths, { runs }: State): Worktree[] {
  return runs.flatMap((run) => worktreeNamed(paths, folderOf(run)) ?? []);
}

export function unclosedWorktrees(paths: Paths): Worktree[] {
  return listDirectory(join(paths.hidden, MARKERS)).flatMap((name) => worktreeNamed(paths, name) ?? []);
}

/** Those that outlasted their run's clean-up. It runs no git, so that status can ask. */
export function keptWorktrees(paths: Paths, state: State): Worktree[] {
  const folder = join(paths.hidden, FOLDER);
  // A link would lead a removal out of the chamber.
  const isFolder = (path: string): boolean => statOf(path)?.isDirectory() === true;
  if (!isFolder(folder)) return [];
  const inUse = new Set(worktreesInUse(paths, state).map(({ dir }) => dir));
  return listDirectory(folder)
    .flatMap((name) => worktreeNamed(paths, name, KEPT_NAME) ?? [])
    .filter(({ dir }) => !inUse.has(dir) && isFolder(dir));
}

/** The repository that a worktree is joined to for work on a stranger's mail. */
export function standInOf(dir: string): string {
  return `${dir}.git`;
}

export function branchPrefix(loop: string): string {
  return `cryo/${loop}/`;
}

function worktreeNamed({ hidden }: Paths, name: string, pattern: RegExp = FOLDER_NAME): Worktree | null {
  const [, loop, number] = pattern.exec(name) ?? [];
  if (!loop) return null;
  const marker = join(hidden, MARKERS, name);
  const [suffix = ""] = (statOf(marker)?.isFile() && /^-\d+$/.exec(readOwnFile(marker) ?? "")) || [];
  return { dir: join(hidden, FOLDER, name), branch: `${branchPrefix(loop)}${number}${suffix}`, marker };
}
