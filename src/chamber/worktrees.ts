import { join } from "node:path";
import type { Loop } from "../core/state.ts";
import type { Paths } from "./paths.ts";

export interface Worktree {
  dir: string;
  branch: string;
}

/** Derived from the run, never stored, so that an edited `timer.json` can't point git at another folder. */
export function worktreeOf({ hidden }: Paths, loop: Loop | undefined): Worktree | null {
  const number = loop?.run?.branchNumber ?? null;
  if (!loop || number === null) return null;
  return { dir: join(hidden, "worktrees", `${loop.name}-${number}`), branch: `cryo/${loop.name}/${number}` };
}
