import type { Acknowledgement, EncodeInput, Mentions } from "../../agents/adapter.ts";
import { liveMail } from "../../agents/prompt/mail.ts";
import { escapeMentions } from "../../agents/prompt/mentions.ts";
import { describeGiven } from "../../app/queries/waiting-mail.ts";
import type { ReadMessage } from "../../chamber/mail/read.ts";
import type { Delivery } from "../../core/events.ts";
import { mailKey } from "../../core/state/session.ts";
import type { GatedChild } from "../../system/gate.ts";
import type { Context } from "../context.ts";

/** What one session takes after its prompt. More mail waits for the next. */
const MAX_OFFERED_BYTES = 256 * 1024;

export interface StreamedPrompt {
  text: string;
  encode: EncodeInput;
  mentions: Mentions | null;
}

/** The open stdin of a CLI that takes mail while it works. Nothing here is stored, so an offer that it never takes costs nothing. */
export class LiveInput {
  readonly #context: Context;
  readonly #number: number;
  readonly #child: GatedChild;
  readonly #prompt: StreamedPrompt;
  readonly #unacknowledged = new Map<string, Delivery>();
  readonly #offered = new Set<string>();
  #offeredBytes = 0;
  #isOpen = false;

  constructor(context: Context, number: number, child: GatedChild, prompt: StreamedPrompt) {
    this.#context = context;
    this.#number = number;
    this.#child = child;
    this.#prompt = prompt;
  }

  get awaitsAcknowledgement(): boolean {
    return this.#unacknowledged.size > 0;
  }

  /** Once the child is past its gate. */
  open(): void {
    this.#isOpen = true;
    this.#write(this.#prompt.text);
  }

  /** The CLI still works through what it was sent, and then exits. */
  close(): void {
    if (this.#isOpen) this.#child.input.end();
    this.#isOpen = false;
  }

  offer(): void {
    const { chamber } = this.#context;
    const view = chamber.view();
    const { session } = view.state;
    if (!this.#isOpen || !session || this.#offeredBytes >= MAX_OFFERED_BYTES) return;
    const { text, given } = liveMail(view, session, this.#notOffered(chamber.inbox.messages(view.now)));
    if (given.length === 0) return;
    for (const message of given) this.#offered.add(mailKey(message));
    this.#offeredBytes += Buffer.byteLength(text);
    this.#unacknowledged.set(this.#write(text), describeGiven(given, this.#context.mask));
  }

  acknowledged({ id, earlierAnswer }: Acknowledgement): void {
    const delivery = this.#unacknowledged.get(id);
    if (!delivery) return;
    this.#unacknowledged.delete(id);
    void this.#context.report({ type: "session.acknowledged", session: this.#number, earlierAnswer, ...delivery });
  }

  *#notOffered(messages: Iterable<ReadMessage>): Generator<ReadMessage> {
    for (const message of messages) if (!this.#offered.has(mailKey(message))) yield message;
  }

  #write(text: string): string {
    const id = crypto.randomUUID();
    this.#child.input.write(this.#prompt.encode(escapeMentions(text, this.#prompt.mentions), id));
    return id;
  }
}
