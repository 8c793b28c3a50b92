import { homedir } from "node:os";
import { quote } from "shlex";
import { costOf } from "../../core/cost.ts";
import { durationOf, outcomeOf, ownerOf, progressLine } from "../../core/record-text.ts";
import { clip, clipMiddle, clipStart, dollars, oneLine, plural } from "../../core/text.ts";
import { formatRelative } from "../../core/time/duration.ts";
import { spokenTime, withSpokenTimes } from "../../core/time/spoken.ts";
import { type HistoryRecord, isFailure, type Phase } from "../../core/vocabulary.ts";
import { type ChamberSummary, comingRun, costOfChambers, heldBySharedLimit } from "../../protocol/chambers.ts";
import type { LoopInfo } from "../../protocol/loops.ts";
import type { Attention, Spent, Status } from "../../protocol/status.ts";
import {
  hiddenHold,
  limitNotes,
  phaseOf,
  requireShowable,
  tellsOfLimit,
  withoutRepeats,
} from "../../protocol/views.ts";
import { bold, cyan, dim, green, plain, red, type Style, table, yellow } from "../style.ts";
import { describeUsage } from "./session.ts";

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
export function renderStatus(status: Status, name: string = status.name): string {
  requireShowable(status);
  const { attention, latest, now, progress } = status;
  const { reason, wake } = sayWakeOnce(status);
  const waiting = withoutRepeats(attention)
    .map((item) => spokenText(item, now))
    .map((text) => `  ! ${plain(text).replaceAll("\n", "\n    ")}`);
  const headline = `${bold(name)}: ${PHASE_STYLES[status.phase](phaseOf(status))}\n${plain(clipMiddle(oneLine(withSpokenTimes(reason, now)), 900))}`;
  const blocks = [
    waiting.length > 0 && [yellow("Waiting on you"), ...waiting].join("\n"),
    headline,
    rows([
      ["Progress", progress && progressLine(progress)],
      ["Next wake", wake],
      ...scheduleRows(status),
      ...setupRows(status),
    ]),
    status.loops.length > 0 && [bold("Loops"), ...loopLines(status)].join("\n"),
    latest
      ? latestBlock(latest, status)
      : status.session > 0 && !status.current && dim("Latest session: see `cryo log`"),
  ];
  return blocks.filter(Boolean).join("\n\n");
}

/** What a person decides on stays letter for letter. */
function spokenText({ text, exhibits }: Attention, now: string): string {
  return exhibits ? text : withSpokenTimes(text, now);
}

function sayWakeOnce(status: Status): { reason: string; wake: string | false } {
  const { next_wake, phase, outlook, reason } = status;
  if (!next_wake) return { reason, wake: phase === "hibernating" && "none by the clock" };
  if (outlook.some(({ until }) => until === next_wake)) return { reason, wake: false };
  return { reason: outlook.map(({ text, beside_wake = text }) => beside_wake).join(" "), wake: at(next_wake, status) };
}

function rows(all: Row[]): string {
  return all.flatMap(([label, value]) => (value ? `${dim(`${label}:`)} ${plain(value)}` : [])).join("\n");
}

function at(time: string, { now }: Status): string {
  return `${spokenTime(time, now)} (${formatRelative(Date.parse(time), Date.parse(now))})`;
}

function scheduleRows(status: Status): Row[] {
  const { condition, spend, limit } = status;
  const check = condition?.check;
  return [
    ["Limit", limit && !tellsOfLimit(status) && withSpokenTimes(limit.reason, status.now)],
    ["Waiting for", condition && oneLine(condition.text)],
    [
      "Last check",
      check &&
        `${check.ok ? "true" : `not yet${check.exit_code ? ` (exit ${check.exit_code})` : ""}`}, ${at(check.at, status)}. ${clipStart(oneLine(check.output), 200)}`.trim(),
    ],
    ...status.jobs.map(
      (job): Row => [`Job ${job.id}`, `${clip(oneLine(job.command), 100)}, since ${at(job.started_at, status)}`],
    ),
    ["Retries", status.retry_count > 0 && String(status.retry_count)],
    ["Mail", describeMail(status)],
    ["Todos", status.open_todos > 0 && `${status.open_todos} open`],
    ["Today", describeSpent(spend.today, spend.limits.cost_per_day, spend.limits.sessions_per_day)],
    [
      "This month",
      spend.month.sessions > spend.today.sessions && describeSpent(spend.month, spend.limits.cost_per_month, 0),
    ],
    ...limitNotes(status).map(({ label, text }): Row => [label, withSpokenTimes(text, status.now)]),
    ["Next report", status.next_report && at(status.next_report, status)],
  ];
}

function setupRows(status: Status): Row[] {
  const { providers, provider } = status;
  return [
    ["Daemon", describeDaemon(status)],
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

function describeMail({ inbox, unread, running, last_tick }: Status): string {
  const awaited = running || last_tick !== null ? "the agent" : "`cryo start`";
  return [
    inbox > 0 ? `${plural(inbox, "message")} waiting for ${awaited}` : "none waiting",
    unread > 0
      ? `${unread} unread ${unread === 1 ? "reply" : "replies"} (\`cryo receive --new\`)`
      : "no unread replies",
  ].join(", ");
}

function describeSpent(spent: Spent, costLimit: number, sessionLimit: number): string {
  const { sessions, tokens, cost_usd } = spent;
  return [
    sessionLimit > 0 ? `${sessions} of ${sessionLimit} sessions` : plural(sessions, "session"),
    tokens !== null && plural(tokens, "token"),
    cost_usd !== null && `${costOf(spent)}${costLimit > 0 ? ` of ${dollars(costLimit)}` : ""}`,
  ]
    .filter(Boolean)
    .join(", ");
}

function loopLines(status: Status): string[] {
  const width = Math.max(...status.loops.map(({ name }) => name.length));
  return status.loops.flatMap((loop) => {
    const { name, status: state, schedule, next_run, reason } = loop;
    const details = [
      schedule,
      next_run &&
        `${Date.parse(next_run) < Date.parse(status.now) ? "due" : "next"} ${formatRelative(Date.parse(next_run), Date.parse(status.now))}`,
      hiddenHold(loop),
      hasFailed(loop) && `last run failed (\`cryo ${wayToOutput(loop)}\`)`,
    ]
      .filter(Boolean)
      .join(", ");
    const text = reason && (status.running || state !== "idle") ? `${details}. ${reason}` : details;
    const error = hasFailed(loop) && loop.last_result?.error;
    return [
      `  ${plain(name.padEnd(width))}  ${(state === "tripped" ? red : plain)(state.padEnd(8))}  ${dim(oneLine(withSpokenTimes(text, status.now)))}`,
      ...(error ? [`    ${errorLine(error)}`] : []),
    ];
  });
}

function hasFailed({ last_result, consecutive_failures }: LoopInfo): boolean {
  return last_result ? !last_result.ok : consecutive_failures > 0;
}

function wayToOutput({ name, last_result }: LoopInfo): string {
  return last_result?.session ? `show ${last_result.session}` : `loop show ${name}`;
}

function errorLine(error: string): string {
  return `${red("Error:")} ${plain(clipMiddle(oneLine(error), 400))}`;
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
    `${bold("Latest session")} ${plain(`${record.session}${record.loop === "main" ? "" : ` (${ownerOf(record)})`}: ${facts.filter(Boolean).join(", ")}`)}`,
    record.error && `  ${errorLine(record.error)}`,
    record.summary && record.summary !== record.error && `  ${plain(clip(oneLine(record.summary), 400))}`,
    lastNote && `  ${dim("Note:")} ${plain(clip(oneLine(lastNote), 400))}`,
    isFailure(record.outcome) && dim(`  \`cryo show ${record.session} --transcript\` has the whole output.`),
  ]
    .filter(Boolean)
    .join("\n");
}

function describeDaemon({ running, pid, resident_for }: Status): string {
  if (!running) return "stopped";
  if (pid === null) return "asleep with no process; its service manager wakes it";
  return `running (pid ${pid})${resident_for ? `, and stays because ${resident_for}` : ""}`;
}

const ITEMS_EACH = 3;
const ITEM_LENGTH = 240;
const HEADING = ["NAME", "STATE", "WAITING", "NEXT RUN", "TODAY", "PID", "SESSION", "FOLDER", "PROGRESS"];
const PROGRESS_LENGTH = 50;

export async function renderChambers(chambers: ChamberSummary[]): Promise<string> {
  const waiting = chambers.flatMap(waitingLines);
  const count = chambers.reduce((sum, { attention }) => sum + attention.length, 0);
  const total = ["(total)", "", String(count || "-"), "", costToday(chambers)];
  // It is slow to load, and most names don't need it.
  const isAscii = chambers.every(({ name }) => /^[ -~]*$/.test(name));
  const widthOf = isAscii ? undefined : (await import("string-width")).default;
  const list = table(HEADING, [...chambers.map(cells), total], widthOf);
  const held = heldBySharedLimit(chambers);
  const limit = held?.limit && withSpokenTimes(held.limit.reason, held.now);
  return [list, limit && yellow(limit), waiting.length > 0 && [yellow("Waiting on you"), ...waiting].join("\n")]
    .filter(Boolean)
    .join("\n\n");
}

function cells(chamber: ChamberSummary): string[] {
  const { name, dir, status, attention } = chamber;
  const nextRun = comingRun(chamber);
  return [
    name,
    status ? phaseOf(status) : "unknown",
    String(attention.length || "-"),
    nextRun ? formatRelative(Date.parse(nextRun), Date.now()) : "-",
    costToday([chamber]),
    String(status?.pid ?? "-"),
    String(status?.session ?? "-"),
    dir.startsWith(`${homedir()}/`) ? `~${dir.slice(homedir().length)}` : dir,
    progressCell(status?.progress),
  ].map(oneLine);
}

function costToday(chambers: ChamberSummary[]): string {
  return costOf(costOfChambers(chambers, "today")) || "-";
}

export function progressCell(progress: Status["progress"] | undefined): string {
  return progress ? clip(progressLine(progress), PROGRESS_LENGTH) : "-";
}

function waitingLines({ name, status, attention }: ChamberSummary): string[] {
  const texts = attention
    .slice(0, ITEMS_EACH)
    .map((item) => (status ? spokenText(item, status.now) : item.text))
    .map((text) => inOneLine(text, name));
  if (attention.length > ITEMS_EACH)
    texts.push(inOneLine(`\`cryo status\` shows ${plural(attention.length - ITEMS_EACH, "more item")}.`, name));
  return texts.map((text) => plain(`  ! ${oneLine(name)}: ${text}`));
}

/** An item's last line says what to run, which from here must name the chamber: every chamber has a `q1`. */
function inOneLine(text: string, name: string): string {
  const lines = text.split("\n").map(oneLine).filter(Boolean);
  const advice = clip(lines.pop() ?? "", ITEM_LENGTH).replaceAll("`cryo ", () => `\`cryo -C ${quote(oneLine(name))} `);
  return [clip(lines.join(" · "), ITEM_LENGTH), advice].filter(Boolean).join(" · ");
}
