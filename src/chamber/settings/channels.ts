import * as v from "valibot";
import { type FieldKind, nobodyAllowed, syncFile } from "../../channels/channel.ts";
import { CHANNELS, type Channel, type TwoWayName } from "../../channels/registry.ts";
import type { Target } from "../../channels/target.ts";
import { CryoError, messageOf } from "../../core/errors.ts";
import { webAddress } from "../../core/web-address.ts";
import { duration, parseJson, readBy } from "../schema.ts";
import { setting } from "./values.ts";

/** Null for a channel that is not set up. */
export type Targets = Record<TwoWayName, Target | null>;

const address = readBy("expected an http:// or https:// address", webAddress);
const pollInterval = duration(100);

const FIELD_SCHEMAS: Record<FieldKind, v.GenericSchema> = {
  text: v.string(),
  number: v.number(),
  address,
  "optional text": v.nullish(v.string()),
  "optional number": v.nullish(v.number()),
  "optional address": v.nullish(address),
};

const SHARED_FIELDS = {
  sync: v.nullish(v.boolean()),
  poll_interval: v.nullish(pollInterval),
  allow: v.nullish(v.array(v.pipe(v.union([v.string(), v.number()]), v.transform(String)))),
};

/** The keys that the channels have in `cryo.toml`. */
export const POLL_SETTINGS = Object.fromEntries(
  CHANNELS.map(({ name, poll }) => [`${name}_poll_interval`, setting(pollInterval, poll)]),
) as Record<`${TwoWayName}_poll_interval`, ReturnType<typeof setting<typeof pollInterval, number>>>;

export function parseTargets(files: Record<string, string>, warnings: string[]): Targets {
  const entries = CHANNELS.map((channel) => {
    const text = files[syncFile(channel)];
    const target = text === undefined ? null : parseTarget(channel, text);
    if (target) warnings.push(...warningsFor(channel, target));
    return [channel.name, target];
  });
  return Object.fromEntries(entries);
}

export function parseTarget(channel: Channel, text: string): Target {
  const own = Object.entries(channel.fields).map(([key, kind]) => [key, FIELD_SCHEMAS[kind]] as const);
  try {
    return parseJson(v.object({ ...Object.fromEntries(own), ...SHARED_FIELDS }), text);
  } catch (error) {
    throw new CryoError(
      "bad_settings",
      `${syncFile(channel)}: ${messageOf(error)}. Correct it, or delete it and run \`cryo ${channel.name} init\`.`,
    );
  }
}

export function isCursorKey({ cursorKeys }: Channel, key: string): boolean {
  return key === "last_pushed_session" || cursorKeys.includes(key);
}

/** The part of a sync file that is settings. Mistakes in it are reported when it is parsed in full. */
export function withoutCursors(channel: Channel, text: string): string {
  try {
    const fields = Object.entries(JSON.parse(text)).filter(([key]) => !isCursorKey(channel, key));
    return JSON.stringify(Object.fromEntries(fields));
  } catch {
    return text;
  }
}

export function notSetUp(channel: Channel): CryoError {
  return new CryoError(
    "not_found",
    `${channel.title} is not set up here. Run \`cryo ${channel.name} init\`, or \`cryo reload\` if you already have a ${syncFile(channel)}.`,
  );
}

function warningsFor(channel: Channel, { sync, allow }: Target): string[] {
  const { byDefault, placeholder } = channel.allow;
  const command = `cryo ${channel.name} sync${byDefault ? "" : ` --allow ${placeholder}`}`;
  return [
    ...(sync === undefined
      ? [`${syncFile(channel)} is from cryochamber, and its sync is off. Run \`${command}\`.`]
      : []),
    ...(byDefault || allow?.length ? [] : [nobodyAllowed(channel)]),
  ];
}
