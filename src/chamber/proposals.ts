import { join } from "node:path";
import { CryoError } from "../core/errors.ts";
import type { Approval, ProposalStep } from "../core/settings.ts";
import { clip, oneLine } from "../core/text.ts";
import { listDirectory, readOwnFile } from "../system/files.ts";
import { replaceFile } from "../system/safe-write.ts";
import { ensureHome, homeOf } from "./home.ts";
import type { Paths } from "./paths.ts";
import { MIB, readEditable } from "./size-limits.ts";

const MAX_STEPS = 100;
const FENCE = /^\s{0,3}(`{3,}|~{3,})/;
const CHECK = /^\s{0,8}(?:[-*] )?validate:(.*)$/is;

export function proposalPath({ proposals }: Paths, id: string): string {
  return join(proposals, `${id}.md`);
}

export function readProposal(paths: Paths, id: string): string {
  const text = readEditable(proposalPath(paths, id), MIB);
  if (text !== null) return text;
  throw new CryoError(
    "not_found",
    `${proposalPath(paths, id)} is gone. Close the proposal with \`cryo reject ${id}\`.`,
  );
}

export function nextProposalId(paths: Paths, knownIds: string[]): string {
  const numbers = [...listDirectory(paths.proposals), ...knownIds].map((name) =>
    Number(/^p(\d{1,9})(\.md)?$/.exec(name)?.[1] ?? 0),
  );
  return `p${numbers.reduce((a, b) => Math.max(a, b), 0) + 1}`;
}

/** Each `## ` heading is a step, and its `validate:` lines are its check. Neither counts inside a code block. */
export function parseProposal(id: string, text: string): Approval {
  const intro: ProposalStep = { title: "", text: "", validate: null };
  const steps: ProposalStep[] = [];
  let fence: string | null = null;
  for (const line of text.split(/\r\n?|\n/)) {
    const marker = FENCE.exec(line)?.[1];
    if (marker && (fence === null || marker.startsWith(fence))) fence = fence === null ? marker : null;
    const step = steps.at(-1) ?? intro;
    const command =
      fence === null && step !== intro
        ? CHECK.exec(line)?.[1]
            ?.trim()
            .replace(/^`([^`]*)`$/, "$1")
        : undefined;
    if (command) step.validate = step.validate === null ? command : `(${step.validate}) && (${command})`;
    if (fence === null && line.startsWith("## ")) steps.push({ title: heading(line), text: "", validate: null });
    else if (fence === null && step === intro && !intro.title && line.startsWith("# ")) intro.title = heading(line);
    else step.text += `${line}\n`;
  }
  if (steps.length === 0 || steps.length > MAX_STEPS) {
    throw new CryoError(
      "bad_request",
      `A proposal needs 1 to ${MAX_STEPS} steps, and this has ${steps.length}. Start each with a "## " heading; a line "validate: COMMAND" in a step is its check.`,
    );
  }
  return {
    id,
    hash: null,
    title: intro.title || steps[0]?.title || id,
    intro: intro.text.trim(),
    steps: steps.map((step) => ({ ...step, text: step.text.trim() })),
  };
}

function heading(line: string): string {
  return clip(oneLine(line.replace(/^#+/, "")), 200);
}

const PREVIEWS = "previews";

/** The text of a proposal that a person last saw, and the command that showed it. */
export interface Shown {
  sha256: string;
  by: "preview" | "approve";
}

/** Kept in the state home, so that an agent that edits a proposal can't make its edit look seen. */
export function rememberShown(paths: Paths, id: string, { sha256, by }: Shown): void {
  replaceFile(join(ensureHome(paths, PREVIEWS), id), `${sha256} ${by}\n`, 0o600);
}

export function lastShown(paths: Paths, id: string): Shown | null {
  const [sha256, by] = (readOwnFile(join(homeOf(paths), PREVIEWS, id)) ?? "").trim().split(" ");
  return sha256 && (by === "preview" || by === "approve") ? { sha256, by } : null;
}
