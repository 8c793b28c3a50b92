import { existsSync, openSync, statSync } from "node:fs";
import { resolve } from "node:path";
import * as v from "valibot";
import { syncFile } from "../../channels/channel.ts";
import { CHANNELS, KEY_FILES, SYNC_FILES } from "../../channels/registry.ts";
import { CryoError, messageOf } from "../../core/errors.ts";
import type { Overrides } from "../../core/state/state.ts";
import { clip, escapeLine } from "../../core/text.ts";
import type { Permissions } from "../../core/vocabulary.ts";
import { PERMISSIONS } from "../../core/vocabulary.ts";
import { listDirectory, withFile } from "../../system/files.ts";
import { expandHome } from "../../system/folders.ts";
import { decodeText } from "../decode.ts";
import type { Paths } from "../paths.ts";
import { formatSize, KIB, MIB, readWithin } from "../size-limits.ts";
import { withoutCursors } from "./channels.ts";
import { parseTable } from "./toml.ts";

export const SETTINGS_FILE = "cryo.toml";
export const ENV_FILE = ".cryo/env";

const MAX_FILE_BYTES = 256 * KIB;
const MAX_TOTAL_BYTES = 8 * MIB;
const MAX_ENV_BYTES = 128 * KIB;
const MAX_ENV_LINES = 2000;
const MAX_LOOPS = 100;

/** The texts that settings are made from. The kept copy is exactly this, so both are read by the same code. */
export interface Sources {
  /** By their path in the chamber. */
  files: Record<string, string>;
  hasPlan: boolean;
  overrides: Overrides;
  /** From `CRYO_PERMISSIONS`, for where `cryo.toml` has none. */
  permissions?: Permissions;
  /** What a relative time in the files counts from. */
  loadedAt: number;
  /** Secrets of earlier settings, which a process that was running at the load may still hold. */
  replaced?: string[];
}

/** A change to one loop file, which is made only if the settings load with it. A null text deletes the file. */
export interface LoopEdit {
  file: string;
  text: string | null;
}

/**
 * The folder's files, as they would be after `edit`. Limits are checked here, so that a kept copy always opens.
 * What is `kept` may be from before there were limits, and loads again as long as it doesn't grow.
 */
export function readSources(
  paths: Paths,
  overrides: Overrides,
  now: number,
  kept: Sources["files"] = {},
  edit?: LoopEdit,
): Sources {
  const files: Record<string, string> = {};
  const maxTotalBytes = Math.max(MAX_TOTAL_BYTES, Buffer.byteLength(Object.values(kept).join("")));
  let totalBytes = 0;
  const include = (name: string, read: (path: string) => string = readSettingsText): void => {
    const path = resolve(paths.dir, expandHome(name));
    const edited = name === edit?.file ? edit.text : null;
    if (name in files || (edited === null && !existsSync(path))) return;
    try {
      files[name] = edited ?? read(path);
    } catch (error) {
      const text = readIfNoLarger(path, kept[name]);
      if (text === null) throw new CryoError("bad_settings", `${name} can't be read: ${messageOf(error)}`);
      files[name] = text;
    }
    totalBytes += Buffer.byteLength(files[name]);
    if (totalBytes <= maxTotalBytes) return;
    throw new CryoError(
      "bad_settings",
      `With ${name}, the settings pass the limit of ${formatSize(MAX_TOTAL_BYTES)} in all. Move long prompts into a prompt_file.`,
    );
  };
  include(SETTINGS_FILE);
  for (const name of [ENV_FILE, ...envFilesIn(files[SETTINGS_FILE] ?? "")]) include(name, readEnvText);
  for (const name of loopFilesIn(paths, kept, edit)) include(name);
  for (const channel of CHANNELS) {
    include(syncFile(channel), (path) => withoutCursors(channel, readSettingsText(path, MIB)));
    if (syncFile(channel) in files) for (const name of channel.keyFiles) include(name);
  }
  return { files, hasPlan: existsSync(paths.plan), overrides, permissions: permissionsFromShell(), loadedAt: now };
}

export function permissionsFromShell(): Permissions | undefined {
  const typed = process.env.CRYO_PERMISSIONS?.trim().toLowerCase();
  const found = PERMISSIONS.find((one) => one === typed);
  if (found || !typed) return found;
  throw new CryoError(
    "bad_settings",
    `CRYO_PERMISSIONS must be one of ${PERMISSIONS.join(", ")}, but is "${clip(typed, 40)}".`,
  );
}

/** `cryo.toml` as a table. Later cryochamber has a single `[provider]`, which is a list of one here. */
export function settingsTable(text: string): Record<string, unknown> {
  const table = parseTable(SETTINGS_FILE, text);
  const { provider, ...others } = table;
  if (typeof provider !== "object" || "providers" in table) return table;
  return { ...others, providers: Array.isArray(provider) ? provider : [{ name: "provider", ...provider }] };
}

/** A relative `stop_at` counts from the load that gave it its value, whatever else has changed since. */
export function keepStopTime(earlier: Sources, sources: Sources): Sources {
  const stopAtIn = ({ files }: Sources): unknown => {
    try {
      return String((settingsTable(files[SETTINGS_FILE] ?? "").limits as { stop_at?: unknown })?.stop_at);
    } catch {
      return null;
    }
  };
  return stopAtIn(earlier) === stopAtIn(sources) ? { ...sources, loadedAt: earlier.loadedAt } : sources;
}

/** The names of the files that differ. */
export function changedFiles(before: Sources, after: Sources): string[] {
  const names = new Set([...Object.keys(before.files), ...Object.keys(after.files)]);
  return [...names].filter((name) => before.files[name] !== after.files[name]);
}

function loopFilesIn({ loops }: Paths, kept: Sources["files"], edit: LoopEdit | undefined): string[] {
  const names = listDirectory(loops)
    .filter((name) => /^[^.#].*\.toml$/s.test(name))
    .map((name) => `loops/${name}`)
    .filter((name) => name !== edit?.file);
  if (edit && Buffer.byteLength(edit.text ?? "") > MAX_FILE_BYTES) {
    throw new CryoError(
      "bad_settings",
      `${edit.file} would pass the limit of ${formatSize(MAX_FILE_BYTES)}. Move its prompt into a prompt_file.`,
    );
  }
  if (edit && edit.text !== null) names.push(edit.file);
  const keptCount = Object.keys(kept).filter((name) => name.startsWith("loops/")).length;
  if (names.length <= Math.max(MAX_LOOPS, keptCount)) return names.sort();
  throw new CryoError(
    "bad_settings",
    `${names.length} loops are more than the limit of ${MAX_LOOPS} in a chamber. Delete some files in loops/, or move them to another chamber.`,
  );
}

export function readSettingsText(path: string, maxBytes: number = MAX_FILE_BYTES): string {
  if (!statSync(path).isFile()) throw new Error("it is not a regular file");
  return decodeText(withFile(openSync(path, "r"), (fd) => readWithin(fd, maxBytes)));
}

function readIfNoLarger(path: string, keptText: string | undefined): string | null {
  if (keptText === undefined) return null;
  try {
    // On disk, a line break in UTF-16 takes four bytes.
    const text = readSettingsText(path, 4 * (keptText.length + 1));
    return text.length <= keptText.length ? text : null;
  } catch {
    return null;
  }
}

function readEnvText(path: string): string {
  const text = readSettingsText(path, MAX_ENV_BYTES);
  if (text.replace(/\n$/, "").split("\n").length <= MAX_ENV_LINES) return text;
  throw new Error(`it is longer than the limit of ${MAX_ENV_LINES} lines`);
}

/** Every file that may hold keys under these settings. */
export function keyFilesNamedIn(settingsText: string): string[] {
  return [ENV_FILE, ...KEY_FILES, ...envFilesIn(settingsText)];
}

/** Mistakes in the file are reported when it is parsed in full. */
export function envFilesIn(settingsText: string): string[] {
  if (!settingsText.includes("env_file")) return [];
  try {
    const { providers } = settingsTable(settingsText);
    return v
      .parse(v.array(v.object({ env_file: v.optional(v.string()) })), providers)
      .flatMap(({ env_file }) => env_file ?? []);
  } catch {
    return [];
  }
}

const FLAGS: Record<keyof Overrides, string> = {
  agent: "--agent",
  maxRetries: "--max-retries",
  maxSessionDuration: "--max-session-duration",
};
const SECRET_KEY = /^notify\.(?!format$)|\.env\./;

/** What a load changes, a line each. The agent may have made the edits, so values are shown, except those that may be secret. */
export function describeChanges(before: Sources, after: Sources): string[] {
  const files = changedFiles(before, after).flatMap((name) => {
    const [old, fresh] = [before.files[name], after.files[name]];
    if (fresh === undefined) return `${name}: removed`;
    const isTarget = SYNC_FILES.includes(name);
    if (!isTarget && !name.endsWith(".toml")) return `${name}: ${old === undefined ? "added" : "changed"}`;
    const keysOf = (text: string): Map<string, string> =>
      flatten(isTarget ? JSON.parse(text || "{}") : parseTable(name, text));
    try {
      return changedKeys(keysOf(old ?? ""), keysOf(fresh)).map((change) => `${name}: ${change}`);
    } catch {
      // A kept file that no longer parses must not stand in the way of its replacement.
      return `${name}: replaced`;
    }
  });
  const flags = (Object.keys(FLAGS) as (keyof Overrides)[])
    .filter((key) => before.overrides[key] !== after.overrides[key])
    .map((key) => `${FLAGS[key]}: ${after.overrides[key] ?? "dropped"}`);
  const shell = before.permissions === after.permissions ? [] : [`CRYO_PERMISSIONS: ${after.permissions ?? "dropped"}`];
  return [...files, ...flags, ...shell].map(escapeLine);
}

function changedKeys(old: Map<string, string>, fresh: Map<string, string>): string[] {
  return [...new Set([...old.keys(), ...fresh.keys()])]
    .filter((key) => old.get(key) !== fresh.get(key))
    .map((key) => {
      const [was, is] = [old.get(key), fresh.get(key)];
      if (is === undefined) return `${key} removed`;
      if (SECRET_KEY.test(key)) return `${key} ${was === undefined ? "added" : "changed"}`;
      return `${key} = ${clip(is, 2000)}${was === undefined ? "" : ` (was ${clip(was, 200)})`}`;
    });
}

function flatten(table: object, prefix: string = ""): Map<string, string> {
  const isTable = (value: unknown): value is object =>
    typeof value === "object" &&
    value !== null &&
    !(value instanceof Date) &&
    (!Array.isArray(value) || value.some(isTable));
  return new Map(
    Object.entries(table).flatMap(([key, value]): [string, string][] =>
      isTable(value) ? [...flatten(value, `${prefix}${key}.`)] : [[`${prefix}${key}`, JSON.stringify(value)]],
    ),
  );
}
