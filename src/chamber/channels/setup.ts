import { mkdirSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import type { ChannelAccess } from "../../channels/channel.ts";
import { syncFile } from "../../channels/channel.ts";
import type { Variables } from "../../channels/dispatcher.ts";
import type { Channel } from "../../channels/registry.ts";
import type { SyncFields } from "../../channels/target.ts";
import { CryoError } from "../../core/errors.ts";
import { listDirectory, readOwnFile } from "../../system/files.ts";
import { stateHome } from "../../system/folders.ts";
import { hashOf } from "../../system/hash.ts";
import { removeFile, replaceFile } from "../../system/safe-write.ts";
import type { Paths } from "../paths.ts";
import { parseJson } from "../schema.ts";
import type { Config } from "../settings/config.ts";
import { ownName } from "../settings/config.ts";
import { resolveEnvironment } from "../settings/environment.ts";

/** The file as it lies in the folder, where the agent may have changed it. Null if it is missing or damaged. */
export function readSyncFile({ dir }: Pick<Paths, "dir">, channel: Channel): SyncFields | null {
  try {
    return parseJson(v.record(v.string(), v.unknown()), readOwnFile(join(dir, syncFile(channel))) ?? "");
  } catch {
    return null;
  }
}

export function writeSyncFile({ dir }: Paths, channel: Channel, fields: SyncFields): void {
  replaceFile(join(dir, syncFile(channel)), `${JSON.stringify(fields, null, 2)}\n`);
}

/** The variables and keys that `config` gives to a channel. */
export function channelAccess({ keyFiles }: Channel, paths: Paths, config: Config): ChannelAccess {
  return {
    name: ownName(paths, config),
    env: resolveEnvironment(config, process.env).forProvider(""),
    keys: Object.fromEntries(keyFiles.map((name) => [name, config.sources.files[name]])),
  };
}

/** Two chambers with one bot would take each other's mail. A chamber has its bot for as long as its sync is on. */
export function refuseSharedBot({ dir }: Paths, channel: Channel, env: Variables): void {
  const file = claimFile(channel, env);
  const holder = file && readOwnFile(file);
  if (!holder || holder === dir || readSyncFile({ dir: holder }, channel)?.sync !== true) return;
  throw new CryoError(
    "not_allowed",
    `The chamber ${holder} already uses this ${channel.title} token, and the two would take each other's mail. Make another bot for this one, or run \`cryo ${channel.name} unsync\` there.`,
  );
}

/** Records the bot as this chamber's, in place of any that it had before. */
export function claimBot(paths: Paths, channel: Channel, env: Variables): void {
  refuseSharedBot(paths, channel, env);
  const file = claimFile(channel, env);
  if (!file || readOwnFile(file) === paths.dir) return;
  const folder = claimsFolder(channel);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  for (const other of listDirectory(folder).map((name) => join(folder, name)))
    if (readOwnFile(other) === paths.dir) removeFile(other);
  replaceFile(file, paths.dir, 0o600);
}

function claimFile(channel: Channel, env: Variables): string | null {
  const identity = channel.identity?.(env);
  return identity ? join(claimsFolder(channel), hashOf(identity)) : null;
}

function claimsFolder({ name }: Channel): string {
  return join(stateHome(), "bots", name);
}
