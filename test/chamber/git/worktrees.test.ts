import { existsSync, readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { closeWorktree, NotFetched, openWorktree } from "../../../src/chamber/git/checkout.ts";
import { defaultBranch, fetchBase, fetchSubscribed } from "../../../src/chamber/git/repository.ts";
import { useStandIn } from "../../../src/chamber/git/stand-in.ts";
import { keptWorktrees, worktreeIn } from "../../../src/chamber/git/worktrees.ts";
import { chamberPaths } from "../../../src/chamber/paths.ts";
import { makeChamber } from "../../support/chamber.ts";
import { makeRepository, sh } from "../../support/loops.ts";

const COMMIT = "git commit -q --allow-empty -m work";
const SUBMODULE = `git -c protocol.file.allow=always submodule -q add "$TEST_ROOT/origin.git" sub`;

const worktreeOf = (dir) => worktreeIn(chamberPaths(dir), "fix-7");

async function opened() {
  const chamber = makeChamber({ bare: true, files: { ".cryo/.gitignore": "*" } });
  makeRepository(chamber);
  const worktree = worktreeOf(chamber.dir);
  const options = { cwd: chamber.dir, env: chamber.env };
  await openWorktree(worktree, "origin/main", options);
  return { chamber, worktree, options };
}

test.each([
  ["echo more >> README", "uncommitted work"],
  ["git config status.showUntrackedFiles no; touch new", "uncommitted work"],
  [`git checkout -q --detach; ${COMMIT}`, "commits that are on no branch"],
  ["touch new; rm .git", "no longer a git worktree"],
  ["git worktree lock .", "locked"],
  [`${SUBMODULE}; (cd sub; ${COMMIT}); git commit -qam sub`, "a submodule has commits"],
])("after `%s` the worktree is kept", async (script, reason) => {
  const { chamber, worktree, options } = await opened();
  sh(chamber, script, worktree.dir);
  expect(await closeWorktree(worktree, options)).toEqual([expect.stringContaining(reason)]);
  expect(existsSync(`${worktree.dir}/README`)).toBe(true);
});

async function withStandIn(script, before = "true") {
  const found = await opened();
  const { chamber, worktree } = found;
  sh(chamber, before, worktree.dir);
  await useStandIn(worktree.dir, sh(chamber, "git rev-parse --absolute-git-dir", worktree.dir), worktree.branch);
  sh(chamber, script, worktree.dir);
  return found;
}

test.each([
  ["true", "", false],
  [COMMIT, "cryo/fix/7 work", false],
  [`${COMMIT}; rm -r "$PWD"`, "cryo/fix/7 work", false],
  [`${COMMIT}; git checkout -q --orphan none; git rm -qrf .`, "cryo/fix/7 work", true],
  [`git checkout -q cryo/fix/6; ${COMMIT}; git checkout -q cryo/fix/7`, "cryo/fix/7-HASH work", false],
  [`git checkout -q --detach; ${COMMIT}`, "cryo/fix/7 first", true],
  [`git symbolic-ref HEAD refs/heads/main; ${COMMIT}`, "cryo/fix/7 first", true],
])("after `%s` in a stand-in, no work is lost and no other branch moves", async (script, branch, isKept) => {
  const { chamber, worktree, options } = await withStandIn(script, "git branch cryo/fix/6");
  await closeWorktree(worktree, options);
  const branches = sh(chamber, "git fsck --no-dangling; git branch --format='%(refname:short) %(subject)'");
  expect(branches.replace(/-\w{7} /, "-HASH ").split("\n")).toEqual(
    ["cryo/fix/6 first", branch, "main first"].filter(Boolean),
  );
  expect(readdirSync(chamber.path(".cryo/worktrees"))).toEqual(isKept ? ["fix-7"] : []);
});

test("a stand-in has the remotes, submodules and ignore rules, and gives back large files that are what they say", async () => {
  const large =
    "mkdir -p $(git rev-parse --git-common-dir)/lfs/objects; cd $(git rev-parse --git-common-dir)/lfs/objects";
  const empty = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";
  const { chamber, worktree, options } = await withStandIn(
    `touch ignored; git fetch -q origin; ${large}; touch ${empty} ${"a".repeat(64)}`,
    `${SUBMODULE}; git commit -qm sub; echo ignored >> $(git rev-parse --git-path info/exclude)`,
  );
  expect(sh(chamber, "git status --short; git log --format=%s origin/main..", worktree.dir)).toBe("sub");
  expect(await closeWorktree(worktree, options)).toEqual(["kept the branch cryo/fix/7, with 1 commit"]);
  expect(sh(chamber, "find .git/lfs -type f")).toBe(`.git/lfs/objects/e3/b0/${empty}`);
});

test("a stand-in whose commits can't be brought is kept, also when its name is needed again", async () => {
  const damage = 'rm -f "$(git rev-parse --git-path objects)/$(git rev-parse HEAD:new | sed s,..,\\&/,)"';
  const { chamber, worktree, options } = await withStandIn(`echo a > new; git add new; ${COMMIT}; ${damage}`);
  expect(await closeWorktree(worktree, options)).toEqual([expect.stringContaining("kept the worktree")]);
  await openWorktree(worktree, "origin/main", options);
  expect(sh(chamber, "git log -1 --format=%s; cat new", `${worktree.dir}-kept-1`)).toBe("work\na");
  expect(await closeWorktree(worktreeOf(chamber.dir), options)).toEqual([]);
});

test("a worktree that was deleted by hand is made again, and the commits of its branch are kept", async () => {
  const { chamber, worktree, options } = await opened();
  sh(chamber, `${COMMIT}; rm -r "$PWD"`, worktree.dir);
  expect(await openWorktree(worktree, "origin/main", options)).toEqual([]);
  expect(await closeWorktree(worktreeOf(chamber.dir), options)).toEqual([]);
  expect(sh(chamber, "git branch --format='%(refname:short) %(subject)'")).toBe("cryo/fix/7 work\nmain first");
});

test.each([
  ["is in use", "true"],
  ["has commits", `${COMMIT}; git checkout -q --detach`],
  ["is left only on origin", `${COMMIT}; git push -q origin HEAD; git checkout -q --detach; git branch -qD cryo/fix/7`],
])("another chamber's branch of the same name that %s is left alone", async (_, script) => {
  const { chamber, worktree, options } = await opened();
  sh(chamber, script, worktree.dir);
  const branches = () => sh(chamber, "git branch --all --format='%(refname) %(objectname) %(worktreepath)'");
  const before = branches();
  chamber.write("second/.cryo/.gitignore", "*");
  const second = () => worktreeOf(chamber.path("second"));
  await openWorktree(second(), "origin/main", { ...options, cwd: chamber.path("second") });
  expect([second().branch, sh(chamber, "git branch --show-current", second().dir)]).toEqual([
    "cryo/fix/7-2",
    "cryo/fix/7-2",
  ]);
  await closeWorktree(second(), options);
  expect(branches()).toBe(before);
});

test("a loop's name from an edited state can't name another folder", () => {
  expect(worktreeIn(chamberPaths("/chamber"), "../../src-1")).toBeNull();
});

const RENAME = `cd ../origin.git; git branch -m main trunk; cd ../other; ${COMMIT}; git push -q origin HEAD:trunk`;

test.each([
  ["renames its branch", RENAME, "origin/trunk"],
  ["keeps the old branch too", `${RENAME}; git push -q origin HEAD~:refs/heads/main`, "origin/trunk"],
  ["has a HEAD that names no branch", "git -C ../origin.git symbolic-ref HEAD refs/heads/none", "origin/main"],
])("the base is current when the remote %s", async (_, script, base) => {
  const { chamber, options } = await opened();
  sh(chamber, `git remote set-head origin main; ${script}`);
  await fetchBase(options);
  expect(await defaultBranch(options)).toBe(base);
  expect(sh(chamber, `git rev-parse ${base}`)).toBe(sh(chamber, "git -C ../other rev-parse HEAD"));
});

test("an empty origin is no failure, unless the base came from it", async () => {
  const { chamber, options } = await opened();
  sh(chamber, "git -C ../origin.git update-ref -d refs/heads/main");
  await expect(fetchBase(options)).rejects.toThrow("no default branch any more");
  sh(chamber, "git update-ref -d refs/remotes/origin/main");
  await fetchBase(options);
  expect(await defaultBranch(options)).toBe("main");
});

test("a subscription to origin/HEAD follows a rename, and one to the old name is told of it", async () => {
  const { chamber, options } = await opened();
  sh(chamber, `git remote set-head origin main; ${RENAME}`);
  await fetchSubscribed("origin/HEAD", options);
  expect(sh(chamber, "git log -1 --format=%s origin/HEAD")).toBe("work");
  await expect(fetchSubscribed("origin/main", options)).rejects.toThrow(/no branch main.*origin\/HEAD/);
});

/** main has the submodule lib, at a commit that is on no branch, and lib has the submodule inner. */
async function withSubmodules() {
  const found = await opened();
  await closeWorktree(found.worktree, found.options);
  sh(
    found.chamber,
    `git config --global protocol.file.allow always; git clone -q ../origin.git ../inner; git clone -q ../origin.git ../lib
    (cd ../lib; git checkout -q --detach; git submodule -q add "$TEST_ROOT/inner" inner; git commit -qm inner
     git update-ref refs/pull/1/head HEAD)
    git submodule -q add "$TEST_ROOT/lib" lib; git commit -qm lib; git push -q origin main
    git -C ../lib checkout -q main`,
  );
  return found;
}

test("submodules are filled to any depth, run no program of the agent's, and go with the worktree", async () => {
  const { chamber, worktree, options } = await withSubmodules();
  sh(chamber, `git config submodule.lib.update '!touch "$TEST_ROOT/ran"; true'`);
  await openWorktree(worktree, "main", options);
  expect(chamber.read(`${worktree.dir}/lib/inner/README`)).toBe("one\n");
  expect(await closeWorktree(worktree, options)).toEqual([]);
  expect([worktree.dir, "../ran", ".git/worktrees/fix-7"].filter((path) => chamber.exists(path))).toEqual([]);
  expect(sh(chamber, "git -C lib status --porcelain")).toBe("");
});

test("a submodule that can't be fetched leaves no worktree, and can be left out", async () => {
  const { chamber, worktree, options } = await withSubmodules();
  sh(chamber, "rm -rf ../lib");
  await expect(openWorktree(worktree, "main", options)).rejects.toBeInstanceOf(NotFetched);
  expect(existsSync(worktree.dir)).toBe(false);
  sh(chamber, "git config submodule.lib.update none");
  await openWorktree(worktree, "main", options);
  expect(existsSync(`${worktree.dir}/README`)).toBe(true);
});

test("a worktree that is moved aside keeps the commits in its submodule", async () => {
  const { chamber, worktree, options } = await withSubmodules();
  await openWorktree(worktree, "main", options);
  sh(chamber, `cd lib; ${COMMIT}; touch draft`, worktree.dir);
  await openWorktree(worktree, "main", options);
  const look = "cd lib; git log -1 --format=%s; git status --porcelain";
  expect(sh(chamber, look, `${worktree.dir}-kept-1`)).toBe("work\n?? draft");
  expect(sh(chamber, look, worktree.dir)).toBe("inner");
});

test("kept worktrees include those moved aside, and nothing behind a link", () => {
  const chamber = makeChamber({ bare: true });
  const kept = () => keptWorktrees(chamberPaths(chamber.dir), { runs: [] }).map(({ branch }) => branch);
  sh(chamber, "mkdir -p .cryo/worktrees; cd .cryo/worktrees; mkdir a-1-2 b-3-kept-1 notes; ln -s notes c-4");
  expect(kept()).toEqual(["cryo/a-1/2", "cryo/b/3-kept-1"]);
  sh(chamber, "mv .cryo/worktrees elsewhere; ln -s ../elsewhere .cryo/worktrees");
  expect(kept()).toEqual([]);
});
