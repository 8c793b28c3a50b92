import type { ChannelName } from "../chamber/channels/ledger.ts";
import { channelAccess, claimBot } from "../chamber/channels/setup.ts";
import { notSetUp } from "../chamber/settings/channels.ts";
import type { Config } from "../chamber/settings/config.ts";
import { ownName } from "../chamber/settings/config.ts";
import { type Environment, resolveEnvironment } from "../chamber/settings/environment.ts";
import type { ChannelCode } from "../channels/channel.ts";
import type { Connection, TwoWayConnection } from "../channels/connection.ts";
import { channelNamed, isTwoWay, type TwoWayName } from "../channels/registry.ts";
import { CryoError } from "../core/errors.ts";
import type { RelayedChamber } from "./context.ts";
import { commandConnection } from "./notify/command.ts";
import type { Monitor } from "./notify/heartbeat.ts";
import { webhookConnection } from "./notify/webhook.ts";

/** A channel that carries messages. */
export type Carrier = Exclude<ChannelName, "heartbeat">;

interface InUse {
  config: Config;
  environment: Environment;
  /** Kept, since they remember such things as a token. */
  twoWay: Map<TwoWayName, TwoWayConnection>;
}

/** The services that the settings in use name, whether their sync is on or not. A reload replaces every connection. */
export class Connections {
  readonly #chamber: RelayedChamber;
  readonly #code = new Map<TwoWayName, ChannelCode>();
  #current: InUse | null = null;

  constructor(chamber: RelayedChamber) {
    this.#chamber = chamber;
  }

  /** Must come before the first use of a two-way channel. */
  async load(name: Carrier): Promise<void> {
    if (isTwoWay(name) && !this.#code.has(name)) this.#code.set(name, await channelNamed(name).load());
  }

  carrier(name: Carrier): Connection {
    if (isTwoWay(name)) return this.twoWay(name);
    const { paths } = this.#chamber;
    const { config, environment } = this.#settings();
    const { webhook, format, command } = environment.notify;
    const source = { name: ownName(paths, config), dir: paths.dir };
    const template = config.file.notify.command ?? "";
    if (name === "webhook" && webhook)
      return masking(environment, webhookConnection(source, webhook, format, environment.forProvider("")));
    if (name === "command" && command)
      return masking(environment, commandConnection(paths, source, { command, template, environment }));
    throw turnedOff(name);
  }

  twoWay(name: TwoWayName): TwoWayConnection {
    const { config, environment, twoWay } = this.#settings();
    const [channel, target, code] = [channelNamed(name), config.targets[name], this.#code.get(name)];
    if (!target) throw notSetUp(channel);
    if (!code) throw new Error(`${name} was used before its code was loaded.`);
    const connection =
      twoWay.get(name) ??
      masking(environment, code.connect(target, channelAccess(channel, this.#chamber.paths, config)));
    twoWay.set(name, connection);
    return connection;
  }

  /** Fails if another chamber has this channel's bot. */
  claim(name: TwoWayName): void {
    claimBot(this.#chamber.paths, channelNamed(name), this.#settings().environment.forProvider(""));
  }

  mask(text: string): string {
    return this.#settings().environment.mask(text);
  }

  /** Ends what the connections keep open. */
  async close(): Promise<void> {
    const open = [...(this.#current?.twoWay.values() ?? [])];
    this.#current = null;
    await Promise.allSettled(open.map((connection) => connection.close?.()));
  }

  /** Closes the connections that were made from other settings than these. */
  follow(config: Config): void {
    if (this.#current?.config !== config) void this.close();
  }

  monitor(): Monitor {
    const { environment } = this.#settings();
    const url = environment.notify.heartbeat_url;
    if (!url) throw turnedOff("heartbeat");
    return { url, env: environment.forProvider("") };
  }

  #settings(): InUse {
    const config = this.#chamber.requireSettings();
    this.follow(config);
    this.#current ??= { config, environment: resolveEnvironment(config, process.env), twoWay: new Map() };
    return this.#current;
  }
}

/** The agent can write to the outbox itself, past the masking of `cryo-agent send`. */
function masking<Kind extends Connection>({ mask }: Environment, connection: Kind): Kind {
  const maskFields = (fields: Record<string, string>): Record<string, string> =>
    Object.fromEntries(Object.entries(fields).map(([name, value]) => [name, mask(value)]));
  return {
    ...connection,
    pack: (post) =>
      connection.pack({ ...post, subject: mask(post.subject), body: mask(post.body), fields: maskFields(post.fields) }),
  };
}

function turnedOff(name: ChannelName): CryoError {
  return new CryoError("not_found", `The ${name} is turned off.`);
}
