import { renameSync } from "node:fs";
import { lstat, rm } from "node:fs/promises";
import { join } from "node:path";
import * as v from "valibot";
import { CryoError } from "../core/errors.ts";
import { DAY_MS } from "../core/time/duration.ts";
import { formatTime } from "../core/time/format.ts";
import type { Zone } from "../core/time/zone.ts";
import { listDirectory, readOwnFile, statOf } from "../system/files.ts";
import { randomId } from "../system/random-id.ts";
import { createFile, removeFile, replaceFile } from "../system/safe-write.ts";
import { chamberId, ensureHome, homeOf, homeWithId, listHomes } from "./home.ts";
import { ensureHidden } from "./layout.ts";
import { ATTACHMENTS, attachmentFile } from "./mail/attachments.ts";
import { chamberPaths, type Paths } from "./paths.ts";
import { parseJson } from "./schema.ts";

export const HOOK_NAME = /^[A-Za-z0-9][\w-]{0,63}$/;
const FOLDER = "hooks";
const REMEMBERED_IDS = 1000;
const HookSchema = v.object({
  token: v.pipe(v.string(), v.minLength(32)),
  loop: v.nullable(v.string()),
  trusted: v.optional(v.boolean(), false),
});
const RefusalsSchema = v.object({ count: v.number(), since: v.number(), at: v.number(), why: v.string() });
/** In `.cryo/`. The word goes where the folder goes, and the names say what is missing on another machine. */
const MARK_FILE = "hooks.mark";
const MarkSchema = v.object({ mark: v.string(), names: v.array(v.pipe(v.string(), v.regex(HOOK_NAME))) });
/** Beside the hooks: whose they are. */
const OWNER_FILE = "owner";
const OwnerSchema = v.object({ mark: v.string(), dir: v.string() });
/** Left in their place: the id of the chamber that took them along. */
const MOVED_FILE = "moved";
const ENDINGS = ["seen", "refused", "json"] as const;

/** The deliveries of a known sender that were refused, with less than a day between any two. `why` is the last one's. */
export type Refusals = v.InferOutput<typeof RefusalsSchema>;

/** Kept in the state home, a file each, so that the agent can neither read a token nor make a hook. */
export interface Hook extends v.InferOutput<typeof HookSchema> {
  name: string;
}

export function hookNames(paths: Paths): string[] {
  return namesIn(join(homeOf(paths), FOLDER));
}

function namesIn(folder: string): string[] {
  return listDirectory(folder)
    .flatMap((file) => /^([\w-]+)\.json$/.exec(file)?.[1] ?? [])
    .sort();
}

export function readHook(paths: Paths, name: string): Hook | null {
  const text = HOOK_NAME.test(name) ? readOwnFile(fileOf(paths, name, "json")) : null;
  if (text === null) return null;
  const hook = v.safeParse(v.pipe(v.string(), v.parseJson(), HookSchema), text);
  if (hook.success) return { name, ...hook.output };
  throw new CryoError("damaged", `Hook ${name} is damaged. Run \`cryo hook remove ${name}\`, and add it again.`);
}

/** False when the name is taken. */
export function createHook(paths: Paths, { name, ...hook }: Hook): boolean {
  ensureHome(paths, FOLDER);
  const isNew = createFile(fileOf(paths, name, "json"), `${JSON.stringify(hook)}\n`, { mode: 0o600 });
  markHooks(paths);
  return isNew;
}

export function removeHook(paths: Paths, name: string): void {
  for (const ending of ENDINGS) removeFile(fileOf(paths, name, ending));
  markHooks(paths);
}

/** The ids of the hook's latest deliveries that came with a key. */
export function seenIds(paths: Paths, name: string): string[] {
  return readOwnFile(fileOf(paths, name, "seen"))?.split("\n") ?? [];
}

export function noteSeen(paths: Paths, name: string, id: string): void {
  replaceFile(fileOf(paths, name, "seen"), [...seenIds(paths, name), id].slice(-REMEMBERED_IDS).join("\n"), 0o600);
}

/** Null once a day has passed with none. */
export function recentRefusals(paths: Paths, name: string, now: number): Refusals | null {
  const refusals = readRecord(fileOf(paths, name, "refused"), RefusalsSchema);
  return refusals && now - refusals.at < DAY_MS ? refusals : null;
}

export function noteRefusal(paths: Paths, name: string, why: string, now: number): Refusals {
  const { count, since } = recentRefusals(paths, name, now) ?? { count: 0, since: now };
  const refusals = { count: count + 1, since, at: now, why };
  replaceFile(fileOf(paths, name, "refused"), JSON.stringify(refusals), 0o600);
  return refusals;
}

export function describeRefusals(name: string, { count, since, why }: Refusals, zone: Zone): string {
  const what = count === 1 ? "a delivery at" : `${count} deliveries since`;
  return (
    `Hook ${name} refused ${what} ${formatTime(since, zone)}${count === 1 ? "" : ", the last"} because ${why}. ` +
    "If the sender doesn't try again by itself, as GitHub doesn't, have it redeliver."
  );
}

/** Takes over the hooks that a moved chamber left at its old path. A copy gets none. */
export function settleHooks(paths: Paths): void {
  const mark = readMark(paths)?.mark;
  if (mark !== undefined && ownerOf(join(homeOf(paths), FOLDER))?.mark === mark) return;
  const left = mark === undefined ? undefined : leftFolder(mark);
  if (left) {
    const folder = ensureHome(paths, FOLDER);
    for (const file of namesIn(left).flatMap((name) => ENDINGS.map((ending) => `${name}.${ending}`)))
      if (statOf(join(left, file))) renameSync(join(left, file), join(folder, file));
    replaceFile(join(left, MOVED_FILE), JSON.stringify(chamberId(paths)), 0o600);
    removeFile(join(left, OWNER_FILE));
  }
  if (hookNames(paths).length > 0) markHooks(paths);
}

/** The id that a chamber's hooks went to, since their senders still have the old one. */
export function hooksMovedTo(id: string): string | null {
  return /^[\w-]+$/.test(id) ? readRecord(join(homeWithId(id), FOLDER, MOVED_FILE), v.string()) : null;
}

/** Those that the folder had where it came from. */
export function missingHooks(paths: Paths): string[] {
  const here = hookNames(paths);
  return readMark(paths)?.names.filter((name) => !here.includes(name)) ?? [];
}

function leftFolder(mark: string): string | undefined {
  return listHomes()
    .map((home) => join(home, FOLDER))
    .find((folder) => {
      const owner = ownerOf(folder);
      return owner?.mark === mark && readMark(chamberPaths(owner.dir))?.mark !== mark;
    });
}

/** A copy gets a word of its own, and so does a new chamber at an old one's path. */
function markHooks(paths: Paths): void {
  const folder = ensureHome(paths, FOLDER);
  const known = readMark(paths)?.mark;
  const mark = known !== undefined && known === ownerOf(folder)?.mark ? known : randomId();
  ensureHidden(paths);
  replaceFile(join(folder, OWNER_FILE), JSON.stringify({ mark, dir: paths.dir }), 0o600);
  replaceFile(join(paths.hidden, MARK_FILE), JSON.stringify({ mark, names: hookNames(paths) }), 0o600);
}

function readMark({ hidden }: Paths): v.InferOutput<typeof MarkSchema> | null {
  return readRecord(join(hidden, MARK_FILE), MarkSchema);
}

function ownerOf(folder: string): v.InferOutput<typeof OwnerSchema> | null {
  return readRecord(join(folder, OWNER_FILE), OwnerSchema);
}

/** One that can't be read is as good as none. */
function readRecord<Value>(path: string, schema: v.GenericSchema<unknown, Value>): Value | null {
  try {
    return parseJson(schema, readOwnFile(path) ?? "");
  } catch {
    return null;
  }
}

function fileOf(paths: Paths, name: string, ending: (typeof ENDINGS)[number]): string {
  return join(homeOf(paths), FOLDER, `${name}.${ending}`);
}

/** The bodies of deliveries to loops. No mail names them, so unlike other attachments they can go. */
export const HOOK_BODIES = `${ATTACHMENTS}/hooks`;
/** At 1 MiB each, about as much as the sessions' records may take. */
const MAX_KEPT = 1000;

export interface BodyOrder {
  now: number;
  /** 0 is no limit of age. */
  keepMs: number;
  /** Those whose run waits or is under way. */
  inUse: string[];
}

/** Removes the oldest. Returns when the next will be too old. */
export async function pruneHookBodies(paths: Paths, { now, keepMs, inUse }: BodyOrder): Promise<number> {
  const done: { path: string; at: number }[] = [];
  for (const path of listDirectory(join(paths.dir, HOOK_BODIES)).map((name) => `${HOOK_BODIES}/${name}`)) {
    const stats = inUse.includes(path) ? null : await lstat(join(paths.dir, path)).catch(() => null);
    if (stats) done.push({ path, at: stats.mtimeMs });
  }
  let nextAt = Infinity;
  for (const [index, { path, at }] of done.sort((a, b) => b.at - a.at).entries()) {
    const expiresAt = keepMs > 0 ? at + keepMs : Infinity;
    if (index < MAX_KEPT && expiresAt > now) {
      nextAt = expiresAt;
      continue;
    }
    // Null behind a link, which the agent could aim at any folder.
    const file = attachmentFile(paths, path);
    if (file) await rm(file, { force: true });
  }
  return nextAt;
}
