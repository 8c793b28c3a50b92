import { parseProposal, readProposal } from "../../chamber/proposals.ts";
import { CryoError } from "../../core/errors.ts";
import { healthOf } from "../../core/health.ts";
import { approvalOf, stepName } from "../../core/loops/specs.ts";
import { isBeingRevised } from "../../core/proposals.ts";
import type { ProposalStep } from "../../core/settings.ts";
import type { Proposal, State } from "../../core/state/state.ts";
import { sessionOf } from "../../core/state/state.ts";
import { isUndecided } from "../../core/vocabulary.ts";
import type { ProposalInfo, StepInfo } from "../../protocol/proposals.ts";
import { hashOf } from "../../system/hash.ts";
import type { Chamber } from "../chamber.ts";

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
