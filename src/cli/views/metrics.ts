import { costCaveat, costOf } from "../../core/cost.ts";
import { DAY_MS, formatDuration } from "../../core/time/duration.ts";
import { totalTokens } from "../../core/usage.ts";
import type { Metrics, Totals } from "../../protocol/metrics.ts";
import type { Status } from "../../protocol/status.ts";
import { dim, table } from "../style.ts";

const CHART_DAYS = 14;
const CHART_WIDTH = 24;
const HEADING = ["SESSIONS", "FAILED", "TIME", "TOKENS", "COST"];

export function renderMetrics({ totals, days, loops, providers, since }: Metrics): string {
  if (totals.sessions === 0) return since ? `No session has ended since ${since}.` : "No session has ended yet.";
  const blocks = [
    dayChart(days, totals),
    table(["LOOP", ...HEADING], [...loops.map((sum) => [sum.loop, ...figures(sum)]), ["(total)", ...figures(totals)]]),
    providers.some(({ provider }) => provider) &&
      table(
        ["PROVIDER", ...HEADING],
        providers.map((sum) => [sum.provider ?? "-", ...figures(sum)]),
      ),
    costCaveat(totals) && dim(costCaveat(totals)),
  ];
  return blocks.filter(Boolean).join("\n\n");
}

/** The last two weeks that had sessions, with their quiet days. Bars show the best measure of spend that is known. */
function dayChart(days: Metrics["days"], totals: Totals): string {
  const measures: [label: string, read: (sum: Totals) => number | null][] = [
    ["COST", ({ cost_usd }) => cost_usd],
    ["TOKENS", ({ tokens }) => totalTokens(tokens)],
  ];
  const [label, read] = measures.find(([, measure]) => measure(totals)) ?? [
    "SESSIONS",
    ({ sessions }: Totals) => sessions,
  ];
  const lastAt = Date.parse(days.at(-1)?.day ?? "");
  const shown = Array.from({ length: CHART_DAYS }, (_, index) =>
    new Date(lastAt - (CHART_DAYS - 1 - index) * DAY_MS).toISOString().slice(0, 10),
  )
    .filter((day) => day >= (days[0]?.day ?? ""))
    .map((day) => ({ day, sum: days.find((entry) => entry.day === day) }));
  const peak = Math.max(...shown.map(({ sum }) => (sum && read(sum)) ?? 0));
  const bar = (value: number | null): string =>
    value ? "█".repeat(Math.max(1, Math.round((value / peak) * CHART_WIDTH))) : "";
  return table(
    ["DAY", ...HEADING, `${label} BY DAY`],
    shown.map(({ day, sum }) => (sum ? [day, ...figures(sum), bar(read(sum))] : [day, "0"])),
  );
}

function figures(totals: Totals): string[] {
  const { sessions, failed, seconds, tokens } = totals;
  const cost = costOf(totals, "column") || "-";
  return [String(sessions), String(failed), formatDuration(seconds * 1000), String(totalTokens(tokens) ?? "-"), cost];
}

type Labels = Record<string, string>;
type Sample = [labels: Labels, value: number | null];

interface Measured {
  metrics: Metrics;
  status: Status;
}

/** Prometheus's text format. Every series names its chamber, so that several can share a textfile collector. */
export function renderPrometheus(chambers: Measured[]): string {
  const family = (name: string, help: string, read: (chamber: Measured) => Sample[]): string[] => [
    `# HELP ${name} ${help}`,
    `# TYPE ${name} ${name.endsWith("_total") ? "counter" : "gauge"}`,
    ...chambers.flatMap((chamber) =>
      read(chamber).flatMap(([labels, value]) =>
        value === null ? [] : `${name}{${formatLabels({ chamber: chamber.status.dir, ...labels })}} ${value}`,
      ),
    ),
  ];
  const gauge = (name: string, help: string, read: (status: Status) => number | null): string[] =>
    family(name, help, ({ status }) => [[{}, read(status)]]);
  const counters = (prefix: string, rowsOf: (metrics: Metrics) => [Labels, Totals][]): string[] => {
    const counter = (name: string, help: string, read: (sum: Totals) => number | null): string[] =>
      family(`${prefix}_${name}_total`, help, ({ metrics }) =>
        rowsOf(metrics).map(([labels, sum]) => [labels, read(sum)]),
      );
    const tokens = ({ metrics }: Measured): Sample[] =>
      rowsOf(metrics).flatMap(([labels, sum]) =>
        Object.entries(sum.tokens).map(([kind, count]): Sample => [{ ...labels, kind }, count]),
      );
    return [
      ...counter("sessions", "Sessions that have ended.", (sum) => sum.sessions),
      ...counter("failures", "Sessions that failed, timed out or were interrupted.", (sum) => sum.failed),
      ...counter("session_seconds", "Time spent in sessions.", (sum) => sum.seconds),
      ...family(`${prefix}_tokens_total`, "Tokens used.", tokens),
      ...counter("cost_usd", "Cost in US dollars, estimates included.", (sum) => sum.cost_usd),
      ...counter("cost_missing", "Sessions whose cost is unknown, or known only in part.", (sum) => sum.cost_missing),
    ];
  };
  return [
    ...counters("cryo", ({ loops }) => loops.map((sum) => [{ loop: sum.loop }, sum])),
    ...counters("cryo_provider", ({ providers }) =>
      providers.map((sum) => [{ provider: sum.provider ?? "default" }, sum]),
    ),
    ...gauge("cryo_up", "Whether the daemon is running.", ({ running }) => Number(running)),
    ...gauge("cryo_inbox_messages", "Messages that wait in the inbox.", ({ inbox }) => inbox),
    ...gauge("cryo_attention_items", "Things that wait on a person.", ({ attention }) => attention.length),
    ...gauge("cryo_next_wake_timestamp_seconds", "When main next runs by the clock.", ({ next_wake }) =>
      next_wake ? Date.parse(next_wake) / 1000 : null,
    ),
  ].join("\n");
}

function formatLabels(labels: Labels): string {
  return Object.entries(labels)
    .map(([name, value]) => `${name}="${value.replace(/[\\"]/g, "\\$&").replaceAll("\n", "\\n")}"`)
    .join(",");
}
