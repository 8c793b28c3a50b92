import { dirname, join } from "node:path";
import * as v from "valibot";
import { CHANNELS, isTwoWay } from "../../channels/registry.ts";
import type { ChannelStatus } from "../../protocol/status.ts";
import { ensureDirectory, listDirectory, readOwnFile, statOf, unless } from "../../system/files.ts";
import { removeFile, replaceFile } from "../../system/safe-write.ts";
import { ensureHidden } from "../layout.ts";
import { askFolder } from "../mail/folder-index.ts";
import { byTime, type Entry } from "../mail/listing.ts";
import { timeInName } from "../mail/names.ts";
import { listUnmarked } from "../mail/unmarked.ts";
import type { Paths } from "../paths.ts";
import { parseJson } from "../schema.ts";
import type { Config } from "../settings/config.ts";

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

const NAMES = ["webhook", "command", "heartbeat", ...CHANNELS.map(({ name }) => name)] as const;
export type ChannelName = (typeof NAMES)[number];

/** The channels that the daemon runs. */
export function channelsOn({ file: { notify }, targets }: Config): ChannelName[] {
  const { webhook, command, heartbeat_url: heartbeat } = notify;
  const settings = { webhook, command, heartbeat };
  return NAMES.filter((name) => (isTwoWay(name) ? targets[name]?.sync : settings[name]));
}

/** The ledgers of a chamber, each read when it is first needed. Status reads them too, with or without a daemon. */
export class Ledgers {
  readonly #paths: Paths;
  readonly #open = new Map<ChannelName, Ledger>();

  constructor(paths: Paths) {
    this.#paths = paths;
  }

  of(name: ChannelName): Ledger {
    const ledger = this.#open.get(name) ?? new Ledger(this.#paths, name);
    this.#open.set(name, ledger);
    return ledger;
  }

  /** Gives a channel that was just turned on its position, behind all that is in the outbox, and takes it from one turned off. */
  match(config: Config): void {
    const on = channelsOn(config);
    const stored = listDirectory(channelsFolder(this.#paths));
    for (const name of NAMES) {
      try {
        if (on.includes(name)) this.#turnOn(name);
        else if (stored.includes(`${name}.json`)) this.#turnOff(name, config);
      } catch {
        // It holds in memory. A channel saves its ledger before it posts, and reports the fault then.
      }
    }
  }

  describe(config: Config): ChannelStatus[] {
    const on = channelsOn(config);
    return on.map((name) => {
      const ledger = this.of(name);
      const { send, pull } = ledger.entries.faults;
      const fault = send ?? pull;
      const waiting = name === "heartbeat" ? 0 : ledger.waiting().length;
      return { name, waiting, error: fault?.error ?? null, retry_at: fault?.retry_at ?? null };
    });
  }

  #turnOn(name: ChannelName): void {
    const ledger = this.of(name);
    if (name === "heartbeat" || ledger.entries.outbox) return;
    ledger.update({ outbox: { backlog: listOutgoing(this.#paths).map(({ key }) => key), sent: [], partly: null } });
  }

  #turnOff(name: ChannelName, { targets }: Config): void {
    const ledger = this.of(name);
    // `pull` and `push` go on working with the sync off.
    const isSetUp = isTwoWay(name) && targets[name] !== null;
    if (!isSetUp) ledger.remove();
    else if (ledger.entries.outbox) ledger.update({ outbox: null, faults: { send: null, pull: null } });
  }
}

/** A file in the outbox, as the channels see it. */
export interface Outgoing {
  name: string;
  /** What a ledger knows it by. A person may use a name again, so there it includes the file's time. */
  key: string;
  at: number;
  /** False for a file that someone other than cryo put there, and may still be writing. */
  isOurs: boolean;
}

/** The whole outbox, oldest first. */
function listOutgoing(paths: Paths): Outgoing[] {
  return asOutgoing(
    paths,
    askFolder(paths, paths.outbox, (listing) => listing.newest()),
  );
}

/** The outbox without the keys that the file `backlog` has, at a cost that doesn't grow with them. */
function listOutgoingBut(paths: Paths, backlog: string): Outgoing[] {
  return asOutgoing(paths, listUnmarked(paths, paths.outbox, { path: backlog, keyOf }));
}

/** Null once the file has left the outbox, or has been changed. */
export function findOutgoing(paths: Paths, key: string): Outgoing | null {
  const [name = ""] = key.split("/");
  const file = statOf(join(paths.outbox, name)) && outgoingNamed(paths, name);
  return file?.key === key ? file : null;
}

function asOutgoing(paths: Paths, entries: Entry[]): Outgoing[] {
  return entries.flatMap(({ name }) => outgoingNamed(paths, name) ?? []).sort(byTime);
}

/** Links, folders and empty files are no messages. */
function outgoingNamed({ outbox }: Paths, name: string): Outgoing | null {
  const at = timeInName(name);
  if (at !== null) return { name, key: name, at, isOurs: true };
  const stats = unless(["EACCES"], () => statOf(join(outbox, name)));
  if (!stats?.isFile() || stats.size === 0) return null;
  return { name, key: keyOf({ name, at: stats.mtimeMs }), at: stats.mtimeMs, isOurs: false };
}

function keyOf({ name, at }: Entry): string {
  return timeInName(name) === null ? `${name}/${at}` : name;
}
