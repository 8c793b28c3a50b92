import { join } from "node:path";
import * as v from "valibot";
import { readOwnFile } from "../../system/files.ts";
import { replaceFile } from "../../system/safe-write.ts";
import { ensureHome, homeOf } from "../home.ts";
import type { Paths } from "../paths.ts";
import { parseJson } from "../schema.ts";

const CHATS = "chats";
/** More than a service hands over in one batch, which is all that a crash can bring again. */
const MAX_HANDLED = 1000;
const MAX_OFFERS = 200;

const Page = v.object({ subject: v.string(), body: v.string() });

const Offer = v.object({
  /** The outbox message or the reply that carries it. */
  key: v.string(),
  kind: v.picklist(["proposal", "tool", "question", "task"]),
  id: v.string(),
  /** The SHA-256 of what it shows. */
  sha256: v.string(),
  /** What is posted. It is emptied once all of it has been. */
  pages: v.array(Page),
  buttons: v.array(v.object({ label: v.string(), token: v.string(), choice: v.string() })),
  isSpent: v.boolean(),
});

const Schema = v.object({
  offers: v.array(Offer),
  /** Commands and presses. One that is not done was begun, and then cryo died. */
  handled: v.array(v.object({ key: v.string(), isDone: v.boolean() })),
  /** What cryo has yet to answer in this chat, and how many parts of it have gone out. */
  replies: v.array(
    v.object({
      ...Page.entries,
      key: v.string(),
      parts: v.number(),
      answers: v.optional(v.record(v.string(), v.string())),
    }),
  ),
});

export type Page = v.InferOutput<typeof Page>;
/** A proposal, a request for a tool, a question or a task, as one chat was shown it. */
export type Offer = v.InferOutput<typeof Offer>;
export type ChatEntries = v.InferOutput<typeof Schema>;

/** What one chat was shown and has commanded. It is in the state home, so that an agent can't make a text look seen. */
export class ChatRecord {
  readonly #paths: Paths;
  readonly #file: string;
  entries: ChatEntries;

  constructor(paths: Paths, channel: string) {
    this.#paths = paths;
    this.#file = `${channel}.json`;
    try {
      this.entries = parseJson(Schema, readOwnFile(join(homeOf(paths), CHATS, this.#file)) ?? "");
    } catch {
      // With no record, nothing counts as shown.
      this.entries = { offers: [], handled: [], replies: [] };
    }
  }

  /** The change holds in memory even if it can't be saved, so a full disk makes nothing repeat. */
  update(change: Partial<ChatEntries>): void {
    const { offers, handled, replies } = { ...this.entries, ...change };
    this.entries = { offers: offers.slice(-MAX_OFFERS), handled: handled.slice(-MAX_HANDLED), replies };
    replaceFile(join(ensureHome(this.#paths, CHATS), this.#file), `${JSON.stringify(this.entries)}\n`, 0o600);
  }
}
