/** @jsxImportSource react */

import type { ReactNode } from "react";
import { costCaveat, costOf } from "../../core/cost.ts";
import { dollars, plural } from "../../core/text.ts";
import { calendarDay } from "../../core/time/spoken.ts";
import { totalTokens } from "../../core/usage.ts";
import type { Metrics, Totals } from "../../protocol/metrics.ts";
import type { Status } from "../../protocol/status.ts";
import { limitNotes } from "../../protocol/views.ts";
import type { Size } from "../terminal.ts";
import { bold, cell, chamberDay, compact, cyan, dim, flow, green, hang, prose, red, wrap, yellow } from "../text.ts";
import type { Ui } from "../ui.ts";
import { type Control, control, type View } from "../view.ts";
import { Lines, Scroller } from "../widgets.tsx";

const PERIODS_DAYS = [7, 30, 90, 1];
const MAX_WIDTH = 100;
const DETAILED_WIDTH = 70;
const LABEL_WIDTH = 16;

type Measure = (totals: Totals) => [amount: number, text: string];

export class SpendView implements View {
  readonly title = "Spend";
  readonly shortTitle = "Spend";
  readonly #ui: Ui;
  readonly #scroller = new Scroller("start");
  #days = 7;

  constructor(ui: Ui) {
    this.#ui = ui;
  }

  render(status: Status, size: Size): ReactNode {
    const width = Math.min(size.width, MAX_WIDTH);
    const metrics = this.#ui.store.query("metrics", { since: chamberDay(status, this.#days - 1) });
    const lines = [
      ...gauges(status, width),
      ...notes(status, width),
      ...(metrics ? breakdown(metrics, this.#days, status, width) : []),
    ];
    return <Lines lines={this.#scroller.window(lines, size)} />;
  }

  controls(): Control[] {
    const days = PERIODS_DAYS[(PERIODS_DAYS.indexOf(this.#days) + 1) % PERIODS_DAYS.length] ?? 7;
    const widen = (): void => {
      this.#days = days;
    };
    return [control("d", days === 1 ? "today" : `${days} days`, widen), this.#scroller.control()];
  }
}

/** What is used of each limit. */
function gauges({ spend: { today, month, limits } }: Status, width: number): string[] {
  const rows: [label: string, used: number | null, limit: number, show: (amount: number) => string, said?: string][] = [
    ["Today", today.cost_usd, limits.cost_per_day, dollars, costOf(today, "column")],
    ["This month", month.cost_usd, limits.cost_per_month, dollars, costOf(month, "column")],
    ["Sessions today", today.sessions, limits.sessions_per_day, String],
    ["Tokens today", today.tokens, limits.tokens_per_day, compact],
  ];
  return rows
    .filter(([, used, limit]) => used !== null || limit > 0)
    .map(([label, used, limit, show, said]) => {
      const start =
        cell(label, LABEL_WIDTH) +
        cell(
          bold(said || (used === null && today.sessions > 0 ? "–" : show(used ?? 0))) +
            dim(limit > 0 ? ` of ${show(limit)}` : ""),
          20,
        );
      const length = Math.min(30, width - LABEL_WIDTH - 25);
      if (limit === 0 || length < 5) return start.trimEnd();
      const share = (used ?? 0) / limit;
      const filled = Math.round(Math.min(1, share) * length);
      const style = share >= 1 ? red : share >= 0.8 ? yellow : green;
      return `${start}${style("━".repeat(filled))}${dim("─".repeat(length - filled))} ${Math.round(share * 100)}%`;
    });
}

function notes(status: Status, width: number): string[] {
  const lines = limitNotes(status).flatMap(({ text, isWarning }) =>
    hang(isWarning ? yellow("◐ ") : "  ", prose(text, status), width),
  );
  return lines.length > 0 ? ["", bold("Limits"), ...lines] : [];
}

function breakdown(
  { totals, days, loops, providers }: Metrics,
  count: number,
  status: Status,
  width: number,
): string[] {
  const title = bold(count === 1 ? "Today" : `Last ${count} days`);
  if (totals.sessions === 0) return ["", `${title}  ${dim("no sessions")}`];
  const measure = measureFor(totals);
  const calendar = Array.from({ length: count }, (_, ago) => chamberDay(status, ago))
    .filter((day) => day >= (days[0]?.day ?? ""))
    .map((day): [string, Totals | undefined] => [calendarDay(day), days.find((row) => row.day === day)]);
  const ranked = (rows: [string, Totals][]): [string, Totals][] =>
    rows.sort(([, a], [, b]) => measure(b)[0] - measure(a)[0]);
  const named = providers.flatMap((row): [string, Totals][] => (row.provider ? [[row.provider, row]] : []));
  const tokens = totalTokens(totals.tokens);
  const summary = [
    title,
    bold(costOf(totals)),
    plural(totals.sessions, "session"),
    totals.failed > 0 && red(`${totals.failed} failed`),
    tokens !== null && `${compact(tokens)} tokens`,
  ];
  return [
    "",
    ...flow(
      summary.flatMap((piece) => piece || []),
      "  ",
      width,
    ),
    ...(count > 1 ? bars(calendar, measure, width) : []),
    ...["", bold("By loop"), ...bars(ranked(loops.map((row) => [row.loop, row])), measure, width)],
    ...(named.length > 0 ? ["", bold("By provider"), ...bars(ranked(named), measure, width)] : []),
    ...(costCaveat(totals) ? ["", ...wrap(dim(costCaveat(totals)), width)] : []),
  ];
}

/** The best figure that the agent reports. */
function measureFor(all: Totals): Measure {
  if (all.cost_usd !== null) return (totals) => [totals.cost_usd ?? 0, costOf(totals, "column")];
  if (totalTokens(all.tokens) === null) return ({ sessions }) => [sessions, String(sessions)];
  return ({ tokens }) => [totalTokens(tokens) ?? 0, compact(totalTokens(tokens))];
}

function bars(rows: [label: string, totals: Totals | undefined][], measure: Measure, width: number): string[] {
  const isDetailed = width >= DETAILED_WIDTH;
  const labelWidth = isDetailed ? LABEL_WIDTH : 11;
  const length = width - labelWidth - 10 - (isDetailed ? 28 : 0);
  const largest = Math.max(...rows.map(([, totals]) => (totals ? measure(totals)[0] : 0))) || 1;
  return rows.map(([label, totals]) => {
    if (!totals) return dim(label);
    const [amount, text] = measure(totals);
    const bar = "▆".repeat(Math.max(0, Math.ceil((amount / largest) * length)));
    const counts = `${dim(cell(plural(totals.sessions, "session"), 15, "right"))}  ${totals.failed > 0 ? red(`${totals.failed} failed`) : ""}`;
    return `${cell(label, labelWidth)}${cell(text || "–", 9, "right")} ${cell(cyan(bar), length)}${isDetailed ? counts : ""}`;
  });
}
