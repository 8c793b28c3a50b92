import markdownIt, { type Token } from "markdown-it";
import stringWidth from "string-width";
import { writtenNumber } from "../protocol/views.ts";
import { bold, cell, cyan, dim, italic, memoize, underline, wrap } from "./text.ts";

/** Measuring styled text is slow, so a longer message is shown as it is. */
const MAX_PARSED_LENGTH = 20_000;
/** The parser drops blocks that are nested deeper than this, so such a text too is shown as it is. */
const MAX_DEPTH = 40;

interface Node {
  token: Token;
  children: Node[];
}

// A link's definition and an image would lose their address, so both stay text.
const parser = markdownIt({ html: false }).disable(["reference", "image", "strikethrough", "entity"]);
// An address is only printed, never opened. Decoding it could make an escape code of "%1b".
parser.normalizeLinkText = (address: string): string => address;
parser.validateLink = (): boolean => true;

/** Markdown as styled lines. Nothing is hidden: HTML stays as it was written, and a link shows where it leads. */
export const markdown = memoize((text, width) => {
  if (text.length > MAX_PARSED_LENGTH) return wrap(text, width);
  const tokens = parser.parse(text, {});
  const isTooDeep = ({ level, children }: Token): boolean => level > MAX_DEPTH || (children ?? []).some(isTooDeep);
  return tokens.some(isTooDeep) ? wrap(text, width) : blocks(nest(tokens), width, [""]);
});

/** The tokens are flat: one opens an element, and a later one closes it. */
function nest(tokens: Token[]): Node[] {
  const roots: Node[] = [];
  const open: Node[] = [];
  for (const token of tokens) {
    const node = { token, children: nest(token.children ?? []) };
    if (token.nesting === -1) open.pop();
    else (open.at(-1)?.children ?? roots).push(node);
    if (token.nesting === 1) open.push(node);
  }
  return roots;
}

function blocks(nodes: Node[], width: number, gap: string[]): string[] {
  return nodes.flatMap((node, index) => [...(index > 0 ? gap : []), ...block(node, width)]);
}

function block({ token, children }: Node, width: number): string[] {
  switch (token.type) {
    case "heading_open":
      return wrap(bold(inline(children)), width);
    case "fence":
    case "code_block":
      return wrap(token.content.replace(/\n$/, ""), width - 2).map((line) => `  ${cyan(line)}`);
    case "blockquote_open":
      return blocks(children, width - 2, [""]).map((line) => dim("> ") + line);
    case "bullet_list_open":
    case "ordered_list_open":
      return children.flatMap((item, index) => {
        const bullet =
          token.tag === "ol"
            ? `${writtenNumber(token, item.token) ?? Number(token.attrGet("start") ?? 1) + index}. `
            : "• ";
        const [first = "", ...rest] = blocks(item.children, width - bullet.length, []);
        return [bullet + first, ...rest.map((line) => " ".repeat(bullet.length) + line)];
      });
    case "table_open":
      return table(children, width);
    case "hr":
      return wrap(token.markup, width);
    default:
      return wrap(inline(children), width);
  }
}

function table(headAndBody: Node[], width: number): string[] {
  const rows = headAndBody.flatMap(({ children }) => children);
  const cells = rows.map((row) => row.children.map(({ children }) => inline(children)));
  const widths = (cells[0] ?? []).map((_, column) => Math.max(...cells.map((row) => stringWidth(row[column] ?? ""))));
  if (widths.reduce((sum, columnWidth) => sum + columnWidth + 2, -2) > width)
    return cells.flatMap((row) => wrap(`| ${row.join(" | ")} |`, width));
  const lines = cells.map((row) => row.map((text, column) => cell(text, widths[column] ?? 0)).join("  "));
  return lines.map((line, index) => (index === 0 ? underline(line) : line));
}

function inline(nodes: Node[]): string {
  return nodes.map(span).join("");
}

function span({ token, children }: Node): string {
  const text = inline(children);
  switch (token.type) {
    case "inline":
      return text;
    case "strong_open":
      return bold(text);
    case "em_open":
      return italic(text);
    case "code_inline":
      return cyan(token.content);
    case "softbreak":
    case "hardbreak":
      return "\n";
    case "link_open":
      return text === token.attrGet("href") ? text : `${underline(text)} ${dim(`(${token.attrGet("href")})`)}`;
    default:
      return token.content;
  }
}
