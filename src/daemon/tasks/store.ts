// cryo's own repository for the tasks, and all that it does to the user's. There it writes only objects and its own branches.

import { mkdirSync, readdirSync, renameSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { readConfigFile, statOf } from "../../system/files.ts";
import { type GitOptions, git, tryGit } from "../../system/git.ts";

/** Something that only a person can mend, in words for them. */
export class Blocked extends Error {}

export interface Merge {
  /** With conflict markers, if there were conflicts. */
  tree: string;
  /** Git's words on them. */
  conflicts: string | null;
}

/** The commit of each ref, by its full name. `origin/HEAD` has the ref that it names instead. */
export type Refs = Map<string, string>;

const REF_LINE =
  "--format=%(refname) %(if:equals=refs/remotes/origin/HEAD)%(refname)%(then)%(symref)%(else)%(objectname)%(end)";
const NO_ONE = { "user.name": "cryo agent", "user.email": "agent@cryo.invalid" };
const SIGNING = /^(user\.|commit\.gpgsign$|gpg\.)/;
const FETCH = ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc"];
/** Git holds a branch's lock for an instant. One that is older was left by a git that was killed. */
const STALE_LOCK_MS = 3000;

/** All that writes a ref takes its turn, so a lock in the store is always one that a killed git left. */
let turn: Promise<unknown> = Promise.resolve();
export function inTurn<Value>(work: () => Promise<Value>): Promise<Value> {
  const done = turn.then(work);
  turn = done.catch(() => undefined);
  return done;
}

/** Starting git is most of what a task costs cryo, and what is true of a commit stays true. */
const facts = new Map<string, unknown>();
const MAX_FACTS = 1000;
function remember<Value>(key: string, value: Value): Value {
  if (facts.size >= MAX_FACTS) facts.clear();
  facts.set(key, value);
  return value;
}

export class TaskStore {
  readonly dir: string;
  readonly repo: string;
  readonly #options: GitOptions;
  #settings: Promise<Record<string, string>> | undefined;

  constructor(dir: string, repo: string, options: GitOptions) {
    this.dir = dir;
    this.repo = repo;
    this.#options = options;
  }

  git(...args: string[]): Promise<string> {
    return git(["--git-dir=.", ...args], { ...this.#options, cwd: this.dir });
  }

  get inRepo(): GitOptions {
    return { ...this.#options, cwd: this.repo };
  }

  /** The repository's refs at or below these names. */
  async list(names: string[]): Promise<Refs> {
    const listed = await git(["for-each-ref", REF_LINE, ...names], this.inRepo);
    return new Map(listed.split("\n").map((line) => line.split(" ") as [string, string]));
  }

  /** Gives the store these refs of the repository, with the commit of each. One that is missing is left out. */
  async take(refs: string[], listed?: Refs): Promise<Refs> {
    const found = new Map([...(listed ?? (await this.list(refs)))].filter(([ref]) => refs.includes(ref)));
    const fetch = async (): Promise<void> => {
      if (!statOf(this.dir)) await this.#create();
      const has = await tryGit(
        ["--git-dir=.", "rev-list", "--quiet", "--objects", ...found.values(), "--not", "--all"],
        { ...this.#options, cwd: this.dir },
      );
      if (has.exitCode === 0 || found.size === 0) return;
      this.#dropLocks();
      await this.git(
        ...FETCH,
        "--update-shallow",
        this.repo,
        ...[...found].map(([ref, commit]) => `+${commit}:refs/taken/${Buffer.from(ref).toString("hex").slice(-200)}`),
      );
    };
    if (statOf(this.dir) && [...found.values()].every((commit) => facts.has(this.#holds(commit)))) return found;
    await inTurn(fetch);
    for (const commit of found.values()) remember(this.#holds(commit), true);
    return found;
  }

  /** The fact that a ref here leads to a commit. It goes with the store. */
  #holds(commit: string): string {
    return `${this.dir} of ${statOf(this.dir)?.birthtimeMs} holds ${commit}`;
  }

  /** Where both are on one disk, the objects are hard links, and so take no time or room. */
  async #create(): Promise<void> {
    const staged = `${this.dir}.new`;
    rmSync(staged, { recursive: true, force: true });
    mkdirSync(dirname(staged), { recursive: true, mode: 0o700 });
    const settings = ["gc.auto=0", "maintenance.auto=false", "uploadpack.allowAnySHA1InWant=true"].flatMap((one) => [
      "-c",
      one,
    ]);
    await git(["clone", "--quiet", "--bare", "--template=", ...settings, "--", this.repo, staged], this.inRepo);
    renameSync(staged, this.dir);
  }

  #dropLocks(): void {
    const names = [
      ...readdirSync(this.dir),
      ...readdirSync(join(this.dir, "refs"), { recursive: true }).map((name) => `refs/${name}`),
    ];
    for (const name of names) if (name.endsWith(".lock")) rmSync(join(this.dir, name), { force: true });
  }

  async find(ref: string): Promise<string | null> {
    return (await this.git("for-each-ref", "--format=%(objectname)", ref)) || null;
  }

  /** With null, the ref is removed. */
  keep(ref: string, commit: string | null): Promise<void> {
    return inTurn(async () => {
      this.#dropLocks();
      await (commit ? this.git("update-ref", ref, commit) : this.git("update-ref", "-d", ref));
      if (commit) remember(this.#holds(commit), true);
    });
  }

  async treeOf(commit: string): Promise<string> {
    const key = `tree ${commit}`;
    return (facts.get(key) as string | undefined) ?? remember(key, await this.git("rev-parse", `${commit}^{tree}`));
  }

  async isAncestor(older: string, newer: string): Promise<boolean> {
    const key = `${older} is before ${newer}`;
    const isKnown = (commit: unknown): boolean => older === commit || facts.has(`${older} is before ${commit}`);
    if (isKnown(newer) || isKnown(facts.get(`parent ${newer}`))) return remember(key, true);
    const args = ["--git-dir=.", "merge-base", "--is-ancestor", older, newer];
    const { exitCode, stderr } = await tryGit(args, { ...this.#options, cwd: this.dir });
    // A git that was killed has not said no.
    if (exitCode !== 0 && exitCode !== 1) throw new Error(`git could not compare two commits: ${stderr}`);
    return exitCode === 0 && remember(key, true);
  }

  async merge(ours: string, theirs: string): Promise<Merge> {
    const args = ["--git-dir=.", "merge-tree", "--write-tree", "--name-only", ours, theirs];
    const { exitCode, stdout, stderr } = await tryGit(args, { ...this.#options, cwd: this.dir });
    const [tree = ""] = stdout.split("\n");
    if (exitCode === 129 || stderr.includes("unknown rev --write-tree"))
      throw new Blocked("Landing needs git 2.38 or later. Install a newer git.");
    if (exitCode === null || exitCode > 1 || !/^[\da-f]+$/.test(tree))
      throw new Error(`git could not merge: ${stderr}`);
    return { tree, conflicts: exitCode === 0 ? null : (stdout.match(/^CONFLICT.*/gm) ?? []).join("\n") };
  }

  /** The user's name and way of signing, as they are in the repository. */
  settings(): Promise<Record<string, string>> {
    this.#settings ??= tryGit(["config", "--null", "--get-regexp", SIGNING.source], this.inRepo).then(({ stdout }) => ({
      ...NO_ONE,
      ...Object.fromEntries(
        [...stdout.matchAll(/([^\n\0]+)(?:\n([^\0]*))?\0/g)].map(([, key, value = "true"]) => [key, value]),
      ),
    }));
    return this.#settings;
  }

  /** Only what is to last is signed. */
  async commit(
    tree: string,
    parents: string[],
    message: string,
    lasts: "lasts" | "passing" = "passing",
  ): Promise<string> {
    const settings = await this.settings();
    const signs = lasts === "lasts" && /^(true|yes|on|1)$/i.test(settings["commit.gpgsign"] ?? "");
    const flags = Object.entries(settings).flatMap(([key, value]) => ["-c", `${key}=${value}`]);
    const args = [
      "commit-tree",
      signs ? "-S" : "--no-gpg-sign",
      ...parents.flatMap((parent) => ["-p", parent]),
      "-m",
      message,
      tree,
    ];
    const { exitCode, stdout, stderr } = await tryGit(["--git-dir=.", ...flags, ...args], {
      ...this.#options,
      cwd: this.dir,
    });
    if (exitCode === 0) {
      remember(`tree ${stdout}`, tree);
      remember(`parent ${stdout}`, parents[0]);
      return stdout;
    }
    if (signs && exitCode !== null)
      throw new Blocked(
        `The repository requires signed commits, and signing failed. Let the daemon use the key with no prompt, or turn commit.gpgsign off. Git said: ${stderr}`,
      );
    throw new Error(`git could not commit: ${stderr}`);
  }

  /** Gives the repository a commit's objects, and moves no ref. */
  async give(commit: string): Promise<void> {
    await git([...FETCH, this.dir, commit], this.inRepo);
  }

  /** Throws while a working tree has the branch, or is rebasing or bisecting it. */
  async requireFree(branch: string): Promise<void> {
    const listed = await git(["worktree", "list", "--porcelain", "-z"], this.inRepo);
    for (const entry of listed.split("\0\0")) {
      const [dir = "", ...facts] = entry.replace(/^worktree /, "").split("\0");
      if (
        facts.includes(`branch refs/heads/${branch}`) ||
        (facts.includes("detached") && (await this.#isReworking(dir, branch)))
      )
        throw new Blocked(
          `The branch ${branch} is checked out in ${dir}, and cryo never moves such a branch. Switch to another there.`,
        );
    }
  }

  async #isReworking(dir: string, branch: string): Promise<boolean> {
    const { stdout: gitDir } = await tryGit(["rev-parse", "--absolute-git-dir"], { ...this.#options, cwd: dir });
    const names = ["rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"];
    return (
      gitDir !== "" &&
      names.some((name) => readConfigFile(join(gitDir, name))?.trim().replace("refs/heads/", "") === branch)
    );
  }

  /** Moves one of cryo's branches, or with null deletes it. False if it is no longer at `from`, where "" is nowhere. */
  async move(branch: string, to: string | null, from?: string): Promise<boolean> {
    const ref = `refs/heads/${branch}`;
    await this.requireFree(branch);
    if (to) await this.give(to);
    // Never cut short, which could leave a lock in the user's repository.
    const options = { cwd: this.repo, env: { ...this.#options.env, CRYO_RUN: undefined } };
    const args = ["update-ref", "-m", "cryo", ...(to ? [ref, to] : ["-d", ref]), ...(from === undefined ? [] : [from])];
    for (let tries = 0; ; tries += 1) {
      const { exitCode, stderr } = await tryGit(args, { ...options, env: { ...options.env, LC_ALL: "C" } });
      if (exitCode === 0) return true;
      // It may have been killed after the move, so that is for the next try to find out.
      if (exitCode === null) throw new Error(`git could not move ${branch}: ${stderr}`);
      if (/but expected|already exists|unable to resolve/.test(stderr)) return false;
      const lock = /Unable to create '(.*\.lock)': File exists/.exec(stderr)?.[1];
      if (!lock?.endsWith(`${ref}.lock`) || tries > 1)
        throw new Blocked(`The branch ${branch} can't be written. Git said: ${stderr}`);
      await delay(Math.min(STALE_LOCK_MS, Math.max(0, (statOf(lock)?.mtimeMs ?? 0) + STALE_LOCK_MS - Date.now())));
      if (Date.now() - (statOf(lock)?.mtimeMs ?? Infinity) >= STALE_LOCK_MS) rmSync(lock, { force: true });
    }
  }
}
