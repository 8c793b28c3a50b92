import * as v from "valibot";
import { CryoError, messageOf } from "../../core/errors.ts";
import { duration, parseJson, readBy, webAddress } from "../schema.ts";

export const TWO_WAY = ["zulip", "gh"] as const;
export type TwoWayName = (typeof TWO_WAY)[number];

export const ZULIPRC = ".cryo/zuliprc";
export const EVERYONE = "everyone";

/** These change with every post, and so are no part of the settings. */
export const CURSOR_KEYS = ["last_message_id", "last_read_cursor", "read_until", "read_ids", "last_pushed_session"];

const shared = {
  /** cryochamber's files lack it. Its sync was a program of its own, which may or may not have been running. */
  sync: v.nullish(v.boolean()),
  poll_interval: v.nullish(duration(100)),
  allow: v.nullish(v.array(v.pipe(v.union([v.string(), v.number()]), v.transform(String)))),
};

const address = readBy("expected an http:// or https:// address", webAddress);

const ZulipSchema = v.object({
  site: address,
  stream: v.string(),
  stream_id: v.number(),
  self_email: v.string(),
  topic: v.nullish(v.string()),
  ...shared,
});

const GithubSchema = v.object({
  repo: v.string(),
  discussion_number: v.number(),
  discussion_node_id: v.string(),
  self_login: v.nullish(v.string()),
  endpoint: v.nullish(address),
  ...shared,
});

export type ZulipTarget = v.InferOutput<typeof ZulipSchema>;
export type GithubTarget = v.InferOutput<typeof GithubSchema>;

/** Where the two-way channels post, and whom they let in. */
export interface Targets {
  zulip: ZulipTarget | null;
  gh: GithubTarget | null;
}

export function syncFile(name: TwoWayName): string {
  return `${name}-sync.json`;
}

export function parseTargets(files: Record<string, string>, warnings: string[]): Targets {
  const targets = { zulip: parseTarget("zulip", ZulipSchema, files), gh: parseTarget("gh", GithubSchema, files) };
  for (const name of TWO_WAY.filter((candidate) => targets[candidate] && targets[candidate].sync === undefined)) {
    const allow = name === "zulip" ? " --allow YOUR_EMAIL" : "";
    warnings.push(`${syncFile(name)} is from cryochamber, and its sync is off. Run \`cryo ${name} sync${allow}\`.`);
  }
  if (targets.zulip && !targets.zulip.allow?.length) warnings.push(NOBODY_ALLOWED);
  return targets;
}

export const NOBODY_ALLOWED =
  "Zulip lets nobody in, and its posts wait, until you say who may command the agent: `cryo zulip sync --allow YOUR_EMAIL`.";

/** The part of a sync file that is settings. Mistakes in it are reported when it is parsed in full. */
export function withoutCursors(text: string): string {
  try {
    const fields = Object.entries(JSON.parse(text)).filter(([key]) => !CURSOR_KEYS.includes(key));
    return JSON.stringify(Object.fromEntries(fields));
  } catch {
    return text;
  }
}

export function notSetUp(name: TwoWayName): CryoError {
  return new CryoError(
    "not_found",
    `${name === "gh" ? "GitHub" : "Zulip"} is not set up here. Run \`cryo ${name} init\`, or \`cryo reload\` if you already have a ${syncFile(name)}.`,
  );
}

function parseTarget<Target>(
  name: TwoWayName,
  schema: v.GenericSchema<unknown, Target>,
  files: Record<string, string>,
): Target | null {
  const text = files[syncFile(name)];
  try {
    return text === undefined ? null : parseJson(schema, text);
  } catch (error) {
    throw new CryoError(
      "bad_settings",
      `${syncFile(name)}: ${messageOf(error)}. Correct it, or delete it and run \`cryo ${name} init\`.`,
    );
  }
}
