import type { Clock, Effect } from "./events.ts";
import type { Settings } from "./settings.ts";
import type { State, Write } from "./state.ts";
import { escapeLine } from "./text.ts";
import { describeTime } from "./time/format.ts";

/** What a rule may read. Status is built from the same view, so it can't disagree with the scheduler. */
export interface View {
  state: State;
  settings: Settings;
  now: number;
}

/** The handling of one event. `state` is a private copy, so rules change it freely, and refuse by throwing. */
export interface Turn extends View, Clock {
  effects: Effect[];
  /** What the sender of the event is told. */
  answer: string;
  lookAgainAt: number | null;
}

export function lookAgainAt(turn: Turn, at: number): void {
  turn.lookAgainAt = Math.min(turn.lookAgainAt ?? at, at);
}

/** True once `at` has come. Until then, it sets the timer. */
export function hasCome(turn: Turn, at: number): boolean {
  if (at > turn.now) lookAgainAt(turn, at);
  return at <= turn.now;
}

export function newId({ state }: Turn): string {
  state.sequence += 1;
  return `${state.nonce}-${state.sequence}`;
}

/** Whether the daemon that runs now made this id. */
export function isOwnId({ nonce }: State, id: string): boolean {
  return id.startsWith(`${nonce}-`);
}

export function mustWrite(turn: Turn, write: Write): void {
  const { state, now } = turn;
  state.lastOrderAt = Math.max(now, state.lastOrderAt + 1);
  state.pending.push({ id: newId(turn), decidedAt: now, orderAt: state.lastOrderAt, write });
}

export function logLine(turn: Turn, line: string): void {
  turn.effects.push({ type: "log", line: escapeLine(line) });
}

export function log(turn: Turn, text: string): void {
  logLine(turn, `Daemon: ${text}`);
}

export function logInSession(turn: Turn, text: string): void {
  logLine(turn, `[${new Date(turn.now).toISOString().slice(11, 19)}] ${text}`);
}

export function when({ now, settings }: View, at: number): string {
  return describeTime(at, now, settings.zone);
}
