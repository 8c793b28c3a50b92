import { spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import * as fs from "node:fs";
import { expect, test, vi } from "vitest";
import { chamberPaths } from "../../src/chamber/paths.ts";
import { sessionChanges, sessionDifference } from "../../src/checkpoints/changes.ts";
import { checkpointsSize, pruneCheckpoints } from "../../src/checkpoints/prune.ts";
import { checkpointAfter, checkpointBefore } from "../../src/checkpoints/session.ts";
import { findStore } from "../../src/checkpoints/store.ts";
import { undo } from "../../src/checkpoints/undo.ts";
import { contents, GIT, makeFolder, session } from "./support.ts";

const MB = 1024 * 1024;
const undoOf = (paths, number) => undo(paths, { number, redo: false });

test("leaves out what is ignored, nested, large or cryo's own, and always has the plan, settings and memory", async () => {
  const folder = makeFolder({ ".gitignore": "build/\n*.md\ncryo.toml\nloops/\n!.cryo\n!messages/*\n" });
  const result = await folder.session(1, () => {
    folder.write("large.bin", Buffer.alloc(10 * MB + 1));
    folder.sh(`mkdir build loops; git init -q nested
      for f in build/x nested/x other.md plan.md memory.md cryo.toml loops/a.toml code.c timer.json cryo.log .cryo/x messages/inbox/m; do echo new >> $f; done`);
  });
  expect(result.paths).toEqual(["code.c", "cryo.toml", "loops/a.toml", "memory.md", "plan.md"]);
  expect(result.settingsDiff.match(/^\+\+\+ .*/gm)).toEqual(["+++ b/cryo.toml", "+++ b/loops/a.toml", "+++ b/plan.md"]);
  expect((await sessionDifference(folder.paths, 1, "patch")).leftOut).toEqual([
    "large.bin (over 10 MB)",
    "nested (a nested repository)",
    "build (ignored by git)",
    "other.md (ignored by git)",
  ]);
});

test("a file that was left out before the session is not taken for one that it added", async () => {
  const folder = makeFolder({
    ".gitignore": ".env\ndata/\n",
    ".env": "KEY",
    "data/set": "1",
    "lib/x": "x",
    grows: "g",
  });
  folder.write("shrinks", Buffer.alloc(11 * MB));
  folder.sh("git init -q lib");
  const result = await folder.session(1, () => {
    folder.sh("rm -rf .gitignore lib/.git; echo small > shrinks");
    folder.write("grows", Buffer.alloc(11 * MB));
  });
  expect(result.paths).toEqual([".gitignore"]);
  expect((await sessionDifference(folder.paths, 1, "patch")).diff).not.toContain("KEY");
  await undoOf(folder.paths, 1);
  expect([".env", "data/set", "lib/x", "shrinks"].map((name) => folder.read(name))).toEqual([
    "KEY",
    "1",
    "x",
    "small\n",
  ]);
});

test("a file that a session both ignores and changes can be undone, and is left out from then on", async () => {
  const folder = makeFolder({ notes: "mine" });
  await folder.session(1, "echo notes > .gitignore; echo its > notes");
  expect((await folder.session(2, "echo again > notes")).paths).toEqual([]);
  folder.write("notes", "its\n");
  await undoOf(folder.paths, 1);
  expect(folder.read("notes")).toBe("mine");
});

test("a chamber inside a repository obeys its ignore rules, and has the files that it tracks all the same", async () => {
  const folder = makeFolder({ "forced.log": "1" });
  folder.sh(`cd ..; git init -q; printf '*.log\\n/cham*/out/\\n/top\\n' > .gitignore; echo mine >> .git/info/exclude
    git add -f chamber/forced.log`);
  const { paths } = await folder.session(
    1,
    "mkdir out; for f in a.log forced.log out/x top mine; do echo 2 > $f; done",
  );
  expect(paths).toEqual(["forced.log", "top"]);
});

test("the user's repository, settings, hooks and variables are neither used nor touched", async () => {
  const folder = makeFolder({ "a.txt": "one\r\n", ".gitattributes": "* text filter=spy diff=spy\n" });
  folder.sh(
    `git init -q; git add a.txt 2>&1; ${GIT} commit -qm one; echo x >> a.txt; ${GIT} stash -q 2>&1; git add plan.md`,
  );
  folder.addProgram("spy", `touch ${folder.root}/ran; cat`);
  const spy = `${folder.bin}/spy`;
  const settings = `[core]\nautocrlf=true\nfileMode=false\nfsmonitor=${spy}\n[filter "spy"]\nclean=spy\nsmudge=spy\n[diff]\nexternal=spy\nnoprefix=true\n[diff "spy"]\ntextconv=spy\n`;
  for (const file of [`${folder.home}/.gitconfig`, folder.path(".git/config")]) fs.appendFileSync(file, settings);
  folder.write(`${folder.home}/.config/git/ignore`, "*.txt\n");
  for (const hook of ["post-index-change", "reference-transaction"])
    fs.symlinkSync(spy, folder.path(`.git/hooks/${hook}`));
  vi.stubEnv("GIT_INDEX_FILE", folder.path(".git/index"));
  vi.stubEnv("GIT_OBJECT_DIRECTORY", folder.path(".git/objects"));
  vi.stubEnv("GIT_TRACE", `${folder.root}/ran`);
  const before = contents(folder.dir);

  expect((await folder.session(1, "printf 'two\\n' > a.txt; chmod 700 a.txt")).movedHead).toBe(false);
  expect((await sessionDifference(folder.paths, 1, "patch")).diff).toContain("+++ b/a.txt");
  await undoOf(folder.paths, 1);
  await pruneCheckpoints(folder.paths, 2);
  expect(contents(folder.dir)).toEqual(before);
  expect(folder.exists("../ran")).toBe(false);
});

test("permissions alone are a change, also long after the file was written", async () => {
  const folder = makeFolder({ key: "secret" });
  vi.spyOn(Date, "now").mockReturnValue(Date.now() + 60_000);
  await folder.session(1, "true");
  vi.restoreAllMocks();
  const second = Math.floor(fs.statSync(folder.path("key")).ctimeMs / 1000);
  await vi.waitUntil(() => Date.now() > second * 1000 + 1020, 2000);
  await folder.session(2, "chmod 600 key");
  expect((await sessionDifference(folder.paths, 2, "patch")).diff).toContain("old mode 100644\nnew mode 100600");
});

test("a long diff is cut, and says so", async () => {
  const folder = makeFolder();
  await folder.session(1, "seq 300000 > long");
  const { diff } = await sessionDifference(folder.paths, 1, "patch");
  expect(diff.length).toBeLessThan(0.51 * MB);
  expect(diff).toMatch(/\n\+\d+\n\[The diff is cut here/);
  expect((await sessionDifference(folder.paths, 1, "stat")).diff).toMatch(/long \| 300000 \+/);
});

test("no git, too many bytes and too little time are each given as the reason", async () => {
  const folder = makeFolder();
  vi.stubEnv("PATH", folder.home);
  expect(await folder.session(1, "true")).toEqual({ problem: "git was not found on PATH" });
  vi.stubEnv("PATH", folder.bin);

  for (let file = 0; file < 110; file += 1) {
    folder.write(`huge/${file}`, "");
    fs.truncateSync(folder.path(`huge/${file}`), 10 * MB);
  }
  expect((await folder.session(2, "rm -r huge")).problem).toContain("over 1 GB");
  expect((await sessionDifference(folder.paths, 2, "patch")).reason).toContain("over 1 GB");
  expect((await folder.session(3, "echo 1 > a")).paths).toEqual(["a"]);

  folder.addProgram("git", "exec sleep 60");
  const slow = await checkpointBefore(folder.paths, { number: 4, mark: "r" }, { alwaysIn: [], limitMs: 100 });
  expect(slow.problem).toContain("over 0.1 s");
});

test("a stale lock costs no checkpoint, and a damaged index only one", async () => {
  const folder = makeFolder();
  await folder.session(1, "true");
  const { gitDir } = await findStore(folder.paths);
  folder.write(`${gitDir}/index.lock`, "");
  expect((await folder.session(2, "echo 1 > a")).paths).toEqual(["a"]);
  folder.write(`${gitDir}/index`, "damaged");
  expect(await folder.session(3, "true")).toHaveProperty("problem");
  expect((await folder.session(4, "echo 2 > a")).paths).toEqual(["a"]);
});

test("pruning frees the disk, and what is kept can still be undone and redone", async () => {
  const folder = makeFolder({ text: "1\n2\n3\n4\n5\n" });
  for (const number of [1, 2, 3]) await folder.session(number, () => folder.write("data", randomBytes(MB)));
  await folder.session(4, "sed -i.old s/1/one/ text");
  folder.sh("echo later >> text");
  await undoOf(folder.paths, 4);
  const full = await checkpointsSize(folder.paths);
  await pruneCheckpoints(folder.paths, 3);
  expect(full - (await checkpointsSize(folder.paths))).toBeGreaterThan(MB);
  expect(await sessionChanges(folder.paths, 2)).toBeNull();
  await undo(folder.paths, { number: null, redo: true });
  expect(folder.read("text")).toBe("one\n2\n3\n4\n5\nlater\n");
  expect((await undoOf(folder.paths, 3)).changes).toEqual([{ path: "data", change: "changed" }]);
  await pruneCheckpoints(folder.paths, 5);
  expect(await checkpointsSize(folder.paths)).toBe(0);
  expect((await folder.session(5, "echo 1 > a")).paths).toEqual(["a"]);
});

/** The git on the PATH may be newer than the system's, which the chambers get. */
const NEWEST_GIT = `${spawnSync("/bin/sh", ["-c", "command -v git"]).stdout}`.trim();
const HAS_REFTABLE = `${spawnSync(NEWEST_GIT, ["init", "-h"]).stdout}`.includes("ref-format");

test.runIf(HAS_REFTABLE)("a store in git's reftable format is pruned again and again", async () => {
  const folder = makeFolder();
  folder.addProgram("git", `GIT_DEFAULT_REF_FORMAT=reftable exec "${NEWEST_GIT}" "$@"`);
  for (const number of [1, 2]) await folder.session(number, `echo ${number} > a`);
  await folder.session(3, "for n in $(seq 2100); do echo $n > file$n; done");
  expect(fs.existsSync(`${(await findStore(folder.paths)).gitDir}/reftable`)).toBe(true);
  await undoOf(folder.paths, 3);
  for (const keepFrom of [2, 3]) await pruneCheckpoints(folder.paths, keepFrom);
  await undo(folder.paths, { number: 3, redo: true });
  expect(folder.read("file2100")).toBe("2100\n");
});

test("checkpoints follow a moved chamber, and pass to neither a copy nor a new chamber at its path", async () => {
  const folder = makeFolder({ a: "old" });
  await folder.session(1, "echo new > a");
  const [copy, moved] = ["copy", "moved"].map((name) => chamberPaths(`${folder.root}/${name}`));
  fs.cpSync(folder.dir, copy.dir, { recursive: true });
  expect(await sessionChanges(copy, 1)).toBeNull();
  await session(copy, 2, () => undefined);

  fs.renameSync(folder.dir, moved.dir);
  folder.write("a", "another chamber's");
  expect(await sessionChanges(folder.paths, 1)).toBeNull();
  expect((await folder.session(1, "echo 1 > b")).paths).toEqual(["b"]);
  await undoOf(moved, 1);
  expect([folder.read("../moved/a"), folder.read("a")]).toEqual(["old", "another chamber's"]);
});

test("a session that deletes everything, .cryo/ included, can be undone", async () => {
  const folder = makeFolder({ "private/key": "k" });
  folder.sh("chmod 700 private; chmod 600 private/key");
  const before = contents(folder.dir);
  await folder.session(1, "rm -rf .cryo ./*");
  await undoOf(folder.paths, 1);
  expect(contents(folder.dir)).toEqual(before);
  expect(fs.statSync(folder.path("private")).mode & 0o777).toBe(0o700);
});

test("the end of a session is recorded once, even if a later daemon asks again", async () => {
  const folder = makeFolder();
  await folder.session(1, "echo 1 > its");
  folder.write("mine", "1");
  expect((await checkpointAfter(folder.paths, { number: 1, mark: "run1" }, { isLate: true })).paths).toEqual(["its"]);
});

test("a state home inside the chamber is not recorded", async () => {
  const folder = makeFolder({ ".gitignore": "!cryo\n" });
  vi.stubEnv("XDG_STATE_HOME", folder.path("state"));
  expect((await folder.session(1, "echo 1 > a")).paths).toEqual(["a"]);
});
