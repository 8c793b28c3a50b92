import { isDeepStrictEqual } from "node:util";
import type { Approval } from "../../core/settings.ts";
import type { Proposal } from "../../core/state/state.ts";
import { chamberPaths, type Paths } from "../paths.ts";
import { parseProposal, readProposal } from "../proposals.ts";
import { loadState } from "../state/load.ts";
import { keepApproval, knownChambers, readApprovals } from "./kept.ts";
/**
 * Approvals are kept by a chamber's path. This finds the one that a moved chamber left at its old path, and keeps it
 * here too. One whose chamber is still there is not given to another. Returns whether there was one.
 */
export function fetchApproval(paths: Paths, proposal: Proposal): boolean {
  for (const old of knownChambers().map(chamberPaths)) {
    const approval = readApprovals(old).find((candidate) => isApprovalOf(paths, proposal, candidate));
    if (!approval || stillHas(old, proposal)) continue;
    keepApproval(paths, approval);
    return true;
  }
  return false;
}

/** One from before hashes were kept can only be told by its text. */
function isApprovalOf(paths: Paths, { id, approval: hash }: Proposal, approval: Approval): boolean {
  if (approval.id !== id || approval.hash !== hash) return false;
  try {
    return hash !== null || isDeepStrictEqual(approval, parseProposal(id, readProposal(paths, id)));
  } catch {
    return false;
  }
}

function stillHas(paths: Paths, { id, approval }: Proposal): boolean {
  try {
    return loadState(paths, Date.now(), null).proposals.some((other) => other.id === id && other.approval === approval);
  } catch {
    return true;
  }
}
