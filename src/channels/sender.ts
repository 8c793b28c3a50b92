import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import type { Entries, Ledger } from "../chamber/channels/ledger.ts";
import { type ChannelName, channelsOn } from "../chamber/channels/ledgers.ts";
import { listOutgoing, type Outgoing } from "../chamber/channels/outgoing.ts";
import { ensureBox } from "../chamber/layout.ts";
import { readListed } from "../chamber/mail/read.ts";
import { archiveOf } from "../chamber/paths.ts";
import { formatTime } from "../core/time/format.ts";
import { unless } from "../system/files.ts";
import { moveInto, syncDirectory } from "../system/safe-write.ts";
import { particularsOf } from "./failure.ts";
import type { Job } from "./lane.ts";
import type { Link, Parcel, Post } from "./link.ts";
import type { Chamber, Site } from "./site.ts";

/** After this many refusals of one message, a notice about it is offered in its place. */
const MAX_REFUSALS = 3;
/** The ledger is written after each message, and sheds the archived ones between rounds. */
const ROUND_SIZE = 200;

type Position = NonNullable<Entries["outbox"]>;

/** Delivers the outbox to one channel, in order. Its position is saved after each part that the service has taken. */
export class Sender implements Job {
  readonly #site: Site;
  readonly #name: ChannelName;
  readonly #link: () => Link;
  readonly #ledger: Ledger;
  #lastSentMs = Number.NEGATIVE_INFINITY;
  #refusals = 0;
  #used: Link | null = null;

  /** The link is asked for at each use, since a reload may replace it. */
  constructor(site: Site, name: ChannelName, link: () => Link) {
    this.#site = site;
    this.#name = name;
    this.#link = link;
    this.#ledger = site.chamber.ledgers.of(name);
  }

  secrets(): string[] {
    return this.#used?.secrets() ?? [];
  }

  async run(signal: AbortSignal): Promise<number | null> {
    const { chamber } = this.#site;
    // Listed anew after each round, so that what came meanwhile goes out too.
    for (;;) {
      const files = listOutgoing(chamber.paths);
      const present = new Set(files.map(({ key }) => key));
      const waiting = this.#ledger.waiting(files);
      const ready = waiting.filter(
        ({ isOurs, at }) => isOurs || Math.abs(Date.now() - at) >= chamber.settings.inboxSettleMs,
      );
      archiveDelivered(chamber, files);
      if (ready.length === 0) return waiting.length > 0 ? chamber.settings.inboxSettleMs : null;
      this.#move(({ backlog, sent }) => ({
        backlog: backlog.filter((key) => present.has(key)),
        sent: sent.filter((key) => present.has(key)),
      }));
      for (const file of ready.slice(0, ROUND_SIZE)) await this.#deliver(file, signal);
    }
  }

  /** Sends a post that is not in the outbox. */
  async sendNow(post: Post, signal: AbortSignal): Promise<void> {
    for (const parcel of this.#pack(post)) await this.#send(parcel, signal);
  }

  async #deliver(file: Outgoing, signal: AbortSignal): Promise<void> {
    const { key, name } = file;
    const post = this.#read(file);
    try {
      const parcels = this.#pack(post);
      const partly = this.#ledger.entries.outbox?.partly;
      // Another format cuts it in other places, and then it starts over.
      const done = partly?.key === key && partly.of === parcels.length ? partly.parts : 0;
      for (const [index, parcel] of parcels.entries()) {
        if (index < done) continue;
        await this.#send(parcel, signal);
        if (index + 1 < parcels.length) this.#move(() => ({ partly: { key, parts: index + 1, of: parcels.length } }));
      }
    } catch (error) {
      this.#refusals = particularsOf(error).mayBeTheMessage ? this.#refusals + 1 : 0;
      if (this.#refusals < MAX_REFUSALS) throw error;
      // If the notice gets through, the message itself was at fault, and must not hold up those behind it.
      const body = `A message was refused by this service. \`cryo receive\` prints it, as ${name}.`;
      await this.sendNow({ ...post, subject: "A message could not be posted", body }, signal);
      this.#site.log(`${this.#name}: ${name} was refused, so a notice was posted in its place`);
    }
    this.#refusals = 0;
    this.#move(({ sent }) => ({ sent: [...sent, key], partly: null }));
    archiveDelivered(this.#site.chamber, [file]);
  }

  #pack(post: Post): Parcel[] {
    this.#used = this.#link();
    return this.#used.pack(post);
  }

  async #send(parcel: Parcel, signal: AbortSignal): Promise<void> {
    const pauseMs = this.#lastSentMs + (this.#used?.gapMs ?? 0) - performance.now();
    if (pauseMs > 0) await delay(pauseMs, null, { signal });
    signal.throwIfAborted();
    await parcel(signal).finally(() => {
      this.#lastSentMs = performance.now();
    });
  }

  /** An attachment, or a file that can't be read, is announced by its name. */
  #read({ name, at }: Outgoing): Post {
    const { paths, zone } = this.#site.chamber;
    const message = readListed(paths.outbox, { name, archived: false }, zone);
    const body = message?.body ?? `There is a file for you in the outbox, or in its archive: ${name}`;
    return { name, from: "cryo", subject: name, timestamp: formatTime(at, zone), fields: {}, ...message, body };
  }

  #move(change: (position: Position) => Partial<Position>): void {
    const { outbox } = this.#ledger.entries;
    if (outbox) this.#ledger.update({ outbox: { ...outbox, ...change(outbox) } });
  }
}

/** Archives those of `files` that some channel has posted and none still waits for. The backlog stays where it is. */
export function archiveDelivered({ paths, config, ledgers }: Chamber, files: Outgoing[]): void {
  const all = channelsOn(config).map((name) => ledgers.of(name));
  const sent = new Set(all.flatMap(({ entries }) => entries.outbox?.sent ?? []));
  const wanted = new Set(all.flatMap((ledger) => ledger.waiting(files)));
  const done = files.filter((file) => sent.has(file.key) && !wanted.has(file));
  if (done.length === 0) return;
  ensureBox(paths, paths.outbox);
  for (const { name } of done)
    unless(["ENOENT"], () => moveInto(join(paths.outbox, name), archiveOf(paths.outbox), name));
  syncDirectory(archiveOf(paths.outbox));
  syncDirectory(paths.outbox);
}
