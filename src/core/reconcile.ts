import { type AgendaEntry, agenda } from "./agenda.ts";
import { expireNotices, noticeOnce } from "./alerts.ts";
import { followClockBack } from "./clock-jump.ts";
import type { EventOf, World } from "./events.ts";
import { isFinished } from "./leaving.ts";
import { syncLoops } from "./loops/control.ts";
import { hasHadItsRound, pollGit } from "./loops/triggers.ts";
import { checkCondition, checkLongWait } from "./main/condition.ts";
import { followTodos, postHeldTodos } from "./main/reminders.ts";
import { checkDeadMen } from "./policy/dead-man.ts";
import { warnOfCost } from "./policy/limits.ts";
import { checkReport } from "./policy/reports.ts";
import { wordHold } from "./presenter.ts";
import { closeQuestions } from "./questions.ts";
import { advanceRun, continueRuns } from "./runs/run.ts";
import { freeSlots, hasRoom } from "./runs/slots.ts";
import { offerMail } from "./sessions/mail.ts";
import { watchSessions } from "./sessions/running.ts";
import { continueTasks, syncTasks } from "./tasks/schedule.ts";
import { SECOND_MS } from "./time/duration.ts";
import { takeUpAllowed } from "./tool-decisions.ts";
import { isDueOrSetTimer, setTimer, type Transaction } from "./transaction.ts";

/** Nothing tells a chamber that another has given its reservation back. */
const RESERVED_POLL_MS = SECOND_MS;

/** Does whatever is due. Running it twice, or late, is harmless: everything here is derived from the state and the world. */
export function reconcile(tx: Transaction, { world }: EventOf<"reconcile">): void {
  syncLoops(tx);
  followClockBack(tx);
  expireNotices(tx);
  closeQuestions(tx, world.mail);
  followTodos(tx, world.reminders);
  takeUpAllowed(tx);
  watchSessions(tx, world);
  offerMail(tx, world.mail);
  checkCondition(tx);
  pollGit(tx);
  syncTasks(tx, world);
  continueRuns(tx);
  continueTasks(tx, world);

  startWhatIsDue(tx, world);
  // After the start, so that a session that is late from a suspend gets its chance first.
  checkDeadMen(tx);
  postHeldTodos(tx, world.reminders);
  checkLongWait(tx);
  warnOfCost(tx, world);
  checkReport(tx);
  if (world.mail.settlesAt !== null) setTimer(tx, world.mail.settlesAt);
  if (isFinished(tx, world)) tx.effects.push({ type: "finish" });
}

function startWhatIsDue(tx: Transaction, world: World): void {
  // Until mail is archived it still looks unread, and would start the same session again.
  if (freeSlots(tx) === 0 || tx.state.pending.length > 0) return;
  for (const entry of agenda(tx, world)) {
    if (!hasRoom(tx, entry.spec) || !isDueOrSetTimer(tx, entry.dueAt)) continue;
    if (world.oneRound && hasHadItsRound(tx.state, entry)) continue;
    if (entry.hold) {
      waitOutHold(tx, entry);
      continue;
    }
    advanceRun(tx, entry, world);
    // What it has taken may hold the others, so the agenda is made anew.
    startWhatIsDue(tx, world);
    return;
  }
}

function waitOutHold(tx: Transaction, { hold, trigger }: AgendaEntry): void {
  const { main } = tx.state;
  if (hold && trigger === "wake" && main.wakeAt !== null) main.heldWake = { wakeAt: main.wakeAt, by: hold.kind };
  if (hold?.notice)
    noticeOnce(tx, hold.notice, { subject: "A limit was reached", body: wordHold(tx, hold.notice.about ?? hold).text });
  if (hold?.kind === "place") tx.effects.push({ type: "place.wanted" });
  if (hold?.kind === "budget") setTimer(tx, tx.now + RESERVED_POLL_MS);
  if (hold?.untilAt) setTimer(tx, hold.untilAt);
}
