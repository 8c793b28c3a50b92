import markdownIt, { type Token } from "markdown-it";

/** A stretch of text, with the opening tags that are around it, outermost first. */
export interface StyledText {
  text: string;
  tags: string[];
}

const parser = markdownIt({ html: false });
const STYLES: Record<string, string> = {
  strong: "<b>",
  em: "<i>",
  s: "<s>",
  heading: "<b>",
  th: "<b>",
  blockquote: "<blockquote>",
};
/** A `tg:` link could mention a person, or open any part of the app. */
const WEB_LINK = /^https?:\/\//i;
const APP_LINK = /^tg:/i;
/** A longer address could fill a message's room for styles by itself. */
const LINK_LENGTH = 2000;

/** Markdown in the few styles that Telegram has. Lists and tables become plain lines. */
export function runsOf(markdown: string): StyledText[] {
  const runs: StyledText[] = [];
  /** "" stands for a style that is not shown. */
  const open: string[] = [];
  /** The next number of each open list, or null for one with bullets. */
  const lists: (number | null)[] = [];
  let gap = "";
  let startsItem = false;
  let link: string | null = null;

  const put = (text: string, code?: string): void => {
    if (!text) return;
    const styles = [...new Set(open)].filter(Boolean);
    // Code can be inside a quote, and nothing else. A link is worth more than its type face.
    const isCode = code && !styles.some((tag) => tag.startsWith("<a "));
    const tags = isCode ? [...styles.filter((tag) => tag === STYLES.blockquote), ...code.split(/(?=<)/)] : styles;
    const before = runs.at(-1)?.tags;
    if (gap && before)
      runs.push({ text: gap, tags: tags.filter((tag) => tag === STYLES.blockquote && before.includes(tag)) });
    runs.push({ text, tags });
    [gap, startsItem] = ["", false];
  };
  const spellOut = (address: string | null): void => {
    const isShown = !address || linkTag(address) || address.replace(/^mailto:/, "") === runs.at(-1)?.text;
    if (!isShown && !APP_LINK.test(address)) put(` (${address})`);
  };
  const endBlock = (breaks: string): void => {
    if (!startsItem && breaks.length > gap.length) gap = breaks;
  };

  const visit = (token: Token): void => {
    const { type, content, nesting, hidden } = token;
    const kind = type.replace(/_(open|close)$/, "");
    if (nesting === 1) open.push(tagOf(kind, token));
    if (type === "inline") token.children?.forEach(visit);
    else if (type === "text") put(content);
    else if (type === "softbreak" || type === "hardbreak") put("\n");
    else if (type === "code_inline") put(content, "<code>");
    else if (type === "link_open") link = token.attrGet("href");
    else if (type === "link_close") spellOut(link);
    else if (type === "image") {
      open.push(linkTag(token.attrGet("src")));
      put(content || (token.attrGet("src") ?? ""));
      open.pop();
      spellOut(token.attrGet("src"));
    } else if (type === "fence" || type === "code_block") {
      const language = /^[\w+#-]{1,30}(?!\S)/.exec(token.info.trim())?.[0];
      put(
        content.replace(/\n$/, ""),
        language && language !== "text" ? `<pre><code class="language-${language}">` : "<pre>",
      );
      endBlock("\n\n");
    } else if (type === "hr") {
      put("———");
      endBlock("\n\n");
    } else if (kind.endsWith("_list")) {
      if (nesting === 1) lists.push(kind === "ordered_list" ? Number(token.attrGet("start") ?? 1) : null);
      else lists.pop();
      endBlock(lists.length > 0 ? "\n" : "\n\n");
    } else if (type === "list_item_open") {
      const number = lists.at(-1) ?? null;
      if (number !== null) lists[lists.length - 1] = number + 1;
      gap ||= "\n";
      put(`${"   ".repeat(lists.length - 1)}${number === null ? "•" : `${number}.`} `);
      startsItem = true;
    } else if (type === "td_close" || type === "th_close") gap += " | ";
    else if (type === "tr_close") gap = "\n";
    else if (nesting === -1 && ["paragraph", "heading", "table"].includes(kind)) endBlock(hidden ? "\n" : "\n\n");
    if (nesting === -1) open.pop();
  };
  parser.parse(markdown, {}).forEach(visit);
  return runs;
}

function tagOf(kind: string, token: Token): string {
  return kind === "link" ? linkTag(token.attrGet("href")) : (STYLES[kind] ?? "");
}

function linkTag(address: string | null): string {
  return address && WEB_LINK.test(address) && address.length <= LINK_LENGTH ? `<a href="${escapeHtml(address)}">` : "";
}

/** "" for text that is no link. */
export function addressOf({ tags }: StyledText): string {
  const tag = tags.find((one) => one.startsWith("<a "));
  return tag ? tag.slice('<a href="'.length, -2).replaceAll("&amp;", "&") : "";
}

export function escapeHtml(text: string): string {
  return parser.utils.escapeHtml(text);
}
