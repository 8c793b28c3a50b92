import { dirname, join } from "node:path";
import * as v from "valibot";
import { ensureDirectory, readOwnFile } from "../../system/files.ts";
import { removeFile, replaceFile } from "../../system/safe-write.ts";
import { ensureHidden } from "../layout.ts";
import type { Paths } from "../paths.ts";
import { parseJson } from "../schema.ts";
import { listOutgoingBut, type Outgoing } from "./outgoing.ts";

/** The ledger is written for each message, so a longer backlog moves to a file of its own. */
const MAX_BACKLOG = 250;

const Fault = v.nullable(v.object({ error: v.string(), retry_at: v.string() }));

const Schema = v.object({
  /** When the channel was first used here. */
  since: v.string(),
  /** The channel's position in the outbox; null while it is off. Files leave these lists as they leave the outbox. */
  outbox: v.nullable(
    v.object({
      /** What lay there when the channel was turned on, unless `NAME.backlog` has it. */
      backlog: v.array(v.string()),
      sent: v.array(v.string()),
      /** A long message, of which this many parts have gone out. */
      partly: v.nullable(v.object({ key: v.string(), parts: v.number(), of: v.number() })),
    }),
  ),
  /** What the service last failed to take, and how often in a row. It is stored, since a tick makes only one try. */
  refused: v.optional(v.nullable(v.object({ key: v.string(), times: v.number() })), null),
  /** How often the files of the next post could not be fetched. */
  failed_fetches: v.optional(v.number(), 0),
  /** How far `place` has been read. The sync file has a copy. */
  read: v.nullable(v.object({ place: v.string(), cursor: v.record(v.string(), v.unknown()) })),
  /** The service asked for no request before this time. */
  hold_until: v.nullable(v.string()),
  faults: v.object({ send: Fault, pull: Fault }),
});

export type Entries = v.InferOutput<typeof Schema>;
export type Direction = keyof Entries["faults"];

/** What one channel has done, in `.cryo/channels/NAME.json`. Only the chamber's owner writes it. */
export class Ledger {
  readonly #paths: Paths;
  readonly #path: string;
  readonly #backlogPath: string;
  entries: Entries;

  constructor(paths: Paths, name: string) {
    this.#paths = paths;
    this.#path = join(channelsFolder(paths), `${name}.json`);
    this.#backlogPath = join(channelsFolder(paths), `${name}.backlog`);
    this.entries = this.#read();
  }

  /** The change holds in memory even if it can't be saved, so a full disk makes nothing repeat. */
  update(change: Partial<Entries>): void {
    const wasOff = this.entries.outbox === null;
    this.entries = { ...this.entries, ...change };
    ensureHidden(this.#paths);
    ensureDirectory(dirname(this.#path), 0o700);
    if (wasOff) removeFile(this.#backlogPath);
    const { outbox } = this.entries;
    if (outbox && outbox.backlog.length > MAX_BACKLOG) {
      replaceFile(this.#backlogPath, outbox.backlog.map((key) => `${JSON.stringify(key)}\n`).join(""), 0o600);
      this.entries = { ...this.entries, outbox: { ...outbox, backlog: [] } };
    }
    replaceFile(this.#path, `${JSON.stringify(this.entries, null, 2)}\n`, 0o600);
  }

  remove(): void {
    this.entries = blank();
    removeFile(this.#path);
    removeFile(this.#backlogPath);
  }

  /** What the channel has yet to deliver, oldest first. */
  waiting(): Outgoing[] {
    const { outbox } = this.entries;
    if (!outbox) return [];
    const done = new Set([...outbox.backlog, ...outbox.sent]);
    return listOutgoingBut(this.#paths, this.#backlogPath).filter(({ key }) => !done.has(key));
  }

  #read(): Entries {
    try {
      const text = readOwnFile(this.#path);
      return text === null ? blank() : parseJson(Schema, text);
    } catch {
      // With the position lost, it is better to post the whole outbox than to pass over a message.
      return { ...blank(), outbox: { backlog: [], sent: [], partly: null } };
    }
  }
}

export function channelsFolder({ hidden }: Paths): string {
  return join(hidden, "channels");
}

function blank(): Entries {
  return {
    since: new Date().toISOString(),
    outbox: null,
    refused: null,
    failed_fetches: 0,
    read: null,
    hold_until: null,
    faults: { send: null, pull: null },
  };
}
