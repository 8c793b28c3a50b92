import { healthOf, retryOf } from "../../core/health.ts";
import { timesOf } from "../../core/record-text.ts";
import { hasWakeCome, usesUpWake } from "../../core/sessions/requests.ts";
import { accessFor, type LoopSpec } from "../../core/settings.ts";
import type { Run, Session } from "../../core/state/run.ts";
import type { ToolRequest } from "../../core/state/state.ts";
import { clip, clipStart, escapeLine, oneLine, plural } from "../../core/text.ts";
import { formatDuration } from "../../core/time/duration.ts";
import { formatTime } from "../../core/time/format.ts";
import { toWall } from "../../core/time/zone.ts";
import { type View, when } from "../../core/transaction.ts";
import type { Todo } from "../../core/vocabulary.ts";
import { WHY } from "../../core/vocabulary.ts";
import { clipBytes, dataBlock, lines, section, tagOf } from "./text.ts";

const WEEKDAYS = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
const AWAITED = {
  hours: "the user's active hours",
  limit: "the end of a limit on sessions or spend",
  rest: "the provider to be usable again",
  place: "other chambers' sessions to end",
  budget: "other sessions to end, which had the rest of a cost limit",
};

export function timeLine({ now, settings: { zone } }: View, { number, trigger }: Session, timeoutMs: number): string {
  const weekday = WEEKDAYS[new Date(toWall(now, zone)).getUTCDay()];
  const limit = timeoutMs > 0 ? ` It is ended after ${formatDuration(timeoutMs)}, so finish before then.` : "";
  return `Time: ${formatTime(now, zone)} (${weekday})\nThis is session ${number}.${limit}\nWhy it started: ${WHY[trigger]}.`;
}

export function mainNotices(view: View, session: Session): string[] {
  const [{ condition }, retry] = [view.state.main, retryOf(view.state)];
  const { missedAt, resumes } = session;
  const notices = view.state.memory.undone.map((note) => `The user has stepped in. ${oneLine(note)}`);
  if (missedAt !== null) notices.push(`${whyLate(view, missedAt)} Check whether anything urgent was missed.`);
  notices.push(...wakeNotices(view, session));
  if (retry?.forgotToHibernate)
    notices.push(
      "The last session forgot to hibernate, so it counted as failed. End this one with `cryo-agent hibernate`.",
    );
  else if (retry?.feedback)
    notices.push(
      `You called the plan complete, but its check failed. Put that right first:\n${output(tagOf(session), "output of validate", retry.feedback)}`,
    );
  else if (retry && !resumes)
    notices.push(`The last session failed, and its work may be half done. ${clip(oneLine(retry.reason), 700)}`);
  if (condition?.check?.output) notices.push(output(tagOf(session), "last check", condition.check.output));
  return notices;
}

function whyLate(view: View, missedAt: number): string {
  const { heldWake, wakeAt } = view.state.main;
  const by = heldWake?.wakeAt === wakeAt ? heldWake.by : null;
  const due = `were due at ${when(view, missedAt)}`;
  if (by === null) return `DELAYED WAKE: you ${due}. The machine was probably asleep, off or busy with other work.`;
  if (by === "paused" || by === "tripped") return `DELAYED WAKE: you ${due}, and waited for the user to resume you.`;
  return `You ${due}, and waited for ${AWAITED[by]}.`;
}

/** What main was waiting for, and what a bare hibernate would do with it. */
export function wakeNotices(view: View, session: Session): string[] {
  const { wakeAt, condition, mode } = view.state.main;
  const notices: string[] = [];
  const isPast = wakeAt !== null && wakeAt <= session.startedAt;
  if (mode === "complete") notices.push("You had marked the plan complete. A bare hibernate leaves it so.");
  if (wakeAt !== null && !isPast)
    notices.push(
      `You have a wake set for ${when(view, wakeAt)}. A bare hibernate keeps it, and any other replaces it.`,
    );
  if (condition) {
    const what = `${condition.kind === "file" ? "--until-file" : "--until"} ${clip(oneLine(condition.text), 500)}`;
    const fate = isPast
      ? "The deadline came first: your condition was not met"
      : "Your condition is not met yet, and a bare hibernate keeps it";
    notices.push(`${condition.metAt === null ? fate : "Your condition was met"} (${what}).`);
  }
  if (!hasWakeCome(view.state.main, session)) return notices;
  return [
    ...notices,
    usesUpWake(session)
      ? "This session uses up your wake, so choose the next. After a bare hibernate, only mail or a dated todo wakes you."
      : `${isPast ? `Your wake at ${when(view, wakeAt)}` : "What you waited for"} has come too. Do that work now and choose the next wake, or a bare hibernate leaves it to another session.`,
  ];
}

export function runNotices(run: Run | undefined, tag: string, reach?: Reach | null): string[] {
  if (!run) return [];
  const changes = run.changes.map((path) =>
    reach?.mayName?.(path) === false ? "(a file that is hidden from you)" : path,
  );
  return [
    run.context && output(tag, "cause of this run", run.context),
    run.changes.length > 0 &&
      `Changed files:\n${clipBytes([...new Set(changes)].map((path) => `- ${escapeLine(path)}`).join("\n"), 8000)}`,
    run.whenOutput && output(tag, "output of the when check", run.whenOutput),
    run.feedback &&
      `This is iteration ${run.iteration}. Put right what went wrong last time:\n${output(tag, "last attempt", run.feedback)}`,
  ].filter((notice) => typeof notice === "string");
}

/** Due todos come first, each short enough that all of them are always shown. */
export function todoSection({ state }: View, todos: Todo[] | null, { reminders, resumes }: Session): string {
  if (todos === null) return section("Todos", ["todo.json is damaged and can't be read. The user has been told."], 200);
  const isDue = ({ id }: Todo): boolean => reminders.some((reminder) => reminder.id === id);
  const open = todos.filter((todo) => !todo.done && (!resumes || isDue(todo)));
  const wasPosted = ({ id }: Todo): boolean => state.main.postedTodos.some((posted) => posted.id === id);
  const line = (todo: Todo): string =>
    `- #${todo.id}${isDue(todo) ? " DUE NOW" : ""}${wasPosted(todo) ? ", and sent to the user while you were held" : ""}: ${clipBytes(oneLine(todo.text), 300)}${timesOf(todo)}`;
  return section(
    "Open todos (`cryo-agent todo list` has them in full)",
    [...open.filter(isDue), ...open.filter((todo) => !isDue(todo))].map(line),
    15_000,
  );
}

function output(tag: string, label: string, text: string): string {
  return dataBlock(tag, label, clipStart(text, Buffer.byteLength(text) > 6500 ? 2000 : 6500));
}

const SHOWN_SUMMARIES = 3;
const SHOWN_REQUESTS = 5;

/** As much of a session's sandbox as its prompt tells. */
export interface Reach {
  paths: { path: string; place: string }[];
  hosts: { host: string; access: string; source: string }[];
  secrets: { name: string; hosts: string[] }[];
  /** Whether the prompt may name this changed file. */
  mayName?(name: string): boolean;
}

/** It names nothing that differs from one session to the next, such as a session's own folders. */
function sandboxLines({ paths, hosts, secrets }: Reach, { untrusted }: Session): string {
  const list = (lead: string, items: string[]): string | false =>
    items.length > 0 && `${lead}: ${clipBytes(oneLine(items.join(", ")), 500)}`;
  const placed = (name: string): string[] => paths.flatMap(({ path, place }) => (place === name ? path : []));
  const reached = (level: string): string[] =>
    hosts.flatMap(({ host, access, source }) => (access === level && source !== "model" ? host : []));
  return lines([
    `You are in a sandbox, and may run any command. ${
      untrusted && placed("work").length === 0
        ? "This folder is read-only, so work on a copy in $TMPDIR, and tell the user what should change here."
        : "You can write this folder, $HOME and $TMPDIR, but not cryo's own files."
    } The user's home folder, keys and sockets are hidden. Every process that you start ends with this session.`,
    list("You can also write", placed("paths")),
    list("You can also read", placed("readPaths")),
    list("Hosts that you can reach", reached("full")),
    list("Hosts for GET and HEAD only", reached("read")),
    list(
      "These variables hold stand-ins, which work in a request's header, unencoded, to the hosts named",
      secrets.map(({ name, hosts: to }) => `$${name} (${to.join(" ")})`),
    ),
    `The network is by way of $HTTPS_PROXY, and localhost is your own. The proxy refuses any other host with a 403${
      untrusted ? "." : ", and that asks the user by itself. Do other work and try again later: a grant holds at once."
    }`,
    !untrusted &&
      "To ask for a port of the user's machine, call it by the proxy: curl --noproxy '' http://localhost:PORT. Once granted, it is on your localhost from the next session on.",
    "Don't work around the sandbox. For a folder or a key, tell the user what you need and why.\n",
  ]);
}

/** What a session may use. With no sandbox, cryo restricts only a known agent. */
export function allowedLines(
  { settings }: View,
  session: Session,
  spec: LoopSpec | null,
  reach?: Reach | null,
): string {
  if (reach) return sandboxLines(reach, session);
  const provider = settings.providers.find(({ name }) => name === session.provider) ?? settings.providers[0];
  const { permissions, tools, paths } = accessFor(settings, provider, spec);
  if (!session.isKnown) return "";
  if (permissions === "full")
    return "Nothing holds you in: you may run any command, with the user's own rights. Touch only what the job needs.\n";
  const listed = (items: string[]): string => clipBytes(oneLine(items.join(", ")), 1000);
  return lines([
    "You may read and edit the files in this folder, and run cryo-agent. Other commands and tools may be denied.",
    tools.length > 0 && `You are also allowed these tools and commands: ${listed(tools)}`,
    paths.length > 0 && `Outside this folder you may use: ${listed(paths)}`,
    "If a call is denied, don't work around it: cryo tells the user, who can allow it. Do what you can without it, and say what you need.\n",
  ]);
}

export function stuckNotice({ state }: View, { loop }: Session): string {
  const stall = healthOf(state, loop)?.stall;
  if (!stall || (!stall.isStuck && stall.sessions > 0)) return "";
  return lines([
    `STUCK: ${stall.isStuck ? plural(stall.sessions, "session") : "Your last sessions"} in a row made no progress. Don't do the same again. Change course, or ask the user with \`cryo-agent reply --question\`. If there is truly nothing to do, hibernate with --quiet. The latest were:`,
    ...stall.summaries.slice(-SHOWN_SUMMARIES).map((summary) => `- ${clipBytes(summary, 400)}`),
  ]);
}

/** Where the latest of this loop's denied calls stand, so that it neither tries one again in vain nor misses a grant. */
export function requestNotices({ state }: View, { loop, grants, untrusted }: Session): string[] {
  const fate = ({ id, status, reason }: ToolRequest): string | null => {
    if (status === "open") return "The user has been asked, and has not decided yet, about";
    if (status === "denied")
      return `The user has denied this${reason ? ` (${clipBytes(oneLine(reason), 500)})` : ""}, so don't try it again`;
    const grant = grants.find((one) => one.id === id);
    return grant ? `The user has allowed this${grant.onceFor === null ? "" : ", for this session only"}` : null;
  };
  const own = state.tools.requests.filter(
    (request) => request.loop === loop && request.untrusted === untrusted && fate(request) !== null,
  );
  const latest = (isOpen: boolean): ToolRequest[] =>
    own.filter(({ status }) => (status === "open") === isOpen).slice(-SHOWN_REQUESTS);
  return [...latest(false), ...latest(true)].map(
    (request) => `${fate(request)}: ${clipBytes(oneLine(request.rule), 200)}`,
  );
}
