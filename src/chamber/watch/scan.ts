import { type Dirent, readdirSync, type Stats, statSync } from "node:fs";
import { dirname, posix, resolve } from "node:path";
import { setImmediate as yieldTurn } from "node:timers/promises";
import type { Paths } from "../paths.ts";
import type { Globs, Root } from "./globs.ts";
import { type IgnoreRules, inheritedRules, isIgnoredFolder, withOwnRules } from "./ignored.ts";
import { isOwnFile } from "./own-files.ts";

/** How long the walk may keep the daemon from its other work. */
const SLICE_MS = 10;

export interface Search {
  globs: Globs;
  /**
   * A `trigger` passes over git-ignored folders, and never sees the chamber's own files. A `condition` often waits for
   * build output, so it looks in them, takes an own file that is named outright, and matches folders too.
   */
  purpose: "trigger" | "condition";
}

export interface Match {
  /** Changes when the content does. */
  stamp: string;
  /** When it was last written, or came to have this path. */
  changedAt: number;
}

export interface Scan {
  /** By the path as the glob spells it. */
  matches: Map<string, Match>;
  /** Every folder in which a change could make a difference, spelled likewise. */
  folders: Set<string>;
}

interface Folder {
  path: string;
  depth: number;
  movedAt: number;
  rules: IgnoreRules;
}

/** Finds the matches, and walks only where there can be any. Links to folders are not followed below a glob's base. */
export async function scanFiles(paths: Paths, search: Search, signal: AbortSignal): Promise<Scan> {
  const walk = new Walk(paths, search);
  let sliceEndMs = performance.now() + SLICE_MS;
  for (const root of search.globs.roots) {
    for (const _step of walk.steps(root)) {
      if (performance.now() < sliceEndMs) continue;
      await yieldTurn();
      signal.throwIfAborted();
      sliceEndMs = performance.now() + SLICE_MS;
    }
  }
  return walk.scan;
}

export function changedSince({ matches }: Scan, sinceAt: number): string[] {
  return [...matches].flatMap(([path, { changedAt }]) => (changedAt >= sinceAt ? path : []));
}

/** Undefined for whatever can't be reached: a file that is gone, a link that leads nowhere, a closed folder. */
export function reachableStat(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

class Walk {
  readonly scan: Scan = { matches: new Map(), folders: new Set() };
  readonly #paths: Paths;
  readonly #globs: Globs;
  readonly #isTrigger: boolean;

  constructor(paths: Paths, { globs, purpose }: Search) {
    this.#paths = paths;
    this.#globs = globs;
    this.#isTrigger = purpose === "trigger";
  }

  /** Pauses after each entry. */
  *steps({ base, depth, namesHidden }: Root): Generator<void> {
    const full = this.#full(base);
    if (this.#isTrigger && isOwnFile(this.#paths, full)) return;
    const movedAt = this.#movedAtOrAbove(full);
    if (base !== "") this.#note(base, movedAt);
    const nearest = this.#nearestFolder(base);
    this.scan.folders.add(nearest);
    if (nearest !== base) return;

    const waiting: Folder[] = [
      { path: base, depth, movedAt, rules: this.#isTrigger ? inheritedRules(this.#paths, full) : [] },
    ];
    for (let folder = waiting.pop(); folder; folder = waiting.pop()) {
      this.scan.folders.add(folder.path);
      const entries = listEntries(this.#full(folder.path));
      const hasRules = this.#isTrigger && entries.some(({ name }) => name === ".gitignore");
      if (hasRules) folder.rules = withOwnRules(folder.rules, this.#full(folder.path));
      for (const entry of entries) {
        if (namesHidden || !entry.name.startsWith(".")) waiting.push(...this.#visit(folder, entry));
        yield;
      }
    }
  }

  /** Notes the entry if it matches, and returns it if it is a folder to walk. */
  #visit({ path: parent, depth, movedAt, rules }: Folder, entry: Dirent): Folder[] {
    const path = posix.join(parent, entry.name);
    const full = this.#full(path);
    if (isOwnFile(this.#paths, full)) return [];
    this.#note(path, movedAt);
    if (!entry.isDirectory() || depth <= 1 || this.#globs.excludes(path) || isIgnoredFolder(rules, full)) return [];
    return [{ path, depth: depth - 1, movedAt: Math.max(movedAt, movedAtOf(full)), rules }];
  }

  #note(path: string, movedAt: number): void {
    const stats = this.#globs.matches(path) ? reachableStat(this.#full(path)) : undefined;
    if (!stats || (stats.isDirectory() && (this.#isTrigger || !this.#globs.namesFolder(path)))) return;
    // The time of the status change, because a copy or a download may carry any modification time.
    const changedAt = Math.max(stats.ctimeMs, movedAt);
    this.scan.matches.set(path, { stamp: `${stats.size}-${stats.mtimeMs}`, changedAt });
  }

  #nearestFolder(path: string): string {
    if (path === "" || reachableStat(this.#full(path))?.isDirectory()) return path;
    return this.#nearestFolder(dirname(path) === "." ? "" : dirname(path));
  }

  #movedAtOrAbove(full: string): number {
    if (full === "/" || `${this.#paths.dir}/`.startsWith(`${full}/`)) return 0;
    return Math.max(movedAtOf(full), this.#movedAtOrAbove(dirname(full)));
  }

  #full(path: string): string {
    return resolve(this.#paths.dir, path);
  }
}

/** A folder that is renamed into place brings files whose own times are old. Only its status change tells of it. */
function movedAtOf(folder: string): number {
  const stats = reachableStat(folder);
  return stats && stats.ctimeMs !== stats.mtimeMs ? stats.ctimeMs : 0;
}

function listEntries(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}
