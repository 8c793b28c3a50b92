import type { Checklist, Message, RichBlock, RichText } from "grammy/types";
import { fenced } from "../../core/text.ts";
import { paragraphs, quoted, tableOf } from "../text.ts";

/** What every post may have, besides its content. */
const ABOUT =
  /^(message_|from$|sender_|date$|chat$|is_|has_|forward_|reply_|external_reply$|quote$|via_bot$|edit_date$|effect_id$|author_|link_preview_|media_group_id$|paid_star_count$|show_caption_|direct_messages_topic$|business_)/;
/** Telegram's own news of the chat, such as that a member has joined. */
const NEWS =
  /^((new|left|delete)_chat_|migrate_|pinned_|(general_)?forum_topic_|video_chat_|chat_(owner|background)_|community_|message_auto_delete_|boost_|write_access_|proximity_|connected_)|_(created|changed)$/;
/** These may come with a caption, which is then only a part of the post. */
const UNREADABLE = ["paid_media", "story", "game", "invoice"] as const;

export interface Sent {
  file_id: string;
  file_size?: number;
  file_name?: string;
}

export interface Content {
  text: string;
  files: [name: string, Sent][];
  /** The kinds of what could not be read. */
  unread: string[];
}

type Media = Partial<Pick<Message, "photo" | "document" | "video" | "audio" | "voice" | "video_note">>;

/** All that a post holds, with its text as Markdown. Null for what no person wrote. */
export function readContent(message: Message): Content | null {
  const found: Content = { text: "", files: filesOf(message), unread: UNREADABLE.filter((kind) => kind in message) };
  found.text = paragraphs([textOf(message), blocksText(message.rich_message?.blocks, found)]);
  if (found.text || found.files.length > 0 || found.unread.length > 0) return found;
  const keys = Object.keys(message);
  if (keys.some((key) => NEWS.test(key))) return null;
  return { ...found, unread: [keys.find((key) => !ABOUT.test(key)) ?? "it came with no text"] };
}

function textOf(message: Message): string {
  const { text = message.caption, entities = message.caption_entities ?? [] } = message;
  const { venue, location, contact, sticker, poll, dice, checklist, checklist_tasks_added: added } = message;
  const [first] = entities.filter(({ type, offset }) => type.endsWith("blockquote") && offset === 0);
  return paragraphs([
    // A post that opens with a quotation is no command.
    text && first ? quoted(text.slice(0, first.length)) + text.slice(first.length) : text,
    ...entities.map((entity) => entity.type === "text_link" && `Link: ${entity.url}`),
    venue && `Place: ${venue.title}, ${venue.address}`,
    location && `Location: ${location.latitude}, ${location.longitude}`,
    contact && `Contact: ${contact.first_name}, ${contact.phone_number}`,
    sticker && (sticker.emoji ?? "A sticker."),
    poll && `Poll: ${poll.question} (${poll.options.map((option) => option.text).join(", ")})`,
    dice && `${dice.emoji} ${dice.value}`,
    checklist && checklistText("Checklist", checklist),
    added &&
      checklistText("Added to the checklist", { title: added.checklist_message?.checklist?.title ?? "", ...added }),
  ]);
}

function checklistText(heading: string, { title, tasks }: Checklist): string {
  const lines = tasks.flatMap(({ text, text_entities = [], completion_date, completed_by_user }) => [
    `- [${completion_date || completed_by_user ? "x" : " "}] ${text}`,
    ...text_entities.flatMap((entity) => (entity.type === "text_link" ? `  Link: ${entity.url}` : [])),
  ]);
  return paragraphs([`${heading}: ${title}`, lines.join("\n")]);
}

function blocksText(blocks: RichBlock[] | undefined, found: Content): string {
  return paragraphs(
    (blocks ?? []).flatMap((block) => {
      const caption = "caption" in block ? block.caption : undefined;
      return [blockText(block, found), inline(caption as RichText), "credit" in block && inline(block.credit)];
    }),
  );
}

function blockText(block: RichBlock, found: Content): string {
  switch (block.type) {
    case "anchor":
      return "";
    case "divider":
      return "---";
    case "heading":
      return `${"#".repeat(block.size)} ${inline(block.text)}`;
    case "pre":
      return fenced(inline(block.text), block.language);
    case "mathematical_expression":
      return block.expression;
    case "list":
      return block.items
        .map(({ label, blocks, has_checkbox, is_checked }) => {
          const box = has_checkbox ? `[${is_checked ? "x" : " "}] ` : "";
          return `${/\w/.test(label) ? label : "-"} ${box}${blocksText(blocks, found).replaceAll("\n", "\n  ")}`;
        })
        .join("\n");
    case "blockquote":
      return quoted(blocksText(block.blocks, found));
    case "expandable_blockquote":
    case "pullquote":
      return quoted(inline(block.text));
    case "table":
      return tableOf(block.cells.map((row) => row.map(({ text }) => inline(text))));
    case "details":
      return paragraphs([inline(block.summary), blocksText(block.blocks, found)]);
    case "map":
      return `Location: ${block.location.latitude}, ${block.location.longitude}`;
    case "buttons":
      return block.buttons.map((button) => inline(button as RichText)).join(", ");
  }
  if ("text" in block) return inline(block.text);
  if ("blocks" in block) return blocksText(block.blocks, found);
  const files = filesOf(
    block.type === "voice_note"
      ? { voice: block.voice_note }
      : block.type === "animation"
        ? { video: block.animation }
        : block,
  );
  found.files.push(...files);
  if (files.length === 0) found.unread.push(block.type);
  return "";
}

/** Styles are left out, and addresses kept. */
function inline(rich: RichText | undefined): string {
  if (!rich || typeof rich === "string") return rich ?? "";
  if (Array.isArray(rich)) return rich.map(inline).join("");
  if (rich.type === "custom_emoji") return rich.alternative_text;
  if (rich.type === "mathematical_expression") return rich.expression;
  if (rich.type === "button") return inline(rich.button as RichText);
  const text = "text" in rich ? inline(rich.text) : "";
  if ("url" in rich && rich.url !== text) return `[${text}](${rich.url})`;
  return rich.type === "strikethrough" ? `~~${text}~~` : text;
}

/** An animation is also given as a document. A picture comes in several sizes, the largest last. */
function filesOf({ photo, document, video, audio, voice, video_note }: Media): Content["files"] {
  const kinds = {
    "photo.jpg": photo?.at(-1),
    file: document,
    "video.mp4": video ?? video_note,
    "audio.mp3": audio,
    "voice.ogg": voice,
  };
  return Object.entries(kinds).flatMap(([name, sent]): Content["files"] => (sent ? [[name, sent]] : []));
}
