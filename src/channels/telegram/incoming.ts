import type { Message, User } from "grammy/types";
import { clip, oneLine } from "../../core/text.ts";
import { SECOND_MS } from "../../core/time/duration.ts";
import { EVERYONE } from "../channel.ts";
import type { Incoming } from "../connection.ts";
import { EDIT_UNREAD, unreadable } from "../text.ts";
import type { Bot } from "./bot.ts";
import { type Content, readContent } from "./content.ts";
import type { TelegramTarget } from "./target.ts";

const QUOTE_LENGTH = 300;

/** Who sent it, and whether they are let in. */
export function senderOf(
  { allow }: TelegramTarget,
  user: User | undefined,
  elsewhere: number | null,
): Pick<Incoming, "from" | "stranger"> {
  const from = user?.username ? `@${user.username}` : `telegram:${user?.id ?? "unknown"}`;
  const isAllowed = allow?.some((name) => name === EVERYONE || name === String(user?.id));
  const place = elsewhere === null ? "" : ` in chat ${elsewhere}`;
  return { from, stranger: isAllowed && elsewhere === null ? null : `${from} (id ${user?.id})${place}` };
}

type Unsigned = Omit<Incoming, "from" | "stranger">;

/** Null for what is not for the agent, such as news of a member who has joined. */
export function contentOf({ bot_username }: TelegramTarget, bot: Bot, message: Message): Unsigned | null {
  const { message_id, date, forward_origin, reply_to_message: answered } = message;
  const content = readOrName(message);
  if (!content) return null;
  const { text, unread } = content;
  const files = content.files.map(([name, { file_id, file_size, file_name }]) => ({
    name: file_name ?? name,
    fetch: (signal: AbortSignal) => bot.download(file_id, file_size, signal),
  }));
  const addressee = /^\/\w+@(\w+)/.exec(text)?.[1];
  const isOwnWords = !forward_origin && !message.via_bot;
  if (isOwnWords && addressee && addressee.toLowerCase() !== bot_username.toLowerCase()) return null;
  const quoted = message.quote?.text ?? (answered && readOrName(answered)?.text);
  const isEmpty = !text && files.length === 0;
  return {
    id: String(message_id),
    at: date * SECOND_MS,
    subject: "Telegram",
    // Another's words are no command. The app sends /start by itself, when a chat is opened.
    body: isOwnWords || isEmpty ? text.replace(/^\/start(@\w+)?( \S+)?$/, "/help") : `Forwarded:\n\n${text}`,
    fields: {
      telegram_message_id: String(message_id),
      ...topicOf(message),
      ...(quoted && { quoting: clip(oneLine(quoted), QUOTE_LENGTH) }),
    },
    files,
    ...(unread.length > 0 && { unread: unreadable(unread.join(", ").replaceAll("_", " ")) }),
  };
}

/** Null for a change that is not to its words, as when a live location moves. */
export function editOf(message: Message): Unsigned | null {
  const { message_id, edit_date, text, caption, rich_message } = message;
  if (!edit_date || !(text ?? caption ?? rich_message)) return null;
  const id = `${message_id}-edit`;
  return { id, at: edit_date * SECOND_MS, subject: "", body: "", fields: topicOf(message), unread: EDIT_UNREAD };
}

/** Telegram also gives an id in the general topic and in a chain of replies, and refuses to be sent those. */
export function topicOf(
  message: Partial<Pick<Message, "message_id" | "message_thread_id" | "is_topic_message">>,
): Incoming["fields"] {
  return message.is_topic_message ? { telegram_topic: String(message.message_thread_id) } : {};
}

/** A post of a shape that Telegram doesn't document would otherwise fail every poll until it expires. */
function readOrName(message: Message): Content | null {
  try {
    return readContent(message);
  } catch {
    return { text: "", files: [], unread: ["its form is unknown"] };
  }
}
