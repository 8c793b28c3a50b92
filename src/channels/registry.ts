import { syncFile, type TwoWayChannel } from "./channel.ts";
import { GITHUB } from "./github/channel.ts";
import { CLOUD_TOKENS, SERVER_TOKENS } from "./github/target.ts";
import { SLACK } from "./slack/channel.ts";
import { TELEGRAM } from "./telegram/channel.ts";
import { ZULIP } from "./zulip/channel.ts";

const REGISTERED = [ZULIP, GITHUB, SLACK, TELEGRAM];

export type TwoWayName = (typeof REGISTERED)[number]["name"];
export type Channel = TwoWayChannel<TwoWayName>;

export const CHANNELS: Channel[] = REGISTERED;
export const SYNC_FILES = CHANNELS.map(syncFile);
export const KEY_FILES = CHANNELS.flatMap(({ keyFiles }) => keyFiles);

/** Pull requests use them too. */
export const GITHUB_TOKENS = [...CLOUD_TOKENS, ...SERVER_TOKENS];

export function isTwoWay(name: string): name is TwoWayName {
  return CHANNELS.some((channel) => channel.name === name);
}

export function channelNamed(name: TwoWayName): Channel {
  const channel = CHANNELS.find((candidate) => candidate.name === name);
  if (!channel) throw new Error(`No channel is registered as ${name}.`);
  return channel;
}
