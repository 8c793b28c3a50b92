import { noticeOnce } from "../alerts.ts";
import type { Hold } from "../claim.ts";
import type { LiveAgent, World } from "../events.ts";
import { findSpec } from "../loops/specs.ts";
import { loopOrTask, ownerOf } from "../record-text.ts";
import { freeSlots } from "../runs/slots.ts";
import type { Hours, LoopSpec, Price, Settings } from "../settings.ts";
import type { Shared } from "../shared.ts";
import { SHARED_WARNING } from "../shared.ts";
import type { Session } from "../state/run.ts";
import type { State } from "../state/state.ts";
import { sessionsOf } from "../state/state.ts";
import { taskOf } from "../tasks/backlog.ts";
import { dollars } from "../text.ts";
import { DAY_MS, HOUR_MS } from "../time/duration.ts";
import { dayOf } from "../time/format.ts";
import { nextWithin } from "../time/hours.ts";
import { fromWall, wallMidnight, type Zone } from "../time/zone.ts";
import { type Transaction, type View, when } from "../transaction.ts";
import { addKnown, addUsage, isNearLimit, noUsage, totalTokens } from "../usage.ts";
import type { LimitScope } from "../vocabulary.ts";
import { MAIN } from "../vocabulary.ts";
import { costOfLoop, estimateCost, hourStart, LIST_PRICE, type SpendTotal, sessionsInHour, spentIn } from "./spend.ts";

/** The limit that keeps an agent session of `source` from starting at `at`; of several, the longest. */
export function limitHold(view: View, source: string, at: number, spec: LoopSpec | null = null): Hold | null {
  const { spend } = view.state;
  const { limits, zone } = view.settings;
  const [{ stopAt }, { problem }] = [limits, view.shared];
  if (stopAt !== null && at >= stopAt)
    return { kind: "limit", scope: "chamber", stopAt, untilAt: null, notice: { key: `limit:stop_at:${stopAt}` } };
  if (problem !== null)
    return { kind: "limit", problem, untilAt: null, notice: { key: "limit:unreadable", quietUntilAt: at + DAY_MS } };

  const reached = budgets(view, spec, at).find(
    ({ setting, used, limit }) => setting !== "cost_per_task" && isReached(used, limit),
  );
  if (reached) {
    const { key, name, endsAt, scope } = reached;
    const notice = endsAt === null ? { key: `limit:${name}` } : { key: `limit:${key}`, quietUntilAt: endsAt };
    return { kind: "limit", scope, name, untilAt: endsAt, notice };
  }
  if (!isReached(sessionsInHour(spend, source, at, zone), limits.sessionsPerHour)) return reservedHold(view, spec, at);
  const nextHour = hourStart(at, zone) + HOUR_MS;
  // A source that fills every hour is one piece of news, so the alert stays quiet through the next hour too.
  const notice = { key: `limit:sessions_per_hour:${source}`, quietUntilAt: nextHour + HOUR_MS };
  const name = `sessions_per_hour (${limits.sessionsPerHour})`;
  return { kind: "limit", scope: "chamber", name, by: ownerOf({ loop: source }), untilAt: nextHour, notice };
}

/** Only work that is due can be held so, since what is reserved now says nothing of later. */
function reservedHold(view: View, spec: LoopSpec | null, at: number): Hold | null {
  const taken = at <= view.now && freeSlots(view, spec?.name ?? MAIN) > 0 && budgets(view, spec, at).find(isUsedUp);
  return taken ? { kind: "budget", scope: taken.scope, name: taken.name, untilAt: null } : null;
}

/** The limit that would hold a message that came now. */
export function reachedLimit(view: View): Hold | null {
  return limitHold(view, "mail", view.now);
}

function isReached(used: number | null, limit: number): boolean {
  return limit > 0 && (used ?? 0) >= limit;
}

type Period = "day" | "month";

/** A session leaves part of a shared limit to the others, but no share is so small that it cuts ordinary work short. */
const MOST_SHARES = 4;
const LEAST_SHARE = 1 / 20;

/** A limit on what is used in a day, a month or the whole job. */
export interface Budget {
  key: string;
  setting: string;
  /** With its amount, for a sentence. */
  name: string;
  unit: "usd" | "tokens" | "sessions";
  used: number;
  /** Kept back for sessions that are running. */
  reserved: number;
  limit: number;
  endsAt: number | null;
  scope: LimitScope;
}

/** Those that are set and apply to a loop, the longest first. `spec` is null for main. */
export function budgets({ state, settings, shared }: View, spec: LoopSpec | null, at: number): Budget[] {
  const { spend } = state;
  const { limits, zone } = settings;
  // At its limit a task needs the user, and claims nothing. So this only caps a session.
  const task = taskOf(state, spec?.name ?? MAIN);
  const own = (period: Period): SpendTotal => spentIn(spend, period, at, zone);
  const ofAll = (period: Period): number | null => sharedCost(shared, period, at);
  const rows: [
    Budget["scope"],
    string,
    Budget["unit"],
    limit: number,
    Period | null,
    used: (period: Period) => number | null,
  ][] = [
    ["chamber", "cost_total", "usd", limits.costTotal, null, () => spend.total?.costUsd ?? null],
    ["shared", "cost_per_month", "usd", shared.limits.costPerMonth, "month", ofAll],
    ["chamber", "cost_per_month", "usd", limits.costPerMonth, "month", (period) => own(period).costUsd],
    ["shared", "cost_per_day", "usd", shared.limits.costPerDay, "day", ofAll],
    ["chamber", "cost_per_day", "usd", limits.costPerDay, "day", (period) => own(period).costUsd],
    ["chamber", "tokens_per_day", "tokens", limits.tokensPerDay, "day", (period) => own(period).tokens],
    ["chamber", "sessions_per_day", "sessions", limits.sessionsPerDay, "day", (period) => own(period).sessions],
    [
      "loop",
      "cost_per_day",
      "usd",
      spec?.costPerDay ?? 0,
      "day",
      () => costOfLoop(spend, spec?.name ?? MAIN, at, zone),
    ],
    [
      "loop",
      "cost_per_task",
      "usd",
      task ? (settings.tasks?.costPerTask ?? 0) : 0,
      "day",
      () => (task?.costUsd ?? 0) - (task?.forgivenUsd ?? 0),
    ],
  ];
  return rows.flatMap(([scope, setting, unit, limit, period, used]) => {
    if (limit === 0) return [];
    const whose = { shared: " of all chambers", chamber: "", loop: ` of ${loopOrTask(spec?.name ?? MAIN)}` }[scope];
    const name = `${setting}${whose} (${unit === "usd" ? dollars(limit) : limit})`;
    const endsAt = period && periodEnd(period, at, scope === "shared" ? null : zone);
    const holders = [...sessionsUnder(state, scope, spec), ...(scope === "shared" ? shared.stakes : [])];
    const reserved = unit === "usd" ? holders.reduce((sum, { reservedUsd }) => sum + reservedUsd, 0) : 0;
    return {
      key: setting + whose,
      setting,
      name,
      unit,
      used: used(period ?? "day") ?? 0,
      reserved,
      limit,
      endsAt,
      scope,
    };
  });
}

function sessionsUnder(state: State, scope: Budget["scope"], spec: LoopSpec | null): Session[] {
  return sessionsOf(state).filter(({ loop }) => scope !== "loop" || loop === spec?.name);
}

function sharedCost({ days }: Shared, period: Period, at: number): number | null {
  const prefix = dayOf(at, null).slice(0, period === "day" ? 10 : 7);
  return days.reduce(
    (sum: number | null, { day, costUsd }) => (day.startsWith(prefix) ? addKnown(sum, costUsd) : sum),
    null,
  );
}

export function isUsedUp({ used, reserved, limit }: Budget): boolean {
  return (addKnown(used, reserved) ?? 0) >= limit;
}

/** What a session that starts now reserves. */
export function shareOfBudgets(view: Transaction, spec: LoopSpec | null): number {
  const unwanted = Math.max(0, (view.settings.tasks?.parallel ?? 0) - (view.openTasks ?? 0));
  const shares = budgets(view, spec, view.now)
    .filter(({ unit }) => unit === "usd")
    .map(({ scope, used, reserved, limit }) => {
      const free = Math.max(0, addKnown(limit, -used - reserved) ?? 0);
      const chambers = scope === "shared" ? Math.min(view.shared.stakes.length + 1, MOST_SHARES) : 1;
      const takers = chambers * (scope === "loop" ? 1 : Math.max(1, freeSlots(view) - unwanted));
      return Math.min(free, Math.max(free / takers, limit * LEAST_SHARE));
    });
  return shares.length > 0 ? Math.min(...shares) : 0;
}

/** With a cost limit and no `price`, a list price stands in, since tokens that counted as free would void the limit. */
export function priceFor(view: View, { provider, loop }: Session): Price | null {
  const isLimited = budgets(view, findSpec(view, loop), view.now).some(({ unit }) => unit === "usd");
  return view.settings.providers.find(({ name }) => name === provider)?.price ?? (isLimited ? LIST_PRICE : null);
}

/** What the running session has used so far, which is not in the spend until it ends. */
export function usedSoFar(view: View, session: Session, agents: LiveAgent[]): Record<Budget["unit"], number> {
  const streamed = agents.find((agent) => agent.session === session.number)?.usage;
  const { tokens, costUsd } = addUsage(session.usage, streamed ?? noUsage());
  const price = priceFor(view, session);
  // It keeps to its cap by its own prices, and a guess at them could end it far too early.
  const isCapped = price === LIST_PRICE && session.capsCost;
  return {
    usd: costUsd ?? estimateCost(tokens, isCapped ? null : price) ?? 0,
    tokens: totalTokens(tokens) ?? 0,
    sessions: 0,
  };
}

/** The budgets with what the running sessions have used so far. `own` doesn't stand in its own way with what it has reserved. */
export function liveBudgets(view: View, spec: LoopSpec | null, agents: LiveAgent[], own?: Session): Budget[] {
  return budgets(view, spec, view.now).map((budget) => {
    let { used, reserved } = budget;
    for (const session of sessionsUnder(view.state, budget.scope, spec)) {
      const live = usedSoFar(view, session, agents)[budget.unit];
      used += live;
      if (budget.unit === "usd")
        reserved -= session === own ? session.reservedUsd : Math.min(live, session.reservedUsd);
    }
    return { ...budget, used, reserved };
  });
}

/** Once in each period. A limit that is reached has its own alert. */
export function warnOfCost(tx: Transaction, world: World): void {
  const capped = tx.settings.loops.filter(({ costPerDay }) => costPerDay > 0);
  for (const { key, name, unit, used, limit, endsAt, scope } of [null, ...capped].flatMap((spec) =>
    liveBudgets(tx, spec, world.agents),
  )) {
    if (unit !== "usd" || !isNearLimit(used, limit) || used >= limit) continue;
    const until = endsAt === null ? "you raise it" : when(tx, endsAt);
    const body = `${dollars(used)} of the limit ${name} is spent. At the limit, work waits until ${until}.`;
    const notice = scope === "shared" ? `${SHARED_WARNING}${key}:${limit}:${endsAt}` : `warning:${key}:${limit}`;
    if (tx.shared.stakes.some(({ warnings }) => warnings.includes(notice))) continue;
    noticeOnce(
      tx,
      { key: notice, quietUntilAt: endsAt ?? undefined },
      { subject: "80% of a cost limit is spent", body },
    );
  }
}

function periodEnd(period: Period, at: number, zone: Zone): number {
  const midnight = new Date(wallMidnight(at, zone));
  const wall =
    period === "day" ? midnight.getTime() + DAY_MS : Date.UTC(midnight.getUTCFullYear(), midnight.getUTCMonth() + 1);
  return fromWall(wall, zone);
}

/** A loop's own hours win. The chamber's are for agents, and don't hold a shell command. */
export function hoursFor(settings: Settings, spec: LoopSpec | null): Hours | null {
  return spec?.activeHours ?? (spec?.action.kind === "run" ? null : settings.activeHours);
}

export function hoursHold(view: View, spec: LoopSpec | null, at: number): Hold | null {
  const hours = hoursFor(view.settings, spec);
  const untilAt = hours ? nextWithin(hours, at, view.settings.zone) : at;
  return hours && untilAt !== at ? { kind: "hours", loop: spec?.name ?? MAIN, hours, untilAt } : null;
}
