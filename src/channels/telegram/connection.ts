import { setTimeout as delay } from "node:timers/promises";
import type { CallbackQuery, Update } from "grammy/types";
import { type Api, InputFile } from "grammy/web";
import { SECOND_MS } from "../../core/time/duration.ts";
import type { ChannelAccess } from "../channel.ts";
import type { Button, Incoming, OutgoingFile, Pulled, SendPart, TwoWayConnection } from "../connection.ts";
import { ifRefused } from "../failure.ts";
import { requestTimeout } from "../http.ts";
import type { SyncFields } from "../target.ts";
import { titleOf } from "../text.ts";
import { Bot, ChatMoved, secretsOf } from "./bot.ts";
import { type HtmlPart, htmlParts } from "./html.ts";
import { contentOf, editOf, senderOf, topicOf } from "./incoming.ts";
import type { TelegramTarget } from "./target.ts";
import { cursorAfter, gapNotice, getUpdates, offsetIn, PAGE_SIZE } from "./updates.ts";

const MAX_FILE_BYTES = 50 * 1024 * 1024;
const MAX_PHOTO_BYTES = 10 * 1024 * 1024;
const WAIT_SECONDS = 50;
/** A failure shows in status until a poll has ended well, so the first, and one after a failure, is short. */
const TRIAL_SECONDS = 2;
/** "Typing" lasts five seconds. */
const TYPING_MS = 4500;
/** The pictures of an album come as separate posts, within about this long. */
const ALBUM_MS = 1000;

type Topic = { message_thread_id?: number };

export function connect(target: TelegramTarget, { name: chamber, env }: ChannelAccess): TwoWayConnection {
  // Made on use, so that a missing token is this channel's failure and not the chamber's.
  const bot = (): Bot => Bot.of(target, env);
  // Where a group has moved to is learnt from Telegram each time. An agent could change a note of it in the chamber.
  let chatId = target.chat_id;
  let waitSeconds = TRIAL_SECONDS;

  async function inChat(
    use: (api: Api, chatId: number) => Promise<unknown>,
    signal: AbortSignal,
    timeoutMs?: number,
  ): Promise<void> {
    const attempt = (): Promise<unknown> => bot().ask((api) => use(api, chatId), signal, timeoutMs);
    await attempt().catch((error: unknown) => {
      if (!(error instanceof ChatMoved)) throw error;
      chatId = error.chatId;
      return attempt();
    });
  }

  const showTyping = (signal: AbortSignal): Promise<void> =>
    inChat((api, id) => api.sendChatAction(id, "typing"), signal);

  function textPart({ html, plain }: HtmlPart, buttons: Button[], topic: Topic): SendPart {
    // A preview would have Telegram fetch whatever address the agent wrote.
    const common = { ...topic, link_preview_options: { is_disabled: true } };
    const inline_keyboard = buttons.map(({ label, token }) => [{ text: label, callback_data: token }]);
    const last = { ...common, ...(buttons.length > 0 && { reply_markup: { inline_keyboard } }) };
    return (signal) =>
      inChat((api, id) => api.sendMessage(id, html, { ...last, parse_mode: "HTML" }), signal).catch(
        ifRefused(async () => {
          for (const [index, text] of plain.entries())
            await inChat((api, id) => api.sendMessage(id, text, index === plain.length - 1 ? last : common), signal);
        }),
      );
  }

  function filePart({ name, size, read }: OutgoingFile, topic: Topic): SendPart {
    return async (signal) => {
      const bytes = await read();
      const send = (method: "sendPhoto" | "sendDocument"): Promise<void> =>
        inChat(
          (api, id) => api[method](id, new InputFile(bytes, name.replace(/[\p{Cc}\s";]/gu, "_")), topic),
          signal,
          requestTimeout(size),
        );
      const isPhoto = /\.(png|jpe?g|webp)$/i.test(name) && size <= MAX_PHOTO_BYTES;
      // Telegram refuses as a picture one that is too long or too wide.
      await (isPhoto ? send("sendPhoto").catch(ifRefused(() => send("sendDocument"))) : send("sendDocument"));
    };
  }

  async function poll(cursor: SyncFields, seconds: number, signal: AbortSignal): Promise<Pulled> {
    const askedAt = Date.now();
    const offset = offsetIn(cursor, askedAt);
    let updates = await getUpdates(bot(), offset, seconds, signal);
    if (updates.at(-1)?.message?.media_group_id) {
      await delay(ALBUM_MS, null, { signal });
      updates = await getUpdates(bot(), offset, 0, signal);
    }
    const chats = updates.flatMap((update) => (update.message ?? update.callback_query?.message)?.chat ?? []);
    // Only a write tells where a group has moved to.
    if (isBasicGroup(chatId) && chats.some(({ type }) => type === "supergroup")) await showTyping(signal);
    return {
      posts: updates.flatMap((update) => incoming(update) ?? []),
      cursor: cursorAfter(updates, Date.now()),
      hasMore: updates.length === PAGE_SIZE,
      notice: gapNotice(cursor, askedAt),
    };
  }

  function incoming({ message: posted, edited_message: edited, callback_query: query }: Update): Incoming | null {
    const message = posted ?? edited;
    const place = (message ?? query?.message)?.chat.id;
    if (place === undefined) return null;
    const elsewhere = place === chatId || place === target.chat_id ? null : place;
    const content = posted
      ? contentOf(target, bot(), posted)
      : edited
        ? editOf(edited)
        : query && pressOf(query, place);
    return content ? { ...content, ...senderOf(target, (message ?? query)?.from, elsewhere) } : null;
  }

  function pressOf({ id, data = "", message }: CallbackQuery, place: number): Omit<Incoming, "from" | "stranger"> {
    const answer = async (
      { text, isSpent }: { text: string; isSpent: boolean },
      signal: AbortSignal,
    ): Promise<void> => {
      await Promise.all([
        bot().ask((api) => api.answerCallbackQuery(id, { text }), signal),
        isSpent && message && bot().ask((api) => api.editMessageReplyMarkup(place, message.message_id), signal),
      ]);
    };
    // A press has no time of its own.
    return { id, at: 0, subject: "", body: "", fields: topicOf(message ?? {}), press: { token: data, answer } };
  }

  return {
    target,
    gapMs: (target.chat_id < 0 ? 3 : 1) * SECOND_MS,
    takesFiles: { maxBytes: MAX_FILE_BYTES },
    secrets: () => secretsOf(env),

    pack(post) {
      const { body, buttons = [], files = [] } = post;
      const topic = { message_thread_id: Number(post.answers?.telegram_topic) || undefined };
      const parts = htmlParts(titleOf(chamber, post), body);
      return [
        ...parts.map((part, index) => textPart(part, index === parts.length - 1 ? buttons : [], topic)),
        ...files.map((file) => filePart(file, topic)),
      ];
    },

    pull: (cursor, _sinceAt, signal) => poll(cursor, 0, signal),

    async listen(cursor, _sinceAt, signal) {
      const seconds = waitSeconds;
      waitSeconds = TRIAL_SECONDS;
      const pulled = await poll(cursor, seconds, signal);
      waitSeconds = WAIT_SECONDS;
      return pulled;
    },

    async showWork(isWorking, _cursor, signal) {
      if (isWorking) await showTyping(signal);
      return isWorking ? TYPING_MS : null;
    },
  };
}

/** The ids of supergroups lie below this. */
function isBasicGroup(chatId: number): boolean {
  return chatId < 0 && chatId > -1e12;
}
