import type { Metrics, Status, Totals } from "../../protocol/status.ts";

type Labels = Record<string, string>;
type Sample = [labels: Labels, value: number | null];

/** Prometheus's text format. Every series names its chamber, so that several can share a textfile collector. */
export function renderPrometheus({ loops, providers }: Metrics, status: Status): string {
  const family = (name: string, help: string, samples: Sample[]): string[] => [
    `# HELP ${name} ${help}`,
    `# TYPE ${name} ${name.endsWith("_total") ? "counter" : "gauge"}`,
    ...samples.flatMap(([labels, value]) =>
      value === null ? [] : `${name}{${formatLabels({ chamber: status.dir, ...labels })}} ${value}`,
    ),
  ];
  const counters = (prefix: string, rows: [Labels, Totals][]): string[] => {
    const each = (read: (sum: Totals) => number | null): Sample[] => rows.map(([labels, sum]) => [labels, read(sum)]);
    const tokens = rows.flatMap(([labels, sum]) =>
      Object.entries(sum.tokens).map(([kind, count]): Sample => [{ ...labels, kind }, count]),
    );
    return [
      ...family(
        `${prefix}_sessions_total`,
        "Sessions that have ended.",
        each((sum) => sum.sessions),
      ),
      ...family(
        `${prefix}_failures_total`,
        "Sessions that failed, timed out or were interrupted.",
        each((sum) => sum.failed),
      ),
      ...family(
        `${prefix}_session_seconds_total`,
        "Time spent in sessions.",
        each((sum) => sum.seconds),
      ),
      ...family(`${prefix}_tokens_total`, "Tokens used.", tokens),
      ...family(
        `${prefix}_cost_usd_total`,
        "Cost in US dollars, estimates included.",
        each((sum) => sum.cost_usd),
      ),
    ];
  };
  return [
    ...counters(
      "cryo",
      loops.map((sum) => [{ loop: sum.loop }, sum]),
    ),
    ...counters(
      "cryo_provider",
      providers.map((sum) => [{ provider: sum.provider ?? "default" }, sum]),
    ),
    ...family("cryo_up", "Whether the daemon is running.", [[{}, Number(status.running)]]),
    ...family("cryo_inbox_messages", "Messages that wait in the inbox.", [[{}, status.inbox]]),
    ...family("cryo_attention_items", "Things that wait on a person.", [[{}, status.attention.length]]),
    ...family("cryo_next_wake_timestamp_seconds", "When main next runs by the clock.", [
      [{}, status.next_wake ? Date.parse(status.next_wake) / 1000 : null],
    ]),
  ].join("\n");
}

function formatLabels(labels: Labels): string {
  return Object.entries(labels)
    .map(([name, value]) => `${name}="${value.replace(/[\\"]/g, "\\$&").replaceAll("\n", "\\n")}"`)
    .join(",");
}
