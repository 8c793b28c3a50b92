import * as v from "valibot";
import { readSyncFile, writeSyncFile } from "../../chamber/channels/sync-file.ts";
import { oneOf } from "../../chamber/schema.ts";
import { parseTarget } from "../../chamber/settings/channels.ts";
import { syncFile } from "../../channels/channel.ts";
import { CHANNELS, channelNamed } from "../../channels/registry.ts";
import { CryoError, messageOf } from "../../core/errors.ts";
import { plural } from "../../core/text.ts";
import { sendTest } from "../../relay/notify/send-test.ts";
import { pullNow, pushLatest } from "../../relay/pull-and-push.ts";
import { loadSettings } from "../settings/load.ts";
import { callAsPerson } from "./as-person.ts";
import { type Handlers, handler, promising } from "./handler.ts";

const channel = oneOf(CHANNELS.map(({ name }) => name));

export const HANDLERS: Handlers<"channel.set" | "channel.pull" | "channel.push" | "notify.test"> = {
  "channel.set": handler(
    "channel.set",
    { from: "person", needs: "ownership-to-load" },
    { channel, fields: v.record(v.string(), v.unknown(), "an object") },
    (host, { channel: name, fields }) => {
      const channel = channelNamed(name);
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
  ),

  "channel.pull": handler(
    "channel.pull",
    { from: "anyone", needs: "ownership" },
    { channel },
    async (host, { channel }) => {
      const { delivered, ignored } = await pullNow(host.chamber, channel, callAsPerson(host));
      const strangers =
        ignored > 0 ? ` Ignored ${ignored} from senders who are not allowed; \`cryo log\` names them.` : "";
      const message = `Pulled ${plural(delivered, "message")}.${strangers}`;
      return {
        ...(delivered > 0 ? promising(host, message) : { message }),
        data: { delivered, ignored },
      };
    },
  ),

  "channel.push": handler(
    "channel.push",
    { from: "anyone", needs: "ownership" },
    { channel },
    async (host, { channel }) => {
      const data = await pushLatest(host.chamber, channel);
      return {
        message: data.posted ? `Posted session ${data.session}.` : `Session ${data.session} is posted already.`,
        data,
      };
    },
  ),

  "notify.test": handler("notify.test", { from: "person", needs: "nothing" }, {}, async ({ chamber }) => {
    const data = await sendTest(chamber);
    return { message: data.map(({ name, error }) => `${name}: ${error ? `failed. ${error}` : "ok"}`).join("\n"), data };
  }),
};
