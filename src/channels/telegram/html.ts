import { CUT_SHORT, splitText } from "../split.ts";
import { defuse } from "../text.ts";
import { addressOf, escapeHtml, runsOf, type StyledText } from "./markdown.ts";

/** Of the text that is left once the tags are read. */
const MESSAGE_LENGTH = 4096;
/** Telegram ignores the styles after the 100th, and adds some of its own, as for a bare address. */
const MAX_ENTITIES = 80;
/** It refuses a message whose styles take over about 9,500 bytes. */
const MAX_ADDRESS_BYTES = 6000;
/** Telegram has no such mention, but bots that many groups have answer to these. */
const MASS_MENTION = /@(?=(?:all|everyone|here|channel|admins?)\b)/gi;

export interface HtmlPart {
  html: string;
  /** The same with no styles, and with the addresses of its links written out, which may take several messages. */
  plain: string[];
}

/** The text is cut and then given its tags, so each part is whole HTML, and a style goes on in the next. */
export function htmlParts(title: string, markdown: string): HtmlPart[] {
  const runs = [{ text: title, tags: ["<b>"] }, { text: "\n\n", tags: [] }, ...runsOf(markdown)].map(
    (run: StyledText) =>
      run.tags.some((tag) => /^<(pre|code)/.test(tag)) ? run : { ...run, text: defuse(run.text, MASS_MENTION) },
  );
  const whole = runs.map(({ text }) => text).join("");
  let end = 0;
  return splitText(whole, (start) => roomAt(runs, start)).map((text) => {
    const ending = text.endsWith(CUT_SHORT) ? CUT_SHORT : "";
    const own = text.slice(0, text.length - ending.length);
    // Only a blank part is ever left out.
    const start = whole.indexOf(own, end);
    end = start + own.length;
    const part = between(runs, start, end);
    return { html: toHtml(part) + escapeHtml(ending), plain: splitText(toPlain(part) + ending, MESSAGE_LENGTH) };
  });
}

/** A message ends before a link that Telegram would have no room for. Any other style may be lost, as no words go with it. */
function roomAt(runs: StyledText[], start: number): number {
  let [length, entities, bytes] = [0, 0, 0];
  for (const run of between(runs, start, start + MESSAGE_LENGTH)) {
    entities += run.tags.length;
    bytes += Buffer.byteLength(addressOf(run));
    if (length > 0 && addressOf(run) && (entities > MAX_ENTITIES || bytes > MAX_ADDRESS_BYTES)) return length;
    length += run.text.length;
  }
  return MESSAGE_LENGTH;
}

function toPlain(runs: StyledText[]): string {
  const shown = runs.map((run, index) => {
    const [address, next] = [addressOf(run), runs[index + 1]];
    const endsLink = address && address !== run.text && (!next || addressOf(next) !== address);
    return endsLink ? `${run.text} (${address})` : run.text;
  });
  return shown.join("");
}

function between(runs: StyledText[], start: number, end: number): StyledText[] {
  const found: StyledText[] = [];
  let at = 0;
  for (const { text, tags } of runs) {
    if (at >= end) break;
    if (at + text.length > start) found.push({ text: text.slice(Math.max(0, start - at), end - at), tags });
    at += text.length;
  }
  return found;
}

function toHtml(runs: StyledText[]): string {
  let html = "";
  let open: string[] = [];
  for (const { text, tags } of [...runs, { text: "", tags: [] }]) {
    const differs = open.findIndex((tag, index) => tag !== tags[index]);
    const kept = differs === -1 ? open.length : differs;
    const closed = open
      .slice(kept)
      .reverse()
      .map((tag) => tag.replace(/^<(\w+).*/s, "</$1>"));
    html += closed.join("") + tags.slice(kept).join("") + escapeHtml(text);
    open = tags;
  }
  return html;
}
