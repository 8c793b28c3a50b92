import { raiseAlert } from "../alerts.ts";
import { hasCheck, recordCheck, startCheck } from "../checks.ts";
import type { CheckResult } from "../events.ts";
import { retryOf } from "../health.ts";
import type { Check, Condition } from "../state/run.ts";
import type { State } from "../state/state.ts";
import { sessionOf } from "../state/state.ts";
import { fenced } from "../text.ts";
import { DAY_MS, formatDuration } from "../time/duration.ts";
import { isDueOrSetTimer, log, type Transaction, type View } from "../transaction.ts";
import { MAIN } from "../vocabulary.ts";

/** The condition that main is waiting on now. */
export function awaitedCondition(state: State): Condition | null {
  const { main } = state;
  const isWaiting = main.mode === "waiting" && !retryOf(state) && (sessionOf(state, MAIN)?.untrusted ?? true);
  return isWaiting && main.condition?.metAt === null ? main.condition : null;
}

export function checkCondition(tx: Transaction): void {
  const { state } = tx;
  const condition = awaitedCondition(state);
  if (!condition || state.paused || state.main.pausedBy || hasCheck(state, MAIN, "until")) return;
  const { check, everyMs } = condition;
  // A condition is checked once more by each new daemon, so that `cryo tick` never passes over one.
  if (check === null || check.checkedAt < state.startedAt || isDueOrSetTimer(tx, check.checkedAt + everyMs)) {
    startCheck(tx, MAIN, "until");
  }
}

/** A condition with no deadline could hold the job for ever, so the user hears of it once. */
export function checkLongWait(tx: Transaction): void {
  const condition = awaitedCondition(tx.state);
  if (!condition || condition.isLong || tx.state.main.wakeAt !== null) return;
  if (!isDueOrSetTimer(tx, condition.sinceAt + DAY_MS) || hasCheck(tx.state, MAIN, "until")) return;
  condition.isLong = true;
  const output = condition.check?.output ? `\n\nThe last check said:\n\n${fenced(condition.check.output)}` : "";
  raiseAlert(tx, {
    subject: "The agent has waited for a day",
    body: describeLongWait(tx, condition) + output,
    action: "long_wait",
  });
}

export function describeLongWait({ now }: View, { kind, text, sinceAt }: Condition): string {
  const event = kind === "file" ? `${text} to appear or change` : `\`${text}\` to succeed`;
  return `The agent has waited ${formatDuration(now - sinceAt)} for ${event}, and set no deadline. If that will never happen, tell it so with \`cryo send\`.`;
}

/** A watched file moved, so the next check is due now. */
export function conditionHinted({ state, now }: Transaction): void {
  const condition = awaitedCondition(state);
  if (condition?.check) condition.check.checkedAt = Math.min(condition.check.checkedAt, now - condition.everyMs);
}

export function conditionChecked(tx: Transaction, check: Check, result: CheckResult): void {
  const condition = awaitedCondition(tx.state);
  if (!condition) return;
  // True at the first check, it counts as a wake that was due when chosen, and is paced like one.
  if (result.ok) condition.metAt = condition.check === null ? tx.state.main.sinceAt : tx.now;
  if (result.ok) log(tx, `condition met: ${condition.text}`);
  condition.check = recordCheck(tx, check, condition.check, result);
}
