// A sum of costs keeps count of what it doesn't know, so that no view can pass it off as exact.

import { dollars, plural } from "./text.ts";
import { addKnown } from "./usage.ts";
import type { HistoryRecord } from "./vocabulary.ts";

export interface Cost {
  /** Null when nothing has reported a cost. */
  cost_usd: number | null;
  /** True when part of it is an estimate. */
  cost_estimated: boolean;
  /** How many agent sessions reported no cost, or only part of theirs. */
  cost_missing: number;
}

/** The same, as the state keeps it. */
export interface StoredCost {
  costUsd: number | null;
  costEstimated: boolean;
  costMissing: number;
}

export const NO_COST: StoredCost = { costUsd: null, costEstimated: false, costMissing: 0 };

/** A sum, or one session's record. */
type Costly = Pick<Cost, "cost_usd"> & Partial<Cost & Pick<HistoryRecord, "agent" | "usage_partial">>;

/** A shell command that reports no cost has none. */
function missingIn({ cost_usd, cost_missing, agent, usage_partial }: Costly): number {
  return cost_missing ?? Number(usage_partial === true || (Boolean(agent) && cost_usd === null));
}

export function sumCosts(parts: Costly[]): Cost {
  return {
    cost_usd: parts.reduce((sum: number | null, { cost_usd }) => addKnown(sum, cost_usd), null),
    cost_estimated: parts.some(({ cost_estimated }) => cost_estimated === true),
    cost_missing: parts.reduce((sum, part) => sum + missingIn(part), 0),
  };
}

export function storedCost({ costUsd, costEstimated, costMissing }: StoredCost): Cost {
  return { cost_usd: costUsd, cost_estimated: costEstimated, cost_missing: costMissing };
}

export function addCost(stored: StoredCost, part: Costly): void {
  const sum = sumCosts([storedCost(stored), part]);
  Object.assign(stored, { costUsd: sum.cost_usd, costEstimated: sum.cost_estimated, costMissing: sum.cost_missing });
}

/** "$1.20", "~$1.20" if it is partly estimated, and "at least $1.20" or in a column "≥$1.20" if it lacks some. An unknown one is empty. */
export function costOf(cost: Costly, place: "text" | "column" = "text"): string {
  if (cost.cost_usd === null) return "";
  const bound = missingIn(cost) === 0 ? "" : place === "text" ? "at least " : "≥";
  return `${bound}${cost.cost_estimated ? "~" : ""}${dollars(cost.cost_usd)}`;
}

/** Why a total is not exact. It is empty if it is, or if there is none. */
export function costCaveat({ cost_usd, cost_estimated, cost_missing }: Cost): string {
  const caveats = [
    cost_missing > 0 && `The total lacks some or all of the cost of ${plural(cost_missing, "session")}.`,
    cost_estimated && "~ marks a cost that is partly estimated from tokens.",
  ];
  return cost_usd === null ? "" : caveats.filter(Boolean).join(" ");
}
