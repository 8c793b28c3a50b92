import * as v from "valibot";
import { closeAbandoned, closeWorktree, isWorktreeOpen, NotFetched, openWorktree } from "../../chamber/git/checkout.ts";
import { changedPaths, commitOf, defaultBranch, fetchBase, fetchSubscribed } from "../../chamber/git/repository.ts";
import { branchPrefix, type Worktree, worktreesInUse } from "../../chamber/git/worktrees.ts";
import { parseJson } from "../../chamber/schema.ts";
import { compileGlobs } from "../../chamber/watch/globs.ts";
import { changedSince, scanFiles } from "../../chamber/watch/scan.ts";
import { OUTPUT_LENGTH } from "../../core/checks.ts";
import { messageOf } from "../../core/errors.ts";
import type { CheckResult } from "../../core/events.ts";
import { findSpec } from "../../core/loops/specs.ts";
import { MAX_CHANGES } from "../../core/loops/triggers.ts";
import { sandboxOfChecks } from "../../core/sandbox.ts";
import { type LoopSpec, timeoutFor } from "../../core/settings.ts";
import type { Check, CheckKind, Condition } from "../../core/state/run.ts";
import { runOf } from "../../core/state/state.ts";
import { clipStart, escapeLine, plural } from "../../core/text.ts";
import { HOUR_MS, MINUTE_MS } from "../../core/time/duration.ts";
import { type CheckName, isTaskLoop, MAIN } from "../../core/vocabulary.ts";
import { closeSandbox } from "../../sandbox/folder.ts";
import { capture } from "../../system/capture.ts";
import { endTree, runTree } from "../../system/process-tree.ts";
import type { Context } from "../context.ts";
import type { Part } from "../part.ts";
import { CheckRunner, keepCheck } from "./runner.ts";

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
  land: checkTask,
};

async function checkTask(run: CheckRunner): Promise<CheckResult> {
  return (await import("../tasks/checks.ts")).runTaskCheck(run);
}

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
        void conduct(check, async (doomed) =>
          (isTaskLoop(check.loop) ? checkTask : KINDS[check.kind])(new CheckRunner(context, check, doomed)),
        );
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
  await closeSandbox(mark);
  return { ok: false, exitCode: null, output: "The daemon that started it died.", broken: false };
}

/** A check should answer at once. Tests and installs get as long as a session. */
export const CHECK_TIMEOUT_MS = 5 * MINUTE_MS;
const WORK_TIMEOUT_MS = HOUR_MS;

export function passed(output: string = ""): CheckResult {
  return { ok: true, exitCode: 0, output, broken: false };
}

export function specOf({ context, check }: CheckRunner): LoopSpec {
  const spec = findSpec(context.chamber.view(), check.loop);
  if (!spec) throw new Error(`Loop ${check.loop} was removed.`);
  return spec;
}

/** Runs one of the loop's own commands in the run's folder. */
export async function runLoopCommand(run: CheckRunner, key: CheckName): Promise<CheckResult> {
  const { paths, settings, state } = run.context.chamber;
  const spec = specOf(run);
  const command = spec[key];
  // A reload may have dropped the key since the run began.
  if (command === null) return passed();
  const { worktree } = run;
  const work = runOf(state, spec.name);
  // What `publish` is given ends up in commits and pull requests.
  const summary = key === "publish" && work?.summaryIsChat ? "" : (work?.summary ?? work?.record?.summary);
  const timeoutMs = timeoutFor(settings, spec) || WORK_TIMEOUT_MS;
  const result = await run.shell({
    command,
    cwd: worktree?.dir ?? paths.dir,
    timeoutMs: key === "when" ? Math.min(timeoutMs, CHECK_TIMEOUT_MS) : timeoutMs,
    env: { CRYO_BRANCH: worktree?.branch, CRYO_SUMMARY: summary?.replaceAll("\0", " ") },
    // `setup` may start a server for the session, and `publish` what it has deployed.
    leftovers: key === "setup" || key === "publish" ? "spare" : "end",
    isAgents: key === "setup" || key === "validate",
  });
  keepCheck(run, key, result);
  return result;
}

export function runUntilCommand(run: CheckRunner, command: string): Promise<CheckResult> {
  const { paths, settings } = run.context.chamber;
  // Asked again each time: the agent can write a condition into timer.json, and a person can take the permission back.
  if (!settings.allowAgentCommands) {
    throw new Error(
      "The command was not run, because allow_agent_commands is off. Set it in cryo.toml and run `cryo reload`, or run `cryo wake`.",
    );
  }
  const timeoutMs = Math.min(settings.sessionTimeoutMs || CHECK_TIMEOUT_MS, CHECK_TIMEOUT_MS);
  return run.shell({ command, cwd: paths.dir, timeoutMs, leftovers: "end", isAgents: true });
}

const LISTED = 50;

export async function checkFiles(run: CheckRunner, { text, sinceAt }: Condition): Promise<CheckResult> {
  const { paths } = run.context.chamber;
  const globs = compileGlobs(paths.dir, [text]);
  const scan = await run.within(CHECK_TIMEOUT_MS, ({ signal }) =>
    scanFiles(paths, { globs, purpose: "condition" }, signal),
  );
  const changed = (await visibleToAgent(run.context, changedSince(scan, sinceAt))).sort();
  if (changed.length === 0)
    return { ok: false, exitCode: null, output: "No match has appeared or changed yet.", broken: false };
  const more = changed.length > LISTED ? [`and ${changed.length - LISTED} more`] : [];
  return passed([...changed.slice(0, LISTED).map(escapeLine), ...more].join("\n"));
}

/** The daemon would otherwise list, for a sandboxed agent, the folders that are hidden from it. */
async function visibleToAgent({ chamber, environment }: Context, names: string[]): Promise<string[]> {
  const found = names.length > 0 && sandboxOfChecks(chamber.view(), MAIN);
  if (!found) return names;
  const { canSee, sandboxFor } = await import("../../sandbox/sandbox.ts");
  const { paths, config } = chamber;
  const sandbox = sandboxFor(paths, config, environment(), { ...found, loop: MAIN, workDir: paths.dir });
  return names.filter((name) => canSee(sandbox, name));
}

const CHECKOUT_TIMEOUT_MS = 15 * MINUTE_MS;

export async function prepare(run: CheckRunner): Promise<CheckResult> {
  const worktree = run.worktree;
  try {
    if (worktree && !isWorktreeOpen(worktree)) await makeWorktree(run, worktree);
  } catch (error) {
    if (!(error instanceof NotFetched)) throw error;
    return { ok: false, exitCode: null, output: error.message, broken: false, cause: "network" };
  }
  return runLoopCommand(run, "setup");
}

export async function cleanUp(run: CheckRunner): Promise<CheckResult> {
  const worktree = run.worktree;
  if (!worktree) return passed();
  return passed((await run.within(CHECKOUT_TIMEOUT_MS, (options) => closeWorktree(worktree, options))).join("; "));
}

async function makeWorktree(run: CheckRunner, worktree: Worktree): Promise<void> {
  const { chamber } = run.context;
  const log = (text: string): void => run.context.log(`loop ${run.check.loop}: ${text}`);
  // Work on an old commit would be published as if it were current.
  await run.within(CHECK_TIMEOUT_MS, fetchBase).catch((error) => {
    throw new NotFetched(`The default branch could not be fetched from origin. ${messageOf(error)}`);
  });
  await run.within(CHECKOUT_TIMEOUT_MS, async (options) => {
    const base = await defaultBranch(options);
    const inUse = worktreesInUse(chamber.paths, chamber.state);
    const kept = await closeAbandoned(chamber.paths, inUse, options).catch((error) => [messageOf(error)]);
    for (const line of [...kept, ...(await openWorktree(worktree, base, options))]) log(line);
  });
}

const LIST_OPEN_PRS = ["pr", "list", "--state", "open", "--limit", "5000", "--json", "headRefName"];
const PullRequests = v.array(v.object({ headRefName: v.string() }));

export async function fetchSubscription(run: CheckRunner): Promise<CheckResult> {
  const { trigger } = specOf(run);
  if (trigger.kind !== "git") return passed();
  const handled = run.loop?.commit ?? null;
  const globs = compileGlobs(run.context.chamber.paths.dir, trigger.paths.length > 0 ? trigger.paths : ["**"], true);
  return run.within(CHECK_TIMEOUT_MS, async (options) => {
    try {
      await fetchSubscribed(trigger.ref, options);
      const commit = await commitOf(trigger.ref, options);
      if (commit === null) return failed(`The repository has no ref ${trigger.ref}.`);
      const changed = handled === null || handled === commit ? [] : await changedPaths(handled, commit, options);
      // After a reload meanwhile, this commit may belong to another ref.
      if (JSON.stringify(specOf(run).trigger) !== JSON.stringify(trigger)) return passed();
      const paths = changed.filter(globs.matches).slice(0, MAX_CHANGES);
      return { ...passed(`${trigger.ref} is at ${commit.slice(0, 12)}.`), git: { commit, paths } };
    } catch (error) {
      return failed(messageOf(error));
    }
  });
}

export async function countOpenPrs(run: CheckRunner): Promise<CheckResult> {
  const { exitCode, stdout, stderr } = await run.within(CHECK_TIMEOUT_MS, ({ env, ...options }) =>
    capture("gh", LIST_OPEN_PRS, {
      ...options,
      env: { ...env, GH_PROMPT_DISABLED: "1", GH_FORCE_TTY: undefined, CLICOLOR_FORCE: undefined },
    }),
  );
  if (exitCode !== 0) return { ...failed(stderr), exitCode, broken: exitCode === null };
  const prefix = branchPrefix(run.check.loop);
  const openPrs = parseJson(PullRequests, stdout).filter(({ headRefName }) => headRefName.startsWith(prefix)).length;
  return { ...passed(`${plural(openPrs, "open pull request")} from ${prefix}*.`), openPrs };
}

/** Often only a lost network, so it takes several in a row to raise an alert. */
function failed(output: string): CheckResult {
  return { ok: false, exitCode: null, output, broken: false };
}
