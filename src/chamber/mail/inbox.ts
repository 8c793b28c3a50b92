import { accessSync, constants, type Stats } from "node:fs";
import { join } from "node:path";
import type { MailView, WaitingMail } from "../../core/events.ts";
import { isFromPerson } from "../../core/senders.ts";
import type { Settings } from "../../core/settings.ts";
import type { MailRef } from "../../core/state/run.ts";
import { fnv1a } from "../../core/text.ts";
import { isFromStranger, keepsStrangersApart, ownCount } from "../../core/trust.ts";
import { listDirectory, statOf, unless } from "../../system/files.ts";
import { isIgnored, isSealed, isSyncConflict, OWN_NEWS, stampOf } from "./names.ts";
import { type ReadMessage, readMessage } from "./read.ts";

/** Files that settle within this of each other share a session. */
const BURST_MS = 250;
/** How long a file that goes on growing may hold up a message. */
const COPY_MS = 10_000;
/** A large inbox is listed in full for at most this share of the time. Hints keep it current in between. */
const SCAN_SHARE = 0.1;
/** An inbox that can't be entered counts as empty. Status names it. */
const CLOSED = ["EACCES", "ELOOP"];

interface Entry {
  name: string;
  stamp: string;
  hash: number;
  modifiedAt: number;
  /** When it last changed, by our own clock where we saw it happen. */
  quietSinceAt: number;
  whole: boolean;
  problem: string | null;
  /** Read from the file when it is first needed. */
  sender?: "person" | "answer" | "machine" | "stranger";
}

/** What lies in the inbox, and which of it is whole. Nothing here is stored: a new one learns it all from the folder. */
export class Inbox {
  readonly #folder: string;
  readonly #settings: () => Settings;
  #entries = new Map<string, Entry>();
  readonly #firstSeenAt = new Map<string, number>();
  #hasScanned = false;
  #nextScanMs = 0;
  /** Called once for each message, when it is first known to be whole. */
  onArrival: (name: string) => void = () => undefined;
  /** For a tick, which must end: a file that still changes one settling time after it was first seen is not waited for. */
  leavesChangingFiles: boolean = false;

  constructor(folder: string, settings: () => Settings) {
    this.#folder = folder;
    this.#settings = settings;
  }

  scan(now: number): void {
    const startedMs = uptimeMs();
    const names = unless(CLOSED, () => (statOf(this.#folder)?.isDirectory() ? listDirectory(this.#folder) : [])) ?? [];
    const present = new Set(names);
    for (const name of this.#entries.keys()) if (!present.has(name)) this.#entries.delete(name);
    for (const name of this.#firstSeenAt.keys()) if (!present.has(name)) this.#firstSeenAt.delete(name);
    for (const name of names) this.refresh(name, now);
    this.#hasScanned = true;
    const tookMs = uptimeMs() - startedMs;
    this.#nextScanMs = names.length < 100 ? 0 : startedMs + tookMs / SCAN_SHARE;
  }

  /** Looks at one file again. `renamedIn` says that it arrived in one piece. */
  refresh(name: string, now: number, renamedIn: boolean = false): void {
    if (isIgnored(name)) return;
    const path = join(this.#folder, name);
    const stats = unless(CLOSED, () => statOf(path)) ?? undefined;
    if (!stats) this.#firstSeenAt.delete(name);
    else if (!this.#firstSeenAt.has(name)) this.#firstSeenAt.set(name, now);
    if (stats?.isFile() && stats.size === 0) return void this.#entries.delete(name);
    const earlier = this.#entries.get(name);
    const stamp = stats ? stampOf(stats) : "";
    // A name that isn't UTF-8 comes back from the listing altered, and then names nothing.
    if (!stats && !name.includes("\ufffd")) return void this.#entries.delete(name);
    const entry: Entry =
      earlier?.stamp === stamp && !earlier.problem
        ? earlier
        : {
            name,
            stamp,
            hash: fnv1a(`${name}/${stamp}`),
            modifiedAt: stats?.mtimeMs ?? now,
            quietSinceAt: this.#hasScanned ? now : Math.min(now, Math.floor(stats?.ctimeMs ?? now)),
            whole: false,
            problem: problemWith(path, name, stats),
          };
    this.#entries.set(name, entry);
    if (stats && (isSealed(name, stats) || (renamedIn && !this.#settings().settleRenamed))) this.#markWhole(entry);
  }

  view(now: number): MailView {
    if (uptimeMs() >= this.#nextScanMs) this.scan(now);
    const settleMs = this.#settings().inboxSettleMs;
    const settling: number[] = [];
    let [count, hash, newestAt] = [0, 0, 0];
    const isApart = keepsStrangersApart(this.#settings(), null);
    const strangers = { count: 0, oldestAt: now };
    for (const entry of this.#entries.values()) {
      entry.quietSinceAt = Math.min(entry.quietSinceAt, now);
      if (!entry.whole && entry.quietSinceAt + settleMs <= now) this.#markWhole(entry);
      if (entry.problem) continue;
      if (isApart && entry.whole && this.#senderOf(entry) === "stranger") {
        strangers.count += 1;
        strangers.oldestAt = Math.min(strangers.oldestAt, entry.quietSinceAt);
        continue;
      }
      if (!entry.name.endsWith(`${OWN_NEWS}.md`)) newestAt = Math.max(newestAt, entry.quietSinceAt);
      if (entry.whole) [count, hash] = [count + 1, (hash + entry.hash) >>> 0];
      else if (!this.#isLeft(entry)) settling.push(entry.quietSinceAt + settleMs);
    }
    settling.sort((a, b) => a - b);
    const settlesAt = settling.findLast((at) => at <= (settling[0] ?? 0) + BURST_MS) ?? null;
    return {
      count: count + strangers.count,
      ...(strangers.count > 0 && { strangers }),
      digest: `${count}-${hash}`,
      newestAt: newestAt || null,
      settlesAt,
      ...this.#whoWrote(),
      heldUntilAt: this.#heldUntilAt(now),
    };
  }

  /** Reads from the newest back, and only until it finds a person's message. */
  #whoWrote(): Pick<MailView, "personAt" | "closesQuestionsAt"> {
    let personAt: number | null = null;
    const whole = [...this.#entries.values()].filter((entry) => entry.whole);
    for (const entry of whole.sort((a, b) => b.quietSinceAt - a.quietSinceAt)) {
      if (isPersons(this.#senderOf(entry))) personAt ??= entry.quietSinceAt;
      if (entry.sender === "person") return { personAt, closesQuestionsAt: entry.quietSinceAt };
    }
    return { personAt, closesQuestionsAt: null };
  }

  /** A picture that is still being written holds its caption, also if it was begun a moment after it. */
  #heldUntilAt(now: number): number | null {
    const settleMs = this.#settings().inboxSettleMs;
    const entries = [...this.#entries.values()].filter(({ problem }) => !problem);
    const firstWholeAt = entries.reduce((at, one) => (one.whole ? Math.min(at, one.quietSinceAt) : at), now);
    const belongs = (one: Entry): boolean =>
      !one.whole &&
      !this.#isLeft(one) &&
      Math.min(one.quietSinceAt, this.#firstSeenAt.get(one.name) ?? now) <= firstWholeAt + BURST_MS;
    const settledAt = entries.filter(belongs).reduce((at, one) => Math.max(at, one.quietSinceAt + settleMs), 0);
    const untilAt = Math.min(settledAt, firstWholeAt + COPY_MS + settleMs);
    return untilAt > now ? untilAt : null;
  }

  /** How many whole messages there are for a trusted session, besides `given`. */
  countBeside(given: MailRef[], now: number): number {
    const count = ownCount(this.view(now));
    const isCounted = ({ name, stamp }: MailRef): boolean => {
      const entry = this.#entries.get(name);
      return entry?.stamp === stamp && entry.whole;
    };
    return count - given.filter(isCounted).length;
  }

  /** Messages, whole or still settling. */
  get size(): number {
    return this.#entries.size - this.skipped().length;
  }

  skipped(): { name: string; reason: string }[] {
    return [...this.#entries.values()].flatMap(({ name, problem }) => (problem ? { name, reason: problem } : []));
  }

  /** The oldest whole messages, up to `most` of a person's, and as many of strangers' and of the others. */
  waiting(most: number = Infinity): WaitingMail[] {
    const whole = [...this.#entries.values()].filter((entry) => entry.whole);
    const room = { person: most, machine: most, stranger: most };
    const isApart = keepsStrangersApart(this.#settings(), null);
    return whole
      .sort((a, b) => a.modifiedAt - b.modifiedAt || (a.name < b.name ? -1 : 1))
      .flatMap((entry) => {
        const byPerson = isPersons(this.#senderOf(entry));
        const untrusted = isApart && entry.sender === "stranger";
        const kind = byPerson ? "person" : untrusted ? "stranger" : "machine";
        return room[kind]-- > 0 ? { name: entry.name, byPerson, ...(untrusted && { untrusted }) } : [];
      });
  }

  /** Each is read only when the caller gets to it. */
  *messages(names: string[], now: number): Generator<ReadMessage> {
    for (const name of names) {
      const message = this.message(name, now);
      if (message) yield message;
    }
  }

  /** Null unless it is there and whole. */
  message(name: string, now: number): ReadMessage | null {
    const entry = this.#entries.get(name);
    const message = entry?.whole ? this.#read(entry) : null;
    if (message?.stamp === entry?.stamp) return message;
    this.refresh(name, now);
    return null;
  }

  #senderOf(entry: Entry): Entry["sender"] {
    entry.sender ??= senderOf(this.#read(entry));
    return entry.sender;
  }

  #read({ name, stamp }: Entry): ReadMessage | null {
    try {
      return readMessage(this.#folder, name, this.#settings().zone);
    } catch {
      // If it is still there unchanged, it goes by path. Passing over it would start empty sessions for ever.
      const stats = statOf(join(this.#folder, name));
      return stats && stampOf(stats) === stamp
        ? { name, from: "human", subject: name, timestamp: "", body: null, fields: {}, stamp }
        : null;
    }
  }

  #isLeft({ name, quietSinceAt }: Entry): boolean {
    const changedForMs = quietSinceAt - (this.#firstSeenAt.get(name) ?? quietSinceAt);
    return this.leavesChangingFiles && changedForMs > this.#settings().inboxSettleMs;
  }

  #markWhole(entry: Entry): void {
    if (entry.whole || entry.problem || this.#isLeft(entry)) return;
    entry.whole = true;
    this.onArrival(entry.name);
  }
}

function isPersons(sender: Entry["sender"]): boolean {
  return sender === "person" || sender === "answer";
}

function senderOf(message: ReadMessage | null): Entry["sender"] {
  if (message && isFromStranger(message)) return "stranger";
  if (!message || !isFromPerson(message)) return "machine";
  return message.fields.answers ? "answer" : "person";
}

function problemWith(path: string, name: string, stats: Stats | undefined): string | null {
  if (!stats) return "its name is not UTF-8";
  if (stats.isSymbolicLink()) return "it is a link";
  if (stats.isDirectory()) return "it is a folder";
  if (!stats.isFile()) return "it is not a regular file";
  if (isSyncConflict(name)) return "it is a sync-conflict copy";
  try {
    accessSync(path, constants.R_OK);
    return null;
  } catch {
    return "it can't be read";
  }
}

/** The first use of `performance` loads a module, which `cryo status` can do without. */
function uptimeMs(): number {
  return process.uptime() * 1000;
}
