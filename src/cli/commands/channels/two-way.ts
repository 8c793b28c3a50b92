import { Chamber } from "../../../app/chamber.ts";
import { channelAccess, readSyncFile, refuseSharedBot } from "../../../chamber/channels/setup.ts";
import { notSetUp } from "../../../chamber/settings/channels.ts";
import { nobodyAllowed } from "../../../channels/channel.ts";
import type { Channel } from "../../../channels/registry.ts";
import type { SyncFields } from "../../../channels/target.ts";
import { CryoError } from "../../../core/errors.ts";
import { formatDuration, parseDuration, SECOND_MS } from "../../../core/time/duration.ts";
import type { Invocation } from "../../invocation.ts";
import { print, warn } from "../../output.ts";
import { showLoaded } from "../reload.ts";
import { allowedBy } from "./allow.ts";

export async function sync(invocation: Invocation, channel: Channel): Promise<void> {
  const interval = invocation.text("interval");
  const intervalMs = interval === undefined ? undefined : parseDuration(interval);
  if (intervalMs !== undefined && intervalMs < 100)
    throw new CryoError("bad_request", "--interval must be at least 0.1 s.");
  const { paths } = invocation;
  if (channel.identity) refuseSharedBot(paths, channel, channelAccess(channel, paths, new Chamber(paths).config).env);
  const names = allowedBy(invocation, channel);
  const allow = names && (await completed(invocation, channel, names));
  await change(invocation, channel, {
    sync: true,
    ...(allow && { allow }),
    ...(intervalMs && { poll_interval: intervalMs / SECOND_MS }),
  });
}

export function unsync(invocation: Invocation, channel: Channel): Promise<void> {
  return change(invocation, channel, { sync: false });
}

export async function pull(invocation: Invocation, channel: Channel): Promise<void> {
  const { message, data } = await invocation.call("channel.pull", { channel: channel.name });
  invocation.show(data, () => message);
}

export async function push(invocation: Invocation, channel: Channel): Promise<void> {
  const { message, data } = await invocation.call("channel.push", { channel: channel.name });
  invocation.show(data, () => message);
}

export async function status(invocation: Invocation, channel: Channel): Promise<void> {
  const config = new Chamber(invocation.paths).requireSettings();
  const target = config.targets[channel.name];
  if (!target) throw notSetUp(channel);
  const { running, channels } = (await invocation.call("status")).data;
  const { waiting = 0, error = null, retry_at = null } = channels.find(({ name }) => name === channel.name) ?? {};
  const pollMs = target.poll_interval ?? config.file[`${channel.name}_poll_interval`];
  const { byDefault } = channel.allow;
  const settings = {
    ...target,
    sync: target.sync ?? false,
    allow: target.allow ?? byDefault?.names(target) ?? [],
    poll_interval: pollMs / SECOND_MS,
  };
  const cursor = readSyncFile(invocation.paths, channel);
  invocation.show({ ...cursor, ...settings, running, waiting, error, retry_at }, () =>
    [
      `${channel.title}: ${channel.describe(target)}`,
      `Sync: ${target.sync ? `on, every ${formatDuration(pollMs)}${running ? "" : ", but the daemon is stopped"}` : "off"}`,
      `Allowed: ${settings.allow.join(", ") || (byDefault?.description ?? `nobody. ${nobodyAllowed(channel)}`)}`,
      `Waiting to be posted: ${waiting}`,
      `Last pushed session: ${cursor?.last_pushed_session ?? "none"}`,
      ...(error ? [`Failing: ${error}`] : []),
    ].join("\n"),
  );
}

async function change(invocation: Invocation, channel: Channel, fields: SyncFields): Promise<void> {
  if (!readSyncFile(invocation.paths, channel)) throw notSetUp(channel);
  const { message, data } = await invocation.call("channel.set", { channel: channel.name, fields });
  showLoaded(data);
  print(message);
}

async function completed({ paths }: Invocation, channel: Channel, names: string[]): Promise<string[]> {
  const { completeAllowed } = await channel.load();
  return completeAllowed?.(names, channelAccess(channel, paths, new Chamber(paths).config), warn) ?? names;
}
