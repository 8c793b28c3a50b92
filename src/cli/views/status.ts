import { basename } from "node:path";
import { durationOf, outcomeOf } from "../../core/record-text.ts";
import { clip, dollars, oneLine, plural } from "../../core/text.ts";
import { formatRelative } from "../../core/time/duration.ts";
import type { HistoryRecord, Phase } from "../../core/vocabulary.ts";
import type { Spent, Status } from "../../protocol/status.ts";
import { bold, cyan, dim, green, plain, red, type Style, yellow } from "../style.ts";
import { describeUsage } from "./history.ts";

const PHASE_STYLES: Record<Phase, Style> = {
  running: green,
  hibernating: cyan,
  backoff: yellow,
  held: yellow,
  paused: yellow,
  complete: green,
  stopped: red,
};

type Row = [label: string, value: string | false | null | undefined];

/** What waits on the user, then what the chamber is doing, then the figures. */
export function renderStatus(status: Status): string {
  const { attention, phase, latest } = status;
  const headline = `${bold(basename(status.dir))}: ${PHASE_STYLES[phase](phase)}\n${plain(clip(oneLine(status.reason), 900))}`;
  const blocks = [
    attention.length > 0 &&
      [yellow("Waiting on you"), ...attention.map(({ text }) => `  ! ${plain(text).replaceAll("\n", "\n    ")}`)].join(
        "\n",
      ),
    headline,
    rows([...scheduleRows(status), ...setupRows(status)]),
    status.loops.length > 0 && [bold("Loops"), ...loopLines(status)].join("\n"),
    latest
      ? latestBlock(latest, status)
      : status.session > 0 && !status.current && dim("Latest session: see `cryo log`"),
  ];
  return blocks.filter(Boolean).join("\n\n");
}

function rows(all: Row[]): string {
  return all.flatMap(([label, value]) => (value ? `${dim(`${label}:`)} ${plain(value)}` : [])).join("\n");
}

function at(time: string, { now }: Status): string {
  return `${time} (${formatRelative(Date.parse(time), Date.parse(now))})`;
}

function scheduleRows(status: Status): Row[] {
  const { next_wake, condition, spend } = status;
  const check = condition?.check;
  return [
    ["Next wake", next_wake ? at(next_wake, status) : status.phase === "hibernating" && "none by the clock"],
    ["Waiting for", condition && oneLine(condition.text)],
    [
      "Last check",
      check &&
        `${check.ok ? "true" : `not yet${check.exit_code ? ` (exit ${check.exit_code})` : ""}`}, at ${at(check.at, status)}. ${clip(oneLine(check.output), 200)}`.trim(),
    ],
    ...status.jobs.map(
      (job): Row => [`Job ${job.id}`, `${clip(oneLine(job.command), 100)}, since ${at(job.started_at, status)}`],
    ),
    ["Retries", status.retry_count > 0 && String(status.retry_count)],
    ["Mail", `${status.inbox} waiting in the inbox, ${status.outbox} in the outbox`],
    ["Todos", status.open_todos > 0 && `${status.open_todos} open`],
    ["Today", describeSpent(spend.today, spend.limits.cost_per_day, spend.limits.sessions_per_day)],
    [
      "This month",
      spend.month.sessions > spend.today.sessions && describeSpent(spend.month, spend.limits.cost_per_month, 0),
    ],
    ["Next report", status.next_report && at(status.next_report, status)],
  ];
}

function setupRows(status: Status): Row[] {
  const { providers, provider } = status;
  return [
    ["Daemon", status.running ? `running (pid ${status.pid})` : "stopped"],
    ["Session", String(status.session)],
    ["Agent", oneLine(status.agent)],
    [
      "Provider",
      provider && `${provider} (${providers.findIndex(({ name }) => name === provider) + 1}/${providers.length})`,
    ],
    ...providers.map(
      ({ name, resting_until, cause }): Row => [
        "Resting",
        resting_until && `${name} (${cause}) until ${at(resting_until, status)}`,
      ],
    ),
    ["Session timeout", status.session_timeout > 0 && `${status.session_timeout}s`],
    ...status.channels.map(
      ({ name, waiting, error }): Row => [
        `Channel ${name}`,
        `${error ? "failing" : "ok"}${waiting > 0 ? `, ${waiting} to send` : ""}`,
      ],
    ),
  ];
}

function describeSpent({ sessions, tokens, cost_usd }: Spent, costLimit: number, sessionLimit: number): string {
  return [
    sessionLimit > 0 ? `${sessions} of ${sessionLimit} sessions` : plural(sessions, "session"),
    tokens !== null && plural(tokens, "token"),
    cost_usd !== null && `${dollars(cost_usd)}${costLimit > 0 ? ` of ${dollars(costLimit)}` : ""}`,
  ]
    .filter(Boolean)
    .join(", ");
}

function loopLines(status: Status): string[] {
  const width = Math.max(...status.loops.map(({ name }) => name.length));
  return status.loops.map(({ name, status: state, schedule, next_run, reason, consecutive_failures }) => {
    const details = [
      schedule,
      next_run &&
        `${Date.parse(next_run) < Date.parse(status.now) ? "due" : "next"} ${formatRelative(Date.parse(next_run), Date.parse(status.now))}`,
      consecutive_failures > 0 && `last run failed (\`cryo loop show ${name}\`)`,
    ]
      .filter(Boolean)
      .join(", ");
    const text = reason && (status.running || state !== "idle") ? `${details}. ${reason}` : details;
    return `  ${plain(name.padEnd(width))}  ${(state === "tripped" ? red : plain)(state.padEnd(8))}  ${dim(oneLine(text))}`;
  });
}

function latestBlock(record: HistoryRecord, { now }: Status): string {
  const facts = [
    outcomeOf(record),
    formatRelative(Date.parse(record.ended_at), Date.parse(now)).replace(/^now$/, "just now"),
    `took ${durationOf(record)}`,
    describeUsage(record),
  ];
  const lastNote = record.notes?.at(-1);
  return [
    `${bold("Latest session")} ${plain(`${record.session}${record.loop === "main" ? "" : ` (${record.loop})`}: ${facts.filter(Boolean).join(", ")}`)}`,
    record.summary && `  ${plain(clip(oneLine(record.summary), 400))}`,
    lastNote && `  ${dim("Note:")} ${plain(clip(oneLine(lastNote), 400))}`,
  ]
    .filter(Boolean)
    .join("\n");
}
