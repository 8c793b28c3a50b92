import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { maskDiff } from "../../chamber/settings/secrets.ts";
import { formatSize } from "../../chamber/size-limits.ts";
import { diffOf } from "../../chamber/tasks/diff.ts";
import { formatTask, ID_LENGTH, isTaskFile, MAX_TASK_BYTES, MAX_TASKS, parseTask } from "../../chamber/tasks/file.ts";
import { type ReadBacklog, readEnded, tasksFolder } from "../../chamber/tasks/folder.ts";
import { sumCosts } from "../../core/cost.ts";
import { CryoError } from "../../core/errors.ts";
import type { EventOf } from "../../core/events.ts";
import { runningSession } from "../../core/sessions/running.ts";
import { type Standing, taskLoop, taskOf } from "../../core/tasks/backlog.ts";
import { clip, oneLine, plural } from "../../core/text.ts";
import { MAIN } from "../../core/vocabulary.ts";
import type { Accepted, CheckedParams } from "../../protocol/requests.ts";
import type { TaskInfo } from "../../protocol/tasks.ts";
import { listDirectory } from "../../system/files.ts";
import { createFile } from "../../system/safe-write.ts";
import type { Host } from "../host.ts";
import { taskRows } from "../status/tasks.ts";
import { type Handlers, promising } from "./handler.ts";

const SETTLE_PATIENCE_MS = 1500;
const SETTLING = "Its file has only just been written, and is read once it has settled.";

export const HANDLERS: Handlers<"tasks"> = {
  "task.list": async (host) => {
    host.chamber.tasks.hint();
    const { settling, settlesAt } = backlogOf(host);
    const waitMs = (settlesAt ?? 0) - Date.now();
    if (settling.length > 0 && waitMs < SETTLE_PATIENCE_MS) await delay(Math.max(0, waitMs) + 20);
    const data = [...rowsOf(host).map(({ row }) => row), ...backlogOf(host).settling.map(settlingRow)];
    return { message: plural(data.length, "task"), data };
  },

  "task.show": (host, { task: id }) => {
    const { paths, settings } = host.chamber;
    const { standing, row } = findTask(host, id);
    const file = backlogOf(host).files.get(standing.loop);
    const task = taskOf(host.chamber.state, standing.loop) ?? readEnded(paths, standing.loop) ?? standing.task;
    const data = {
      ...row,
      text: file ? host.mask(file.text) : null,
      file: file ? join(tasksFolder(paths, settings), file.name) : null,
      priority: file?.priority ?? "medium",
      after: file?.after ?? [],
      session_numbers: task?.sessions ?? [],
      rounds: task?.rounds ?? [],
      review: task?.review ?? null,
      messages: task?.messages ?? [],
      pull_request: task?.pullRequest?.url ?? null,
    };
    return { message: row.title, data };
  },

  "task.diff": async (host, { task: id }) => {
    const { paths, config } = host.chamber;
    const { standing, row } = findTask(host, id);
    const task = taskOf(host.chamber.state, standing.loop) ?? readEnded(paths, standing.loop);
    const diff = task ? maskDiff(paths, config, await diffOf(paths, task)) : "";
    return { message: diff ? row.title : `Task ${row.id} has no commit yet.`, data: { commit: row.commit, diff } };
  },

  "task.add": (host, params, session) => adder(host, session)(params),

  "task.import": (host, { tasks, after, priority }) => {
    const add = adder(host, null);
    const added = tasks.map(({ id, text }) => add({ task: id, text, after, priority }));
    return { message: added.map(({ message }) => message).join("\n"), data: added.map(({ data }) => data) };
  },

  "task.send": (host, { task, text }) => control(host, task, { verb: "send", text: host.mask(text) }),
  "task.approve": (host, { task, commit }) => control(host, task, { verb: "approve", commit }),
  "task.retry": (host, { task }) => control(host, task, { verb: "retry" }),
  "task.drop": (host, { task }) => control(host, task, { verb: "drop" }),

  verdict: (host, { verdict, text }, session) => ({
    message: host.dispatch({ type: "agent.verdict", session, passed: verdict === "pass", text: host.mask(text ?? "") }),
  }),
};

function backlogOf({ chamber }: Host): ReadBacklog {
  const { settings } = chamber.requireSettings();
  if (!settings.tasks)
    throw new CryoError(
      "not_allowed",
      "Tasks are off in this chamber. Add a [tasks] table to cryo.toml and run `cryo reload`, or make a chamber for them with `cryo init --repo DIR`.",
    );
  return chamber.tasks.view(settings, Date.now());
}

function settlingRow(name: string): TaskInfo {
  const id = oneLine(name.slice(0, -3));
  const unknown = { stage: null, branch: null, commit: null, sessions: 0, ...sumCosts([]) };
  return { id, title: id, status: "queued", note: SETTLING, ...unknown };
}

function rowsOf(host: Host): { standing: Standing; row: TaskInfo }[] {
  const { chamber } = host;
  const view = chamber.view();
  return taskRows(chamber, view, chamber.world(view.now));
}

function findTask(host: Host, id: string): { standing: Standing; row: TaskInfo } {
  // A person may just have written a file.
  host.chamber.tasks.hint();
  backlogOf(host);
  const found = rowsOf(host).find(({ standing }) => standing.loop === taskLoop(id));
  if (found) return found;
  if (backlogOf(host).settling.some((name) => taskLoop(name.slice(0, -3)) === taskLoop(id)))
    throw new CryoError("not_found", `${SETTLING} Try again in a moment.`);
  throw new CryoError("not_found", `There is no task "${clip(oneLine(id), 80)}". \`cryo task list\` shows them.`);
}

function control(host: Host, id: string, fields: Pick<EventOf<"task.control">, "verb" | "text" | "commit">): Accepted {
  const { file, task, loop } = findTask(host, id).standing;
  return promising(
    host,
    host.dispatch({ type: "task.control", id, file, ended: task?.end ? task : undefined, ...fields }),
    fields.verb === "drop" ? undefined : { loop },
  );
}

type Added = { message: string; data: { id: string } };

/** Looks at the folder once, however many are then added. */
function adder(host: Host, session: number | null): (params: CheckedParams<"task.add">) => Added {
  const { chamber } = host;
  if (session !== null && runningSession(chamber.view(), { session }).task !== null)
    throw new CryoError(
      "not_allowed",
      `A task can't add tasks, which could go on for ever. Only ${MAIN}, a loop or a person can.`,
    );
  chamber.tasks.hint();
  const { files, ended } = backlogOf(host);
  const folder = tasksFolder(chamber.paths, chamber.settings);
  const names = listDirectory(folder).filter(isTaskFile);
  // A file that is still settling has its id already.
  const taken = new Set([
    ...files.keys(),
    ...ended.keys(),
    ...chamber.state.backlog.tasks.map(({ loop }) => loop),
    ...names.map((name) => taskLoop(name.slice(0, -3))),
  ]);
  return ({ text, task: named, after, priority }) => {
    const given = named === null ? null : oneLine(named).trim();
    if (given && (given.length > ID_LENGTH || given.includes(",")))
      throw new CryoError("bad_request", `An id has at most ${ID_LENGTH} characters, and no comma.`);
    if (given && taken.has(taskLoop(given)))
      return { message: `Task ${given} exists already, so nothing was added.`, data: { id: given } };
    if (names.length >= MAX_TASKS)
      throw new CryoError("not_allowed", `${folder} has the limit of ${MAX_TASKS} tasks. Move finished ones away.`);
    const earlier = (after ?? []).flatMap((ids) => ids.split(",").map((one) => oneLine(one).trim())).filter(Boolean);
    const unknown = earlier.filter((one) => !taken.has(taskLoop(one)));
    const caveat =
      unknown.length > 0 ? ` It can't start until there is a task ${clip(unknown.join(" and "), 200)}.` : "";
    mkdirSync(folder, { recursive: true });
    for (
      let number = Math.max(0, ...[...taken].map((loop) => Number(/^task\.t(\d{1,9})$/.exec(loop)?.[1] ?? 0))) + 1;
      ;
      number += 1
    ) {
      const id = given || `t${number}`;
      const isPlain = /^[a-z\d][\w.-]{0,99}$/i.test(id) && isTaskFile(`${id}.md`);
      const name = `${isPlain ? id : taskLoop(id).replace(".", "-")}.md`;
      const content = formatTask(host.mask(text), { id: isPlain ? undefined : id, after: earlier, priority });
      if (Buffer.byteLength(content) > MAX_TASK_BYTES)
        throw new CryoError(
          "bad_request",
          `A task may be ${formatSize(MAX_TASK_BYTES)} at most, so nothing was added. Put the rest in a file that it names.`,
        );
      if (parseTask(name, content).problem)
        throw new CryoError("bad_request", "The task has no text that can be read, so nothing was added.");
      // Dated back, since it is whole and need not settle.
      const isNew = createFile(join(folder, name), content, {
        modifiedAt: Date.now() - chamber.settings.inboxSettleMs,
      });
      chamber.tasks.hint();
      taken.add(taskLoop(id));
      if (isNew) names.push(name);
      if (isNew) return { message: `Added task ${id}.${caveat}`, data: { id } };
      if (given) return { message: `Task ${id} exists already, so nothing was added.`, data: { id } };
    }
  };
}
