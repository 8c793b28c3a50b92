import { oneLine } from "./text.ts";
import type { OutputItem } from "./vocabulary.ts";

const CONTEXT_LENGTH = 60;

/** Finds plain text in any letter case, and with accents stored either way. */
export class TextFinder {
  readonly #plain: RegExp;
  /** Finds the text as it stands inside a JSON string, so that only a line with a match need be parsed. */
  readonly inJson: RegExp;
  /** Such text has the same bytes in UTF-8 and Latin-1, which is much quicker to read. */
  readonly isAscii: boolean;

  constructor(text: string) {
    const spellings = [text, text.toLowerCase(), text.toUpperCase()];
    const forms = [...new Set(spellings.flatMap((form) => [form, form.normalize("NFC"), form.normalize("NFD")]))];
    this.isAscii = /^\p{ASCII}*$/u.test(text);
    this.#plain = anyOf(forms);
    this.inJson = anyOf(forms.map((form) => JSON.stringify(form).slice(1, -1)));
  }

  /** The text in pieces, of which every second one is a match. */
  split(text: string): string[] {
    return text.split(new RegExp(`(${this.#plain.source})`, "iu"));
  }

  /** The same as `excerpt`, in all that an item of a transcript says. */
  excerptOf(item: OutputItem): string | null {
    return this.excerpt(item.kind === "tool_call" ? `${item.name} ${item.text}\n${item.input ?? ""}` : item.text);
  }

  /** The first match with the words around it, on one line. */
  excerpt(text: string): string | null {
    const match = this.#plain.exec(text);
    if (!match) return null;
    const [start, end] = [Math.max(0, match.index - CONTEXT_LENGTH), match.index + match[0].length + CONTEXT_LENGTH];
    const words = oneLine(text.slice(start, end).replace(/^[\udc00-\udfff]|[\ud800-\udbff]$/g, ""));
    return `${start > 0 ? "…" : ""}${words}${end < text.length ? "…" : ""}`;
  }
}

function anyOf(texts: string[]): RegExp {
  const escaped = texts.map((text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"));
  // Spellings that the flag already covers would only slow the search.
  const needed = escaped.filter(
    (_, index) => !escaped.slice(0, index).some((earlier) => new RegExp(`^${earlier}$`, "iu").test(texts[index] ?? "")),
  );
  return new RegExp(needed.join("|"), "iu");
}
