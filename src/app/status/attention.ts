import { keptWorktrees } from "../../chamber/git/worktrees.ts";
import { describeRefusals, hookNames, recentRefusals } from "../../chamber/hooks.ts";
import { blockedFolders } from "../../chamber/mail/boxes.ts";
import { readMemory } from "../../chamber/memory.ts";
import { asideFile, waitingChanges } from "../../chamber/settings/set-aside.ts";
import { changedFiles, readSources } from "../../chamber/settings/sources.ts";
import { messageOf } from "../../core/errors.ts";
import type { World } from "../../core/events.ts";
import { failuresOfMain, healthHold } from "../../core/health.ts";
import { describeBug } from "../../core/lifecycle.ts";
import { WHOLE_BYTES } from "../../core/memory.ts";
import type { Outlook } from "../../core/outlook.ts";
import { describeRest, PROVIDER_FAULTS } from "../../core/policy/providers.ts";
import { gistOf } from "../../core/proposal-note.ts";
import { openQuestions } from "../../core/questions.ts";
import { describeSurvivors } from "../../core/sessions/running.ts";
import { describeSetAside } from "../../core/set-aside.ts";
import { sessionsOf } from "../../core/state/state.ts";
import { clipStart, escapeLine, plural } from "../../core/text.ts";
import { formatDuration } from "../../core/time/duration.ts";
import { callText, openRequests, waysToDecide } from "../../core/tool-requests.ts";
import type { View } from "../../core/transaction.ts";
import { MAIN } from "../../core/vocabulary.ts";
import type { Attention, ChannelStatus } from "../../protocol/status.ts";
import type { Chamber } from "../chamber.ts";
import type { Fault } from "../host.ts";
import { OVERDUE_MS } from "./health.ts";
import { findLongWait, findStuck } from "./track.ts";

const LISTED_FILES = 20;

export interface Situation {
  chamber: Chamber;
  view: View;
  world: World;
  ahead: Outlook;
  channels: ChannelStatus[];
  fault: Fault | null;
}

type Finder = (situation: Situation) => (string | Omit<Attention, "kind">)[];

/** In order of urgency. */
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

  question: ({ view, world }) =>
    openQuestions(view.state.memory, world.mail).map(({ id, text, choices }) => {
      const offered = choices.length > 0 ? `\nChoices: ${choices.join(" | ")}` : "";
      return {
        id,
        choices,
        text: `The agent asks: ${text}${offered}\nAnswer with \`cryo answer ${id} "…"\` or \`cryo send "…"\`.`,
      };
    }),

  proposal: ({ view }) =>
    view.state.proposals.flatMap(({ id, title, status, awaitsUser, note }) => {
      const name = `Proposal ${id}, "${title}",`;
      if (status === "pending") return { id, text: `${name} waits for you: \`cryo preview ${id}\`.` };
      const choices = `Run \`cryo retry ${id}\`, \`cryo revise ${id} "FEEDBACK"\` or \`cryo dismiss ${id}\`.`;
      return awaitsUser ? { id, text: `${name} failed. ${gistOf(note ?? "")}\n${choices}` } : [];
    }),

  permission: ({ view }) =>
    openRequests(view.state).map(({ id, tool, command, rule, loop }) => {
      const asks = `Request ${id}: ${loop === MAIN ? "the agent" : `loop ${loop}`} was denied a call.`;
      const shown = [`Call: ${tool} ${command}`, `Rule: ${rule}`].map(escapeLine);
      return { id, tool, command, rule, text: [asks, ...shown, waysToDecide(id)].join("\n") };
    }),

  tripped: ({ view: { state }, chamber }) =>
    [{ ...state.main, name: MAIN }, ...state.loops].flatMap((loop) => {
      const hold = loop.tripped && healthHold(loop.name, loop);
      return hold ? withLastError(chamber, loop.name, hold.reason) : [];
    }),

  provider: ({ view }) =>
    view.state.providers.rests
      .filter(({ cause, untilAt }) => cause in PROVIDER_FAULTS && untilAt > view.now)
      .map((rest) => describeRest(view, rest)),

  failing: ({ view: { state, settings }, chamber }) => {
    const failures = failuresOfMain(state);
    return !state.main.tripped && failures >= Math.max(1, settings.maxRetries)
      ? [withLastError(chamber, MAIN, `${plural(failures, "session")} in a row failed.`)]
      : [];
  },

  stuck: ({ view }) => findStuck(view),

  long_wait: ({ view }) => findLongWait(view),

  overdue: ({ view: { now }, ahead: { nextRunAt, phase } }) =>
    nextRunAt && phase !== "running" && now - nextRunAt > OVERDUE_MS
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
    view.state.memory.denials.flatMap(({ id, call, fix, isDismissed }) => {
      const text = `The agent was denied ${call}. To allow it: ${fix}`;
      if (id) return isDismissed ? [] : { denial: id, text: `${text}\nTo dismiss it, run \`cryo deny ${id}\`.` };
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

function withLastError({ state }: Chamber, id: string, text: string): Omit<Attention, "kind"> {
  const loop = state.loops.find(({ name }) => name === id);
  const { error, session } = (loop ?? state.main).lastResult ?? { error: loop?.lastError, session: null };
  const said = error ? ` Its last error: ${clipStart(error, 300)}` : "";
  const way = session === null ? `\`cryo ${loop ? `loop show ${id}` : "log"}\`` : `\`cryo show ${session}\``;
  return { id, ...(session !== null && { session }), text: `${text}${said}\n${way} has the whole output.` };
}
