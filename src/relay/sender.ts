import { setTimeout as delay } from "node:timers/promises";
import type { Entries, Ledger } from "../chamber/channels/ledger.ts";
import { type ChannelName, channelsOn, findOutgoing, type Outgoing } from "../chamber/channels/ledger.ts";
import { readListed } from "../chamber/mail/read.ts";
import { archiveSent } from "../chamber/mail/write.ts";
import type { Connection, OutgoingFile, Post, SendPart } from "../channels/connection.ts";
import { describeFailure, detailsOf, ifRefused } from "../channels/failure.ts";
import { formatTime } from "../core/time/format.ts";
import type { Presenter } from "./chat/presenter.ts";
import type { RelayContext, RelayedChamber } from "./context.ts";
import { withFiles } from "./files.ts";
import type { Work } from "./worker.ts";

/** After this many refusals of one message or file, a notice about it is offered in its place. */
const MAX_REFUSALS = 3;
/** The ledger is written after each message, and sheds the archived ones between rounds. */
const ROUND_SIZE = 200;

type Position = NonNullable<Entries["outbox"]>;

/** Delivers the outbox to one channel, in order. Its position is saved after each part that the service has taken. */
export class Sender implements Work {
  readonly #context: RelayContext;
  readonly #name: ChannelName;
  readonly #connection: () => Connection;
  readonly #ledger: Ledger;
  readonly #presenter: Presenter | null;
  #replying: Promise<unknown> = Promise.resolve();
  #lastSentMs = Number.NEGATIVE_INFINITY;
  #used: Connection | null = null;

  /** The connection is asked for at each use, since a reload may replace it. */
  constructor(context: RelayContext, name: ChannelName, connection: () => Connection, presenter: Presenter | null) {
    this.#presenter = presenter;
    this.#context = context;
    this.#name = name;
    this.#connection = connection;
    this.#ledger = context.chamber.ledgers.of(name);
  }

  secrets(): string[] {
    return this.#used?.secrets() ?? [];
  }

  async run(signal: AbortSignal): Promise<number | null> {
    const { chamber } = this.#context;
    // Listed anew after each round, so that what came meanwhile goes out too.
    for (;;) {
      await this.sendReplies(signal);
      const waiting = this.#ledger.waiting();
      const ready = waiting.filter(
        ({ isOurs, at }) => isOurs || Math.abs(Date.now() - at) >= chamber.settings.inboxSettleMs,
      );
      archiveDelivered(chamber);
      if (ready.length === 0) return waiting.length > 0 ? chamber.settings.inboxSettleMs : null;
      const isPresent = (key: string): boolean => findOutgoing(chamber.paths, key) !== null;
      this.#move(({ backlog, sent }) => ({
        backlog: backlog.filter(isPresent),
        sent: sent.filter(isPresent),
      }));
      for (const file of ready.slice(0, ROUND_SIZE)) {
        await this.#deliver(file, signal);
        await this.sendReplies(signal);
      }
    }
  }

  /** Posts cryo's answers to the chat's commands. They go ahead of the outbox, which may be long. */
  sendReplies(signal: AbortSignal): Promise<void> {
    const presenter = this.#presenter;
    const sent = this.#replying.then(async () => {
      for (let reply = presenter?.nextReply; presenter && reply; reply = presenter.nextReply) {
        const { key, parts: done } = reply;
        const posts = presenter.postsOfReply(reply);
        const notice = { ...(posts[0] as Post), body: "cryo's answer was refused by this service." };
        const wasShown = await this.#orNotice(notice, signal, () =>
          this.#sendParts(this.#pack(...posts), done, (parts) => presenter.partlySent(key, parts), signal),
        );
        presenter.sent(key, wasShown);
      }
    });
    this.#replying = sent.catch(() => undefined);
    return sent;
  }

  /** Sends a post that is not in the outbox. */
  async sendNow(post: Post, signal: AbortSignal): Promise<void> {
    for (const sendPart of this.#pack(post)) await this.#send(sendPart, signal);
  }

  async #deliver(file: Outgoing, signal: AbortSignal): Promise<void> {
    const { key, name } = file;
    const message = this.#read(file);
    const post = { ...message, answers: this.#presenter?.answeredBy(message) };
    const notice = {
      ...post,
      fields: {},
      body: `A message was refused by this service. \`cryo receive\` prints it, as ${name}.`,
    };
    const wasShown = await this.#orNotice(notice, signal, async () => {
      const parts = this.#pack(...((await this.#presenter?.present(key, post)) ?? [post]));
      const partly = this.#ledger.entries.outbox?.partly;
      // Another format cuts it in other places, and then it starts over.
      const done = partly?.key === key && partly.of === parts.length ? partly.parts : 0;
      await this.#sendParts(
        parts,
        done,
        (sent) => this.#move(() => ({ partly: { key, parts: sent, of: parts.length } })),
        signal,
      );
    });
    this.#presenter?.sent(key, wasShown);
    this.#move(({ sent }) => ({ sent: [...sent, key], partly: null }));
    archiveDelivered(this.#context.chamber, key);
  }

  /** Resolves to false if the service keeps refusing what `send` sends, and has taken the notice in its place. */
  async #orNotice(notice: Post, signal: AbortSignal, send: () => Promise<void>): Promise<boolean> {
    const { name } = notice;
    try {
      await send();
      this.#forgetRefusals(name);
      return true;
    } catch (error) {
      const { mayBeTheMessage } = detailsOf(error);
      if (!mayBeTheMessage) this.#forgetRefusals(name);
      if (!mayBeTheMessage || this.#countRefusal(name) < MAX_REFUSALS) throw error;
      // If the notice gets through, the message itself was at fault, and must not hold up those behind it.
      await this.sendNow({ ...notice, subject: "A message could not be posted" }, signal);
      this.#context.log(`${this.#name}: ${name} was refused, so a notice was posted in its place`);
      this.#forgetRefusals(name);
      return false;
    }
  }

  /** Services refuse a file in many ways, some of which pass for an outage. If the text gets through, it was none. */
  #orNamed(send: SendPart, post: Post, { path }: OutgoingFile): SendPart {
    return (signal) =>
      send(signal).catch(async (error: unknown) => {
        const { mayBeTheMessage, holdMs } = detailsOf(error);
        if (signal.aborted || holdMs) throw error;
        if (!mayBeTheMessage && this.#countRefusal(`${post.name}/${path}`) < MAX_REFUSALS) throw error;
        const why = describeFailure(error, this.secrets());
        const body = `This file is in the chamber: \`${path}\`\n\n${why}`;
        await this.sendNow({ ...post, subject: "A file could not be posted", body, fields: {}, buttons: [] }, signal);
        this.#context.log(`${this.#name}: ${path} was refused, so it was named in a text: ${why}`);
      });
  }

  #countRefusal(key: string): number {
    const { refused } = this.#ledger.entries;
    const times = (refused?.key === key ? refused.times : 0) + 1;
    this.#ledger.update({ refused: { key, times } });
    return times;
  }

  #forgetRefusals(key: string): void {
    if (this.#ledger.entries.refused?.key === key) this.#ledger.update({ refused: null });
  }

  async #sendParts(parts: SendPart[], done: number, save: (done: number) => void, signal: AbortSignal): Promise<void> {
    for (const [index, sendPart] of parts.entries()) {
      if (index < done) continue;
      await this.#send(sendPart, signal);
      if (index + 1 < parts.length) save(index + 1);
    }
  }

  #pack(...posts: Post[]): SendPart[] {
    const connection = this.#connection();
    this.#used = connection;
    return posts.flatMap((post) => {
      const whole = withFiles(this.#context.chamber.paths, post, connection);
      const { files = [], answers } = whole;
      // Its thread may have been closed or deleted since.
      const outside = answers ? connection.pack({ ...whole, answers: undefined }) : [];
      return connection.pack(whole).map((inside, index, { length }) => {
        const [other, file] = [outside[index], files[index - (length - files.length)]];
        const send: SendPart = other ? (signal) => inside(signal).catch(ifRefused(() => other(signal))) : inside;
        return file ? this.#orNamed(send, post, file) : send;
      });
    });
  }

  async #send(sendPart: SendPart, signal: AbortSignal): Promise<void> {
    const pauseMs = this.#lastSentMs + (this.#used?.gapMs ?? 0) - performance.now();
    if (pauseMs > 0) await delay(pauseMs, null, { signal });
    signal.throwIfAborted();
    await sendPart(signal).finally(() => {
      this.#lastSentMs = performance.now();
    });
  }

  /** An attachment, or a file that can't be read, is announced by its name. */
  #read({ name, at }: Outgoing): Post {
    const { paths, zone } = this.#context.chamber;
    const message = readListed(paths.outbox, { name, archived: false }, zone);
    const body = message?.body ?? `There is a file for you in the outbox, or in its archive: ${name}`;
    return { name, from: "cryo", subject: name, timestamp: formatTime(at, zone), fields: {}, ...message, body };
  }

  #move(change: (position: Position) => Partial<Position>): void {
    const { outbox } = this.#ledger.entries;
    if (outbox) this.#ledger.update({ outbox: { ...outbox, ...change(outbox) } });
  }
}

/** Archives what some channel has posted and none still waits for, or only the file with this key. The backlog stays where it is. */
export function archiveDelivered({ paths, config, ledgers }: RelayedChamber, only?: string): void {
  const all = channelsOn(config).map((name) => ledgers.of(name));
  const keys = only === undefined ? new Set(all.flatMap(({ entries }) => entries.outbox?.sent ?? [])) : [only];
  const sent = [...keys].flatMap((key) => findOutgoing(paths, key) ?? []);
  // A long queue is not listed again for each of its messages.
  const behind = all.filter(({ entries }) => sent.some(({ key }) => !entries.outbox?.sent.includes(key)));
  const wanted = new Set(behind.flatMap((ledger) => ledger.waiting().map(({ key }) => key)));
  const done = sent.filter(({ key }) => !wanted.has(key));
  if (done.length > 0)
    archiveSent(
      paths,
      done.map(({ name }) => name),
    );
}
