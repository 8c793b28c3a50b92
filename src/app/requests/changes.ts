import { latestRecord } from "../../chamber/history.ts";
import { maskDiff } from "../../chamber/settings/secrets.ts";
import { sessionDifference } from "../../checkpoints/changes.ts";
import { isCut } from "../../checkpoints/patch.ts";
import { conflictText, previewUndo, type Undone } from "../../checkpoints/undo.ts";
import { CryoError } from "../../core/errors.ts";
import { named, remarksOn } from "../../core/file-change.ts";
import { isBusy } from "../../core/runs/slots.ts";
import { currentSession, findSession } from "../../core/state/state.ts";
import { plural } from "../../core/text.ts";
import type { Host } from "../host.ts";
import { carryOutUndo } from "../undo.ts";
import type { Handlers } from "./handler.ts";

export const HANDLERS: Handlers<"changes"> = {
  diff: async (host, { number, stat, paths }) => {
    const session = endedSession(host, number);
    const found = await sessionDifference(host.chamber.paths, session, stat ? "stat" : "patch", paths ?? []);
    const { changes, branch, leftOut, unrestorable } = found;
    const reason = found.reason ?? whyBusy(host);
    // An agent may have written a key into a file, and only the settings' own diff may tell that it is one.
    const whole = paths?.length ? (await sessionDifference(host.chamber.paths, session, "patch")).diff : found.diff;
    const diff = maskDiff(host.chamber.paths, host.chamber.config, found.diff, whole);
    return {
      message: reason ?? `Session ${session} changed ${plural(changes.length, "file")}.`,
      data: {
        session,
        changes,
        diff,
        is_cut: isCut(diff),
        left_out: leftOut,
        unrestorable,
        branch,
        can_undo: reason === null,
        reason,
      },
    };
  },

  undo: async (host, { number, redo, preview, paths, all, skip_conflicts, plan }) => {
    const busy = whyBusy(host);
    if (busy) throw new CryoError("not_allowed", busy);
    const { memoryFile } = host.chamber.settings;
    const request = {
      number: number === null ? null : endedSession(host, number),
      redo: redo === true,
      paths,
      all: all === true,
      skipConflicts: skip_conflicts === true,
      plan,
      memoryFile,
    };
    const done = await (preview ? previewUndo(host.chamber.paths, request) : carryOutUndo(host, request));
    const { session, changes, held, conflicts, unrestorable } = done;
    const isRefused = preview && conflicts.length > 0 && !skip_conflicts;
    return {
      message: isRefused
        ? conflictText(done)
        : (preview ? describePreview(done) : describeDone(done)) + aboutMemory(done, memoryFile),
      data: {
        session,
        redo: done.isRedo,
        changes,
        held,
        conflicts,
        conflicting_sessions: done.conflictingSessions,
        unrestorable,
        plan: done.plan,
        moved_head: done.movedHead,
      },
    };
  },
};

function endedSession({ chamber: { paths, state } }: Host, number: number | null): number {
  const latest = latestRecord(paths)?.session;
  if (number !== null && findSession(state, number))
    throw new CryoError("not_allowed", `Session ${number} has not ended, so what it changed is not yet known.`);
  if (latest === undefined) throw new CryoError("not_found", "No session has ended yet.");
  if (number === null || (number >= 1 && number <= latest)) return number ?? latest;
  throw new CryoError("not_found", `There is no session ${number}. The latest is ${latest}.`);
}

function whyBusy({ chamber: { state }, isDaemon }: Host): string | null {
  // With no daemon, `undoing` is left from an undo that was killed, which the next one finishes.
  if (!isBusy(isDaemon ? state : { ...state, undoing: false })) return null;
  if (!isDaemon) return "The daemon ended in the middle of its work. Run `cryo pause` and `cryo start` before an undo.";
  if (state.undoing) return "Another undo is under way.";
  const session = currentSession(state);
  const work = session ? `session ${session.number} is running` : "a loop is at work in the folder";
  return `Nothing can be undone while ${work}. Run \`cryo pause\` and wait, or \`cryo abort\`.`;
}

function describePreview(plan: Undone): string {
  const what = `${plan.isRedo ? "Redoing" : "Undoing"} session ${plan.session}`;
  const late =
    plan.isLate && !plan.isRedo
      ? " Its daemon died, so any edits made before the next start may count as the session's: look at `cryo diff` first."
      : "";
  return `${what} would change ${plural(plan.changes.length, "file")}.${aboutHead(plan)}${late}`;
}

function describeDone(done: Undone): string {
  const { session, isRedo, changes, held, conflicts, unrestorable } = done;
  return [
    changes.length === 0
      ? "Nothing was changed."
      : `${isRedo ? "Redid" : "Undid"} session ${session}, in ${plural(changes.length, "file")}.${aboutHead(done)}`,
    ...(conflicts.length > 0 ? [`Left as they were edited since: ${named(conflicts)}.`] : []),
    ...(held.length > 0 ? [`Left until you ask for them: ${named(held.map(({ path }) => path))}.`] : []),
    ...remarksOn([], unrestorable),
    ...(isRedo || changes.length === 0 ? [] : ["`cryo undo --redo` takes this back."]),
  ].join(" ");
}

function aboutMemory({ changes, isRedo }: Undone, memoryFile: string): string {
  return !isRedo && changes.some(({ path }) => path === memoryFile)
    ? ` That takes out of ${memoryFile} what the agent remembered during the session. Your own orders stay.`
    : "";
}

function aboutHead({ movedHead, isRedo }: Undone): string {
  return movedHead && !isRedo
    ? " Git's HEAD also moved during the session. An undo restores files only, and leaves the commits."
    : "";
}
