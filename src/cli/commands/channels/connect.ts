import { sessionAround } from "../../../app/call.ts";
import { placeOf, readSyncFile, type SyncFields } from "../../../chamber/channels/sync-file.ts";
import { CURSOR_KEYS, type TwoWayName } from "../../../chamber/settings/channels.ts";
import { describeFailure } from "../../../channels/failure.ts";
import { CryoError } from "../../../core/errors.ts";
import type { Invocation } from "../../invocation.ts";
import { print } from "../../output.ts";
import { showLoaded } from "../reload.ts";

/** For a command that would otherwise have called a service, or written a key, before its request is refused. */
export function requirePerson({ paths }: Invocation): void {
  if (sessionAround(paths) !== null)
    throw new CryoError(
      "not_allowed",
      "Setting up a channel is a person's decision, so it is refused inside a session.",
    );
}

export function hidingSecrets(secrets: () => string[]): (error: unknown) => never {
  return (error) => {
    throw new CryoError("failed", describeFailure(error, secrets()));
  };
}

/** Ends an `init`. Run again for the same place, as for a new key, it keeps the cursor, so that no post is passed over. */
export async function connect(
  invocation: Invocation,
  channel: TwoWayName,
  found: SyncFields,
  summary: string,
): Promise<void> {
  const earlier = readSyncFile(invocation.paths, channel);
  const isSamePlace = earlier !== null && placeOf(earlier) === placeOf(found);
  const fields = Object.fromEntries(
    Object.entries(found).filter(([key]) => !isSamePlace || !CURSOR_KEYS.includes(key)),
  );
  const sync = earlier?.sync === true;
  const { message, data } = await invocation.call("channel.set", { channel, fields: { ...fields, sync } });
  showLoaded(data);
  print(`${summary}\n${sync ? message : `Run \`cryo ${channel} sync\` to turn it on.`}`);
}
