import type { Definition } from "../definition.ts";

export const LOOK: Definition[] = [
  {
    name: "status",
    summary: "Show what waits on you, what the chamber is doing, and when it wakes",
    example: "cryo status --json | jq -r .next_wake",
    options: [["--all", "for every chamber"]],
    json: true,
    load: async () => (await import("../commands/status.ts")).status,
    loadAll: async () => (await import("../all/look.ts")).statusAll,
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
    load: async () => (await import("../commands/look.ts")).log,
  },
  {
    name: "watch",
    summary: "Follow the log, or the agent's own output",
    example: "cryo watch --viewpoint agent",
    options: [
      ["--all", "start from the beginning"],
      ["--viewpoint <cryo|agent>", "whose side to show (default: cryo)"],
    ],
    load: async () => (await import("../commands/look.ts")).watch,
  },
  {
    name: "history",
    summary: "List ended sessions, oldest first",
    example: "cryo history --loop nightly --limit 5",
    options: [
      ["--loop <name>", "only this loop's sessions"],
      ["--failed", "only those that failed, timed out or were interrupted"],
      ["--since <duration|date>", "only those that have ended since then"],
      ["--limit <count>", "only the latest (default: 20, and all with --json or --since)"],
    ],
    json: true,
    load: async () => (await import("../commands/look.ts")).history,
  },
  {
    name: "show",
    args: "[session]",
    summary: "Show one session, by default the latest: its error, mail, checks, changes and cost",
    example: "cryo show 12 --transcript",
    options: [
      ["--transcript", "also all that the agent said and did"],
      ["--prompt", "also what it was told"],
    ],
    json: true,
    load: async () => (await import("../commands/look.ts")).show,
  },
  {
    name: "search",
    args: "<text...>",
    summary: "Find text in messages, notes, errors, transcripts, checks and changed files' names",
    example: 'cryo search "rate limit" --since 7d',
    options: [
      ["--since <duration|date>", "how far back to look (default: all of history)"],
      ["--limit <count>", "only the newest (default: 200)"],
    ],
    json: true,
    load: async () => (await import("../commands/look.ts")).search,
  },
  {
    name: "report",
    summary: "Print a report: what waits on you, sessions, failures and spend",
    example: "cryo report --since 14d",
    options: [
      ["--since <duration|date>", "how far back to look (default: 24h)"],
      ["--all", "for every chamber"],
    ],
    json: true,
    load: async () => (await import("../commands/look.ts")).report,
    loadAll: async () => (await import("../all/look.ts")).reportAll,
  },
  {
    name: "metrics",
    summary: "Count sessions, failures, time, tokens and cost by day, loop and provider",
    example: "cryo metrics --since 30d",
    options: [
      ["--since <duration|date>", "how far back to look (default: all of history)"],
      ["--prometheus", "print Prometheus's text format"],
      ["--all", "for every chamber"],
    ],
    json: true,
    load: async () => (await import("../commands/look.ts")).metrics,
    loadAll: async () => (await import("../all/look.ts")).metricsAll,
  },
  {
    name: "ps",
    summary: "List your chambers, with what waits on you, the next run and today's cost",
    example: "cryo ps",
    options: [["--kill-all", "stop every one of them, and keep their schedules"]],
    json: true,
    load: async () => (await import("../all/look.ts")).ps,
  },
];

export const CHANGES: Definition[] = [
  {
    name: "diff",
    args: "[session] [path...]",
    summary: "Print what a session changed in the files, by default the latest",
    example: "cryo diff 12 --stat\ncryo diff 12 -- src/app.py",
    options: [["--stat", "one line for each file"]],
    json: true,
    load: async () => (await import("../commands/changes.ts")).diff,
  },
  {
    name: "undo",
    args: "[session] [path...]",
    summary: "Reverse what a session changed in the files, and keep later edits",
    example: "cryo undo 12\ncryo undo 12 -- src/app.py\ncryo undo --redo",
    options: [
      ["-y, --yes", "don't ask first"],
      ["--all", "also the files that are listed apart, such as those that may be yours"],
      ["--skip-conflicts", "leave the files whose later edits are in the way, and do the rest"],
      ["--redo", "take back the latest undo, or that of the session named"],
    ],
    json: true,
    load: async () => (await import("../commands/changes.ts")).undo,
  },
];

export const LIVE: Definition[] = [
  {
    name: "ui",
    args: "[view]",
    summary: "Open the terminal view: chat, tasks, timeline, loops, proposals, spend or log",
    example: "cryo ui timeline",
    options: [["--all", "list every chamber and all that waits on you, and switch between them"]],
    load: async () => (await import("../commands/ui.ts")).ui,
    loadAll: async () => (await import("../commands/ui.ts")).uiAll,
  },
  {
    name: "events",
    summary: "Print events as they happen, one JSON object a line",
    example: "cryo events | jq 'select(.event == \"session.ended\")'",
    json: true,
    load: async () => (await import("../commands/look.ts")).events,
  },
];

export const WEB: Definition = {
  name: "web",
  summary: "Serve the chamber's page, or one for all chambers, and print its link",
  example: "cryo web --port 8080",
  options: [
    ["--all", "serve one page for all your chambers, by default on port 3940"],
    ["--service", "keep the server across reboots, with systemd or launchd"],
    ["--host <address>", "the address to listen on (default: web_host, 127.0.0.1)"],
    ["--port <port>", "the port; 0 picks a free one (default: web_port, 3945 or the next free one)"],
    ["--allow-host <name...>", "also answer to these names, as behind a proxy"],
    ["--new-token", "replace the token, so that earlier links stop working"],
    ["--foreground", "stay in this terminal"],
    ["--stop", "stop the server, and remove its service"],
  ],
  json: true,
  load: async () => (await import("../commands/web.ts")).web,
};
