import type { Size } from "../terminal.ts";
import { spread } from "../text.ts";
import { yellow } from "../theme.ts";
import type { Control } from "../view.ts";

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

export function movement(move: (by: number) => void, page: number): Control["keys"] {
  return { up: () => move(-1), down: () => move(1), pageup: () => move(-page), pagedown: () => move(page) };
}
