import { readdirSync, renameSync } from "node:fs";
import { rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { messageOf } from "../../core/errors.ts";
import { plural } from "../../core/text.ts";
import { ensureDirectory, statOf } from "../../system/files.ts";
import { type GitOptions, git, tryGit } from "../../system/git.ts";
import { removeFile, replaceFile } from "../../system/safe-write.ts";
import type { Paths } from "../paths.ts";
import { commitOf, defaultBranch } from "./repository.ts";
import { bringCommits, leaveStandIn, moveStandIn, removeStandIn } from "./stand-in.ts";
import { standInOf, unclosedWorktrees, type Worktree } from "./worktrees.ts";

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
    if (statOf(standInOf(dir))) moveStandIn(dir, aside);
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

/** Removes the worktree and its branch as far as that loses nothing, and says what it kept. In doubt, it keeps. */
export async function closeWorktree(worktree: Worktree, options: GitOptions): Promise<string[]> {
  const { dir, branch, marker } = worktree;
  if (!statOf(dir)) await bringCommits(dir);
  const look = (): Promise<string | null> => leaveStandIn(dir).then(() => reasonToKeep(dir, options));
  const reason = statOf(dir) ? await look().catch(messageOf) : null;
  // A git that was cut short is no reason, and the next attempt must ask again.
  options.signal?.throwIfAborted();
  if (reason === null) await removeWorktree(dir, options);
  const kept = reason === null ? await removeEmptyBranch(branch, options) : [`kept the worktree ${dir}: ${reason}`];
  removeFile(marker);
  return kept;
}

/** Closes the worktrees of runs that never reached their clean-up, as after `cryo cancel`. */
export async function closeAbandoned(paths: Paths, inUse: Worktree[], options: GitOptions): Promise<string[]> {
  const kept: string[] = [];
  for (const worktree of unclosedWorktrees(paths)) {
    if (!inUse.some(({ dir }) => dir === worktree.dir)) kept.push(...(await closeWorktree(worktree, options)));
  }
  return kept;
}

export const LOCKED = "it is locked";

export async function reasonToKeep(dir: string, options: GitOptions): Promise<string | null> {
  // Without its .git, git would answer for the repository around it, where all of .cryo/ is ignored and so looks clean.
  if (!statOf(dir)?.isDirectory() || !statOf(join(dir, ".git"))?.isFile()) return "it is no longer a git worktree";
  if (statOf(standInOf(dir))) return "it may have commits that are not in your repository";
  const ask = (...args: string[]): Promise<string> => git(args, { ...options, cwd: dir });
  const gitDir = await ask("rev-parse", "--absolute-git-dir");
  if (statOf(join(gitDir, "locked"))) return LOCKED;
  if (await ask("status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none"))
    return "it has uncommitted work";
  if (await ask("rev-list", "-1", "HEAD", "--not", "--branches", "--tags", "--remotes"))
    return "it has commits that are on no branch";
  if (await hasUnpushedSubmodule(gitDir, { ...options, cwd: dir }))
    return "a submodule has commits that were not pushed";
  return null;
}

/** Renamed first, because a removal that is cut short would look like uncommitted deletions. */
export async function removeWorktree(dir: string, options: GitOptions): Promise<void> {
  const trash = `${dir}.removing`;
  if (statOf(trash)) await rm(trash, { recursive: true, force: true });
  if (statOf(dir)) renameSync(dir, trash);
  removeStandIn(dir);
  await tryGit(["worktree", "remove", "--force", dir], options);
  await rm(trash, { recursive: true, force: true });
}

export async function removeEmptyBranch(branch: string, options: GitOptions): Promise<string[]> {
  const commit = await commitOf(`refs/heads/${branch}`, options);
  if (commit === null) return [];
  const ahead = Number(await git(["rev-list", "--count", `${await defaultBranch(options)}..${commit}`], options));
  if (ahead > 0) return [`kept the branch ${branch}, with ${plural(ahead, "commit")}`];
  await tryGit(["branch", "--delete", "--force", branch], options);
  return [];
}

const FOR_EACH = ["submodule", "--quiet", "foreach", "--recursive"];
/** Marks the commit that a submodule came with, which may be on none of its remote's branches. */
const FETCHED = "refs/cryo/fetched";

/** Checks out the submodules of the worktree at `cwd`, and theirs. */
async function fillSubmodules(options: GitOptions): Promise<void> {
  if (!statOf(join(options.cwd, ".gitmodules"))) return;
  // `update = !command` would run a program of the agent's. The flag that prevents it also overrides `update = none`.
  const { stdout: commands } = await tryGit(["config", "--get-regexp", "^submodule\\..*\\.update$", "^!"], options);
  await git(["submodule", "--quiet", "update", "--init", "--recursive", ...(commands ? ["--checkout"] : [])], options);
  await git([...FOR_EACH, `git update-ref ${FETCHED} HEAD`], options);
}

/** A submodule's repository lies in the worktree's own, and would go with it. */
async function hasUnpushedSubmodule(gitDir: string, options: GitOptions): Promise<boolean> {
  if (!statOf(join(gitDir, "modules"))) return false;
  return (
    (await git([...FOR_EACH, `git rev-list -1 --all --not --remotes --tags --glob='${FETCHED}*'`], options)) !== ""
  );
}

/** After a move, each submodule still names its old folder. With none named, git takes the one that it is run in. */
async function detachFromOldFolder(gitDir: string, options: GitOptions): Promise<void> {
  const modules = join(gitDir, "modules");
  if (!statOf(modules)?.isDirectory()) return;
  for (const path of readdirSync(modules, { recursive: true, encoding: "utf8" })) {
    if (basename(path) === "config" && statOf(join(modules, dirname(path), "HEAD")))
      await tryGit(["config", "--file", join(modules, path), "--unset", "core.worktree"], options);
  }
}
