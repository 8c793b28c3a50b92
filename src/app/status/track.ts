import { budgets } from "../../core/policy/limits.ts";
import { isPastShare, openWindows } from "../../core/policy/providers.ts";
import { formatOptionalTime, formatTime } from "../../core/time/format.ts";
import { formatHours, nextWithin } from "../../core/time/hours.ts";
import type { View } from "../../core/transaction.ts";
import type { CostLimit, QuotaWindowInfo, Status } from "../../protocol/status.ts";

/** The shared ones and the chamber's, then each loop's own. */
export function describeCostLimits(view: View): CostLimit[] {
  const { settings, now } = view;
  return [null, ...settings.loops.filter(({ costPerDay }) => costPerDay > 0)].flatMap((spec) =>
    budgets(view, spec, now)
      .filter(({ unit, scope }) => unit === "usd" && (spec === null || scope === "loop"))
      .map(({ setting, scope, used, limit, endsAt }) => ({
        key: setting,
        scope,
        loop: spec?.name ?? null,
        used_usd: used,
        limit_usd: limit,
        resets_at: formatTime(endsAt, settings.zone),
      })),
  );
}

export function describeWindows(view: View): QuotaWindowInfo[] {
  // Of several reports of one window, the fullest is the one that may hold work.
  const fullestLast = openWindows(view, view.now).sort((a, b) => a.used - b.used);
  const distinct = new Map(
    fullestLast.map((window) => [`${window.provider} ${window.program} ${window.name}`, window]),
  );
  return [...distinct.values()]
    .sort((a, b) => a.resetAt - b.resetAt)
    .map((window) => ({
      provider: window.provider || null,
      program: window.program,
      name: window.name,
      used: window.used,
      resets_at: formatTime(window.resetAt, view.settings.zone),
      past_share: isPastShare(view, window),
    }));
}

export function describeHours({ settings: { activeHours, zone }, now }: View): Status["active_hours"] {
  if (!activeHours) return null;
  const startAt = nextWithin(activeHours, now, zone);
  return { hours: formatHours(activeHours), next_start: formatOptionalTime(startAt === now ? null : startAt, zone) };
}
