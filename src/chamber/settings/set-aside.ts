import * as fs from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import * as v from "valibot";
import { DOTENV } from "../../core/cli-files.ts";
import { listDirectory, readOwnFile, statOf, unless } from "../../system/files.ts";
import { hashOf } from "../../system/hash.ts";
import { removeFile, replaceFile } from "../../system/safe-write.ts";
import { ensureHome, homeOf } from "../home.ts";
import type { Paths } from "../paths.ts";
import { parseJson } from "../schema.ts";
import { MIB } from "../size-limits.ts";

// Apart from set-aside.ts, so that status can read the record without loading node:crypto.

const ASIDE_FILE = "set-aside.json";

/** `copy` names the file's bytes, or a link's target, in the folder of copies. */
const VersionSchema = v.object({ copy: v.string(), mode: v.number() });
const AsideSchema = v.array(
  v.object({
    mark: v.string(),
    name: v.string(),
    before: v.optional(VersionSchema),
    after: v.optional(VersionSchema),
  }),
);
export type Version = v.InferOutput<typeof VersionSchema>;
/** `name` is the path from the chamber. A version is absent where there was no file. */
export type AsideChange = v.InferOutput<typeof AsideSchema>[number];

export function waitingChanges(paths: Paths): AsideChange[] {
  return parseJson(AsideSchema, readOwnFile(asideFile(paths)) ?? "[]");
}

/** Deleting it drops the changes. */
export function asideFile(paths: Paths): string {
  return join(homeOf(paths), ASIDE_FILE);
}

// The CLIs read their project files themselves, so cryo can't keep a loaded copy apart as it does of `cryo.toml`.
// It notes them before a session, and afterwards puts back what changed. Both records lie outside the chamber.

const WATCH_FILE = "cli-files.json";
const COPIES = "cli-files";
/** A CLI or a skill's script fills these by itself. */
const CACHES = ["node_modules", "__pycache__", ".git", ".DS_Store", ".venv"];
const MAX_HASHED_BYTES = 8 * MIB;
/** OpenCode adds this to its own settings when it starts. */
const SCHEMA_LINE = /^\s*\{(?:\s*"\$schema": "https:\/\/opencode\.ai\/config\.json",?)?\s*/;

const WatchSchema = v.object({
  roots: v.array(v.string()),
  names: v.array(v.string()),
  files: v.record(v.string(), VersionSchema),
});
type Watch = v.InferOutput<typeof WatchSchema>;

/** Notes what `names` hold in each of the folders. A session whose end nobody saw is settled first. */
export function watchCliFiles(paths: Paths, mark: string, folders: string[], names: string[]): void {
  setAside(paths, mark);
  const roots = folders.map((folder) => relative(paths.dir, folder));
  const files = findFiles(paths, { roots, names }, () => true);
  save(paths, WATCH_FILE, { roots, names, files });
}

/** Puts the watched files back as they were, and returns the changes that this run left. It can be repeated after a crash. */
export function setAside(paths: Paths, mark: string): AsideChange[] {
  const watch = readWatch(paths);
  if (watch) {
    const changes = changesSince(paths, watch, mark);
    const waiting = waitingChanges(paths);
    // A file that is gone may be one that a crash left half put back.
    const isKnown = ({ name, after }: AsideChange): boolean =>
      waiting.some((one) => one.name === name && (isSame(paths, one.after, after) || (one.mark === mark && !after)));
    const fresh = changes.filter((change) => !isKnown(change));
    const others = waiting.filter(({ name }) => !fresh.some((one) => one.name === name));
    if (fresh.length > 0) save(paths, ASIDE_FILE, [...others, ...fresh]);
    place(paths, changes, "before");
    removeFile(join(homeOf(paths), WATCH_FILE));
  }
  return waitingChanges(paths).filter((change) => change.mark === mark);
}

function changesSince(paths: Paths, watch: Watch, mark: string): AsideChange[] {
  // What lies behind a new link is not the session's work.
  const now = findFiles(paths, watch, (name, link) => isSame(paths, watch.files[name], link));
  return [...new Set([...Object.keys(watch.files), ...Object.keys(now)])]
    .map((name) => ({ mark, name, before: watch.files[name], after: now[name] }))
    .filter(({ before, after }) => !isSame(paths, before, after));
}

export function copyOf(paths: Paths, { copy }: Version): string {
  return join(homeOf(paths), COPIES, copy);
}

/** A person's word that the waiting changes are to be used. One whose file has changed since, or whose worktree is gone, is left. */
export function loadSetAside(paths: Paths): { loaded: AsideChange[]; left: AsideChange[] } {
  const changes = waitingChanges(paths);
  const fits = ({ name, before, after }: AsideChange): boolean => {
    const [worktree = ""] = /^\.cryo\/worktrees\/[^/]+/.exec(name) ?? [];
    const now = versionOf(paths, name);
    const isBehindLink = changes.some((one) => name.startsWith(`${one.name}/`));
    return (
      fs.existsSync(join(paths.dir, worktree)) &&
      (isBehindLink || [before, after].some((one) => isSame(paths, one, now)))
    );
  };
  const loaded = changes.filter(fits);
  place(paths, loaded, "after");
  const watch = loaded.length > 0 && readWatch(paths);
  if (watch) {
    for (const { name, after } of loaded) {
      if (after) watch.files[name] = after;
      else delete watch.files[name];
    }
    save(paths, WATCH_FILE, watch);
  }
  removeFile(asideFile(paths));
  return { loaded, left: changes.filter((change) => !loaded.includes(change)) };
}

/** Every file and link at or below the names. A link is followed if `follows` says so and it stays inside its folder. */
function findFiles(
  paths: Paths,
  { roots, names }: Omit<Watch, "files">,
  follows: (name: string, link: Version) => boolean,
): Watch["files"] {
  const files: Watch["files"] = {};
  const visit = (root: string, name: string, [next, ...rest]: string[], links: string[]): void => {
    const path = join(paths.dir, name);
    if (statOf(path)?.isDirectory()) {
      // A folder of that name is a Python environment.
      if (basename(name) === DOTENV) return;
      const children = next ? [next] : listDirectory(path).filter((child) => !CACHES.includes(child));
      for (const child of children) visit(root, join(name, child), rest, links);
      return;
    }
    const version = versionOf(paths, name);
    if (!version) return;
    files[name] = version;
    if (!isLink(version) || links.includes(name) || !follows(name, version)) return;
    const target = resolve(dirname(path), fs.readlinkSync(path));
    const way = relative(join(paths.dir, root), target).split("/");
    if (way[0] === ".." || path.startsWith(`${target}/`)) return;
    visit(root, root, [...way, ...(next ? [next, ...rest] : [])], [...links, name]);
  };
  for (const root of roots) for (const name of names) visit(root, root, name.split("/"), []);
  return files;
}

/** Keeps a copy as it goes. A folder, a pipe or a socket is no version of a file. */
function versionOf(paths: Paths, name: string): Version | undefined {
  const path = join(paths.dir, name);
  const stats = unless(["ELOOP"], () => statOf(path));
  if (!stats?.isFile() && !stats?.isSymbolicLink()) return undefined;
  const read = (): Buffer => (stats.isFile() ? fs.readFileSync(path) : fs.readlinkSync(path, "buffer"));
  const content = stats.size > MAX_HASHED_BYTES ? null : read();
  const version = { copy: hashOf(content ?? `${path} ${stats.size} ${stats.ctimeMs}`), mode: stats.mode };
  const copy = copyOf(paths, version);
  if (statOf(copy)?.size === stats.size) return version;
  ensureHome(paths, COPIES);
  if (content) fs.writeFileSync(copy, content, { mode: 0o600, flush: true });
  else fs.copyFileSync(path, copy);
  return version;
}

function isSame(paths: Paths, one: Version | undefined, other: Version | undefined): boolean {
  if (!one || !other || one.mode !== other.mode) return one === other;
  if (one.copy === other.copy) return true;
  const [first, second] = [one, other].map((version) => {
    const copy = copyOf(paths, version);
    return fs.statSync(copy).size > MIB ? copy : fs.readFileSync(copy, "latin1").replace(SCHEMA_LINE, "{");
  });
  return first === second;
}

/** All are removed first, outermost first, so that nothing is written through a link that is about to go. */
function place(paths: Paths, changes: AsideChange[], side: "before" | "after"): void {
  const sorted = changes.toSorted((a, b) => a.name.length - b.name.length);
  for (const { name } of sorted)
    unless(["ENOTDIR"], () => fs.rmSync(join(paths.dir, name), { recursive: true, force: true }));
  for (const { name, [side]: version } of sorted) {
    if (!version) continue;
    const [path, copy] = [join(paths.dir, name), copyOf(paths, version)];
    fs.mkdirSync(dirname(path), { recursive: true });
    if (isLink(version)) {
      fs.symlinkSync(fs.readFileSync(copy), path);
    } else {
      fs.copyFileSync(copy, path, fs.constants.COPYFILE_EXCL);
      fs.chmodSync(path, version.mode & 0o7777);
    }
  }
}

export function isLink({ mode }: Version): boolean {
  return (mode & fs.constants.S_IFMT) === fs.constants.S_IFLNK;
}

function readWatch(paths: Paths): Watch | null {
  const text = readOwnFile(join(homeOf(paths), WATCH_FILE));
  return text === null ? null : parseJson(WatchSchema, text);
}

function save(paths: Paths, file: string, record: Watch | Guard | AsideChange[]): void {
  replaceFile(join(ensureHome(paths), file), JSON.stringify(record), 0o600);
}

// What instructs later sessions is guarded in the same way from an untrusted one. Its changes wait for no load.

const GUARD_FILE = "guarded.json";
const GuardSchema = v.object({ ...WatchSchema.entries, mark: v.string(), undone: AsideSchema });
type Guard = v.InferOutput<typeof GuardSchema>;

export function guardFiles(paths: Paths, mark: string, names: string[]): void {
  const watch = { roots: [""], names };
  save(paths, GUARD_FILE, { ...watch, mark, undone: [], files: findFiles(paths, watch, () => true) });
}

/** Puts the files back, and returns all that has been undone since they were first guarded. */
export function endGuard(paths: Paths, mark?: string): AsideChange[] {
  const guard = readGuard(paths);
  if (!guard || guard.mark !== (mark ?? guard.mark)) return [];
  const { undone } = putBack(paths, guard);
  removeFile(join(homeOf(paths), GUARD_FILE));
  return undone;
}

/** For an edit that is not the guarded session's. It is made to the file as it was, and stands. */
export function besideGuard<Result>(paths: Paths, edit: () => Result): Result {
  const found = readGuard(paths);
  if (!found) return edit();
  const guard = putBack(paths, found);
  const result = edit();
  save(paths, GUARD_FILE, { ...guard, files: findFiles(paths, guard, () => true) });
  return result;
}

/** A record that outlived its session must undo nothing that came after. */
export function dropGuard(paths: Paths): void {
  removeFile(join(homeOf(paths), GUARD_FILE));
}

function putBack(paths: Paths, guard: Guard): Guard {
  const changes = changesSince(paths, guard, guard.mark);
  const noted = { ...guard, undone: [...guard.undone, ...changes] };
  if (changes.length > 0) save(paths, GUARD_FILE, noted);
  place(paths, changes, "before");
  return noted;
}

function readGuard(paths: Paths): Guard | null {
  const text = readOwnFile(join(homeOf(paths), GUARD_FILE));
  return text === null ? null : parseJson(GuardSchema, text);
}
