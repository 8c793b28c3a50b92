import { addCost, NO_COST, storedCost } from "../cost.ts";
import type { Price } from "../settings.ts";
import type { DaySpend, Spend } from "../state/state.ts";
import { HOUR_MS } from "../time/duration.ts";
import { dayOf } from "../time/format.ts";
import { toWall, type Zone } from "../time/zone.ts";
import { addKnown, totalTokens } from "../usage.ts";
import { type HistoryRecord, isTaskLoop, MAIN, type Tokens } from "../vocabulary.ts";

/** A whole month, with room for a clock that was set back. */
const KEPT_DAYS = 40;

export type SpendTotal = Omit<DaySpend, "day">;

export function countSession(spend: Spend, source: string, at: number, zone: Zone): void {
  const startAt = hourStart(at, zone);
  spend.hours = spend.hours.filter((hour) => hour.startAt >= startAt - HOUR_MS);
  const hour = spend.hours.find((candidate) => candidate.startAt === startAt && candidate.source === source);
  if (hour) hour.sessions += 1;
  else spend.hours.push({ startAt, source, sessions: 1 });
  dayEntry(spend, at, zone).sessions += 1;
}

export function countUsage(spend: Spend, record: HistoryRecord, at: number, zone: Zone): void {
  const { loop, tokens, cost_usd: costUsd } = record;
  const day = dayEntry(spend, at, zone);
  day.tokens = addKnown(day.tokens, totalTokens(tokens));
  addCost(day, record);
  spend.total ??= { ...NO_COST };
  addCost(spend.total, record);
  if (!costUsd || loop === MAIN) return;
  const sum = addKnown(costOfLoop(spend, loop, at, zone), costUsd) ?? 0;
  const others = spend.loops.filter((entry) => entry.loop !== loop && entry.day >= day.day);
  spend.loops = [...others, { loop, day: day.day, costUsd: sum }];
}

export function costOfLoop(spend: Spend, loop: string, at: number, zone: Zone): number {
  return spend.loops.find((entry) => entry.loop === loop && entry.day === dayOf(at, zone))?.costUsd ?? 0;
}

export function sessionsInHour(spend: Spend, source: string, at: number, zone: Zone): number {
  const startAt = hourStart(at, zone);
  return spend.hours.find((hour) => hour.startAt === startAt && hour.source === source)?.sessions ?? 0;
}

export function spentIn(spend: Spend, period: "day" | "month", at: number, zone: Zone): SpendTotal {
  const prefix = dayOf(at, zone).slice(0, period === "day" ? 10 : 7);
  const total: SpendTotal = { sessions: 0, tokens: null, ...NO_COST };
  for (const day of spend.days.filter((entry) => entry.day.startsWith(prefix))) {
    total.sessions += day.sessions;
    total.tokens = addKnown(total.tokens, day.tokens);
    addCost(total, storedCost(day));
  }
  return total;
}

export function hourStart(at: number, zone: Zone): number {
  return at - (toWall(at, zone) % HOUR_MS);
}

/** Of the dearer models that agents commonly use: for a limit, too high is the safe side. */
export const LIST_PRICE: Price = { input: 5, output: 25, cached: 0.5 };

/** Cached tokens with no price of their own are priced as input. */
export function estimateCost({ input, output, cached }: Tokens, price: Price | null): number | null {
  if (price === null || (input ?? output ?? cached) === null) return null;
  return (
    ((input ?? 0) * price.input + (cached ?? 0) * (price.cached ?? price.input) + (output ?? 0) * price.output) / 1e6
  );
}

function dayEntry(spend: Spend, at: number, zone: Zone): DaySpend {
  const day = dayOf(at, zone);
  const entry = spend.days.find((candidate) => candidate.day === day) ?? {
    day,
    sessions: 0,
    tokens: null,
    ...NO_COST,
  };
  spend.days = [...spend.days.filter((other) => other !== entry), entry].slice(-KEPT_DAYS);
  return entry;
}

/** What `sessions_per_hour` counts separately. */
export function counterOf(loop: string, trigger: string, byPerson: boolean, untrusted: boolean = false): string {
  if (untrusted) return loop === MAIN ? "untrusted mail" : `untrusted runs of ${loop}`;
  if (trigger === "mail") return byPerson ? "mail" : "automated mail";
  if (isTaskLoop(loop)) return loop;
  // The steps of a proposal are the loops p1.1, p1.2 and so on, and count as one.
  return loop.replace(/\.\d+$/, "");
}
