import type { Ledger } from "../chamber/channels/ledger.ts";
import { placeOf, readSyncFile, type SyncFields, writeSyncFile } from "../chamber/channels/sync-file.ts";
import { postLetter } from "../chamber/mail/write.ts";
import { CURSOR_KEYS, type TwoWayName } from "../chamber/settings/channels.ts";
import type { Incoming, TwoWayLink } from "./link.ts";
import type { Site } from "./site.ts";

export interface Harvest {
  delivered: number;
  /** Posts from senders who are not allowed. */
  ignored: number;
  /** The time until the next pull is due. */
  nextMs: number;
}

/** Turns a channel's new posts into inbox files, and keeps its cursor. */
export class Receiver {
  readonly #site: Site;
  readonly #name: TwoWayName;
  readonly #ledger: Ledger;
  #latest: Promise<unknown> = Promise.resolve();

  constructor(site: Site, name: TwoWayName) {
    this.#site = site;
    this.#name = name;
    this.#ledger = site.chamber.ledgers.of(name);
  }

  /** A pull that a person asks for waits for the daemon's own. */
  pull(link: TwoWayLink, signal: AbortSignal): Promise<Harvest> {
    const pulled = this.#latest.then(() => this.#pull(link, signal));
    this.#latest = pulled.catch(() => undefined);
    return pulled;
  }

  /** From the ledger, which outlasts a sync file that was deleted or reverted; from the file where the ledger is new. */
  cursor({ target }: TwoWayLink): SyncFields {
    const { read } = this.#ledger.entries;
    if (read?.place === placeOf(target)) return read.cursor;
    const fields = Object.entries(this.#fileOf(target) ?? {});
    return Object.fromEntries(fields.filter(([key]) => CURSOR_KEYS.includes(key)));
  }

  advance(link: TwoWayLink, change: SyncFields): void {
    const read = { place: placeOf(link.target), cursor: { ...this.cursor(link), ...change } };
    if (JSON.stringify(read) === JSON.stringify(this.#ledger.entries.read)) return;
    this.#ledger.update({ read });
    const file = this.#fileOf(link.target);
    if (file) writeSyncFile(this.#site.chamber.paths, this.#name, { ...file, ...read.cursor });
  }

  async #pull(link: TwoWayLink, signal: AbortSignal): Promise<Harvest> {
    const harvest = { delivered: 0, ignored: 0 };
    for (;;) {
      const sinceAt = Date.parse(this.#ledger.entries.since);
      const { posts, cursor, hasMore, restMs = 0 } = await link.pull(this.cursor(link), sinceAt, signal);
      signal.throwIfAborted();
      for (const post of posts) harvest[this.#admit(post) ? "delivered" : "ignored"] += 1;
      this.advance(link, cursor);
      if (!hasMore) return { ...harvest, nextMs: Math.max(link.pollMs, restMs) };
    }
  }

  /** The file's name comes from the post, so one that is fetched again after a crash is not written again. */
  #admit({ id, at, from, subject, body, fields, stranger }: Incoming): boolean {
    const { chamber, log } = this.#site;
    if (stranger !== null) {
      log(`${this.#name}: ignored a post from ${stranger}, who is not listed by \`cryo ${this.#name} sync --allow\``);
      return false;
    }
    const postmark = { id: `${this.#name}-${id.padStart(10, "0")}`, decidedAt: at, orderAt: at };
    const letter = { from, subject, body, fields: { source: this.#name, ...fields } };
    chamber.inbox.refresh(postLetter(chamber.paths, chamber.paths.inbox, letter, postmark, chamber.zone), Date.now());
    return true;
  }

  #fileOf(target: SyncFields): SyncFields | null {
    const file = readSyncFile(this.#site.chamber.paths, this.#name);
    return file && placeOf(file) === placeOf(target) ? file : null;
  }
}
