// The stages of a task that are no sessions. Each may be cut short at any point, and is then simply run again.

import { relative } from "node:path";
import { commitOf } from "../../chamber/git/repository.ts";
import {
  repositoryFor,
  storeOf,
  targetBranch,
  taskBranch,
  whyNoRepository,
  workingCopyOf,
} from "../../chamber/tasks/places.ts";
import { isAmong } from "../../core/cli-files.ts";
import type { CheckResult, TaskOutcome } from "../../core/events.ts";
import { cliFilesOf } from "../../core/set-aside.ts";
import { TASK_DEFAULTS, type TaskSettings } from "../../core/settings.ts";
import type { CheckKind } from "../../core/state/run.ts";
import { runOf } from "../../core/state/state.ts";
import type { Base, Task } from "../../core/state/task.ts";
import { taskOf } from "../../core/tasks/backlog.ts";
import { landsAtOnce } from "../../core/tasks/stages.ts";
import { clipStart } from "../../core/text.ts";
import { HOUR_MS, MINUTE_MS } from "../../core/time/duration.ts";
import { namedByGit } from "../../sandbox/git.ts";
import { statOf } from "../../system/files.ts";
import type { CheckRunner } from "../checks/runner.ts";
import { keepCheck } from "../checks/runner.ts";
import { WorkingCopy } from "./copy.ts";
import { closePullRequest, landByPullRequest } from "./pull-requests.ts";
import { Blocked, type Merge, TaskStore } from "./store.ts";
import { findTarget, push, type Target } from "./target.ts";

/** A base that failed may have been unlucky, so its check is run again after this long, though it has not moved. */
const BASE_RETRY_MS = 30 * MINUTE_MS;
/** Each command has a limit of its own, so this only catches a git that hangs. */
const STAGE_TIMEOUT_MS = 6 * HOUR_MS;
/** Leaves room for the words around it. */
const OUTPUT_LENGTH = 5000;
const LISTED_FILES = 20;
/** Other checkouts may take their hooks from these, though this one does not. */
const HOOK_FOLDERS = [".husky", ".githooks"];

export interface Stage {
  run: CheckRunner;
  task: Task;
  settings: TaskSettings;
  /** What is known of the base. */
  known: Base | null;
  store: TaskStore;
  copy: WorkingCopy;
  /** In the repository: the task's own, and the one that tasks land on. */
  branch: string;
  targetBranch: string;
}

const STAGES: Partial<Record<CheckKind, (stage: Stage) => Promise<CheckResult>>> = {
  prepare,
  validate,
  land,
  cleanup: cleanUp,
};

export function runTaskCheck(run: CheckRunner): Promise<CheckResult> {
  const { paths, config, settings, state } = run.context.chamber;
  const { loop, kind } = run.check;
  const [task, carryOut] = [taskOf(state, loop), STAGES[kind]];
  if (!task || !carryOut) throw new Error(`There is no ${kind} for ${loop}.`);
  return run.within(STAGE_TIMEOUT_MS, async (options) => {
    try {
      const repo = repositoryFor(paths, config);
      const problem = whyNoRepository(repo);
      if (repo === null || problem !== null) throw new Blocked(problem ?? "");
      const store = new TaskStore(storeOf(paths), repo, options);
      const copy = new WorkingCopy(
        run,
        store,
        workingCopyOf(paths, loop),
        task.id,
        settings.sessionTimeoutMs || HOUR_MS,
      );
      const branches = {
        branch: task.branch ?? taskBranch(paths, config, loop),
        targetBranch: targetBranch(paths, config),
      };
      const stage: Stage = {
        run,
        task,
        settings: settings.tasks ?? TASK_DEFAULTS,
        known: state.backlog.base,
        store,
        copy,
        ...branches,
      };
      const isGone = task.base !== null && !statOf(copy.dir);
      const isLost = isGone && !(await recover(stage));
      if ((kind === "validate" && isGone) || (kind === "land" && isLost))
        return outcome({ kind: "sent back", by: "check" }, "Your working copy was lost. Do again what this one lacks.");
      if (isLost) stage.task = { ...task, base: null, commit: null };
      const result = await carryOut(stage).catch((error) => {
        if (kind === "land" && error instanceof Blocked) return outcome({ kind: "blocked" }, error.message);
        throw error;
      });
      const waits =
        result.task?.kind === "blocked" || result.task?.kind === "base fails" || result.task?.kind === "sent back";
      if (kind === "land" && waits) await showBranch(stage, task.commit);
      return result;
    } catch (error) {
      if (!(error instanceof Blocked)) throw error;
      if (kind === "land" || kind === "validate") return outcome({ kind: "blocked" }, error.message);
      if (kind !== "prepare" || runOf(state, loop)?.lastSession !== null) throw error;
      return outcome({ kind: "base fails", base: { tree: null, problem: error.message, isNews: true } });
    }
  });
}

/** The store goes with the state folder, as after a move of the chamber. The task's branch may still have its work. */
async function recover({ task, store, branch }: Stage): Promise<boolean> {
  await store.take([`refs/heads/${branch}`]);
  return (await store.git("rev-list", "--no-walk", "--ignore-missing", task.commit ?? task.base ?? "")) !== "";
}

export function outcome(task: TaskOutcome, output: string = ""): CheckResult {
  return { ok: true, exitCode: 0, output, broken: false, task };
}

async function prepare(stage: Stage): Promise<CheckResult> {
  const { run, task, settings, known, store, copy, branch } = stage;
  const isFresh = runOf(run.context.chamber.state, task.loop)?.lastSession === null;
  const start = task.commit ?? (isFresh ? null : task.base);
  if (start) {
    const landed = isFresh || (await attemptOf(stage)) ? await hasLanded(stage) : null;
    if (landed) return landed;
    if (!copy.exists) await restore(stage, start);
    else if (task.needsReset) await copy.reset(start);
    return outcome({ kind: "ready" });
  }
  const target = await findTarget(store, settings, stage.targetBranch);
  const { tip, tree } = target;
  // With its state lost, a chamber would do its whole backlog again.
  const earlier = await findByTrailer(stage, tip);
  if (earlier) return outcome({ kind: "landed", work: { landed: earlier }, isOld: true });
  const mayMend = task.priority === "high";
  if (!mayMend && isKnownToFail(known, tree))
    return outcome({ kind: "base fails", base: { tree, problem: known?.problem ?? null, isNews: false } });
  await copy.create(tip);
  const mustCheck = !mayMend && (known?.tree !== tree || known.problem !== null);
  const failure = (await failureOf(stage, "setup")) ?? (mustCheck ? await failureOf(stage, "validate") : null);
  if (failure && !mayMend) {
    copy.remove();
    return baseFails(target, failure.text);
  }
  if (settings.setup || (mustCheck && settings.validate)) await copy.ignoreLeftovers();
  const base = mustCheck ? { tree, problem: null, isNews: true } : undefined;
  return outcome({ kind: "ready", work: { branch, base: tip, commit: null }, base, apart: target.apart });
}

/** For a working copy that is gone, as that of a dropped task is. */
async function restore(stage: Stage, commit: string): Promise<void> {
  await stage.copy.create(commit);
  if (stage.settings.setup && !(await failureOf(stage, "setup"))) await stage.copy.ignoreLeftovers();
}

function isKnownToFail(known: Base | null, tree: string): boolean {
  return known?.tree === tree && known.problem !== null && Math.abs(Date.now() - known.ranAt) < BASE_RETRY_MS;
}

function baseFails({ base, tip, tree }: Target, failure: string): CheckResult {
  const problem = `The base itself fails its check, at commit ${tip.slice(0, 12)} (from ${base}).\n\n${failure}`;
  return outcome({ kind: "base fails", base: { tree, problem, isNews: true } }, problem);
}

/** Null if the command passes, or there is none. */
async function failureOf(
  { run, settings, copy }: Stage,
  key: "setup" | "validate",
): Promise<{ text: string; error: string | null } | null> {
  const command = settings[key];
  if (command === null) return null;
  const result = await copy.shell(command);
  if (result.ownFault) throw new Error(result.output);
  if (run.check.kind === "validate") keepCheck(run, key, result);
  const code = result.exitCode === null ? "no exit code" : `code ${result.exitCode}`;
  const text = `\`${key}\` failed (${code}):\n\n${clipStart(result.output.trim(), OUTPUT_LENGTH)}`;
  return result.ok ? null : { text, error: result.error ?? null };
}

/** Null if the task has changed nothing. */
async function collect({ task, store, copy }: Stage, base: string): Promise<{ commit: string; tree: string } | null> {
  const commit = await copy.collect(base, task.title);
  if (!commit) return null;
  const [tree = "", baseTree] = (await store.git("rev-parse", `${commit}^{tree}`, `${base}^{tree}`)).split("\n");
  return tree === baseTree ? null : { commit, tree };
}

async function validate(stage: Stage): Promise<CheckResult> {
  const { task, store, copy } = stage;
  const base = task.base ?? "";
  if (!copy.exists) throw new Error(`Its working copy, ${copy.dir}, is no longer a repository.`);
  const work = await collect(stage, base);
  if (!work) return outcome({ kind: "empty", work: { commit: null } });
  const { commit, tree } = work;
  const sendBack = async (text: string, error: string | null = null): Promise<CheckResult> => {
    await showBranch(stage, commit);
    return outcome({ kind: "sent back", by: "check", error, work: { commit } }, text);
  };
  // Landed as it is, it would take back all that it lacks.
  if (!(await store.isAncestor(base, commit)))
    return sendBack(`Your branch no longer has the commit that it started from. Run \`git rebase ${base}\`.`);
  if (task.rounds.some(({ by }) => by === "conflict")) {
    const marked = await store.git("diff", "--name-only", "-G^(<<<<<<<|>>>>>>>) [0-9a-f]{40}", base, commit, "--");
    if (marked) return sendBack(`These files still have conflict markers:\n\n${marked}`);
  }
  const failure = await failureOf(stage, "validate");
  if (failure) return sendBack(failure.text, failure.error);
  const settingsFiles = await changedSettings(stage, base, commit);
  // A branch that would be deleted a moment later is not worth making.
  if (settingsFiles.length > 0 || !landsAtOnce(stage.run.context.chamber.settings)) await showBranch(stage, commit);
  return outcome({ kind: "passed", work: { commit, passedTree: tree, settingsFiles } });
}

async function changedSettings({ run, store }: Stage, base: string, commit: string): Promise<string[]> {
  const ofGit = [...HOOK_FOLDERS, ...namedByGit(store.repo).map((path) => relative(store.repo, path))];
  const names = [...cliFilesOf(run.context.chamber.settings), ...ofGit];
  const changed = await store.git("diff-tree", "-r", "--name-only", "-z", base, commit);
  return changed
    .split("\0")
    .filter((path) => isAmong(names, path))
    .slice(0, LISTED_FILES);
}

/** A person may have checked the branch out, or committed to it. Then it is theirs, and the store alone has the work. */
async function showBranch({ run, task, store, branch }: Stage, commit: string | null): Promise<void> {
  const shown = `refs/shown/${task.loop}`;
  try {
    const earlier = await store.find(shown);
    if (commit === earlier) return;
    const isMoved =
      (await store.move(branch, commit, earlier ?? "")) || (commit !== null && (await store.move(branch, commit, "")));
    // An earlier try may have been cut short between the two.
    const isThere = isMoved || (await commitOf(`refs/heads/${branch}`, store.inRepo)) === commit;
    if (isThere) await store.keep(shown, commit);
  } catch (error) {
    if (!(error instanceof Blocked)) throw error;
    run.context.log(`task ${task.id}: ${error.message}`);
  }
}

async function land(stage: Stage): Promise<CheckResult> {
  const { task, settings, store, copy } = stage;
  if (settings.land === "pr" || task.pullRequest) return outcome(...(await landByPullRequest(stage)));
  for (;;) {
    const target = await findTarget(store, settings, stage.targetBranch);
    const { tip, current, apart } = target;
    const earlier = await findLanded(stage, target);
    if (earlier) return outcome({ kind: "landed", work: { landed: earlier } });
    // Moving it asks again. This only spares a check whose result could not be used.
    if (settings.land === "branch" && settings.validate !== null) await store.requireFree(stage.targetBranch);
    if (task.priority !== "high" && isKnownToFail(stage.known, target.tree) && task.blockedBy)
      return outcome(
        { kind: "base fails", base: { tree: target.tree, problem: stage.known?.problem ?? null, isNews: false } },
        task.blockedBy,
      );

    const { tree, conflicts } = await mergeOnto(stage, target);
    if (tree === target.tree && conflicts === null)
      return outcome({ kind: "empty", work: { base: tip, commit: null } });
    if (conflicts !== null || (settings.validate !== null && tree !== task.passedTree)) {
      const work = { base: tip, commit: await store.commit(tree, [tip], task.title) };
      const moved = "Other work has landed, and yours is now on top of it.";
      if (conflicts !== null)
        return outcome(
          { kind: "sent back", by: "conflict", work },
          `${moved} Resolve these conflicts, which are marked in the files, keeping what both sides meant:\n\n${conflicts}`,
        );
      if (!copy.exists) await restore(stage, work.commit);
      const failure = await failureAt(stage, work.commit);
      const baseFailure = failure && (await failureOfBase(stage, target));
      if (baseFailure) return baseFailure;
      if (failure) return outcome({ kind: "sent back", by: "check", work }, `${moved} Together, ${failure}`);
    }

    const landed = await store.commit(tree, [tip], `${task.title}\n\nCryo-Task: ${task.id}`, "lasts");
    await store.keep(attemptRef(task), landed);
    const hasMoved =
      settings.land === "branch"
        ? await store.move(stage.targetBranch, landed, current)
        : await push(store, landed, target.base);
    if (hasMoved)
      return outcome({ kind: "landed", work: { landed }, apart, base: { tree, problem: null, isNews: true } });
  }
}

/** Only what the task itself changed is merged, even where the user has since rewritten what it started from. */
async function mergeOnto({ task, store }: Stage, { tip, tree }: Target): Promise<Merge> {
  const ours = tip === task.base ? tip : await store.commit(tree, [task.base ?? ""], "The target");
  return store.merge(ours, task.commit ?? "");
}

/** Written before the target moves, since a try that fails or is cut short may have landed all the same. */
function attemptRef({ commit }: Task): string {
  return `refs/landing/${commit}`;
}

async function attemptOf({ task, store }: Stage): Promise<string | null> {
  return task.commit ? store.find(attemptRef(task)) : null;
}

/** The commit of an earlier try, if the target has it, also by way of a squash. */
async function findLanded(stage: Stage, target: Target): Promise<string | null> {
  const attempt = await attemptOf(stage);
  if (!attempt || (await stage.store.isAncestor(attempt, target.current || target.tip))) return attempt;
  const { tree, conflicts } = await mergeOnto(stage, target);
  return tree === target.tree && conflicts === null ? attempt : findByTrailer(stage, target.tip);
}

/** By its title too, since another backlog may have had its id. A squash indents both, and GitHub adds a number. */
async function findByTrailer({ task, store }: Stage, tip: string): Promise<string | null> {
  const [id, title] = [task.id, task.title].map((text) => text.replace(/[$(*+.?[\\^{|)]/g, "\\$&"));
  const greps = [`--grep=^ *Cryo-Task: ${id}$`, `--grep=^[ *]*${title}( \\(#[0-9]+\\))?$`];
  return (await store.git("rev-list", "-1", "--since=1.year", "-E", "--all-match", ...greps, tip, "--")) || null;
}

/** For whatever ends a task, or gives it back to its agent. */
async function hasLanded(stage: Stage): Promise<CheckResult | null> {
  const target = await findTarget(stage.store, stage.settings, stage.targetBranch);
  const landed = (await findLanded(stage, target)) ?? (await findByTrailer(stage, target.tip));
  return landed === null ? null : outcome({ kind: "landed", work: { landed } });
}

/** What has landed meanwhile may need a new `setup`, which is run only if the check fails without. */
async function failureAt(stage: Stage, commit: string): Promise<string | null> {
  await stage.copy.reset(commit);
  const first = await failureOf(stage, "validate");
  if (!first || stage.settings.setup === null) return first?.text ?? null;
  return ((await failureOf(stage, "setup")) ?? (await failureOf(stage, "validate")))?.text ?? null;
}

async function failureOfBase(stage: Stage, target: Target): Promise<CheckResult | null> {
  const { known, task } = stage;
  if (task.priority === "high" || (known?.tree === target.tree && known.problem === null)) return null;
  const failure = await failureAt(stage, target.tip);
  return failure === null ? null : baseFails(target, failure);
}

async function cleanUp(stage: Stage): Promise<CheckResult> {
  const { task, copy } = stage;
  const ending = task.end === "dropped" ? await giveUp(stage) : null;
  const isKept = task.end === "dropped" && ending?.task?.kind !== "landed";
  // After a check or a review, the working copy no longer has the agent's own work.
  const hasLeftovers = isKept && copy.exists && task.base !== null && !task.needsReset;
  const commit = (hasLeftovers && (await collect(stage, task.base ?? ""))?.commit) || task.commit;
  if (task.base !== null && (commit || !isKept)) await showBranch(stage, isKept ? commit : null);
  copy.remove();
  const work = { ...ending?.task?.work, commit, branch: isKept && commit ? stage.branch : null };
  return outcome({ kind: "ready", ...ending?.task, work }, ending?.output);
}

/** Where git can't tell now whether it has landed, a retry asks again. */
async function giveUp(stage: Stage): Promise<CheckResult | null> {
  const { pullRequest } = stage.task;
  if (pullRequest) return outcome(...(await closePullRequest(stage, pullRequest.url)));
  return (await attemptOf(stage)) ? hasLanded(stage).catch(() => null) : null;
}
