import { join } from "node:path";
import * as v from "valibot";
import { readOwnFile } from "../../system/files.ts";
import { homeOf } from "../home.ts";
import type { Paths } from "../paths.ts";
import { parseJson } from "../schema.ts";

// Apart from set-aside.ts, so that status can read the record without loading node:crypto.

export const ASIDE_FILE = "set-aside.json";

/** `copy` names the file's bytes, or a link's target, in the folder of copies. */
export const VersionSchema = v.object({ copy: v.string(), mode: v.number() });
const AsideSchema = v.array(
  v.object({
    mark: v.string(),
    name: v.string(),
    before: v.optional(VersionSchema),
    after: v.optional(VersionSchema),
  }),
);
export type Version = v.InferOutput<typeof VersionSchema>;
/** `name` is the path from the chamber. A version is absent where there was no file. */
export type AsideChange = v.InferOutput<typeof AsideSchema>[number];

export function waitingChanges(paths: Paths): AsideChange[] {
  return parseJson(AsideSchema, readOwnFile(asideFile(paths)) ?? "[]");
}

/** Deleting it drops the changes. */
export function asideFile(paths: Paths): string {
  return join(homeOf(paths), ASIDE_FILE);
}
