import { agenda, type Entry, isBusy } from "./agenda.ts";
import { expireNotices, noticeOnce } from "./alerts.ts";
import { followClockBack } from "./clock-jump.ts";
import { isFinished } from "./completion.ts";
import type { EventOf, World } from "./events.ts";
import { hasHadItsRound } from "./loops/claims.ts";
import { advanceRun, continueRuns } from "./loops/stages.ts";
import { syncLoops } from "./loops/sync.ts";
import { pollGit } from "./loops/triggers.ts";
import { checkCondition } from "./main/condition.ts";
import { noticeMail, noticeTodos } from "./main/observe.ts";
import { startMain } from "./main/start.ts";
import { checkDeadMan } from "./policy/dead-man.ts";
import { checkReport } from "./policy/reports.ts";
import { watchSession } from "./sessions/watchdog.ts";
import { hasCome, lookAgainAt, type Turn } from "./turn.ts";

/** Does whatever is due. Looking twice, or late, is harmless: everything here is derived from the state and the world. */
export function look(turn: Turn, { world }: EventOf<"look">): void {
  syncLoops(turn);
  followClockBack(turn);
  expireNotices(turn);
  noticeMail(turn, world.mail);
  noticeTodos(turn, world.reminders);
  watchSession(turn, world);
  checkCondition(turn);
  pollGit(turn);
  continueRuns(turn);
  startWhatIsDue(turn, world);
  // After the start, so that a session that is late from a suspend gets its chance first.
  checkDeadMan(turn);
  checkReport(turn);
  if (world.mail.settlesAt !== null) lookAgainAt(turn, world.mail.settlesAt);
  if (isFinished(turn, world)) turn.effects.push({ type: "finish" });
}

function startWhatIsDue(turn: Turn, world: World): void {
  for (const entry of agenda(turn, world)) {
    if (isBusy(turn.state)) return;
    if (!hasCome(turn, entry.dueAt) || (world.oneRound && hasHadItsRound(turn.state, entry))) continue;
    if (entry.hold) waitOutHold(turn, entry);
    else if (entry.spec) advanceRun(turn, entry.spec, entry);
    else startMain(turn, entry, world);
  }
}

function waitOutHold(turn: Turn, { hold }: Entry): void {
  if (hold?.notice) noticeOnce(turn, hold.notice, { subject: "A limit was reached", body: hold.reason });
  if (hold?.untilAt) lookAgainAt(turn, hold.untilAt);
}
