import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import * as fs from "node:fs";
import { statSync } from "node:fs";
import { expect, test } from "vitest";
import { toolCall } from "../../src/agents/reading/items.ts";
import { Calls } from "../../src/checkpoints/calls.ts";
import { sessionChanges, sessionDifference } from "../../src/checkpoints/changes.ts";
import { checkpointsSize, freeableSize } from "../../src/checkpoints/prune.ts";
import { readRecord, writeRecord } from "../../src/checkpoints/records.ts";
import { findStore } from "../../src/checkpoints/store.ts";
import { previewUndo, undo } from "../../src/checkpoints/undo.ts";
import { contents, GIT, makeFolder, session } from "./support.ts";

const MB = 1024 * 1024;
const undoOf = ({ paths }, choice = {}) => undo(paths, { number: 1, redo: false, ...choice });
const reasons = (changes) => Object.fromEntries(changes.map(({ path, held }) => [path, held ?? "its"]));
const shell = (command) => ["Bash", { command }];

test.each([
  [["Write", { file_path: "/c/a.txt", content: "see plan.md" }], ["a.txt"]],
  [["Read", { file_path: "/c/plan.md" }], []],
  [
    ["edit", "/c/a.txt /c/my notes.md"],
    ["a.txt", "my notes.md"],
  ],
  [["apply_patch", { patchText: "*** Begin Patch\n*** Update File: sub/a.txt\n+plan.md\n" }], ["sub/a.txt"]],
  [shell("cat plan.md | grep x > a.txt 2>&1; sed -n 1p plan.md; git add plan.md"), ["a.txt"]],
  [shell("cryo-agent reply - <<'EOF'\nrm plan.md\nEOF\ntouch a.txt"), ["a.txt"]],
  [shell("python3 - <<EOF\nopen('a.txt', 'w')\nEOF"), ["a.txt"]],
  [shell("cd sub && sed -i s/a/b/ a.txt"), ["sub/a.txt"]],
  [shell("LC_ALL=C rm 'my notes.md' *.txt"), ["a.txt", "my notes.md"]],
  [shell("cp a.txt sub/; prettier --write ."), ["sub/a.txt"]],
  [shell("gzip a.txt; sh plan.md"), ["a.txt", "a.txt.gz"]],
  [["run_shell_command", { command: "echo 1 >>a.txt", dir_path: "sub" }], ["sub/a.txt"]],
  [shell('cryo-agent remember "plan.md is old"'), ["memory.md"]],
])("the call %j may have written %j", ([name, input], written) => {
  const calls = new Calls("/c", [toolCall(name, input)], "memory.md");
  const files = ["a.txt", "a.txt.gz", "memory.md", "my notes.md", "plan.md", "sub/a.txt"];
  expect(files.filter((path) => calls.names(path))).toEqual(written);
});

test("what the calls don't account for is left until it is picked, and each undo is taken back by itself", async () => {
  const folder = makeFolder({ "shared.md": "one\n" });
  const before = contents(folder.dir);
  const result = await folder.session(1, () => {
    folder.sh(
      "echo bad > out; mkdir book; echo mine > book/one; echo Never >> plan.md; printf 'two\\nmine\\n' >> shared.md",
    );
    return [
      ["Write", { file_path: "out", content: "bad" }],
      ["Edit", { file_path: "shared.md", new_string: "two" }],
      shell("cat plan.md"),
    ];
  });
  const after = contents(folder.dir);
  expect(reasons(result.settings)).toEqual({ "plan.md": "yours" });
  expect(reasons(await sessionChanges(folder.paths, 1))).toEqual({
    "book/one": "yours",
    out: "its",
    "plan.md": "yours",
    "shared.md": "yours",
  });
  await undoOf(folder);
  expect(contents(folder.dir)).toEqual({ ...after, out: undefined });
  expect((await undoOf(folder, { paths: ["book/"] })).changes).toEqual([]);
  await expect(undoOf(folder, { paths: ["bok"] })).rejects.toThrow("no change to bok");
  expect((await undoOf(folder, { paths: ["./book/one"] })).changes).toEqual([{ path: "book/one", change: "removed" }]);
  await undoOf(folder, { all: true });
  expect(contents(folder.dir)).toEqual(before);
  await expect(undoOf(folder)).rejects.toThrow("has been undone");
  const redone = [];
  for (const paths of [["plan.md"], null, null, null])
    redone.push((await undoOf(folder, { redo: true, paths })).changes.map(({ path }) => path));
  expect(redone).toEqual([["plan.md"], ["shared.md"], ["book/one"], ["out"]]);
  expect(contents(folder.dir)).toEqual(after);
});

test("a session that was recorded without the reasons is judged by its transcript", async () => {
  const folder = makeFolder();
  await folder.session(1, () => folder.sh("echo 1 > its; echo 2 > mine; echo") && [shell("echo 1 > its")]);
  const store = await findStore(folder.paths);
  const { held, unstored, endHead, ...older } = await readRecord(store, 1);
  await writeRecord(store, 1, older);
  await undoOf(folder);
  expect([folder.exists("its"), folder.exists("mine")]).toEqual([false, true]);
});

test("an only copy is kept also for a session that was recorded without the reasons", async () => {
  const folder = makeFolder({ ".gitignore": "/data/\n", "data/results": "r" });
  await folder.session(1, "mv data sets");
  const store = await findStore(folder.paths);
  await writeRecord(store, 1, { ...(await readRecord(store, 1)), held: undefined });
  expect(reasons((await undoOf(folder)).held)).toEqual({ "sets/results": "only_copy" });
});

test.each(["--rebase", "--no-rebase"])(
  "what a pull %s brought is left, and what the session committed is not",
  async (how) => {
    const folder = makeFolder({ auth: "off", code: "good" });
    folder.sh(`git init -qb main; git add -A; ${GIT} commit -qm x; git clone -q . ../theirs
    cd ../theirs; echo on > auth; ${GIT} commit -qam fix`);
    await folder.session(
      1,
      `echo bad > code; ${GIT} commit -qam bad; ${GIT} pull -q ${how} ../theirs main; echo 1 > new`,
    );
    expect(reasons((await undoOf(folder)).held)).toEqual({ auth: "git" });
    expect(["auth", "code", "new"].map((name) => folder.read(name))).toEqual(["on\n", "good", ""]);
  },
);

test("a chamber inside this one keeps its mail and its work", async () => {
  const folder = makeFolder({ "news/cryo.toml": "", "news/messages/inbox/old.md": "old", "example/cryo.toml": "" });
  await folder.session(
    1,
    "for f in out news/digest news/timer.json news/messages/inbox/new.md example/x; do echo 1 > $f; done",
  );
  expect(reasons(await sessionChanges(folder.paths, 1))).toEqual({
    "example/x": "its",
    "news/digest": "chamber",
    out: "its",
  });
  await undoOf(folder, { all: true });
  expect(["news/messages/inbox/new.md", "news/timer.json", "out"].map((name) => folder.exists(name))).toEqual([
    true,
    true,
    false,
  ]);
});

test.each([
  ["mv data sets", "sets/results"],
  ["cp data/results copy; rm data/results", "copy"],
  ["wc -c big > big.gz; rm big", "big.gz"],
  ["wc -c big > big.gz; : > big", "big.gz"],
  ["mv ../download here", "here"],
  ["mv data/results old", "old"],
])("after `%s`, %s may be the only copy, and stays", async (work, copy) => {
  const folder = makeFolder({
    ".gitignore": "/data/\n",
    "data/results": "r",
    old: "o",
    text: "good",
    "../download": "d",
  });
  folder.write("big", Buffer.alloc(11 * MB));
  await folder.session(1, `${work}; echo bad > text`);
  expect(reasons((await undoOf(folder)).held)).toEqual({ [copy]: "only_copy" });
  expect([folder.exists(copy), folder.read("text")]).toEqual([true, "good"]);
});

test("a renamed file keeps its new name while it can't have its old one", async () => {
  const folder = makeFolder({ a: "data\n" });
  await folder.session(1, "mv a b; echo more >> b");
  folder.write("a", "another");
  expect(await undoOf(folder, { skipConflicts: true })).toMatchObject({ changes: [], conflicts: ["a"] });
  expect(folder.read("b")).toBe("data\nmore\n");
});

test("what can't be restored is named, and a cache is no loss", async () => {
  const folder = makeFolder({
    ".gitignore": "node_modules\nkept\n",
    "node_modules/x/y": "1",
    kept: "1",
    "project/main.c": "c",
  });
  folder.write("big", Buffer.alloc(11 * MB));
  folder.sh("git init -q project");
  await folder.session(1, "rm -r node_modules; echo 1 > new");
  expect(await undoOf(folder)).toMatchObject({ held: [], unrestorable: [] });
  await folder.session(2, "rm -rf project; echo oops > big; echo 1 >> plan.md");
  expect((await undoOf(folder, { number: 2 })).unrestorable).toEqual([
    { path: "big", change: "changed" },
    { path: "project", change: "removed" },
  ]);
});

test("the log of a database that is left out is never restored", async () => {
  const folder = makeFolder({ "app.db-wal": "\0old" });
  folder.write("app.db", Buffer.alloc(11 * MB));
  await folder.session(1, "echo new > app.db-wal; echo 1 > notes");
  expect((await undoOf(folder, { all: true })).unrestorable).toEqual([{ path: "app.db-wal", change: "changed" }]);
  expect([folder.read("app.db-wal"), folder.exists("notes")]).toEqual(["new\n", false]);
});

test("a database and its side files go together, or not at all", async () => {
  const folder = makeFolder({ "open.db": "\0a", "open.db-wal": "\0b", "closed.db": "\0c" });
  await folder.session(1, "for f in open.db open.db-wal closed.db; do echo 1 >> $f; done");
  folder.write("closed.db-wal", "\0later");
  const plan = await previewUndo(folder.paths, { number: 1, redo: false, skipConflicts: true });
  expect([plan.changes, plan.conflicts, reasons(plan.held)]).toEqual([
    [],
    ["closed.db"],
    { "open.db": "database", "open.db-wal": "database" },
  ]);
  await undoOf(folder, { paths: ["open.db"] });
  expect([folder.read("open.db"), folder.read("open.db-wal")]).toEqual(["\0a", "\0b"]);
  folder.write("open.db-wal", "\0later");
  expect((await undoOf(folder, { redo: true, skipConflicts: true })).conflicts).toEqual(["open.db", "open.db-wal"]);
  expect(folder.read("open.db")).toBe("\0a");
});

test("an undo on another branch is refused, and names the session's", async () => {
  const folder = makeFolder({ conf: "1" });
  folder.sh(`git init -qb main; git add -A; ${GIT} commit -qm x; git switch -qc feature`);
  await folder.session(1, "echo 9 > conf");
  folder.sh(`${GIT} commit -qam y; git switch -q main`);
  await expect(undoOf(folder)).rejects.toThrow("the branch feature");
  expect((await sessionDifference(folder.paths, 1, "stat")).reason).toContain("the branch feature");
  folder.sh("git merge -q feature; git branch -qd feature");
  await undoOf(folder);
  expect(folder.read("conf")).toBe("1");
});

test("a conflict names the later session, and can be skipped and undone afterwards", async () => {
  const folder = makeFolder({ app: "good", log: "1\n" });
  await folder.session(1, "echo bad > app; echo 2 >> log");
  await folder.session(2, "echo 3 >> log");
  await folder.session(3, "echo 1 > other");
  await expect(undoOf(folder)).rejects.toThrow("in: log. Undo session 2 first");
  await undoOf(folder, { skipConflicts: true });
  expect([folder.read("app"), folder.read("log")]).toEqual(["good", "1\n2\n3\n"]);
  await undoOf(folder, { number: 2 });
  await undoOf(folder);
  expect(folder.read("log")).toBe("1\n");
});

test("a request that is repeated after its answer was lost does nothing more", async () => {
  const folder = makeFolder();
  await folder.session(1, "echo 1 > a; echo 2 > b");
  for (const path of ["a", "b"]) await undoOf(folder, { paths: [path] });
  const { plan } = await previewUndo(folder.paths, { number: 1, redo: true });
  await undoOf(folder, { redo: true, plan });
  await expect(undoOf(folder, { redo: true, plan })).rejects.toThrow("out of date");
  expect([folder.exists("a"), folder.exists("b")]).toEqual([false, true]);
});

test.each([
  ["the usual global file", "mkdir -p ~/.config/git; echo .env > ~/.config/git/ignore"],
  ["core.excludesFile", "git init -q; printf '.env\\r\\n' > ~/mine; git config --global core.excludesFile '~/mine'"],
  ["a file that also ignores the chamber", "cd ..; git init -q; printf 'chamber/\\n.env\\n' > .gitignore"],
  [
    "info/exclude of a linked worktree",
    `git init -q ../main; cd ../main; ${GIT} commit -q --allow-empty -m x; git worktree add -q ../linked
    mv ../linked/.git ../chamber/; echo .env >> .git/info/exclude`,
  ],
])("a secret that is hidden by %s is not stored", async (_, setUp) => {
  const folder = makeFolder({ ".env": "KEY=dummy\n" });
  folder.sh(setUp);
  expect((await folder.session(1, "echo PORT=1 >> .env; echo 1 > a")).paths).toEqual(["a"]);
});

test("files of keys are not stored, whatever git ignores, and the store is the user's alone", async () => {
  const folder = makeFolder({ "keys.env": "KEY=dummy\n", linked: "KEY=dummy\n", ".gitignore": "!*.env\n" });
  await folder.session(1, "true");
  folder.sh(`printf '[[providers]]\\nname = "a"\\nenv_file = "keys.env"\\n' > cryo.toml; ln -s ../linked .cryo/env`);
  expect((await folder.session(2, "echo B_KEY=new | tee -a keys.env linked; echo 1 > a")).paths).toEqual(["a"]);
  const { gitDir } = await findStore(folder.paths);
  expect(statSync(gitDir).mode & 0o777).toBe(0o700);
  expect(execFileSync("git", ["--git-dir", gitDir, "ls-files"], { encoding: "utf8" })).not.toMatch(/keys|linked/);
});

test("work is seen in a nested repository, an ignored folder and another folder of the agent's", async () => {
  const folder = makeFolder({ ".gitignore": "out/\n", "out/a": "1", "../notes/a": "1" });
  folder.sh("git init -q project");
  let number = 0;
  const work = async (script, calls) =>
    (await session(folder.paths, ++number, () => [folder.sh(script), calls][1], { folders: [folder.path("../notes")] }))
      .unstored;
  expect(await work("git -C project status; mkdir out/__pycache__; touch out/__pycache__/x")).toBeUndefined();
  expect(await work(`${GIT} -C project commit -q --allow-empty -m x`)).toBe("changed");
  expect(await work("echo 2 > out/b")).toBe("changed");
  expect(await work("echo 22 > ../notes/a")).toBe("changed");
  expect(await work("true", [["Write", { file_path: "/elsewhere/a", content: "1" }]])).toBe("unknown");
});

test("only what pruning can free counts against the limit of size", async () => {
  const folder = makeFolder();
  await folder.session(1, () => folder.write("photo", randomBytes(2 * MB)));
  await folder.session(2, () => folder.write("draft", randomBytes(MB)));
  await folder.session(3, () => fs.rmSync(folder.path("draft")));
  await folder.session(4, "echo 1 > a");
  expect(Math.floor((await checkpointsSize(folder.paths)) / MB)).toBe(3);
  expect(Math.floor((await freeableSize(folder.paths, 0)) / MB)).toBe(1);
});
