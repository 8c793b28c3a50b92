import { EVERYONE, type TwoWayName } from "../../../chamber/settings/channels.ts";
import { describeFailure } from "../../../channels/failure.ts";
import type { Account } from "../../../channels/zulip/api.ts";
import { findUserId } from "../../../channels/zulip/setup.ts";
import { CryoError } from "../../../core/errors.ts";
import type { Invocation } from "../../invocation.ts";
import { warn } from "../../output.ts";

const FORMS: Record<TwoWayName, { pattern: RegExp; expected: string }> = {
  zulip: { pattern: /^\d+$|^[^\s@]+@[^\s@]+$/, expected: "an email address or a user id" },
  gh: { pattern: /^[\w-]+(\[bot\])?$/, expected: "a login or a user id" },
};

/** The names given to `--allow`, with spaces or commas between them. */
export function allowedBy(invocation: Invocation, channel: TwoWayName): string[] | undefined {
  const names = invocation
    .list("allow")
    ?.flatMap((value) => value.split(",").map((name) => name.trim().replace(/^@/, "")));
  const { pattern, expected } = FORMS[channel];
  const wrong = names?.find((name) => name !== EVERYONE && !pattern.test(name));
  if (wrong !== undefined)
    throw new CryoError(
      "bad_request",
      `--allow takes ${expected}, not "${wrong}". A display name won't do, since anyone can take it.`,
    );
  if (names?.includes(EVERYONE))
    warn("--allow everyone: whoever can post there can command the agent, and run anything that it can.");
  return names;
}

/** Adds the Zulip user id of each address. One that can't be looked up still counts as an address. */
export async function withUserIds(account: Account, names: string[]): Promise<string[]> {
  const all = new Set<string>();
  for (const name of names) {
    all.add(name);
    try {
      if (name.includes("@")) all.add(await findUserId(account, name));
    } catch (error) {
      warn(`${name} could not be looked up. ${describeFailure(error, [account.key])}`);
    }
  }
  return [...all];
}
