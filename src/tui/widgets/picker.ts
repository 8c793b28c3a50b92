import { cyan } from "../theme.ts";
import type { Control } from "../view.ts";
import { movement } from "./scroller.ts";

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
