// The folder of task files, and the record of the tasks that have ended.

import { appendFileSync, fsyncSync } from "node:fs";
import { join, resolve } from "node:path";
import * as v from "valibot";
import { messageOf } from "../../core/errors.ts";
import type { Settings } from "../../core/settings.ts";
import { type Backlog, type Task, TaskSchema } from "../../core/state/task.ts";
import { taskLoop } from "../../core/tasks/backlog.ts";
import {
  ensureDirectory,
  listDirectory,
  openForAppend,
  openRegular,
  readOwnFile,
  statOf,
  withFile,
} from "../../system/files.ts";
import { expandHome } from "../../system/folders.ts";
import { replaceFile } from "../../system/safe-write.ts";
import { decodeText } from "../decode.ts";
import type { Paths } from "../paths.ts";
import { readWithin } from "../size-limits.ts";
import { brokenTask, isTaskFile, MAX_TASK_BYTES, MAX_TASKS, parseTask, type ReadTask } from "./file.ts";

/** With no hint from a watcher, the files are looked at no more often than this. */
const RESCAN_MS = 5000;

export function tasksFolder({ dir }: Paths, { tasks }: Settings): string {
  return resolve(dir, expandHome(tasks?.folder ?? "tasks"));
}

export interface ReadBacklog extends Backlog {
  files: ReadonlyMap<string, ReadTask>;
  /** The names of new files that are not read yet, since they may still be growing. */
  settling: string[];
}

type Scan = Omit<ReadBacklog, "ended">;

/** Reads a file again only when it has changed, and not while it may still be growing. */
export class TaskFolder {
  readonly #paths: Paths;
  #read = new Map<string, { stamp: string; task: ReadTask }>();
  #scan: (Scan & { folder: string; at: number }) | null = null;
  #ended: { stamp: string; tasks: Map<string, Task> } | null = null;

  constructor(paths: Paths) {
    this.#paths = paths;
  }

  /** Something in the folder may have changed. */
  hint(): void {
    this.#scan = null;
  }

  view(settings: Settings, now: number): ReadBacklog {
    const folder = tasksFolder(this.#paths, settings);
    const scan = this.#scan;
    const isFresh =
      scan?.folder === folder && Math.abs(now - scan.at) < RESCAN_MS && (scan.settlesAt ?? Infinity) > now;
    this.#scan = isFresh ? scan : { folder, at: now, ...this.#look(folder, settings.inboxSettleMs, now) };
    const { files, settlesAt, settling } = this.#scan;
    return { files, settlesAt, settling, ended: this.#endedTasks() };
  }

  #look(folder: string, settleMs: number, now: number): Scan {
    const order = new Intl.Collator("en", { numeric: true });
    const names = listDirectory(folder).filter(isTaskFile).sort(order.compare);
    const [earlier, files] = [this.#read, new Map<string, ReadTask>()];
    let settlesAt: number | null = null;
    const settling: string[] = [];
    this.#read = new Map();
    for (const name of names.slice(0, MAX_TASKS + 1)) {
      const stats = statOf(join(folder, name));
      if (!stats || stats.isDirectory()) continue;
      const stamp = `${stats.ino}-${stats.size}-${stats.ctimeMs}`;
      let known = earlier.get(name);
      const quietAt = stats.mtimeMs + settleMs;
      const isGrowing = quietAt > now && stats.mtimeMs < now + settleMs;
      if (name === names[MAX_TASKS])
        known = {
          stamp: "",
          task: brokenTask(
            name,
            `the folder has more than the limit of ${MAX_TASKS} tasks, so none from here on is read. Move finished ones away.`,
          ),
        };
      else if (known?.stamp !== stamp && isGrowing) settlesAt = Math.min(settlesAt ?? quietAt, Math.ceil(quietAt));
      else if (known?.stamp !== stamp) known = { stamp, task: readTask(folder, name) };
      if (!known) {
        settling.push(name);
        continue;
      }
      this.#read.set(name, known);
      const loop = taskLoop(known.task.id);
      const twin = files.get(loop);
      files.set(
        loop,
        twin ? { ...twin, problem: `${twin.name} and ${name} have the same id. Give one another.` } : known.task,
      );
    }
    addCompleted(folder, files);
    return { files, settlesAt, settling };
  }

  #endedTasks(): Map<string, Task> {
    const stats = statOf(endedFile(this.#paths));
    const stamp = `${stats?.ino}-${stats?.size}`;
    if (this.#ended?.stamp !== stamp) {
      const tasks = (readOwnFile(endedFile(this.#paths)) ?? "").split("\n").flatMap((line) => parseEnded(line) ?? []);
      this.#ended = { stamp, tasks: new Map(tasks.map((task) => [task.loop, task])) };
    }
    return this.#ended.tasks;
  }
}

/** Backlog.md moves done tasks to "completed/ID - TITLE.md" beside the folder, and others may still come after them. */
function addCompleted(folder: string, files: Map<string, ReadTask>): void {
  const missing = new Set(
    [...files.values()].flatMap(({ after }) => after.map(taskLoop)).filter((loop) => !files.has(loop)),
  );
  const completed = join(folder, "../completed");
  for (const name of missing.size > 0 && statOf(completed)?.isDirectory() ? listDirectory(completed) : []) {
    const [, id = "", title = ""] = /^(\S+) - (.+)\.md$/.exec(name) ?? [];
    if (id && missing.has(taskLoop(id)))
      files.set(taskLoop(id), { ...brokenTask(`../completed/${name}`, ""), id, title, isDone: true, problem: null });
  }
}

/** A link is not followed: an agent that may add tasks could have any file read into a prompt. */
function readTask(folder: string, name: string): ReadTask {
  try {
    return parseTask(
      name,
      decodeText(withFile(openRegular(join(folder, name)), (fd) => readWithin(fd, MAX_TASK_BYTES))),
    );
  } catch (error) {
    return brokenTask(name, `${messageOf(error).replace(/\.$/, "")}.`);
  }
}

function endedFile({ hidden }: Paths): string {
  return join(hidden, "tasks.jsonl");
}

function detailsFile({ hidden }: Paths, loop: string): string {
  return join(hidden, "tasks", `${loop}.json`);
}

/** A crash may have cut a line short, which was then written again. */
function parseEnded(text: string): Task | null {
  try {
    return v.parse(TaskSchema, JSON.parse(text));
  } catch {
    return null;
  }
}

/** Safe to repeat, since a task's last line counts. Its rounds are in a file of their own, which only `task show` reads. */
export function recordEnded(paths: Paths, task: Task): void {
  const { id, loop, title, branch, base, commit, sessions, costUsd, costEstimated, costMissing, end, endedAt, landed } =
    task;
  const cost = { costUsd, costEstimated, costMissing };
  const line = JSON.stringify({ id, loop, title, branch, base, commit, sessions, ...cost, end, endedAt, landed });
  ensureDirectory(join(paths.hidden, "tasks"), 0o700);
  replaceFile(detailsFile(paths, loop), `${JSON.stringify(task, null, 2)}\n`, 0o600);
  withFile(openForAppend(endedFile(paths), 0o600), (fd) => {
    appendFileSync(fd, `\n${line}\n`);
    fsyncSync(fd);
  });
}

export function readEnded(paths: Paths, loop: string): Task | null {
  return parseEnded(readOwnFile(detailsFile(paths, loop)) ?? "");
}
