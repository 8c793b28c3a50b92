import type { Clock, Effect } from "./events.ts";
import type { Settings } from "./settings.ts";
import type { Shared } from "./shared.ts";
import type { Pending, State, Write } from "./state/state.ts";
import { escapeLine } from "./text.ts";
import { describeTime } from "./time/format.ts";

/** What a rule may read. Status is built from the same view, so it can't disagree with the scheduler. */
export interface View {
  state: State;
  settings: Settings;
  shared: Shared;
  now: number;
}

/** The handling of one event. `state` is a private copy, so rules change it freely, and refuse by throwing. */
export interface Transaction extends View, Clock {
  effects: Effect[];
  /** What the sender of the event is told. */
  answer: string;
  timerAt: number | null;
  /** How many tasks are queued or on their way. A reconcile counts them before it starts anything. */
  openTasks?: number;
}

export function setTimer(tx: Transaction, at: number): void {
  tx.timerAt = Math.min(tx.timerAt ?? at, at);
}

/** True once `at` has come. Until then, it sets the timer. */
export function isDueOrSetTimer(tx: Transaction, at: number): boolean {
  if (at > tx.now) setTimer(tx, at);
  return at <= tx.now;
}

export function newId({ state }: Transaction): string {
  state.sequence += 1;
  return `${state.nonce}-${state.sequence}`;
}

/** Whether the daemon that runs now made this id. */
export function isOwnId({ nonce }: State, id: string): boolean {
  return id.startsWith(`${nonce}-`);
}

export function mustWrite(tx: Transaction, write: Write): Pending {
  const { state, now } = tx;
  state.lastOrderAt = Math.max(now, state.lastOrderAt + 1);
  const pending = { id: newId(tx), decidedAt: now, orderAt: state.lastOrderAt, write };
  state.pending.push(pending);
  return pending;
}

export function logLine(tx: Transaction, line: string): void {
  tx.effects.push({ type: "log", line: escapeLine(line) });
}

export function log(tx: Transaction, text: string): void {
  logLine(tx, `Daemon: ${text}`);
}

export function logInSession(tx: Transaction, text: string, { number }: { number?: number } = {}): void {
  const { sessionNumber, runs } = tx.state;
  // Where sessions overlap, the header above a line may be another's.
  const isAlone = number === sessionNumber && runs.every(({ session }) => !session || session.number === number);
  const whose = number === undefined || isAlone ? "" : ` (session ${number})`;
  logLine(tx, `[${new Date(tx.now).toISOString().slice(11, 19)}] ${text}${whose}`);
}

export function when({ now, settings }: View, at: number): string {
  return describeTime(at, now, settings.zone);
}
