// The commit that tasks start from, and land on.

import { commitOf } from "../../chamber/git/repository.ts";
import type { TaskSettings } from "../../core/settings.ts";
import { tryGit } from "../../system/git.ts";
import { Blocked, inTurn, type TaskStore } from "./store.ts";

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

/** How far back a squash of the target is looked for. */
const SQUASH_DEPTH = 50;

export async function findTarget(
  store: TaskStore,
  { land, base: named }: TaskSettings,
  branch: string,
): Promise<Target> {
  const base = land === "branch" ? (named ?? (await localDefault(store))) : await fetchOrigin(store, named);
  const [baseRef, ownRef] = [
    land === "branch" ? `refs/heads/${base}` : `refs/remotes/origin/${base}`,
    `refs/heads/${branch}`,
  ];
  const found = await store.take(land === "branch" ? [baseRef, ownRef] : [baseRef]);
  const [baseTip, current = ""] = [found.get(baseRef), found.get(ownRef)];
  if (!baseTip)
    throw new Blocked(
      `${store.repo} has no branch ${base} with a commit on it. Set \`base\` in [tasks] to one that it has.`,
    );
  const tip = current ? await takeIn(store, current, baseTip, `Merge ${base} into ${branch}`) : baseTip;
  const apart = `${base} can't be merged into ${branch} without conflicts, so tasks go on without its latest commits. Merge the two yourself.`;
  return { base, current, tip: tip ?? current, tree: await store.treeOf(tip ?? current), apart: tip ? null : apart };
}

async function localDefault({ inRepo, repo }: TaskStore): Promise<string> {
  const nameOf = async (ref: string): Promise<string> =>
    (await tryGit(["symbolic-ref", "--quiet", ref], inRepo)).stdout.replace(/^refs\/(heads|remotes\/origin)\//, "");
  for (const find of [() => nameOf("refs/remotes/origin/HEAD"), () => "main", () => "master", () => nameOf("HEAD")]) {
    const name = await find();
    if (name && !name.startsWith("cryo/") && (await commitOf(`refs/heads/${name}`, inRepo))) return name;
  }
  throw new Blocked(
    `The default branch of ${repo} can't be told. Make a first commit there, or set \`base\` in [tasks].`,
  );
}

/** Returns the base's name. Only `origin` itself knows what its default branch is called now. */
async function fetchOrigin({ inRepo, repo }: TaskStore, named: string | null): Promise<string> {
  const run = async (args: string[]): Promise<string> => {
    const { exitCode, stdout, stderr } = await tryGit(args, inRepo);
    if (exitCode === 0) return stdout;
    throw new Blocked(
      `The remote origin of ${repo} can't be fetched. With no remote, set land = "branch". Git said: ${stderr}`,
    );
  };
  const base = named ?? /^ref: refs\/heads\/(\S+)/m.exec(await run(["ls-remote", "--symref", "origin", "HEAD"]))?.[1];
  if (!base) throw new Blocked("The remote origin has no default branch. Set `base` in [tasks].");
  const args = [
    "fetch",
    "--quiet",
    "--no-tags",
    "--no-write-fetch-head",
    "--no-recurse-submodules",
    "--no-auto-gc",
    "--",
    "origin",
    `+refs/heads/${base}:refs/remotes/origin/${base}`,
  ];
  await inTurn(() => run(args));
  return base;
}

/** Null if the two conflict. */
async function takeIn(store: TaskStore, own: string, base: string, message: string): Promise<string | null> {
  if (await store.isAncestor(base, own)) return own;
  if (await store.isAncestor(own, base)) return base;
  let merged = await store.merge(own, base);
  const squashed = merged.conflicts === null ? null : await findSquashed(store, own, base);
  const baseTree = await store.treeOf(base);
  if (squashed) merged = await store.merge(own, await store.commit(baseTree, [base, squashed], message));
  if (merged.conflicts !== null) return null;
  // All of it is in the base, as after a squash, so it starts afresh from there.
  return merged.tree === baseTree ? base : store.commit(merged.tree, [own, base], message, "lasts");
}

/** The latest commit of `own` whose changes the base once had in full, though they have been edited since. */
async function findSquashed(store: TaskStore, own: string, base: string): Promise<string | null> {
  const only = async (has: string, lacks: string): Promise<string[]> =>
    (await store.git("rev-list", "--first-parent", `--max-count=${SQUASH_DEPTH}`, has, `^${lacks}`))
      .split("\n")
      .filter(Boolean);
  const [owns, bases] = [await only(own, base), await only(base, own)];
  const isIn = async (commit: string, candidate: string): Promise<boolean> => {
    const { tree, conflicts } = await store.merge(commit, candidate);
    return conflicts === null && tree === (await store.treeOf(candidate));
  };
  // Each state of the branch is tried against each of the base, which is slow, but comes only with a conflict.
  for (const commit of owns.slice(0, 10))
    for (const candidate of bases) if (await isIn(commit, candidate)) return commit;
  return null;
}
