/** @jsxImportSource react */

import { Box } from "ink";
import type { ReactNode } from "react";
import { costOf, sumCosts } from "../../core/cost.ts";
import { durationOf, outcomeOf, ownerOf } from "../../core/record-text.ts";
import { calendarDay } from "../../core/time/spoken.ts";
import { type HistoryRecord, isFailure, MAIN } from "../../core/vocabulary.ts";
import type { Status } from "../../protocol/status.ts";
import type { Answer } from "../store.ts";
import type { Size } from "../terminal.ts";
import {
  bold,
  cell,
  chamberDay,
  clock,
  cut,
  cyan,
  dayAndClock,
  dayName,
  dim,
  green,
  mark,
  red,
  relative,
  spread,
} from "../text.ts";
import type { Ui } from "../ui.ts";
import { action, type Control, control, type View } from "../view.ts";
import { Empty, Lines, Picker, POINTER_WIDTH, pending, type Row } from "../widgets.tsx";
import { searchControl } from "./search.tsx";
import { sessionPage } from "./session.tsx";

const PAGE = 1000;
const WEEK_LIMIT = 20_000;
const NEXT_WIDTH = 44;
/** The list of sessions keeps at least this many rows. */
const LIST_ROWS = 9;

export class TimelineView implements View {
  readonly title = "Timeline";
  readonly shortTitle = "Time";
  readonly #ui: Ui;
  readonly #picker = new Picker();
  #limit = PAGE;
  #onlyFailures = false;

  constructor(ui: Ui) {
    this.#ui = ui;
  }

  render(status: Status, { width, height }: Size): ReactNode {
    const isWide = width >= WEEK.wideWidth + NEXT_WIDTH;
    const weekWidth = isWide ? WEEK.wideWidth : width;
    const next = upcoming(status, isWide ? width - weekWidth - 4 : width);
    const hasWeek =
      status.latest !== null && width >= WEEK.narrowWidth && height >= WEEK.height + LIST_ROWS + (isWide ? 0 : 4);
    const week = hasWeek ? this.#week(status, weekWidth) : [];
    const isBeside = isWide && hasWeek;
    const soon = next.slice(0, isBeside ? WEEK.height : height > LIST_ROWS ? 3 : 2);
    const used = 1 + (isBeside ? WEEK.height : soon.length + (hasWeek ? WEEK.height + 1 : 0));
    const list = { width, height: Math.max(1, height - used) };
    return (
      <>
        <Box flexDirection={isBeside ? "row" : "column"} columnGap={4} rowGap={1} marginBottom={1} flexShrink={0}>
          {hasWeek && <Lines lines={week} />}
          <Lines lines={soon} />
        </Box>
        {this.#list(status, list)}
      </>
    );
  }

  controls({ paused, current, main_status }: Status): Control[] {
    const ui = this.#ui;
    const { call } = ui.store;
    const records = this.#sessions().data?.toReversed() ?? [];
    const ids = records.map(idOf);
    const picked = records[ids.indexOf(this.#picker.picked(ids) ?? "")];
    if (picked === records.at(-1) && records.length === this.#limit) this.#limit += PAGE;
    const open = (key: string, label: string, session: number): Control =>
      control(key, label, () => ui.open(sessionPage(ui, session)));
    const filter = (): void => {
      this.#onlyFailures = !this.#onlyFailures;
    };
    const toggle = paused ? "resume" : "pause";
    const abort = (): void =>
      ui.confirm(`End session ${current?.session}, and pause ${current && ownerOf(current)}?`, () =>
        call("abort", { seen: current?.session }),
      );
    const isMainHeld = !paused && (main_status === "paused" || main_status === "tripped");
    return [
      ...(picked ? [this.#picker.control(ids), open("enter", "open", picked.session)] : []),
      ...(current ? [open("o", "running session", current.session)] : []),
      control("f", this.#onlyFailures ? "all sessions" : "failures", filter),
      searchControl(ui, "/"),
      action("w", "wake now", MAIN, () => void ui.act(call("wake"))),
      action("p", `${toggle} all`, "chamber", () => void ui.act(call(toggle))),
      ...(isMainHeld ? [action("m", "resume main", MAIN, () => void ui.act(call("loop.resume", { name: MAIN })))] : []),
      ...(current ? [action("x", "abort", current.session, abort)] : []),
    ];
  }

  #sessions(): Answer<HistoryRecord[]> {
    const failed = this.#onlyFailures;
    return this.#ui.store.ask(failed ? "failures" : "sessions", "history", { limit: this.#limit, failed });
  }

  #list(status: Status, size: Size): ReactNode {
    const { data, error } = this.#sessions();
    if (!data) return <Lines lines={pending(error, size.width)} />;
    if (data.length > 0)
      return (
        <Lines lines={this.#picker.window(rows(data.toReversed(), status, size.width - POINTER_WIDTH), size.height)} />
      );
    return this.#onlyFailures ? (
      <Empty title="No session has failed" advice="Press f for all of them." size={size} />
    ) : (
      <Empty
        title="No session has ended yet"
        advice="Each one will be listed here, with its result and cost."
        size={size}
      />
    );
  }

  /** The whole week, whatever the list has loaded or leaves out. */
  #week(status: Status, width: number): string[] {
    const records =
      this.#ui.store.query("history", { since: chamberDay(status, WEEK.days - 1), limit: WEEK_LIMIT }) ?? [];
    return weekLines(records.toReversed(), records.length >= WEEK_LIMIT, status, width);
  }
}

function idOf({ session, started_at }: HistoryRecord): string {
  return `${session} ${started_at}`;
}

function upcoming(status: Status, width: number): string[] {
  const { next_wake, next_report, loops, condition, jobs, running } = status;
  const others = [{ name: "report", next_run: next_report }, ...loops]
    .flatMap(({ name, next_run }) => (next_run ? { what: name, at: next_run } : []))
    .sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
  const timed = [...(next_wake ? [{ what: "main wakes", at: next_wake }] : []), ...others].map(({ what, at }) =>
    spread(
      `${cyan("◇")} ${what}`,
      `${dayAndClock(at, status)} ${dim(cell(relative(at), 10, "right"))}`,
      Math.min(width, 56),
    ),
  );
  const untimed = [
    ...(condition ? [`until ${condition.text}`] : []),
    ...jobs.map(({ id, command }) => `job ${id}: ${command}`),
  ];
  const lines = [...timed, ...untimed.map((text) => cut(`${cyan("◇")} ${text}`, width))];
  return [
    bold(running ? "Next" : "Next, once the daemon runs"),
    ...(lines.length > 0 ? lines : [dim("Nothing is due by the clock.")]),
  ];
}

function rows(records: HistoryRecord[], status: Status, width: number): Row[] {
  const loopWidth = Math.min(
    width >= 70 ? 18 : 9,
    records.reduce((widest, record) => Math.max(widest, ownerOf(record).length), 0),
  );
  const line = (record: HistoryRecord): string => {
    const summary = record.summary ?? record.notes?.at(-1) ?? "";
    const story =
      record.outcome === "ok" && !record.undone
        ? summary
        : `${(record.cause ? red : dim)(outcomeOf(record))} ${summary}`;
    const figures = [
      dim(cell(record.trigger, 9)),
      cell(durationOf(record), 7, "right"),
      cell(costOf(record, "column"), 7, "right"),
      "",
    ];
    const number = width >= 70 ? [dim(cell(`#${record.session}`, String(status.session).length + 1))] : [];
    const start = [clock(record.started_at), mark(record.outcome, ""), ...number, cell(ownerOf(record), loopWidth)];
    return cut([...start, ...(width >= 70 ? figures : []), story].join(" "), width);
  };
  return records.flatMap((record, index) => {
    const isNewDay = record.started_at.slice(0, 10) !== records[index - 1]?.started_at.slice(0, 10);
    const heading = (): string =>
      bold(dayName(record.started_at, status).replace(/^./, (first) => first.toUpperCase()));
    const { error } = record;
    return [
      ...(isNewDay ? [{ line: heading }] : []),
      { id: idOf(record), line: () => line(record) },
      ...(error ? [{ line: () => `      ${red(cut(error, width - 6))}` }] : []),
    ];
  });
}

const DAYS = 7;
const HOURS = Array.from({ length: 24 }, (_, hour) => String(hour).padStart(2, "0"));

const WEEK = { days: DAYS, height: DAYS + 1, narrowWidth: 38, wideWidth: 63 };

/** A row for each day and a cell for each hour. `records` are newest first, and `isCut` says that older ones exist. */
function weekLines(records: HistoryRecord[], isCut: boolean, status: Status, width: number): string[] {
  const cellWidth = width >= WEEK.wideWidth ? 2 : 1;
  const knownFrom = isCut ? (records.at(-1)?.started_at.slice(0, 13) ?? "") : "";
  const scale = HOURS.filter((_, hour) => hour % 6 === 0).map((hour) => hour.padEnd(6 * cellWidth));
  const days = Array.from({ length: DAYS }, (_, index) => chamberDay(status, DAYS - 1 - index)).map((day) => {
    const ofDay = records.filter(({ started_at }) => started_at.startsWith(day));
    const cells = HOURS.map((hour) => {
      const slot = `${day}T${hour}`;
      const ofHour = ofDay.filter(({ started_at }) => started_at.startsWith(slot));
      const isUnknown = slot < knownFrom || slot > status.now;
      const symbol = ofHour.some(({ outcome }) => isFailure(outcome))
        ? red("✗")
        : ofHour.length > 0
          ? green("■")
          : status.next_wake?.startsWith(slot)
            ? cyan("◇")
            : dim(isUnknown ? " " : "·");
      return symbol + " ".repeat(cellWidth - 1);
    });
    const total = day > knownFrom ? costOf(sumCosts(ofDay), "column") : "";
    const label = (day === chamberDay(status) ? bold : dim)(calendarDay(day).slice(0, 6));
    return `${label} ${cells.join("")}${dim(cell(total, 7, "right"))}`;
  });
  return [dim(`       ${scale.join("")}`), ...days];
}
