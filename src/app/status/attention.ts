import { keptWorktrees } from "../../chamber/git/worktrees.ts";
import { describeRefusals, hookNames, recentRefusals } from "../../chamber/hooks.ts";
import { blockedFolders } from "../../chamber/mail/boxes.ts";
import { readMemory } from "../../chamber/memory.ts";
import { asideFile, waitingChanges } from "../../chamber/settings/set-aside.ts";
import { changedFiles, readSources } from "../../chamber/settings/sources.ts";
import { soonest } from "../../core/agenda.ts";
import { messageOf } from "../../core/errors.ts";
import type { World } from "../../core/events.ts";
import { failuresOfMain, healthHold, retryOf } from "../../core/health.ts";
import { describeBug } from "../../core/lifecycle.ts";
import { awaitedCondition, describeLongWait } from "../../core/main/condition.ts";
import { WHOLE_BYTES } from "../../core/memory.ts";
import type { Outlook } from "../../core/outlook.ts";
import { DAEMON_DIED, describeRest, gistOf, PROVIDER_FAULTS, wordHold } from "../../core/presenter.ts";
import { describeStuck, isStuck, stuckSummaries } from "../../core/progress.ts";
import { openQuestions } from "../../core/questions.ts";
import { loopOrTask, titleOfLoop } from "../../core/record-text.ts";
import { describeSurvivors } from "../../core/sessions/running.ts";
import { describeSetAside } from "../../core/set-aside.ts";
import type { ToolRequest } from "../../core/state/state.ts";
import { sessionsOf } from "../../core/state/state.ts";
import { questionOf, type Standing } from "../../core/tasks/backlog.ts";
import { clip, clipMiddle, clipStart, escapeLine, oneLine, plural } from "../../core/text.ts";
import { formatDuration } from "../../core/time/duration.ts";
import { callText, HOST_GRANT, openRequests, waysToDecide } from "../../core/tool-requests.ts";
import type { View } from "../../core/transaction.ts";
import { markOf } from "../../core/trust.ts";
import type { Words } from "../../core/vocabulary.ts";
import { MAIN, NETWORK } from "../../core/vocabulary.ts";
import type { Command, Params } from "../../protocol/requests.ts";
import type { Attention, Button, ChannelStatus, Link } from "../../protocol/status.ts";
import { exhibitLine, resumeButton, taskButtons } from "../../protocol/views.ts";
import type { Chamber } from "../chamber.ts";
import type { Fault } from "../host.ts";
import { OVERDUE_MS } from "./health.ts";

const LISTED_FILES = 20;
const NOTE_LENGTH = 400;

export interface Situation {
  chamber: Chamber;
  view: View;
  world: World;
  ahead: Outlook;
  channels: ChannelStatus[];
  fault: Fault | null;
  hasDied: boolean;
}

type Found = Omit<Attention, "kind">;
type Finder = (situation: Situation) => (string | Found)[];

const TO_TASKS: Link = { label: "See tasks", view: "tasks" };
const TO_LOOPS: Link = { label: "See loops", view: "loops" };
const TRY_NOW = { ...button("Try now", "wake", {}, "Start a session now?"), name: "wake" };
const WRITE: Button = {
  ...button("Write to it", "send", {}, "Your message:"),
  name: "message",
  form: {
    title: "Write to the agent",
    detail: "It gets this as mail.",
    confirm: "Send it",
    label: "Your message",
    param: "body",
    required: true,
  },
};

/** A row for each kind, in order of urgency: when it waits, its words and its actions. Every view paints these. */
const FINDERS: Record<Attention["kind"], Finder> = {
  bug: ({ fault }) => (fault?.kind === "bug" ? [describeBug(fault.message)] : []),
  process: ({ view: { state } }) =>
    sessionsOf(state)
      .filter(({ survivors }) => survivors.length > 0)
      .map(describeSurvivors),
  disk: ({ fault, world, chamber }) => [
    ...blockedFolders(chamber.paths),
    ...(fault?.kind === "disk"
      ? [`cryo can't write its files, and starts nothing until it can: ${fault.message}`]
      : []),
    ...(world.reminders === null
      ? [`${chamber.paths.todos} is damaged, so timed todos can't wake the agent. Run \`cryo doctor --fix\`.`]
      : []),
  ],

  dead: ({ hasDied }) => (hasDied ? [DAEMON_DIED] : []),

  question: ({ view, world }) =>
    openQuestions(view.state.memory, world.mail).map(({ id, text, choices, task }) => {
      const offered = choices.length > 0 ? `\nChoices: ${choices.join(" | ")}` : "";
      const way = `Answer with \`cryo answer ${id} "…"\`${task ? "" : ' or `cryo send "…"`'}.`;
      return { id, choices, ...worded(`${task ? titleOfLoop(task) : "The agent"} asks: ${text}${offered}`, way) };
    }),

  proposal: ({ view }) =>
    view.state.proposals.flatMap((proposal) => {
      const { id, title, status, awaitsUser } = proposal;
      const [name, actions] = [`Proposal ${id}, "${title}",`, [{ label: "Review", view: "proposals", id } as const]];
      if (status === "pending")
        return {
          id,
          actions,
          matter: `${name} waits for you.`,
          text: `${name} waits for you: \`cryo preview ${id}\`.`,
        };
      const way = `Run \`cryo retry ${id}\`, \`cryo revise ${id} "FEEDBACK"\` or \`cryo dismiss ${id}\`.`;
      return awaitsUser ? { id, actions, ...worded(`${name} failed. ${gistOf(proposal)}`, way) } : [];
    }),
  permission: ({ view }) => openRequests(view.state).map(toolRequest),
  task: ({ view, ahead: { tasks } }) => (tasks ? [...heldTasks(view, tasks.all), ...needyTasks(view, tasks.all)] : []),
  tripped: ({ view, chamber }) =>
    [{ ...view.state.main, name: MAIN }, ...view.state.loops].flatMap((loop) => {
      const hold = loop.tripped && healthHold(loop.name, loop);
      return hold ? withLastError(chamber, loop.name, wordHold(view, hold), [resumeButton(loop.name)]) : [];
    }),
  provider: ({ view }) =>
    view.state.providers.rests
      .filter(({ cause, untilAt }) => cause in PROVIDER_FAULTS && untilAt > view.now)
      .map((rest) => ({ text: describeRest(view, rest), actions: [TRY_NOW] })),
  held: findHeldMail,

  failing: ({ view, chamber }) =>
    isFailing(view) && goesOn(view) ? [withLastError(chamber, MAIN, describeFailures(view), [TRY_NOW])] : [],
  // A check that sends the agent back to work is no crash.
  retrying: ({ view, chamber }) =>
    retryOf(view.state)?.feedback === null && failuresOfMain(view.state) > 0 && !isFailing(view) && goesOn(view)
      ? [withLastError(chamber, MAIN, describeFailures(view), [TRY_NOW])]
      : [],

  stuck: ({ view }) => findStuck(view),

  long_wait: ({ view }) => findLongWait(view),

  overdue: ({ view: { now }, ahead: { nextRunAt, phase }, hasDied }) =>
    !hasDied && nextRunAt && phase !== "running" && now - nextRunAt > OVERDUE_MS
      ? [
          `A session has been due for ${formatDuration(now - nextRunAt)}. ${phase === "stopped" ? "Run `cryo start`." : "Run `cryo doctor`."}`,
        ]
      : [],

  channel: ({ channels }) =>
    channels.flatMap(({ name, error }) => (error ? `The ${name} channel is failing: ${error}` : [])),

  hook: ({ chamber: { paths, zone }, view }) =>
    hookNames(paths).flatMap((name) => {
      const refusals = recentRefusals(paths, name, view.now);
      return refusals ? describeRefusals(name, refusals, zone) : [];
    }),

  denied: ({ view }) =>
    view.state.memory.denials.flatMap(({ id, call, fix, isDismissed, untrusted }) => {
      const text = `${markOf({ untrusted })}The agent was denied ${call}. To allow it: ${fix}`;
      if (id) {
        const dismiss = button("Dismiss", "tool.deny", { request: id }, `Dismiss ${id}?`);
        return isDismissed
          ? []
          : { denial: id, actions: [dismiss], ...worded(text, `To dismiss it, run \`cryo deny ${id}\`.`) };
      }
      const request = view.state.tools.requests.find(
        ({ tool, command, status }) => (status === "open" || status === "denied") && callText(tool, command) === call,
      );
      return { ...(request && { id: request.id }), text };
    }),

  settings: ({ chamber }) => {
    const { sources, misplaced } = chamber.config;
    if (chamber.settingsError) return [chamber.settingsError.message];
    try {
      const changed = changedFiles(sources, readSources(chamber.paths, sources.overrides, 0, sources.files));
      const differ = `The settings in use differ from the files (changed: ${changed.join(", ")}). Check them, then run \`cryo reload\`.`;
      const aside = waitingChanges(chamber.paths).map(({ name }) => name);
      return [
        ...(changed.length > 0 ? [differ] : misplaced),
        ...(aside.length > 0 ? [describeSetAside(aside, asideFile(chamber.paths))] : []),
      ];
    } catch (error) {
      return [messageOf(error)];
    }
  },

  mail: ({ chamber }) => {
    const skipped = chamber.inbox.skipped();
    const lines = skipped
      .slice(0, LISTED_FILES)
      .map(({ name, reason }) => `Skipped messages/inbox/${escapeLine(name)}: ${reason}. Replace or remove it.`);
    return skipped.length > LISTED_FILES
      ? [...lines, `Skipped ${skipped.length - LISTED_FILES} more in the inbox.`]
      : lines;
  },

  memory: ({ chamber: { paths, settings } }) => {
    const { text, problem } = readMemory(paths, settings.memoryFile);
    if (problem !== null) return [`The agent runs without its memory: ${problem}`];
    return Buffer.byteLength(text) > WHOLE_BYTES
      ? [
          `${settings.memoryFile} is over 48 KiB, so a prompt has only its start and its end. Shorten it, or tell the agent to.`,
        ]
      : [];
  },

  checkpoint: ({ view: { state, settings } }) =>
    state.checkpointProblem && settings.checkpoints !== false
      ? [`The last session has no checkpoint, so it can't be undone: ${state.checkpointProblem}`]
      : [],

  worktrees: ({ chamber, view }) => {
    const { length } = keptWorktrees(chamber.paths, view.state);
    return length > 0
      ? [
          `Runs have left work in ${plural(length, "worktree")}. \`cryo loop prune\` lists what is there, and offers to remove it.`,
        ]
      : [];
  },
};

export function gatherAttention(situation: Situation): Attention[] {
  return Object.entries(FINDERS).flatMap(([kind, find]) =>
    find(situation).map((found) => ({
      kind: kind as Attention["kind"],
      ...(typeof found === "string" ? { text: found } : found),
    })),
  );
}

/** `way` is what to type, which a view leaves to the item's actions. */
function worded(matter: string, way: string, exhibits?: Attention["exhibits"]): Found {
  return { matter, exhibits, text: [matter, ...(exhibits ?? []).map(exhibitLine), way].join("\n") };
}

function button<Name extends Command>(label: string, cmd: Name, params: Params<Name>, question: string): Button {
  return { name: label.toLowerCase(), label, cmd, params, question };
}

function toolRequest({ id, tool, command, rule, loop, untrusted }: ToolRequest): Found {
  const mark = markOf({ untrusted });
  const isHost = tool === NETWORK;
  const matter = `${mark}Request ${id}: ${loop === MAIN ? "the agent" : loopOrTask(loop)} ${isHost ? `asks to reach a host. ${HOST_GRANT}` : "was denied a call."}`;
  const exhibits = isHost
    ? [{ label: "Host", heading: "The host", text: command }]
    : [
        { label: "Call", heading: "The call", text: `${tool} ${command}` },
        { label: "Rule", heading: "The rule that allows it", text: rule },
      ];
  const shown = escapeLine(isHost ? command : rule);
  const allow = button("Allow", "tool.allow", { request: id, rule }, `${mark}Allow ${id}: ${shown}?`);
  const once = button(
    "Allow once",
    "tool.allow",
    { request: id, rule, once: true },
    `${mark}Allow ${id} once: ${shown}?`,
  );
  const deny = button("Deny", "tool.deny", { request: id }, `Deny ${id}: ${shown}. Why (optional)?`);
  const form = {
    title: `Deny request ${id}?`,
    detail: `The agent is told, and you are not asked for this ${isHost ? "host" : "rule"} again.`,
    confirm: "Deny it",
    label: "Why (optional)",
    param: "reason",
    required: false,
  };
  const actions = [allow, { ...once, name: "once" }, { ...deny, form }];
  return {
    id,
    tool,
    command,
    rule,
    ...(untrusted && { untrusted }),
    actions,
    ...worded(matter, waysToDecide(id), exhibits),
  };
}

/** What holds up many tasks is told once. */
function heldTasks({ state }: View, all: Standing[]): Found[] {
  const waiting = all.filter(({ status }) => status === "waiting");
  const base = state.backlog.base?.problem ?? "";
  const [headline = ""] = base.split("\n");
  const causes = new Map<string, Standing>();
  for (const one of waiting) {
    if (base && one.note === headline) causes.set(`Tasks are held. ${clipMiddle(base, NOTE_LENGTH)}`, one);
    else if (one.task?.blockedBy) causes.set(`Tasks can't land. ${clipMiddle(one.task.blockedBy, NOTE_LENGTH)}`, one);
  }
  return [...causes].slice(0, LISTED_FILES).map(([matter, { id }]) => ({
    actions: [TO_TASKS, button("Retry", "task.retry", { task: id }, "Try the held tasks again now?")],
    ...worded(matter, "They go on by themselves once that is mended."),
  }));
}

/** One that asks a question is told of as that question. */
function needyTasks({ state }: View, all: Standing[]): Found[] {
  const needy = all.filter(
    ({ status, loop, fileProblem, task }) =>
      status === "needs_you" && (fileProblem || task?.problem || !questionOf(state, loop)),
  );
  const listed = needy.slice(0, LISTED_FILES).map(({ id, loop, title, status, note, fileProblem, task }): Found => {
    const name = `Task ${id}, "${clip(oneLine(title), 100)}",`;
    const run = (verb: string): string => `\`cryo task ${verb} ${loop.slice("task.".length)}\``;
    const isApproval = !fileProblem && !task?.problem;
    const link: Link = { label: isApproval ? "Review" : "Open", view: "tasks", id };
    const buttons = taskButtons({ id, status, stage: isApproval ? "approve" : "work" });
    const actions = [link, ...buttons.filter(({ name }) => !fileProblem || name === "drop")];
    if (isApproval) {
      const way = `${run("diff")} shows it, and ${run("approve")} lands it.`;
      return { id, actions, ...worded(`${name} ${note?.replace(/^It /, "")}`, way) };
    }
    const way = fileProblem
      ? `${run("drop")} drops it.`
      : `Answer with ${run("send").replace(/`$/, ' "…"`')}, or run ${run("retry")} or ${run("drop")}.`;
    return { id, actions, ...worded(`${name} needs you. ${clipMiddle(note ?? "", NOTE_LENGTH)}`, way) };
  });
  const rest = needy.length - listed.length;
  const more = worded(
    `${plural(rest, "more task")} ${rest === 1 ? "needs" : "need"} you.`,
    "`cryo task list` shows all.",
  );
  return rest > 0 ? [...listed, { ...more, actions: [TO_TASKS] }] : listed;
}

/** A person who has paused a failing agent has dealt with it, and a tripped one has an item of its own. */
function goesOn({ state }: View): boolean {
  return !state.paused && !state.main.tripped;
}

function isFailing({ state, settings }: View): boolean {
  return failuresOfMain(state) >= Math.max(1, settings.maxRetries);
}

function describeFailures({ state }: View): Words {
  const failures = failuresOfMain(state);
  return { text: failures === 1 ? "The last session failed." : `${failures} sessions in a row failed.` };
}

/** Other work may as well wait for a limit, but someone waits for the answer to mail. */
function findHeldMail({ view, world: { mail }, ahead: { entries, phase } }: Situation): Found[] {
  const hold = soonest(entries.filter(({ spec, byPerson }) => spec.name === MAIN && byPerson === "mail"))?.hold;
  if (hold?.kind !== "limit" || "problem" in hold || phase === "stopped") return [];
  const lead = `${plural(mail.count, "message")} ${mail.count === 1 ? "waits" : "wait"} for the agent.`;
  const { text, on_page = text } = wordHold(view, hold);
  const force = button("Run one session anyway", "wake", { force: true }, "Run one session past the limit?");
  const links: Link[] = hold.scope === "chamber" ? [{ label: "Settings", view: "settings" }] : [];
  return [{ text: `${lead} ${text}`, matter: `${lead} ${on_page}`, actions: [...links, { ...force, name: "force" }] }];
}

function findStuck(view: View): Found[] {
  const { main, loops } = view.state;
  return [{ ...main, name: MAIN, complete: main.mode === "complete" }, ...loops]
    .filter((loop) => isStuck(loop) && !loop.complete)
    .map((loop) => {
      const [id, summaries] = [loop.name, stuckSummaries(loop)];
      const said = (form: keyof Words): string => [describeStuck(view, id, loop, form), ...summaries].join("\n");
      const actions = [id === MAIN ? WRITE : TO_LOOPS, ...(loop.pausedBy ? [resumeButton(id)] : [])];
      return { id, summaries, actions, matter: said("on_page"), text: said("text") };
    });
}

function findLongWait(view: View): Found[] {
  const condition = awaitedCondition(view.state);
  if (!condition?.isLong) return [];
  const said = condition.check?.output && `\nThe last check said: ${clipStart(oneLine(condition.check.output), 300)}`;
  return [{ text: describeLongWait(view, condition) + (said ?? ""), actions: [WRITE] }];
}

function withLastError({ state }: Chamber, id: string, { text, on_page = text }: Words, buttons: Button[] = []): Found {
  const loop = state.loops.find(({ name }) => name === id);
  const { error, session } = (loop ?? state.main).lastResult ?? { error: loop?.lastError, session: null };
  const said = error ? ` Its last error: ${clipStart(error, 300)}` : "";
  const way = session === null ? `\`cryo ${loop ? `loop show ${id}` : "log"}\`` : `\`cryo show ${session}\``;
  const output = `\n${way} has the whole output.`;
  const link: Link = session === null ? TO_LOOPS : { label: "See why", view: "session", id: String(session) };
  const matter = on_page + said + (session === null ? output : "");
  return { id, ...(session !== null && { session }), actions: [link, ...buttons], matter, text: text + said + output };
}
