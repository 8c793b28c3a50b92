import * as v from "valibot";
import { SECOND_MS } from "../../core/time/duration.ts";
import { type ChannelAccess, EVERYONE } from "../channel.ts";
import type { Incoming, SendPart, TwoWayConnection } from "../connection.ts";
import { splitText } from "../split.ts";
import { defuse, titled } from "../text.ts";
import { type Account, askZulip, parseZuliprc } from "./api.ts";
import { filesIn, MAX_FILE_BYTES, upload } from "./files.ts";
import { fetchMessages, PAGE_SIZE, type ZulipMessage } from "./messages.ts";
import { DEFAULT_TOPIC, ZULIPRC, type ZulipTarget } from "./target.ts";

/** Zulip cuts a longer message without a word. */
const MESSAGE_LENGTH = 10_000;
/** Within the 15 s after which the oldest servers let the sign lapse. */
const TYPING_MS = 10 * SECOND_MS;
/** A group, or everyone in the stream or the topic. One person can still be mentioned. */
const MASS_MENTION = /@(?=\*(?!\*)|\*\*(?:all|everyone|stream|channel|topic)\b)/gi;
/** As "Quote message" begins a reply. The line before the quote is in the user's language. */
const QUOTED_TITLE = /^.*\n`{3,}quote\n(.*)/;

export function connect(target: ZulipTarget, { name: chamber, env, keys }: ChannelAccess): TwoWayConnection {
  let known: Account | undefined;
  // Read on use, so that a missing key is this channel's failure and not the chamber's.
  const account = (): Account => (known ??= parseZuliprc(ZULIPRC, keys[ZULIPRC], env));
  const address = { type: "stream", to: String(target.stream_id), topic: target.topic ?? DEFAULT_TOPIC };
  const say = async (content: string, topic: string, signal: AbortSignal): Promise<void> => {
    await askZulip(
      account(),
      { path: "messages", form: { ...address, topic, content }, signal },
      v.object({ id: v.number() }),
    );
  };
  return {
    target,
    gapMs: 0,
    takesFiles: { maxBytes: MAX_FILE_BYTES },
    secrets: () => (known ? [known.key] : []),

    pack(post) {
      const asked = post.answers?.topic;
      const topic = asked && isOurTopic(target, asked) ? asked : address.topic;
      return [
        ...splitText(defuse(titled(chamber, post), MASS_MENTION), MESSAGE_LENGTH).map(
          (content): SendPart =>
            (signal) =>
              say(content, topic, signal),
        ),
        ...(post.files ?? []).map(
          (file): SendPart =>
            async (signal) =>
              say(await upload(account(), file, signal), topic, signal),
        ),
      ];
    },

    async showWork(isWorking, _cursor, signal) {
      const form = { type: "stream", op: isWorking ? "start" : "stop", stream_id: address.to, topic: address.topic };
      await askZulip(account(), { path: "typing", form, signal }, v.object({}));
      return isWorking ? TYPING_MS : null;
    },

    async pull({ last_message_id: afterId }, sinceAt, signal) {
      const hasCursor = typeof afterId === "number";
      const range = hasCursor ? { afterId } : { latest: PAGE_SIZE };
      const { messages, found_newest } = await fetchMessages(account(), target.stream_id, range, signal);
      const fresh = messages.filter(({ id, timestamp }) =>
        hasCursor ? id > afterId : (timestamp + 1) * SECOND_MS > sinceAt,
      );
      return {
        posts: fresh
          .filter((message) => isForUs(target, message))
          .map((message) => ({ ...incoming(target, message), files: filesIn(account(), message.content) })),
        cursor: { last_message_id: Math.max(hasCursor ? afterId : 0, ...messages.map(({ id }) => id)) },
        hasMore: !found_newest && fresh.length > 0,
      };
    },
  };
}

function isForUs(target: ZulipTarget, { sender_email, sender_realm_str, subject }: ZulipMessage): boolean {
  // Zulip's own bots announce such things as a resolved topic.
  if (sender_email.toLowerCase() === target.self_email.toLowerCase() || sender_realm_str === "zulipinternal")
    return false;
  return isOurTopic(target, subject);
}

function isOurTopic({ topic }: ZulipTarget, name: string): boolean {
  const plain = (text: string): string => text.replace(/^✔ /, "").toLowerCase();
  return !topic || plain(name) === plain(topic);
}

function incoming({ stream, allow }: ZulipTarget, message: ZulipMessage): Incoming {
  const { id, timestamp, sender_id, sender_email, subject, content } = message;
  const names = [EVERYONE, String(sender_id), sender_email.toLowerCase()];
  return {
    id: String(id),
    at: timestamp * SECOND_MS,
    from: sender_email,
    subject: `Zulip #${stream}`,
    body: content,
    fields: { topic: subject, zulip_message_id: String(id) },
    answered: async () => QUOTED_TITLE.exec(content)?.[1],
    stranger: allow?.some((name) => names.includes(name.toLowerCase())) ? null : `${sender_email} (id ${sender_id})`,
  };
}
