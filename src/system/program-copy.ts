// A process that runs for long loads code as it needs it, so it runs from a copy that no upgrade touches.
// This runs before the rest of cryo loads, and so imports next to nothing.

import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, join } from "node:path";
import { crc32 } from "node:zlib";
import { compileCacheFolder, stateHome } from "./folders.ts";
import { handed, INSTALLED_AT, IS_COPY, RUNNING_FROM } from "./installation.ts";

export const BUILD_FILE = "build.json";

export interface Build {
  id: string;
  /** Each file of code, by name. */
  files: Record<string, { size: number; crc32: number }>;
}

const load = createRequire(import.meta.url);

/** Null while no package is there, or only a part of that file. */
export function installedBuild(): Build | null {
  try {
    return JSON.parse(readFileSync(join(INSTALLED_AT, BUILD_FILE), "utf8"));
  } catch {
    return null;
  }
}

/** Runs `cryo` from the copy. False if there can be none, as on a full disk; the caller then goes on in the package. */
export function continueFromCopy(): boolean {
  let folder: string;
  try {
    folder = ensureCopy();
  } catch {
    return false;
  }
  handed.cryoInstalledAt = INSTALLED_AT;
  load(join(folder, "cryo.cjs"));
  return true;
}

/** Makes this process's copy again if somebody has deleted it, and the package is still that version. */
export function restoreCopy(): void {
  if (IS_COPY && !existsSync(RUNNING_FROM) && installedBuild()?.id === basename(RUNNING_FROM)) ensureCopy();
}

/** Returns the folder of the installed version's copy. Throws if the package is not whole. */
export function ensureCopy(): string {
  const build = installedBuild();
  if (!build) throw new Error(`${join(INSTALLED_AT, BUILD_FILE)} can't be read`);
  const programs = join(stateHome(), "programs");
  const folder = join(programs, build.id);
  mkdirSync(programs, { recursive: true, mode: 0o700 });
  // Beside the copy and before it, so that nobody removes it meanwhile.
  const mark = `${folder}.${process.pid}`;
  writeFileSync(mark, "");
  removeUnused(programs);
  // The copy is not synced, so a power cut may have left a file of it short.
  const isWhole = Object.entries(build.files).every(
    ([name, { size }]) => statSync(`${folder}/${name}`, { throwIfNoEntry: false })?.size === size,
  );
  if (!isWhole) copy(build, `${mark}.new`, folder);
  return folder;
}

function copy({ files }: Build, staged: string, folder: string): void {
  try {
    mkdirSync(staged, { recursive: true });
    for (const [name, built] of Object.entries(files)) {
      const code = readFileSync(join(INSTALLED_AT, name));
      if (crc32(code) !== built.crc32) throw new Error(`${join(INSTALLED_AT, name)} is not as it was built`);
      writeFileSync(join(staged, name), code);
    }
    // File by file, since another process may be making the same copy, or running from it.
    mkdirSync(folder, { recursive: true });
    for (const name of readdirSync(staged)) renameSync(join(staged, name), join(folder, name));
  } finally {
    remove(staged);
  }
}

/** An entry is a copy, `ID`, or belongs to one process, `ID.PID`. */
function removeUnused(programs: string): void {
  const entries = readdirSync(programs).map((name) => {
    const [id, pid] = name.split(".");
    return { name, id, pid, isLive: pid !== undefined && exists(Number(pid)) };
  });
  for (const { name, id, pid, isLive } of entries) {
    if (pid === undefined ? entries.some((other) => other.id === id && other.isLive) : isLive) continue;
    remove(join(programs, name));
    // Node never drops what it has compiled of a version that is gone.
    if (pid === undefined) remove(compileCacheFolder());
  }
}

/** A pid that was used again only keeps a copy for longer. */
function exists(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}

function remove(path: string): void {
  rmSync(path, { recursive: true, force: true });
}
