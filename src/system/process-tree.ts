import { setTimeout as delay } from "node:timers/promises";
import { hidesTags, isSameBirth, listProcesses, type ProcessId, sendSignal, type TaggedProcess } from "./processes.ts";

const TERM_GRACE_MS = 2000;
/** A process in uninterruptible sleep, or another user's, may outlast even SIGKILL. */
const GIVE_UP_MS = 12_000;
const POLL_MS = 20;
const SLOW_POLL_MS = 1000;

export interface Tree {
  root: ProcessId | null;
  /** Environment entries that mark its members, wherever they have moved to. */
  tags: string[];
  /** The root led a process group and has only just exited, so the group's number is still its own. */
  ownsGroup?: boolean;
}

export function runTree(mark: string, root: ProcessId | null = null): Tree {
  return { root, tags: [`CRYO_RUN=${mark}`] };
}

/**
 * SIGTERM, then SIGKILL after `graceMs`, until none is left. `foreground` spares what the root
 * put in the background. Resolves to the pids that could not be ended.
 */
export async function endTree(
  tree: Tree,
  scope: "tree" | "foreground" = "tree",
  graceMs: number = TERM_GRACE_MS,
): Promise<number[]> {
  const startedMs = performance.now();
  // Members are remembered, because a child whose parent has died no longer looks like one.
  const known = new Map<number, string>();
  let first: Set<number> | undefined;
  for (;;) {
    const all = await listProcesses(tree.tags);
    first ??= new Set(all.map(({ pid }) => pid));
    const members = findMembers(all, tree, scope, known, first);
    const elapsedMs = performance.now() - startedMs;
    if (members.length === 0 || elapsedMs > GIVE_UP_MS) return members.map(({ pid }) => pid);
    for (const { pid, birth } of members) {
      if (elapsedMs >= graceMs) sendSignal(pid, "SIGKILL");
      else if (known.get(pid) !== birth) sendSignal(pid, "SIGTERM");
      known.set(pid, birth);
    }
    await delay(elapsedMs < 2 * TERM_GRACE_MS ? POLL_MS : SLOW_POLL_MS);
  }
}

function findMembers(
  all: TaggedProcess[],
  { root, ownsGroup }: Tree,
  scope: "tree" | "foreground",
  known: Map<number, string>,
  first: Set<number>,
): TaggedProcess[] {
  const others = all.filter(({ pid }) => pid !== process.pid && pid > 1);
  const isRoot = ({ pid, birth }: ProcessId): boolean => pid === root?.pid && isSameBirth(root.birth, birth);
  // With its leader gone, a group's number may have been used again, so it counts only where tags can't be seen.
  const isOrphaned = root !== null && hidesTags(root) && !others.some(({ pid }) => pid === root.pid);
  const group = ownsGroup || isOrphaned || others.some(isRoot) ? root?.pid : undefined;
  const members = new Set(
    others.filter(
      (one) =>
        isRoot(one) ||
        known.get(one.pid) === one.birth ||
        (scope === "tree" && (one.tagged || one.group === group)) ||
        // Started just as its parent was ended, it has nobody left to be found through.
        (one.group === group && !one.inBackground && !first.has(one.pid)),
    ),
  );
  // A set's iterator also visits what is added on the way.
  for (const member of members) {
    for (const child of others.filter(({ parent }) => parent === member.pid)) {
      const wentBackground = child.group !== member.group || (child.inBackground && !member.inBackground);
      if (scope === "tree" || !wentBackground) members.add(child);
    }
  }
  return [...members];
}
