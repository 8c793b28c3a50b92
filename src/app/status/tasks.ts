import { targetBranch } from "../../chamber/tasks/places.ts";
import { agenda } from "../../core/agenda.ts";
import { NO_COST, storedCost } from "../../core/cost.ts";
import type { World } from "../../core/events.ts";
import { wordHold } from "../../core/presenter.ts";
import type { Stage } from "../../core/state/run.ts";
import { runOf } from "../../core/state/state.ts";
import { NO_BACKLOG, type Standing, standings } from "../../core/tasks/backlog.ts";
import type { View } from "../../core/transaction.ts";
import { isTaskLoop } from "../../core/vocabulary.ts";
import type { TaskInfo } from "../../protocol/tasks.ts";
import type { Chamber } from "../chamber.ts";

const STAGE_NAMES: Partial<Record<Stage, TaskInfo["stage"]>> = {
  prepare: "setup",
  session: "work",
  validate: "validate",
  review: "review",
  approve: "approve",
  land: "land",
};

/** Every task, with what the scheduler holds against it. */
export function taskRows(
  { paths, config }: Chamber,
  view: View,
  world: World,
): { standing: Standing; row: TaskInfo }[] {
  const held = new Map(
    agenda(view, world).flatMap(({ spec, hold }) => (isTaskLoop(spec.name) && hold ? [[spec.name, hold]] : [])),
  );
  const landsOn = view.settings.tasks?.land === "branch" ? targetBranch(paths, config) : null;
  return [...standings(view, world.backlog ?? NO_BACKLOG).values()].map((standing) => {
    const { loop, id, title, status, note, task } = standing;
    const hold = held.get(loop);
    const stage = runOf(view.state, loop)?.stage ?? "cleanup";
    const row: TaskInfo = {
      id,
      title,
      status,
      stage: STAGE_NAMES[stage === "prepare" && task?.needsReset ? "session" : stage] ?? null,
      note: hold && !(hold.kind === "paused" && hold.loop) ? wordHold(view, hold).text : note,
      branch: task?.landed ? landsOn : (task?.commit && task.branch) || null,
      commit: task?.landed ?? task?.commit ?? null,
      sessions: task?.sessions.length ?? 0,
      ...storedCost(task ?? NO_COST),
    };
    return { standing, row };
  });
}
