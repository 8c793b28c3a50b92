import type { FileChange } from "../core/file-change.ts";
import { git, tryGit } from "../system/git.ts";
import type { Repository } from "./git.ts";
import { bounded, diffArguments, type PatchOptions, roomFor } from "./patch.ts";
import { type BranchRecord, readRecord } from "./records.ts";
import { askingIn } from "./users-repository.ts";

/** How many sessions back an earlier attempt of the same run is looked for. */
const LOOK_BACK = 50;

/** Where a run in a worktree stands as a session of it begins. Its commits stay in the user's repository. */
export async function branchAtStart(
  store: Repository,
  number: number,
  { dir, branch }: { dir: string; branch: string },
): Promise<Pick<BranchRecord, "kind" | "branch" | "worktree" | "base" | "before">> {
  const before = await git(["rev-parse", "HEAD"], askingIn(dir, store.signal));
  let base = before;
  for (let earlier = number - 1; earlier > Math.max(0, number - LOOK_BACK); earlier -= 1) {
    const record = await readRecord(store, earlier);
    if (record?.kind !== "branch" || record.branch !== branch) continue;
    base = record.base;
    break;
  }
  return { kind: "branch", branch, worktree: dir, base, before };
}

/** Also gives the files that this session changed, committed or not. */
export async function branchAtEnd(
  { signal }: Repository,
  record: BranchRecord,
): Promise<{ record: BranchRecord; paths: string[] }> {
  const options = askingIn(record.worktree, signal);
  const after = await git(["rev-parse", "HEAD"], options);
  const status = await git(["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"], options);
  const uncommitted = status.split("\0").flatMap((line) => line.slice(3) || []);
  const committed = (await changesBetween(record.worktree, record.before, after, signal)).map(({ path }) => path);
  return { record: { ...record, after, uncommitted }, paths: [...new Set([...committed, ...uncommitted])] };
}

/** The branch's tip, which has what `publish` committed too; or, once the branch is gone or reused, the session's end. */
export async function tipOf(dir: string, { branch, before, after = before }: BranchRecord): Promise<string> {
  const tip = `refs/heads/${branch}`;
  return (await tryGit(["merge-base", "--is-ancestor", after, tip], askingIn(dir))).exitCode === 0 ? tip : after;
}

export async function changesBetween(
  dir: string,
  from: string,
  to: string,
  signal?: AbortSignal,
): Promise<FileChange[]> {
  const args = ["diff-tree", "-r", "-z", "--name-status", "--no-renames", from, to, "--"];
  return [...(await git(args, askingIn(dir, signal))).matchAll(/(\w)\0([^\0]+)\0/g)].map(([, letter, path = ""]) => ({
    path,
    change: letter === "A" ? "added" : letter === "D" ? "removed" : "changed",
  }));
}

export async function branchPatch(dir: string, from: string, to: string, options: PatchOptions): Promise<string> {
  const args = ["--literal-pathspecs", "-c", "core.quotePath=false", ...diffArguments(from, to, options)];
  const text = await git(args, askingIn(dir));
  return bounded(Buffer.from(text && `${text}\n`), roomFor(options.only));
}
