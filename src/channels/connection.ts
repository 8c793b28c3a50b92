import type { Message } from "../core/vocabulary.ts";
import type { SyncFields, Target } from "./target.ts";

/** An outbox message on its way out. */
export interface Post extends Message {
  /** Markdown. */
  body: string;
  /** They follow the text, each as a part of its own. Only a connection with `takesFiles` gets any. */
  files?: OutgoingFile[];
  /** They go under the last part of the text. A service with no buttons leaves them out, since the text has commands for them. */
  buttons?: Button[];
  /** The `fields` of the post in this chat that it answers. They say which thread it belongs in, and never change its parts. */
  answers?: Incoming["fields"];
}

export interface OutgoingFile {
  name: string;
  /** In the chamber. */
  path: string;
  size: number;
  read(): Promise<Buffer>;
}

export interface Button {
  /** Plain text, of 60 characters at most. */
  label: string;
  /** Up to 32 ASCII letters and digits, which a press gives back. */
  token: string;
}

/** Sends one part of a message. It resolves once the service has it. */
export type SendPart = (signal: AbortSignal) => Promise<void>;

/** All that is particular to one service. Order, retries and records are the same for all. */
export interface Connection {
  /** The same post must give the same parts, since a delivery may go on after a restart. */
  pack(post: Post): SendPart[];
  /** The pause that the service wants between two posts. */
  gapMs: number;
  /** The size of the largest file that it can post. Any other file is named in the text. */
  takesFiles?: { maxBytes: number };
  /** What an error must never repeat. */
  secrets(): string[];
}

export interface TwoWayConnection extends Connection {
  /** The settings in use. */
  target: Target;
  /** What has come since `cursor`, oldest first and without our own posts. With an empty cursor, since `sinceAt`. */
  pull(cursor: SyncFields, sinceAt: number, signal: AbortSignal): Promise<Pulled>;
  /**
   * The daemon calls this in place of `pull`, and again as soon as it resolves. It waits until something has come, and may
   * give up with nothing. `signal` ends only this wait, as it does when a person asks for a pull.
   */
  listen?(cursor: SyncFields, sinceAt: number, signal: AbortSignal): Promise<Pulled>;
  /** Shows that the agent is at work, or no longer. Resolves to the time until the sign must be renewed, or null if it stays. */
  showWork?(isWorking: boolean, cursor: SyncFields, signal: AbortSignal): Promise<number | null>;
  /** Ends what `listen` keeps open: after a reload, when the sync is turned off, and when the daemon stops. */
  close?(): Promise<void>;
}

export interface Pulled {
  posts: Incoming[];
  /** The fields of the sync file that say how far it has been read. */
  cursor: SyncFields;
  /** There is more to fetch straight away. */
  hasMore?: boolean;
  /** A pull that was costly asks for this pause before the next. */
  restMs?: number;
  /** Tells the service that it may forget these posts. It is called once they and the cursor are on disk. */
  confirm?(signal: AbortSignal): Promise<void>;
  /** Something that the user must know, such as that posts may have been missed. It is posted once for each `id`. */
  notice?: { id: string; at: number; text: string };
}

export interface Incoming {
  /** Fits in a file name. With `at`, it is the same whenever and however the post is fetched. */
  id: string;
  at: number;
  from: string;
  subject: string;
  body: string;
  fields: Record<string, string>;
  /** What `--allow` must list to let it in, or null if it is let in. */
  stranger: string | null;
  files?: IncomingFile[];
  /** The text of our own post that it answers, from its title on, where `fields.quoting` doesn't have that. */
  answered?(signal: AbortSignal): Promise<string | undefined>;
  /** What it holds that can't be passed on, as a sentence. Its sender is told, and so is the agent if there is more to it. */
  unread?: string;
  /** Set when this is the press of a button. Its `id` is then the press's own, and its `body` is not read. */
  press?: Press;
}

export interface IncomingFile {
  /** It may be known only once `fetch` has been called. */
  name: string;
  /**
   * Called only for a post that is let in. After a failure with `mayBeTheMessage` the post is delivered without the file,
   * and says why. After any other, the whole pull is tried again.
   */
  fetch(signal: AbortSignal): Promise<AsyncIterable<Uint8Array> | Iterable<Uint8Array>>;
}

export interface Press {
  token: string;
  /** Acknowledges it where the service wants that, and may fail. The relay posts the outcome to the chat itself. */
  answer?(outcome: { text: string; isSpent: boolean }, signal: AbortSignal): Promise<void>;
}
