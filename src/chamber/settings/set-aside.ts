// The CLIs read their project files themselves, so cryo can't keep a loaded copy apart as it does of `cryo.toml`.
// It notes them before a session, and afterwards puts back what changed. Both records lie outside the chamber.

import * as fs from "node:fs";
import { basename, join, relative, resolve } from "node:path";
import * as v from "valibot";
import { readOwnFile } from "../../system/files.ts";
import { identityOf, isWithin, realPathOf } from "../../system/folders.ts";
import { hashOf } from "../../system/hash.ts";
import { removeFile, replaceFile } from "../../system/safe-write.ts";
import { readExposure } from "../exposure.ts";
import { findRepositories, isOrdinaryChange, OBEYED, type Repositories } from "../git/obeyed.ts";
import { ensureHome, homeOf } from "../home.ts";
import type { Paths } from "../paths.ts";
import { parseJson } from "../schema.ts";
import { MIB } from "../size-limits.ts";
import {
  type AsideChange,
  AsideSchema,
  copyOf,
  findFiles,
  isBehindLink,
  isLink,
  isSame,
  place,
  type Version,
  VersionSchema,
  versionOf,
} from "./versions.ts";

const ASIDE_FILE = "set-aside.json";
const WATCH_FILE = "cli-files.json";

export function waitingChanges(paths: Paths): AsideChange[] {
  return parseJson(AsideSchema, readOwnFile(asideFile(paths)) ?? "[]");
}

/** Deleting it drops the changes. */
export function asideFile(paths: Paths): string {
  return join(homeOf(paths), ASIDE_FILE);
}

export const WatchSchema = v.object({
  roots: v.array(v.string()),
  names: v.array(v.string()),
  files: v.record(v.string(), VersionSchema),
  /** The sessions with no sandbox that are running: the working folder of each, by its mark. The watch ends with the last. */
  sessions: v.optional(v.record(v.string(), v.string())),
  /** Set once a sandbox has opened. The watch then lasts until the last has ended too. */
  sandboxed: v.optional(
    v.object({
      others: v.array(v.string()),
      /** Folders that are searched for git repositories. */
      repositories: v.array(v.string()),
      /** What is read-only in every open sandbox, as long as it has this identity. A change to it is a person's. */
      locked: v.record(v.string(), v.string()),
    }),
  ),
});
type Watch = v.InferOutput<typeof WatchSchema>;

/** For a session with no sandbox: notes what `names` hold in its working folder and in the chamber. */
export function watchCliFiles(paths: Paths, mark: string, workDir: string, names: string[]): void {
  const own = relative(paths.dir, workDir);
  const watch = widened(paths, readWatch(paths) ?? { roots: [], names: [], files: {} }, ["", own], names);
  save(paths, WATCH_FILE, { ...watch, sessions: { ...watch.sessions, [mark]: own } });
}

/** All but `names` are absolute. */
export interface SandboxReach {
  folders: string[];
  names: string[];
  others: string[];
  repositories: string[];
  locked: string[];
  canWrite(path: string): boolean;
}

/** Watches what one more sandbox can reach, until `stopWatching`. */
export function keepWatching(paths: Paths, reach: SandboxReach): void {
  const earlier = readWatch(paths) ?? { roots: [], names: [], files: {} };
  const watch = widened(paths, earlier, namesOf(paths, reach.folders), reach.names);
  const old = watch.sandboxed ?? {
    others: [],
    repositories: [],
    locked: Object.fromEntries(reach.locked.map((path) => [relative(paths.dir, path), identityOf(path)])),
  };
  const others = added(old.others, namesOf(paths, reach.others));
  const repositories = added(old.repositories, namesOf(paths, reach.repositories));
  const names = [...others, ...gitFiles(paths, repositories).names];
  const locked = Object.entries(old.locked).filter(([name]) => !reach.canWrite(join(paths.dir, name)));
  save(paths, WATCH_FILE, {
    ...watch,
    files: { ...findFiles(paths, { roots: [""], names }, () => true), ...watch.files },
    sandboxed: {
      others: [...old.others, ...others],
      repositories: [...old.repositories, ...repositories],
      locked: Object.fromEntries(locked),
    },
  });
}

/** For a folder that cryo itself has just reset or removed, which is no agent's change. The next process there notes it anew. */
export function forgetFolder(paths: Paths, folder: string): void {
  const watch = readWatch(paths);
  if (!watch) return;
  const isKept = (name: string): boolean => !isWithin(resolve(paths.dir, name), folder);
  const kept = <Value>(record: Record<string, Value>): Record<string, Value> =>
    Object.fromEntries(Object.entries(record).filter(([name]) => isKept(name)));
  const { roots, files, sandboxed } = watch;
  save(paths, WATCH_FILE, {
    ...watch,
    roots: roots.filter(isKept),
    files: kept(files),
    sandboxed: sandboxed && {
      others: sandboxed.others.filter(isKept),
      repositories: sandboxed.repositories.filter(isKept),
      locked: kept(sandboxed.locked),
    },
  });
}

export function stopWatching(paths: Paths): void {
  const watch = readWatch(paths);
  if (watch?.sandboxed && Object.keys(watch.sessions ?? {}).length === 0) removeFile(join(homeOf(paths), WATCH_FILE));
}

/** What is watched already is not noted again, since a running process may just have changed it. */
function widened(paths: Paths, watch: Watch, moreRoots: string[], moreNames: string[]): Watch {
  const [roots, names] = [added(watch.roots, moreRoots), added(watch.names, moreNames)];
  const whole = { roots: [...watch.roots, ...roots], names: [...watch.names, ...names] };
  const files = {
    ...findFiles(paths, { roots, names: whole.names }, () => true),
    ...findFiles(paths, { roots: watch.roots, names }, () => true),
    ...watch.files,
  };
  return { ...watch, ...whole, files };
}

function added(old: string[], fresh: string[]): string[] {
  return [...new Set(fresh)].filter((name) => !old.includes(name));
}

function namesOf({ dir }: Paths, found: string[]): string[] {
  return found.map((path) => relative(dir, path));
}

function gitFiles(paths: Paths, folders: string[]): { found: Repositories; names: string[] } {
  const found = findRepositories(folders.map((name) => join(paths.dir, name)));
  const files = found.gitDirs.flatMap((gitDir) => OBEYED.map((name) => join(gitDir, name)));
  return { found, names: namesOf(paths, [...found.pointers, ...files]) };
}

/**
 * Puts the watched files back as they were, and returns the changes that this run left. It can be repeated after a crash.
 * `running` has the marks of the sessions that go on. Without it, all do.
 */
export function setAside(paths: Paths, mark: string, running?: string[]): AsideChange[] {
  const watch = readWatch(paths);
  if (watch) {
    const sessions = Object.entries(watch.sessions ?? {}).sort(([, a], [, b]) => b.length - a.length);
    // A change is told at the end of the session in whose folder it lies.
    const changes = changesSince(paths, watch, mark).map((change) => {
      const [whose = mark] = sessions.find(([, own]) => own === "" || change.name.startsWith(`${own}/`)) ?? [];
      return { ...change, mark: running?.includes(whose) === false ? mark : whose };
    });
    const waiting = waitingChanges(paths);
    // A file that is gone may be one that a crash left half put back.
    const isKnown = ({ name, after }: AsideChange): boolean =>
      waiting.some((one) => one.name === name && (isSame(paths, one.after, after) || (one.mark === mark && !after)));
    const fresh = changes.filter((change) => !isKnown(change));
    const earlier = waiting.filter(({ name }) => !fresh.some((one) => one.name === name));
    if (fresh.length > 0) save(paths, ASIDE_FILE, [...earlier, ...fresh]);
    place(paths, changes, "before");
    const others = sessions.filter(([one]) => running?.includes(one) ?? true);
    if (others.length > 0 || (watch.sandboxed && readExposure(paths)?.open.length)) {
      save(paths, WATCH_FILE, { ...watch, sessions: Object.fromEntries(others) });
      // cryo is about to publish and remove the worktree of one that has ended.
      for (const [one, own] of sessions)
        if (own && running?.includes(one) === false) forgetFolder(paths, join(paths.dir, own));
    } else removeFile(join(homeOf(paths), WATCH_FILE));
  }
  return waitingChanges(paths).filter((change) => change.mark === mark);
}

/** Changes that may stand are not returned, but taken into `watch`. */
export function changesSince(paths: Paths, watch: Watch, mark: string): AsideChange[] {
  // What lies behind a new link is not the session's work.
  const isOldLink = (name: string, link: Version): boolean => isSame(paths, watch.files[name], link);
  const { others = [], repositories = [], locked = {} } = watch.sandboxed ?? {};
  const git = gitFiles(paths, repositories);
  const named = findFiles(paths, watch, isOldLink);
  Object.assign(named, findFiles(paths, { roots: [""], names: others }, isOldLink));
  const now = { ...findFiles(paths, { roots: [""], names: git.names }, isOldLink), ...named };
  const isIn = (name: string, folder: string): boolean => `${name}/`.startsWith(`${folder}/`);
  const isPersons = ({ name }: AsideChange): boolean =>
    Object.entries(locked).some(([one, identity]) => isIn(name, one) && identityOf(join(paths.dir, one)) === identity);
  const textOf = (version: Version | undefined): string =>
    version ? fs.readFileSync(copyOf(paths, version), "utf8") : "";
  const isOrdinary = ({ name, before, after }: AsideChange): boolean => {
    if (!watch.sandboxed || name in named) return false;
    // What went with its repository or its worktree is not brought back.
    if (!after) return isWorktreeGone(paths, name) || isRepositoryGone(join(paths.dir, name));
    if (isLink(after) || fs.statSync(copyOf(paths, after)).size > MIB) return false;
    return isOrdinaryChange(join(paths.dir, name), textOf(before), textOf(after), git.found);
  };
  // A file to which nothing leads any more may still be there.
  const unreached = (name: string): Version | undefined =>
    watch.sandboxed && !isBehindLink(join(paths.dir, name)) ? versionOf(paths, name) : undefined;
  const changes = [...new Set([...Object.keys(watch.files), ...Object.keys(now)])]
    .map((name) => ({ mark, name, before: watch.files[name], after: now[name] }))
    .filter(({ name, before, after }) => !isSame(paths, before, after ?? unreached(name)));
  const standing = changes.filter((change) => isPersons(change) || isOrdinary(change));
  for (const { name, after } of standing) {
    if (after) watch.files[name] = after;
    else delete watch.files[name];
  }
  const links = standing.flatMap(({ name, after }) => (after && isLink(after) ? name : []));
  watch.files = { ...findFiles(paths, { roots: [""], names: links }, () => true), ...watch.files };
  return changes.filter((change) => !standing.includes(change));
}

function isRepositoryGone(path: string): boolean {
  const [, gitDir] =
    /^(.*\.git(?:\/.*)?)\/(?:hooks(?:\/.*)?|objects\/info\/alternates|config[.\w]*|commondir)$/.exec(path) ?? [];
  return basename(path) === ".git" || (gitDir !== undefined && realPathOf(gitDir) !== gitDir);
}

function isWorktreeGone({ dir }: Paths, name: string): boolean {
  const [worktree = ""] = /^\.cryo\/worktrees\/[^/]+/.exec(name) ?? [];
  return !fs.existsSync(join(dir, worktree));
}

/** Stands for just these changes, so that a person's yes loads no others. */
export function digestOf(changes: AsideChange[]): string {
  return hashOf(JSON.stringify(changes));
}

/** A person's word that the waiting changes are to be used. One whose file has changed since, or whose worktree is gone, is left. */
export function loadSetAside(paths: Paths): { loaded: AsideChange[]; left: AsideChange[] } {
  const changes = waitingChanges(paths);
  const fits = ({ name, before, after }: AsideChange): boolean => {
    const now = versionOf(paths, name);
    const isBelowAnother = changes.some((one) => name.startsWith(`${one.name}/`));
    return !isWorktreeGone(paths, name) && (isBelowAnother || [before, after].some((one) => isSame(paths, one, now)));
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

function readWatch(paths: Paths): Watch | null {
  const text = readOwnFile(join(homeOf(paths), WATCH_FILE));
  return text === null ? null : parseJson(WatchSchema, text);
}

function save(paths: Paths, file: string, record: Watch | AsideChange[]): void {
  replaceFile(join(ensureHome(paths), file), JSON.stringify(record), 0o600);
}
