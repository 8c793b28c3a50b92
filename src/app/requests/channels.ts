import { readSyncFile, writeSyncFile } from "../../chamber/channels/setup.ts";
import { parseTarget } from "../../chamber/settings/channels.ts";
import { syncFile } from "../../channels/channel.ts";
import type { TwoWayName } from "../../channels/registry.ts";
import { CHANNELS, channelNamed, isTwoWay } from "../../channels/registry.ts";
import { CryoError, messageOf } from "../../core/errors.ts";
import { plural } from "../../core/text.ts";
import { sendTest } from "../../relay/notify/send-test.ts";
import { pullNow, pushLatest } from "../../relay/pull-and-push.ts";
import { loadSettings } from "../settings/load.ts";
import type { Handlers } from "./handler.ts";
import { promising } from "./handler.ts";

export const HANDLERS: Handlers<"channels"> = {
  "channel.set": (host, { channel: name, fields }) => {
    const channel = channelNamed(twoWay("channel.set", name));
    const { paths } = host.chamber;
    const file = syncFile(channel);
    const changed = { ...readSyncFile(paths, channel), ...fields };
    const isOn = parseTarget(channel, JSON.stringify(changed)).sync;
    writeSyncFile(paths, channel, changed);
    try {
      return {
        ...(isOn ? promising(host, "The sync is on.") : { message: "The sync is off." }),
        data: loadSettings(host),
      };
    } catch (error) {
      const code = error instanceof CryoError ? error.code : "failed";
      throw new CryoError(
        code,
        `${messageOf(error)}\n${file} is written. Once that is fixed, \`cryo reload\` takes it into use.`,
      );
    }
  },

  "channel.pull": async (host, { channel }, _session, call) => {
    const { delivered, ignored } = await pullNow(host.chamber, twoWay("channel.pull", channel), call);
    const strangers =
      ignored > 0 ? ` Ignored ${ignored} from senders who are not allowed; \`cryo log\` names them.` : "";
    const message = `Pulled ${plural(delivered, "message")}.${strangers}`;
    return {
      ...(delivered > 0 ? promising(host, message) : { message }),
      data: { delivered, ignored },
    };
  },

  "channel.push": async (host, { channel }) => {
    const data = await pushLatest(host.chamber, twoWay("channel.push", channel));
    return {
      message: data.posted ? `Posted session ${data.session}.` : `Session ${data.session} is posted already.`,
      data,
    };
  },

  "notify.test": async ({ chamber }) => {
    const data = await sendTest(chamber);
    return { message: data.map(({ name, error }) => `${name}: ${error ? `failed. ${error}` : "ok"}`).join("\n"), data };
  },
};

function twoWay(cmd: string, name: string): TwoWayName {
  if (isTwoWay(name)) return name;
  const names = CHANNELS.map((channel) => `"${channel.name}"`).join(", ");
  throw new CryoError("bad_request", `${cmd}: "channel" must be one of ${names}.`);
}
