import { ensureChecksFolder, writeCheck } from "../../chamber/sessions/checks.ts";
import { ensureSessionFolder, sessionFolder } from "../../chamber/sessions/folder.ts";
import type { CheckName } from "../../core/check-record.ts";
import { messageOf } from "../../core/errors.ts";
import type { CheckResult } from "../../core/events.ts";
import { MAIN } from "../../core/vocabulary.ts";
import type { CheckRunner } from "./runner.ts";

/** `when` and `setup` stay with their loop, since there may never be a session. One that starts takes a copy. */
export function keepCheck({ context, check, loop }: CheckRunner, name: CheckName, result: CheckResult): void {
  const { paths, state } = context.chamber;
  const judged = check.loop === MAIN ? state.main.validation?.record : loop?.run;
  const session = name === "validate" || name === "publish" ? (judged?.session ?? null) : null;
  const { ok, exitCode, error = null, output } = result;
  try {
    if (session !== null) ensureSessionFolder(paths, session);
    const folder = session === null ? ensureChecksFolder(paths, check.loop) : sessionFolder(paths, session);
    writeCheck(folder, { name, ok, exit_code: exitCode, error, output });
  } catch (problem) {
    context.log(`loop ${check.loop}: the output of ${name} could not be kept: ${messageOf(problem)}`);
  }
}
