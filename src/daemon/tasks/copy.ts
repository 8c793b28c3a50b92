// A task's working copy: a repository of its own, which borrows the store's objects. Once the agent has had it, its
// config and hooks are the agent's, so git runs there only where the agent's own commands do.

import { mkdirSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { forgetFolder } from "../../chamber/settings/set-aside.ts";
import type { CheckResult } from "../../core/events.ts";
import { removeFolder } from "../../sandbox/folder.ts";
import { readConfigFile, statOf } from "../../system/files.ts";
import { realPathOf } from "../../system/folders.ts";
import { type GitOptions, git, tryGit } from "../../system/git.ts";
import type { CheckRunner } from "../checks/runner.ts";
import { Blocked, type TaskStore } from "./store.ts";

const BUNDLE = ".git/cryo.bundle";

/** A git that was killed leaves its lock, and nothing else runs here now. */
const PREAMBLE = `set -e
export GIT_DIR=.git GIT_WORK_TREE=.
git() { command git -c core.hooksPath=/dev/null -c commit.gpgsign=false -c gc.auto=0 "$@"; }
rm -f .git/*.lock ".git/refs/heads/$CRYO_BRANCH.lock"`;

const RESET = `rm -rf .git/rebase-merge .git/rebase-apply .git/sequencer
git checkout --quiet --force -B "$CRYO_BRANCH" "$CRYO_COMMIT"
git clean --quiet --force --force -d
[ ! -f .gitmodules ] || git submodule --quiet foreach --recursive 'git reset --quiet --hard' || true`;

/** A submodule's repository goes with the working copy, so what was changed or committed only there could never land. */
const CHANGED_SUBMODULES = `git submodule --quiet foreach --recursive \\
  'git diff --quiet HEAD && [ -z "$(git rev-list -n 1 HEAD --not --remotes --tags)" ] || echo "changed: $displaypath"' || true`;

/** With the filter, large files would be kept in the working copy alone, and go with it. */
const WITHOUT_LFS = '[filter "lfs"]\n\tprocess =\n\tsmudge =\n\tclean =\n\trequired = false\n';

/** What `setup` and the base's check leave is none of the task's work. */
const IGNORE_LEFTOVERS = `git reset --quiet --hard
git -c core.quotePath=false ls-files --others --exclude-standard --directory | sed 's/[][*?\\\\]/\\\\&/g; s,^,/,' >>.git/info/exclude`;

/** Of a repository within the copy, git would commit only the name of a commit, and its files would go with the copy. */
const STOP_AT_NESTED = `nested=$({
  git -c core.quotePath=false ls-files --others --exclude-standard | sed -n 's,/$,,p'
  git -c core.quotePath=false diff-index --cached --diff-filter=AT "$CRYO_COMMIT" | sed -n 's/^:[0-7]* 160000 [^\t]*\t//p'
} | while IFS= read -r dir; do grep -qsxF "\tpath = $dir" .gitmodules || echo "nested: $dir"; done)
[ -z "$nested" ] || { echo "$nested"; exit; }`;

/** The copy has no LFS filter, so such a file would land whole, where the repository wants a pointer. */
const STOP_AT_LFS = `large=$(git -c core.quotePath=false diff-index --cached --diff-filter=AM --name-only "$CRYO_COMMIT" -- ':(attr:filter=lfs)' |
  while IFS= read -r file; do head -c 23 "./$file" | grep -q '^version https://git-lfs' || echo "large: $file"; done)
[ -z "$large" ] || { echo "$large"; exit; }`;

const COLLECT = `rm -f ${BUNDLE}
${STOP_AT_NESTED}
git add --all
${STOP_AT_LFS}
if [ -f .git/MERGE_HEAD ] || ! git diff --cached --quiet; then git commit --quiet --message "$CRYO_TITLE"; fi
[ -z "$(git rev-list -n 1 HEAD "^$CRYO_COMMIT")" ] || git bundle create --quiet ${BUNDLE} HEAD "^$CRYO_COMMIT"`;

export class WorkingCopy {
  readonly dir: string;
  readonly #branch: string;
  readonly #run: CheckRunner;
  readonly #store: TaskStore;
  readonly #env: Record<string, string>;
  readonly #timeoutMs: number;

  constructor(
    run: CheckRunner,
    store: TaskStore,
    { dir, branch }: { dir: string; branch: string },
    id: string,
    timeoutMs: number,
  ) {
    this.dir = dir;
    this.#branch = branch;
    this.#run = run;
    this.#store = store;
    this.#env = { CRYO_TASK: id, CRYO_BRANCH: branch };
    this.#timeoutMs = timeoutMs;
  }

  get exists(): boolean {
    return statOf(join(this.dir, ".git"))?.isDirectory() === true;
  }

  async create(commit: string): Promise<void> {
    const store = this.#store;
    const options = { ...store.inRepo, cwd: this.dir };
    this.remove();
    mkdirSync(this.dir, { recursive: true, mode: 0o700 });
    const [settings, excludes] = await Promise.all([
      store.settings(),
      git(["rev-parse", "--git-path", "info/exclude"], store.inRepo),
      git(["init", "--quiet", "--template=", `--object-format=${commit.length > 40 ? "sha256" : "sha1"}`], options),
    ]);
    const inGit = (name: string): string => join(this.dir, ".git", name);
    for (const name of ["info", "hooks"]) mkdirSync(inGit(name));
    writeFileSync(inGit("objects/info/alternates"), `${join(store.dir, "objects")}\n`);
    writeFileSync(inGit("info/exclude"), `${readConfigFile(resolve(store.repo, excludes)) ?? ""}\n`);
    const shallow = readConfigFile(join(store.dir, "shallow"));
    if (shallow) writeFileSync(inGit("shallow"), shallow);
    const user = ["name", "email"].map((key) => `\t${key} = ${JSON.stringify(settings[`user.${key}`])}\n`).join("");
    writeFileSync(inGit("config"), `[user]\n${user}[commit]\n\tgpgsign = false\n${WITHOUT_LFS}`, { flag: "a" });
    await git(["checkout", "--quiet", "-B", this.#branch, commit], options);
    await this.#fillSubmodules(commit);
  }

  get #hasSubmodules(): boolean {
    return statOf(join(this.dir, ".gitmodules")) !== undefined;
  }

  async #fillSubmodules(commit: string): Promise<void> {
    if (!this.#hasSubmodules) return;
    await fillSubmodules(this.dir, await this.#store.git("ls-tree", "-r", "-d", "-z", commit), this.#store.inRepo);
  }

  remove(): void {
    forgetFolder(this.#run.context.chamber.paths, this.dir);
    if (statOf(this.dir)) removeFolder(this.dir);
  }

  /** One of the user's commands, such as `validate`. */
  shell(command: string, env: Record<string, string> = {}, resets: boolean = false): Promise<CheckResult> {
    return this.#run.shell({
      command,
      cwd: this.dir,
      timeoutMs: this.#timeoutMs,
      env: { ...this.#env, ...env },
      leftovers: "end",
      isAgents: true,
      resets,
    });
  }

  /** Ignored files stay, since `setup` made them. */
  async reset(commit: string): Promise<void> {
    forgetFolder(this.#run.context.chamber.paths, this.dir);
    await this.#script(RESET, { CRYO_COMMIT: commit });
    await this.#fillSubmodules(commit);
  }

  async ignoreLeftovers(): Promise<void> {
    await this.#script(IGNORE_LEFTOVERS, {});
  }

  /** Commits what the agent has left, and gives the store all since `base`. Null if there is nothing. */
  async collect(base: string, title: string): Promise<string | null> {
    const listed = this.#hasSubmodules ? await this.#script(CHANGED_SUBMODULES, {}) : "";
    const changed = listed.match(/(?<=^changed: ).*/gm);
    if (changed)
      throw new Blocked(
        `It changed the submodule ${changed.join(", ")}, and a task lands in one repository only. Take what you want from ${this.dir}, and tell its agent to undo that part.`,
      );
    const said = await this.#script(COLLECT, { CRYO_COMMIT: base, CRYO_TITLE: title });
    const [nested, large] = [said.match(/(?<=^nested: ).*/gm), said.match(/(?<=^large: ).*/gm)];
    if (large)
      throw new Blocked(
        `It wrote ${large.join(", ")}, which the repository keeps in Git LFS, and a task can't store a file there. Take what you want from ${this.dir}, and tell its agent to undo that part.`,
      );
    if (nested)
      throw new Blocked(
        `It made a git repository of its own in ${nested.join(", ")}, whose files would not land. Tell its agent to make that an ordinary folder, or to remove it.`,
      );
    const bundle = join(this.dir, BUNDLE);
    if (!this.exists || !statOf(bundle)?.isFile()) return null;
    return /^[\da-f]+/.exec(await this.#store.git("bundle", "unbundle", bundle))?.[0] ?? null;
  }

  async #script(lines: string, env: Record<string, string>): Promise<string> {
    const { ok, output } = await this.shell(`${PREAMBLE}\n${lines}`, env, lines === RESET);
    if (!ok) throw new Error(`git failed in ${this.dir}: ${output.trim()}`);
    return output;
  }
}

/**
 * Fills those submodules of a tree's listing that the user's checkout, `source`, has filled. One at another commit is
 * made anew, since git can't be run in what the agent has had, and the next commit would move it back.
 */
async function fillSubmodules(top: string, listing: string, source: GitOptions): Promise<void> {
  for (const [, commit = "", path = ""] of listing.matchAll(/(?:^|\0)160000 commit (\w+)\t([^\0]+)/g)) {
    const [dir, theirs] = [join(top, path), { ...source, cwd: join(source.cwd, path) }];
    const head = join(dir, ".git/HEAD");
    if (realPathOf(dir) !== dir || (statOf(head)?.isFile() && readConfigFile(head)?.trim() === commit)) continue;
    removeFolder(dir);
    mkdirSync(dir);
    if (!statOf(join(theirs.cwd, ".git"))) continue;
    const options = { ...source, cwd: dir };
    await git(["init", "--quiet", "--template=", `--object-format=${commit.length > 40 ? "sha256" : "sha1"}`], options);
    writeFileSync(join(dir, ".git/config"), WITHOUT_LFS, { flag: "a" });
    const fetch = async (from: string): Promise<boolean> =>
      (await tryGit(["fetch", "--quiet", "--depth=1", "--", from, `${commit}:refs/remotes/cryo/start`], options))
        .exitCode === 0;
    if (!(await fetch(theirs.cwd)) && !(await fetch((await tryGit(["remote", "get-url", "origin"], theirs)).stdout)))
      throw new Blocked(
        `The submodule ${theirs.cwd} lacks the commit ${commit.slice(0, 12)}. Run \`git fetch\` there.`,
      );
    await git(["checkout", "--quiet", "--detach", commit], options);
    await fillSubmodules(dir, await git(["ls-tree", "-r", "-d", "-z", commit], options), theirs);
  }
}
