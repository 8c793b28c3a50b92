/** @jsxImportSource react */
import { Box, Text } from "ink";
import type { ReactNode } from "react";
import { isUndecided } from "../core/vocabulary.ts";
import type { ProposalInfo, StepInfo } from "../protocol/proposals.ts";
import type { Status } from "../protocol/status.ts";
import type { Size } from "./terminal.ts";
import { bold, cut, cyan, dim, hang, mark, prose, red, spread, wrap, yellow } from "./text.ts";
import type { Control, Pane } from "./view.ts";

/** What a panel's border and padding take up. */
export const PANEL: Size = { width: 4, height: 2 };

/** One row each. Ink remembers the size of every text that it has seen, so rows that repeat are cheaper than blocks. */
export function Lines({ lines, height }: { lines: string[]; height?: number }): ReactNode {
  return (
    <Box flexDirection="column" flexShrink={0} height={height}>
      {lines.map((line, row) => (
        <Text key={row} wrap="truncate-end">
          {line || " "}
        </Text>
      ))}
    </Box>
  );
}

export function Panel({ lines, colour }: { lines: string[]; colour?: "yellow" }): ReactNode {
  return (
    <Box
      flexDirection="column"
      flexShrink={0}
      paddingX={1}
      borderStyle="round"
      borderColor={colour}
      borderDimColor={!colour}
    >
      <Lines lines={lines} />
    </Box>
  );
}

/** For a view with nothing in it: what would be here, and how to get some. */
export function Empty({ title, advice, size }: { title: string; advice: string; size: Size }): ReactNode {
  return (
    <Box height={size.height} flexShrink={0} alignItems="center" justifyContent="center">
      <Lines lines={[bold(title), ...wrap(dim(advice), Math.min(size.width, 56))].slice(0, size.height)} />
    </Box>
  );
}

const ANCHOR_LINES = 3;

/** A window on more lines than fit. One that starts at the end follows new lines, until it is scrolled away. */
export class Scroller {
  readonly #follows: boolean;
  #top: number;
  #lastTop = 0;
  #height = 1;
  /** The last lines in the window, by which it finds its place again when lines come or go above them. */
  #anchor: string[] = [];

  constructor(start: "start" | "end") {
    this.#follows = start === "end";
    this.#top = this.#follows ? Number.POSITIVE_INFINITY : 0;
  }

  /** Whether the user has scrolled up as far as it goes. */
  get isAtStart(): boolean {
    return this.#top === 0;
  }

  toEnd(): void {
    this.#scroll(Number.POSITIVE_INFINITY);
  }

  window(lines: string[], { width, height }: Size): string[] {
    if (height === this.#height) this.#top = this.#anchoredTop(lines);
    this.#height = height;
    this.#lastTop = Math.max(0, lines.length - height);
    const top = Math.min(this.#top, this.#lastTop);
    const shown = lines.slice(top, top + height);
    this.#anchor = this.#follows && top < this.#lastTop ? shown.slice(-ANCHOR_LINES) : [];
    if (top < this.#lastTop && height > 1)
      shown[height - 1] = spread("", yellow(`↓ ${this.#lastTop - top + 1} more lines`), width);
    return shown;
  }

  /** `typing` leaves Home and End to a text field. */
  control(typing: boolean = false): Control {
    const page = Math.max(1, this.#height - 2);
    const ends = { home: () => this.#scroll(Number.NEGATIVE_INFINITY), end: () => this.toEnd() };
    return {
      keys: { ...movement((by) => this.#scroll(by), page), ...(typing ? {} : ends) },
      hint: "↑↓",
      label: "scroll",
    };
  }

  #scroll(by: number): void {
    const top = Math.max(0, Math.min(Math.min(this.#top, this.#lastTop) + by, this.#lastTop));
    this.#top = this.#follows && top === this.#lastTop && by > 0 ? Number.POSITIVE_INFINITY : top;
    if (this.#follows && this.#lastTop === 0) this.#top = Number.POSITIVE_INFINITY;
    this.#anchor = [];
  }

  #anchoredTop(lines: string[]): number {
    const anchor = this.#anchor;
    const fits = (top: number): boolean =>
      top >= 0 && anchor.every((line, index) => lines[top + this.#height - anchor.length + index] === line);
    for (let distance = 0; anchor.length > 0 && distance < Math.max(lines.length, this.#top + 1); distance += 1) {
      for (const top of [this.#top + distance, this.#top - distance]) if (fits(top)) return top;
    }
    return this.#top;
  }
}

function movement(move: (by: number) => void, page: number): Control["keys"] {
  return { up: () => move(-1), down: () => move(1), pageup: () => move(-page), pagedown: () => move(page) };
}

/** The columns that the pointer takes. */
export const POINTER_WIDTH = 2;

export interface Row {
  /** A row with none can't be picked. */
  id?: string;
  /** Called only for the rows in sight. */
  line(): string;
}

/** A list with one row picked. The pick stays with its row when others come and go. */
export class Picker {
  #id: string | undefined;
  #top = 0;
  #height = 1;

  /** The picked one of `ids`; at first, or when it has gone, the first. */
  picked(ids: string[]): string | undefined {
    if (this.#id === undefined || !ids.includes(this.#id)) this.#id = ids[0];
    return this.#id;
  }

  window(rows: Row[], height: number): string[] {
    const id = this.picked(rows.flatMap((row) => row.id ?? []));
    const index = rows.findIndex((row) => row.id === id);
    // A row's heading, and the rows that hang from it, come into sight with it.
    const next = rows.findIndex((row, position) => position > index && row.id !== undefined);
    const [from, to] = [
      rows.findLastIndex((row, position) => position < index && row.id !== undefined) + 1,
      next < 0 ? rows.length : next,
    ];
    const top = Math.min(Math.max(Math.min(this.#top, from), to - height), index);
    this.#top = Math.max(0, Math.min(top, rows.length - height));
    this.#height = height;
    return rows
      .slice(this.#top, this.#top + height)
      .map((row) => (row.id !== undefined && row.id === id ? cyan("❯ ") : "  ") + row.line());
  }

  control(ids: string[]): Control {
    const move = (by: number): void => {
      this.#id = ids[Math.max(0, Math.min(ids.indexOf(this.picked(ids) ?? "") + by, ids.length - 1))];
    };
    const ends = { home: () => move(-ids.length), end: () => move(ids.length) };
    return { keys: { ...movement(move, this.#height), ...ends }, hint: "↑↓", label: "select" };
  }
}

/** A text to scroll through. */
export function page(
  lines: (status: Status, width: number) => string[],
  controls: Control[] | Pane["controls"] = [],
  opensAt: "start" | "end" = "start",
): Pane {
  const scroller = new Scroller(opensAt);
  return {
    render: (status, size) => <Lines lines={scroller.window(lines(status, size.width), size)} />,
    controls: (status) => [...(Array.isArray(controls) ? controls : controls(status)), scroller.control()],
  };
}

/** In place of an answer that has not come. */
export function pending(error: string | undefined, width: number): string[] {
  return error ? hang(red("✗ "), error, width) : [dim("Loading…")];
}

/** A titled part of a page, unless it is empty. */
export function section(title: string, lines: string[]): string[] {
  return lines.length > 0 ? ["", bold(title), ...lines] : [];
}

/** Labelled values, without the empty ones. */
export function facts(pairs: [label: string, value: string | null | undefined | false][], width: number): string[] {
  const margin = Math.max(...pairs.map(([label]) => label.length)) + 2;
  return pairs.flatMap(([label, value]) => (value ? hang(dim(label.padEnd(margin)), value, width) : []));
}

/** One step as a branch of its proposal's tree. The current one shows the state of its loop. */
export function stepLine(proposal: ProposalInfo, step: StepInfo, status: Status, width: number): string {
  const loop = status.loops.find(({ name }) => name === step.loop);
  const branch = dim(step === proposal.steps.at(-1) ? "└─" : "├─");
  const isHalted = step.status === "paused" || step.status === "stopped" || step.status === "failed";
  const state = isHalted ? step.status : (loop?.status ?? step.status);
  const symbol = isUndecided(proposal) || step.status === "pending" ? dim("○") : mark(state, "");
  const aside = isHalted
    ? state
    : loop
      ? [state, loop.reason && prose(loop.reason, status)].filter(Boolean).join(": ")
      : step.validate;
  return cut(`${branch} ${symbol} ${step.title}${aside ? `  ${dim(aside)}` : ""}`, width);
}
