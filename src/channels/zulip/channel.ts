import type { FieldsOf, TwoWayChannel } from "../channel.ts";
import { DEFAULT_TOPIC, ZULIPRC, type ZulipTarget } from "./target.ts";

export const ZULIP: TwoWayChannel<"zulip", ZulipTarget> = {
  name: "zulip",
  title: "Zulip",
  help: {
    summary: "Talk to the agent in a Zulip stream",
    example: "cryo zulip init --config ~/Downloads/zuliprc --stream agents --allow you@example.com\ncryo zulip sync",
  },
  init: {
    summary: "Connect the chamber to a stream, with a bot's key",
    example: "cryo zulip init --config ~/Downloads/zuliprc --stream agents --topic garden --allow you@example.com",
    options: [
      ["--config <zuliprc>", "the bot's zuliprc file (required)"],
      ["--stream <name>", "the stream, which Zulip also calls a channel (required)"],
      ["--topic <name>", `read and post only here (default: read the whole stream, post to ${DEFAULT_TOPIC})`],
    ],
  },
  allow: {
    help: 'who may command the agent: emails, user ids, or "everyone"',
    pattern: /^\d+$|^[^\s@]+@[^\s@]+$/,
    expected: "an email address or a user id",
    placeholder: "YOUR_EMAIL",
    byDefault: null,
  },
  fields: {
    site: "address",
    stream: "text",
    stream_id: "number",
    self_email: "text",
    topic: "optional text",
  } satisfies FieldsOf<ZulipTarget>,
  cursorKeys: ["last_message_id"],
  poll: { default: 5, about: "How often cryo looks for new posts in Zulip." },
  keyFiles: [ZULIPRC],
  tokenVariables: () => [],
  placeOf: ({ site, stream_id, topic }) => `${site}/${stream_id}/${topic ?? ""}`,
  describe: ({ stream, topic, site, self_email }) =>
    `#${stream} > ${topic ?? DEFAULT_TOPIC} at ${site}, as ${self_email}`,
  load: () => import("./code.ts"),
};
