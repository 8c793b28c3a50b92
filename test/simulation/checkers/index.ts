import { noEffectBeforeSave } from "./effects.ts";
import { nothingLeftBehind, oneRoundPerTick } from "./leaving.ts";
import { noLimitPassed, ownCostKept, sharedCostKept } from "./limits.ts";
import { givingUpTrips, noLoopStarves, noSlotTwice, trippedStaysStopped } from "./loops.ts";
import { noMessageLost, nothingUnanswered } from "./mail.ts";
import { goingNowhereIsReported, memoryInEveryPrompt } from "./on-track.ts";
import { noRestingProvider, restHoldsOnlyItsOwn } from "./rests.ts";
import { noRunaway } from "./runaway.ts";
import { eachSessionOnce, noMoreThanSlots, noWakeLost, oneInEachFolder } from "./sessions.ts";
import { noSilentStall, plainFiles } from "./status.ts";
import { landsChecked, landsReviewed, noTaskLost, noTaskTwice, ownWorkStays, taskCostKept } from "./tasks.ts";

/**
 * Each takes the simulation and a `check(holds, problem)`, and returns its listeners. It keeps books of its own from
 * what it is told, and leaves the core's counters alone. The facts are:
 *
 * - `delivered`, `archived`, `posted`: a message reached the inbox, the archive or the outbox
 * - `saved`: an event's new state is on disk, with the session that it has `ended`, if any
 * - `started`: that state holds a new session, once for each, with its `launch`; `accepted`: it was an agent's request
 * - `spent`, `neighbourSpent`: an agent or the other chamber has spent money; `recorded`: history has a new line
 * - `performed`: the engine hands an effect to the processes; `released`, `checking`: an agent or a check begins to run
 * - `rested`: the daemon goes to sleep, with nothing left to write; `down`: it has gone, with its reason if it didn't die
 * - `edited`, `committed`: an agent has changed its working copy, or a person the branch; `controlled`: a person's verb for a task
 * - `passed`: a tree has passed the check; `landed`: a task's commit is on the branch
 * - `jumped`: the wall clock has moved; `ended`: the chamber has had time to catch up
 */
export const CHECKERS = {
  "no message is lost": noMessageLost,
  "nothing goes unanswered": nothingUnanswered,
  "no wake is lost": noWakeLost,
  "one session in a folder": oneInEachFolder,
  "no more at work than slots": noMoreThanSlots,
  "history has each session once": eachSessionOnce,
  "no runaway": noRunaway,
  "no silent stall": noSilentStall,
  "plain files": plainFiles,
  "the memory is in every prompt": memoryInEveryPrompt,
  "a job that goes nowhere is reported": goingNowhereIsReported,
  "no session past a limit": noLimitPassed,
  "sessions together keep a cost limit": ownCostKept,
  "chambers together keep a cost limit": sharedCostKept,
  "no session on a resting provider": noRestingProvider,
  "no loop starves": noLoopStarves,
  "nothing runs twice for one slot": noSlotTwice,
  "a tripped loop stays stopped": trippedStaysStopped,
  "giving up trips the breaker": givingUpTrips,
  "a rest holds only its own agent": restHoldsOnlyItsOwn,
  "no effect before its save": noEffectBeforeSave,
  "nothing due is left behind": nothingLeftBehind,
  "a tick runs one round": oneRoundPerTick,
  "a person's work stays": ownWorkStays,
  "no task is lost": noTaskLost,
  "no task lands twice": noTaskTwice,
  "what lands has passed as merged": landsChecked,
  "what lands was reviewed and approved": landsReviewed,
  "a task keeps its cost limit": taskCostKept,
};
