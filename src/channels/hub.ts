import { type ChannelName, channelsOn } from "../chamber/channels/ledgers.ts";
import { listOutgoing } from "../chamber/channels/outgoing.ts";
import { appendLog } from "../chamber/logs.ts";
import { notSetUp, type TwoWayName } from "../chamber/settings/channels.ts";
import type { Config } from "../chamber/settings/config.ts";
import { CryoError } from "../core/errors.ts";
import { escapeLine } from "../core/text.ts";
import { type Job, Lane } from "./lane.ts";
import { createLinks, type Links } from "./links.ts";
import { Heartbeat } from "./notify/heartbeat.ts";
import { Receiver } from "./receiver.ts";
import { archiveDelivered, Sender } from "./sender.ts";
import type { Chamber, Site } from "./site.ts";

type Carrier = Exclude<ChannelName, "heartbeat">;

/** What the daemon gives the channels that it runs. */
export interface Resident extends Omit<Site, "chamber"> {
  /** `cryo tick` pulls once, and leaves what fails to the next tick. */
  isTick: boolean;
  isHealthy(): boolean;
}

/** The channels of one chamber. The daemon keeps them running; `pull` and `push` use them with or without it. */
export class Hub {
  static readonly #all = new WeakMap<Chamber, Hub>();

  readonly #site: Site;
  readonly #senders = new Map<Carrier, Sender>();
  readonly #receivers: Record<TwoWayName, Receiver>;
  readonly #lanes = new Map<ChannelName, { send: Lane; pull?: Lane }>();
  #resident: Resident | null = null;
  #built: { config: Config; links: Links } | null = null;
  #followed: Config | null = null;
  #heartbeat: Heartbeat | null = null;

  /** One for each chamber in a process, so that a request and the daemon's own work never cross. */
  static of(chamber: Chamber): Hub {
    const hub = Hub.#all.get(chamber) ?? new Hub(chamber);
    Hub.#all.set(chamber, hub);
    return hub;
  }

  private constructor(chamber: Chamber) {
    const logAlone = (text: string): void => appendLog(chamber.paths, [escapeLine(`Daemon: ${text}`)]);
    const log = (text: string): void => (this.#resident?.log ?? logAlone)(text);
    this.#site = { chamber, log, changed: () => this.#resident?.changed() };
    this.#receivers = { zulip: new Receiver(this.#site, "zulip"), gh: new Receiver(this.#site, "gh") };
  }

  link<Name extends ChannelName>(name: Name): NonNullable<Links[Name]> {
    const { chamber } = this.#site;
    const config = chamber.requireSettings();
    if (this.#built?.config !== config) this.#built = { config, links: createLinks(chamber) };
    const link = this.#built.links[name];
    if (link) return link;
    throw name === "zulip" || name === "gh" ? notSetUp(name) : new CryoError("not_found", `The ${name} is turned off.`);
  }

  sender(name: Carrier): Sender {
    const sender = this.#senders.get(name) ?? new Sender(this.#site, name, () => this.link(name));
    this.#senders.set(name, sender);
    return sender;
  }

  receiver(name: TwoWayName): Receiver {
    return this.#receivers[name];
  }

  /** Matches the lanes to the settings, and wakes those that have work. */
  sync(resident: Resident): void {
    this.#resident = resident;
    const { paths, config, ledgers } = this.#site.chamber;
    if (config !== this.#followed) this.#follow(config);
    const files = listOutgoing(paths);
    for (const [name, { send }] of this.#lanes) {
      const hasWork = name === "heartbeat" ? this.#heartbeat?.isDue : ledgers.of(name).waiting(files).length > 0;
      if (hasWork) send.nudge();
    }
  }

  isDrained(): boolean {
    const { config, ledgers } = this.#site.chamber;
    if (this.#everyLane().some((lane) => lane.isRunning)) return false;
    return ledgers.describe(config).every(({ waiting, error }) => waiting === 0 || (error && this.#resident?.isTick));
  }

  async close(): Promise<void> {
    await Promise.all(this.#everyLane().map((lane) => lane.close()));
  }

  #follow(config: Config): void {
    this.#followed = config;
    const on = channelsOn(config);
    for (const [name, { send, pull }] of this.#lanes) {
      if (on.includes(name)) continue;
      this.#lanes.delete(name);
      for (const lane of [send, pull]) void lane?.close();
    }
    for (const name of on.filter((candidate) => !this.#lanes.has(candidate))) this.#lanes.set(name, this.#open(name));
    // New settings may be the fix, so a failing channel need not sit out its backoff.
    for (const lane of this.#everyLane()) lane.hurry();
    // The channel that a message was waiting for may just have been turned off.
    archiveDelivered(this.#site.chamber, listOutgoing(this.#site.chamber.paths));
  }

  #open(name: ChannelName): { send: Lane; pull?: Lane } {
    if (name === "heartbeat") {
      this.#heartbeat = new Heartbeat(
        () => this.link(name),
        () => this.#resident?.isHealthy() ?? false,
      );
      return { send: new Lane(this.#site, name, "send", this.#heartbeat) };
    }
    const send = new Lane(this.#site, name, "send", this.sender(name));
    return name === "zulip" || name === "gh"
      ? { send, pull: new Lane(this.#site, name, "pull", this.#poll(name)) }
      : { send };
  }

  #poll(name: TwoWayName): Job {
    return {
      run: async (signal) => {
        const { nextMs } = await this.receiver(name).pull(this.link(name), signal);
        return this.#resident?.isTick ? null : nextMs;
      },
      secrets: () => this.link(name).secrets(),
    };
  }

  #everyLane(): Lane[] {
    return [...this.#lanes.values()].flatMap(({ send, pull }) => (pull ? [send, pull] : [send]));
  }
}
