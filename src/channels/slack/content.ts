import * as v from "valibot";
import { oneLine } from "../../core/text.ts";
import { paragraphs, quoted, tableOf } from "../text.ts";
import { FileSchema, type SlackFile } from "./files.ts";

const ENTITIES: Record<string, string> = { "&amp;": "&", "&lt;": "<", "&gt;": ">" };

const words = v.fallback(v.string(), "");
const anything = v.fallback(v.array(v.unknown()), () => []);
const content = { text: words, blocks: anything, files: v.fallback(v.array(FileSchema), () => []) };

/** A forward, a pasted table or the preview of a link. */
const Attachment = v.object({
  ...content,
  is_share: v.optional(v.unknown()),
  is_msg_unfurl: v.optional(v.unknown()),
  from_url: words,
  original_url: words,
  author_name: words,
  pretext: words,
  title: words,
  fallback: words,
  message_blocks: v.fallback(v.array(v.object({ message: v.object({ blocks: anything }) })), () => []),
});

/** No shape of these fails the message, since that would fail the whole page of history that it is on. */
export const CONTENT_ENTRIES = { ...content, attachments: anything };

export interface Content {
  body: string;
  files: SlackFile[];
  /** The kinds of what could not be read. */
  unread: string[];
}

type Source = v.InferOutput<v.ObjectSchema<typeof CONTENT_ENTRIES, undefined>>;

/** All that a message holds, as Markdown. The sender's own words come first, so nobody else's are taken for a command. */
export function contentOf({ text = "", blocks = [], files = [], attachments = [] }: Partial<Source>): Content {
  const found: Content = { body: "", files: [...files], unread: [] };
  const own = textOf(text, blocks, found);
  const body = paragraphs([own, ...attachments.map((attachment) => attachedText(attachment, found))]);
  return { ...found, body };
}

function attachedText(raw: unknown, found: Content): string {
  const attachment = v.parse(Attachment, v.is(v.looseObject({}), raw) ? raw : {});
  const { author_name, from_url, original_url, message_blocks, fallback, files } = attachment;
  const isForward = Boolean(attachment.is_share || attachment.is_msg_unfurl);
  // The link itself is in the text.
  if (!isForward && (from_url || original_url)) return "";
  found.files.push(...files);
  const blocks = [...attachment.blocks, ...message_blocks.flatMap(({ message }) => message.blocks)];
  const written = paragraphs([attachment.pretext, attachment.title, attachment.text]);
  const text = textOf(written, blocks, found) || asMarkdown(fallback.replace("[no preview available]", ""));
  if (!text && files.length === 0) found.unread.push(isForward ? "a forward" : "an attachment");
  if (isForward)
    return paragraphs([`Forwarded${author_name && ` from ${oneLine(author_name)}`}:`, text && quoted(text)]);
  return text.startsWith("|") || !text ? text : quoted(text);
}

/** Slack's `text` repeats what was typed into the blocks, but for tables. */
function textOf(text: string, blocks: unknown[], found: Content): string {
  const typed = asMarkdown(text).trim();
  const more = blocks.map((block) => {
    const { type, rows } = fieldsOf(block);
    if (Array.isArray(rows)) return tableOf(rows.map((row) => [row].flat().map(wordsIn)));
    if (type === "divider" || (typed && type === "rich_text")) return "";
    const read = wordsIn(block).trim();
    if (!read) found.unread.push(`a block of type ${String(type)}`);
    return typed.includes(read) ? "" : read;
  });
  return paragraphs([typed, ...more]);
}

/** The text of a block, or of any part of one. */
function wordsIn(part: unknown): string {
  if (typeof part === "string" || typeof part === "number") return String(part);
  if (Array.isArray(part)) return part.map(wordsIn).join("");
  const { type, text, elements, fields, value, url, name, user_id, channel_id, range } = fieldsOf(part);
  const lines = [text, fields, elements].flat().filter(Boolean);
  if (type === "link") return text && text !== url ? `[${wordsIn(text)}](${wordsIn(url)})` : wordsIn(url);
  if (type === "mrkdwn") return asMarkdown(wordsIn(text));
  if (type === "emoji") return `:${wordsIn(name)}:`;
  if (type === "user" || type === "broadcast") return `@${wordsIn(user_id ?? range)}`;
  if (type === "channel") return `#${wordsIn(channel_id)}`;
  if (type === "rich_text_quote") return quoted(wordsIn(elements));
  if (type === "rich_text_section" || type === "rich_text_preformatted") return wordsIn(elements);
  return lines.length > 0 ? lines.map(wordsIn).join("\n") : value === undefined ? "" : wordsIn(value);
}

function fieldsOf(part: unknown): Record<string, unknown> {
  return typeof part === "object" ? { ...part } : {};
}

/** Slack writes links and mentions in angle brackets, and escapes those that were typed. */
function asMarkdown(text: string): string {
  return text
    .replace(/<([^<>|]+)(?:\|([^<>]*))?>/g, (_, target: string, label?: string) => {
      if (target.startsWith("#")) return label ? `#${label}` : target;
      if (/^[@!]/.test(target)) return `@${(label || target).replace(/^[@!]/, "")}`;
      // What was typed as example.com comes as a link with that label.
      return !label
        ? target
        : target.replace(/^\w+:(\/\/)?/, "") === label || target === label
          ? label
          : `[${label}](${target})`;
    })
    .replace(/&(?:amp|lt|gt);/g, (entity) => ENTITIES[entity] ?? entity);
}
