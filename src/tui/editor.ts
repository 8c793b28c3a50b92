import stringWidth from "string-width";
import type { Key, Size } from "./terminal.ts";
import { cut, dim, inverse } from "./text.ts";

const SEGMENTER = new Intl.Segmenter();
/** How much text on each side of the cursor is looked at, so that a huge paste costs no more than a line. */
const REACH = 2000;

/** A text field with the usual keys of a shell. */
export class Editor {
  #before = "";
  #after = "";

  get text(): string {
    return this.#before + this.#after;
  }

  set text(text: string) {
    [this.#before, this.#after] = [text, ""];
  }

  press({ name, text }: Key): void {
    if (text) this.#before += text;
    else if (name === "newline") this.#before += "\n";
    else if (name === "backspace") this.#takeBefore(this.#previous());
    else if (name === "delete" || name === "ctrl+d") this.#takeAfter(this.#next());
    else if (name === "ctrl+w" || name === "meta+backspace") this.#takeBefore(this.#previousWord());
    else if (name === "ctrl+u") this.#before = "";
    else if (name === "ctrl+k") this.#after = "";
    else if (name === "left") this.#after = this.#takeBefore(this.#previous()) + this.#after;
    else if (name === "right") this.#before += this.#takeAfter(this.#next());
    else if (name === "home" || name === "ctrl+a") [this.#before, this.#after] = ["", this.text];
    else if (name === "end" || name === "ctrl+e") [this.#before, this.#after] = [this.text, ""];
  }

  /** The rows around the cursor. */
  lines({ width, height }: Size, placeholder: string): string[] {
    if (!this.text) return [inverse(" ") + dim(cut(placeholder, width - 1))];
    const before = graphemes(this.#before.slice(-REACH));
    const rows: string[] = [];
    let [row, used, cursorRow] = ["", 0, 0];
    for (const [index, character] of [...before, ...graphemes(this.#after.slice(0, REACH)), "\n"].entries()) {
      const shown = character !== "\n" ? character : index === before.length ? " " : "";
      if (used + stringWidth(shown) > width) [row, used] = [breakRow(rows, row), 0];
      if (index === before.length) cursorRow = rows.length;
      row += index === before.length ? inverse(shown) : shown;
      used += stringWidth(shown);
      if (character === "\n") [row, used] = [breakRow(rows, row), 0];
    }
    const first = Math.max(0, cursorRow + 1 - height);
    return rows.slice(first, first + height);
  }

  #previous(): string {
    return graphemes(this.#before.slice(-50)).at(-1) ?? "";
  }

  #previousWord(): string {
    return /\S*\s*$/.exec(this.#before.slice(-REACH))?.[0] ?? "";
  }

  #next(): string {
    return graphemes(this.#after.slice(0, 50))[0] ?? "";
  }

  #takeBefore(piece: string): string {
    this.#before = this.#before.slice(0, this.#before.length - piece.length);
    return piece;
  }

  #takeAfter(piece: string): string {
    this.#after = this.#after.slice(piece.length);
    return piece;
  }
}

function graphemes(text: string): string[] {
  return Array.from(SEGMENTER.segment(text), ({ segment }) => segment);
}

function breakRow(rows: string[], row: string): "" {
  rows.push(row);
  return "";
}
