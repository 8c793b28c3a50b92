// The commit that tasks start from, and land on.

import type { TaskSettings } from "../../core/settings.ts";
import { MINUTE_MS } from "../../core/time/duration.ts";
import { statOf } from "../../system/files.ts";
import { type GitOptions, tryGit } from "../../system/git.ts";
import { Blocked, inTurn, type Refs, type TaskStore } from "./store.ts";

export interface Target {
  /** The base branch's name. */
  base: string;
  /** Where `cryo/NAME` is now; "" if nowhere, or if tasks land on `origin`. */
  current: string;
  /** That with the base taken in. It may be a commit that only the store has. */
  tip: string;
  tree: string;
  /** Why the base could not be taken in. */
  apart: string | null;
}

const ORIGIN_HEAD = "refs/remotes/origin/HEAD";
/** How far back a squash of the target is looked for. */
const SQUASH_DEPTH = 50;
const SQUASH_PATHS = 100;
/** A connection that hangs would hold up the whole queue. */
const NETWORK_TIMEOUT_MS = 15 * MINUTE_MS;

export function limited(options: GitOptions, timeoutMs: number): GitOptions {
  return { ...options, signal: AbortSignal.any([options.signal ?? [], AbortSignal.timeout(timeoutMs)].flat()) };
}

export async function findTarget(
  store: TaskStore,
  { land, base: named }: TaskSettings,
  branch: string,
): Promise<Target> {
  const local = land === "branch" ? await store.list(["refs/heads", ORIGIN_HEAD]) : undefined;
  const base = local ? (named ?? (await localDefault(store, local))) : await fetchOrigin(store, named);
  const [baseRef, ownRef] = [
    land === "branch" ? `refs/heads/${base}` : `refs/remotes/origin/${base}`,
    `refs/heads/${branch}`,
  ];
  const found = await store.take(land === "branch" ? [baseRef, ownRef] : [baseRef], local);
  const [baseTip, current = ""] = [found.get(baseRef), found.get(ownRef)];
  if (!baseTip)
    throw new Blocked(
      `${store.repo} has no branch ${base} with a commit on it. Set \`base\` in [tasks] to one that it has.`,
    );
  const tip = current ? await takeIn(store, current, baseTip, `Merge ${base} into ${branch}`) : baseTip;
  const apart = `${base} can't be merged into ${branch} without conflicts, so tasks go on without its latest commits. Merge the two yourself.`;
  return { base, current, tip: tip ?? current, tree: await store.treeOf(tip ?? current), apart: tip ? null : apart };
}

async function localDefault(store: TaskStore, refs: Refs): Promise<string> {
  const { inRepo, repo, dir } = store;
  const nameOf = async (...args: string[]): Promise<string> =>
    (await tryGit(args, inRepo)).stdout.replace(/^refs\/heads\//, "");
  const exists = (name: string): boolean => !name.startsWith("cryo/") && refs.has(`refs/heads/${name}`);
  const declared = refs.get(ORIGIN_HEAD)?.replace("refs/remotes/origin/", "") ?? "";
  for (const name of [declared, "main", "master"]) if (exists(name)) return name;
  // The store's HEAD keeps the branch that was checked out at first, so that the base doesn't follow the user to another.
  const first = await nameOf(`--git-dir=${dir}`, "symbolic-ref", "--quiet", "HEAD");
  if (exists(first)) return first;
  const current = await nameOf("symbolic-ref", "--quiet", "HEAD");
  if (!exists(current))
    throw new Blocked(
      `The default branch of ${repo} can't be told. Make a first commit there, or set \`base\` in [tasks].`,
    );
  if (statOf(dir)) await inTurn(() => store.git("symbolic-ref", "HEAD", `refs/heads/${current}`));
  return current;
}

async function askOrigin({ inRepo, repo }: TaskStore, ...args: string[]): Promise<string> {
  const { exitCode, stdout, stderr } = await tryGit(args, limited(inRepo, NETWORK_TIMEOUT_MS));
  if (exitCode === 0) return stdout;
  throw new Blocked(
    `The remote origin of ${repo} can't be fetched. With no remote, set land = "branch". Git said: ${stderr}`,
  );
}

/** Returns the base's name. Only `origin` itself knows what its default branch is called now. */
async function fetchOrigin(store: TaskStore, named: string | null): Promise<string> {
  const base =
    named ?? /^ref: refs\/heads\/(\S+)/m.exec(await askOrigin(store, "ls-remote", "--symref", "origin", "HEAD"))?.[1];
  if (!base) throw new Blocked("The remote origin has no default branch. Set `base` in [tasks].");
  await fetchBranch(store, base);
  return base;
}

function fetchBranch(store: TaskStore, branch: string): Promise<string> {
  const flags = ["--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc"];
  return inTurn(() =>
    askOrigin(store, "fetch", ...flags, "--", "origin", `+refs/heads/${branch}:refs/remotes/origin/${branch}`),
  );
}

/** Gives the store a branch of origin, and returns its commit. Null if there is no such branch. */
export async function findOnOrigin(store: TaskStore, branch: string): Promise<string | null> {
  if (!(await askOrigin(store, "ls-remote", "origin", `refs/heads/${branch}`))) return null;
  await fetchBranch(store, branch);
  const ref = `refs/remotes/origin/${branch}`;
  return (await store.take([ref])).get(ref) ?? null;
}

/** False if somebody else pushed first. It is never forced. */
export async function push(store: TaskStore, commit: string, branch: string): Promise<boolean> {
  await store.give(commit);
  const { exitCode, stdout, stderr } = await tryGit(
    ["push", "--porcelain", "--no-follow-tags", "--no-recurse-submodules", "origin", `${commit}:refs/heads/${branch}`],
    limited(store.inRepo, NETWORK_TIMEOUT_MS),
  );
  if (exitCode === 0) return true;
  // Where pushes go to another address than fetches come from, fetching again would never help.
  if (/\[rejected\] \((fetch first|non-fast-forward)\)/.test(stdout)) {
    const now = await findOnOrigin(store, branch);
    if (now && !(await store.isAncestor(now, commit))) return false;
  }
  throw new Blocked(
    `origin refused the push to ${branch}. Let it through, or change \`land\` in [tasks]. Git said: ${stderr} ${stdout}`.trim(),
  );
}

/** Null if the two conflict. */
async function takeIn(store: TaskStore, own: string, base: string, message: string): Promise<string | null> {
  if (await store.isAncestor(base, own)) return own;
  if (await store.isAncestor(own, base)) return base;
  // As after the user has rewritten the base from its first commit.
  if (!(await store.git("merge-base", own, base).catch(() => ""))) return null;
  let merged = await store.merge(own, base);
  // Even a clean merge would bring back what the user has removed since a squash.
  const squashed = await findSquashed(store, own, base);
  const baseTree = await store.treeOf(base);
  const since = squashed && (await store.merge(own, await store.commit(baseTree, [base, squashed], message)));
  if (since && since.conflicts === null) merged = since;
  if (merged.conflicts !== null) return null;
  // All of it is in the base, as after a squash, so it starts afresh from there.
  return merged.tree === baseTree ? base : store.commit(merged.tree, [own, base], message, "lasts");
}

/** The latest commit of `own` whose changes the base once had in full, though they have been edited since. */
async function findSquashed(store: TaskStore, own: string, base: string): Promise<string | null> {
  const only = async (has: string, lacks: string, paths: string[] = []): Promise<string[]> => {
    const args = ["rev-list", "--first-parent", `--max-count=${SQUASH_DEPTH}`, has, `^${lacks}`, "--", ...paths];
    return (await store.git("--literal-pathspecs", ...args)).split("\n").filter(Boolean);
  };
  const changed = await store.git("diff", "--name-only", "--no-renames", "-z", `${base}...${own}`, "--");
  const paths = changed.split("\0").filter(Boolean);
  const bases = await only(base, own, paths.length > SQUASH_PATHS ? [] : paths);
  if (bases.length === 0) return null;
  const owns = await only(own, base);
  const isIn = async (commit: string, candidate: string): Promise<boolean> => {
    const { tree, conflicts } = await store.merge(commit, candidate);
    return conflicts === null && tree === (await store.treeOf(candidate));
  };
  // Each state of the branch is tried against each of the base, which is slow, but comes only where both changed one file.
  for (const commit of owns.slice(0, 10))
    for (const candidate of bases) if (await isIn(commit, candidate)) return commit;
  return null;
}
