import { parseProposal, readProposal } from "../../chamber/proposals.ts";
import { type AgendaEntry, agenda } from "../../core/agenda.ts";
import { isCheckBroken } from "../../core/checks.ts";
import { CryoError } from "../../core/errors.ts";
import { healthOf, retryOf } from "../../core/health.ts";
import { approvalOf, loopSpecs, proposalOfStep, stepName } from "../../core/loops/specs.ts";
import { loopState } from "../../core/loops/triggers.ts";
import { wordHold } from "../../core/presenter.ts";
import { isBeingRevised } from "../../core/proposals.ts";
import { isWorking } from "../../core/runs/slots.ts";
import type { LoopAction, LoopSpec, LoopTrigger, ProposalStep } from "../../core/settings.ts";
import type { LastResult, Loop } from "../../core/state/loop.ts";
import type { CheckStatus } from "../../core/state/run.ts";
import { type Proposal, runOf, type State, sessionOf } from "../../core/state/state.ts";
import { formatDuration } from "../../core/time/duration.ts";
import { formatOptionalTime, formatTime } from "../../core/time/format.ts";
import type { Zone } from "../../core/time/zone.ts";
import type { View } from "../../core/transaction.ts";
import { isUndecided, type LoopStatus, MAIN } from "../../core/vocabulary.ts";
import type { CheckInfo, LoopInfo } from "../../protocol/loops.ts";
import type { ProposalInfo, StepInfo } from "../../protocol/proposals.ts";
import { hashOf } from "../../system/hash.ts";
import type { Chamber } from "../chamber.ts";

export function describeLoops(chamber: Chamber, isRunning: boolean, entries?: AgendaEntry[]): LoopInfo[] {
  const view = chamber.view();
  const { zone } = chamber;
  const claims = entries ?? agenda(view, chamber.world(view.now));
  return loopSpecs(view).map((spec): LoopInfo => {
    const loop = loopState(view, spec);
    const entry = claims.find((candidate) => candidate.spec?.name === spec.name);
    const [status, reason] = statusOf(view, spec, loop, entry, isRunning);
    return {
      name: spec.name,
      trigger: spec.trigger.kind,
      schedule: describeTrigger(spec.trigger),
      action: describeAction(spec.action),
      status,
      reason,
      next_run: formatOptionalTime(entry ? entry.startAt : status === "running" ? loop.slotAt : null, zone),
      last_run: formatOptionalTime(loop.lastStartAt, zone),
      run_count: loop.runCount,
      error_count: loop.errorCount,
      consecutive_failures: loop.consecutiveFailures,
      last_error: loop.lastError,
      paused: loop.pausedBy !== null,
      tripped: loop.tripped,
      last_result: describeResult(loop.lastResult, zone),
      check: describeCheck(loop.fetch?.ok === false ? loop.fetch : (loop.check ?? loop.fetch), zone),
      proposal: proposalOfStep(view.state, spec.name)?.id ?? null,
    };
  });
}

export function mainStatus(state: State, isRunning: boolean): LoopStatus {
  const { main } = state;
  if (isRunning && sessionOf(state, MAIN)) return "running";
  if (main.tripped) return "tripped";
  if (main.pausedBy) return "paused";
  if (retryOf(state)) return "waiting";
  return main.mode === "complete" ? "complete" : "idle";
}

export function describeCheck(check: CheckStatus | null, zone: Zone): CheckInfo | null {
  return (
    check && { at: formatTime(check.checkedAt, zone), ok: check.ok, exit_code: check.exitCode, output: check.output }
  );
}

function describeResult(result: LastResult | null, zone: Zone): LoopInfo["last_result"] {
  return (
    result && { ok: result.passed, at: formatTime(result.endedAt, zone), session: result.session, error: result.error }
  );
}

function statusOf(
  view: View,
  spec: LoopSpec,
  loop: Loop,
  entry: AgendaEntry | undefined,
  isRunning: boolean,
): [LoopStatus, string | null] {
  const { state, now } = view;
  const { name } = loop;
  const run = runOf(state, name);
  if (isRunning && run && isWorking(state, name)) {
    const iteration = spec.validate ? `, iteration ${run.iteration} of ${spec.maxIterations}` : "";
    return ["running", `${run.stage}${iteration}${loop.pausedBy ? "; paused after this" : ""}`];
  }
  if (loop.tripped) return ["tripped", `Fix the cause, then run \`cryo loop resume ${name}\`.`];
  if (loop.complete) return ["complete", `\`cryo loop start ${name}\` reopens it.`];
  if (loop.pausedBy) return ["paused", `\`cryo loop resume ${name}\` goes on.`];
  if (!run && (!entry || entry.dueAt > now)) return ["idle", brokenCheck(state, spec)];
  if (entry?.hold) return ["waiting", wordHold(view, entry.hold).text];
  if (!isRunning)
    return [run || loop.request || loop.hookCalls.length > 0 ? "waiting" : "idle", "The daemon is not running."];
  if (run?.stage === "queue")
    return ["waiting", `It has reached max_open_prs (${spec.maxOpenPrs}), or they can't be counted.`];
  if (run && run.retries > spec.maxRetries) return ["waiting", "Its run is kept until an outage is over."];
  return ["waiting", run?.retries ? `Retry ${run.retries} of ${spec.maxRetries}.` : "Waiting for its turn."];
}

/** Such a loop never runs, and would otherwise look as if it had nothing to do. */
function brokenCheck(state: State, { name, trigger, when }: LoopSpec): string | null {
  const way = `\`cryo loop show ${name}\` has the output.`;
  if (trigger.kind === "git" && isCheckBroken(state, name, "fetch")) return `Its fetch keeps failing. ${way}`;
  return when !== null && isCheckBroken(state, name, "when") ? `Its \`when\` command can't run. ${way}` : null;
}

function describeTrigger(trigger: LoopTrigger): string {
  switch (trigger.kind) {
    case "every":
      return `every ${formatDuration(trigger.everyMs)}`;
    case "cron":
      return `cron ${trigger.line}${trigger.zone ? ` (${trigger.zone})` : ""}`;
    case "watch":
      return `watch ${trigger.globs.join(", ")}`;
    case "git":
      return `git ${[trigger.ref, ...trigger.paths].join(" ")}`;
    case "continuous":
    case "manual":
      return trigger.kind;
  }
}

function describeAction(action: LoopAction): LoopInfo["action"] {
  if (action.kind === "plan" || action.kind === "task") return { kind: "prompt_file", text: "plan.md" };
  return {
    kind: action.kind,
    text: action.kind === "prompt" ? action.text : action.kind === "run" ? action.command : action.path,
  };
}

/** Once it is approved, its steps are those of the kept copy, whatever has become of the file. */
export function describeProposal(chamber: Chamber, proposal: Proposal, text?: string): ProposalInfo {
  const { id, title, status, note, verdict } = proposal;
  const approved = isUndecided(proposal) ? undefined : approvalOf(chamber.settings, proposal);
  const steps = (approved?.steps ?? stepsInFile(chamber, id, text)).map(
    (step, index): StepInfo => ({
      title: step.title,
      validate: step.validate,
      status: stepStatus(chamber.state, proposal, index),
      loop: stepName(id, index),
    }),
  );
  return {
    id,
    title,
    status,
    steps,
    note,
    verdict,
    awaits_user: proposal.awaitsUser,
    being_revised: isBeingRevised(proposal),
  };
}

/** The file, until it is approved. From then on the text that runs, which is the kept copy's if the file differs. */
export function textOfProposal({ paths, settings }: Chamber, proposal: Proposal): string {
  const { id, approval: hash } = proposal;
  const kept = approvalOf(settings, proposal);
  if (isUndecided(proposal) || (!kept && hash === null)) return readProposal(paths, id);
  try {
    const text = readProposal(paths, id);
    if (hashOf(text) === hash) return text;
  } catch {
    // The kept copy needs no file.
  }
  if (!kept) throw new CryoError("not_found", `The approved copy of ${id} is missing, and its file has changed since.`);
  const parts = [`# ${kept.title}`, kept.intro, ...kept.steps.map(({ title, text }) => `## ${title}\n${text}`.trim())];
  return `${parts.filter(Boolean).join("\n\n")}\n`;
}

function stepsInFile({ paths }: Chamber, id: string, text: string | undefined): ProposalStep[] {
  try {
    return parseProposal(id, text ?? readProposal(paths, id)).steps;
  } catch {
    return [];
  }
}

function stepStatus(state: State, { id, status, stepsDone, wasStopped }: Proposal, index: number): StepInfo["status"] {
  if (index < stepsDone) return "done";
  const step = stepName(id, index);
  const isPaused = (state.paused || healthOf(state, step)?.pausedBy) && !sessionOf(state, step);
  if (index === stepsDone && status === "approved") return isPaused ? "paused" : "running";
  if (index === stepsDone && wasStopped) return "stopped";
  if (index === stepsDone && status === "failed") return "failed";
  return status === "failed" || status === "rejected" ? "skipped" : "pending";
}
