import { channelAccess, refuseSharedBot } from "../../chamber/channels/setup.ts";
import type { Paths } from "../../chamber/paths.ts";
import type { Config } from "../../chamber/settings/config.ts";
import { knownSecrets } from "../../chamber/settings/secrets.ts";
import { describeFailure } from "../../channels/failure.ts";
import { CHANNELS, type Channel } from "../../channels/registry.ts";
import { type Finding, fault, ok } from "./finding.ts";
import { workingConfig } from "./settings.ts";

/** Asks the service of each two-way channel that is on, where the channel has a way to. */
export async function checkChannels(paths: Paths): Promise<Finding[]> {
  const config = workingConfig(paths);
  return config ? (await Promise.all(CHANNELS.map((channel) => checkOne(paths, config, channel)))).flat() : [];
}

async function checkOne(paths: Paths, config: Config, channel: Channel): Promise<Finding[]> {
  const target = config.targets[channel.name];
  const check = target?.sync && (await channel.load()).check;
  if (!check) return [];
  try {
    const access = channelAccess(channel, paths, config);
    refuseSharedBot(paths, channel, access.env);
    return [ok(await check(target, access))];
  } catch (error) {
    return [fault(knownSecrets(config, process.env).mask(describeFailure(error, [])))];
  }
}
