import type { Proposal, ToolRequest } from "./approvals.ts";
import { HEALTHY } from "./health.ts";
import type { Loop } from "./loop.ts";
import type { Main } from "./main.ts";
import type { Memory } from "./memory.ts";
import type { Check, Job } from "./processes.ts";
import type { Charged, Providers, Spend } from "./providers.ts";
import type { Session } from "./session.ts";
import type { Pending } from "./writes.ts";

/** All that `timer.json` holds. Every field whose name ends in `At` is a moment, in epoch milliseconds. */
export interface State {
  sessionNumber: number;
  pid: number | null;
  /** The device and inode of the folder in which the processes below were started. A copy's differ. */
  folder: string | null;
  /** When the latest daemon started. */
  startedAt: number;
  /** The latest daemon was `cryo tick`, so none is expected between ticks. */
  byTick: boolean;
  /** Random for each daemon. With `sequence`, it makes ids that never repeat. */
  nonce: string;
  sequence: number;
  overrides: Overrides;
  paused: boolean;
  /** The pause came from `pause --all` alone, so `resume --all` may lift it. */
  pausedWithAll: boolean;
  session: Session | null;
  /** An undo has the folder. */
  undoing: boolean;
  /** Why the latest session that should have had a checkpoint has none. */
  checkpointProblem: string | null;
  /** Set by a mail session, so that a loop gets the next turn. */
  mailWentLast: boolean;
  main: Main;
  loops: Loop[];
  checks: Check[];
  jobs: Job[];
  jobNumber: number;
  proposals: Proposal[];
  tools: { requests: ToolRequest[]; number: number; denialNumber: number };
  providers: Providers;
  spend: Spend;
  /** What the latest conversations have been charged, for CLIs that report running totals. */
  charged: Charged[];
  report: { schedule: string; dueAt: number | null; lastAt: number | null };
  /** Alerts already raised, which stay quiet until `quietUntilAt` or until their cause is gone. */
  noticed: { key: string; quietUntilAt: number | null }[];
  memory: Memory;
  /** Writes that were decided and may not be on disk yet. They are repeated until they are. */
  pending: Pending[];
  lastOrderAt: number;
}

/** Flags of `cryo start` that replace a setting until `cryo cancel`. */
export interface Overrides {
  agent: string | null;
  maxRetries: number | null;
  maxSessionDuration: number | null;
}

export const NO_OVERRIDES: Overrides = { agent: null, maxRetries: null, maxSessionDuration: null };

export function initialState(now: number): State {
  return {
    sessionNumber: 0,
    pid: null,
    folder: null,
    startedAt: now,
    byTick: false,
    nonce: "0",
    sequence: 0,
    overrides: { ...NO_OVERRIDES },
    paused: false,
    pausedWithAll: false,
    session: null,
    undoing: false,
    checkpointProblem: null,
    mailWentLast: false,
    main: {
      mode: "due",
      sinceAt: now,
      validation: null,
      wakeAt: null,
      condition: null,
      request: null,
      eagerWakes: 0,
      reminded: [],
      retryCount: 0,
      retry: null,
      unanswered: [],
      urgent: null,
      said: [],
      lastMessage: null,
      conversation: null,
      ...HEALTHY,
    },
    loops: [],
    checks: [],
    jobs: [],
    jobNumber: 0,
    proposals: [],
    tools: { requests: [], number: 0, denialNumber: 0 },
    providers: { index: 0, current: null, tried: [], rests: [], windows: [], liftedAt: null },
    spend: { hours: [], days: [], loops: [] },
    charged: [],
    report: { schedule: "", dueAt: null, lastAt: null },
    noticed: [],
    memory: {
      summary: null,
      notes: [],
      exchanges: [],
      questions: [],
      questionNumber: 0,
      denials: [],
      clearedAt: null,
      undone: [],
    },
    pending: [],
    lastOrderAt: 0,
  };
}

/** The state was copied from another folder, whose processes are not this chamber's to wait for or to signal. */
export function disownProcesses(state: State): void {
  Object.assign(state, { pid: null, folder: null });
  for (const [index, run] of [state.session ?? [], state.checks, state.jobs].flat().entries()) {
    Object.assign(run, { mark: `copied-${index}`, process: null });
  }
}
