import * as v from "valibot";
import { EVERYONE } from "../channel.ts";
import type { Incoming } from "../connection.ts";
import { EDIT_UNREAD, unreadable } from "../text.ts";
import { type Account, askSlack } from "./api.ts";
import { CONTENT_ENTRIES, contentOf } from "./content.ts";
import { Ts, timeOf } from "./cursor.ts";
import { incomingFile } from "./files.ts";
import type { SlackTarget } from "./target.ts";

export const MessageSchema = v.object({
  ts: Ts,
  subtype: v.nullish(v.string()),
  user: v.nullish(v.string()),
  bot_id: v.nullish(v.string()),
  thread_ts: v.optional(Ts),
  latest_reply: v.optional(Ts),
  ...CONTENT_ENTRIES,
});
export type SlackMessage = v.InferOutput<typeof MessageSchema>;

export const EditSchema = v.object({
  subtype: v.literal("message_changed"),
  channel: v.string(),
  ts: Ts,
  message: MessageSchema,
  previous_message: MessageSchema,
});
export type SlackEdit = v.InferOutput<typeof EditSchema>;

export const PressSchema = v.object({
  type: v.literal("block_actions"),
  user: v.object({ id: v.string() }),
  channel: v.object({ id: v.string() }),
  message: v.optional(
    v.object({
      ts: Ts,
      thread_ts: v.optional(Ts),
      text: v.optional(v.string()),
      blocks: v.optional(v.array(v.looseObject({ type: v.string() })), []),
    }),
  ),
  actions: v.tuple([v.object({ value: v.string(), action_ts: Ts })]),
});
export type SlackPress = v.InferOutput<typeof PressSchema>;

/** The others are edits, deletions and Slack's own remarks, such as that someone has joined. */
const WRITTEN = ["", "file_share", "thread_broadcast", "me_message"];

/** No bot's post counts, or two chambers in one channel would answer each other for ever. */
export function isByPerson({ self_id }: SlackTarget, { subtype, user, bot_id }: SlackMessage): boolean {
  return WRITTEN.includes(subtype ?? "") && !bot_id && Boolean(user) && user !== self_id;
}

export function incomingPost(target: SlackTarget, account: Account, message: SlackMessage): Incoming {
  const { ts } = message;
  const text = message.text.replace(`<@${target.self_id}>`, (mention, at) => (at === 0 ? "" : mention));
  // A post that only names the bot has that in its blocks too.
  const { body, files, unread } = contentOf({ ...message, text: text.trim() ? text : message.text });
  const isEmpty = !body && files.length === 0;
  return {
    ...sentBy(target, message.user ?? "", ts),
    body,
    fields: { slack_ts: ts, ...threadOf(message) },
    files: files.map((file) => incomingFile(account, file)),
    answered: (signal) => ownOpening(target, account, threadOf(message).slack_thread_ts, signal),
    ...((unread.length > 0 || isEmpty) && { unread: unreadable(unread.join(", ") || "it came with no text") }),
  };
}

/** The text of a thread's first post, if that is ours. */
async function ownOpening(
  { channel, self_id }: SlackTarget,
  account: Account,
  thread: string | undefined,
  signal: AbortSignal,
): Promise<string | undefined> {
  if (!thread) return undefined;
  const params = { channel, latest: thread, inclusive: true, limit: 1 };
  const schema = v.object({ messages: v.array(MessageSchema) });
  const { messages } = await askSlack(account, { method: "conversations.history", params, signal }, schema);
  return messages.find(({ ts, user }) => ts === thread && user === self_id)?.text;
}

/** Null unless a person has changed their words. Slack also calls a new preview or reply a change. */
export function incomingEdit(target: SlackTarget, { ts, message, previous_message }: SlackEdit): Incoming | null {
  if (!isByPerson(target, message) || message.text === previous_message.text) return null;
  return { ...sentBy(target, message.user ?? "", ts), body: "", fields: threadOf(message), unread: EDIT_UNREAD };
}

function threadOf({ ts, thread_ts }: Pick<SlackMessage, "ts" | "thread_ts">): Incoming["fields"] {
  return thread_ts && thread_ts !== ts ? { slack_thread_ts: thread_ts } : {};
}

export function incomingPress(target: SlackTarget, account: Account, { user, message, actions }: SlackPress): Incoming {
  const [{ value, action_ts }] = actions;
  const sent = sentBy(target, user.id, action_ts);
  return {
    ...sent,
    id: `press-${sent.id}`,
    body: "",
    fields: message ? threadOf(message) : {},
    press: {
      token: value,
      async answer({ isSpent }, signal) {
        if (!isSpent || !message) return;
        const blocks = message.blocks.filter(({ type }) => type !== "actions");
        const params = { channel: target.channel, ts: message.ts, text: message.text, parse: "none", blocks };
        await askSlack(account, { method: "chat.update", params, signal }, v.object({}));
      },
    },
  };
}

function sentBy({ allow, channel }: SlackTarget, user: string, ts: string): Omit<Incoming, "body" | "fields"> {
  return {
    id: ts.replace(".", "-"),
    at: timeOf(ts),
    from: user,
    subject: `Slack ${channel}`,
    stranger: allow?.some((name) => name === EVERYONE || name === user) ? null : user,
  };
}
