// Where a task's work is kept: outside the user's checkout, in the chamber's own home.

import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { fnv1a } from "../../core/text.ts";
import { expandHome, realPathOf, repositoryRoot, stateHome } from "../../system/folders.ts";
import { chamberId } from "../home.ts";
import type { Paths } from "../paths.ts";
import { type Config, ownName } from "../settings/config.ts";

/** The folder that `repo` names, or else the repository that holds the chamber. */
export function repositoryFor(paths: Paths, { file }: Config): string | null {
  return file.repo === undefined ? repositoryRoot(paths.dir) : resolve(paths.dir, expandHome(file.repo));
}

/** Where the git of worktree loops and `git` triggers runs. */
export function gitFolderFor(paths: Paths, config: Config): string {
  return (config.file.repo !== undefined && repositoryFor(paths, config)) || paths.dir;
}

/** A folder inside a repository is not taken for it: the one around it may be a home folder that is kept in git. */
export function whyNoRepository(repo: string | null): string | null {
  if (repo === null) return "There is no git repository around the chamber. Set `repo` in cryo.toml.";
  const root = existsSync(repo) ? repositoryRoot(repo) : null;
  const isBare = ["HEAD", "objects"].every((name) => existsSync(join(repo, name)));
  if (root === repo || isBare) return null;
  return root
    ? `${repo} is only a folder in the repository ${root}. Set \`repo\` in cryo.toml to that.`
    : `There is no git repository at ${repo}. Correct \`repo\` in cryo.toml, or run \`git init\` there.`;
}

/** With no link in it, which the sandbox would hide. */
function tasksHome(paths: Paths): string {
  return join(realPathOf(stateHome()) ?? stateHome(), "chambers", chamberId(paths), "tasks");
}

/** A bare repository of cryo's own, whose objects the working copies borrow. No `git gc` of the user's touches it. */
export function storeOf(paths: Paths): string {
  return join(tasksHome(paths), "store.git");
}

export function workingCopyOf(paths: Paths, loop: string): { dir: string; branch: string } {
  return { dir: join(tasksHome(paths), nameOf(loop)), branch: `task/${nameOf(loop)}` };
}

/** The branch that tasks land on. */
export function targetBranch(paths: Paths, config: Config): string {
  const name = ownName(paths, config);
  return `cryo/${name.replace(/[^\p{L}\p{M}\p{N}_-]+/gu, "-").replace(/^-+|-+$/g, "") || fnv1a(name).toString(36)}`;
}

/** Not below the target, since a branch can't also be a folder of branches. */
export function taskBranch(paths: Paths, config: Config, loop: string): string {
  return `${targetBranch(paths, config)}-tasks/${nameOf(loop)}`;
}

function nameOf(loop: string): string {
  return loop.slice("task.".length);
}
