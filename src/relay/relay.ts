import { type ChannelName, channelsOn } from "../chamber/channels/ledger.ts";
import { appendLog } from "../chamber/logs.ts";
import type { Config } from "../chamber/settings/config.ts";
import type { TwoWayConnection } from "../channels/connection.ts";
import { channelNamed, isTwoWay, type TwoWayName } from "../channels/registry.ts";
import { escapeLine } from "../core/text.ts";
import type { Call } from "../protocol/requests.ts";
import { type Chat, openChat } from "./chat/chat.ts";
import { Commands } from "./chat/commands.ts";
import { Presenter } from "./chat/presenter.ts";
import { type Carrier, Connections } from "./connections.ts";
import type { RelayContext, RelayedChamber } from "./context.ts";
import { Heartbeat } from "./notify/heartbeat.ts";
import { Receiver } from "./receiver.ts";
import { archiveDelivered, Sender } from "./sender.ts";
import { WorkSign } from "./work-sign.ts";
import { heldMs, type Work, Worker } from "./worker.ts";

const FAREWELL =
  "cryo has stopped, and no longer reads this chat. To go on, run `cryo start` in the chamber, and then write again.";

/** What the daemon gives the channels that it runs. */
export interface DaemonContext extends Omit<RelayContext, "chamber" | "hearsPresses"> {
  /** `cryo tick` pulls once, and leaves what fails to the next tick. */
  isTick: boolean;
  isHealthy(): boolean;
  /** Whether the agent that answers mail is in a session. */
  isWorking(): boolean;
}

interface Crew {
  send: Worker;
  pull?: Worker;
  sign?: WorkSign;
}

/** The channels of one chamber. The daemon keeps them running; `pull` and `push` use them with or without it. */
export class Relay {
  static readonly #all = new WeakMap<RelayedChamber, Relay>();

  readonly connections: Connections;
  readonly #context: RelayContext;
  readonly #senders = new Map<Carrier, Sender>();
  readonly #receivers = new Map<TwoWayName, Receiver>();
  readonly #workers = new Map<ChannelName, Crew>();
  readonly #chats = new Map<TwoWayName, Chat>();
  readonly #pulled = new Set<ChannelName>();
  #call: Call | null = null;
  #daemon: DaemonContext | null = null;
  #followed: Config | null = null;
  #heartbeat: Heartbeat | null = null;

  /** One for each chamber in a process, so that a request and the daemon's own work never cross. */
  static of(chamber: RelayedChamber): Relay {
    const relay = Relay.#all.get(chamber) ?? new Relay(chamber);
    Relay.#all.set(chamber, relay);
    return relay;
  }

  private constructor(chamber: RelayedChamber) {
    const logAlone = (text: string): void => appendLog(chamber.paths, [escapeLine(`Daemon: ${text}`)]);
    const log = (text: string): void => (this.#daemon?.log ?? logAlone)(text);
    const call = ((...request: Parameters<Call>) => {
      if (!this.#call) throw new Error("A chat was served before the relay had a way to make requests.");
      return this.#call(...request);
    }) as Call;
    const hearsPresses = (): boolean => this.#daemon?.isTick === false;
    this.#context = { chamber, log, call, hearsPresses, changed: () => this.#daemon?.changed() };
    this.connections = new Connections(chamber);
  }

  /** Must come before a chat's commands are read. */
  answerWith(call: Call): void {
    this.#call = call;
  }

  sender(name: Carrier): Sender {
    const presenter = isTwoWay(name) ? new Presenter(this.#chat(name)) : null;
    const sender =
      this.#senders.get(name) ?? new Sender(this.#context, name, () => this.connections.carrier(name), presenter);
    this.#senders.set(name, sender);
    return sender;
  }

  receiver(name: TwoWayName): Receiver {
    const receiver = this.#receivers.get(name) ?? new Receiver(this.#context, channelNamed(name), this.#chat(name));
    this.#receivers.set(name, receiver);
    return receiver;
  }

  /** Matches the workers to the settings, and wakes those that have work. */
  sync(daemon: DaemonContext): void {
    this.#daemon = daemon;
    this.answerWith(daemon.call);
    const { config, ledgers } = this.#context.chamber;
    if (config !== this.#followed) this.#follow(config);
    for (const [name, { send, sign }] of this.#workers) {
      const hasWork = name === "heartbeat" ? this.#heartbeat?.isDue : ledgers.of(name).waiting().length > 0;
      if (hasWork || this.#hasReplies(name)) send.nudge();
      sign?.set(daemon.isWorking());
    }
  }

  /** Whether every channel has been read once, or tried. */
  hasPulled(): boolean {
    const isRead = ([name, { pull }]: [ChannelName, Crew]): boolean => !pull?.isRunning || this.#pulled.has(name);
    return this.#followed !== null && [...this.#workers].every(isRead);
  }

  isGathering(): boolean {
    return [...this.#receivers.values()].some(({ isGathering }) => isGathering);
  }

  /** Tells each chat that the daemon is leaving, once for each `session` that ends the plan. */
  sayFarewell(session: number): void {
    for (const name of [...this.#workers.keys()].filter(isTwoWay))
      new Commands(this.#chat(name)).say(`complete-${session}`, "The plan is complete", FAREWELL);
  }

  isDrained(): boolean {
    const { config, ledgers } = this.#context.chamber;
    for (const [name, { send, pull }] of this.#workers)
      if (send.isRunning || (pull?.isRunning && isTwoWay(name) && !this.receiver(name).isListening)) return false;
    return ledgers
      .describe(config)
      .every(
        ({ name, waiting, error }) => (waiting === 0 && !this.#hasReplies(name)) || (error && this.#daemon?.isTick),
      );
  }

  async close(): Promise<void> {
    await Promise.all([...this.#workers.values()].map(dismiss));
    await this.connections.close();
  }

  #hasReplies(name: string): boolean {
    return isTwoWay(name) && this.#chat(name).record.entries.replies.length > 0;
  }

  #follow(config: Config): void {
    this.#followed = config;
    const on = channelsOn(config);
    for (const [name, crew] of this.#workers) {
      if (on.includes(name)) continue;
      this.#workers.delete(name);
      void dismiss(crew);
    }
    // What they are waiting for would be judged by the old settings.
    for (const receiver of this.#receivers.values()) receiver.stopListening();
    this.connections.follow(config);
    for (const name of on.filter((candidate) => !this.#workers.has(candidate)))
      this.#workers.set(name, this.#open(name));
    // New settings may be the fix, so a failing channel need not sit out its backoff.
    for (const worker of this.#everyWorker()) worker.hurry();
    // The channel that a message was waiting for may just have been turned off.
    archiveDelivered(this.#context.chamber);
  }

  #open(name: ChannelName): Crew {
    if (name === "heartbeat") {
      this.#heartbeat = new Heartbeat(
        () => this.connections.monitor(),
        () => this.#daemon?.isHealthy() ?? false,
      );
      return { send: new Worker(this.#context, name, "send", this.#heartbeat) };
    }
    const send = new Worker(this.#context, name, "send", this.#afterLoading(name, this.sender(name)));
    if (!isTwoWay(name)) return { send };
    const pull = new Worker(this.#context, name, "pull", this.#afterLoading(name, this.#poll(name)));
    const sign = new WorkSign(async (isWorking, signal) => {
      await this.connections.load(name);
      const connection = this.connections.twoWay(name);
      const pauseMs = heldMs(this.#context.chamber.ledgers.of(name));
      return pauseMs || (connection.showWork?.(isWorking, this.receiver(name).cursor(connection), signal) ?? null);
    });
    return { send, pull, sign };
  }

  #chat(name: TwoWayName): Chat {
    const chat =
      this.#chats.get(name) ?? openChat(this.#context, channelNamed(name), (text) => this.connections.mask(text));
    this.#chats.set(name, chat);
    return chat;
  }

  /** Code that fails to load is then this channel's failure, and is retried as one. */
  #afterLoading(name: Carrier, work: Work): Work {
    return {
      run: (signal) => this.connections.load(name).then(() => work.run(signal)),
      secrets: () => work.secrets(),
    };
  }

  #poll(name: TwoWayName): Work {
    let used: TwoWayConnection | undefined;
    return {
      run: async (signal) => {
        const [receiver, isTick] = [this.receiver(name), this.#daemon?.isTick];
        for (;;) {
          used = this.connections.twoWay(name);
          this.connections.claim(name);
          // The first read must not wait for a post, since the daemon starts nothing until it is over.
          if (used.listen && !isTick && this.#pulled.has(name)) {
            const result = await receiver.listen(used, signal);
            if (result) return result.nextMs;
          } else {
            const { nextMs } = await receiver.pull(used, signal).finally(() => this.#pulled.add(name));
            return isTick ? null : used.listen ? 0 : nextMs;
          }
        }
      },
      secrets: () => used?.secrets() ?? [],
    };
  }

  #everyWorker(): Worker[] {
    return [...this.#workers.values()].flatMap(({ send, pull }) => (pull ? [send, pull] : [send]));
  }
}

async function dismiss({ send, pull, sign }: Crew): Promise<void> {
  await Promise.all([send.close(), pull?.close(), sign?.close()]);
}
