import { EventEmitter, once } from "node:events";
import { SocketModeClient } from "@slack/socket-mode";
import * as v from "valibot";
import { SECOND_MS } from "../../core/time/duration.ts";
import { createDispatcher } from "../dispatcher.ts";
import { ChannelFailure } from "../failure.ts";
import { TIMEOUT_MS } from "../http.ts";
import { clientOptions, failureOf, SILENT, tokenOf } from "./api.ts";
import type { Conversation } from "./history.ts";
import {
  EditSchema,
  MessageSchema,
  PressSchema,
  type SlackEdit,
  type SlackMessage,
  type SlackPress,
} from "./incoming.ts";
import { APP_TOKEN } from "./target.ts";

/** A connection that ends sooner has not been recycled, and opening the next at once would be a storm. */
const SHORT_LIFE_MS = 5 * SECOND_MS;
const MAX_SHORT_LIVES = 3;
/** The library's 5 s would have the process wake every other second. */
const PONG_TIMEOUT_MS = 30 * SECOND_MS;
const FIX = "Check that Socket Mode is on for the app, and that any proxy lets WebSockets through.";

const EventSchema = v.object({
  event: v.object({ ...MessageSchema.entries, type: v.literal("message"), channel: v.string() }),
});

export interface Envelope {
  message?: SlackMessage;
  edit?: SlackEdit;
  press?: SlackPress;
  ack(): Promise<void>;
}

/** Socket Mode, one connection at a time. It never reconnects by itself, since each gap must be caught up with. */
export class Socket {
  /** What has come for our conversation and has not been acknowledged, oldest first. */
  readonly waiting = new Set<Envelope>();
  readonly #conversation: Conversation;
  readonly #changes = new EventEmitter();
  #current: { client: SocketModeClient; end: AbortController; openedMs: number | null } | null = null;
  #shortLives = 0;

  constructor(conversation: Conversation) {
    this.#conversation = conversation;
  }

  get isOpen(): boolean {
    return this.#current !== null;
  }

  async open(signal: AbortSignal): Promise<void> {
    if (this.#shortLives >= MAX_SHORT_LIVES) {
      this.#shortLives -= 1;
      throw new ChannelFailure(`Slack keeps closing the connection. ${FIX}`);
    }
    const conversation = this.#conversation;
    const end = new AbortController();
    const client = new SocketModeClient({
      appToken: tokenOf(conversation, APP_TOKEN),
      autoReconnectEnabled: false,
      clientPingTimeout: PONG_TIMEOUT_MS,
      logger: SILENT,
      dispatcher: createDispatcher(conversation.env, end.signal, "websocket"),
      clientOptions: clientOptions(conversation, end.signal),
    });
    const current = { client, end, openedMs: null as number | null };
    this.#current = current;
    client.on("slack_event", ({ body, ack }: { body: unknown; ack(): Promise<void> }) => this.#receive(body, ack));
    client.on("disconnected", () => {
      if (this.#current !== current) return;
      const isShort = current.openedMs !== null && performance.now() - current.openedMs < SHORT_LIFE_MS;
      this.#shortLives = isShort ? this.#shortLives + 1 : 0;
      this.#current = null;
      end.abort();
      this.#changes.emit("change");
    });
    const giveUp = (): void => void this.close();
    // A moment after the request's own timeout, whose error says more.
    const timer = setTimeout(giveUp, TIMEOUT_MS + 500);
    signal.addEventListener("abort", giveUp);
    try {
      await client.start();
      current.openedMs = performance.now();
    } catch (error) {
      await this.close();
      const failure = failureOf(error, APP_TOKEN);
      throw failure instanceof ChannelFailure ? failure : new ChannelFailure(`Slack's WebSocket did not open. ${FIX}`);
    } finally {
      clearTimeout(timer);
      signal.removeEventListener("abort", giveUp);
    }
  }

  /** Resolves when something waits, the connection has ended, or the time is up. */
  async wait(ms: number, signal: AbortSignal): Promise<void> {
    if (this.waiting.size > 0 || !this.isOpen) return;
    const timer = setTimeout(() => this.#changes.emit("change"), ms);
    await once(this.#changes, "change", { signal }).finally(() => clearTimeout(timer));
  }

  /** One that fails, as on a connection that has ended, only brings a repeat. */
  async acknowledge(envelopes: Envelope[]): Promise<void> {
    for (const envelope of envelopes) this.waiting.delete(envelope);
    await Promise.allSettled(envelopes.map(({ ack }) => ack()));
  }

  async close(): Promise<void> {
    const current = this.#current;
    this.#current = null;
    this.#changes.emit("change");
    await current?.client.disconnect();
    current?.end.abort();
  }

  #receive(body: unknown, ack: () => Promise<void>): void {
    const { channel } = this.#conversation;
    const [event, press] = [v.safeParse(EventSchema, body), v.safeParse(PressSchema, body)];
    const edit = v.safeParse(v.object({ event: EditSchema }), body);
    if (edit.success && edit.output.event.channel === channel) this.waiting.add({ edit: edit.output.event, ack });
    else if (event.success && event.output.event.channel === channel)
      this.waiting.add({ message: event.output.event, ack });
    else if (press.success && press.output.channel.id === channel) this.waiting.add({ press: press.output, ack });
    else void this.acknowledge([{ ack }]);
    if (this.waiting.size > 0) this.#changes.emit("change");
  }
}
