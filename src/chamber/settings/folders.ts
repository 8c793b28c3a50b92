import { realpathSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import type { Access } from "../../core/settings.ts";
import { unless } from "../../system/files.ts";
import { expandHome, stateHome } from "../../system/folders.ts";
import { SETTINGS_FILE } from "./sources.ts";
import { badSetting } from "./toml.ts";

const NOT_THERE = ["ENOENT", "ENOTDIR", "EACCES", "ELOOP"];

/** The folders that `paths` names. One that is missing, such as an unmounted disk, would keep some CLIs from starting. */
export function existingFolders(chamberDir: string, names: string[]): string[] {
  const folders = names.flatMap((name) => {
    const path = folderPath(chamberDir, name);
    const find = (): string[] => (statSync(path).isDirectory() ? [path, realpathSync(path)] : []);
    return unless(NOT_THERE, find) ?? [];
  });
  // Gemini would read a comma as the start of another folder, and OpenCode the rest as a pattern.
  // A link may have been turned to cryo's state since the settings were loaded.
  return [...new Set(folders)].filter((folder) => !/[,*?{]/.test(folder) && !reachesState(folder));
}

/** An agent that may write to cryo's state could grant itself anything. One with full permissions can already. */
export function refuseStateInPaths(chamberDir: string, { permissions, paths }: Access): void {
  const name = paths.find((one) => reachesState(folderPath(chamberDir, one)));
  if (name === undefined || permissions === "full") return;
  throw badSetting(
    `${SETTINGS_FILE} or a loop file`,
    "paths",
    `"${name}" takes in cryo's own state in ${stateHome()}, where the agent could change what it is allowed. Name narrower folders, such as "~/notes".`,
  );
}

function folderPath(chamberDir: string, name: string): string {
  return resolve(chamberDir, expandHome(name));
}

/** The folder holds the state, or a link on the way to it, or lies inside it. */
function reachesState(folder: string): boolean {
  const forms = (path: string): string[] => [path, withoutLinks(path)].map((form) => join(form, "/"));
  return forms(folder).some((one) => forms(stateHome()).some((home) => home.startsWith(one) || one.startsWith(home)));
}

/** As far as the path exists. */
function withoutLinks(path: string): string {
  return unless(NOT_THERE, () => realpathSync.native(path)) ?? join(withoutLinks(dirname(path)), basename(path));
}
