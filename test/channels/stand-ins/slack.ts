import { onTestFinished } from "vitest";
import { WebSocketServer } from "ws";
import { serve } from "./server.ts";

export const [BOT, OWNER, STRANGER, CHANNEL] = ["U0BOT", "U0OWNER", "U0STRANGER", "C0GARDEN"];
const SCOPES = "chat:write,files:read,files:write,reactions:write,channels:history,channels:read";

const ok = (fields) => ({ body: { ok: true, ...fields } });
const no = (error) => ({ body: { ok: false, error } });

/**
 * Slack's Web API and Socket Mode, for one app in one channel named "garden". An event goes to one connection, and what
 * was not acknowledged is sent again on the next. What is posted while no connection is open makes no event.
 */
export async function slack() {
  const state = {
    appToken: "xapp-1-A0GARDEN-1-secretapp",
    botToken: "xoxb-1-secretbot",
    scopes: SCOPES,
    isMember: true,
    pageSize: 100,
    messages: [],
    files: new Map(),
    unacknowledged: new Map(),
    onAcknowledge: null,
    connections: 0,
  };
  const tickets = new Set();
  let [lastMicros, serial] = [0, 0];
  const newTs = () => {
    lastMicros = Math.max(Date.now() * 1000, lastMicros + 1);
    return `${Math.floor(lastMicros / 1e6)}.${String(lastMicros % 1e6).padStart(6, "0")}`;
  };
  const open = () => [...sockets.clients].filter((socket) => socket.readyState === socket.OPEN && !socket.isRetired);

  const push = (type, payload, retry_attempt = 0) => {
    const envelope = { envelope_id: `e${serial++}`, type, payload, retry_attempt };
    if (open().length === 0) return;
    state.unacknowledged.set(envelope.envelope_id, envelope);
    open().at(-1).send(JSON.stringify(envelope));
  };
  const announce = (event, retry) =>
    push("events_api", { type: "event_callback", event: { channel: CHANNEL, ...event } }, retry);
  const add = (fields) => {
    const message = { type: "message", ts: newTs(), ...fields };
    const parent = state.messages.find(({ ts }) => ts === message.thread_ts);
    if (parent) Object.assign(parent, { thread_ts: parent.ts, latest_reply: message.ts });
    state.messages.push(message);
    announce(message);
    return message;
  };
  const store = (name, bytes) => {
    const id = `F${serial++}`;
    state.files.set(id, { name, bytes });
    return { id, name, size: bytes?.length, url_private: `${server.url}/files/${id}` };
  };

  const paged = (all, { cursor, limit }) => {
    // By id, as Slack's own cursors are, so that a new message shifts no page.
    const start = cursor ? all.findIndex(({ ts }) => ts === cursor) : 0;
    const end = start + Math.min(Number(limit ?? 100), state.pageSize);
    const next_cursor = all[end]?.ts ?? "";
    return ok({ messages: all.slice(start, end), has_more: next_cursor !== "", response_metadata: { next_cursor } });
  };
  const isValid = ({ type, text, elements }) =>
    type === "section"
      ? text.text.length >= 1 && text.text.length <= 3000
      : type === "actions" &&
        elements.length <= 25 &&
        new Set(elements.map(({ action_id }) => action_id)).size === elements.length &&
        elements.every((button) => button.text.type === "plain_text" && button.text.text.length <= 75);
  const write = ({ text, blocks }, save) => {
    const parsed = blocks && JSON.parse(blocks);
    if (!text && !parsed) return no("no_text");
    if (text.length > 4000) return no("msg_too_long");
    if (parsed && (parsed.length > 50 || !parsed.every(isValid))) return no("invalid_blocks");
    return ok({ ts: save({ text, blocks: parsed }).ts });
  };
  const react = ({ timestamp, name }, isOn) => {
    const message = state.messages.find(({ ts }) => ts === timestamp);
    if (!message) return no("message_not_found");
    if ((message.reaction === name) === isOn) return no(isOn ? "already_reacted" : "no_reaction");
    message.reaction = isOn ? name : undefined;
    return ok();
  };

  const methods = {
    "auth.test": () => ({ ...ok({ user_id: BOT, team: "Acme" }), headers: { "x-oauth-scopes": state.scopes } }),
    "apps.connections.open": () => {
      tickets.add(`/link/${++serial}`);
      return ok({ url: `${server.url.replace("http", "ws")}/link/${serial}` });
    },
    "conversations.list": () => ok({ channels: [{ id: CHANNEL, name: "garden" }] }),
    "conversations.history": (form) =>
      paged(
        state.messages
          .filter(({ ts, thread_ts = ts, subtype }) => thread_ts === ts || subtype === "thread_broadcast")
          .filter(({ ts }) => Number(ts) > Number(form.oldest ?? 0))
          .filter(({ ts }) => Number(ts) < Number(form.latest ?? Infinity) || (form.inclusive && ts === form.latest))
          .reverse(),
        form,
      ),
    "conversations.replies": (form) =>
      paged(
        state.messages.filter(
          ({ ts, thread_ts }) => ts === form.ts || (thread_ts === form.ts && Number(ts) > Number(form.oldest ?? 0)),
        ),
        form,
      ),
    "chat.postMessage": (form) =>
      write(form, (fields) => add({ user: BOT, bot_id: "B0BOT", thread_ts: form.thread_ts, ...fields })),
    "chat.update": (form) =>
      write(form, (fields) => {
        const message = Object.assign(
          state.messages.find(({ ts }) => ts === form.ts),
          fields,
        );
        announce({ type: "message", subtype: "message_changed", ts: newTs(), message });
        return message;
      }),
    "files.info": ({ file }) => {
      const { name, bytes } = state.files.get(file);
      return ok({ file: { id: file, name, size: bytes.length, url_private: `${server.url}/files/${file}` } });
    },
    "reactions.add": (form) => react(form, true),
    "reactions.remove": (form) => react(form, false),
    "files.getUploadURLExternal": ({ filename, length }) => {
      if (!(length > 0)) return no("missing_argument");
      const { id } = store(filename, null);
      return ok({ file_id: id, upload_url: `${server.url}/upload/${id}` });
    },
    "files.completeUploadExternal": (form) => {
      const files = JSON.parse(form.files);
      if (!files.every(({ id }) => state.files.get(id)?.bytes)) return no("file_not_found");
      add({ user: BOT, subtype: "file_share", text: "", files, thread_ts: form.thread_ts });
      return ok({ files });
    },
  };

  const answer = ({ url, headers, body, bytes }) => {
    const [, area, name] = url.pathname.split("/");
    const token = headers.authorization?.replace("Bearer ", "");
    if (area === "upload") {
      state.files.get(name).bytes = bytes;
      return { body: `OK - ${bytes.length}` };
    }
    if (area === "files") {
      if (token !== state.botToken) return { status: 302, headers: { location: "/sign-in" } };
      return state.files.has(name) ? { body: state.files.get(name).bytes } : { status: 404 };
    }
    if (token !== state.appToken && token !== state.botToken) return no("invalid_auth");
    if ((token === state.appToken) !== (name === "apps.connections.open")) return no("not_allowed_token_type");
    const form = Object.fromEntries(new URLSearchParams(body));
    const channel = form.channel ?? form.channel_id;
    if (channel && channel !== CHANNEL) return no("channel_not_found");
    if (channel && !state.isMember) return no("not_in_channel");
    return methods[name]?.(form) ?? no("unknown_method");
  };
  const server = await serve(answer);

  const sockets = new WebSocketServer({ server: server.http, verifyClient: ({ req }) => tickets.delete(req.url) });
  sockets.on("connection", (socket) => {
    state.connections += 1;
    socket.on("error", () => undefined);
    socket.on("message", (data) => {
      const { envelope_id } = JSON.parse(data);
      state.onAcknowledge?.(state.unacknowledged.get(envelope_id));
      state.unacknowledged.delete(envelope_id);
    });
    socket.send(JSON.stringify({ type: "hello", num_connections: open().length }));
    for (const [id, { type, payload, retry_attempt }] of [...state.unacknowledged]) {
      state.unacknowledged.delete(id);
      if (type === "events_api") push(type, payload, retry_attempt + 1);
    }
  });
  onTestFinished(() => {
    for (const socket of sockets.clients) socket.terminate();
  });

  const posted = () => state.messages.filter(({ user }) => user === BOT);
  const buttonsOf = ({ blocks = [] }) => blocks.flatMap(({ elements = [] }) => elements);
  return Object.assign(server, {
    state,
    answer,
    announce,
    store,
    posted,
    buttonsOf,
    env: () => `SLACK_APP_TOKEN=${state.appToken}\nSLACK_BOT_TOKEN=${state.botToken}\n`,
    isListening: () => open().length > 0,
    say: (user, text, fields = {}) => add({ user, text, ...fields }),
    share: (user, text, name, bytes) => add({ user, text, subtype: "file_share", files: [store(name, bytes)] }),
    /** The latest of the bot's posts that has a button with this label. */
    offering: (label) => posted().findLast((post) => buttonsOf(post).some(({ text }) => text.text === label)),
    press(user, message, label) {
      const { action_id, value } = buttonsOf(message).find(({ text }) => text.text === label);
      const actions = [{ type: "button", action_id, value, action_ts: newTs() }];
      push("interactive", { type: "block_actions", user: { id: user }, channel: { id: CHANNEL }, message, actions });
    },
    recycle() {
      for (const socket of open()) {
        socket.isRetired = true;
        socket.send(JSON.stringify({ type: "disconnect", reason: "refresh_requested" }));
      }
    },
    cut() {
      for (const socket of open()) socket.terminate();
    },
  });
}
