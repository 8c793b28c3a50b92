import { beginUndo, endUndo, sessionsCrowdedOut } from "./checkpoints.ts";
import { checkSpawned } from "./checks.ts";
import { abort, pause, resume, start, stop, wake } from "./controls.ts";
import { Bug, CryoError } from "./errors.ts";
import type { Clock, Effect, Event, EventOf } from "./events.ts";
import { jobEnded, jobSpawned, startJob, stopJob } from "./jobs.ts";
import {
  cancel,
  daemonMetBug,
  daemonStarted,
  daemonStopped,
  daemonStopping,
  settingsLoaded,
  written,
} from "./lifecycle.ts";
import { controlLoop, hookCalled } from "./loops/control.ts";
import { filesChanged } from "./loops/triggers.ts";
import { conditionHinted } from "./main/condition.ts";
import { clearChat, importNotes } from "./memory.ts";
import { sawProgress, setProgress } from "./progress.ts";
import { approve, dismiss, propose, reject, retry, revise } from "./proposals.ts";
import { answerQuestion } from "./questions.ts";
import { reconcile } from "./reconcile.ts";
import { checkEnded, sessionEnded } from "./runs/run.ts";
import { workers } from "./runs/slots.ts";
import { askForHost } from "./sandbox.ts";
import { interrupt, mailAcknowledged, received, reply } from "./sessions/mail.ts";
import { armAlert, hibernate, note, reportUsage } from "./sessions/requests.ts";
import { sessionSurvived } from "./sessions/running.ts";
import { sessionSpawned } from "./sessions/start.ts";
import { tellSetAside } from "./set-aside.ts";
import type { Settings } from "./settings.ts";
import { NOTHING_SHARED, type Shared } from "./shared.ts";
import type { State } from "./state/state.ts";
import { markedIn, sessionsOf } from "./state/state.ts";
import { controlTask, wakeTasks } from "./tasks/control.ts";
import { giveVerdict } from "./tasks/stages.ts";
import { allowTool, denyTool, revokeTool } from "./tool-decisions.ts";
import type { Transaction } from "./transaction.ts";

export interface Decision {
  state: State;
  effects: Effect[];
  answer: string;
  /** The earliest deadline that a `reconcile` saw. */
  timerAt: number | null;
}

/**
 * The whole core: from a state and an event to the next state and what to do about it.
 * Only `reconcile` starts a session or a check. A refused event throws a `CryoError`, a broken rule a `Bug`, and
 * neither changes anything.
 */
export function step(
  state: State,
  event: Event,
  settings: Settings,
  clock: Clock,
  shared: Shared = NOTHING_SHARED,
): Decision {
  const tx: Transaction = { ...clock, state: copyOf(state), settings, shared, effects: [], answer: "", timerAt: null };
  try {
    (RULES[event.type] as Rule<Event["type"]>)(tx, event);
    checkInvariants(state, tx.state);
  } catch (error) {
    throw error instanceof CryoError ? error : new Bug(event.type, error);
  }
  return { state: tx.state, effects: tx.effects, answer: tx.answer, timerAt: tx.timerAt };
}

/** The state is plain JSON, and for that this is several times faster than `structuredClone`. */
function copyOf<Value>(value: Value): Value {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(copyOf) as Value;
  const copy = { ...value };
  for (const key in copy) if (typeof copy[key] === "object") copy[key] = copyOf(copy[key]);
  return copy;
}

type Rule<Type extends Event["type"]> = (tx: Transaction, event: EventOf<Type>) => void;

const RULES: { [Type in Event["type"]]: Rule<Type> } = {
  reconcile,
  written,
  "daemon.started": daemonStarted,
  "daemon.stopping": daemonStopping,
  "daemon.stopped": daemonStopped,
  "daemon.bug": daemonMetBug,
  "settings.loaded": settingsLoaded,
  "session.spawned": sessionSpawned,
  "session.acknowledged": mailAcknowledged,
  "notes.imported": importNotes,
  "session.ended": sessionEnded,
  "session.survived": sessionSurvived,
  "files.setAside": (tx, { setAside }) => tellSetAside(tx, null, setAside),
  "check.spawned": checkSpawned,
  "check.ended": checkEnded,
  "job.spawned": jobSpawned,
  "job.ended": jobEnded,
  "files.changed": filesChanged,
  "condition.hinted": conditionHinted,

  "agent.hibernate": hibernate,
  "agent.note": note,
  "agent.reply": reply,
  "agent.alert": armAlert,
  "agent.received": received,
  "agent.usage": reportUsage,
  "agent.ticked": sawProgress,
  "agent.progress": setProgress,
  "agent.verdict": giveVerdict,
  "agent.job": startJob,
  "agent.propose": propose,

  start,
  stop,
  wake,
  pause,
  resume,
  abort,
  interrupt,
  answer: answerQuestion,
  cancel,
  "chat.clear": clearChat,
  "sessions.crowded_out": sessionsCrowdedOut,
  "undo.begin": beginUndo,
  "undo.end": endUndo,
  "proposal.retry": retry,
  "proposal.dismiss": dismiss,
  "network.ask": askForHost,
  "tool.allow": allowTool,
  "tool.deny": denyTool,
  "tool.revoke": revokeTool,
  "task.control": controlTask,
  "tasks.wake": wakeTasks,
  "job.stop": stopJob,
  "loop.control": controlLoop,
  "hook.called": hookCalled,
  "proposal.approve": approve,
  "proposal.reject": reject,
  "proposal.revise": revise,
};

/** What is true of every state that the rules make. */
const INVARIANTS: Record<string, (state: State) => boolean> = {
  "a loop has one run": ({ runs }) => isUnique(runs.map(({ loop }) => loop)),
  "sessions have numbers of their own": (state) =>
    isUnique(sessionsOf(state).map(({ number }) => String(number))) &&
    sessionsOf(state).every(({ number }) => number <= state.sessionNumber),
  "one session or check has each folder": (state) => isUnique(workers(state).map(({ folder }) => folder)),
  "only mail that was given is archived": (state) =>
    sessionsOf(state).every(({ hibernate, given }) => (hibernate?.givenCount ?? 0) <= given.length),
  "main waits for something": ({ main }) => main.mode !== "waiting" || main.wakeAt !== null || main.condition !== null,
  "one task lands at a time": ({ checks }) => checks.filter(({ kind }) => kind === "land").length <= 1,
  "loops have names of their own": ({ loops }) => isUnique(loops.map(({ name }) => name)),
  "processes have marks of their own": (state) => isUnique(markedIn(state, "with jobs").map(({ mark }) => mark)),
  "writes have ids of their own": ({ pending }) => isUnique(pending.map(({ id }) => id)),
};

/** A person may have edited `timer.json`, so a step answers only for what held before it. */
export function checkInvariants(before: State, after: State): void {
  for (const [name, holds] of Object.entries(INVARIANTS)) {
    if (!holds(after) && holds(before)) throw new Error(`it is no longer true that ${name}`);
  }
}

function isUnique(values: string[]): boolean {
  return new Set(values).size === values.length;
}
