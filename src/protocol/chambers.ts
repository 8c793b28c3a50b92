import { type Cost, sumCosts } from "../core/cost.ts";
import { plural } from "../core/text.ts";
import type { Attention, Status } from "./status.ts";
import { isCalm, pausedWork } from "./views.ts";

/** One of a user's chambers, in the list of them all. */
export interface ChamberSummary {
  /** Safe in an address. Unlike the name, it doesn't change when other chambers come and go. */
  id: string;
  name: string;
  dir: string;
  /** Null when it could not be had, and `problem` then says why. */
  status: Status | null;
  problem: string | null;
  /** What waits on a person. A `problem` is here too. */
  attention: Attention[];
  next_run: string | null;
  /** In dollars, for the chamber's own day, less what came with a copy of another that is listed. Null when nothing has reported a cost. */
  cost_today: number | null;
  cost_month: number | null;
}

export function totalCost(costs: (number | null)[]): number | null {
  const known = costs.filter((cost) => cost !== null);
  return known.length > 0 ? Number(known.reduce((sum, cost) => sum + cost, 0).toFixed(6)) : null;
}

/** What these chambers have cost together. One that gives no status can't say what its count lacks, so that is a lower bound. */
export function costOfChambers(chambers: ChamberSummary[], period: "today" | "month"): Cost {
  return sumCosts(
    chambers.map((one) => ({ ...(one.status?.spend[period] ?? { cost_missing: 1 }), cost_usd: one[`cost_${period}`] })),
  );
}

/** A stopped chamber keeps its schedule, but nothing will start that run. */
export function comingRun({ status, next_run }: ChamberSummary): string | null {
  return status?.running || status?.last_tick ? next_run : null;
}

/** One that a limit of all chambers holds. A list tells of that limit once, for them all. */
export function heldBySharedLimit(chambers: ChamberSummary[]): Status | undefined {
  return chambers.flatMap(({ status }) => status ?? []).find(({ limit }) => limit?.shared);
}

/** What a list says when no item waits. Between two ticks nothing runs, and that is as it should be. */
export function verdictOn(chambers: ChamberSummary[]): { text: string; isWell: boolean } {
  const { length } = chambers.filter(
    ({ status }) => status && (pausedWork(status).length > 0 || !(isCalm(status) || status.last_tick)),
  );
  const text = length > 0 ? `Work is stopped or held in ${plural(length, "chamber")}.` : "Nothing waits on you.";
  return { text, isWell: length === 0 };
}
