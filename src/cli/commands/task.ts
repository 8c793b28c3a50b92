import { existsSync, statSync } from "node:fs";
import { basename } from "node:path";
import { quote } from "shlex";
import { sessionAround } from "../../app/call.ts";
import { lastShown, rememberShown } from "../../chamber/proposals.ts";
import { costOf } from "../../core/cost.ts";
import { CryoError } from "../../core/errors.ts";
import type { Priority } from "../../core/state/task.ts";
import { taskLoop } from "../../core/tasks/backlog.ts";
import { clip, oneLine, plural, printable } from "../../core/text.ts";
import type { TaskDetails, TaskInfo } from "../../protocol/tasks.ts";
import type { Action } from "../definition.ts";
import { confirm, textOf, textOfFile } from "../input.ts";
import type { Invocation } from "../invocation.ts";
import { print, printJson, printStyled, warn, write } from "../output.ts";
import { bold, plain, table } from "../style.ts";

export async function add(invocation: Invocation): Promise<void> {
  const { args, call } = invocation;
  const [from, id] = [invocation.text("from"), invocation.text("id")];
  // The request refuses any other priority.
  const fields = { after: invocation.list("after"), priority: invocation.text("priority") as Priority | undefined };
  if (from === undefined) {
    if (args.length === 0)
      throw new CryoError("bad_request", "Give the task's text, - to read it from stdin, or --from FILE for a list.");
    if (args.length === 1) refuseFileName(args[0] ?? "");
    const { message, data } = await call("task.add", { ...fields, text: await textOf(args), task: id });
    return invocation.show(data, () => message);
  }
  if (args.length > 0 || id !== undefined)
    throw new CryoError("bad_request", "With --from, each text and id comes from the list. Leave out TEXT and --id.");
  const { openItems } = await import("../task-list.ts");
  const { items, warnings } = openItems(await textOfFile(from), from === "-" ? "stdin" : basename(from));
  for (const warning of warnings) warn(warning);
  const { message, data } = await call("task.import", { ...fields, tasks: items });
  invocation.show(data, () => message || "The list has no open item, so nothing was added.");
}

/** An agent would be paid to work on a task whose whole text is a path. */
function refuseFileName(text: string): void {
  if (text === "-" || !existsSync(text) || !statSync(text).isFile()) return;
  const file = quote(text);
  throw new CryoError(
    "bad_request",
    `${file} is a file. \`cryo task add --from ${file}\` adds a task for each open item in it, and \`cryo task add - < ${file}\` adds one with its text.`,
  );
}

export async function list(invocation: Invocation): Promise<void> {
  const { data: tasks } = await invocation.call("task.list");
  if (invocation.flag("json")) return printJson(tasks);
  if (tasks.length === 0) return print('There are no tasks. Add one with: cryo task add "TEXT"');
  const rows = tasks.map((task) => [
    task.id,
    statusOf(task),
    task.commit?.slice(0, 8) ?? "",
    costOf(task),
    clip(task.title, 60),
  ]);
  printStyled(table(["ID", "STATUS", "COMMIT", "COST", "TITLE"], rows));
  // A limit or a pause holds many tasks, and is said once.
  const noted = new Map<string, string[]>();
  for (const { id, note } of tasks) if (note) noted.set(note, [...(noted.get(note) ?? []), id]);
  const notes = [...noted].map(([note, ids]) => `${clip(ids.join(", "), 80)}: ${clip(oneLine(note), 300)}`);
  const branches = new Set(tasks.flatMap(({ status, branch }) => (status === "done" && branch) || []));
  const lines = [...notes, ...[...branches].map((branch) => `What is done is on the branch ${branch}.`)];
  if (lines.length > 0) print(`\n${lines.join("\n")}`);
}

function statusOf({ status, stage }: TaskInfo): string {
  return `${status.replace("_", " ")}${stage ? ` (${stage})` : ""}`;
}

export async function show(invocation: Invocation): Promise<void> {
  const { data } = await invocation.call("task.show", { task: invocation.args[0] ?? "" });
  if (invocation.flag("json")) printJson(data);
  else printStyled(taskScreen(data));
}

function taskScreen(task: TaskDetails): string {
  const facts = Object.entries({
    Status: statusOf(task),
    Priority: task.priority,
    After: task.after.join(", "),
    File: task.file,
    Branch: task.branch,
    Commit: task.commit,
    "Pull request": task.pull_request,
    Sessions: task.session_numbers.join(", "),
    Cost: costOf(task) || null,
  }).flatMap(([name, value]) => (value ? `${`${name}:`.padEnd(14)}${value}` : []));
  const part = (title: string, text: string | null): string[] => (text ? [`${bold(title)}\n${plain(text)}`] : []);
  const { review, rounds, messages } = task;
  return [
    ...part(`${task.id}: ${task.title}`, facts.join("\n")),
    ...part(task.status === "needs_you" ? "Why it needs you" : "Why it waits", task.note),
    ...part("Text", task.text),
    ...rounds.flatMap(({ by, text, session }) =>
      part(`Sent back (${by})${session ? ` after session ${session}` : ""}`, text),
    ),
    ...part("Review", review?.passed ? `Passed in session ${review.session}. ${review.text}`.trim() : null),
    ...part(`${plural(messages.length, "message")} for its agent`, messages.join("\n\n")),
  ].join("\n\n");
}

export async function diff(invocation: Invocation): Promise<void> {
  const {
    paths,
    call,
    args: [task = ""],
  } = invocation;
  const { message, data } = await call("task.diff", { task });
  invocation.show(data, () => data.diff || message);
  // What an agent looks at, no person has seen.
  if (data.commit && sessionAround(paths) === null)
    rememberShown(paths, taskLoop(task), { sha256: data.commit, by: "preview" });
}

/** Sends the commit that was shown, so that the core refuses any later one. */
export async function approve(invocation: Invocation): Promise<void> {
  const {
    paths,
    call,
    args: [task = ""],
  } = invocation;
  if (sessionAround(paths) !== null)
    throw new CryoError("not_allowed", "Approval is a person's decision, so it is refused inside a session.");
  const { data: details } = await call("task.show", { task });
  const isSure = invocation.flag("yes");
  let shown = lastShown(paths, taskLoop(task));
  // Being shown the diff by an `approve` that was declined is no consent to a later one.
  if (details.stage === "approve" && (shown === null || (shown.by === "approve" && !isSure))) {
    const { data } = await call("task.diff", { task });
    write(invocation.flag("json") ? 2 : 1, `${printable(data.diff)}\n\n`);
    shown = { sha256: data.commit ?? "", by: "approve" };
    rememberShown(paths, taskLoop(task), shown);
    if (!isSure && !(await confirm(`Approve task ${printable(details.id)}?`, "--yes")))
      throw new CryoError("failed", `Task ${details.id} was not approved, and goes on waiting.`);
  }
  report(invocation, await call("task.approve", { task, commit: shown?.sha256 || "unseen" }));
}

export async function send(invocation: Invocation): Promise<void> {
  const [task = "", ...words] = invocation.args;
  report(invocation, await invocation.call("task.send", { task, text: await textOf(words) }));
}

export function control(verb: "retry" | "drop"): Action {
  return async (invocation) =>
    report(invocation, await invocation.call(`task.${verb}`, { task: invocation.args[0] ?? "" }));
}

function report(invocation: Invocation, { message }: { message: string }): void {
  invocation.show({ ok: true, message }, () => message);
}
