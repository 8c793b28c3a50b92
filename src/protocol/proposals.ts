import type { ProposalStatus } from "../core/vocabulary.ts";

export interface ProposalSummary {
  id: string;
  title: string;
  status: ProposalStatus;
}

export interface ProposalInfo extends ProposalSummary {
  steps: StepInfo[];
  /** It has failed, and waits to be retried, revised or dismissed. */
  awaits_user: boolean;
  /** It was sent back, and its new version has yet to come. One that had failed is still `failed`. */
  being_revised: boolean;
  /** The reason, feedback or result. */
  note: string | null;
  /** The line that ends the note of a failed plan, with the session and its error. */
  verdict: string | null;
}

export interface StepInfo {
  title: string;
  validate: string | null;
  status: "pending" | "running" | "done" | "failed" | "skipped" | "paused" | "stopped";
  /** Its name as a loop, and so in history. */
  loop: string;
}

export interface ProposalPreview extends ProposalInfo {
  /** Once it is approved, the text that runs, whatever has become of the file. */
  text: string;
  /** Of `text`. `proposal.approve` needs it. */
  sha256: string;
  /** Every command that approving it lets the daemon run. */
  commands: string[];
}
