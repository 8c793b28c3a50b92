import { lexer, type MarkedToken, type Token, type Tokens } from "marked";
import stringWidth from "string-width";
import { cell, hang, memoize, wrap } from "./text.ts";
import { bold, cyan, dim, italic, underline } from "./theme.ts";

/** Some inputs take the parser quadratic time. */
const MAX_PARSED_LENGTH = 20_000;

/** Markdown as styled lines. Nothing is hidden: HTML stays as it was written, and a link shows where it leads. */
export const markdown = memoize((text, width) => {
  try {
    if (text.length <= MAX_PARSED_LENGTH) return blocks(lexer(text), width, [""]);
  } catch {
    // Nested too deeply to parse, so it is shown as it is.
  }
  return wrap(text, width);
});

function blocks(tokens: Token[], width: number, gap: string[]): string[] {
  return tokens
    .filter(({ type }) => type !== "space")
    .flatMap((token, index) => [...(index > 0 ? gap : []), ...block(token as MarkedToken, width)]);
}

function block(token: MarkedToken, width: number): string[] {
  switch (token.type) {
    case "heading":
      return wrap(bold(inline(token.tokens)), width);
    case "paragraph":
    case "text":
      return wrap(inline(token.tokens ?? [token]), width);
    case "code":
      return wrap(token.text, width - 2).map((line) => `  ${cyan(line)}`);
    case "blockquote":
      return blocks(token.tokens, width - 2, [""]).map((line) => dim("> ") + line);
    case "list":
      return token.items.flatMap((item, index) => {
        const bullet = token.ordered ? `${Number(token.start) + index}. ` : "• ";
        const prefix = bullet + (item.task ? `[${item.checked ? "x" : " "}] ` : "");
        return hang(prefix, blocks(item.tokens, width - prefix.length, []).join("\n"), width);
      });
    case "table":
      return table(token, width);
    default:
      return wrap(token.raw.trimEnd(), width);
  }
}

function table({ header, rows, raw }: Tokens.Table, width: number): string[] {
  const cells = [header, ...rows].map((row) => row.map(({ tokens }) => inline(tokens)));
  const widths = header.map((_, column) => Math.max(...cells.map((row) => stringWidth(row[column] ?? ""))));
  const lines = cells.map((row) => row.map((text, column) => cell(text, widths[column] ?? 0)).join("  "));
  if (stringWidth(lines[0] ?? "") > width) return wrap(raw.trimEnd(), width);
  return lines.map((line, index) => (index === 0 ? underline(line) : line));
}

function inline(tokens: Token[]): string {
  return (tokens as MarkedToken[])
    .map((token) => {
      if (token.type === "strong") return bold(inline(token.tokens));
      if (token.type === "em") return italic(inline(token.tokens));
      if (token.type === "codespan") return cyan(token.text);
      if (token.type === "escape") return token.text;
      if (token.type !== "link") return token.raw;
      return token.text === token.href ? token.href : `${underline(inline(token.tokens))} ${dim(`(${token.href})`)}`;
    })
    .join("");
}
