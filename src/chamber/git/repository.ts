import { type GitOptions, git, tryGit } from "../../system/git.ts";

export interface RemoteBranch {
  remote: string;
  branch: string;
}

/** Splits "origin/main", given what `git remote` printed. Null for a local ref. */
export function remoteBranchOf(ref: string, remotes: string): RemoteBranch | null {
  const name = ref.replace(/^(refs\/)?remotes\//, "");
  // A remote's name may itself hold a slash.
  const [remote] = remotes
    .split("\n")
    .filter((candidate) => candidate && name.startsWith(`${candidate}/`))
    .sort((a, b) => b.length - a.length);
  return remote ? { remote, branch: name.slice(remote.length + 1) } : null;
}

/** Moves only the remote-tracking branch, so that nothing a person is working with changes. */
function fetchArguments({ remote, branch }: RemoteBranch): string[] {
  return [
    "fetch",
    "--quiet",
    "--no-tags",
    "--no-write-fetch-head",
    "--no-recurse-submodules",
    "--",
    remote,
    `+refs/heads/${branch}:refs/remotes/${remote}/${branch}`,
  ];
}

export function resolveArguments(ref: string): string[] {
  return ["rev-parse", "--quiet", "--verify", "--end-of-options", `${ref}^{commit}`];
}

export async function commitOf(ref: string, options: GitOptions): Promise<string | null> {
  const { exitCode, stdout, stderr } = await tryGit(resolveArguments(ref), options);
  if (exitCode !== 0 && exitCode !== 1) throw new Error(`git could not look up ${ref}: ${stderr}`);
  return exitCode === 0 ? stdout : null;
}

/** Brings a remote's branch up to date. A local ref needs nothing. */
async function fetchRef(ref: string, options: GitOptions): Promise<void> {
  const source = remoteBranchOf(ref, await git(["remote"], options));
  if (!source) return;
  // Two fetches of one branch at the same moment make one of them fail on its lock.
  await git(fetchArguments(source), options).catch(() => git(fetchArguments(source), options));
}

/** From the top of the repository. Every file counts if `from` is gone, as after a rewritten history. */
export async function changedPaths(from: string, to: string, options: GitOptions): Promise<string[]> {
  const known = await commitOf(from, options);
  const args = known
    ? ["diff-tree", "-r", "--name-only", "-z", known, to]
    : ["ls-tree", "-r", "--full-tree", "--name-only", "-z", to];
  return (await git(args, options)).split("\0").filter(Boolean);
}

const USUAL_NAMES = ["main", "master"];

/** The default branch as it was last fetched. The remote's where there is one, so that a pull request never carries someone's unpushed commits. */
export async function defaultBranch(options: GitOptions): Promise<string> {
  const tracked = USUAL_NAMES.map((name) => `origin/${name}`);
  for (const ref of [await declaredDefault("origin", options), ...tracked, ...USUAL_NAMES, "HEAD"])
    if (ref && (await commitOf(ref, options))) return ref;
  throw new Error("The repository has no commit to start a worktree from. Commit something first.");
}

/** Brings the default branch up to date, under the name that it has now. Throws if there is an origin and that can't be done. */
export async function fetchBase(options: GitOptions): Promise<void> {
  if (!(await git(["remote"], options)).split("\n").includes("origin")) return;
  if (await followDefault("origin", options)) return;
  // An origin to which nothing was ever pushed leaves the local branch as the newest there is.
  if ((await defaultBranch(options)).startsWith("origin/"))
    throw new Error("origin has no default branch any more, and neither a main nor a master.");
}

/** Fetches a remote's default branch, and points REMOTE/HEAD at it. Returns whether the remote has one. */
async function followDefault(remote: string, options: GitOptions): Promise<boolean> {
  const branch = await askDefault(remote, options);
  if (branch === null) return false;
  const ref = `${remote}/${branch}`;
  await fetchRef(ref, options);
  const point = (): Promise<string> => git(["symbolic-ref", headOf(remote), `refs/remotes/${ref}`], options);
  // Another loop may hold the lock, to do the same.
  if ((await declaredDefault(remote, options)) !== ref) await point().catch(point);
  return true;
}

async function askDefault(remote: string, options: GitOptions): Promise<string | null> {
  const known = (await declaredDefault(remote, options)).slice(remote.length + 1);
  // A bare repository's HEAD may name a branch that was never pushed, and is then not listed.
  const guesses = [known, ...USUAL_NAMES].filter(Boolean);
  const patterns = ["HEAD", ...guesses.map((name) => `refs/heads/${name}`)];
  const listing = await git(["ls-remote", "--symref", "--", remote, ...patterns], options);
  const [, named] = /^ref: refs\/heads\/(.+)\tHEAD$/m.exec(listing) ?? [];
  const refs = listing.split("\n").map((line) => line.split("\t")[1]);
  return named ?? guesses.find((name) => refs.includes(`refs/heads/${name}`)) ?? null;
}

/** Such as "origin/main", or "" if the clone has not noted one. */
async function declaredDefault(remote: string, options: GitOptions): Promise<string> {
  const { stdout } = await tryGit(["symbolic-ref", "--quiet", headOf(remote)], options);
  return stdout.replace(/^refs\/remotes\//, "");
}

function headOf(remote: string): string {
  return `refs/remotes/${remote}/HEAD`;
}

/** What `git ls-remote --exit-code` says when the remote answers and has no such branch. */
const NO_SUCH_REF = 2;

/** Brings the ref of a `git` trigger up to date. REMOTE/HEAD follows a rename, and a branch that is named outright does not. */
export async function fetchSubscribed(ref: string, options: GitOptions): Promise<void> {
  const source = remoteBranchOf(ref, await git(["remote"], options));
  if (!source) return;
  const { remote, branch } = source;
  if (branch === "HEAD") {
    if (await followDefault(remote, options)) return;
    throw new Error(`${remote} has no default branch.`);
  }
  try {
    await fetchRef(ref, options);
  } catch (error) {
    if ((await lookUp(source, options)) !== "missing") throw error;
    throw new Error(
      `${remote} has no branch ${branch}. If it was renamed, set git.ref to the new name, or to ${remote}/HEAD, which follows the default branch.`,
    );
  }
}

export async function lookUp(
  { remote, branch }: RemoteBranch,
  options: GitOptions,
): Promise<"found" | "missing" | "unreachable"> {
  const pattern = branch === "HEAD" ? "HEAD" : `refs/heads/${branch}`;
  const { exitCode } = await tryGit(["ls-remote", "--exit-code", "--", remote, pattern], options);
  if (exitCode === 0) return "found";
  return exitCode === NO_SUCH_REF ? "missing" : "unreachable";
}
