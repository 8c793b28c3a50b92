// The one table of what is hidden, read-only and writable in the sandbox.

import { readdirSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { agentArgv } from "../agents/command.ts";
import { linkedLoops } from "../chamber/exposure.ts";
import { branchPrefix } from "../chamber/git/worktrees.ts";
import { logGenerations } from "../chamber/logs.ts";
import type { Paths } from "../chamber/paths.ts";
import { keptChambers } from "../chamber/settings/kept.ts";
import { secretsInSettings } from "../chamber/settings/secrets.ts";
import { ENV_FILE, envFilesIn, SETTINGS_FILE } from "../chamber/settings/sources.ts";
import { tasksFolder } from "../chamber/tasks/folder.ts";
import { storeOf } from "../chamber/tasks/places.ts";
import { KEY_FILES, SYNC_FILES } from "../channels/registry.ts";
import { strangersPaths } from "../core/trust.ts";
import { isTaskLoop } from "../core/vocabulary.ts";
import { listDirectory, readConfigFile, statOf, unless } from "../system/files.ts";
import { expandHome, isWithin, realPathOf, stateHome } from "../system/folders.ts";
import { INSTALLED_AT, RUNNING_FROM } from "../system/installation.ts";
import { originalsOf, withBackups } from "./backups.ts";
import { filesOfCommands } from "./commands.ts";
import { borrowedFrom, gitSettings, isTracked, neededToCommit, obeyedByGit, repositoryOf } from "./git.ts";
import type { SetUp } from "./set-up.ts";
import type { Subject } from "./subject.ts";
import { toolchainsOf } from "./toolchains.ts";

export type PathAccess = "hidden" | "read" | "write";

export interface PathRule {
  /** It exists, and has no link in it. */
  path: string;
  access: PathAccess;
  /** The name of its row in the table. */
  place: string;
}

interface Scene extends Subject {
  home: string;
  needs: SetUp;
}

interface Place {
  access: PathAccess;
  /** For the manual and `cryo sandbox`. */
  about: string;
  /** `earlier` has the rules of the rows above. */
  find(scene: Scene, earlier: PathRule[]): string[];
}

const IS_MAC = process.platform === "darwin";
const SYSTEM = /^(s?bin|lib(32|64|x32)?|usr|etc|opt|nix|gnu|snap|sys|proc|dev)$/;
const MAC_PRIVATE = ["/Users", "/Volumes", "/private/tmp", "/private/var/root"];
const SYSTEM_DATA = ["/var/lib/dpkg", "/var/lib/ca-certificates", "/var/cache/fontconfig"];

/** Where tools keep a login, from the home folder, a toolchain's or a project's. */
const CREDENTIALS =
  `.ssh .gnupg .aws .azure .kube .docker .netrc .git-credentials .npmrc .yarnrc.yml .pypirc .pgpass .my.cnf
  .vault-token .password-store .terraform.d .gem/credentials .cargo/credentials.toml .cargo/credentials .m2/settings.xml
  .gradle/gradle.properties .config/gh .config/gcloud .config/git/credentials .config/pip .config/cryo .local/share/keyrings
  .claude .claude.json .codex .gemini .pi .local/share/opencode .mozilla .config/google-chrome .config/chromium
  .bash_history .zsh_history Library/Keychains`.split(/\s+/);
/** The same, by name, in a project's folder or a toolchain's. */
const CREDENTIAL_NAME =
  /^(\.env(\.(?!example$|sample$|template$|dist$).+)?|\.(envrc|npmrc|condarc|netrc|pypirc|git-credentials|ssh|gnupg|aws|cryo)|credentials\.toml)$/;
/** These mostly say where a registry is, which work inside needs too. */
const REGISTRY_FILE = /(npmrc|condarc|pip\.conf)$/;
/** How far `read_paths` are searched for credentials, so that a large one doesn't hold up the start. */
const SEARCHED = { depth: 3, folders: 2000 };

/** Where two rows name one path, the later one holds. */
export const PLACES: Record<string, Place> = {
  machine: {
    access: "hidden",
    about: "Your home folder, the machine's temporary folders and sockets, and all else that no other row names",
    find: () => [
      ...(IS_MAC ? MAC_PRIVATE : listDirectory("/").flatMap((name) => (SYSTEM.test(name) ? [] : `/${name}`))).filter(
        (path) => !statOf(path)?.isSymbolicLink(),
      ),
      homedir(),
      tmpdir(),
    ],
  },
  system: { access: "read", about: "The system's programs, libraries and settings", find: () => ["/", ...SYSTEM_DATA] },
  // The owner's sessions and checks, which have the secrets, would run what a stranger's mail made an agent leave.
  work: {
    access: "write",
    about: "Its working folder; for work on a stranger's mail, only a worktree",
    find: ({ paths, workDir, untrusted }) => (untrusted && workDir === paths.dir ? [] : [workDir]),
  },
  paths: {
    access: "write",
    about: "The folders in `paths`; for work on a stranger's mail, only those in its loop's own file",
    find: ({ paths, access, config, loop, untrusted }) =>
      (untrusted ? strangersPaths(config.settings, loop) : access.paths).map((name) =>
        resolve(paths.dir, expandHome(name)),
      ),
  },
  home: { access: "write", about: "A home of its own, with its package caches", find: ({ home }) => [home] },
  git: {
    access: "write",
    about:
      "The repository's objects and branches, so that it can commit; for a stranger's worktree, only those of a stand-in",
    find: ({ workDir, loop, untrusted }) => {
      if (untrusted) return neededToCommit(workDir, branchPrefix(loop));
      return [repositoryOf(workDir)?.commonDir ?? []].flat();
    },
  },
  project: {
    access: "read",
    about: "The rest of the chamber and of its repository",
    find: ({ paths, workDir, untrusted }, earlier) => [
      ...unwritten(
        [paths.dir, repositoryOf(paths.dir)?.root ?? [], repositoryOf(workDir)?.commonDir ?? []].flat(),
        earlier,
      ),
      ...(untrusted ? borrowedFrom(workDir) : []),
    ],
  },
  readPaths: {
    access: "read",
    about: "The folders in `read_paths`, the rest of `paths` and, except for a task, the repository that `repo` names",
    find: ({ paths, access, config, loop }, earlier) => {
      const repo = config.file.repo && !isTaskLoop(loop) ? [config.file.repo] : [];
      return unwritten(
        [...access.readPaths, ...access.paths, ...repo].map((name) => resolve(paths.dir, expandHome(name))),
        earlier,
      );
    },
  },
  toolchains: {
    access: "read",
    about: "The programs on its `PATH`, with their libraries, also under your home folder",
    find: ({ env, access, paths, workDir }, earlier) => [
      ...toolchainsOf(env, agentArgv(access.agent, paths.dir, workDir), (path) => isAgents(paths, earlier, path)),
      ...unwritten([RUNNING_FROM, join(INSTALLED_AT, "cryo-agent.cjs"), gitSettings(workDir).ignoreFile], earlier),
    ],
  },
  credentials: {
    access: "hidden",
    about: "Keys and logins in any folder that it may only read, such as `.ssh`, `.npmrc` and `.env`",
    find: ({ workDir, needs }, earlier) =>
      [
        ...needs.hidden,
        ...[...CREDENTIALS, ...KEY_FILES.map((name) => `.${basename(name)}`)].flatMap((name) =>
          withBackups(join(homedir(), name)),
        ),
        ...earlier.flatMap(({ path, access, place }) =>
          access === "read"
            ? [join(path, "etc/npmrc"), ...credentialsIn(path, place === "readPaths" ? SEARCHED.depth : 1)].filter(
                (found) => !isWritable(earlier, found),
              )
            : [],
        ),
        ...["/usr/etc/npmrc", "/usr/local/etc/npmrc", "/etc/pip.conf"],
        ...privateIn("/etc", 3),
      ].filter((path) => path !== workDir && (!REGISTRY_FILE.test(path) || hasLogin(path))),
  },
  cryo: {
    access: "hidden",
    about: "`.cryo/`, files of keys that the settings name, cryo's state folder, and your other chambers",
    find: ({ paths, config }) => {
      const { files } = config.sources;
      const secrets = secretsInSettings(config, process.env);
      const keyFiles = [
        ENV_FILE,
        ...envFilesIn(files[SETTINGS_FILE] ?? ""),
        ...Object.keys(files).filter(
          (name) => KEY_FILES.includes(name) || secrets.some((one) => files[name]?.includes(one)),
        ),
      ];
      return [
        paths.hidden,
        stateHome(),
        ...keyFiles.flatMap((name) => withBackups(resolve(paths.dir, expandHome(name)))),
        // A chamber around this one may be the repository that it commits to.
        ...keptChambers().flatMap(({ dir }) => (isWithin(paths.dir, dir) ? [join(dir, ".cryo")] : [dir])),
      ];
    },
  },
  neighbours: {
    access: "hidden",
    about:
      "Other chambers in a repository that it sees. They can't be entered, so git doesn't take their files for deleted",
    find: (_, earlier) =>
      earlier.flatMap(({ path, place }) => {
        const isInView = place === "cryo" && ruleFor(earlier, dirname(path))?.access !== "hidden";
        return isInView && basename(path) !== ".cryo" && statOf(path)?.isDirectory() && isTracked(path) ? path : [];
      }),
  },
  cli: {
    access: "read",
    about: "Your settings and instructions for its CLI",
    find: ({ needs }, earlier) => [
      ...needs.readable,
      ...needs.sources.filter((path) => isWritable(earlier, realPathOf(path) ?? path)),
    ],
  },
  login: {
    access: "write",
    about: "Its CLI's own folder, with its conversations and stand-ins for your login",
    find: ({ needs }) => needs.writable,
  },
  obeyed: {
    access: "read",
    about: "`cryo.toml`, `loops/`, `timer.json`, the mail, the logs and the sync files",
    find: ({ paths }, earlier) =>
      [paths.settings, paths.loops, paths.timer, paths.messages, ...[paths.log, paths.agentLog].flatMap(logGenerations)]
        .concat([...SYNC_FILES, ...linkedLoops(paths)].map((name) => join(paths.dir, name)))
        .map((path) => realPathOf(path) ?? path)
        .filter((path) => isWritable(earlier, path)),
  },
  orders: {
    access: "read",
    about: "For work on a stranger's mail: the plan, the memory, the todos and the tasks",
    find: ({ paths, config, untrusted }, earlier) =>
      [
        paths.plan,
        join(paths.dir, config.settings.memoryFile),
        paths.todos,
        tasksFolder(paths, config.settings),
      ].filter((path) => untrusted && isWritable(earlier, path)),
  },
  talk: {
    access: "hidden",
    about: "For work on a stranger's mail: all other mail with its attachments, `timer.json` and the logs",
    find: ({ paths, untrusted }) =>
      untrusted
        ? [
            paths.inbox,
            paths.outbox,
            paths.attachments,
            paths.timer,
            ...[paths.log, paths.agentLog].flatMap(logGenerations),
          ]
        : [],
  },
  hooks: {
    access: "read",
    about: "Git's hooks and config",
    find: (_, earlier) =>
      earlier
        .flatMap(({ path, place }) => (place === "work" || place === "paths" ? obeyedByGit(path) : []))
        .filter((path) => isWritable(earlier, path)),
  },
  commands: {
    access: "read",
    about: "The scripts that your `run`, `when`, `publish` and `[notify]` commands name",
    find: ({ paths, config, workDir }, earlier) =>
      [...new Set([paths.dir, workDir])]
        .flatMap((dir) => filesOfCommands(config, paths.dir, dir))
        .filter((path) => isWritable(earlier, realPathOf(path) ?? path)),
  },
  fixed: {
    access: "write",
    about: "The folders on the way to what is hidden or read-only, which it can't rename",
    find: ({ paths, config }, earlier) => {
      const wayTo = (path: string): string[] => {
        const rule = ruleFor(earlier, dirname(path));
        return rule?.access === "write" && rule.path !== dirname(path) ? [dirname(path), ...wayTo(dirname(path))] : [];
      };
      const guarded = earlier.flatMap(({ path, access }) => (access === "write" ? [] : path));
      return [...guarded, join(paths.dir, config.settings.memoryFile)].flatMap(wayTo);
    },
  },
  records: {
    access: "read",
    about: "The history, the records of its sessions and jobs, and what cryo hands it",
    find: ({ paths, untrusted, handed = [] }) => [
      ...handed,
      // Without it, `git add -A` inside would commit the rest of this row.
      join(paths.hidden, ".gitignore"),
      ...(untrusted ? [] : [paths.history, join(paths.hidden, "sessions"), join(paths.hidden, "jobs")]),
    ],
  },
  objects: {
    access: "read",
    about: "For a task, the objects that its working copy borrows",
    find: ({ paths, loop }) => (isTaskLoop(loop) ? [join(storeOf(paths), "objects")] : []),
  },
  endpoint: {
    access: "write",
    about: "The session's own way to the daemon",
    find: ({ endpoint }) => (endpoint ? [endpoint] : []),
  },
};

export function pathsFor(scene: Scene): PathRule[] {
  let rules: PathRule[] = [];
  for (const [place, { access, find }] of Object.entries(PLACES)) {
    const found = find(scene, rules).flatMap((named) => {
      const path = realPathOf(named);
      if (path === null) return [];
      const isMisled = path !== named && access !== "hidden" && hasAgentsLink(scene.paths, rules, named);
      return isMisled && !isWritable(rules, path) ? [] : [path];
    });
    const paths = new Set(found);
    rules = [...rules.filter(({ path }) => !paths.has(path)), ...[...paths].map((path) => ({ path, access, place }))];
  }
  rules = rules.flatMap((rule) => (IS_MAC ? rule : entryByEntry(rule, rules)));
  rules.sort((a, b) => (a.path < b.path ? -1 : 1));
  // A writable folder that has a rule of its own can't be swapped for another.
  return rules.filter(
    ({ path, access }) => path === "/" || access === "write" || ruleFor(rules, dirname(path))?.access !== access,
  );
}

/** Shells and CLIs replace their files in the home folder all day, and each time a mount on such a file would fall off. */
function entryByEntry(rule: PathRule, rules: PathRule[]): PathRule[] {
  if (rule.access !== "read" || rule.path !== realPathOf(homedir())) return [rule];
  const entries = listDirectory(rule.path)
    .map((name) => join(rule.path, name))
    .filter((path) => statOf(path)?.isSymbolicLink() === false && !rules.some((other) => other.path === path));
  return [{ path: rule.path, access: "hidden", place: "machine" }, ...entries.map((path) => ({ ...rule, path }))];
}

/** The rule that decides about a path. */
export function ruleFor(rules: PathRule[], path: string): PathRule | undefined {
  return rules.filter((rule) => isWithin(path, rule.path)).sort((a, b) => b.path.length - a.path.length)[0];
}

export function isWritable(rules: PathRule[], path: string): boolean {
  return ruleFor(rules, path)?.access === "write";
}

/** Whether an agent may have written there. A worktree's sandbox only reads the chamber, but another session writes it. */
export function isAgents({ dir }: Paths, rules: PathRule[], path: string): boolean {
  return isWritable(rules, path) || isWithin(path, dir);
}

/** The agent may have made a link on the way there, to be given what it leads to. */
function hasAgentsLink(paths: Paths, rules: PathRule[], path: string): boolean {
  const folder = dirname(path);
  if (folder === path) return false;
  const isPlanted = statOf(path)?.isSymbolicLink() && isAgents(paths, rules, realPathOf(folder) ?? folder);
  return isPlanted || hasAgentsLink(paths, rules, folder);
}

/** The nearest folders come first. */
function credentialsIn(root: string, depth: number): string[] {
  const found: string[] = [];
  const folders = [{ path: root, level: 1 }];
  for (const { path, level } of folders) {
    const list = unless(["ENOENT", "ENOTDIR", "EACCES", "EPERM"], () => readdirSync(path, { withFileTypes: true }));
    for (const entry of list ?? []) {
      const isSearched = level < depth && entry.isDirectory() && !/^(node_modules|\.git)$/.test(entry.name);
      const isNamedSo = [entry.name, ...originalsOf(entry.name)].some((name) => CREDENTIAL_NAME.test(name));
      // A virtual environment may be called `.env`.
      if (isNamedSo && !(entry.name.startsWith(".env") && entry.isDirectory())) found.push(join(path, entry.name));
      else if (isSearched && folders.length < SEARCHED.folders)
        folders.push({ path: join(path, entry.name), level: level + 1 });
    }
  }
  return found;
}

/** To be named as readable takes nothing from a folder that it may write. */
function unwritten(paths: string[], rules: PathRule[]): string[] {
  return paths.filter((path) => !isWritable(rules, realPathOf(path) ?? path));
}

function hasLogin(path: string): boolean {
  return /_auth|_password|^\s*key\s*=|:\/\/[^/\s]*@/im.test(readConfigFile(path) ?? "");
}

/** What not everyone may read. Root owns it, and so could read it inside too. */
function privateIn(folder: string, depth: number): string[] {
  if (process.getuid?.() !== 0) return [];
  return listDirectory(folder).flatMap((name) => {
    const path = join(folder, name);
    const stats = statOf(path);
    if (!stats || stats.isSymbolicLink()) return [];
    if (!(stats.mode & 0o004)) return [path];
    return stats.isDirectory() && depth > 1 ? privateIn(path, depth - 1) : [];
  });
}
