import * as v from "valibot";
import { type Account, askZulip } from "./api.ts";

export const PAGE_SIZE = 1000;

const MessageSchema = v.object({
  id: v.pipe(v.number(), v.safeInteger()),
  /** In seconds. */
  timestamp: v.pipe(v.number(), v.minValue(0), v.maxValue(1e11)),
  sender_id: v.number(),
  sender_email: v.string(),
  sender_realm_str: v.optional(v.string()),
  /** The topic. */
  subject: v.string(),
  content: v.string(),
});
export type ZulipMessage = v.InferOutput<typeof MessageSchema>;

const PageSchema = v.object({ messages: v.array(MessageSchema), found_newest: v.boolean() });

/** The next page of a stream, or its latest messages. It is not narrowed to the topic, which is renamed when someone resolves it. */
export function fetchMessages(
  account: Account,
  streamId: number,
  range: { afterId: number } | { latest: number },
  signal?: AbortSignal,
): Promise<v.InferOutput<typeof PageSchema>> {
  const query = {
    ...("afterId" in range
      ? { anchor: String(range.afterId), include_anchor: "false", num_before: "0", num_after: String(PAGE_SIZE) }
      : { anchor: "newest", include_anchor: "true", num_before: String(range.latest), num_after: "0" }),
    narrow: JSON.stringify([{ operator: "stream", operand: streamId }]),
    apply_markdown: "false",
  };
  return askZulip(account, { path: "messages", query, signal }, PageSchema);
}
