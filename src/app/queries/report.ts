import { recordsFromEnd } from "../../chamber/history.ts";
import { ownName } from "../../chamber/settings/config.ts";
import { costCaveat, costOf, sumCosts } from "../../core/cost.ts";
import { outcomeOf, ownerOf, progressLine } from "../../core/record-text.ts";
import { clip, oneLine, plural } from "../../core/text.ts";
import { formatDuration } from "../../core/time/duration.ts";
import { dayOf, formatOptionalTime } from "../../core/time/format.ts";
import { addKnown, addTokens, noUsage, totalTokens } from "../../core/usage.ts";
import { type HistoryRecord, isFailure } from "../../core/vocabulary.ts";
import type { Metrics, Report, Totals } from "../../protocol/metrics.ts";
import type { Attention } from "../../protocol/status.ts";
import { limitNotes, withoutRepeats } from "../../protocol/views.ts";
import type { Chamber } from "../chamber.ts";
import type { Host } from "../host.ts";
import { buildStatus } from "../status/status.ts";

/** All tasks share a row, under a name that no loop can have. */
const TASKS = "(tasks)";

const LISTED = 5;

/** Markdown: what waits on the user first, then sessions, failures and spend. */
export function composeReport(host: Host, sinceAt: number): Report {
  const { chamber } = host;
  const status = buildStatus(host);
  const metrics = measure(chamber, sinceAt);
  const { totals, loops } = metrics;
  const { progress } = status;
  const waiting = withoutRepeats(status.attention);
  const latest = (isWanted: (record: HistoryRecord) => boolean): string[] => {
    const lines: string[] = [];
    for (const record of recordsFromEnd(chamber.paths, sinceAt)) {
      if (isWanted(record) && lines.push(`- ${describeRecord(record)}`) === LISTED) break;
    }
    return lines;
  };
  const sections = [
    [`# Report for ${ownName(chamber.paths, chamber.config)}`, `Since ${metrics.since}. ${status.reason}`],
    [progress ? `Progress: ${progressLine(progress)}` : ""],
    ["## Waiting on you", waiting.map(describeAttention).join("\n") || "Nothing."],
    [
      "## Sessions",
      `${describeTotals(totals)}.`,
      loops.length > 1 ? loops.map((loop) => `- ${loop.loop}: ${describeTotals(loop)}`).join("\n") : "",
      latest(({ outcome, summary }) => outcome === "ok" && Boolean(summary)).join("\n"),
    ],
    ["## Failures", totals.failed > 0 ? latest(({ outcome }) => isFailure(outcome)).join("\n") : "None."],
    [
      "## Spend",
      `${describeSpend(totals) ?? "No tokens or cost were reported"}. ${costCaveat(totals)}`.trim(),
      limitNotes(status)
        .map(({ text }) => `- ${text}`)
        .join("\n"),
    ],
  ];
  const text = sections.flat().filter(Boolean).join("\n\n");
  return { text, metrics, progress, finished: finishedSince(chamber, sinceAt), waiting: waiting.length };
}

function finishedSince(chamber: Chamber, sinceAt: number): Report["finished"] {
  let sessions = 0;
  for (const { outcome } of recordsFromEnd(chamber.paths, sinceAt)) if (outcome === "ok") sessions += 1;
  const ended = [...(chamber.world(Date.now()).backlog?.ended.values() ?? [])];
  return { sessions, tasks: ended.filter(({ end, endedAt }) => end === "done" && (endedAt ?? 0) >= sinceAt).length };
}

function describeAttention({ text, summaries }: Attention): string {
  return `- ${summaries ? text.replaceAll("\n", "\n  - ") : oneLine(text)}`;
}

function describeTotals({ sessions, failed, seconds }: Totals): string {
  return `${plural(sessions, "session")}, ${failed} failed, ${formatDuration(seconds * 1000)} of work`;
}

function describeSpend(totals: Totals): string | null {
  const count = totalTokens(totals.tokens);
  const parts = [costOf(totals), count !== null && plural(count, "token")];
  return parts.filter(Boolean).join(", ") || null;
}

function describeRecord(record: HistoryRecord): string {
  const { session, loop, outcome, summary, error } = record;
  const result = outcome === "ok" ? "" : `${outcomeOf(record)} `;
  return `Session ${session} (${ownerOf({ loop })}): ${result}${clip(oneLine(error ?? summary ?? ""), 300)}`.trim();
}

/** Sums history by day, loop and provider, in one pass and without holding it in memory. */
export function measure({ paths, zone }: Chamber, sinceAt: number | null): Metrics {
  const totals = noTotals();
  const days = new Map<string, Totals>();
  const loops = new Map<string, Totals>();
  const providers = new Map<string | null, Totals>();
  for (const record of recordsFromEnd(paths, sinceAt ?? 0)) {
    const rows = [
      totals,
      row(days, dayOf(Date.parse(record.ended_at), zone)),
      row(loops, record.task ? TASKS : record.loop),
    ];
    if (record.agent !== null) rows.push(row(providers, record.provider));
    for (const sum of rows) add(sum, record);
  }
  const sorted = <Key>(rows: Map<Key, Totals>): [Key, Totals][] =>
    [...rows].sort(([a], [b]) => (String(a) < String(b) ? -1 : 1));
  return {
    since: formatOptionalTime(sinceAt, zone),
    totals,
    days: sorted(days).map(([day, sum]) => ({ day, ...sum })),
    loops: sorted(loops).map(([loop, sum]) => ({ loop, ...sum })),
    providers: sorted(providers).map(([provider, sum]) => ({ provider, ...sum })),
  };
}

function row<Key>(rows: Map<Key, Totals>, key: Key): Totals {
  const found = rows.get(key) ?? noTotals();
  rows.set(key, found);
  return found;
}

function noTotals(): Totals {
  return { sessions: 0, agent_sessions: 0, failed: 0, seconds: 0, tokens: noUsage().tokens, ...sumCosts([]) };
}

function add(sum: Totals, record: HistoryRecord): void {
  sum.sessions += 1;
  sum.agent_sessions += record.agent === null ? 0 : 1;
  sum.failed += isFailure(record.outcome) ? 1 : 0;
  sum.seconds =
    addKnown(sum.seconds, Math.max(0, Date.parse(record.ended_at) - Date.parse(record.started_at)) / 1000) ?? 0;
  sum.tokens = addTokens(sum.tokens, record.tokens);
  Object.assign(sum, sumCosts([sum, record]));
}
