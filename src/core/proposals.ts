import { tellMain } from "./alerts.ts";
import { CryoError } from "./errors.ts";
import type { EventOf } from "./events.ts";
import { approvalOf, stepName } from "./loops/specs.ts";
import { postReply } from "./sessions/mail.ts";
import { runningSession } from "./sessions/running.ts";
import type { LastResult, Loop } from "./state/loop.ts";
import type { RunResult, Session } from "./state/run.ts";
import type { Proposal, State } from "./state/state.ts";
import { runOf } from "./state/state.ts";
import { clip, clipMiddle, fenced, oneLine, plural } from "./text.ts";
import { log, logInSession, type Transaction } from "./transaction.ts";
import { isOpen, isUndecided, type ProposalStatus } from "./vocabulary.ts";

const MAX_CLOSED = 100;

export function findProposal(state: State, id: string): Proposal {
  const proposal = state.proposals.find((candidate) => candidate.id === id);
  if (proposal) return proposal;
  throw new CryoError("not_found", `There is no proposal ${id}. \`cryo proposals\` lists them.`);
}

export function propose(tx: Transaction, event: EventOf<"agent.propose">): void {
  const { state } = tx;
  const { id, title, steps, revises } = event;
  const session = runningSession(tx, event);
  const earlier =
    revises === null ? state.proposals.find((other) => isRevisedBy(other, title, session)) : revisable(state, revises);
  if (earlier?.status === "failed") closeProposal(earlier, "failed", earlier.note);
  else if (earlier) closeProposal(earlier, "rejected", `Replaced by ${id}.`);
  session.progressed ||= !state.proposals.some((other) => other.title === title && other !== earlier);
  const forgotten = state.proposals
    .filter((proposal) => !isOpen(proposal) && !proposal.awaitsUser)
    .slice(0, -MAX_CLOSED);
  state.proposals = state.proposals.filter((proposal) => !forgotten.includes(proposal));
  const unmarked = { pausedBy: null, awaitsUser: false, wasStopped: false, revisionMail: null, verdict: null };
  state.proposals.push({ id, title, status: "pending", stepsDone: 0, approval: null, note: null, ...unmarked });
  logInSession(tx, `proposal: ${id} "${title}"`, session);
  postReply(tx, session, {
    subject: `Proposal ${id}: ${title}`,
    body:
      `Proposal ${id}, "${title}", has ${plural(steps, "step")} and waits for you.\n\n` +
      `Read it with \`cryo preview ${id}\`. Then \`cryo approve ${id}\`, \`cryo revise ${id} "FEEDBACK"\` or \`cryo reject ${id}\`.`,
    fields: { proposal: id },
  });
  tx.answer = `Proposal ${id} waits for a person's approval. Don't start on it: a message will tell you the result.`;
}

/** Without `--revises`, a new proposal replaces one only where it can be nothing but its revision. */
function isRevisedBy(proposal: Proposal, newTitle: string, { given }: Session): boolean {
  const { title, revisionMail } = proposal;
  const isOnlyMail = given.length === 1 && revisionMail !== null && Boolean(given[0]?.name.includes(revisionMail));
  return isBeingRevised(proposal) && (isOnlyMail || title === newTitle);
}

export function isBeingRevised({ status, awaitsUser, revisionMail }: Proposal): boolean {
  return status === "revising" || (status === "failed" && !awaitsUser && revisionMail !== null);
}

export function approve(tx: Transaction, { id, approval }: EventOf<"proposal.approve">): void {
  const proposal = undecided(tx.state, id);
  // A stored plan may be `revising` after some of its steps have passed.
  const stepsDone = proposal.approval === approval ? proposal.stepsDone : 0;
  Object.assign(proposal, { status: "approved", approval, stepsDone, note: null });
  log(tx, `proposal ${id} approved`);
  tx.answer = `Proposal ${id} approved. Its steps run in order.`;
}

/** Rejecting an approved proposal stops its remaining steps. */
export function reject(tx: Transaction, { id, reason }: EventOf<"proposal.reject">): void {
  const found = findProposal(tx.state, id);
  const proposal = found.status === "approved" ? found : revisable(tx.state, id);
  const step = tx.state.loops.find(({ name }) => name === stepName(id, proposal.stepsDone));
  proposal.wasStopped = Boolean(step?.lastStartAt);
  closeProposal(proposal, "rejected", reason);
  log(tx, `proposal ${id} rejected`);
  tellMain(
    tx,
    `Proposal ${id} was rejected`,
    `Proposal ${id}, "${proposal.title}", was rejected.\n\n${reason ?? "No reason was given."}`,
  );
  tx.answer = `Proposal ${id} rejected. The agent will be told.`;
}

/** A plan that has failed stays failed, with its error and its finished steps, so it can't be approved afresh. */
export function revise(tx: Transaction, { id, feedback }: EventOf<"proposal.revise">): void {
  const proposal = revisable(tx.state, id);
  proposal.awaitsUser = false;
  if (proposal.status !== "failed") Object.assign(proposal, { status: "revising", note: clip(feedback, 2000) });
  log(tx, `proposal ${id} sent back for revision`);
  proposal.revisionMail = tellMain(tx, `Please revise proposal ${id}`, revisionRequest(id, feedback));
  tx.answer = `The agent will be asked to revise ${id}.`;
}

export function revisionRequest(id: string, feedback: string): string {
  return `Revise messages/proposals/${id}.md, and submit the whole new text with \`cryo-agent propose --revises ${id} -\`.\n\nFeedback:\n\n${feedback}`;
}

/** Runs the approved copy again from the step that failed. */
export function retry(tx: Transaction, { id }: EventOf<"proposal.retry">): void {
  const proposal = failed(tx.state, id);
  if (!approvalOf(tx.settings, proposal)) {
    throw new CryoError("not_found", `The approved copy of ${id} is missing. Ask for a new one with \`cryo revise\`.`);
  }
  Object.assign(proposal, { status: "approved", awaitsUser: false, pausedBy: null, note: null, verdict: null });
  // Its step starts afresh, with all of its iterations.
  tx.state.loops = tx.state.loops.filter(
    ({ name }) => runOf(tx.state, name) || name !== stepName(id, proposal.stepsDone),
  );
  log(tx, `proposal ${id} retried`);
  tx.answer = `Proposal ${id} goes on from step ${proposal.stepsDone + 1}.`;
}

export function dismiss(tx: Transaction, { id }: EventOf<"proposal.dismiss">): void {
  Object.assign(failed(tx.state, id), { awaitsUser: false, revisionMail: null });
  tx.answer = `Proposal ${id} is dismissed, and waits on you no longer.`;
}

export function stepEnded(tx: Transaction, proposal: Proposal, step: Loop, { outcome, detail }: RunResult): void {
  const steps = approvalOf(tx.settings, proposal)?.steps ?? [];
  if (outcome === "failed") {
    const { stepsDone } = proposal;
    const note = `Step ${stepsDone + 1}, "${steps[stepsDone]?.title}", failed, so the rest did not run. ${detail}`;
    endProposal(tx, proposal, "failed", note, step.lastResult);
  } else if (outcome === "ok") {
    proposal.stepsDone += 1;
    proposal.pausedBy = step.pausedBy;
    if (proposal.stepsDone >= steps.length)
      endProposal(tx, proposal, "done", `All ${plural(steps.length, "step")} passed.`);
  }
}

export function endProposal(
  tx: Transaction,
  proposal: Proposal,
  status: "done" | "failed",
  note: string,
  result: LastResult | null = null,
): void {
  const [head, ...rest] = note.split("\n");
  const output = rest.join("\n").replace(/^\n+/, "").trimEnd();
  // The error goes last, where it outlasts the cut of a long output and where the views open a note.
  const verdict =
    output && result?.session && result.error ? `Session ${result.session} failed: ${oneLine(result.error)}` : null;
  closeProposal(proposal, status, verdict ? `${note.trimEnd()}\n\n${verdict}` : note);
  proposal.verdict = verdict;
  const subject = `Proposal ${proposal.id} ${status === "done" ? "is done" : "failed"}`;
  log(tx, subject.toLowerCase());
  // A test runner's `# pass 1` must not become a heading.
  const body = [`${subject}: "${proposal.title}".`, head, output && fenced(output), verdict]
    .filter(Boolean)
    .join("\n\n");
  proposal.awaitsUser = status === "failed";
  tellMain(
    tx,
    subject,
    status === "failed" ? `${body}\n\nThe user can retry that step, or ask you to revise the plan.` : body,
  );
}

export function closeProposal(proposal: Proposal, status: ProposalStatus, note: string | null): void {
  Object.assign(proposal, { status, awaitsUser: false, revisionMail: null, note: note && clipMiddle(note, 2000) });
}

function failed(state: State, id: string): Proposal {
  const proposal = findProposal(state, id);
  if (proposal.status === "failed") return proposal;
  throw new CryoError("not_allowed", `Proposal ${id} has not failed: it is ${proposal.status}.`);
}

function revisable(state: State, id: string): Proposal {
  const proposal = findProposal(state, id);
  return proposal.status === "failed" ? proposal : undecided(state, id);
}

export function undecided(state: State, id: string): Proposal {
  const proposal = findProposal(state, id);
  if (isUndecided(proposal)) return proposal;
  if (proposal.status === "failed") {
    throw new CryoError(
      "not_allowed",
      `Proposal ${id} has run, and failed. \`cryo retry ${id}\` goes on from step ${proposal.stepsDone + 1}.`,
    );
  }
  throw new CryoError(
    "not_allowed",
    `Proposal ${id} is already ${proposal.status}. Ask for a new one with \`cryo plan "GOAL"\`.`,
  );
}
