import * as v from "valibot";
import { blank, cost, count, fileName, list, maybe, no, number, type Of, text, zero } from "./values.ts";

// A task from when cryo first has something to say of it until it is done or dropped. Its text stays in its file.

export const PRIORITIES = ["high", "medium", "low"] as const;
export type Priority = (typeof PRIORITIES)[number];

/** A commit or a tree. */
const object = v.pipe(text, v.regex(/^[\da-f]+$/));

const RoundSchema = v.object({
  /** What sent the work back. */
  by: v.picklist(["check", "review", "conflict", "comments"]),
  text,
  /** The session that it judged, or for a review the reviewer's. */
  session: maybe(count),
});
export type Round = Of<typeof RoundSchema>;

export const VerdictSchema = v.object({ passed: v.boolean(), text: blank });

export const TaskSchema = v.object({
  id: text,
  /** Its runs, sessions and conversation go by this name, as a loop's do. */
  loop: v.pipe(text, v.regex(/^task\.[\w-]+$/)),
  title: text,
  priority: v.optional(v.picklist(PRIORITIES), "medium"),
  /** Of its text, when its file was last read. */
  digest: blank,

  /** In the repository. It has the work as of `commit`, which is on top of `base`. */
  branch: maybe(text),
  base: maybe(object),
  commit: maybe(object),
  /** The latest tree of its own that `validate` passed. */
  passedTree: maybe(object),
  /** A check or a review has used the working copy, so it goes back to `commit` before the agent has it again. */
  needsReset: no,

  /** What people have sent, until a session that was given it ends well, and how much of it the running one has. */
  messages: list(text),
  toldCount: zero,
  /** A message has come or its file has changed since its latest session started. */
  hasNews: no,
  wakeAt: maybe(number),
  /** How many sessions in a row have put the work off until a wake. */
  sleeps: zero,
  rounds: list(RoundSchema),
  review: maybe(v.object({ ...VerdictSchema.entries, session: count })),

  /** The agents' settings and git's hooks among the files that it changes. Once merged, they act with no sandbox. */
  settingsFiles: list(text),
  isApproved: no,

  /** Why it needs the user. */
  problem: maybe(text),
  /** Why it can't land yet. */
  blockedBy: maybe(text),
  /** Nobody knows how the latest try at landing ended, so the next thing is to try again. */
  isLanding: no,
  /** That was so before this try began, and one that is blocked may not get far enough to find out. */
  isInDoubt: no,
  /** It would conflict, and waits to be sent back until another task has got over its own conflict. */
  yields: no,
  /** `seen` has the comments and failed checks that its agent has been told of, and `head` is the last commit there that its work has. */
  pullRequest: maybe(v.object({ url: text, seen: list(text), head: maybe(object) })),

  sessions: list(count),
  ...cost,
  /** What it had cost when a person last let it go on. `cost_per_task` counts from there. */
  forgivenUsd: v.optional(number, 0),
  /** Set once only the clean-up is left. */
  end: maybe(v.picklist(["done", "dropped"])),
  endedAt: maybe(number),
  landed: maybe(object),
});
export type Task = Of<typeof TaskSchema>;

/** What is known of the commit that tasks start from. A repository that can't be used has no `tree`. */
const BaseSchema = v.object({ tree: maybe(object), problem: maybe(text), ranAt: number, checkedAt: number });
export type Base = Of<typeof BaseSchema>;

export const BacklogSchema = v.object({
  tasks: list(TaskSchema),
  base: maybe(BaseSchema),
  /** What has ended since the backlog last ran dry. */
  tally: v.optional(v.object({ done: list(fileName), dropped: list(fileName), ...cost, isOwed: no }), {}),
});

export interface TaskFile {
  id: string;
  title: string;
  priority: Priority;
  after: string[];
  /** The file itself says so. */
  isDone: boolean;
  /** Changes when what its agent would be told does. */
  digest: string;
  /** Why it can't be worked on. */
  problem: string | null;
}

/** What the shell sees of the tasks. Both are by loop name. */
export interface Backlog {
  /** In the order of their names. */
  files: ReadonlyMap<string, TaskFile>;
  ended: ReadonlyMap<string, Task>;
  /** When a file that may still be growing will have been quiet for long enough. */
  settlesAt: number | null;
}
