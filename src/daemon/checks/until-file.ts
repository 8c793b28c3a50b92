import { compileGlobs } from "../../chamber/watch/globs.ts";
import { changedSince, scanFiles } from "../../chamber/watch/scan.ts";
import type { CheckResult } from "../../core/events.ts";
import type { Condition } from "../../core/state/run.ts";
import { escapeLine } from "../../core/text.ts";
import { CHECK_TIMEOUT_MS, passed } from "./commands.ts";
import type { CheckRunner } from "./runner.ts";

const LISTED = 50;

export async function checkFiles(run: CheckRunner, { text, sinceAt }: Condition): Promise<CheckResult> {
  const { paths } = run.context.chamber;
  const globs = compileGlobs(paths.dir, [text]);
  const scan = await run.within(CHECK_TIMEOUT_MS, ({ signal }) =>
    scanFiles(paths, { globs, purpose: "condition" }, signal),
  );
  const changed = changedSince(scan, sinceAt).sort();
  if (changed.length === 0)
    return { ok: false, exitCode: null, output: "No match has appeared or changed yet.", broken: false };
  const more = changed.length > LISTED ? [`and ${changed.length - LISTED} more`] : [];
  return passed([...changed.slice(0, LISTED).map(escapeLine), ...more].join("\n"));
}
