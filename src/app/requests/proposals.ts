import { findKeyed } from "../../chamber/mail/keyed.ts";
import { OWN_NEWS } from "../../chamber/mail/names.ts";
import { readListed } from "../../chamber/mail/read.ts";
import { nextProposalId, parseProposal, proposalPath, readProposal } from "../../chamber/proposals.ts";
import { keepApproval } from "../../chamber/settings/kept.ts";
import { CryoError } from "../../core/errors.ts";
import { stepName } from "../../core/loops/specs.ts";
import { findProposal, isBeingRevised, revisionRequest, undecided } from "../../core/proposals.ts";
import { runningSession } from "../../core/sessions/running.ts";
import { oneLine, plural } from "../../core/text.ts";
import { ensureDirectory, statOf } from "../../system/files.ts";
import { hashOf } from "../../system/hash.ts";
import { createFile, removeFile } from "../../system/safe-write.ts";
import type { Chamber } from "../chamber.ts";
import { describeProposal, textOfProposal } from "../status/loops.ts";
import { type Handlers, OTHER_MAIL, promising, refuseSecrets } from "./handler.ts";

/** A step, with the proposal's introduction, must fit in a prompt. */
const MAX_PROPOSAL_BYTES = 48 * 1024;

export const HANDLERS: Handlers<"proposals"> = {
  propose: (host, params, session) => {
    const { paths, state } = host.chamber;
    runningSession(host.chamber.view(), { session });
    refuseSecrets(host, "The proposal", params.text);
    const body = `${params.text.trim()}\n`;
    if (Buffer.byteLength(body) > MAX_PROPOSAL_BYTES) {
      throw new CryoError(
        "bad_request",
        `A proposal may be ${MAX_PROPOSAL_BYTES / 1024} KiB at most. Move the details into files, and name them.`,
      );
    }
    const id = nextProposalId(
      paths,
      state.proposals.map((proposal) => proposal.id),
    );
    const { title, steps } = parseProposal(id, body);
    for (const folder of [paths.messages, paths.proposals]) ensureDirectory(folder);
    createFile(proposalPath(paths, id), body, { mode: 0o600 });
    try {
      return {
        message: host.dispatch({
          type: "agent.propose",
          session,
          id,
          title: host.mask(title),
          steps: steps.length,
          revises: params.revises,
        }),
        data: { id },
      };
    } catch (error) {
      removeFile(proposalPath(paths, id));
      throw error;
    }
  },

  "proposal.list": ({ chamber }) => {
    const proposals = chamber.state.proposals.map((proposal) => describeProposal(chamber, proposal));
    return { message: plural(proposals.length, "proposal"), data: proposals };
  },

  "proposal.preview": ({ chamber }, { proposal }) => {
    const found = findProposal(chamber.state, proposal);
    // Read once: the text, its hash and its commands must all come from the same bytes.
    const shown = textOfProposal(chamber, found);
    const info = describeProposal(chamber, found, shown);
    const commands = info.steps.flatMap(({ validate }) => validate ?? []);
    return { message: info.title, data: { ...info, text: shown, sha256: hashOf(shown), commands } };
  },

  "proposal.approve": (host, params) => {
    const { chamber } = host;
    const { id } = undecided(chamber.state, params.proposal);
    const current = readProposal(chamber.paths, id);
    if (hashOf(current) !== params.sha256) {
      throw new CryoError(
        "not_allowed",
        `Proposal ${id} has changed since it was shown, so nothing was approved. Read it again with \`cryo preview ${id}\`.`,
      );
    }
    keepApproval(chamber.paths, { ...parseProposal(id, current), hash: params.sha256 });
    chamber.rereadApprovals();
    return promising(
      host,
      host.dispatch({ type: "proposal.approve", id, approval: params.sha256 }),
      stepOf(chamber, id),
    );
  },

  "proposal.reject": (host, { proposal, reason }) => ({
    message: host.dispatch({ type: "proposal.reject", id: proposal, reason: reason?.trim() || null }),
  }),

  "proposal.revise": (host, { proposal, feedback }) =>
    promising(
      host,
      awaitsFeedback(host.chamber, proposal, host.mask(feedback))
        ? "The agent has been sent that feedback already."
        : host.dispatch({ type: "proposal.revise", id: proposal, feedback }),
      OTHER_MAIL,
    ),

  "proposal.retry": (host, { proposal }) =>
    promising(host, host.dispatch({ type: "proposal.retry", id: proposal }), stepOf(host.chamber, proposal)),

  "proposal.dismiss": (host, { proposal }) => ({
    message: host.dispatch({ type: "proposal.dismiss", id: proposal }),
  }),
};

function stepOf({ state }: Chamber, id: string): { loop: string } {
  return { loop: stepName(id, findProposal(state, id).stepsDone) };
}

/** Whether this very feedback is in the inbox, unanswered, as when a request is repeated because its answer was lost. */
function awaitsFeedback({ state, paths, zone }: Chamber, id: string, feedback: string): boolean {
  const proposal = findProposal(state, id);
  const name = isBeingRevised(proposal) ? findKeyed(paths, `${proposal.revisionMail}${OWN_NEWS}`) : null;
  if (name === null || !statOf(`${paths.inbox}/${name}`)) return false;
  const mail = readListed(paths.inbox, { name, archived: false }, zone);
  return oneLine(mail?.body ?? "") === oneLine(revisionRequest(id, feedback));
}
