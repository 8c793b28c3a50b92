import { OUTPUT_LENGTH } from "../../core/checks.ts";
import { messageOf } from "../../core/errors.ts";
import type { CheckResult } from "../../core/events.ts";
import type { Check, CheckKind } from "../../core/state/run.ts";
import { clipStart } from "../../core/text.ts";
import { endTree, runTree } from "../../system/process-tree.ts";
import type { Context } from "../context.ts";
import type { Part } from "../part.ts";
import { runLoopCommand, runUntilCommand } from "./commands.ts";
import { countOpenPrs, fetchSubscription } from "./remote.ts";
import { CheckRunner } from "./runner.ts";
import { checkFiles } from "./until-file.ts";
import { cleanUp, prepare } from "./worktree.ts";

/** Whatever one of these throws counts as a check that could not run. */
const KINDS: Record<CheckKind, (run: CheckRunner) => Promise<CheckResult>> = {
  until: checkCondition,
  fetch: fetchSubscription,
  queue: countOpenPrs,
  when: (run) => runLoopCommand(run, "when"),
  prepare,
  validate: (run) => runLoopCommand(run, "validate"),
  publish: (run) => runLoopCommand(run, "publish"),
  cleanup: cleanUp,
};

async function checkCondition(run: CheckRunner): Promise<CheckResult> {
  const { condition } = run.context.chamber.state.main;
  if (!condition) throw new Error("There is no condition to wait for.");
  return condition.kind === "command" ? runUntilCommand(run, condition.text) : checkFiles(run, condition);
}

/** Answers every check with exactly one `check.ended`, whatever goes wrong, and only once its work has stopped. */
export function runChecks(context: Context): Part {
  const open = new Map<string, AbortController>();

  const conduct = async (check: Check, work: (doomed: AbortSignal) => Promise<CheckResult>): Promise<void> => {
    const { mark, loop } = check;
    const doom = new AbortController();
    open.set(mark, doom);
    const result = await work(doom.signal).catch(
      (error): CheckResult => ({ ok: false, exitCode: null, output: messageOf(error), broken: true, ownFault: true }),
    );
    const output = clipStart(context.environment().mask(result.output).trim(), OUTPUT_LENGTH);
    await context.catchUp(loop);
    await context.engine.report({ type: "check.ended", mark, result: { ...result, output } });
    open.delete(mark);
  };

  return {
    perform(effect): void {
      if (effect.type === "check.start") {
        const { check } = effect;
        void conduct(check, async (doomed) => KINDS[check.kind](new CheckRunner(context, check, doomed)));
      } else if (effect.type === "check.kill") {
        const doom = open.get(effect.check.mark);
        if (doom) doom.abort();
        else void conduct(effect.check, () => endLeftover(effect.check));
      }
    },
  };
}

async function endLeftover({ mark, process }: Check): Promise<CheckResult> {
  await endTree(runTree(mark, process));
  return { ok: false, exitCode: null, output: "The daemon that started it died.", broken: false };
}
