import { join } from "node:path";
import * as v from "valibot";
import { CryoError, messageOf } from "../../core/errors.ts";
import type { Approval } from "../../core/settings.ts";
import { NO_OVERRIDES, type Overrides } from "../../core/state/state.ts";
import { formatExactTime } from "../../core/time/format.ts";
import { PERMISSIONS } from "../../core/vocabulary.ts";
import { listDirectory, readOwnFile, statOf, unless } from "../../system/files.ts";
import { replaceFile } from "../../system/safe-write.ts";
import { noteCopiedSpend } from "../copied-spend.ts";
import { ensureHome, homeOf, listHomes } from "../home.ts";
import { chamberPaths, type Paths } from "../paths.ts";
import { parseJson, refuseNewer } from "../schema.ts";
import { decodeState } from "../state/codec.ts";
import { type Config, parseConfig } from "./config.ts";
import { withGrants } from "./grants.ts";
import { permissionsFromShell, readSources, type Sources } from "./sources.ts";

const KEPT_VERSION = 1;
export const KEPT_FILE = "settings.json";
/** Names the chamber's folder once more, so that a chamber whose kept copy is damaged can still be found and stopped. */
const FOLDER_FILE = "folder";
const APPROVALS = "approvals";

const KeptSchema = v.object({
  version: v.number(),
  dir: v.string(),
  inode: v.optional(v.number()),
  loaded_at: v.string(),
  has_plan: v.boolean(),
  overrides: v.object({
    agent: v.nullable(v.string()),
    max_retries: v.nullable(v.number()),
    max_session_duration: v.nullable(v.number()),
  }),
  permissions: v.nullish(v.picklist(PERMISSIONS)),
  files: v.record(v.string(), v.string()),
  replaced: v.optional(v.array(v.string())),
});
export type KeptFile = v.InferOutput<typeof KeptSchema>;
export type KeptChamber = Pick<KeptFile, "dir" | "files">;

const ApprovalSchema = v.object({
  id: v.string(),
  hash: v.nullish(v.pipe(v.string(), v.hexadecimal()), null),
  title: v.string(),
  intro: v.string(),
  steps: v.array(v.object({ title: v.string(), text: v.string(), validate: v.nullable(v.string()) })),
});

/** The settings in force: those that a person last loaded, or the folder's where nobody has yet. */
export function currentConfig(paths: Paths, now: number): Config {
  const sources = readKept(paths) ?? readSources(paths, storedOverrides(paths), now);
  return withGrants(parseConfig(sources, readApprovals(paths)), paths);
}

/** With no kept copy, the overrides are those that cryochamber left in `timer.json`. */
export function storedOverrides({ timer }: Paths): Overrides {
  try {
    return decodeState(timer, readOwnFile(timer) ?? "").overrides;
  } catch {
    return NO_OVERRIDES;
  }
}

export function readKept(paths: Paths): Sources | null {
  const kept = readKeptFile(join(homeOf(paths), KEPT_FILE));
  if (!kept || isAnothers(paths, kept)) return null;
  const { agent, max_retries, max_session_duration } = kept.overrides;
  const overrides = { agent, maxRetries: max_retries, maxSessionDuration: max_session_duration };
  const { files, replaced } = kept;
  // A copy from 0.3.0 has no word on it, and a pod that ticks never loads again.
  const permissions = kept.permissions === undefined ? permissionsFromShell() : (kept.permissions ?? undefined);
  return { files, hasPlan: kept.has_plan, overrides, permissions, loadedAt: Date.parse(kept.loaded_at), replaced };
}

/** A new folder at the path of an earlier chamber. One that came with its schedule is that chamber, restored. */
function isAnothers({ dir, timer }: Paths, { inode }: KeptFile): boolean {
  return inode !== undefined && inode !== statOf(`${dir}/.`)?.ino && !statOf(timer);
}

/** An approval that can't be read is left out, and its proposal fails. */
export function readApprovals(paths: Paths): Approval[] {
  const folder = join(homeOf(paths), APPROVALS);
  return listDirectory(folder).flatMap((name) => {
    try {
      return name.endsWith(".json") ? parseJson(ApprovalSchema, readOwnFile(join(folder, name)) ?? "") : [];
    } catch {
      return [];
    }
  });
}

/** The folder of every chamber whose settings this user has loaded. */
export function knownChambers(): string[] {
  return keptChambers().map(({ dir }) => dir);
}

export function keptChambers(): KeptChamber[] {
  return listHomes().flatMap((home) => keptChamberIn(home) ?? []);
}

/** One whose kept copy can't be read has no `files`, and its status says why. */
export function keptChamberIn(home: string): KeptChamber | null {
  try {
    return readKeptFile(join(home, KEPT_FILE));
  } catch {
    const dir = unless(["EACCES", "ENOTDIR"], () => readOwnFile(join(home, FOLDER_FILE)));
    return dir && homeOf(chamberPaths(dir)) === home ? { dir, files: {} } : null;
  }
}

function readKeptFile(path: string): KeptFile | null {
  const text = readOwnFile(path);
  if (text === null) return null;
  try {
    refuseNewer(path, parseJson(v.object({ version: v.number() }), text).version, KEPT_VERSION);
    return parseJson(KeptSchema, text);
  } catch (error) {
    if (error instanceof CryoError) throw error;
    // A JSON error would quote the text around it, which may hold a key.
    const why = error instanceof SyntaxError ? "it is not JSON" : messageOf(error);
    throw new CryoError(
      "bad_settings",
      `The kept copy of the settings, ${path}, is damaged (${why}). Run \`cryo reload\` to make it anew.`,
    );
  }
}

export function keepSources(
  paths: Paths,
  { files, hasPlan, overrides, permissions, loadedAt, replaced }: Sources,
): void {
  const kept: KeptFile = {
    version: KEPT_VERSION,
    dir: paths.dir,
    inode: statOf(`${paths.dir}/.`)?.ino,
    loaded_at: formatExactTime(loadedAt, null),
    has_plan: hasPlan,
    overrides: {
      agent: overrides.agent,
      max_retries: overrides.maxRetries,
      max_session_duration: overrides.maxSessionDuration,
    },
    permissions: permissions ?? null,
    files,
    replaced,
  };
  const home = ensureHome(paths);
  noteCopiedSpend(paths);
  if (readOwnFile(join(home, FOLDER_FILE)) !== paths.dir) replaceFile(join(home, FOLDER_FILE), paths.dir, 0o600);
  replaceFile(join(home, KEPT_FILE), `${JSON.stringify(kept, null, 2)}\n`, 0o600);
}

export function keepApproval(paths: Paths, approval: Approval): void {
  replaceFile(
    join(ensureHome(paths, APPROVALS), `${approval.id}${approval.hash ? `-${approval.hash.slice(0, 16)}` : ""}.json`),
    `${JSON.stringify(approval, null, 2)}\n`,
    0o600,
  );
}
