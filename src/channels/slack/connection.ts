import type { KnownBlock } from "@slack/types";
import * as v from "valibot";
import { MAX_ATTACHMENT_BYTES } from "../../core/attachments.ts";
import { SECOND_MS } from "../../core/time/duration.ts";
import type { ChannelAccess } from "../channel.ts";
import type { Button, SendPart, TwoWayConnection } from "../connection.ts";
import { titled } from "../text.ts";
import { askSlack, tokensOf, unlessRefused } from "./api.ts";
import { cursorOf } from "./cursor.ts";
import { upload } from "./files.ts";
import { toMrkdwn } from "./mrkdwn.ts";
import { Reader } from "./reader.ts";
import type { SlackTarget } from "./target.ts";

const BUTTONS_A_BLOCK = 25;
/** A bot can't be seen typing, so the latest post gets this reaction. */
const AT_WORK = "eyes";

export function connect(target: SlackTarget, { name: chamber, env }: ChannelAccess): TwoWayConnection {
  const { channel, endpoint } = target;
  const conversation = { channel, endpoint, env };
  const reader = new Reader(target, conversation);
  const tell = (method: string, params: object, signal: AbortSignal): Promise<unknown> =>
    askSlack(conversation, { method, params: { channel, ...params }, signal }, v.object({}));
  const react = (verb: "add" | "remove", timestamp: string, signal: AbortSignal): Promise<unknown> =>
    tell(`reactions.${verb}`, { timestamp, name: AT_WORK }, signal).catch(
      unlessRefused("already_reacted", "no_reaction", "message_not_found"),
    );
  let marked: string | null = null;

  return {
    target,
    gapMs: SECOND_MS,
    takesFiles: { maxBytes: MAX_ATTACHMENT_BYTES },
    secrets: () => tokensOf(conversation),

    pack(post) {
      const { buttons = [], files = [] } = post;
      const thread_ts = post.answers?.slack_thread_ts;
      const texts = toMrkdwn(titled(chamber, post)).map(
        (text, index, { length }): SendPart =>
          async (signal) => {
            const blocks = index === length - 1 && buttons.length > 0 ? blocksOf(text, buttons) : undefined;
            // A preview would have Slack fetch whatever address the agent wrote.
            await tell(
              "chat.postMessage",
              { text, blocks, thread_ts, unfurl_links: false, unfurl_media: false },
              signal,
            );
          },
      );
      return [
        ...texts,
        ...files.map(
          (file): SendPart =>
            (signal) =>
              upload(conversation, { channel_id: channel, thread_ts }, file, signal),
        ),
      ];
    },

    pull: (fields, sinceAt, signal) => reader.pull(cursorOf(fields, sinceAt), signal),
    listen: (fields, sinceAt, signal) => reader.listen(cursorOf(fields, sinceAt), signal),
    close: () => reader.close(),

    async showWork(isWorking, fields, signal) {
      const latest = cursorOf(fields, 0).last_post;
      const wanted = isWorking ? latest : null;
      // After a restart, only the cursor knows which post may still have it.
      const stale = marked ?? (isWorking ? null : latest);
      if (stale !== null && stale !== wanted) await react("remove", stale, signal);
      marked = wanted;
      if (wanted !== null) await react("add", wanted, signal);
      return null;
    },
  };
}

function blocksOf(text: string, buttons: Button[]): KnownBlock[] {
  const blocks: KnownBlock[] = [{ type: "section", text: { type: "mrkdwn", text, verbatim: true } }];
  for (let start = 0; start < buttons.length; start += BUTTONS_A_BLOCK) {
    blocks.push({
      type: "actions",
      elements: buttons.slice(start, start + BUTTONS_A_BLOCK).map(({ label, token }) => ({
        type: "button",
        text: { type: "plain_text", text: label },
        action_id: token,
        value: token,
      })),
    });
  }
  return blocks;
}
