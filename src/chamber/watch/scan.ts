import { type Dirent, lstatSync, readdirSync, readFileSync, type Stats, statSync } from "node:fs";
import { basename, dirname, join, posix, relative, resolve } from "node:path";
import { setImmediate as yieldTurn } from "node:timers/promises";
import ignore, { type Ignore } from "ignore";
import { repositoryRoot } from "../../system/folders.ts";
import type { Paths } from "../paths.ts";
import type { Globs, Root } from "./globs.ts";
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

/** What a scan of some paths has done to the last one. */
export interface Revision {
  /** The matches that may have come, gone or changed. */
  paths: Set<string>;
  /** Whether the same goes for any folder. */
  hasFolders: boolean;
}

interface Folder {
  path: string;
  depth: number;
  movedAt: number;
  rules: IgnoreRules;
}

export async function scanFiles(paths: Paths, search: Search, signal: AbortSignal): Promise<Scan> {
  const scanner = new Scanner(paths, search);
  await scanner.scanAll(signal);
  return scanner.scan;
}

export function changedSince({ matches }: Scan, sinceAt: number, among: Iterable<string> = matches.keys()): string[] {
  return [...among].filter((path) => (matches.get(path)?.changedAt ?? -Infinity) >= sinceAt);
}

/** Undefined for whatever can't be reached: a file that is gone, a link that leads nowhere, a closed folder. */
export function reachableStat(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** Finds the matches, and walks only where there can be any. Links to folders are not followed below a glob's base. */
export class Scanner {
  readonly scan: Scan = { matches: new Map(), folders: new Set() };
  /** The folders that were walked for each root, so that a walk can be taken up at any of them. */
  readonly #walked = new Map<Root, Map<string, Folder>>();
  #revision: Revision | null = null;
  readonly #paths: Paths;
  readonly #globs: Globs;
  readonly #isTrigger: boolean;

  constructor(paths: Paths, { globs, purpose }: Search) {
    this.#paths = paths;
    this.#globs = globs;
    this.#isTrigger = purpose === "trigger";
  }

  async scanAll(signal: AbortSignal): Promise<void> {
    for (const root of this.#globs.roots) await inSlices(this.#walkRoot(root), signal);
  }

  /** Looks again at these paths and what is below them, and at nothing else. */
  async rescan(changed: Set<string>, signal: AbortSignal): Promise<Revision> {
    const revision: Revision = { paths: new Set(), hasFolders: false };
    this.#revision = revision;
    this.#forget(changed, revision);
    for (const root of this.#globs.roots) {
      if (isAtOrBelow(root.base, changed)) {
        revision.hasFolders = true;
        await inSlices(this.#walkRoot(root), signal);
        continue;
      }
      for (const path of changed) {
        const parent = isAtOrBelow(parentOf(path), changed) ? null : this.#walked.get(root)?.get(parentOf(path));
        if (!parent) continue;
        const entry = { name: basename(path), isDirectory: () => isRealFolder(this.#full(path)) };
        const folders = this.#visit(root, parent, entry);
        revision.hasFolders ||= folders.length > 0;
        await inSlices(this.#walk(root, folders), signal);
      }
    }
    this.#revision = null;
    return revision;
  }

  #forget(changed: Set<string>, revision: Revision): void {
    const { matches, folders } = this.scan;
    revision.hasFolders = [...folders].some((folder) => isAtOrBelow(folder, changed));
    const lost = revision.hasFolders ? [...matches.keys()].filter((path) => isAtOrBelow(path, changed)) : changed;
    for (const path of lost) if (matches.delete(path)) revision.paths.add(path);
    if (!revision.hasFolders) return;
    for (const known of [folders, ...this.#walked.values()])
      for (const folder of known.keys()) if (isAtOrBelow(folder, changed)) known.delete(folder);
  }

  *#walkRoot(root: Root): Generator<void> {
    const { base, depth } = root;
    this.#walked.set(root, new Map());
    const full = this.#full(base);
    if (this.#isTrigger && isOwnFile(this.#paths, full)) return;
    const movedAt = this.#movedAtOrAbove(full);
    if (base !== "") this.#note(base, movedAt);
    const nearest = this.#nearestFolder(base);
    this.scan.folders.add(nearest);
    if (nearest !== base) return;
    const rules = this.#isTrigger ? inheritedRules(this.#paths, full) : [];
    yield* this.#walk(root, [{ path: base, depth, movedAt, rules }]);
  }

  /** Pauses after each entry. */
  *#walk(root: Root, waiting: Folder[]): Generator<void> {
    for (let folder = waiting.pop(); folder; folder = waiting.pop()) {
      this.scan.folders.add(folder.path);
      this.#walked.get(root)?.set(folder.path, folder);
      const entries = listEntries(this.#full(folder.path));
      const hasRules = this.#isTrigger && entries.some(({ name }) => name === ".gitignore");
      if (hasRules) folder.rules = withOwnRules(folder.rules, this.#full(folder.path));
      for (const entry of entries) {
        waiting.push(...this.#visit(root, folder, entry));
        yield;
      }
    }
  }

  /** Notes the entry if it matches, and returns it if it is a folder to walk. */
  #visit(
    root: Root,
    { path: parent, depth, movedAt, rules }: Folder,
    entry: Pick<Dirent, "name" | "isDirectory">,
  ): Folder[] {
    if (!root.namesHidden && entry.name.startsWith(".")) return [];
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
    this.#revision?.paths.add(path);
  }

  #nearestFolder(path: string): string {
    if (path === "" || reachableStat(this.#full(path))?.isDirectory()) return path;
    return this.#nearestFolder(parentOf(path));
  }

  #movedAtOrAbove(full: string): number {
    if (full === "/" || `${this.#paths.dir}/`.startsWith(`${full}/`)) return 0;
    return Math.max(movedAtOf(full), this.#movedAtOrAbove(dirname(full)));
  }

  #full(path: string): string {
    return resolve(this.#paths.dir, path);
  }
}

async function inSlices(steps: Generator<void>, signal: AbortSignal): Promise<void> {
  let sliceEndMs = performance.now() + SLICE_MS;
  for (const _step of steps) {
    if (performance.now() < sliceEndMs) continue;
    await yieldTurn();
    signal.throwIfAborted();
    sliceEndMs = performance.now() + SLICE_MS;
  }
}

function parentOf(path: string): string {
  return dirname(path) === "." ? "" : dirname(path);
}

function isAtOrBelow(path: string, places: Set<string>): boolean {
  return places.has(path) || (parentOf(path) !== path && isAtOrBelow(parentOf(path), places));
}

function isRealFolder(path: string): boolean {
  try {
    return lstatSync(path).isDirectory();
  } catch {
    return false;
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

/** The time to match a rule grows as the path's depth to the power of its double stars, so one with more is passed over. */
const MAX_ANY_DEPTH = 3;

/** The rules of one ignore file, which hold below `folder`. */
interface Layer {
  folder: string;
  rules: Ignore;
}

/** Innermost first. */
export type IgnoreRules = readonly Layer[];

/** The rules that `folder` inherits. Any that would ignore `folder` itself are left out, since it was asked for by name. */
function inheritedRules({ dir }: Paths, folder: string): IgnoreRules {
  const top = repositoryRoot(folder) ?? (folder.startsWith(`${dir}/`) ? dir : folder);
  const layers: Layer[] = [];
  for (let above = folder; above !== top; above = dirname(above))
    layers.push(...readLayer(dirname(above), ".gitignore"));
  layers.push(...readLayer(top, ".git/info/exclude"));
  return layers.filter((layer) => layer.folder === folder || !isIgnoredFolder([layer], folder));
}

export function withOwnRules(inherited: IgnoreRules, folder: string): IgnoreRules {
  return [...readLayer(folder, ".gitignore"), ...inherited];
}

export function isIgnoredFolder(layers: IgnoreRules, path: string): boolean {
  for (const { folder, rules } of layers) {
    const { ignored, unignored } = rules.test(`${relative(folder, path)}/`);
    if (ignored || unignored) return ignored;
  }
  return false;
}

function readLayer(folder: string, name: string): Layer[] {
  const path = join(folder, name);
  try {
    // Reading a pipe would block.
    if (!statSync(path).isFile()) return [];
    const lines = readFileSync(path, "utf8").split(/\r?\n/);
    const usable = lines.filter((line) => (line.match(/(\*\*+\/)+/g)?.length ?? 0) <= MAX_ANY_DEPTH);
    return [{ folder, rules: ignore({ ignorecase: false, allowRelativePaths: true }).add(usable) }];
  } catch {
    return [];
  }
}
