import markdownIt, { type Token } from "markdown-it";
import { type ComponentChild, h, type VNode } from "preact";
import { useContext, useMemo } from "preact/hooks";
import { printable } from "../../../core/text.ts";
import { TextFinder } from "../../../core/text-finder.ts";
import { writtenNumber } from "../../../protocol/views.ts";
import { withControlNames } from "../commands.ts";
import { IS_ALL } from "../data/api.ts";
import { sessionLink, useNow } from "../data/browser.ts";
import { ChamberContext } from "../data/live.ts";
import { dayAndTime, relativeTime, timeInSentence, WRITTEN_TIME } from "../format.ts";

const SPECIAL = new RegExp(`\`([^\`\\n]+)\`|\\b[Ss]ession (\\d+)\\b|${WRITTEN_TIME.source}`, "g");

/** One of cryo's own sentences: its commands are set as code, its sessions are links, and its times are kept current. */
export function Sentence({ text, hasLinks = true }: { text: string; hasLinks?: boolean }): VNode {
  const safe = printable(withControlNames(text, IS_ALL));
  const page = useContext(ChamberContext)?.page ?? "";
  const parts: ComponentChild[] = [];
  let position = 0;
  for (const { 0: whole, 1: code, 2: session, 3: time = "", 4: relative, index } of safe.matchAll(SPECIAL)) {
    if (!code && !(session && hasLinks) && Number.isNaN(Date.parse(time))) continue;
    parts.push(safe.slice(position, index));
    if (code) parts.push(<code>{code}</code>);
    else if (session) parts.push(<a href={page + sessionLink(Number(session))}>{whole}</a>);
    else parts.push(timeInSentence(time));
    if (relative) parts.push(" (", <Relative time={time} />, ")");
    position = index + whole.length;
  }
  return <>{[...parts, safe.slice(position)]}</>;
}

/** Text as it is, with each place that holds `find` marked. */
export function Marked({ text, find }: { text: string; find: string }): VNode {
  const safe = printable(text);
  const pieces = useMemo(() => (find ? new TextFinder(find).split(safe) : [safe]), [safe, find]);
  return <>{pieces.map((piece, index) => (index % 2 === 1 ? <mark key={index}>{piece}</mark> : piece))}</>;
}

/** `whenPast` stands in for a time that was meant to lie ahead. */
export function Relative({ time, whenPast }: { time: string; whenPast?: string }): VNode {
  const now = useNow(Math.abs(Date.parse(time) - Date.now()) < 120_000 ? 1000 : 15_000);
  return (
    <time dateTime={time} title={dayAndTime(time)}>
      {whenPast && Date.parse(time) < now + 1000 ? whenPast : relativeTime(time, now)}
    </time>
  );
}

const TONES: Record<string, string[]> = {
  good: ["ok", "done", "complete", "passed", "added"],
  busy: ["running", "approved", "working"],
  calm: ["hibernating", "changed"],
  warn: ["needs_you", "pending", "revising", "waiting", "paused", "held", "backoff", "interrupted"],
  bad: ["failed", "timeout", "tripped", "stopped", "removed"],
};

/** The class that colours a phase, an outcome or a status. */
export function toneOf(state: string): string {
  return `tone-${Object.keys(TONES).find((tone) => TONES[tone]?.includes(state)) ?? "plain"}`;
}

export function Badge({ state, label = state }: { state: string; label?: string }): VNode {
  return <span class={`badge ${toneOf(state)}`}>{label}</span>;
}

const MAX_DEPTH = 40;
/** Each of these runs in the direction of its own first letter. What is inside another goes with that one. */
const BLOCKS = ["p", "ul", "ol", "blockquote", "table", "h1", "h2", "h3", "h4", "h5", "h6"];

const parser = createParser();
/** cryo's notices quote errors and paths, which these rules would take characters out of. */
const noticeParser = createParser().disable(["emphasis", "strikethrough", "escape", "entity", "lheading", "reference"]);

function createParser(): ReturnType<typeof markdownIt> {
  const created = markdownIt({ html: false, linkify: true });
  created.validateLink = (address: string): boolean => /^(https?:\/\/|mailto:)/i.test(address);
  // Otherwise file names such as plan.md would be taken for hosts.
  created.linkify.set({ fuzzyLink: false });
  return created;
}

interface Manner {
  isNotice: boolean;
  /** The text to mark. */
  find: string;
}

/** Builds elements from the parser's tokens. No HTML is ever parsed, so none in the text can take effect. */
export function Markdown({ text, isNotice = false, find = "" }: { text: string } & Partial<Manner>): VNode {
  return useMemo(() => {
    const tokens = (isNotice ? noticeParser : parser).parse(printable(text), {});
    return <div class="markdown">{draw(tokens, { isNotice, find })}</div>;
  }, [text, isNotice, find]);
}

/** The words alone, for a place that has room for one line. */
export function withoutMarks(text: string): string {
  return parser
    .parse(printable(text), {})
    .map(
      ({ children, content }) =>
        children?.map((child) => (child.tag === "br" ? " " : child.content)).join("") ?? content,
    )
    .filter(Boolean)
    .join(" ");
}

/** The tokens are flat: one opens an element, and a later one closes it. */
function draw(tokens: Token[], manner: Manner): ComponentChild[] {
  const outer: [opener: Token, siblings: ComponentChild[]][] = [];
  let children: ComponentChild[] = [];
  for (const token of tokens) {
    if (token.nesting === 1) {
      outer.push([token, children]);
      children = [];
    } else if (token.nesting === 0) {
      children.push(drawLeaf(token, manner));
    } else {
      const [opener, siblings] = outer.pop() ?? [token, []];
      // Too deep a tree would overflow the stack when it is drawn.
      if (opener.hidden || outer.length > MAX_DEPTH) siblings.push(...children);
      else siblings.push(drawElement(opener, children, outer.at(-1)?.[0]));
      children = siblings;
    }
  }
  return children;
}

function drawElement(token: Token, children: ComponentChild[], parent: Token | undefined): ComponentChild {
  const dir = !parent && BLOCKS.includes(token.tag) ? "auto" : undefined;
  switch (token.type) {
    case "heading_open":
      return h(`h${Math.min(6, Number(token.tag[1]) + 2)}`, { dir }, children);
    case "link_open":
      return drawLink(token.attrGet("href"), children);
    case "table_open":
      return (
        <div class="sideways" dir={dir}>
          {h("table", null, children)}
        </div>
      );
    case "ordered_list_open": {
      const start = Number(token.attrGet("start") ?? 1);
      const numbers = children.map((item) => (item as VNode<{ value?: number }> | null)?.props?.value ?? 0);
      // The numbers hang in the padding, which would cut off a long one.
      const digits = `${numbers.reduce((most, number) => Math.max(most, number), start) + children.length}`.length;
      return (
        <ol dir={dir} start={start} style={{ paddingInlineStart: `${digits + 2}ch` }}>
          {children}
        </ol>
      );
    }
    case "list_item_open":
      return <li value={parent && writtenNumber(parent, token)}>{children}</li>;
    default:
      return h(token.tag, { dir, style: { textAlign: token.attrGet("style")?.replace("text-align:", "") } }, children);
  }
}

function drawLeaf(token: Token, manner: Manner): ComponentChild {
  const { isNotice, find } = manner;
  const isFound = find !== "" && new TextFinder(find).excerpt(token.content) !== null;
  const words = isFound ? <Marked text={token.content} find={find} /> : token.content;
  switch (token.type) {
    case "inline":
      return draw(token.children ?? [], manner);
    case "softbreak":
    case "hardbreak":
    case "hr":
      return h(token.tag, null);
    case "fence":
    case "code_block":
      return <pre>{words}</pre>;
    case "code_inline":
      return <code>{words}</code>;
    // Fetching an image would tell its host that the message was read, and whatever else the address holds.
    case "image":
      return drawLink(token.attrGet("src"), `Image: ${token.content || token.attrGet("src")}`);
    default:
      return isNotice && !isFound ? <Sentence text={token.content} /> : words;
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
