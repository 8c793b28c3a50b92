/** @jsxImportSource react */

import type { ReactNode } from "react";
import { costOf } from "../../core/cost.ts";
import { TASK_HEADINGS } from "../../core/record-text.ts";
import type { Success } from "../../protocol/requests.ts";
import type { Status } from "../../protocol/status.ts";
import type { TaskDetails, TaskInfo } from "../../protocol/tasks.ts";
import { awaitsApproval, ROUND_TITLES, taskButtons } from "../../protocol/views.ts";
import type { Size } from "../terminal.ts";
import { bold, cut, dim, mark, prose, spread, wrap } from "../text.ts";
import type { Ui } from "../ui.ts";
import { action, type Control, control, type Pane, type View } from "../view.ts";
import { Empty, facts, Lines, Picker, POINTER_WIDTH, page, pending, type Row, section } from "../widgets.tsx";
import { buttonControl } from "./buttons.ts";
import { coloured } from "./changes.tsx";
import { sessionPage } from "./session.tsx";

const ADVICE = "Press n to add one, or put a Markdown file in the tasks' folder.";

export class TasksView implements View {
  readonly title = "Tasks";
  readonly shortTitle = "Tasks";
  readonly #ui: Ui;
  readonly #picker = new Picker();

  constructor(ui: Ui) {
    this.#ui = ui;
  }

  isShown({ tasks }: Status): boolean {
    return Boolean(tasks);
  }

  waiting({ tasks }: Status): number {
    return tasks?.needs_you ?? 0;
  }

  render(status: Status, size: Size): ReactNode {
    if (!status.tasks)
      return <Empty title="Tasks are off" advice="A [tasks] table in cryo.toml turns them on." size={size} />;
    const tasks = this.#tasks();
    if (tasks?.length === 0) return <Empty title="No tasks yet" advice={ADVICE} size={size} />;
    const width = size.width - POINTER_WIDTH;
    const rows = TASK_HEADINGS.flatMap(([one, heading]): Row[] => {
      const some = tasks?.filter((task) => task.status === one) ?? [];
      const title = { line: () => bold(`${heading} (${some.length})`) };
      return some.length > 0 ? [title, ...some.flatMap((task) => taskRows(task, status, width))] : [];
    });
    return <Lines lines={this.#picker.window(rows, size.height)} />;
  }

  controls(status: Status): Control[] {
    if (!status.tasks) return [];
    const ui = this.#ui;
    const tasks = this.#tasks() ?? [];
    const ids = tasks.map(({ id }) => id);
    const picked = tasks[ids.indexOf(this.#picker.picked(ids) ?? "")];
    const add = control("n", "new", () =>
      ui.prompt("What is the task?", (text) => ui.store.call("task.add", { text })),
    );
    if (!picked) return [add];
    const open = control("enter", awaitsApproval(picked) ? "read and approve" : "open", () =>
      ui.open(taskPage(ui, picked.id)),
    );
    return [this.#picker.control(ids), open, ...taskButtons(picked).map((button) => buttonControl(ui, button)), add];
  }

  #tasks(): TaskInfo[] | undefined {
    const all = this.#ui.store.query("task.list", {});
    return all && TASK_HEADINGS.flatMap(([one]) => all.filter(({ status }) => status === one));
  }
}

function taskRows(task: TaskInfo, status: Status, width: number): Row[] {
  const { id, title, stage, note } = task;
  const aside = (): string => dim([task.status !== "needs_you" && stage, costOf(task)].filter(Boolean).join(" · "));
  return [
    { id, line: () => spread(`${mark(task.status, id)}  ${title}`, aside(), width) },
    ...(note ? [{ line: () => `  ${dim(cut(prose(note, status), width - 2))}` }] : []),
  ];
}

/** It follows the task. An approval goes with the commit of the diff on the screen, and lapses if that changes. */
export function taskPage(ui: Ui, id: string): Pane {
  const { store } = ui;
  const details = (): { data?: TaskDetails; error?: string } => store.ask(`task ${id}`, "task.show", { task: id });
  const work = ({ commit }: TaskDetails): { data?: { commit: string | null; diff: string }; error?: string } =>
    commit ? store.ask(`diff ${id} ${commit}`, "task.diff", { task: id }) : { data: { commit, diff: "" } };
  return page(
    (status, width) => {
      const { data: task, error } = details();
      if (!task) return pending(error, width);
      const { data, error: diffError } = work(task);
      const diff = data ? (data.diff ? coloured(data.diff, width) : []) : pending(diffError, width);
      return [...detailLines(task, status, width), ...section("Changes", diff)];
    },
    () => {
      const { data: task } = details();
      if (!task) return [];
      const [commit, session] = [work(task).data?.commit, task.session_numbers.at(-1)];
      const approve = (shown: string): Control => {
        const send = (): Promise<Success> => store.call("task.approve", { task: id, commit: shown });
        return action("a", "approve", shown, () => ui.confirm(`Land task ${id} as it is shown here?`, send));
      };
      return [
        ...(commit && awaitsApproval(task) ? [approve(commit)] : []),
        ...taskButtons(task).map((button) => buttonControl(ui, button)),
        ...(session ? [control("o", "last session", () => ui.open(sessionPage(ui, session)))] : []),
      ];
    },
  );
}

function detailLines(task: TaskDetails, status: Status, width: number): string[] {
  const { id, title, note, text, rounds, review } = task;
  return [
    ...wrap(`${bold(`Task ${id}: ${title}`)}  ${mark(task.status, task.status.replace("_", " "))}`, width),
    ...(note ? wrap(prose(note, status), width) : []),
    ...facts(
      [
        ["Stage", task.stage],
        ["Priority", task.priority !== "medium" && task.priority],
        ["After", task.after.join(", ")],
        ["Branch", task.branch && `${task.branch} at ${task.commit?.slice(0, 12)}`],
        ["Pull request", task.pull_request],
        ["Cost", costOf(task)],
        ["Sessions", task.session_numbers.join(", ")],
        ["Not yet read", task.messages.join("\n")],
      ],
      width,
    ),
    ...section("Text", wrap(text?.trim() ?? "Its file is gone.", width)),
    ...rounds.flatMap(({ by, text: said }, index) =>
      section(`Round ${index + 1}: ${ROUND_TITLES[by] ?? by}`, wrap(said.trimEnd(), width)),
    ),
    ...(review ? section("Review", wrap(`${review.passed ? "Passed." : "Changes:"} ${review.text}`, width)) : []),
  ];
}
