/** @jsxImportSource react */

import { Box } from "ink";
import type { ReactNode } from "react";
import stringWidth from "string-width";
import { costOf } from "../core/cost.ts";
import { ownerOf, progressLine } from "../core/record-text.ts";
import type { Progress } from "../core/vocabulary.ts";
import type { Status } from "../protocol/status.ts";
import { phaseOf } from "../protocol/views.ts";
import type { Store } from "./store.ts";
import type { Size } from "./terminal.ts";
import {
  bold,
  cut,
  cyan,
  dim,
  firstLines,
  flow,
  hang,
  mark,
  prose,
  red,
  relative,
  runningFor,
  spread,
  wrap,
  yellow,
} from "./text.ts";
import type { Ui } from "./ui.ts";
import type { Control } from "./view.ts";
import { attentionLines } from "./views/attention.tsx";
import { Lines, PANEL, Panel } from "./widgets.tsx";

const SMALLEST: Size = { width: 30, height: 12 };
export const MARGINS = 2;

/** The whole screen. The header and the keys take the rows that they need, and the view gets the rest. */
export function Frame({ ui, size }: { ui: Ui; size: Size }): ReactNode {
  const refusal = refuseSize(size);
  if (refusal) return refusal;
  const { status } = ui.store;
  const width = size.width - MARGINS;
  const top = [
    ...header(ui.store, { width, height: size.height }, ui.among?.name),
    ...(status ? tabs(ui, status, width) : []),
  ];
  const dialog = ui.dialog && [
    ...firstLines(wrap(bold(ui.dialog.question), width - PANEL.width), 4, width - PANEL.width),
    ...(ui.dialog.editor?.lines({ width: width - PANEL.width, height: 3 }, "") ?? []),
  ];
  const rule = size.height >= ROOMY_HEIGHT && !dialog && !ui.pane.editor ? [dim("─".repeat(width))] : [];
  const bottom = [...rule, ...notice(ui, width), ...keyHints(ui.controls(), width)];
  const room = Math.max(0, size.height - bottom.length - (dialog ? dialog.length + PANEL.height : 0));
  const height = Math.max(0, room - top.length);
  return (
    <Box flexDirection="column" paddingX={1} width={size.width}>
      <Lines lines={top.slice(0, room)} />
      <Box flexDirection="column" height={height} overflow="hidden">
        {status && height > 0 && ui.pane.render(status, { width, height })}
      </Box>
      {dialog && <Panel lines={dialog} colour="yellow" />}
      <Lines lines={bottom} />
    </Box>
  );
}

export function refuseSize({ width, height }: Size): ReactNode {
  if (width >= SMALLEST.width && height >= SMALLEST.height) return null;
  return <Lines lines={wrap(`cryo ui needs ${SMALLEST.width}×${SMALLEST.height}. ^C quits.`, width)} />;
}

function notice({ notice, store }: Ui, width: number): string[] {
  if (!notice) return [];
  // No tick, since a request can be accepted and still have to wait.
  return firstLines(hang(notice.ok ? cyan("› ") : red("✗ "), prose(notice.text, store.status), width), 4, width);
}

export function keyHints(controls: Control[], width: number): string[] {
  return flow(
    controls.map(({ hint, label }) => `${cyan(hint)} ${dim(label)}`),
    "  ",
    width,
  );
}

const ROOMY_HEIGHT = 24;

/** Above every view: what the chamber is doing, what it has cost, and what waits on the user. */
function header({ status, problem }: Store, { width, height }: Size, name?: string): string[] {
  const isRoomy = height >= ROOMY_HEIGHT;
  const trouble = problem ? firstLines(hang(red("✗ "), prose(problem, status), width), status ? 3 : 8, width) : [];
  if (!status) return [bold(cut(name ?? "cryo", width)), ...(problem ? trouble : [dim("Loading…")])];
  return [
    title(status, name ?? status.name, width),
    ...(status.progress && isRoomy ? [progressBar(status.progress, width)] : []),
    ...firstLines(wrap(dim(doing(status)), width), isRoomy ? 2 : 1, width),
    ...trouble,
    ...(status.limit && !status.attention.some(({ kind }) => kind === "held")
      ? firstLines(hang(yellow("◐ "), yellow(prose(status.limit.reason, status)), width), isRoomy ? 2 : 1, width)
      : []),
    ...waiting(status, isRoomy ? 3 : 1, width),
    ...(isRoomy ? [""] : []),
  ];
}

/** The views' names, over a rule that is heavy under the open one. */
function tabs({ tabs: views, view: open }: Ui, status: Status, width: number): string[] {
  const labelled = (isShort: boolean): string[] =>
    views.map((view) => {
      const count = view.waiting?.(status) ?? 0;
      const badge = count === 0 ? "" : yellow(isShort ? "!" : ` (${count})`);
      return (view === open ? bold : dim)(isShort ? view.shortTitle : view.title) + badge;
    });
  const choices = [
    { labels: labelled(false), gap: "   " },
    { labels: labelled(false), gap: "  " },
    { labels: labelled(true), gap: "  " },
    { labels: labelled(true), gap: " " },
  ];
  const index = views.indexOf(open);
  const fitting = choices.find(({ labels, gap }) => stringWidth(labels.join(gap)) <= width);
  if (!fitting) return [`${bold(open.title)} ${dim(`${index + 1}/${views.length}`)}`, dim("─".repeat(width))];
  const { labels, gap } = fitting;
  const start = stringWidth(labels.slice(0, index).join("")) + index * gap.length;
  const length = stringWidth(labels[index] ?? "");
  return [
    labels.join(gap),
    dim("─".repeat(start)) + cyan("━".repeat(length)) + dim("─".repeat(width - start - length)),
  ];
}

function title(status: Status, name: string, width: number): string {
  const { phase, next_wake, spend, running } = status;
  const left = `${bold(cut(name, Math.floor(width / 3)))}  ${mark(phase, phaseOf(status))}`;
  const facts = [
    running && next_wake && `${dim("wakes")} ${relative(next_wake, "now")}`,
    spend.month.cost_usd !== null && `${costOf(spend.month)} ${dim("this month")}`,
    spend.today.cost_usd !== null && `${costOf(spend.today)} ${dim("today")}`,
  ].filter(Boolean);
  while (facts.length > 0 && stringWidth(`${left}  ${facts.join(" · ")}`) > width) facts.shift();
  return spread(left, facts.join(dim(" · ")), width);
}

const BAR_LENGTH = 10;

/** How far the job is, as one line. */
export function progressBar(progress: Progress, width: number): string {
  const { done, of } = progress;
  const filled = of ? Math.floor(Math.min(1, (done ?? 0) / of) * BAR_LENGTH) : null;
  const bar = filled === null ? "" : `${cyan("━".repeat(filled))}${dim("─".repeat(BAR_LENGTH - filled))} `;
  return cut(bar + progressLine(progress), width);
}

function doing(status: Status): string {
  const { current, sessions, outlook } = status;
  // A limit has a line of its own.
  const rest = outlook.flatMap(({ kind, text }) => (kind === "limit" ? [] : text));
  if (!current) return prose(rest.join(" ") || "Work is due.", status);
  if (sessions.length > 1) return `${sessions.length} sessions run: ${sessions.map(ownerOf).join(", ")}.`;
  return `Session ${current.session} of ${ownerOf(current)}${current.task ? "" : ` (${current.trigger})`} has run for ${runningFor(current.started_at)}.`;
}

function waiting(status: Status, rows: number, width: number): string[] {
  const { attention } = status;
  return attention.slice(0, rows).map((item, index) => {
    const rest = index === rows - 1 ? attention.length - rows : 0;
    const line = `${bold(yellow("!"))} ${yellow(
      attentionLines(item, status, 2 * width)
        .slice(0, 4)
        .join("\n"),
    )}`;
    return rest > 0 ? spread(line, bold(yellow(`+${rest} more`)), width) : cut(line, width);
  });
}
