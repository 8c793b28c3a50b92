import { commitOf, lookUp } from "../../chamber/git/repository.ts";
import type { Paths } from "../../chamber/paths.ts";
import type { Config } from "../../chamber/settings/config.ts";
import { resolveEnvironment } from "../../chamber/settings/environment.ts";
import { repositoryFor, targetBranch, whyNoRepository } from "../../chamber/tasks/places.ts";
import type { TaskSettings } from "../../core/settings.ts";
import { statOf } from "../../system/files.ts";
import { type GitOptions, tryGit } from "../../system/git.ts";
import { findProgram } from "../../system/programs.ts";
import { type Finding, fault, ok, warning } from "./finding.ts";

const REMOTE_PATIENCE_MS = 5000;

/** Whether `repo` is a repository, and tasks can start from its base and land. */
export async function examineRepository(paths: Paths, config: Config): Promise<Finding[]> {
  const { tasks } = config.settings;
  if (!tasks && config.file.repo === undefined) return [];
  const repo = repositoryFor(paths, config);
  // Worktree loops can do with a folder within a repository.
  const problem = tasks || !statOf(`${repo}/.`) ? whyNoRepository(repo) : null;
  if (repo === null || problem !== null) return [fault(problem ?? "")];
  const options = { cwd: repo, env: resolveEnvironment(config, process.env).forProvider("") };
  const { exitCode, stderr } = await tryGit(["rev-parse", "--git-dir"], options);
  if (exitCode === null) return [fault("repo: git could not be run. Install it.")];
  if (exitCode !== 0) return [fault(`repo: ${repo} can't be used as a git repository: ${stderr}`)];
  if (!tasks) return [ok(`${repo} is a git repository.`)];
  const [, major = 0, minor = 0] = (/(\d+)\.(\d+)/.exec((await tryGit(["version"], options)).stdout) ?? []).map(Number);
  if (major * 1000 + minor < 2038)
    return [fault(`Tasks need git 2.38 or later, and this is ${major}.${minor}. Install a newer git.`)];
  if (tasks.land !== "branch") return [await examineOrigin(repo, tasks, options)];
  return [(await examineBase(repo, tasks, options)) ?? ok(`Tasks land on ${targetBranch(paths, config)} in ${repo}.`)];
}

async function examineBase(repo: string, { base }: TaskSettings, options: GitOptions): Promise<Finding | null> {
  if (base !== null)
    return (await commitOf(`refs/heads/${base}`, options))
      ? null
      : fault(`tasks.base: ${repo} has no local branch ${base}. \`git branch\` there lists them.`);
  const { stdout: branch } = await tryGit(["for-each-ref", "--count=1", "refs/heads"], options);
  return branch ? null : fault(`${repo} has no branch for tasks to start from. Commit something first.`);
}

async function examineOrigin(repo: string, { land, base }: TaskSettings, options: GitOptions): Promise<Finding> {
  if ((await tryGit(["remote", "get-url", "origin"], options)).exitCode !== 0)
    return fault(`tasks.land: "${land}" needs a remote named origin, and ${repo} has none. Add it, or use "branch".`);
  if (land === "pr" && !findProgram("gh", options.env?.PATH, repo))
    return fault('tasks.land: "pr" needs gh, which was not found on PATH. Install it, and run `gh auth login`.');
  const answer = await lookUp(
    { remote: "origin", branch: base ?? "HEAD" },
    { ...options, timeoutMs: REMOTE_PATIENCE_MS },
  );
  if (answer === "unreachable")
    return warning(`The origin of ${repo} can't be reached now, and tasks wait until it can.`);
  if (answer === "missing")
    return fault(
      `tasks.base: the origin of ${repo} has no ${base ? `branch ${base}` : "default branch"}. Name one that it has.`,
    );
  return ok(`Tasks ${land === "pr" ? "open pull requests at" : "are pushed to"} the origin of ${repo}.`);
}
