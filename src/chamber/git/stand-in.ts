// Work on a stranger's mail may write nothing in the user's repository. So its worktree is joined to a stand-in, which
// borrows the objects and has a copy of the refs, until something is to run there outside the sandbox.
// The stand-in appears and goes by a rename, and every step can be repeated, so a kill loses nothing.

import { createHash } from "node:crypto";
import {
  cpSync,
  createReadStream,
  existsSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { copyFile } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { listDirectory, readConfigFile, statOf } from "../../system/files.ts";
import { git } from "../../system/git.ts";
import { removeFile, replaceFile } from "../../system/safe-write.ts";
import { chamberPaths } from "../paths.ts";
import { forgetFolder } from "../settings/set-aside.ts";
import { standInOf } from "./worktrees.ts";

/** In the stand-in, the worktree's `HEAD` and index. */
const CHECKOUT = "worktrees/own";
/** Says what it stands in for. The sandbox only reads this file. */
const ORIGIN = "origin.json";
const TIMEOUT_MS = 300_000;
const REF_LINE = "--format=%(objectname) %(refname)";

interface Origin {
  /** The worktree's own folder in the user's repository. */
  gitDir: string;
  /** The run's branch, as a full ref. */
  ref: string;
}

type Git = (...args: string[]) => Promise<string>;

/** For before a stranger's sandbox is made around the worktree at `dir`, whose git folder is `gitDir`. */
export async function useStandIn(dir: string, gitDir: string, branch: string): Promise<void> {
  if (!statOf(standInOf(dir))) await makeStandIn(dir, { gitDir, ref: `refs/heads/${branch}` });
  if (gitDir !== join(standInOf(dir), CHECKOUT)) joinStandIn(dir);
}

async function makeStandIn(dir: string, origin: Origin): Promise<void> {
  const users = gitIn(dir, origin.gitDir);
  const [refs, links, head, format] = await Promise.all([
    users("for-each-ref", REF_LINE),
    users("for-each-ref", "--format=%(if)%(symref)%(then)%(refname) %(symref)%(end)", "refs/remotes"),
    users("symbolic-ref", "HEAD").then(
      (ref) => `ref: ${ref}`,
      () => users("rev-parse", "HEAD"),
    ),
    users("rev-parse", "--show-object-format"),
  ]);
  const [common, staged] = [resolve(origin.gitDir, "../.."), clearedBeside(dir)];
  const write = (name: string, text: string): void => {
    mkdirSync(dirname(join(staged, name)), { recursive: true });
    writeFileSync(join(staged, name), `${text}\n`);
  };
  const filter = (path: string): boolean => !/^(modules|reftable|logs)$/.test(basename(path));
  cpSync(origin.gitDir, join(staged, CHECKOUT), { recursive: true, filter });
  for (const name of ["info", "shallow"])
    if (existsSync(join(common, name)))
      cpSync(join(common, name), join(staged, name), { recursive: true, dereference: true });
  for (const name of ["lfs", dirname(origin.ref), `logs/${dirname(origin.ref)}`])
    mkdirSync(join(staged, name), { recursive: true });
  write("objects/info/alternates", join(common, "objects"));
  write("packed-refs", refs);
  for (const [, name = "", target] of links.matchAll(/^(\S+) (\S+)$/gm)) write(name, `ref: ${target}`);
  write("HEAD", "ref: refs/heads/none");
  write(`${CHECKOUT}/HEAD`, head);
  const named = (name: string): string => JSON.stringify(join(common, name));
  // Git takes the repository's format from this file alone, and all else from the user's too.
  write(
    "config",
    `[core]\nrepositoryformatversion = 1\nhooksPath = ${named("hooks")}\n[extensions]\nobjectformat = ${format}\n[include]\npath = ${named("config")}`,
  );
  write(ORIGIN, JSON.stringify(origin));
  renameSync(staged, standInOf(dir));
}

/** Copies the stand-in's commits to the user's repository: the run's branch as it is, and any other under a new name. */
export async function bringCommits(dir: string): Promise<void> {
  const origin = originOf(dir);
  if (!origin) return;
  const [users, strangers] = [gitIn(dir, origin.gitDir), gitIn(dir, join(standInOf(dir), CHECKOUT))];
  const copied = new Set(readConfigFile(join(standInOf(dir), "packed-refs"))?.split("\n"));
  const lines = (await strangers("for-each-ref", REF_LINE, dirname(origin.ref))).split("\n");
  await fetchFromStandIn(dir, users, await headOf(strangers, origin));
  for (const [commit = "", ref] of lines.filter(Boolean).map((line) => line.split(" "))) {
    if (ref !== origin.ref && copied.has(`${commit} ${ref}`)) continue;
    await fetchFromStandIn(dir, users, commit);
    await users("update-ref", ref === origin.ref ? ref : `${origin.ref}-${commit.slice(0, 7)}`, commit);
  }
  await bringLargeFiles(join(standInOf(dir), "lfs"), resolve(origin.gitDir, "../../lfs/objects"));
}

/** Joins the worktree to the user's repository again, with its commits and what is staged. No sandbox may be open there. */
export async function leaveStandIn(dir: string): Promise<void> {
  const origin = originOf(dir);
  if (!origin) return;
  const standIn = standInOf(dir);
  const [users, strangers] = [gitIn(dir, origin.gitDir), gitIn(dir, join(standIn, CHECKOUT))];
  await bringCommits(dir);
  // Git is about to write there, and would follow a link.
  for (const folder of [join(standIn, "objects"), join(standIn, CHECKOUT)])
    for (const name of listDirectory(folder))
      if (statOf(join(folder, name))?.isSymbolicLink()) removeFile(join(folder, name));
  const head = await headOf(strangers, origin);
  // An index with conflicts makes no tree. The files stay as they are in any case.
  const tree = await strangers("write-tree").catch(() => `${head}^{tree}`);
  const author = ["-c", "user.name=cryo", "-c", "user.email=cryo@cryo.invalid"];
  const staged = await strangers(...author, "commit-tree", "-p", head, "-m", "Staged", tree);
  await fetchFromStandIn(dir, users, staged);
  // On any other branch, `publish` would commit to one that the stranger chose.
  const isOnBranch = (await strangers("symbolic-ref", "HEAD").catch(() => null)) === origin.ref;
  await (isOnBranch ? users("symbolic-ref", "HEAD", origin.ref) : users("update-ref", "--no-deref", "HEAD", head));
  await users("read-tree", "--reset", staged);
  await users("update-index", "-q", "--refresh");
  pointAt(dir, origin.gitDir);
  removeStandIn(dir);
}

/** For a worktree that has been moved while it had one. */
export function moveStandIn(from: string, to: string): void {
  renameSync(standInOf(from), standInOf(to));
  joinStandIn(to);
}

export function removeStandIn(dir: string): void {
  const trash = clearedBeside(dir);
  if (!statOf(standInOf(dir))) return;
  renameSync(standInOf(dir), trash);
  rmSync(trash, { recursive: true });
}

function joinStandIn(dir: string): void {
  const gitDir = join(standInOf(dir), CHECKOUT);
  replaceFile(join(gitDir, "gitdir"), `${join(dir, ".git")}\n`);
  pointAt(dir, gitDir);
}

function pointAt(dir: string, gitDir: string): void {
  // While another sandbox is open, the change would be taken for an agent's, and put back.
  for (const folder of [dir, standInOf(dir)]) forgetFolder(chamberPaths(resolve(dir, "../../..")), folder);
  replaceFile(join(dir, ".git"), `gitdir: ${gitDir}\n`);
}

/** Where a stand-in lies while it is not whole. */
function clearedBeside(dir: string): string {
  const folder = `${standInOf(dir)}.part`;
  rmSync(folder, { recursive: true, force: true });
  return folder;
}

function originOf(dir: string): Origin | null {
  return JSON.parse(readConfigFile(join(standInOf(dir), ORIGIN)) ?? "null");
}

function gitIn(dir: string, gitDir: string): Git {
  const options = { cwd: statOf(dir) ? dir : gitDir, timeoutMs: TIMEOUT_MS };
  return (...args) => git(["--git-dir", gitDir, "--work-tree", options.cwd, ...args], options);
}

/** A new branch has no commit yet. */
function headOf(strangers: Git, { ref }: Origin): Promise<string> {
  const commitAt = (name: string): Promise<string> => strangers("rev-parse", "--verify", `${name}^{commit}`);
  return commitAt("HEAD").catch(() => commitAt(ref));
}

/** A fetch names each object by its content, so none can take the place of one of the user's. */
function fetchFromStandIn(dir: string, users: Git, commit: string): Promise<string> {
  const settings = ["protocol.version=2", "protocol.file.allow=always", "maintenance.auto=false", "gc.auto=0"];
  const fetch = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", standInOf(dir), commit];
  return users(...settings.flatMap((setting) => ["-c", setting]), ...fetch);
}

/** Git LFS keeps these beside the objects, each under the hash of its content. */
async function bringLargeFiles(from: string, to: string): Promise<void> {
  for (const entry of readdirSync(from, { withFileTypes: true })) {
    const [source, { name }] = [join(from, entry.name), entry];
    const target = join(to, name.slice(0, 2), name.slice(2, 4), name);
    if (entry.isDirectory()) await bringLargeFiles(source, to);
    if (!entry.isFile() || !/^[\da-f]{64}$/.test(name) || statOf(target)) continue;
    const hash = createHash("sha256");
    for await (const piece of createReadStream(source)) hash.update(piece);
    if (hash.digest("hex") !== name) continue;
    mkdirSync(dirname(target), { recursive: true });
    await copyFile(source, `${target}.part`);
    renameSync(`${target}.part`, target);
  }
}
