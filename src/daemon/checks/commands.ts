import { ensureChecksFolder, writeCheck } from "../../chamber/sessions/checks.ts";
import { ensureSessionFolder, sessionFolder } from "../../chamber/sessions/folder.ts";
import type { CheckName } from "../../core/check-record.ts";
import { messageOf } from "../../core/errors.ts";
import type { CheckResult } from "../../core/events.ts";
import { findSpec } from "../../core/loops/specs.ts";
import { type LoopSpec, timeoutFor } from "../../core/settings.ts";
import { runOf } from "../../core/state/state.ts";
import { HOUR_MS, MINUTE_MS } from "../../core/time/duration.ts";
import type { CheckRunner } from "./runner.ts";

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
  });
  keepCheck(run, key, result);
  return result;
}

/** `when` and `setup` stay with their loop, since there may never be a session. One that starts takes a copy. */
function keepCheck({ context, check }: CheckRunner, name: CheckName, result: CheckResult): void {
  const { paths, state } = context.chamber;
  const session = name === "validate" || name === "publish" ? (runOf(state, check.loop)?.lastSession ?? null) : null;
  const { ok, exitCode, error = null, output } = result;
  try {
    if (session !== null) ensureSessionFolder(paths, session);
    const folder = session === null ? ensureChecksFolder(paths, check.loop) : sessionFolder(paths, session);
    writeCheck(folder, { name, ok, exit_code: exitCode, error, output });
  } catch (problem) {
    context.log(`loop ${check.loop}: the output of ${name} could not be kept: ${messageOf(problem)}`);
  }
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
  return run.shell({ command, cwd: paths.dir, timeoutMs, leftovers: "end" });
}
