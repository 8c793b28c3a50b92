import type { ProviderWindow, Rest, State } from "./state/state.ts";
import { sessionsOf } from "./state/state.ts";
/** What all of a user's chambers share, as the shell last read it. No process keeps it: it is plain files. */
export interface Shared {
  /** From the shared `config.toml`. 0 is no limit. */
  limits: { costPerDay: number; costPerMonth: number; quotaShare: number; parallelSessions: number };
  /** The cost of every chamber together, this one included, by the machine's days. */
  days: { day: string; costUsd: number }[];
  /** Why those limits are not known. No agent starts meanwhile. */
  problem: string | null;
  /** What each other chamber that has been at work lately has taken for itself. */
  stakes: Stake[];
  /** What other chambers have found out about an account. */
  rests: (Omit<Rest, "provider"> & { account: string })[];
  windows: (Omit<ProviderWindow, "provider"> & { account: string })[];
  /** False while `parallel_sessions` is set and this chamber's daemon holds none of the places. */
  hasPlace: boolean;
}

/** What one chamber has taken of that which all of them share, so that no other takes it too. */
export interface Stake {
  /** Kept back for its sessions, until their cost is on record. */
  reservedUsd: number;
  /** The keys of the warnings that it has given for all. */
  warnings: string[];
}

export const SHARED_WARNING = "warning:shared:";

export function stakeOf(state: State): Stake {
  const { pending, noticed } = state;
  const reserved = sessionsOf(state).map(({ reservedUsd }) => reservedUsd);
  const unrecorded = pending.map(({ write }) => (write.type === "spend" ? write.costUsd : 0));
  return {
    reservedUsd: [...reserved, ...unrecorded].reduce((sum, cost) => sum + cost, 0),
    warnings: noticed.map(({ key }) => key).filter((key) => key.startsWith(SHARED_WARNING)),
  };
}

export const NOTHING_SHARED: Shared = {
  limits: { costPerDay: 0, costPerMonth: 0, quotaShare: 0, parallelSessions: 0 },
  days: [],
  problem: null,
  stakes: [],
  rests: [],
  windows: [],
  hasPlace: true,
};
