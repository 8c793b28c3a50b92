import { renameSync } from "node:fs";
import { dirname } from "node:path";
import { messageOf } from "../../core/errors.ts";
import { ensureDirectory, statOf } from "../../system/files.ts";
import { type GitOptions, git, tryGit } from "../../system/git.ts";
import { removeFile, replaceFile } from "../../system/safe-write.ts";
import { closeWorktree, removeWorktree } from "./close-worktree.ts";
import { detachFromOldFolder, fillSubmodules } from "./submodules.ts";
import type { Worktree } from "./worktrees.ts";

/** What a worktree starts from could not be fetched. */
export class NotFetched extends Error {}

/** Whether this run has made its worktree already, and only `setup` is left to repeat. */
export function isWorktreeOpen({ dir, marker }: Worktree): boolean {
  return statOf(marker) !== undefined && statOf(`${dir}/.git`) !== undefined;
}

/** Makes the worktree on a new branch from `base`. A folder that an earlier run left under its name is moved aside, and named in the result. */
export async function openWorktree(worktree: Worktree, base: string, options: GitOptions): Promise<string[]> {
  const { dir, marker } = worktree;
  const usual = worktree.branch.replace(/-\d+$/, "");
  for (const folder of [dirname(dir), dirname(marker)]) ensureDirectory(folder, 0o700);
  await closeWorktree(worktree, options);
  const moves: string[] = [];
  if (statOf(dir)) {
    const aside = freeName(dir);
    await moveWorktree(dir, aside, options);
    moves.push(`moved an earlier ${dir} to ${aside}`);
  }
  // The branch may be another chamber's, in use or behind a pull request, so it is the new one that gives way.
  let branch = usual;
  for (let copy = 2; await isTaken(branch, options); copy += 1) branch = `${usual}-${copy}`;
  removeFile(marker);
  await git(["worktree", "add", "--quiet", "--force", "--no-track", "-b", branch, dir, base], options);
  try {
    await fillSubmodules({ ...options, cwd: dir });
  } catch (error) {
    // Half filled, it would look like someone's work, and be kept. The time may be up, so the signal is left out.
    await removeWorktree(dir, { cwd: options.cwd, env: options.env ?? process.env });
    throw new NotFetched(`A submodule could not be fetched. ${messageOf(error)}`);
  }
  replaceFile(marker, branch.slice(usual.length));
  return moves;
}

async function moveWorktree(from: string, to: string, options: GitOptions): Promise<void> {
  // Twice, for one that a killed git left locked.
  await tryGit(["worktree", "move", "--force", "--force", from, to], options);
  if (!statOf(from)) return;
  // git moves neither a folder that it doesn't know, nor a worktree with submodules.
  renameSync(from, to);
  if (!statOf(`${to}/.git`)?.isFile()) return;
  await tryGit(["worktree", "repair", to], options);
  const { stdout: gitDir } = await tryGit(["rev-parse", "--absolute-git-dir"], { ...options, cwd: to });
  if (gitDir) await detachFromOldFolder(gitDir, options);
}

async function isTaken(branch: string, options: GitOptions): Promise<boolean> {
  return (await git(["for-each-ref", `refs/heads/${branch}`, `refs/remotes/origin/${branch}`], options)) !== "";
}

function freeName(dir: string): string {
  for (let copy = 1; ; copy += 1) if (!statOf(`${dir}-kept-${copy}`)) return `${dir}-kept-${copy}`;
}
