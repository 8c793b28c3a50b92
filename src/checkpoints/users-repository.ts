import { realpath } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { repositoryRoot } from "../system/folders.ts";
import { type GitOptions, tryGit } from "../system/git.ts";
import { forEach } from "./disk.ts";
import { type Name, nameOf, type Repository } from "./git.ts";

const MAX_MOVES = 1000;

/** For questions to the repository that the chamber is in. No GIT_ variable may send them elsewhere. */
export function askingIn(cwd: string, signal?: AbortSignal): GitOptions {
  const { PATH, HOME, XDG_CONFIG_HOME, GIT_CONFIG_GLOBAL } = process.env;
  const env = { PATH, HOME, XDG_CONFIG_HOME, GIT_CONFIG_GLOBAL, GIT_ALLOW_PROTOCOL: "none" };
  return { cwd, env, ...(signal && { signal }) };
}

/** The user's global ignore file, and then `info/exclude`, which a linked worktree shares with its repository. */
export async function excludeFiles({ dir, signal }: Repository): Promise<string[]> {
  const ask = async (...args: string[]): Promise<string> => {
    const { exitCode, stdout } = await tryGit(args, askingIn(dir, signal));
    return exitCode === 0 ? stdout : "";
  };
  const [global, own] = await Promise.all([
    ask("config", "--path", "core.excludesFile"),
    repositoryRoot(dir) === null ? "" : ask("rev-parse", "--git-path", "info/exclude"),
  ]);
  const usual = join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "git/ignore");
  return [global || usual, own || ".git/info/exclude"].map((path) => resolve(dir, path));
}

/** The commit and branch that are checked out, as text to compare. Empty where there is none. */
export async function headOf({ dir, signal }: Repository): Promise<string> {
  if (repositoryRoot(dir) === null) return "";
  const args = ["rev-parse", "HEAD", "--symbolic-full-name", "HEAD", "--"];
  const { exitCode, stdout } = await tryGit(args, askingIn(dir, signal));
  return exitCode === 0 ? stdout : "";
}

/** The branch in `head`, if it still exists and another is checked out. */
export async function branchLeft(store: Repository, head: string): Promise<string | null> {
  const ref = /^refs\/heads\/.+$/m.exec(head)?.[0];
  if (!ref || (await headOf(store)).split("\n").includes(ref)) return null;
  const { exitCode } = await tryGit(["show-ref", "--verify", "--quiet", ref], askingIn(store.dir, store.signal));
  return exitCode === 0 ? ref.slice("refs/heads/".length) : null;
}

/** The files that changed as HEAD moved from `head` to `endHead`, other than by commits that were made here. */
export async function broughtByGit({ dir, signal }: Repository, head: string, endHead: string): Promise<Name[]> {
  const [start = "", end = ""] = [head, endHead].map((text) => text.split("\n")[0]);
  if (!end || start === end) return [];
  const ask = async (...args: string[]): Promise<string> => (await tryGit(args, askingIn(dir, signal))).stdout;
  const log = await ask("log", "-g", `-${MAX_MOVES}`, "--no-show-signature", "--format=%H %gs", "HEAD", "--");
  const entries = log.split("\n").filter(Boolean);
  const since = start ? entries.findIndex((entry) => entry.startsWith(start)) : entries.length;
  // With no reflog to tell, none of the commits is known to be the session's.
  const moves = since > 0 ? entries.slice(0, since).reverse() : [`${end} unknown`];
  const isCommit = (entry: string): boolean => /^\w+ (commit(?! \(merge)|revert)/.test(entry);
  const own = new Set([start]);
  const names: Name[] = [];
  let from = start;
  for (const [index, entry] of moves.entries()) {
    const [commit = ""] = entry.split(" ");
    const next = moves[index + 1];
    // Moves in a row count as one, so a rebase brings only what is new upstream.
    if (!isCommit(entry) && next !== undefined && !isCommit(next)) continue;
    if (!isCommit(entry) && !own.has(commit)) {
      const listing = from
        ? await ask("diff-tree", "-r", "-z", "--name-only", "--no-renames", "--relative", from, commit, "--")
        : await ask("ls-tree", "-r", "-z", "--name-only", commit);
      for (const path of listing.split("\0").slice(0, -1)) names.push(nameOf(path));
    }
    own.add(commit);
    from = commit;
  }
  return names;
}

/** Git does not ignore a file that it tracks, whatever the rules say. */
export async function trackedThoughIgnored({ dir, signal }: Repository): Promise<Name[]> {
  if (repositoryRoot(dir) === null) return [];
  const args = ["ls-files", "--cached", "--ignored", "--exclude-standard", "-z"];
  const { stdout } = await tryGit(args, askingIn(dir, signal));
  const names: Name[] = [];
  await forEach(stdout.split("\0").slice(0, -1), async (path) => {
    const folder = dirname(join(dir, path));
    // Not one whose folder is gone, or has become a link.
    if ((await realpath(folder).catch(() => null)) === folder) names.push(nameOf(path));
  });
  return names;
}
