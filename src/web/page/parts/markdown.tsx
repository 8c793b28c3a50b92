import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { type ComponentChild, h, type VNode } from "preact";
import { useMemo } from "preact/hooks";
import { printable } from "../../../core/text.ts";

/** Some inputs take the lexer quadratic time, so longer text is shown as it is. */
const MAX_LENGTH = 20_000;
const MAX_DEPTH = 24;
const SAFE_LINK = /^(https?:\/\/|mailto:)/i;

/** Builds elements from the lexer's tokens. No HTML is ever parsed, so none in the text can take effect. */
export function Markdown({ text }: { text: string }): VNode {
  return useMemo(() => <div class="markdown">{parse(printable(text))}</div>, [text]);
}

function parse(text: string): ComponentChild {
  try {
    if (text.length <= MAX_LENGTH) return draw(Lexer.lex(text, { gfm: true, breaks: true }), 0);
  } catch {
    // Nested deeply enough, it overflows the lexer's stack.
  }
  return <p class="verbatim">{text}</p>;
}

function draw(tokens: Token[], depth: number): ComponentChild[] {
  return tokens.map((token) =>
    depth > MAX_DEPTH ? token.raw : drawToken(token as MarkedToken, (inner) => draw(inner, depth + 1)),
  );
}

type Draw = (tokens: Token[]) => ComponentChild[];

function drawToken(token: MarkedToken, inner: Draw): ComponentChild {
  switch (token.type) {
    case "paragraph":
      return <p>{inner(token.tokens)}</p>;
    case "heading":
      return h(`h${Math.min(6, token.depth + 2)}`, null, inner(token.tokens));
    case "blockquote":
    case "strong":
    case "em":
    case "del":
      return h(token.type, null, inner(token.tokens));
    case "br":
    case "hr":
      return h(token.type, null);
    case "code":
      return <pre>{token.text}</pre>;
    case "codespan":
      return <code>{token.text}</code>;
    case "list": {
      const items = token.items.map((item) =>
        h("li", null, item.task && (item.checked ? "☑ " : "☐ "), inner(item.tokens)),
      );
      return token.ordered ? <ol start={Number(token.start)}>{items}</ol> : <ul>{items}</ul>;
    }
    case "table":
      return drawTable(token, inner);
    case "link":
      return drawLink(token, inner(token.tokens));
    // Fetching an image would tell its host that the message was read, and whatever else the address holds.
    case "image":
      return drawLink(token, `Image: ${token.text || token.href}`);
    case "text":
      return token.tokens ? inner(token.tokens) : token.text;
    case "escape":
      return token.text;
    case "space":
    case "def":
      return null;
    default:
      return <span class="verbatim">{token.raw}</span>;
  }
}

function drawLink({ href, raw }: Tokens.Link | Tokens.Image, label: ComponentChild): ComponentChild {
  if (!SAFE_LINK.test(href)) return raw;
  return (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer">
      {label}
    </a>
  );
}

function drawTable({ header, rows }: Tokens.Table, inner: Draw): VNode {
  const row = (cells: Tokens.TableCell[]): VNode => (
    <tr>
      {cells.map((cell) => h(cell.header ? "th" : "td", { style: { textAlign: cell.align } }, inner(cell.tokens)))}
    </tr>
  );
  return (
    <div class="sideways">
      <table>
        <thead>{row(header)}</thead>
        <tbody>{rows.map(row)}</tbody>
      </table>
    </div>
  );
}
