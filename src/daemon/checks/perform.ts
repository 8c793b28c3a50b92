import type { CheckResult } from "../../core/events.ts";
import type { Check, CheckKind } from "../../core/state/processes.ts";
import type { Context } from "../context.ts";
import { runLoopCommand, runUntilCommand } from "./commands.ts";
import { CheckRunner } from "./runner.ts";

const KINDS: Record<CheckKind, (run: CheckRunner) => Promise<CheckResult>> = {
  until: checkCondition,
  fetch: async (run) => (await import("./remote.ts")).fetchSubscription(run),
  queue: async (run) => (await import("./remote.ts")).countOpenPrs(run),
  when: (run) => runLoopCommand(run, "when"),
  prepare: async (run) => (await import("./worktree.ts")).prepare(run),
  validate: (run) => runLoopCommand(run, "validate"),
  publish: (run) => runLoopCommand(run, "publish"),
  cleanup: async (run) => (await import("./worktree.ts")).cleanUp(run),
};

/** Whatever this throws counts as a check that could not run. */
export function performCheck(context: Context, check: Check, doomed: AbortSignal): Promise<CheckResult> {
  return KINDS[check.kind](new CheckRunner(context, check, doomed));
}

async function checkCondition(run: CheckRunner): Promise<CheckResult> {
  const { condition } = run.context.chamber.state.main;
  if (!condition) throw new Error("There is no condition to wait for.");
  if (condition.kind === "command") return runUntilCommand(run, condition.text);
  return (await import("./until-file.ts")).checkFiles(run, condition);
}
