import { gistOf } from "../../core/presenter.ts";
import { clipMiddle, escapeLine, oneLine } from "../../core/text.ts";
import { isUndecided } from "../../core/vocabulary.ts";
import type { ProposalInfo, ProposalPreview } from "../../protocol/proposals.ts";
import { bold, cyan, dim, green, plain, red, type Style, yellow } from "../style.ts";

const STYLES: Record<string, Style> = {
  pending: yellow,
  paused: yellow,
  stopped: red,
  approved: cyan,
  running: cyan,
  done: green,
  failed: red,
};

export function renderProposal(proposal: ProposalInfo): string {
  const { status, steps, note } = proposal;
  const stepLines = steps.map(({ title, status: state }, index) => {
    const progress = isUndecided(proposal) ? "" : ` ${(STYLES[state] ?? dim)(`[${state}]`)}`;
    return `  ${index + 1}. ${plain(title)}${progress}`;
  });
  return [
    heading(proposal),
    ...stepLines,
    ...(note ? [dim(`  ${status === "failed" ? gistOf(proposal) : clipMiddle(oneLine(note), 300)}`)] : []),
    ...(status === "pending" ? [dim(`  Read it with: cryo preview ${proposal.id}`)] : []),
    ...(status === "failed" && proposal.being_revised ? [dim("  Sent back for revision.")] : []),
    ...(proposal.awaits_user ? [dim(`  ${afterFailure(proposal.id)}`)] : []),
  ].join("\n");
}

/** The text as it is, since rendered Markdown can hide things. Its margin keeps it from passing for our own words. */
export function renderPreview(preview: ProposalPreview): string {
  const text = plain(preview.text.trimEnd()).replace(/^/gm, dim("| "));
  const commands = preview.steps.flatMap(({ validate }, index) =>
    validate === null ? [] : `  step ${index + 1}: ${cyan(escapeLine(validate))}`,
  );
  return [
    heading(preview),
    "",
    text,
    "",
    ...(commands.length > 0
      ? [bold("Commands that cryo runs as checks, as you if the agent has no sandbox:"), ...commands]
      : ["It has no checks, so cryo itself runs no command."]),
    dim(`SHA-256: ${preview.sha256}`),
  ].join("\n");
}

export function renderChoices(preview: ProposalPreview): string {
  const { id, status } = preview;
  if (isUndecided(preview)) return `Next: cryo approve ${id}, cryo revise ${id} "FEEDBACK" or cryo reject ${id}`;
  if (preview.awaits_user) return `${plain(preview.note ?? "It failed.")}\n${afterFailure(id)}`;
  return status === "approved"
    ? `This is the text that runs, whatever the file says now. To stop it: cryo reject ${id}`
    : plain(preview.note ?? `It is ${status}.`);
}

function afterFailure(id: string): string {
  return `Next: cryo retry ${id}, cryo revise ${id} "FEEDBACK" or cryo dismiss ${id}`;
}

function heading({ id, title, status }: ProposalInfo): string {
  return `${bold(`${id}  ${title}`)} ${(STYLES[status] ?? dim)(`[${status}]`)}`;
}
