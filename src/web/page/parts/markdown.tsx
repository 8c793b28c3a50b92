import markdownIt, { type Token } from "markdown-it";
import { type ComponentChild, h, type VNode } from "preact";
import { useMemo } from "preact/hooks";
import { printable } from "../../../core/text.ts";

const MAX_DEPTH = 40;

const parser = markdownIt({ html: false, linkify: true });
parser.validateLink = (address: string): boolean => /^(https?:\/\/|mailto:)/i.test(address);
// Otherwise file names such as plan.md would be taken for hosts.
parser.linkify.set({ fuzzyLink: false });

/** Builds elements from the parser's tokens. No HTML is ever parsed, so none in the text can take effect. */
export function Markdown({ text }: { text: string }): VNode {
  return useMemo(() => <div class="markdown">{draw(parser.parse(printable(text), {}))}</div>, [text]);
}

/** The tokens are flat: one opens an element, and a later one closes it. */
function draw(tokens: Token[]): ComponentChild[] {
  const outer: [opener: Token, siblings: ComponentChild[]][] = [];
  let children: ComponentChild[] = [];
  for (const token of tokens) {
    if (token.nesting === 1) {
      outer.push([token, children]);
      children = [];
    } else if (token.nesting === 0) {
      children.push(drawLeaf(token));
    } else {
      const [opener, siblings] = outer.pop() ?? [token, []];
      // Too deep a tree would overflow the stack when it is drawn.
      if (opener.hidden || outer.length > MAX_DEPTH) siblings.push(...children);
      else siblings.push(drawElement(opener, children));
      children = siblings;
    }
  }
  return children;
}

function drawElement(token: Token, children: ComponentChild[]): ComponentChild {
  switch (token.type) {
    case "heading_open":
      return h(`h${Math.min(6, Number(token.tag[1]) + 2)}`, null, children);
    case "link_open":
      return drawLink(token.attrGet("href"), children);
    case "table_open":
      return <div class="sideways">{h("table", null, children)}</div>;
    case "ordered_list_open":
      return <ol start={Number(token.attrGet("start") ?? 1)}>{children}</ol>;
    default:
      return h(token.tag, { style: { textAlign: token.attrGet("style")?.replace("text-align:", "") } }, children);
  }
}

function drawLeaf(token: Token): ComponentChild {
  switch (token.type) {
    case "inline":
      return draw(token.children ?? []);
    case "softbreak":
    case "hardbreak":
    case "hr":
      return h(token.tag, null);
    case "fence":
    case "code_block":
      return <pre>{token.content}</pre>;
    case "code_inline":
      return <code>{token.content}</code>;
    // Fetching an image would tell its host that the message was read, and whatever else the address holds.
    case "image":
      return drawLink(token.attrGet("src"), `Image: ${token.content || token.attrGet("src")}`);
    default:
      return token.content;
  }
}

function drawLink(address: string | null, label: ComponentChild): ComponentChild {
  if (!address) return label;
  return (
    <a href={address} title={address} target="_blank" rel="noopener noreferrer">
      {label}
    </a>
  );
}
