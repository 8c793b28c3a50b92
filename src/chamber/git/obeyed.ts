// Finds the files from which git takes programs to run, in every repository below a folder. A sandboxed agent may have made any of them.

import { type Dirent, readdirSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { readConfigFile, statOf, unless } from "../../system/files.ts";
import { isWithin, realPathOf } from "../../system/folders.ts";
import { tryGitSync } from "../../system/git.ts";

/** In a git folder. */
export const OBEYED = ["hooks", "config", "config.worktree", "commondir", "objects/info/alternates"];
/** Too large to walk each time. A repository in one of these counts once another takes it for its submodule. */
const PACKAGES = ["node_modules", ".venv", "__pycache__", ".cryo"];
const STORES = ["objects", "refs", "logs", "lfs", "hooks"];
const OUT_OF_REACH = ["ENOENT", "ENOTDIR", "EACCES", "ELOOP", "ENAMETOOLONG"];

export interface Repositories {
  gitDirs: string[];
  /** Each `.git` that is a file or a link. */
  pointers: string[];
}

export function findRepositories(folders: string[]): Repositories {
  const found: Repositories = { gitDirs: [], pointers: [] };
  const waiting = new Set(folders);
  const at = (...parts: string[]): ReturnType<typeof statOf> =>
    unless(OUT_OF_REACH, () => statOf(join(...parts))) ?? undefined;
  for (const folder of waiting) {
    const entries: Dirent[] = unless(OUT_OF_REACH, () => readdirSync(folder, { withFileTypes: true })) ?? [];
    // Git can enter a folder that can't be listed.
    const has = (name: string): boolean =>
      entries.length > 0 ? entries.some((one) => one.name.toLowerCase() === name.toLowerCase()) : !!at(folder, name);
    const isGitDir = basename(folder) === ".git" || (has("HEAD") && (has("objects") || has("commondir")));
    if (isGitDir) found.gitDirs.push(folder);
    if (has(".git")) {
      if (at(folder, ".git")?.isDirectory()) waiting.add(join(folder, ".git"));
      else found.pointers.push(join(folder, ".git"));
      for (const path of submodulesOf(folder))
        if (realPathOf(path) === path && isWithin(path, folder)) waiting.add(path);
    }
    for (const entry of entries)
      if (entry.isDirectory() && !PACKAGES.includes(entry.name) && !(isGitDir && STORES.includes(entry.name)))
        waiting.add(join(folder, entry.name));
  }
  return found;
}

/** A plain `git status` runs git in each of these. */
function submodulesOf(folder: string): string[] {
  const { stdout } = tryGitSync(["ls-files", "--stage", "-z"], { cwd: folder });
  return [...stdout.matchAll(/(?:^|\0)160000 \w+ \d\t([^\0]+)/g)].map(([, name = ""]) => join(folder, name));
}

/** A path to a repository on this machine would have a push run that one's hooks. */
const ADDRESS = String.raw`(?:https://|ssh://\w|\w+@\w[\w.-]*:)[\w@:/.~+%-]*`;
const NAME = String.raw`"[^"\\]+"`;
/** What `git init`, `clone`, `push -u` and `submodule update` write. */
const ORDINARY = new RegExp(
  `^(?:${[
    String.raw`\[core\] (?:repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks) = \w+`,
    String.raw`\[user\] (?:name|email) = [^\\]*`,
    String.raw`\[branch ${NAME}\] (?:remote = \w+|(?:merge|vscode-merge-base) = [\w/.+-]+)`,
    String.raw`\[remote ${NAME}\] (?:url = ${ADDRESS}|fetch = [\w/.*:+-]+)`,
    String.raw`\[submodule ${NAME}\] (?:url = ${ADDRESS}|active = true)`,
  ].join("|")})$`,
);

/** Whether a change to one of git's files is ordinary work, which makes git run nothing new. `before` is empty for a new file. */
export function isOrdinaryChange(path: string, before: string, after: string, { gitDirs }: Repositories): boolean {
  const [name, folder] = [basename(path), dirname(path)];
  const isSeen = (named: string): boolean => gitDirs.includes(realPathOf(resolve(folder, named)) ?? "");
  if (basename(folder) === "hooks") return name.endsWith(".sample");
  if (name === ".git") return isSeen(/^gitdir: (.+)\n?$/.exec(after)?.[1] ?? "\0");
  if (name === "commondir") return after === "../..\n" && isSeen("../..");
  if (name !== "config") return false;
  const old = settingsIn(before);
  const isOrdinary = (line: string): boolean => {
    const [, worktree] = /^\[core\] worktree = ([\w/.@+-]+)$/.exec(line) ?? [];
    if (worktree) return pointsAt(resolve(folder, worktree), folder);
    // A second address would get each push too.
    const [address] = /^\[.*?\] url = /.exec(line) ?? [];
    return ORDINARY.test(line) && !(address && old.some((one) => one.startsWith(address)));
  };
  return settingsIn(after).every((line) => old.includes(line) || isOrdinary(line));
}

/** Each line behind the heading of its section. One that git might read in another way matches nothing ordinary. */
function settingsIn(config: string): string[] {
  let section = "";
  return config.split("\n").flatMap((raw) => {
    const line = raw.trim();
    if (line.startsWith("[")) section = line;
    return line === "" || /^\[[\w.]+(?: "[^"\\]*")?\]$/.test(line) ? [] : `${section} ${line}`;
  });
}

function pointsAt(worktree: string, gitDir: string): boolean {
  const named = /^gitdir: (.+)/.exec(readConfigFile(join(worktree, ".git")) ?? "")?.[1];
  return named !== undefined && resolve(worktree, named) === gitDir;
}
