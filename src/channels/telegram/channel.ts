import type { FieldsOf, TwoWayChannel } from "../channel.ts";
import { botIdIn, DEFAULT_ENDPOINT, type TelegramTarget, TOKEN_VARIABLE } from "./target.ts";

export const TELEGRAM: TwoWayChannel<"telegram", TelegramTarget> = {
  name: "telegram",
  title: "Telegram",
  help: { summary: "Talk to the agent in Telegram", example: "cryo telegram init" },
  init: {
    summary: "Pair the chamber's bot with your chat, and turn the sync on",
    example: "cryo telegram init\ncryo telegram init --chat 123456789 --allow 123456789",
    options: [
      ["--chat <id>", "the chat to use, with --allow, in place of pairing"],
      ["--endpoint <url>", `another Bot API server (default: ${DEFAULT_ENDPOINT})`],
    ],
    turnsSyncOn: true,
  },
  allow: {
    help: 'who may command the agent: user ids, or "everyone"',
    pattern: /^\d+$/,
    expected: "a user id, which `cryo log` gives for each post that was ignored",
    placeholder: "YOUR_USER_ID",
    byDefault: null,
  },
  fields: {
    bot_id: "number",
    bot_username: "text",
    chat_id: "number",
    endpoint: "optional address",
  } satisfies FieldsOf<TelegramTarget>,
  cursorKeys: ["offset", "polled_at"],
  poll: {
    default: 1,
    about: "The least time between empty polls of Telegram, up to a second.",
  },
  commandMark: "/",
  keyFiles: [],
  tokenVariables: () => [[TOKEN_VARIABLE]],
  identity: botIdIn,
  // A bot has one queue of updates for all its chats.
  placeOf: ({ endpoint, bot_id }) => `${endpoint ?? DEFAULT_ENDPOINT}/${bot_id}`,
  describe: ({ chat_id, bot_username }) => `chat ${chat_id}, as @${bot_username}`,
  load: () => import("./code.ts"),
};
