import { dollars, plural } from "../../core/text.ts";
import { formatDuration } from "../../core/time/duration.ts";
import type { HistoryRecord } from "../../core/vocabulary.ts";

export function describeOutcome({ outcome, cause }: HistoryRecord): string {
  return cause ? `${outcome} (${cause})` : outcome;
}

export function durationOf({ started_at, ended_at }: HistoryRecord): string {
  return formatDuration(Date.parse(ended_at) - Date.parse(started_at));
}

/** "~" marks a cost that was estimated from tokens. */
export function describeUsage({
  tokens,
  cost_usd,
  cost_estimated,
}: Pick<HistoryRecord, "tokens" | "cost_usd" | "cost_estimated">): string {
  const counts = Object.values(tokens).filter((count) => count !== null);
  const parts = [
    counts.length > 0 &&
      plural(
        counts.reduce((a, b) => a + b),
        "token",
      ),
    cost_usd !== null && `${cost_estimated ? "~" : ""}${dollars(cost_usd)}`,
  ];
  return parts.filter(Boolean).join(", ");
}
