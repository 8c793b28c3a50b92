import type { TaskResult } from "../../core/events.ts";
import type { Task, TaskKind } from "../../core/state.ts";
import type { Context } from "../part.ts";
import { runLoopCommand, runUntilCommand } from "./commands.ts";
import { TaskRun } from "./run.ts";

const KINDS: Partial<Record<TaskKind, (run: TaskRun) => Promise<TaskResult>>> = {
  until: checkCondition,
  when: (run) => runLoopCommand(run, "when"),
  prepare: (run) => runLoopCommand(run, "setup"),
  validate: (run) => runLoopCommand(run, "validate"),
  publish: (run) => runLoopCommand(run, "publish"),
};

/** Whatever this throws counts as a task that could not run. */
export function performTask(context: Context, task: Task, doomed: AbortSignal): Promise<TaskResult> {
  const perform = KINDS[task.kind];
  if (!perform) throw new Error(`This cryo has no ${task.kind} task.`);
  return perform(new TaskRun(context, task, doomed));
}

function checkCondition(run: TaskRun): Promise<TaskResult> {
  const { condition } = run.context.chamber.state.main;
  if (condition?.kind !== "command") throw new Error("There is no command to wait for.");
  return runUntilCommand(run, condition.text);
}
