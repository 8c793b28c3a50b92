import { MINUTE_MS } from "../../core/time/duration.ts";
import type { Pulled } from "../connection.ts";
import { type Cursor, compareTs, timeOf, withSeen } from "./cursor.ts";
import { type Conversation, catchUp } from "./history.ts";
import { incomingEdit, incomingPost, incomingPress, isByPerson, type SlackMessage } from "./incoming.ts";
import { Socket } from "./socket.ts";
import type { SlackTarget } from "./target.ts";

/** Events can go astray while the connection looks well, so the history is read now and then all the same. */
const RECHECK_MS = 5 * MINUTE_MS;
const WITHHELD = "Slack did not give cryo the latest replies in a thread. Send them again, outside the thread.";
const ASTRAY =
  "A post reached cryo late, because Slack sent no event for it. Another program may be using this Slack app's token: give each chamber an app of its own, made from `cryo slack manifest`.";

/** What people post, by events while the daemon listens and from the history for any time that it didn't. */
export class Reader {
  readonly #target: SlackTarget;
  readonly #conversation: Conversation;
  readonly #socket: Socket;
  /** When the history was last read in full and saved, on this connection. */
  #caughtUpAt: number | null = null;
  #openedAt = 0;

  constructor(target: SlackTarget, conversation: Conversation) {
    this.#target = target;
    this.#conversation = conversation;
    this.#socket = new Socket(conversation);
  }

  async pull(before: Cursor, signal: AbortSignal): Promise<Pulled> {
    const { messages, cursor, hasMore, withheld } = await catchUp(this.#conversation, before, signal);
    const notice = withheld ? { id: `withheld-${timeOf(withheld)}`, at: timeOf(withheld), text: WITHHELD } : undefined;
    return { ...this.#take(messages, cursor), hasMore, notice };
  }

  async listen(cursor: Cursor, signal: AbortSignal): Promise<Pulled> {
    const socket = this.#socket;
    // Opened before the history is read, so that no moment is covered by neither.
    if (!socket.isOpen) {
      this.#caughtUpAt = null;
      await socket.open(signal);
      this.#openedAt = Date.now();
    }
    const sinceMs = this.#caughtUpAt === null ? RECHECK_MS : Math.abs(Date.now() - this.#caughtUpAt);
    if (sinceMs >= RECHECK_MS) return this.#recheck(cursor, signal);

    await socket.wait(RECHECK_MS - sinceMs, signal);
    const envelopes = [...socket.waiting];
    const taken = this.#take(
      envelopes.flatMap(({ message }) => message ?? []),
      cursor,
    );
    const presses = envelopes.flatMap(({ press }) =>
      press ? incomingPress(this.#target, this.#conversation, press) : [],
    );
    const edits = envelopes.flatMap(({ edit }) => (edit && incomingEdit(this.#target, edit)) ?? []);
    const posts = [...taken.posts, ...edits, ...presses].sort((a, b) => a.at - b.at);
    return { ...taken, posts, confirm: () => socket.acknowledge(envelopes) };
  }

  close(): Promise<void> {
    return this.#socket.close();
  }

  async #recheck(cursor: Cursor, signal: AbortSignal): Promise<Pulled> {
    const pulled = await this.pull(cursor, signal);
    const wasListening = this.#caughtUpAt !== null && this.#socket.isOpen && this.#socket.waiting.size === 0;
    const late = wasListening && pulled.posts.find(({ at }) => at < Date.now() - MINUTE_MS);
    return {
      ...pulled,
      ...(late && { notice: { id: `astray-${this.#openedAt}`, at: this.#openedAt, text: ASTRAY } }),
      confirm: async () => {
        if (!pulled.hasMore) this.#caughtUpAt = Date.now();
      },
    };
  }

  /** Leaves out what has been handed over before, and what no person wrote. */
  #take(messages: SlackMessage[], cursor: Cursor): Pick<Pulled, "posts" | "cursor"> {
    const seen = new Set(cursor.seen);
    const fresh = messages.filter((message) => isByPerson(this.#target, message) && !seen.has(message.ts));
    const unique = [...new Map(fresh.map((message) => [message.ts, message])).values()].sort((a, b) =>
      compareTs(a.ts, b.ts),
    );
    const posts = unique.map((message) => incomingPost(this.#target, this.#conversation, message));
    const last_post = posts.findLast(({ stranger }) => stranger === null)?.fields.slack_ts ?? cursor.last_post;
    return {
      posts,
      cursor: withSeen(
        { ...cursor, last_post },
        unique.map(({ ts }) => ts),
      ),
    };
  }
}
