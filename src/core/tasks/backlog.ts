// How each task stands. The scheduler and every view go by this.

import type { LoopSpec } from "../settings.ts";
import { LOOP_DEFAULTS, TASK_DEFAULTS } from "../settings.ts";
import type { Question, State } from "../state/state.ts";
import { loopOf, runOf } from "../state/state.ts";
import type { Backlog, TaskFile } from "../state/task.ts";
import { PRIORITIES, type Priority, type Task } from "../state/task.ts";
import { clip, fnv1a, oneLine } from "../text.ts";
import { type View, when } from "../transaction.ts";
import type { TaskStatus } from "../vocabulary.ts";
import { isTaskLoop } from "../vocabulary.ts";

export const NO_BACKLOG: Backlog = { files: new Map(), ended: new Map(), settlesAt: null };

/** An id's letter case means nothing. The rest of the name is safe for a folder and a branch. */
export function taskLoop(id: string): string {
  const lower = id.trim().toLowerCase();
  if (/^[a-z\d][\w-]{0,59}$/.test(lower)) return `task.${lower}`;
  const words = lower.match(/[a-z\d]+/g) ?? ["task"];
  return `task.${words.join("-").slice(0, 50)}-${fnv1a(lower).toString(36)}`;
}

export function taskOf({ backlog }: State, loop: string): Task | undefined {
  return isTaskLoop(loop) ? backlog.tasks.find((task) => task.loop === loop) : undefined;
}

export function questionOf({ memory }: State, loop: string): Question | undefined {
  return memory.questions.find((question) => question.task === loop);
}

/** A task as a loop that runs once. */
export function taskSpec({ state, settings }: View, loop: string): LoopSpec {
  const { setup, validate, maxIterations, review, model } = settings.tasks ?? TASK_DEFAULTS;
  const provider = runOf(state, loop)?.stage === "review" && typeof review === "string" ? review : null;
  return {
    ...LOOP_DEFAULTS,
    name: loop,
    action: { kind: "task" },
    // Another provider has models of its own.
    access: model === null || provider !== null ? {} : { model },
    provider,
    setup,
    validate,
    maxIterations,
    circuitBreaker: 0,
    stuckAfter: 0,
  };
}

export interface Standing {
  loop: string;
  id: string;
  title: string;
  status: TaskStatus;
  /** For what it waits, or why it needs the user. */
  note: string | null;
  /** What of that is the fault of the files, and goes when they are mended. */
  fileProblem: string | null;
  /** It has no run yet, and all that it comes after is done. */
  canBegin: boolean;
  file: TaskFile | undefined;
  task: Task | undefined;
}

/** Every task, by loop name: those with files in their order, and then those whose files have gone. */
export function standings(view: View, { files, ended }: Backlog): Map<string, Standing> {
  const { backlog, pending } = view.state;
  const unwritten = pending.flatMap(({ write }) => (write.type === "task" ? [write.task] : []));
  const known = new Map([...ended, ...[...unwritten, ...backlog.tasks].map((task) => [task.loop, task] as const)]);
  const endOf = (loop: string): Task["end"] => (files.get(loop)?.isDone ? "done" : (known.get(loop)?.end ?? null));
  const circular = inCircles(
    new Map([...files].flatMap(([loop, { after }]) => (endOf(loop) ? [] : [[loop, after.map(taskLoop)]]))),
  );

  const beforeStart = (loop: string, { after }: TaskFile): [fileProblem: string | null, note: string | null] => {
    const open = after.filter((id) => endOf(taskLoop(id)) !== "done");
    const unknown = open.find((id) => !files.has(taskLoop(id)) && !known.has(taskLoop(id)));
    const dropped = open.find((id) => endOf(taskLoop(id)) === "dropped");
    if (unknown) return [`It comes after ${clip(unknown, 80)}, and there is no such task. Correct its file.`, null];
    if (dropped) return [`It comes after ${dropped}, which was dropped. Retry that, or correct this one's file.`, null];
    if (circular.has(loop))
      return [`It comes after ${open.join(", ")}, and so after itself. Correct one of the files.`, null];
    return [null, open.length > 0 ? `It comes after ${clip(open.join(", "), 200)}.` : null];
  };
  const standingOf = (loop: string): Standing => {
    const [file, task] = [files.get(loop), known.get(loop)];
    const common = { loop, id: file?.id ?? task?.id ?? "", title: file?.title ?? task?.title ?? "", file, task };
    const as = (status: TaskStatus, note: string | null = null): Standing => ({
      ...common,
      status,
      note,
      fileProblem: null,
      canBegin: false,
    });
    const end = endOf(loop);
    if (end) return as(end);
    const hasBegun = runOf(view.state, loop) !== undefined;
    const [afterProblem, after] = file && !hasBegun ? beforeStart(loop, file) : [null, null];
    const fileProblem = file ? (file.problem ?? afterProblem) : "Its file is gone. Put it back, or drop the task.";
    if (fileProblem) return { ...as("needs_you", fileProblem), fileProblem };
    if (after) return as("waiting", after);
    return { ...as(...progressOf(view, loop, task, file?.priority ?? "medium")), canBegin: !hasBegun };
  };
  return new Map([...new Set([...files.keys(), ...known.keys()])].map((loop) => [loop, standingOf(loop)]));
}

function progressOf(view: View, loop: string, task: Task | undefined, priority: Priority): [TaskStatus, string | null] {
  const { state, now } = view;
  const run = runOf(state, loop);
  const question = run && !run.session && questionOf(state, loop);
  if (task?.problem) return ["needs_you", task.problem];
  if (question) return ["needs_you", `It asks (${question.id}): ${clip(oneLine(question.text), 300)}`];
  if (task && run?.stage === "approve") return ["needs_you", approvalNote(task)];
  if (waitsForBase(view, loop, priority)) return ["waiting", state.backlog.base?.problem?.split("\n")[0] ?? null];
  if (!task || !run) return ["queued", null];
  if (run.session || state.checks.some((check) => check.loop === loop)) return ["working", null];
  if (task.blockedBy) return ["waiting", task.blockedBy];
  if (task.wakeAt !== null && task.wakeAt > now)
    return ["waiting", `Its agent sleeps until ${when(view, task.wakeAt)}.`];
  if (loopOf(state, loop)?.pausedBy) return ["waiting", "Its session was aborted. `cryo resume` lets it go on."];
  if (run.setback && run.dueAt > now)
    return ["waiting", `It is tried again at ${when(view, run.dueAt)}. ${clip(oneLine(run.setback.reason), 300)}`];
  if (run.stage !== "land") return ["waiting", "It waits for its turn."];
  return [
    "waiting",
    task.pullRequest ? `Its pull request is open: ${task.pullRequest.url}` : "It waits its turn to land.",
  ];
}

export function approvalNote({ settingsFiles }: Task): string {
  const files = clip(oneLine(settingsFiles.join(", ")), 200);
  return `It waits for your approval${files && `, since it changes what an agent or git may run: ${files}`}.`;
}

/** No session is spent on a base that fails, but a task of high priority may be the one that mends it. */
export function waitsForBase({ state }: View, loop: string, priority: Priority): boolean {
  const { base } = state.backlog;
  const run = runOf(state, loop);
  const isFresh = !run || (run.stage === "prepare" && run.lastSession === null);
  return isFresh && Boolean(base?.problem) && (priority !== "high" || base?.tree === null);
}

export function byPriority(a: Standing, b: Standing): number {
  return PRIORITIES.indexOf(a.file?.priority ?? "medium") - PRIORITIES.indexOf(b.file?.priority ?? "medium");
}

/** Those that come after themselves: what is left once all that has nothing before it, or nothing after it, is peeled away. */
function inCircles(after: Map<string, string[]>): Set<string> {
  const edges = [...after].flatMap(([from, all]) => all.flatMap((to) => (after.has(to) ? [{ from, to }] : [])));
  const peel = (links: typeof edges): typeof edges => {
    const [waits, followers] = [new Map<string, number>(), new Map<string, string[]>()];
    for (const { from, to } of links) {
      waits.set(from, (waits.get(from) ?? 0) + 1);
      (followers.get(to) ?? followers.set(to, []).get(to))?.push(from);
    }
    const free = new Set([...followers.keys()].filter((loop) => !waits.has(loop)));
    // A set's iterator also visits what is added on the way.
    for (const loop of free)
      for (const from of followers.get(loop) ?? [])
        if (waits.set(from, (waits.get(from) ?? 0) - 1).get(from) === 0) free.add(from);
    return links.flatMap(({ from, to }) => (free.has(to) ? [] : [{ from: to, to: from }]));
  };
  return new Set(peel(peel(edges)).map(({ from }) => from));
}
