import type { Hold } from "../claim.ts";
import { freeSlots } from "../runs/slots.ts";
import type { LoopSpec } from "../settings.ts";
import { DAY_MS, HOUR_MS } from "../time/duration.ts";
import { formatTime } from "../time/format.ts";
import { type View, when } from "../transaction.ts";
import { type Budget, budgets, isUsedUp } from "./budgets.ts";
import { hourStart, sessionsInHour } from "./spend.ts";

const WAY_OUT = "Change it in cryo.toml and run `cryo reload`, or run one session with `cryo wake --force`.";

const WAYS_OUT: Record<Budget["scope"], string> = {
  shared: "Change it in the shared config.toml, or run one session with `cryo wake --force`.",
  chamber: WAY_OUT,
  loop: "Change it in the loop's file and run `cryo reload`.",
};

/** The limit that keeps an agent session of `source` from starting at `at`; of several, the longest. */
export function limitHold(view: View, source: string, at: number, spec: LoopSpec | null = null): Hold | null {
  const { spend } = view.state;
  const { limits, zone } = view.settings;
  if (limits.stopAt !== null && at >= limits.stopAt) {
    const reason = `stop_at is ${formatTime(limits.stopAt, zone)}, and no agent session starts after it. ${WAY_OUT}`;
    return { kind: "limit", reason, untilAt: null, notice: { key: `limit:stop_at:${limits.stopAt}`, text: reason } };
  }
  const { problem } = view.shared;
  if (problem !== null) {
    const reason = `No agent starts until the shared limits can be read. ${problem}`;
    return {
      kind: "limit",
      reason,
      untilAt: null,
      notice: { key: "limit:unreadable", quietUntilAt: at + DAY_MS, text: reason },
    };
  }
  const hold = (key: string, what: string, untilAt: number, quietUntilAt: number, wayOut: string = WAY_OUT): Hold => {
    const reason = `${what} Work goes on at ${when(view, untilAt)}. ${wayOut}`;
    return { kind: "limit", reason, untilAt, notice: { key: `limit:${key}`, quietUntilAt, text: reason } };
  };

  const reached = budgets(view, spec, at).find(({ used, limit }) => isReached(used, limit));
  if (reached) {
    const { key, name, endsAt, scope } = reached;
    return hold(key, `The limit ${name} is used up.`, endsAt, endsAt, WAYS_OUT[scope]);
  }
  if (!isReached(sessionsInHour(spend, source, at, zone), limits.sessionsPerHour)) return reservedHold(view, spec, at);
  const nextHour = hourStart(at, zone) + HOUR_MS;
  // A source that fills every hour is one piece of news, so the alert stays quiet through the next hour too.
  const what = `The limit sessions_per_hour (${limits.sessionsPerHour}) is used up by ${source}.`;
  return hold(`sessions_per_hour:${source}`, what, nextHour, nextHour + HOUR_MS);
}

/** Only work that is due can be held so, since what is reserved now says nothing of later. */
function reservedHold(view: View, spec: LoopSpec | null, at: number): Hold | null {
  const taken = at <= view.now && freeSlots(view) > 0 && budgets(view, spec, at).find(isUsedUp);
  if (!taken) return null;
  const reason = `Other sessions have reserved what is left of the limit ${taken.name}. Work goes on when they give some back.`;
  return { kind: "budget", reason, untilAt: null };
}

/** The limit that would hold a message that came now. */
export function reachedLimit(view: View): Hold | null {
  return limitHold(view, "mail", view.now);
}

function isReached(used: number | null, limit: number): boolean {
  return limit > 0 && (used ?? 0) >= limit;
}
