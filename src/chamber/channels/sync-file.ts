import { join } from "node:path";
import * as v from "valibot";
import { readOwnFile } from "../../system/files.ts";
import { replaceFile } from "../../system/safe-write.ts";
import type { Paths } from "../paths.ts";
import { parseJson } from "../schema.ts";
import { syncFile, type TwoWayName } from "../settings/channels.ts";

export type SyncFields = Record<string, unknown>;

/** The file as it lies in the folder, where the agent may have changed it. Null if it is missing or damaged. */
export function readSyncFile({ dir }: Paths, name: TwoWayName): SyncFields | null {
  try {
    return parseJson(v.record(v.string(), v.unknown()), readOwnFile(join(dir, syncFile(name))) ?? "");
  } catch {
    return null;
  }
}

export function writeSyncFile({ dir }: Paths, name: TwoWayName, fields: SyncFields): void {
  replaceFile(join(dir, syncFile(name)), `${JSON.stringify(fields, null, 2)}\n`);
}

/** Names the topic or discussion that a cursor belongs to. */
export function placeOf({ site, stream_id, topic, discussion_node_id }: SyncFields): string {
  return String(discussion_node_id ?? `${site}/${stream_id}/${topic ?? ""}`);
}
