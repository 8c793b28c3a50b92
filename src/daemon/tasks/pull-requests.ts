// Landing by a pull request. The check runs each minute until that is merged or closed, and any run may be cut short.
// The branch on origin only ever grows, so nothing that a person has pushed there is overwritten.

import { messageOf } from "../../core/errors.ts";
import type { TaskOutcome } from "../../core/events.ts";
import type { TaskSettings } from "../../core/settings.ts";
import { runOf } from "../../core/state/state.ts";
import type { Task } from "../../core/state/task.ts";
import { clipMiddle, fenced } from "../../core/text.ts";
import type { CheckRunner } from "../checks/runner.ts";
import { GitHub, type Pull, type Remark } from "./github.ts";
import { Blocked, type TaskStore } from "./store.ts";
import { findOnOrigin, findTarget, push, type Target } from "./target.ts";

/** What one round tells the agent. The rest waits for the next. */
const ROUND_LENGTH = 5000;

interface Stage {
  run: CheckRunner;
  task: Task;
  settings: TaskSettings;
  store: TaskStore;
  branch: string;
}

type Result = [outcome: TaskOutcome, output?: string];

/** The task's work, on top of `base`. `head` is the latest commit of the branch on origin that it has taken in. */
interface Work {
  base: string;
  commit: string;
  head: string | null;
}

export async function landByPullRequest(stage: Stage): Promise<Result> {
  const { task, settings, store, branch } = stage;
  const github = await GitHub.ofOrigin(store.inRepo);
  // By this, a pull request that was opened just before a kill is known again, even if it has been closed since.
  const mark = `<!-- cryo ${task.commit} -->`;
  let pull = task.pullRequest
    ? await github.pull(task.pullRequest.url)
    : (await github.pullsFrom(branch)).find(({ state, body }) => state === "open" || body.includes(mark));
  const seen = [...(task.pullRequest?.seen ?? [])];
  let work: Work = { base: task.base ?? "", commit: task.commit ?? "", head: task.pullRequest?.head ?? null };
  const result = (outcome: TaskOutcome, output: string = ""): Result => {
    const { base, commit, head } = work;
    const pullRequest = pull ? { url: pull.html_url, seen, head } : null;
    return [{ ...outcome, work: { base, commit, pullRequest, ...outcome.work } }, output];
  };
  if (pull?.merged_at) return result(...(await merged(stage, pull)));
  if (pull?.state === "closed") return result({ kind: "closed" });

  try {
    const target = await findTarget(store, { ...settings, land: "pr", base: pull?.base.ref ?? settings.base }, branch);
    const sent = await send(stage, work, target);
    work = sent.work;
    if (sent.conflicts !== null) return result({ kind: "sent back", by: "conflict" }, sent.conflicts);
    if (work.head === null) return result({ kind: "empty" });
    pull ??= await github.open(branch, target.base, task.title, `${describe(stage)}\n\n${mark}`);
    if (sent.hasPushed) return result({ kind: "open" });

    const comments = await unseen(await github.comments(pull), seen);
    if (comments) return result({ kind: "sent back", by: "comments" }, `On your pull request:\n\n${comments}`);
    const failures = await unseen(await github.failedChecks(work.head), seen);
    if (failures) return result({ kind: "sent back", by: "check" }, `On your pull request:\n\n${failures}`);
    return result({ kind: "open" });
  } catch (error) {
    if (!(error instanceof Blocked)) throw error;
    return result({ kind: "blocked" }, error.message);
  }
}

/** The agent's words are fenced, so that they mention nobody and close no issue. */
function describe({ run, task }: Stage): string {
  const work = runOf(run.context.chamber.state, task.loop);
  const summary = work?.summary && !work.summaryIsChat ? [fenced(run.context.mask(work.summary))] : [];
  return [...summary, "Opened by cryo. Failed checks and the comments of people who may push go to its agent."]
    .join("\n\n")
    .replaceAll("\0", " ");
}

/** It may have been merged while the agent was at work on another round. */
async function merged({ task, store, branch }: Stage, pull: Pull): Promise<Result> {
  const outcome: TaskOutcome = { kind: "landed", work: { landed: pull.merge_commit_sha ?? null } };
  const head = task.pullRequest?.head;
  if (!head || !task.commit || (await store.treeOf(head)) === (await store.treeOf(task.commit))) return [outcome];
  const kept = `${branch}-unmerged`;
  await store.move(kept, task.commit, "");
  return [
    { ...outcome, alert: `Task ${task.id} was merged before its latest round` },
    `${pull.html_url} lacks what its agent changed last. That is on the local branch ${kept}.`,
  ];
}

interface Sent {
  work: Work;
  hasPushed: boolean;
  /** In words for the agent. The work then has their markers. */
  conflicts: string | null;
}

/** Joins the work with what people have pushed, and pushes it unless it conflicts with that or with the base. */
async function send(stage: Stage, work: Work, target: Target): Promise<Sent> {
  const { task, store, branch } = stage;
  const { tip } = target;
  const head = await findOnOrigin(store, branch);
  const conflict = async (what: string, base: string, tree: string, conflicts: string): Promise<Sent> => ({
    work: { base, commit: await store.commit(tree, await parentsOf(base), task.title), head },
    hasPushed: false,
    conflicts: `${what} Resolve these conflicts, which are marked in the files, keeping what both sides meant:\n\n${conflicts}`,
  });
  const parentsOf = async (base: string): Promise<string[]> =>
    head === null ? [base] : (await store.isAncestor(base, head)) ? [head] : [head, base];
  const onto = async (parent: string, commit: string): Promise<string> =>
    store.commit(await store.treeOf(commit), [parent], task.title);

  let { base } = work;
  let tree = await store.treeOf(work.commit);
  if (head !== null && head !== work.head) {
    // Each side counts by what it changed since they last agreed, however it has rewritten its history.
    const joined = work.head
      ? await store.merge(await onto(work.head, head), await onto(work.head, work.commit))
      : await store.merge(head, work.commit);
    // A person may have brought the branch up to date.
    const shared = await store.git("merge-base", head, tip);
    if (await store.isAncestor(base, shared)) base = shared;
    tree = joined.tree;
    if (joined.conflicts !== null)
      return conflict("Somebody has pushed to your pull request.", base, tree, joined.conflicts);
  }
  if (base !== tip) {
    const onTip = await store.merge(await onto(base, tip), await store.commit(tree, [base], task.title));
    if (onTip.conflicts !== null)
      return conflict("Other work has landed, and yours is now on top of it.", tip, onTip.tree, onTip.conflicts);
    if (head === null && onTip.tree === target.tree) return { work, hasPushed: false, conflicts: null };
    // What was taken out of the base, or never pushed, is not published with the task.
    if (head === null && !(await store.isAncestor(base, tip))) [base, tree] = [tip, onTip.tree];
  }

  const parents = await parentsOf(base);
  if (head !== null && parents.length === 1 && tree === (await store.treeOf(head)))
    return { work: { base, commit: head, head }, hasPushed: false, conflicts: null };
  const isFirst = head === null || (await store.isAncestor(head, tip));
  const message = isFirst ? `${task.title}\n\nCryo-Task: ${task.id}` : `Revise: ${task.title}`;
  const commit = await store.commit(tree, parents, message, "lasts");
  if (!(await push(store, commit, branch))) return send(stage, work, target);
  return { work: { base, commit, head: commit }, hasPushed: true, conflicts: null };
}

/** As many as fit in a round. They are added to `seen` only once nothing can fail any more. */
async function unseen(remarks: Remark[], seen: string[]): Promise<string> {
  const [keys, texts]: [string[], string[]] = [[], []];
  for (const { key, read } of remarks.filter((remark) => !seen.includes(remark.key))) {
    const text = clipMiddle((await read()) ?? "", ROUND_LENGTH);
    if (texts.length > 0 && [...texts, text].join("\n\n").length > ROUND_LENGTH) break;
    keys.push(key);
    if (text) texts.push(text);
  }
  seen.push(...keys);
  return texts.join("\n\n");
}

/** For a task that was dropped. Its pull request may have been merged since cryo last looked. */
export async function closePullRequest(stage: Stage, url: string): Promise<Result> {
  try {
    const github = await GitHub.ofOrigin(stage.store.inRepo);
    const pull = await github.pull(url);
    if (pull.merged_at) return await merged(stage, pull);
    if (pull.state === "open") await github.close(pull);
    return [{ kind: "closed" }];
  } catch (error) {
    const alert = `The pull request of task ${stage.task.id} is still open`;
    return [{ kind: "closed", alert }, `Close ${url} yourself. ${messageOf(error)}`];
  }
}
