import { existsSync, realpathSync } from "node:fs";
import { readFile, stat } from "node:fs/promises";
import { dirname, join, relative, resolve } from "node:path";
import ignore from "ignore";
import { homeOf } from "../chamber/home.ts";
import { chamberPaths } from "../chamber/paths.ts";
import { keptChamberIn } from "../chamber/settings/kept.ts";
import { keyFilesNamedIn, SETTINGS_FILE } from "../chamber/settings/sources.ts";
import { isOwnFile } from "../chamber/watch/own-files.ts";
import { readConfigFile } from "../system/files.ts";
import { expandHome, realPathOf, repositoryRoot, stateHome } from "../system/folders.ts";
import { isWithin, type Name, nameOf, parentsOf, type Repository, shown } from "./git.ts";
import { excludeFiles } from "./users-repository.ts";

/** Spares git the walk through them. A .gitignore could overrule these, so `cryosIn` has the last word. */
const OWN_FOLDERS = [".cryo", "messages/inbox", "messages/outbox", "messages/proposals", "messages/attachments"];

/** Tells cryo's own files from the user's, also those of a chamber inside this one. */
export function cryosIn(dir: string): (name: Name) => boolean {
  const paths = chamberPaths(dir);
  const folders = new Set(ownFolders(dir).map(nameOf));
  const innerChamberOf = innerChambersIn(dir);
  return (name) => {
    const path = `${dir}/${shown(name)}`;
    if (/(^|\/)\.cryo-tmp-/.test(name) || isWithin(name, folders) || isOwnFile(paths, path)) return true;
    const inner = innerChamberOf(name);
    return inner !== null && isOwnFile({ ...paths, dir: `${dir}/${shown(inner)}` }, path);
  };
}

/** The files of keys, as they are loaded or as the folder names them now, by where their links lead. */
export function keyFilesIn(dir: string): Name[] {
  const texts = [
    keptChamberIn(homeOf(chamberPaths(dir)))?.files[SETTINGS_FILE],
    readConfigFile(join(dir, SETTINGS_FILE)),
  ];
  return texts
    .flatMap((text) => keyFilesNamedIn(text ?? ""))
    .flatMap((name) => {
      const real = realPathOf(resolve(dir, expandHome(name)));
      return real?.startsWith(`${dir}/`) ? nameOf(relative(dir, real)) : [];
    });
}

/** Finds the chamber below `dir` that a file is in. A cryo.toml that was never used, as in an example, makes none. */
export function innerChambersIn(dir: string): (name: Name) => Name | null {
  const known = new Map<Name, boolean>();
  const isChamber = (folder: Name): boolean => {
    const has = (child: string): boolean => existsSync(join(dir, shown(folder), child));
    if (!known.has(folder)) known.set(folder, has("cryo.toml") && (has(".cryo") || has("messages/inbox")));
    return known.get(folder) === true;
  };
  return (name) => parentsOf(name).findLast(isChamber) ?? null;
}

/** The state home, with these very checkpoints, may lie inside the chamber, as when that is the home folder. */
function ownFolders(dir: string): string[] {
  const state = relative(dir, realpathSync.native(stateHome()));
  return state.startsWith("../") ? OWN_FOLDERS : [...OWN_FOLDERS, state];
}

/** The rules that git would not find in the folder itself: the user's and the repository's, as seen from the folder. */
export async function outerRules(store: Repository): Promise<string> {
  const { dir } = store;
  const root = repositoryRoot(dir) ?? dir;
  const above: { base: string; path: string }[] = [];
  for (let base = dir; base !== root; ) {
    base = dirname(base);
    above.unshift({ base, path: join(base, ".gitignore") });
  }
  const files = [...(await excludeFiles({ ...store, dir: root })).map((path) => ({ base: root, path })), ...above];
  const rules: string[] = [];
  for (const { base, path } of files) {
    const text = await readRules(path);
    const way = relative(base, dir);
    // A rule that ignores the whole chamber, as in a repository of dotfiles, says nothing about what matters in it.
    const hidesChamber = (rule: string): boolean => way !== "" && ignore().add(rule).ignores(`${way}/`);
    const lines = text.split(/\r?\n/);
    const meant = hidesChamber(text) ? lines.filter((rule) => !hidesChamber(rule) && !/(^|\/)\*+$/.test(rule)) : lines;
    rules.push(...meant.flatMap((rule) => seenFrom(rule, way ? way.split("/") : [])));
  }
  return `${[...rules, ...ownFolders(dir).map((folder) => `/${folder.replace(/[\\*?[]/g, "\\$&")}/`)].join("\n")}\n`;
}

async function readRules(path: string): Promise<string> {
  const stats = await stat(path).catch(() => null);
  return stats?.isFile() ? (await readFile(path, "utf8")).replace(/^\uFEFF/, "") : "";
}

/** A rule with a slash is tied to its own folder, so the `way` down from there is taken off its start. */
function seenFrom(rule: string, way: string[]): string[] {
  const [, not = "", pattern = ""] = /^(!?)(.*)$/s.exec(rule) ?? [];
  if (!/\/./.test(pattern) || rule.startsWith("#")) return [rule];
  const parts = pattern.replace(/^\//, "").split("/");
  for (const folder of way) {
    if (parts[0] === "**") break;
    const part = parts.shift();
    if (!part || !ignore({ ignorecase: false }).add(`/${part}`).ignores(folder)) return [];
  }
  return parts[0] ? [`${not}/${parts.join("/")}`] : [];
}
