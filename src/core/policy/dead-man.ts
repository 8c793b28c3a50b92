import { raiseAlert } from "../alerts.ts";
import { healthOf } from "../health.ts";
import { findSpec } from "../loops/specs.ts";
import { loopOrTask } from "../record-text.ts";
import { isBusy } from "../runs/slots.ts";
import type { DeadMan, Health } from "../state/loop.ts";
import type { Session } from "../state/run.ts";
import { sessionOf } from "../state/state.ts";
import { MINUTE_MS } from "../time/duration.ts";
import { nextWithin } from "../time/hours.ts";
import { isDueOrSetTimer, type Transaction, type View } from "../transaction.ts";
import { MAIN } from "../vocabulary.ts";
import { hoursFor } from "./limits.ts";
/** Arming again keeps the deadline, or an agent that arms and then crashes would put it off for ever. */
export function armDeadMan(
  { state }: Transaction,
  loop: string,
  alert: Pick<DeadMan, "action" | "target" | "message">,
): void {
  const health = healthOf(state, loop);
  if (health) health.deadMan = { deadlineAt: null, chanceAt: null, hadChance: false, ...health.deadMan, ...alert };
}

export function deadManSawStart({ state, now }: Transaction, loop: string): void {
  const deadMan = healthOf(state, loop)?.deadMan;
  if (deadMan && !deadMan.hadChance) Object.assign(deadMan, { chanceAt: now, hadChance: true });
}

/** A good session disarms the alert, unless it armed it again for its next wake. */
export function deadManSawEnd(tx: Transaction, { loop, armedAlert, hibernate }: Session, isGood: boolean): void {
  const health = healthOf(tx.state, loop);
  if (!health) return;
  if (hibernate?.mode === "complete" || (isGood && !armedAlert)) health.deadMan = null;
  else if (isGood) deadManSawNoWork(tx, loop);
  else deadManSawFailure(tx, loop);
}

/** The loop owes nothing until its next wake. */
export function deadManSawNoWork(tx: Transaction, loop: string): void {
  const { state, settings } = tx;
  const [deadMan, wakeAt] = [healthOf(state, loop)?.deadMan, nextWakeAt(tx, loop)];
  const deadlineAt = wakeAt === null ? null : wakeAt + settings.alertGraceMs;
  if (deadMan) Object.assign(deadMan, { deadlineAt, chanceAt: null, hadChance: false });
}

export function deadManSawFailure(tx: Transaction, loop: string): void {
  const { state, settings, now } = tx;
  const deadMan = healthOf(state, loop)?.deadMan;
  if (!deadMan) return;
  deadMan.deadlineAt ??= now + settings.alertGraceMs;
  deadMan.chanceAt = null;
  // A failure by mail, ahead of the wake, must not use up the wake's own chance.
  deadMan.hadChance = (nextWakeAt(tx, loop) ?? now) <= now;
}

export function checkDeadMen(tx: Transaction): void {
  checkDeadMan(tx, MAIN, tx.state.main);
  for (const loop of tx.state.loops) checkDeadMan(tx, loop.name, loop);
}

function checkDeadMan(tx: Transaction, loop: string, health: Health): void {
  const { state, settings, now } = tx;
  const { deadMan } = health;
  if (!deadMan) return;
  const wakeAt = nextWakeAt(tx, loop);
  const isAsleep = !sessionOf(state, loop) && (loop !== MAIN || state.main.mode === "waiting");
  if (isAsleep && wakeAt !== null) deadMan.deadlineAt ??= wakeAt + settings.alertGraceMs;
  if (deadMan.deadlineAt === null) return;
  // Nobody looked at the deadline, so the machine was asleep or off, and the loop may only be waiting for its turn.
  const isFirstSeenLate = !deadMan.hadChance && now - deadMan.deadlineAt > MINUTE_MS;
  if (isFirstSeenLate && isBusy(state)) deadMan.chanceAt ??= now;
  if (!isDueOrSetTimer(tx, Math.max(deadMan.deadlineAt, (deadMan.chanceAt ?? 0) + settings.alertGraceMs))) return;
  health.deadMan = null;
  const { action, target, message } = deadMan;
  const subject = `Dead-man alert: no session${loop === MAIN ? "" : ` of ${loopOrTask(loop)}`} has ended well in time`;
  raiseAlert(tx, { subject, body: message, action, target });
}

/** A wake outside the active hours is not late until they begin. */
function nextWakeAt(view: View, loop: string): number | null {
  const {
    state: { main, loops },
    settings,
  } = view;
  const at = loop === MAIN ? main.wakeAt : (loops.find(({ name }) => name === loop)?.slotAt ?? null);
  const hours = at === null ? null : hoursFor(settings, findSpec(view, loop));
  return at !== null && hours ? nextWithin(hours, at, settings.zone) : at;
}
