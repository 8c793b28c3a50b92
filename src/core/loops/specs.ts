import { type Approval, LOOP_DEFAULTS, type LoopSpec, type Settings } from "../settings.ts";
import type { Proposal, State } from "../state/state.ts";
import { taskSpec } from "../tasks/backlog.ts";
import type { View } from "../transaction.ts";
import { isTaskLoop, MAIN } from "../vocabulary.ts";

/** The declared loops, and the current step of each approved proposal as a loop that runs once. */
export function loopSpecs({ state, settings }: View): LoopSpec[] {
  const steps = state.proposals.flatMap((proposal) => {
    const approval = proposal.status === "approved" ? approvalOf(settings, proposal) : undefined;
    return approval ? stepSpec(approval, proposal.stepsDone) : [];
  });
  return [...settings.loops, ...steps];
}

/** The hash tells it from a proposal of that id in an earlier chamber at the same path. */
export function approvalOf({ approvals }: Settings, { id, approval }: Proposal): Approval | undefined {
  return approvals.find((candidate) => candidate.id === id && candidate.hash === approval);
}

/** Main as a loop. Its runs have no retries at a fixed delay, and go straight to the backoff. */
export function mainSpec({ validate, circuitBreaker }: Settings): LoopSpec {
  return {
    ...LOOP_DEFAULTS,
    name: MAIN,
    action: { kind: "plan" },
    validate,
    circuitBreaker,
    maxRetries: 0,
    retryDelayMs: 0,
  };
}

/** Null for a loop that has been removed. */
export function findSpec(view: View, name: string): LoopSpec | null {
  if (name === MAIN) return mainSpec(view.settings);
  if (isTaskLoop(name)) return taskSpec(view, name);
  return loopSpecs(view).find((spec) => spec.name === name) ?? null;
}

/** No declared loop can have this name, because theirs hold no dot. */
export function stepName(proposalId: string, index: number): string {
  return `${proposalId}.${index + 1}`;
}

/** The approved proposal whose current step is the loop `name`. */
export function proposalOfStep(state: State, name: string): Proposal | undefined {
  return state.proposals.find(({ id, status, stepsDone }) => status === "approved" && stepName(id, stepsDone) === name);
}

function stepSpec({ id, title, intro, steps }: Approval, index: number): LoopSpec[] {
  const step = steps[index];
  if (!step) return [];
  const text = [
    `A person approved the plan "${title}". Carry out step ${index + 1} of ${steps.length}, and only that step.`,
    intro,
    `The steps are: ${steps.map((other, position) => `${position + 1}. ${other.title}`).join("; ")}.`,
    `## ${step.title}`,
    step.text,
  ];
  const action = { kind: "prompt", text: text.filter(Boolean).join("\n\n") } as const;
  return [{ ...LOOP_DEFAULTS, name: stepName(id, index), action, validate: step.validate, circuitBreaker: 0 }];
}
