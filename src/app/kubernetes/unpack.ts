import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { ensureHome } from "../../chamber/home.ts";
import type { Paths } from "../../chamber/paths.ts";
import { withoutCursors } from "../../chamber/settings/channels.ts";
import { ENV_FILE, SETTINGS_FILE } from "../../chamber/settings/sources.ts";
import { syncFile } from "../../channels/channel.ts";
import { CHANNELS, KEY_FILES } from "../../channels/registry.ts";
import { CryoError } from "../../core/errors.ts";
import { readOwnFile, statOf } from "../../system/files.ts";
import { hashOf } from "../../system/hash.ts";
import { replaceFile } from "../../system/safe-write.ts";

/** In the mounted folder: what is put back at every start, and what is given only when it is new or has changed. */
export const SETTINGS = "settings";
export const FIRST = "first";

/** Makes the chamber's settings exactly those that are mounted, so that nothing an agent wrote is ever loaded. Returns warnings. */
export function unpack(mounted: string, paths: Paths): string[] {
  const { dir, loops } = paths;
  const settings = filesIn(join(mounted, SETTINGS));
  if (!settings.has(SETTINGS_FILE))
    throw new CryoError(
      "not_found",
      `There is no ${join(mounted, SETTINGS, SETTINGS_FILE)}. Mount the ConfigMap there.`,
    );
  if (!statOf(loops)?.isDirectory()) rmSync(loops, { force: true });
  const loopFiles = (existsSync(loops) ? readdirSync(loops) : []).filter((name) => name.endsWith(".toml"));
  const present = [ENV_FILE, ...KEY_FILES, ...CHANNELS.map(syncFile), ...loopFiles.map((name) => `loops/${name}`)];
  for (const name of new Set([...present, ...settings.keys()])) {
    const [path, text] = [join(dir, name), settings.get(name)?.text];
    if (text === undefined || !statOf(path)?.isFile()) rmSync(path, { force: true, recursive: true });
    if (text === undefined || settingsIn(name, readOwnFile(path) ?? "") === settingsIn(name, text)) continue;
    mkdirSync(dirname(path), { recursive: true });
    replaceFile(path, text, 0o600);
  }
  return unpackFirst(join(mounted, FIRST), paths);
}

/** A file that the user has corrected replaces the pod's, unless that was edited too. Then both are kept. */
function unpackFirst(folder: string, paths: Paths): string[] {
  const warnings: string[] = [];
  for (const [name, { text, isProgram }] of filesIn(folder)) {
    const [path, record] = [join(paths.dir, name), join(ensureHome(paths, FIRST), hashOf(name))];
    const [given, stats] = [readOwnFile(record), statOf(path)];
    if (stats && given === hashOf(text)) continue;
    const present = stats?.isFile() ? hashOf(readOwnFile(path) ?? "") : "";
    const isEdited = stats !== undefined && present !== given && present !== hashOf(text);
    mkdirSync(dirname(path), { recursive: true });
    replaceFile(isEdited ? `${path}.new` : path, text, isProgram ? 0o755 : 0o644);
    replaceFile(record, hashOf(text));
    if (isEdited)
      warnings.push(`${name} was edited in the pod, so it is kept, and yours is ${name}.new. Merge the two.`);
  }
  return warnings;
}

/** A channel also keeps its position in its file. */
function settingsIn(name: string, text: string): string {
  const channel = CHANNELS.find((one) => syncFile(one) === name);
  return channel ? withoutCursors(channel, text) : text;
}

/** Follows links, which is what a mounted ConfigMap is made of. */
function filesIn(folder: string): Map<string, { text: string; isProgram: boolean }> {
  const names = existsSync(folder) ? readdirSync(folder, { recursive: true, encoding: "utf8" }) : [];
  return new Map(
    names.flatMap((name) => {
      const stats = statSync(join(folder, name));
      if (!stats.isFile()) return [];
      return [[name, { text: readFileSync(join(folder, name), "utf8"), isProgram: (stats.mode & 0o100) !== 0 }]];
    }),
  );
}
