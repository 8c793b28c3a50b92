// Follows the sandboxes that are open. After each, what would run outside is put back; after the last, the chamber's files count again.

import { type Exposure, readExposure } from "../chamber/exposure.ts";
import { stopWatching } from "../chamber/settings/set-aside.ts";
import { dropStateCopy, hasStateCopy } from "../chamber/state/file.ts";
import { messageOf } from "../core/errors.ts";
import { markedIn } from "../core/state/state.ts";
import { closeSandbox } from "../sandbox/folder.ts";
import { statOf } from "../system/files.ts";
import { isAlive } from "../system/processes.ts";
import type { Context } from "./context.ts";
import type { Part } from "./part.ts";
import { setAsideNow } from "./session/cli-files.ts";

type Open = Exposure["open"][number];

export function followSandboxes(context: Context): Part {
  const { chamber, engine } = context;
  let [turn, waiting, lastProblem] = [Promise.resolve(), 0, ""];
  /** Those of a `cryo sandbox` that was killed. */
  const abandoned = new Set<string>();

  /** `endingLoop` has a session or a check whose end is about to be reported. */
  const endedOnes = (endingLoop: string | null): Open[] =>
    (readExposure(chamber.paths)?.open ?? []).filter(({ mark, loop, folder, by }) => {
      if (by) return abandoned.has(mark);
      if (chamber.state.jobs.some((job) => job.mark === mark)) return false;
      const isOnRecord = markedIn(chamber.state, "without jobs").some((one) => one.mark === mark);
      return !isOnRecord || (loop === endingLoop && !statOf(folder));
    });

  const hasLeftovers = (): boolean => {
    const exposure = readExposure(chamber.paths);
    if (exposure?.open.length || markedIn(chamber.state, "with jobs").length > 0) return false;
    return exposure?.madeLoops === true || hasStateCopy(chamber.paths);
  };

  const settle = async (endingLoop: string | null): Promise<void> => {
    const { noteClosed, removeEmptyLoops } = await import("../sandbox/later.ts");
    const ended = endedOnes(endingLoop).map(({ mark }) => mark);
    // A job that was stopped is off the record before its processes are gone.
    for (const mark of ended) await closeSandbox(mark);
    const { paths } = chamber;
    if (ended.length > 0) {
      const telling = setAsideNow(context);
      noteClosed(paths, chamber.config, ended);
      await telling;
    }
    if (!hasLeftovers()) return;
    stopWatching(paths);
    dropStateCopy(paths);
    if (readExposure(paths)?.madeLoops) removeEmptyLoops(paths);
  };

  /** What fails is tried again at the next reconcile, and nothing is started outside a sandbox meanwhile. */
  const complain = (error: unknown): void => {
    if (messageOf(error) !== lastProblem) context.log(`can't clear up after a sandbox: ${messageOf(error)}`);
    lastProblem = messageOf(error);
  };

  const queue = async (endingLoop: string | null): Promise<void> => {
    for (const { mark, by } of readExposure(chamber.paths)?.open ?? [])
      if (by && !(await isAlive(by))) abandoned.add(mark);
    if (endedOnes(endingLoop).length === 0 && !hasLeftovers()) return turn;
    waiting += 1;
    turn = turn
      .then(() => settle(endingLoop))
      .then(() => engine.reconcileSoon(), complain)
      .finally(() => {
        waiting -= 1;
      });
    return turn;
  };

  return {
    sync: () => void (waiting === 0 && queue(null).catch(complain)),
    // The `[notify]` command is about to get the message.
    written(_, name): void {
      try {
        if (name !== null && chamber.config.file.notify.command) void setAsideNow(context);
      } catch (error) {
        complain(error);
      }
    },
    catchUp: queue,
    isChecking: () => waiting > 0,
    close: () => queue(null),
  };
}
