import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { standInOf } from "../chamber/git/worktrees.ts";
import { listDirectory, readConfigFile, statOf } from "../system/files.ts";
import { expandHome, isWithin, realPathOf, xdgFolder } from "../system/folders.ts";
import { tryGitSync } from "../system/git.ts";

export interface Repository {
  root: string;
  /** Has the objects, the branches, the hooks and the config. */
  commonDir: string;
  /** Has this checkout's `HEAD` and index. */
  gitDir: string;
}

/**
 * Git isn't asked, since the agent could write a `.git` that points at any repository. Such a file counts only where
 * that repository points back. A home folder that is kept in git is no project.
 */
export function repositoryOf(dir: string, isAbove: boolean = false): Repository | null {
  if (isWithin(realPathOf(homedir()) ?? "/", dir)) return null;
  const dotGit = join(dir, ".git");
  const stats = statOf(dotGit);
  if (!stats) return repositoryOf(dirname(dir), true);
  // A stray `.git` must not open the folder that it lies in. Nor may an agent that removes `HEAD` get the next one up.
  if (isAbove && stats.isDirectory() && !statOf(join(dotGit, "HEAD"))) return null;
  if (stats.isDirectory()) return { root: dir, commonDir: dotGit, gitDir: dotGit };
  const named = stats.isFile() ? /^gitdir: (.+)/.exec(readConfigFile(dotGit) ?? "")?.[1] : undefined;
  const gitDir = named && realPathOf(resolve(dir, named));
  if (!gitDir) return null;
  const leadsTo = (text: string | undefined): string | null => (text ? realPathOf(resolve(gitDir, text.trim())) : null);
  if (basename(dirname(gitDir)) === "worktrees" && leadsTo(readConfigFile(join(gitDir, "gitdir")) ?? "") === dotGit) {
    const commonDir = resolve(gitDir, "../..");
    return isWithin(gitDir, dir) ? null : { root: dir, commonDir, gitDir };
  }
  const submodule = /^\s*worktree = (.+)/m.exec(readConfigFile(join(gitDir, "config")) ?? "")?.[1];
  return leadsTo(submodule) === dir ? { root: dir, commonDir: gitDir, gitDir } : null;
}

/** The folders of its stand-in that git writes to commit from a worktree, on a branch whose name begins with `prefix`. */
export function neededToCommit(dir: string, prefix: string): string[] {
  const repository = repositoryOf(dir);
  if (repository?.commonDir !== standInOf(dir)) return [];
  const shared = ["objects", "lfs", `refs/heads/${prefix}`, `logs/refs/heads/${prefix}`];
  return [repository.gitDir, ...shared.map((name) => resolve(repository.commonDir, name))];
}

/** The repository whose objects a worktree's stand-in borrows, and the folder that says so. */
export function borrowedFrom(dir: string): string[] {
  const info = join(standInOf(dir), "objects/info");
  const objects = repositoryOf(dir)?.commonDir === standInOf(dir) && readConfigFile(join(info, "alternates"));
  return objects ? [info, dirname(objects.trimEnd())] : [];
}

/** Whether the repository around a folder has files in it. */
export function isTracked(dir: string): boolean {
  const args = ["--literal-pathspecs", "ls-files", "--error-unmatch", "--", basename(dir)];
  return tryGitSync(args, { cwd: dirname(dir) }).exitCode === 0;
}

/** The files of a folder's repository from which git takes programs to run, or the way to such files. */
export function obeyedByGit(dir: string): string[] {
  const repository = repositoryOf(dir);
  if (!repository) return [];
  const inGitDir = (gitDir: string, depth: number): string[] => [
    ...["hooks", "config", "config.worktree", "commondir", "gitdir"].map((name) => join(gitDir, name)),
    // A submodule's name may have slashes in it.
    ...(statOf(join(gitDir, "HEAD")) ? ["modules", "worktrees"] : [""]).flatMap((below) =>
      depth > 0 && statOf(join(gitDir, below))?.isDirectory()
        ? listDirectory(join(gitDir, below)).flatMap((name) => inGitDir(join(gitDir, below, name), depth - 1))
        : [],
    ),
  ];
  const dotGit = join(repository.root, ".git");
  return [...(dotGit === repository.commonDir ? [] : [dotGit]), ...inGitDir(repository.commonDir, 4)];
}

/** Where the config sends git for more config, or for its hooks. */
export function namedByGit(dir: string): string[] {
  const repository = repositoryOf(dir);
  if (!repository) return [];
  const keys = String.raw`^(core\.hookspath|include(if\..*)?\.path)$`;
  const { stdout } = tryGitSync(["config", "--null", "--show-scope", "--get-regexp", keys], { cwd: dir });
  return [...stdout.matchAll(/(\w+)\0(.+)\n([^\0]*)\0/g)].flatMap(([, scope, key, value = ""]) => {
    if (scope === "command") return [];
    // Husky's hooks in `.husky/_` run the scripts beside that folder.
    const path =
      key === "core.hookspath"
        ? resolve(repository.root, expandHome(value).replace(/\/_\/?$/, ""))
        : resolve(repository.commonDir, expandHome(value));
    return isWithin(dir, path) ? [] : path;
  });
}

/** Variables for a command outside the sandbox. Hooks that don't lie in `.git/` are ordinary files, which the agent may write. */
export function withoutAgentsHooks(dir: string, env: Record<string, string | undefined>): Record<string, string> {
  const repository = repositoryOf(dir);
  if (!repository) return {};
  const { stdout } = tryGitSync(["config", "--null", "--show-scope", "--get-all", "core.hookspath"], { cwd: dir, env });
  const named = [...stdout.matchAll(/(\w+)\0([^\0]*)\0/g)].findLast(([, scope]) => scope !== "command")?.[2];
  if (named === undefined || isWithin(resolve(repository.root, expandHome(named)), repository.commonDir)) return {};
  const index = Number(env.GIT_CONFIG_COUNT) || 0;
  return {
    [`GIT_CONFIG_KEY_${index}`]: "core.hooksPath",
    [`GIT_CONFIG_VALUE_${index}`]: "/dev/null",
    GIT_CONFIG_COUNT: String(index + 1),
  };
}

const CARRIED = /^(user\.(name|email)|init\.defaultbranch|core\.(autocrlf|excludesfile))$/;

/** What of the user's own git settings holds inside too, so that a commit has their name and leaves out what they ignore. */
export function gitSettings(dir: string): { env: Record<string, string>; ignoreFile: string } {
  const { stdout } = tryGitSync(["config", "--null", "--show-scope", "--get-regexp", CARRIED.source], { cwd: dir });
  const entries = [...stdout.matchAll(/(\w+)\0(.+)\n([^\0]*)\0/g)];
  // The agent can write the config of a repository that it made.
  const ignores = entries.findLast(
    ([, scope, key]) => key === "core.excludesfile" && scope !== "local" && scope !== "worktree",
  );
  const ignoreFile = expandHome(ignores?.[3] ?? join(xdgFolder("XDG_CONFIG_HOME", ".config"), "git/ignore"));
  const settings = Object.entries({
    "user.name": "cryo agent",
    "user.email": "agent@cryo.invalid",
    "core.excludesfile": realPathOf(ignoreFile) ?? ignoreFile,
    ...Object.fromEntries(entries.filter((entry) => entry !== ignores).map(([, , key, value]) => [key, value])),
    // No key to sign with is inside.
    "commit.gpgsign": "false",
    "tag.gpgsign": "false",
  });
  const numbered = settings.flatMap(([key, value], index) => [
    [`GIT_CONFIG_KEY_${index}`, key],
    [`GIT_CONFIG_VALUE_${index}`, value],
  ]);
  return { env: { ...Object.fromEntries(numbered), GIT_CONFIG_COUNT: String(settings.length) }, ignoreFile };
}
