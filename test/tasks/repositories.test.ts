import * as fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { makeBacklog, WRITES_OWN_FILE } from "../support/tasks.ts";
import { until } from "../support/until.ts";

const TARGET = "cryo/chamber";

/** The steps of a user. A retry stands in for the minute until cryo's next try. */
function stepsFor(chamber) {
  const add = async (id) => chamber.write(`tasks/${id}.md`, `Add ${id}\n`);
  const retry = (id) => chamber.request("task.retry", { task: id });
  const told = (text) => chamber.outbox().filter((message) => message.includes(text));
  const untilTold = (text) => until(`the user is told "${text}"`, () => told(text).length > 0);
  const untilDone = (id) => chamber.untilTasks({ [id]: "done" });
  return {
    add,
    retry,
    told,
    untilTold,
    untilDone,
    land: (id) => add(id).then(() => untilDone(id)),
    files: (ref = TARGET) => chamber.git("ls-tree", "--name-only", ref).split("\n"),
    setRepo: (repo) => chamber.write("cryo.toml", chamber.read("cryo.toml").replace(/^repo = .*/m, `repo = "${repo}"`)),
  };
}

test("the target survives what a user does: a checkout, a squash with edits, a deletion, gc and a conflicting base", async () => {
  const chamber = makeBacklog({
    agent: `[ "$CRYO_TASK" != slow ] || { touch "$CRYO_DIR/began"; until [ -f "$CRYO_DIR/go" ]; do sleep 0.1; done; }\n${WRITES_OWN_FILE}`,
  });
  const { git } = chamber;
  const { add, land, retry, told, untilTold, untilDone, files } = stepsFor(chamber);
  git("branch", "--move", "trunk");
  await chamber.start();
  await land("a");

  git("switch", "--quiet", "--create", "feature");
  chamber.commit({ "unfinished.txt": "" });
  git("switch", "--quiet", TARGET);
  await add("b");
  await untilTold("is checked out in");
  expect(chamber.landed()).toEqual(["a"]);
  git("switch", "--quiet", "feature");
  await retry("b");
  await untilDone("b");
  expect(files()).toEqual(["a.txt", "b.txt", "shared.txt"]);

  const squash = () => [git("merge", "--quiet", "--squash", TARGET), git("commit", "--quiet", "--message", "Squashed")];
  git("switch", "--quiet", "trunk");
  squash();
  git("rm", "--quiet", "a.txt");
  git("commit", "--quiet", "--message", "Not wanted after all");
  await land("c");
  expect(files()).toEqual(["b.txt", "c.txt", "shared.txt"]);
  squash();
  chamber.commit({ "c.txt": "edited\n" });
  await land("d");
  expect(git("diff", "--name-only", "trunk", TARGET)).toBe("d.txt");

  chamber.commit({ "d.txt": "the user's own\n" });
  await land("e");
  await land("f");
  expect(told("can't be merged into")).toHaveLength(1);

  await add("slow");
  await chamber.untilFile("began");
  git("branch", "--delete", "--force", TARGET);
  git("branch", "--move", "trunk", "main");
  git("reflog", "expire", "--expire=now", "--all");
  git("gc", "--quiet", "--prune=now");
  chamber.write("go", "");
  await untilDone("slow");
  expect(git("diff", "--name-only", "main", TARGET)).toBe("slow.txt");
  git("fsck", "--strict");
  expect(git("status", "--porcelain")).toBe("");
});

test("a shallow clone with spaces in its path, hooks, signing and no name pushes to a renamed default branch", async () => {
  const chamber = makeBacklog({ tasks: 'land = "push"' });
  const { add, retry, untilTold, untilDone, land, setRepo } = stepsFor(chamber);
  const [origin, clone] = [join(chamber.root, "origin.git"), join(chamber.root, "my clone é")];
  const [inOrigin, inClone] = [origin, clone].map(
    (dir) =>
      (...args) =>
        chamber.git("-C", dir, ...args),
  );
  chamber.commit({ "shared.txt": "second\n" });
  chamber.git("clone", "--quiet", "--bare", ".", origin);
  chamber.git("clone", "--quiet", "--depth=1", `file://${origin}`, clone);
  inOrigin("branch", "--move", "main", "stable");
  for (const hook of ["pre-commit", "commit-msg", "pre-push", "reference-transaction"])
    chamber.write(join(clone, ".git/hooks", hook), `#!/bin/sh\ntouch "${chamber.path("hooked")}"; exit 1\n`, 0o755);
  chamber.write(join(origin, "hooks/pre-receive"), "#!/bin/sh\necho Protected; exit 1\n", 0o755);
  inClone("config", "commit.gpgsign", "true");
  setRepo(clone);
  await chamber.start();

  await add("a");
  await untilTold("signing failed");
  chamber.addProgram(
    "gpg",
    String.raw`cat >/dev/null; printf '\n[GNUPG:] SIG_CREATED D\n' >&2; printf -- '-----BEGIN PGP SIGNATURE-----\n\nx\n-----END PGP SIGNATURE-----\n'`,
  );
  await retry("a");
  await until("the refusal", async () => /origin refused the push.*Protected/s.test((await chamber.rows()).a.note));
  fs.rmSync(join(origin, "hooks/pre-receive"));
  await retry("a");
  await untilDone("a");

  chamber.git("pull", "--quiet", origin, "stable");
  chamber.commit({ "theirs.txt": "" });
  chamber.git("push", "--quiet", origin, "main:stable");
  await land("b");
  expect(inOrigin("log", "--format=%s", "stable")).toBe("Add b\nBy the user\nAdd a\nBy the user\nFirst");
  expect(inOrigin("cat-file", "commit", "stable")).toMatch(/author cryo agent .*gpgsig /s);
  expect(chamber.exists("hooked")).toBe(false);
  expect(inClone("log", "--format=%s")).toBe("By the user");
});

test("submodules are filled and follow the base, a change in one needs the user, and LFS files stay as committed", async () => {
  const chamber = makeBacklog({
    agent: `case $CRYO_TASK in
slow) touch "$CRYO_DIR/began"; until [ -f "$CRYO_DIR/go" ]; do sleep 0.1; done ;;
inside) if [ -f inside.txt ]; then git -C "deps/my lib" checkout -q .; else echo mine > "deps/my lib/shared.txt"; fi ;;
esac
${WRITES_OWN_FILE}`,
    tasks: `validate = 'cat "deps/my lib/shared.txt" >> "$CRYO_DIR/checked"'`,
  });
  const { git } = chamber;
  const { add, untilDone, untilTold } = stepsFor(chamber);
  const inLibrary = (...args) =>
    git("-C", "deps/my lib", "-c", "user.name=U", "-c", "user.email=u@example.com", ...args);
  git("clone", "--quiet", ".", "../library");
  git("-c", "protocol.file.allow=always", "submodule", "--quiet", "add", join(chamber.root, "library"), "deps/my lib");
  chamber.commit({ ".gitattributes": "*.bin filter=lfs\n", "old.bin": "a pointer\n" });
  await chamber.start();
  chamber.write(join(chamber.home, ".gitconfig"), '[filter "lfs"]\nprocess = false\nrequired = true\n');
  await add("slow");
  await chamber.untilFile("began");
  fs.rmSync(join(chamber.home, ".gitconfig"));
  fs.writeFileSync(join(chamber.repo, "deps/my lib/shared.txt"), "newer\n");
  inLibrary("commit", "--quiet", "--all", "--message", "Newer");
  git("commit", "--quiet", "--all", "--message", "Update the library");
  chamber.write("go", "");
  await untilDone("slow");
  expect(chamber.read("checked")).toBe("start\nstart\nnewer\n");

  await add("inside");
  await untilTold("It changed the submodule deps/my lib");
  await chamber.request("task.send", { task: "inside", text: "Undo that part." });
  await untilDone("inside");
  expect(git("diff", "--name-only", "main", TARGET)).toBe("inside.txt\nslow.txt");
});

test("a repository that has gone, is only a folder in one, or has lost its remote holds the tasks, and says what to do", async () => {
  const chamber = makeBacklog({ tasks: 'land = "push"' });
  const { add, retry, untilDone, setRepo } = stepsFor(chamber);
  const untilNote = (text) => until(text, async () => (await chamber.rows()).a.note.includes(text));
  const [inner, aside] = [join(chamber.repo, "inner"), join(chamber.root, "aside")];
  chamber.git("config", "receive.denyCurrentBranch", "ignore");
  chamber.git("clone", "--quiet", ".", inner);
  setRepo(inner);
  await chamber.start();
  fs.renameSync(inner, aside);
  await add("a");
  await untilNote("There is no git repository at");
  fs.mkdirSync(inner);
  await retry("a");
  await untilNote(`only a folder in the repository ${chamber.repo}.`);
  chamber.git("-C", aside, "remote", "remove", "origin");
  fs.renameSync(aside, inner);
  await retry("a");
  await untilNote('With no remote, set land = "branch"');
  expect(chamber.history()).toEqual([]);
  chamber.git("-C", inner, "remote", "add", "origin", chamber.repo);
  await retry("a");
  await untilDone("a");
  expect(chamber.landed("main")).toEqual(["a"]);
});

test("a push that got through but failed lands nothing twice, whether the task is dropped, retried or written to", async () => {
  const chamber = makeBacklog({
    agent: 'echo "$CRYO_SESSION" >> "$CRYO_TASK.txt"',
    tasks: 'land = "push"',
  });
  const { add, retry, untilDone, untilTold } = stepsFor(chamber);
  const origin = join(chamber.root, "origin.git");
  chamber.git("clone", "--quiet", "--bare", ".", origin);
  chamber.git("remote", "add", "origin", origin);
  // The connection breaks once origin has the commit.
  chamber.git("config", "remote.origin.receivepack", 'f() { git receive-pack "$@"; exit 1; }; f');
  const push = async (id) => {
    await add(id);
    await until(`${id} is blocked`, async () => (await chamber.rows())[id]?.note?.includes("origin refused"));
  };
  await chamber.start();

  await push("a");
  await chamber.request("task.drop", { task: "a" });
  await untilDone("a");
  await untilTold("Task a had landed already");

  await push("b");
  await chamber.request("task.send", { task: "b", text: "One more line." });
  await untilTold("Task b landed first");

  await push("c");
  fs.renameSync(origin, `${origin}.away`);
  await chamber.request("task.drop", { task: "c" });
  await until("it is put away", () => chamber.timer().backlog.tasks.length === 0);
  await chamber.untilTasks({ c: "dropped" });
  fs.renameSync(`${origin}.away`, origin);
  await retry("c");
  await untilDone("c");
  expect(chamber.git("-C", origin, "log", "--format=%s")).toBe("Add c\nAdd b\nAdd a\nFirst");
  expect(chamber.history()).toHaveLength(3);
});

test("with the state lost, what has landed is done, also after a squash, and a new task with an old id is not", async () => {
  const backlog = { a: "Add a (or [not]?) {1} $5\\", b: "Add b" };
  const chamber = makeBacklog({ agent: 'echo more >> "$CRYO_TASK.txt"', backlog });
  await chamber.ok("tick");
  chamber.git("merge", "--quiet", "--squash", TARGET);
  chamber.git("commit", "--quiet", "--no-edit");
  chamber.git("branch", "--delete", "--force", TARGET);
  for (const name of [".cryo", "timer.json"]) fs.rmSync(chamber.path(name), { recursive: true });
  chamber.write("tasks/b.md", "Add more to b");
  await chamber.start();
  expect(await chamber.untilTasks({ a: "done", b: "done" })).toMatchObject({ a: { sessions: 0 }, b: { sessions: 1 } });
  expect(chamber.landed(`main..${TARGET}`)).toEqual(["b"]);
  expect(stepsFor(chamber).told("have landed before")).toHaveLength(1);
});

test("a repository that a task makes in its working copy needs the user, and its files are kept", async () => {
  const chamber = makeBacklog({
    agent: `if [ -d "new app" ]; then rm -rf "new app/.git"; git rm -rqf --cached --ignore-unmatch "new app"; exit; fi
      [ $CRYO_TASK != c ] || exit 0
      git init -q "new app"; cd "new app"; ${WRITES_OWN_FILE}
      [ $CRYO_TASK = a ] || { git add .; git -c user.name=A -c user.email=a@example.com commit -qm New; cd ..; git add .; }`,
    tasks: "parallel = 3",
    backlog: { a: "Add a", b: "Add b", c: "Do nothing" },
  });
  await chamber.start();
  const rows = await chamber.untilTasks({ a: "needs_you", b: "needs_you", c: "needs_you" });
  expect(rows.c).toMatchObject({ stage: "work", note: "It changed nothing." });
  for (const task of ["a", "b"]) {
    expect(rows[task].note).toContain("repository of its own in new app,");
    await chamber.request("task.send", { task, text: "Make it a folder." });
  }
  await chamber.untilTasks({ a: "done", b: "done" });
  expect(stepsFor(chamber).files(`${TARGET}:new app`)).toEqual(["a.txt", "b.txt"]);
});

test("with the store lost, a task goes on from its branch, or else starts again", async () => {
  const chamber = makeBacklog({ tasks: "approve = true", backlog: { a: "Add a", b: "Add b" } });
  await chamber.ok("tick");
  chamber.git("branch", "--delete", "--force", `${TARGET}-tasks/b`);
  chamber.git("reflog", "expire", "--expire=now", "--all");
  chamber.git("gc", "--quiet", "--prune=now");
  for (const id of ["a", "b"]) await chamber.ok("task", "approve", id, "--yes");
  fs.rmSync(join(chamber.home, ".local/state/cryo/chambers"), { recursive: true });
  chamber.write("cryo.toml", chamber.read("cryo.toml").replace("approve = true", "approve = false"));
  await chamber.start();
  expect(await chamber.untilTasks({ a: "done", b: "done" })).toMatchObject({ a: { sessions: 1 }, b: { sessions: 2 } });
  expect(chamber.landed().sort()).toEqual(["a", "b"]);
});

test("a file that belongs in Git LFS never lands as an ordinary one, and a pointer that is moved does", async () => {
  const chamber = makeBacklog({
    agent: 'if [ -f "my new.bin" ]; then rm "my new.bin"; mv old.bin moved.bin; else echo large > "my new.bin"; fi',
    backlog: { a: "Add a" },
  });
  chamber.commit({ ".gitattributes": "*.bin filter=lfs\n", "old.bin": "version https://git-lfs.github.com/spec/v1\n" });
  await chamber.start();
  const { a } = await chamber.untilTasks({ a: "needs_you" });
  expect(a.note).toContain("my new.bin, which the repository keeps in Git LFS");
  await chamber.request("task.send", { task: "a", text: "Leave it out." });
  await chamber.untilTasks({ a: "done" });
  expect(chamber.git("diff", "--name-only", "--no-renames", "main", TARGET)).toBe("moved.bin\nold.bin");
});
