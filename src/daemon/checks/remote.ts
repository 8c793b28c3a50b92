import * as v from "valibot";
import { changedPaths, commitOf } from "../../chamber/git/refs.ts";
import { fetchSubscribed } from "../../chamber/git/subscription.ts";
import { branchPrefix } from "../../chamber/git/worktrees.ts";
import { parseJson } from "../../chamber/schema.ts";
import { compileGlobs } from "../../chamber/watch/globs.ts";
import { messageOf } from "../../core/errors.ts";
import type { CheckResult } from "../../core/events.ts";
import { MAX_CHANGES } from "../../core/loops/triggers.ts";
import { plural } from "../../core/text.ts";
import { capture } from "../../system/capture.ts";
import { CHECK_TIMEOUT_MS, passed, specOf } from "./commands.ts";
import type { CheckRunner } from "./runner.ts";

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
