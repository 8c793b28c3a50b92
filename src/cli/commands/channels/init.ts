import { readFileSync } from "node:fs";
import { join } from "node:path";
import { sessionAround } from "../../../app/call.ts";
import { Chamber } from "../../../app/chamber.ts";
import { readableKept, readFolderConfig } from "../../../app/settings/load.ts";
import { channelAccess, claimBot, readSyncFile } from "../../../chamber/channels/setup.ts";
import { decodeText } from "../../../chamber/decode.ts";
import { ensureHidden } from "../../../chamber/layout.ts";
import { isCursorKey } from "../../../chamber/settings/channels.ts";
import { ENV_FILE } from "../../../chamber/settings/sources.ts";
import { type SetupResult, syncFile } from "../../../channels/channel.ts";
import type { Channel } from "../../../channels/registry.ts";
import { CryoError } from "../../../core/errors.ts";
import { throughLink, unless } from "../../../system/files.ts";
import { replaceFile } from "../../../system/safe-write.ts";
import type { Invocation } from "../../invocation.ts";
import { print, warn } from "../../output.ts";
import { showLoaded } from "../reload.ts";
import { allowedBy } from "./allow.ts";
import { Tokens } from "./tokens.ts";

export async function init(invocation: Invocation, channel: Channel): Promise<void> {
  const { paths } = invocation;
  // The request would be refused too, but only after the service has been called and a key written.
  if (sessionAround(paths) !== null)
    throw new CryoError(
      "not_allowed",
      "Setting up a channel is a person's decision, so it is refused inside a session.",
    );
  const allow = allowedBy(invocation, channel);
  const chamber = new Chamber(paths);
  // Without the sync file, so that init can replace a damaged one.
  const config = readFolderConfig(chamber, readableKept(chamber), {}, { file: syncFile(channel), text: null });
  const { setUp } = await channel.load();
  const access = channelAccess(channel, paths, config);
  const tokens = new Tokens(paths, channel, access.env);
  const result = await setUp({
    ...access,
    token: (variable, question) => tokens.get(variable, question),
    say: print,
    flags: invocation,
    allow,
    earlier: chamber.config.targets[channel.name],
    readText: (path) => unless(["ENOENT", "EISDIR"], () => decodeText(readFileSync(path))) ?? undefined,
    warn,
  });
  ensureHidden(paths);
  claimBot(paths, channel, tokens.env);
  tokens.save(config.sources.files[ENV_FILE] ?? "");
  await save(invocation, channel, result);
}

/** Run again for the same place, as for a new key, init keeps the cursor, so that no post is passed over. */
async function save(invocation: Invocation, channel: Channel, result: SetupResult): Promise<void> {
  const { paths } = invocation;
  for (const [name, text] of Object.entries(result.keys)) replaceFile(throughLink(join(paths.dir, name)), text, 0o600);
  const earlier = readSyncFile(paths, channel);
  const isSamePlace = earlier !== null && channel.placeOf(earlier) === channel.placeOf(result.fields);
  const found = Object.entries(result.fields).filter(([key]) => !isSamePlace || !isCursorKey(channel, key));
  const sync = channel.init.turnsSyncOn ?? earlier?.sync === true;
  const fields = { ...Object.fromEntries(found), sync };
  const { message, data } = await invocation.call("channel.set", { channel: channel.name, fields });
  showLoaded(data);
  print(`${result.summary}\n${sync ? message : `Run \`cryo ${channel.name} sync\` to turn it on.`}`);
}
