// What a sandbox can't keep read-only, since the file doesn't exist yet or may be replaced, is watched while any is open.

import { mkdirSync, rmdirSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { doubtedFiles, linkedLoops, readExposure, updateExposure } from "../chamber/exposure.ts";
import type { Paths } from "../chamber/paths.ts";
import type { Config } from "../chamber/settings/config.ts";
import { keepWatching, stopWatching } from "../chamber/settings/set-aside.ts";
import { envFilesIn, readSettingsText, SETTINGS_FILE } from "../chamber/settings/sources.ts";
import { dropStateCopy } from "../chamber/state/file.ts";
import { tasksFolder } from "../chamber/tasks/folder.ts";
import { KEY_FILES, SYNC_FILES } from "../channels/registry.ts";
import { staysInside } from "../core/sandbox.ts";
import { cliFilesOf } from "../core/set-aside.ts";
import { statOf, unless } from "../system/files.ts";
import { expandHome, identityOf, isWithin, realPathOf } from "../system/folders.ts";
import type { ProcessId } from "../system/processes.ts";
import { createFile } from "../system/safe-write.ts";
import { filesOfCommands } from "./commands.ts";
import { sandboxFolder } from "./folder.ts";
import { namedByGit, repositoryOf } from "./git.ts";
import { isWritable, ruleFor } from "./paths.ts";
import type { Sandbox } from "./sandbox.ts";
import type { Work } from "./subject.ts";

/** Only what exists can be made read-only, or hidden. */
export function prepareChamber(paths: Paths, { settings }: Config, { workDir, untrusted }: Work): void {
  const madeLoops = !statOf(paths.loops);
  if (madeLoops || !readExposure(paths)) updateExposure(paths, { madeLoops });
  const gitDir = repositoryOf(workDir)?.commonDir;
  const folders = [
    paths.loops,
    dirname(join(paths.dir, settings.memoryFile)),
    ...(untrusted ? [paths.attachments] : []),
    ...(untrusted && settings.tasks ? [tasksFolder(paths, settings)] : []),
    ...(gitDir ? [join(gitDir, "hooks")] : []),
  ];
  for (const folder of folders)
    if (realPathOf(dirname(folder)) === dirname(folder)) unless(["EEXIST", "EACCES", "EROFS"], () => mkdirSync(folder));
  for (const log of [paths.log, paths.agentLog]) if (!statOf(log)) createFile(log, "");
}

/** For just before a process starts in the sandbox. */
export function noteOpening(
  paths: Paths,
  config: Config,
  { paths: rules, workDir }: Sandbox,
  { mark, loop, resets, by }: { mark: string; loop: string; resets?: boolean; by?: ProcessId },
): void {
  const at = (...places: string[]): string[] =>
    rules.flatMap(({ path, place }) => (places.includes(place) ? path : []));
  const canWrite = (path: string): boolean => isWritable(rules, path);
  const { open = [], found = {}, hidden = [] } = readExposure(paths) ?? {};
  const isFirst = open.length === 0;
  const inChamber = (name: string): string => resolve(paths.dir, expandHome(name));
  const keyFiles = [...KEY_FILES, ...envFilesIn(config.sources.files[SETTINGS_FILE] ?? "")].filter(
    (name) => isWithin(inChamber(name), paths.dir) && !isWithin(inChamber(name), paths.hidden),
  );
  const settings = [SETTINGS_FILE, "loops", ...linkedLoops(paths), ...SYNC_FILES, ...keyFiles];
  const unseen = rules.flatMap(({ path, access }) =>
    access === "hidden" && (canWrite(dirname(path)) || isWithin(path, workDir)) ? path : [],
  );
  const hidesState = ruleFor(rules, paths.timer)?.access === "hidden";
  updateExposure(paths, {
    open: [...open, { mark, loop, folder: sandboxFolder(mark), by, hidesState }],
    found: {
      ...Object.fromEntries(settings.map((name) => [name, identityOf(inChamber(name))])),
      ...(isFirst ? {} : found),
    },
    hidden: [...new Set([...(isFirst ? [] : hidden), ...unseen])].filter((path) => path !== paths.hidden),
  });

  const own = resets || staysInside(config.settings, loop) || !canWrite(workDir) ? [] : [workDir];
  const folders = [...own, ...at("paths").filter((path) => statOf(path)?.isDirectory())];
  const commands = [...new Set([paths.dir, ...own])].flatMap((dir) => filesOfCommands(config, paths.dir, dir));
  const isInReach = (path: string): boolean => canWrite(path) || ruleFor(rules, path)?.place === "commands";
  keepWatching(paths, {
    folders,
    names: cliFilesOf(config.settings),
    others: [...commands, ...own.flatMap(namedByGit)].filter(isInReach),
    repositories: [...folders, ...at("git")],
    locked: at("hooks", "commands"),
    canWrite,
  });
}

/** For when these sandboxes have ended, and their changes are set aside. After the last, the chamber's files count again. */
export function noteClosed(paths: Paths, { sources }: Config, marks: string[]): void {
  const exposure = readExposure(paths);
  if (!exposure) return;
  const open = exposure.open.filter(({ mark }) => !marks.includes(mark));
  if (open.length > 0) {
    updateExposure(paths, { open });
    return;
  }
  stopWatching(paths);
  dropStateCopy(paths);
  const isAsLoaded = (name: string): boolean => {
    try {
      return readSettingsText(join(paths.dir, name)) === sources.files[name];
    } catch {
      return false;
    }
  };
  updateExposure(paths, { open, doubted: doubtedFiles(paths, exposure).filter((name) => !isAsLoaded(name)) });
}

export function removeEmptyLoops(paths: Paths): void {
  unless(["ENOENT", "ENOTEMPTY", "ENOTDIR"], () => rmdirSync(paths.loops));
  updateExposure(paths, { madeLoops: false });
}
