/** @jsxImportSource react */

import { costOf } from "../../core/cost.ts";
import { durationOf, outcomeOf, sinceFailure } from "../../core/record-text.ts";
import { plural } from "../../core/text.ts";
import type { Message, OutputItem } from "../../core/vocabulary.ts";
import type { CheckRecord, SessionRecord } from "../../protocol/sessions.ts";
import type { Status } from "../../protocol/status.ts";
import { markdown } from "../markdown.ts";
import type { Answer } from "../store.ts";
import { bold, compact, cut, cyan, dayAndClock, dim, hang, mark, red, runningFor, wrap } from "../text.ts";
import type { Ui } from "../ui.ts";
import { type Control, control, type Pane } from "../view.ts";
import { facts, Lines, page, pending, Scroller, section } from "../widgets.tsx";
import { changeLines, openDiff, openUndo } from "./changes.tsx";

const OVERVIEW_ITEMS = 12;
const TRANSCRIPT_ITEMS = 200;

/** One session, running or ended, with a key for each part of its record. */
export function sessionPage(ui: Ui, number: number): Pane {
  const subject = `session ${number}`;
  const ask = (): Answer<SessionRecord> => ui.store.ask(subject, "show", { number, from: -OVERVIEW_ITEMS });
  return page(
    (status, width) => {
      const { data, error } = ask();
      return data ? overview(data, status, width) : pending(error, width);
    },
    () => {
      const { data } = ask();
      return data ? partsOf(ui, data) : [];
    },
  );
}

function partsOf(ui: Ui, record: SessionRecord): Control[] {
  const { session: number, checks, prompt, changes, running } = record;
  const offered = [
    record.transcript_length > 0 && control("t", "transcript", () => ui.open(transcriptPage(ui, number))),
    checks.length > 0 && control("c", "checks", () => ui.open(checksPage(checks))),
    prompt !== null && control("p", "prompt", () => ui.open(page((_status, width) => wrap(prompt, width)))),
    !running && control("d", "diff", () => ui.load(openDiff(ui, number))),
    changes.length > 0 && control("u", "undo", () => ui.load(openUndo(ui, number, false))),
    changes.length > 0 && control("r", "redo", () => ui.load(openUndo(ui, number, true))),
  ];
  return offered.filter((part) => part !== false);
}

/** Opens at its end, and fetches earlier items as they are reached. */
function transcriptPage(ui: Ui, number: number): Pane {
  const scroller = new Scroller("end");
  let count = TRANSCRIPT_ITEMS;
  return {
    render: (_status, size) => {
      const ask = (): Answer<SessionRecord> => ui.store.ask(`transcript ${number}`, "show", { number, from: -count });
      const { data, error } = ask();
      if (!data) return <Lines lines={pending(error, size.width)} />;
      if (scroller.isAtStart && data.transcript_from > 0 && data.transcript.length === count) {
        count *= 2;
        ask();
      }
      const lines = [
        data.transcript_from > 0 ? dim("…") : bold(`Transcript of session ${number}`),
        ...data.transcript.flatMap((item) => itemLines(item, size.width, true)),
      ];
      return <Lines lines={scroller.window(lines, size)} />;
    },
    controls: () => [scroller.control()],
  };
}

/** Opens at its end, where a failure is. */
function checksPage(checks: CheckRecord[]): Pane {
  const lines = (width: number): string[] =>
    checks.flatMap((check) => [...checkHeading(check, width), ...wrap(check.output.trimEnd(), width), ""]).slice(0, -1);
  return page((_status, width) => lines(width), [], "end");
}

const OUTPUT_LINES = 12;

/** Why it failed, then what it was asked, what it answered and what it changed. */
export function overview(record: SessionRecord, status: Status, width: number): string[] {
  const { session, outcome, error, checks } = record;
  const state = outcome ? mark(outcome, outcomeOf(record)) : mark("running");
  const output = lastLines(record.transcript, OUTPUT_LINES, (item) => itemLines(item, width, false));
  return [
    `${bold(`Session ${session}`)}  ${state}`,
    ...(error ? wrap(red(error), width) : []),
    ...(record.went_well === null ? [] : wrap(sinceFailure(record) ?? "", width)),
    "",
    ...figures(record, status, width),
    ...section(
      "Checks",
      checks.flatMap((check) => checkHeading(check, width)),
    ),
    ...section("Mail", messageLines(record.mail, wrap, width)),
    ...section("Replies", messageLines(record.replies, markdown, width)),
    ...section("Changed files", changeLines(record.changes, width)),
    ...section("End of the transcript", output),
    ...(record.kept ? [] : ["", ...wrap(dim("Only its line of history is kept."), width)]),
  ];
}

function checkHeading({ name, ok, exit_code, error }: CheckRecord, width: number): string[] {
  const title = ok ? mark("ok", name) : mark("failed", exit_code === null ? name : `${name} (exit ${exit_code})`);
  return [title, ...(error && !ok ? hang("  ", error, width) : [])];
}

function figures(record: SessionRecord, status: Status, width: number): string[] {
  const { started_at, ended_at } = record;
  const length = ended_at ? `took ${durationOf({ started_at, ended_at })}` : `has run for ${runningFor(started_at)}`;
  const tokens = Object.entries(record.tokens).flatMap(([kind, count]) =>
    count === null ? [] : `${compact(count)} ${kind}`,
  );
  return facts(
    [
      record.task ? ["Task", `${record.task} (${record.stage})`] : ["Loop", `${record.loop} (${record.trigger})`],
      ["Started", `${dayAndClock(started_at, status)}, and ${length}`],
      ["Agent", record.agent],
      ["Provider", record.provider],
      ["Exit code", record.exit_code ? String(record.exit_code) : null],
      ["Tokens", tokens.join(", ")],
      ["Cost", costOf(record)],
      ["Summary", record.summary],
      ["Notes", record.notes?.map((note) => `• ${note}`).join("\n")],
      ["Mail", record.mail.length === 0 && record.messages?.join("\n")],
    ],
    width,
  );
}

function messageLines(messages: Message[], layOut: typeof wrap, width: number): string[] {
  return messages.flatMap(({ from, body, name }) =>
    [dim(from === "human" ? "you" : from), ...(body === null ? wrap(name, width - 2) : layOut(body, width - 2))].map(
      (line) => `${dim("▎")} ${line}`,
    ),
  );
}

const RESULT_LINES = 2;

/** Lays out from the end and no further than it must, since an agent can print faster than text is wrapped. */
export function lastLines<Item>(items: Item[], count: number, layOut: (item: Item) => string[]): string[] {
  let lines: string[] = [];
  for (const item of items.toReversed()) {
    lines = [...layOut(item), ...lines];
    if (lines.length > count) return [dim("…"), ...lines.slice(-count)];
  }
  return lines;
}

/** The end of what a command printed, which is where it says what went wrong. */
export function outputEnd(output: string, count: number, width: number): string[] {
  return lastLines(output ? output.trimEnd().split("\n") : [], count, (line) => wrap(line, width));
}

export function itemLines(item: OutputItem, width: number, isExpanded: boolean): string[] {
  if (item.kind === "text") return wrap(item.text, width);
  if (item.kind === "tool_call") {
    const call = `${cyan(item.name)} ${item.text}`;
    if (!isExpanded) return [cut(`${cyan("▸")} ${call}`, width)];
    return [...hang(cyan("▸ "), call, width), ...(item.input ? hang("  ", item.input, width) : [])];
  }
  const style = item.failed ? red : dim;
  const lines = item.text ? wrap(item.text, width - 2) : [];
  const rest = isExpanded || lines.length === RESULT_LINES + 1 ? 0 : Math.max(0, lines.length - RESULT_LINES);
  const shown = rest > 0 ? [`… ${plural(rest, "earlier line")}`, ...lines.slice(rest)] : lines;
  return shown.map((line) => `  ${style(line)}`);
}
