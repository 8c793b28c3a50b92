import type { ProposalStatus, ToolCall } from "../vocabulary.ts";
import type { Health } from "./health.ts";
import type { HookCall } from "./loop.ts";

export interface Proposal {
  id: string;
  title: string;
  status: ProposalStatus;
  /** How many of its steps have passed. */
  stepsDone: number;
  /** The hash of the approved copy. Null until then, and for one approved before hashes were kept. */
  approval: string | null;
  /** A pause of one step holds the next too. */
  pausedBy: Health["pausedBy"];
  /** It has failed, and the user has yet to retry, revise or dismiss it. */
  awaitsUser: boolean;
  /** It was rejected after its current step had begun. */
  wasStopped: boolean;
  /** The id of the mail that asks for its revision. */
  revisionMail: string | null;
  note: string | null;
}

/** A denied call, for a person to decide. */
export interface ToolRequest extends ToolCall, Asker {
  id: string;
  /** `spent` was allowed once, and that session has run. */
  status: "open" | "allowed" | "denied" | "spent";
  reason: string | null;
  /** The loops that asked for the same rule later. */
  others: Asker[];
  /** It has been allowed, and its work is taken up at this time, or once no request is open. */
  takeUpAt: number | null;
}

export interface Asker {
  loop: string;
  /** The deliveries whose runs were denied it. They run again once it is allowed. */
  hookCalls: HookCall[];
}
