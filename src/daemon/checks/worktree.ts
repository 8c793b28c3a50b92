import { defaultBranch, fetchBase } from "../../chamber/git/base.ts";
import { closeAbandoned, closeWorktree } from "../../chamber/git/close-worktree.ts";
import { isWorktreeOpen, NotFetched, openWorktree } from "../../chamber/git/open-worktree.ts";
import { type Worktree, worktreesInUse } from "../../chamber/git/worktrees.ts";
import { messageOf } from "../../core/errors.ts";
import type { CheckResult } from "../../core/events.ts";
import { MINUTE_MS } from "../../core/time/duration.ts";
import { CHECK_TIMEOUT_MS, passed, runLoopCommand } from "./commands.ts";
import type { CheckRunner } from "./runner.ts";

const CHECKOUT_TIMEOUT_MS = 15 * MINUTE_MS;

export async function prepare(run: CheckRunner): Promise<CheckResult> {
  const worktree = run.worktree;
  try {
    if (worktree && !isWorktreeOpen(worktree)) await makeWorktree(run, worktree);
  } catch (error) {
    if (!(error instanceof NotFetched)) throw error;
    return { ok: false, exitCode: null, output: error.message, broken: false, cause: "network" };
  }
  return runLoopCommand(run, "setup");
}

export async function cleanUp(run: CheckRunner): Promise<CheckResult> {
  const worktree = run.worktree;
  if (!worktree) return passed();
  return passed((await run.within(CHECKOUT_TIMEOUT_MS, (options) => closeWorktree(worktree, options))).join("; "));
}

async function makeWorktree(run: CheckRunner, worktree: Worktree): Promise<void> {
  const { chamber } = run.context;
  const log = (text: string): void => run.context.log(`loop ${run.check.loop}: ${text}`);
  // Work on an old commit would be published as if it were current.
  await run.within(CHECK_TIMEOUT_MS, fetchBase).catch((error) => {
    throw new NotFetched(`The default branch could not be fetched from origin. ${messageOf(error)}`);
  });
  await run.within(CHECKOUT_TIMEOUT_MS, async (options) => {
    const base = await defaultBranch(options);
    const inUse = worktreesInUse(chamber.paths, chamber.state);
    const kept = await closeAbandoned(chamber.paths, inUse, options).catch((error) => [messageOf(error)]);
    for (const line of [...kept, ...(await openWorktree(worktree, base, options))]) log(line);
  });
}
