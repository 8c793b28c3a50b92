import type { Ledger } from "../chamber/channels/ledger.ts";
import { readSyncFile, writeSyncFile } from "../chamber/channels/setup.ts";
import { isPosted, type Postmark, postLetter } from "../chamber/mail/write.ts";
import { isCursorKey } from "../chamber/settings/channels.ts";
import { nobodyAllowed } from "../channels/channel.ts";
import type { Incoming, Pulled, TwoWayConnection } from "../channels/connection.ts";
import { ChannelFailure } from "../channels/failure.ts";
import type { Channel } from "../channels/registry.ts";
import type { SyncFields } from "../channels/target.ts";
import type { Chat } from "./chat/chat.ts";
import { hasMail, parseCommand } from "./chat/command-text.ts";
import { Commands } from "./chat/commands.ts";
import type { RelayContext } from "./context.ts";
import { fetchFiles } from "./files.ts";

/** A file that can't be fetched must not hold up the posts behind it for ever. */
const MAX_FILE_TRIES = 5;
/** Between two waits that bring nothing, in case the service doesn't wait at all. */
const LISTEN_GAP_MS = 1000;
/** How long a slow download may keep the posts before it from the agent. */
const GATHER_MS = 10_000;

export interface PullResult {
  delivered: number;
  /** Posts from senders who are not allowed. */
  ignored: number;
  /** The time until the next pull is due. */
  nextMs: number;
}

/** Turns a channel's new posts into inbox files or hands them to its chat, and keeps its cursor. */
export class Receiver {
  readonly #context: RelayContext;
  readonly #channel: Channel;
  readonly #ledger: Ledger;
  #latest: Promise<unknown> = Promise.resolve();
  readonly #chat: Chat;
  readonly #commands: Commands;
  /** Set while it only waits for a post. */
  #listening: AbortController | null = null;
  #pullsWaiting = 0;
  /** Set while it stores posts that came together, such as the pictures of an album, so that one session gets them all. */
  isGathering: boolean = false;

  constructor(context: RelayContext, channel: Channel, chat: Chat) {
    this.#chat = chat;
    this.#commands = new Commands(chat);
    this.#context = context;
    this.#channel = channel;
    this.#ledger = context.chamber.ledgers.of(channel.name);
  }

  get isListening(): boolean {
    return this.#listening !== null;
  }

  /** A pull that a person asks for waits for the daemon's own, and cuts its listening short. */
  pull(connection: TwoWayConnection, signal: AbortSignal): Promise<PullResult> {
    this.stopListening();
    this.#pullsWaiting += 1;
    return this.#inTurn(async () => {
      this.#pullsWaiting -= 1;
      const counts = { delivered: 0, ignored: 0 };
      for (;;) {
        const pulled = await connection.pull(...this.#position(connection), signal);
        await this.#take(connection, pulled, counts, signal);
        if (!pulled.hasMore) return { ...counts, nextMs: Math.max(this.#pollMs(connection), pulled.restMs ?? 0) };
      }
    });
  }

  /** Waits for posts, and takes them. Null if the wait was cut short. */
  listen(connection: TwoWayConnection, signal: AbortSignal): Promise<PullResult | null> {
    const { config } = this.#context.chamber;
    return this.#inTurn(async () => {
      signal.throwIfAborted();
      if (this.#pullsWaiting > 0 || config !== this.#context.chamber.config) return null;
      const startedMs = performance.now();
      const pulled = await this.#wait(connection, signal);
      if (!pulled) return null;
      const counts = { delivered: 0, ignored: 0 };
      await this.#take(connection, pulled, counts, signal);
      const gapMs = pulled.posts.length > 0 || pulled.hasMore ? 0 : Math.min(LISTEN_GAP_MS, this.#pollMs(connection));
      return { ...counts, nextMs: Math.max(startedMs + gapMs - performance.now(), pulled.restMs ?? 0) };
    });
  }

  stopListening(): void {
    this.#listening?.abort();
  }

  /** From the ledger, which outlasts a sync file that was deleted or reverted; from the file where the ledger is new. */
  cursor({ target }: TwoWayConnection): SyncFields {
    const { read } = this.#ledger.entries;
    if (read?.place === this.#channel.placeOf(target)) return read.cursor;
    const fields = Object.entries(this.#fileOf(target) ?? {});
    return Object.fromEntries(fields.filter(([key]) => isCursorKey(this.#channel, key)));
  }

  advance(connection: TwoWayConnection, change: SyncFields): void {
    const read = { place: this.#channel.placeOf(connection.target), cursor: { ...this.cursor(connection), ...change } };
    if (JSON.stringify(read) === JSON.stringify(this.#ledger.entries.read)) return;
    this.#ledger.update({ read });
    const file = this.#fileOf(connection.target);
    if (file) writeSyncFile(this.#context.chamber.paths, this.#channel, { ...file, ...read.cursor });
  }

  #inTurn<Result>(run: () => Promise<Result>): Promise<Result> {
    const result = this.#latest.then(run);
    this.#latest = result.catch(() => undefined);
    return result;
  }

  async #wait(connection: TwoWayConnection, signal: AbortSignal): Promise<Pulled | null> {
    const listening = new AbortController();
    const end = (): void => listening.abort();
    signal.addEventListener("abort", end);
    this.#listening = listening;
    try {
      return await (connection.listen ?? connection.pull)(...this.#position(connection), listening.signal);
    } catch (error) {
      if (listening.signal.aborted && !signal.aborted) return null;
      throw error;
    } finally {
      this.#listening = null;
      signal.removeEventListener("abort", end);
    }
  }

  #position(connection: TwoWayConnection): [cursor: SyncFields, sinceAt: number] {
    // The cursor stays, so what is posted meanwhile comes in once someone is allowed.
    if (!connection.target.allow?.length && !this.#channel.allow.byDefault)
      throw new ChannelFailure(nobodyAllowed(this.#channel));
    return [this.cursor(connection), Date.parse(this.#ledger.entries.since)];
  }

  #pollMs({ target }: TwoWayConnection): number {
    return target.poll_interval ?? this.#context.chamber.config.file[`${this.#channel.name}_poll_interval`];
  }

  /** Each step can be taken again after a crash, and the service is told last. */
  async #take(
    connection: TwoWayConnection,
    { posts, cursor, notice, confirm }: Pulled,
    counts: Omit<PullResult, "nextMs">,
    signal: AbortSignal,
  ): Promise<void> {
    const { paths, zone } = this.#context.chamber;
    signal.throwIfAborted();
    if (notice) {
      const letter = { from: "cryo", subject: `${this.#channel.title}: a notice`, body: notice.text, fields: {} };
      postLetter(paths, paths.outbox, letter, this.#postmark(notice), zone);
    }
    const release = (): void => {
      clearTimeout(timer);
      if (!this.isGathering) return;
      this.isGathering = false;
      this.#context.changed();
    };
    this.isGathering = posts.length > 1 && this.#ledger.entries.failed_fetches === 0;
    const timer = setTimeout(release, GATHER_MS);
    try {
      for (const post of posts) await this.#takePost(connection, post, counts, signal);
    } finally {
      release();
    }
    this.advance(connection, cursor);
    await confirm?.(signal);
  }

  async #takePost(
    connection: TwoWayConnection,
    post: Incoming,
    counts: Omit<PullResult, "nextMs">,
    signal: AbortSignal,
  ): Promise<void> {
    const { name } = this.#channel;
    const { stranger, press, body, files = [], unread } = post;
    if (stranger !== null) {
      counts.ignored += 1;
      this.#context.log(
        `${name}: ignored a ${press ? "press" : "post"} from ${stranger}, who is not listed by \`cryo ${name} sync --allow\``,
      );
    }
    if (press) {
      const outcome =
        stranger === null
          ? await this.#commands.press(post, press)
          : { text: "You are not allowed to decide this.", isSpent: false };
      await press.answer?.(outcome, signal).catch(() => undefined);
    } else if (stranger === null) {
      const command = parseCommand(body) ?? (await this.#commands.replyToTask(post, signal));
      if (command) await this.#commands.command(post, command);
      const isDone = command ? this.#chat.takesCommands && !hasMail(command) : !body && unread;
      if (!isDone || files.length > 0) {
        await this.#deliver(connection, post, signal);
        counts.delivered += 1;
      } else if (unread) this.#commands.remark(post, unread);
    }
  }

  /** The file's name comes from the post, so one that is fetched again after a crash is not written again. */
  async #deliver(connection: TwoWayConnection, post: Incoming, signal: AbortSignal): Promise<void> {
    const { paths, inbox, zone } = this.#context.chamber;
    const { from, subject, files = [] } = post;
    const postmark = this.#postmark(post);
    if (isPosted(paths.inbox, subject, postmark)) return;
    const tries = this.#ledger.entries.failed_fetches + 1;
    const options = { isLastTry: tries >= MAX_FILE_TRIES, secrets: connection.secrets(), signal };
    const { attachments, refused } = await fetchFiles(paths, files, options).catch((error: unknown) => {
      if (!signal.aborted) this.#ledger.update({ failed_fetches: tries });
      throw error;
    });
    if (tries > 1) this.#ledger.update({ failed_fetches: 0 });
    if (post.unread) refused.push(post.unread);
    if (refused.length > 0) this.#commands.remark(post, refused.join("\n\n"));
    const body = [post.body, ...refused.map((line) => `(${line})`)].filter(Boolean).join("\n\n");
    const fields = {
      source: this.#channel.name,
      ...post.fields,
      ...(attachments.length > 0 && { attachments: JSON.stringify(attachments) }),
    };
    inbox.refresh(postLetter(paths, paths.inbox, { from, subject, body, fields }, postmark, zone), Date.now());
  }

  #postmark({ id, at }: { id: string; at: number }): Postmark {
    return { id: `${this.#channel.name}-${id.padStart(10, "0")}`, decidedAt: at, orderAt: at };
  }

  #fileOf(target: SyncFields): SyncFields | null {
    const file = readSyncFile(this.#context.chamber.paths, this.#channel);
    return file && this.#channel.placeOf(file) === this.#channel.placeOf(target) ? file : null;
  }
}
