import type { Definition } from "../definition.ts";

export const LOOK: Definition[] = [
  {
    name: "status",
    summary: "What waits on you, what the chamber is doing, and when it wakes",
    example: "cryo status --json | jq -r .next_wake",
    json: true,
    load: async () => (await import("../commands/status.ts")).status,
  },
  {
    name: "log",
    summary: "Print cryo.log",
    example: "cryo log -n 40",
    options: [
      ["-n, --lines <count>", "only the last lines"],
      ["-f, --follow", "go on printing, as `cryo watch` does"],
    ],
    json: true,
    load: async () => (await import("../commands/log.ts")).log,
  },
  {
    name: "watch",
    summary: "Follow the log, or the agent's own output",
    example: "cryo watch --viewpoint agent",
    options: [
      ["--all", "start from the beginning"],
      ["--viewpoint <cryo|agent>", "whose side to show (default: cryo)"],
    ],
    load: async () => (await import("../commands/watch.ts")).watch,
  },
  {
    name: "history",
    summary: "List ended sessions, oldest first",
    example: "cryo history --loop nightly --limit 5",
    options: [
      ["--loop <name>", "only this loop's"],
      ["--limit <count>", "only the latest (default: 20, and all with --json)"],
    ],
    json: true,
    load: async () => (await import("../commands/history.ts")).history,
  },
  {
    name: "report",
    summary: "Print a report: what waits on you, sessions, failures and spend",
    example: "cryo report --since 14d",
    options: [["--since <duration|date>", "how far back to look (default: 24h)"]],
    json: true,
    load: async () => (await import("../commands/report.ts")).report,
  },
  {
    name: "metrics",
    summary: "Sessions, failures, time, tokens and cost by day, loop and provider",
    example: "cryo metrics --since 30d",
    options: [
      ["--since <duration|date>", "how far back to look (default: all of history)"],
      ["--prometheus", "print Prometheus's text format"],
    ],
    json: true,
    load: async () => (await import("../commands/metrics.ts")).metrics,
  },
  {
    name: "ps",
    summary: "List your chambers on this machine",
    example: "cryo ps",
    options: [["--kill-all", "stop every one of them, and keep their schedules"]],
    json: true,
    load: async () => (await import("../commands/ps.ts")).ps,
  },
];
