import { basename } from "node:path";
import { LOCKED, reasonToKeep, removeEmptyBranch, removeWorktree } from "../../chamber/git/checkout.ts";
import { keptWorktrees, type Worktree, worktreeOf } from "../../chamber/git/worktrees.ts";
import { readHistory } from "../../chamber/history.ts";
import { loopChecks } from "../../chamber/sessions/folder.ts";
import { loopFile } from "../../chamber/settings/loops.ts";
import { gitFolderFor } from "../../chamber/tasks/places.ts";
import { CryoError, messageOf } from "../../core/errors.ts";
import { noSuchLoop } from "../../core/loops/control.ts";
import { findSpec } from "../../core/loops/specs.ts";
import { plural } from "../../core/text.ts";
import { MAIN } from "../../core/vocabulary.ts";
import type { KeptWorktree } from "../../protocol/loops.ts";
import { tryGit } from "../../system/git.ts";
import { removeFile } from "../../system/safe-write.ts";
import type { Chamber } from "../chamber.ts";
import { isServed } from "../host.ts";
import { describeLoops } from "../status/loops.ts";
import type { Handled, Handlers } from "./handler.ts";

const SHOWN_SESSIONS = 5;
/** Well within the time that a client waits for its answer. */
const LOOK_MS = 10_000;

export const HANDLERS: Handlers<"loops"> = {
  "loop.show": (host, { name }) => {
    const { chamber } = host;
    if (name === MAIN) throw new CryoError("not_found", "main has no loop file. `cryo status` shows what it is doing.");
    const { sources } = chamber.requireSettings();
    const loops = describeLoops(chamber, isServed(host));
    const info = loops.find((loop) => loop.name === name);
    if (!info) throw noSuchLoop(loops, name);
    const stored = chamber.state.loops.find((loop) => loop.name === name);
    const worktree = worktreeOf(chamber.paths, chamber.state, name);
    const source = sources.files[loopFile(name)];
    const data = {
      ...info,
      file: source === undefined ? null : { path: loopFile(name), text: source },
      worktree: worktree && { dir: worktree.dir, branch: worktree.branch },
      changes: stored?.changes ?? [],
      checks: loopChecks(chamber.paths, findSpec(chamber.view(), name)),
      sessions: info.last_run === null ? [] : readHistory(chamber.paths, { loop: name, limit: SHOWN_SESSIONS }),
    };
    return { message: `Loop ${name} is ${info.status}.`, data };
  },
  "loop.prune": ({ chamber }, { worktree }) => (worktree === null ? list(chamber) : remove(chamber, worktree)),
};

async function list({ paths, state }: Chamber): Promise<Handled<"loop.prune">> {
  const signal = AbortSignal.timeout(LOOK_MS);
  const data: KeptWorktree[] = [];
  for (const { dir } of keptWorktrees(paths, state)) {
    const reason = await reasonToKeep(dir, { cwd: paths.dir, signal }).catch((error) =>
      signal.aborted ? "there was no time to look into it" : messageOf(error),
    );
    data.push(describe(dir, reason, false));
  }
  return { message: `${plural(data.length, "worktree")} kept.`, data };
}

async function remove(chamber: Chamber, name: string): Promise<Handled<"loop.prune">> {
  const options = { cwd: gitFolderFor(chamber.paths, chamber.config) };
  const reason = await reasonToKeep(findKept(chamber, name).dir, options).catch(messageOf);
  const { stdout: current } = await tryGit(["branch", "--show-current"], { cwd: findKept(chamber, name).dir });
  // Looked up again, since a run may have taken the name meanwhile.
  const { dir, branch, marker } = findKept(chamber, name);
  if (reason === LOCKED)
    return {
      message: `Left ${name}, which is locked. Run \`git worktree unlock\` on it first.`,
      data: [describe(dir, reason, false)],
    };
  await removeWorktree(dir, options);
  removeFile(marker);
  // Its branch has a number added if the usual name was taken.
  const usual = branch.replace(/-kept-\d+$/, "");
  const own = current.replace(/-\d+$/, "") === usual ? current : branch;
  const kept = await removeEmptyBranch(own, options).catch((error) => [`kept its branch: ${messageOf(error)}`]);
  return { message: `${[`Removed ${name}`, ...kept].join(", and ")}.`, data: [describe(dir, reason, true)] };
}

function findKept({ paths, state }: Chamber, name: string): Worktree {
  const worktree = keptWorktrees(paths, state).find(({ dir }) => basename(dir) === name);
  if (worktree) return worktree;
  throw new CryoError(
    "not_found",
    "No kept worktree has that name, or a run is using it. `cryo loop prune` lists them.",
  );
}

function describe(dir: string, reason: string | null, removed: boolean): KeptWorktree {
  return { name: basename(dir), dir, reason, removed };
}
