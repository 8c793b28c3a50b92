import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { until } from "../../support/until.ts";

export const TOKEN = "7001:AAsecret-of_the-bot0123456789";
export const OWNER = { id: 42, is_bot: false, first_name: "Owner", username: "owner" };
export const STRANGER = { id: 66, is_bot: false, first_name: "Owner" };
const BOT = { id: 7001, is_bot: true, first_name: "Garden", username: "garden_bot", can_read_all_group_messages: true };
const ENTITIES = { lt: "<", gt: ">", amp: "&", quot: '"' };

export function refuse(code, description, parameters) {
  return { ok: false, error_code: code, description, parameters };
}

/** The text that Telegram shows for its HTML. Throws for markup that the Bot API doesn't allow. */
export function shownText(html) {
  const open = [];
  const text = html.replace(
    /<(\/?)(\w+)(?: (?:href|class)="[^"<>]*")?>|&(lt|gt|amp|quot);|[<>&]/g,
    (whole, end, tag, entity) => {
      if (entity) return ENTITIES[entity];
      if (!["b", "i", "s", "a", "code", "pre", "blockquote"].includes(tag)) throw new Error(`unexpected ${whole}`);
      const isCode = tag === "code" || tag === "pre";
      const around = open.filter((one) => !(one === "pre" && tag === "code"));
      const clashes = (one) => one === tag || one === "code" || one === "pre" || (isCode && one !== "blockquote");
      if (end ? open.pop() !== tag : around.some(clashes)) throw new Error(`misplaced ${whole}`);
      if (!end) open.push(tag);
      return "";
    },
  );
  if (open.length > 0) throw new Error(`unclosed ${open}`);
  return text;
}

/** Telegram takes a file's name with no quotes, as grammy writes it. `Response.formData` does not. */
function readForm(body, boundary) {
  const parts = `\r\n${body.toString("latin1")}`.split(`\r\n--${boundary}`).slice(1, -1);
  return Object.fromEntries(
    parts.map((part) => {
      const [, key, name, content] = /\bname="([^"]*)"(?:;filename=([^\r]*))?.*?\r\n\r\n(.*)/s.exec(part);
      return [key, name ? { name, bytes: Buffer.from(content, "latin1") } : content];
    }),
  );
}

/**
 * A Bot API server for one bot. An offset discards what is below it, a second poll ends the first with 409, and
 * texts, markup, buttons and files have their limits. `server.fault`, while it gives something, answers in its place.
 */
export async function telegram(chatId = OWNER.id) {
  const server = { calls: [], posts: [], answers: [], updates: [], nextUpdate: 500, token: TOKEN, webhook: "", chatId };
  const [files, moved, news] = [new Map(), new Map(), new EventEmitter()];
  let messageId = 0;
  const chatOf = (id) => ({ id, type: id > 0 ? "private" : id < -1e12 ? "supergroup" : "group" });
  const message = (id, fields) => ({
    message_id: ++messageId,
    date: Math.floor(Date.now() / 1000),
    chat: chatOf(id),
    ...fields,
  });
  const push = (update) => {
    server.updates.push({ update_id: server.nextUpdate++, ...update });
    news.emit("news", "update");
  };
  const done = (result) => ({ ok: true, result });
  const post = (fields) =>
    done(server.posts[server.posts.push(message(server.chatId, { ...fields, atMs: Date.now() })) - 1]);
  const upload = (kind, limit) => (params) => {
    const { name, bytes } = params[params[kind].replace("attach://", "")];
    if (bytes.length > limit) return refuse(413, "Request Entity Too Large");
    if (kind === "photo" && !bytes.includes("PNG")) return refuse(400, "Bad Request: IMAGE_PROCESS_FAILED");
    return post({ [kind]: { name, bytes }, topic: Number(params.message_thread_id) || undefined });
  };

  const methods = {
    getMe: () => done(BOT),
    getChat: () => done(chatOf(server.chatId)),
    getWebhookInfo: () => done({ url: server.webhook }),
    sendChatAction: () => done(true),
    sendPhoto: upload("photo", 10 << 20),
    sendDocument: upload("document", 50 << 20),
    answerCallbackQuery: ({ text }) =>
      text?.length > 200 ? refuse(400, "Bad Request: MESSAGE_TOO_LONG") : done(server.answers.push(text) > 0),
    editMessageReplyMarkup: ({ message_id }) =>
      done(
        Object.assign(
          server.posts.find((one) => one.message_id === message_id),
          { isBare: true },
        ),
      ),
    getFile: ({ file_id }) =>
      files.get(file_id).size > 20 << 20
        ? refuse(400, "Bad Request: file is too big")
        : done({ file_id, file_path: `files/${file_id}` }),
    sendMessage({ text: html, parse_mode, reply_markup, message_thread_id }) {
      let text = html;
      try {
        if (parse_mode === "HTML") text = shownText(html);
      } catch (error) {
        return refuse(400, `Bad Request: can't parse entities: ${error.message}`);
      }
      if (!text.trim() || text.length > 4096) return refuse(400, "Bad Request: message is empty or too long");
      const buttons = reply_markup?.inline_keyboard.flat() ?? [];
      if (buttons.some(({ callback_data }) => !callback_data || Buffer.byteLength(callback_data) > 64))
        return refuse(400, "Bad Request: BUTTON_DATA_INVALID");
      return post({ text, html, buttons, topic: message_thread_id });
    },
    async getUpdates({ offset = 0, limit = 100, timeout = 0 }) {
      if (server.webhook) return refuse(409, "Conflict: can't use getUpdates method while webhook is active");
      news.emit("news", "rival");
      const kept = () => (server.updates = server.updates.filter(({ update_id }) => update_id >= offset));
      if (kept().length === 0 && timeout > 0) {
        const [what] = await once(news, "news", { signal: AbortSignal.timeout(timeout * 1000) }).catch(() => []);
        if (what === "rival") return refuse(409, "Conflict: terminated by other getUpdates request");
      }
      return done(kept().slice(0, Math.min(limit, 100)));
    },
  };

  async function answer({ url, headers }, body) {
    const [, isFile, token, method] = /^\/(file\/)?bot([^/]*)\/(.*)$/.exec(new URL(url, server.url).pathname) ?? [];
    if (token !== server.token) return refuse(401, "Unauthorized");
    const [, boundary] = /boundary=(.*)/.exec(headers["content-type"]) ?? [];
    const params = isFile ? {} : boundary ? readForm(body, boundary) : JSON.parse(body);
    const call = { method: isFile ? "download" : method, params, url, atMs: Date.now() };
    server.calls.push(call);
    const fault = await server.fault?.(call);
    if (fault) return fault;
    if (isFile) return files.get(method.replace("files/", "")).bytes;
    const to = Number(params.chat_id ?? server.chatId);
    if (moved.has(to) && method !== "getChat")
      return refuse(400, "Bad Request: group chat was upgraded to a supergroup chat", {
        migrate_to_chat_id: moved.get(to),
      });
    if (to !== server.chatId && !moved.has(to)) return refuse(400, "Bad Request: chat not found");
    return methods[method]?.(params) ?? refuse(404, "Not Found");
  }

  const http = createServer(async (request, response) => {
    const body = await buffer(request).catch(() => null);
    if (body === null) return;
    const reply = await answer(request, body);
    response.writeHead(reply.error_code ?? 200).end(Buffer.isBuffer(reply) ? reply : JSON.stringify(reply));
  });
  await new Promise((listening) => http.listen(0, "127.0.0.1", listening));
  onTestFinished(() => {
    news.emit("news", "end");
    http.close();
    http.closeAllConnections();
  });

  let read = 0;
  return Object.assign(server, {
    url: `http://127.0.0.1:${http.address().port}`,
    say: (from, text, { chat = server.chatId, ...fields } = {}) =>
      push({ message: message(chat, { from, text, ...fields }) }),
    edit: (from, text) => push({ edited_message: message(server.chatId, { from, text, edit_date: 1 }) }),
    sendPhoto(from, caption, bytes, size = bytes.length, fields = {}) {
      const file_id = `f${files.size}`;
      files.set(file_id, { bytes, size });
      push({
        message: message(server.chatId, {
          from,
          caption,
          ...fields,
          photo: [{ file_id: "thumbnail" }, { file_id, file_size: size }],
        }),
      });
    },
    press(
      from,
      { message_id, date, chat, buttons },
      label,
      data = buttons.find(({ text }) => text === label).callback_data,
    ) {
      push({
        callback_query: { id: String(9e15 + server.nextUpdate), from, data, message: { message_id, date, chat } },
      });
    },
    migrate(to) {
      moved.set(server.chatId, to);
      server.chatId = to;
    },
    /** The next post that matches, after the one that this gave last. */
    async next(pattern) {
      const find = () => server.posts.findIndex(({ text = "" }, index) => index >= read && pattern.test(text)) + 1;
      read = await until(`a post with ${pattern}`, find);
      return server.posts[read - 1];
    },
  });
}
