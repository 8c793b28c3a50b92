import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { CRYO, IDLE_AGENT, makeChamber, ROOT } from "../support/chamber.ts";
import { loopChamber, makeRepository, sh } from "../support/loops.ts";
import { moveToSmallDisk, NO_SMALL_DISK } from "../support/small-disk.ts";
import { until } from "../support/until.ts";

const KILLED = { NODE_OPTIONS: `--require ${ROOT}/test/support/kill-in-undo.cjs` };

/** `work` is what the first session does. */
function chamberThat(work, files = {}, options = {}) {
  return makeChamber({
    settings: "checkpoints = true\n",
    agent: `if [ "$CRYO_SESSION" = 1 ]; then ${work}; fi\n${IDLE_AGENT}`,
    files: { ".gitignore": "prompt.*\n", ...files },
    ...options,
  });
}

test("a session is shown, undone around a later edit and redone, and main is told", async () => {
  const work = "printf 'one\\n2\\n3\\n' > text; echo $API_KEY > new; rm old; echo More >> plan.md";
  const env = { API_KEY: "sk-0123456789abcdef" };
  const chamber = await chamberThat(work, { text: "1\n2\n3\n", old: "old\n" }, { env }).start(1);
  expect(chamber.history()[0].files_changed).toBe(4);
  await until("the notice", () => chamber.outbox().some((text) => text.includes("+More")));
  const { stdout, stderr } = await chamber.cryo("diff");
  expect(stdout).toContain("-1\n+one\n");
  expect(stdout).toContain("+[masked]");
  expect(stderr).toBe("Left out: prompt.1 (ignored by git).");
  expect(await chamber.json("diff", "1", "--stat")).toMatchObject({ session: 1, can_undo: true, branch: null });
  expect((await chamber.cryo("diff", "7")).stderr).toContain("There is no session 7");

  chamber.write("text", "uno\n2\n3\n");
  expect(await chamber.cryo("undo", "1", "--yes")).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining("conflict in: text."),
  });
  chamber.write("text", "one\n2\n3\nmine\n");
  const declined = await chamber.run(CRYO, ["undo", "1"], { input: "n\n" });
  expect(declined.stdout).toMatch(/remove +new\n +put back +old\n/);
  expect((await chamber.request("undo", { number: 1, session: 1 })).code).toBe("not_allowed");
  expect(chamber.exists("new")).toBe(true);
  await chamber.run(CRYO, ["undo", "1"], { input: "y\n" });
  expect(["text", "old", "new"].map((name) => chamber.read(name))).toEqual(["1\n2\n3\nmine\n", "old\n", ""]);

  await chamber.request("wake");
  await chamber.sessions(2);
  expect(chamber.prompt(2)).toContain("Session 1 was undone, which changed 4 files: new, old, plan.md, text.");
  await chamber.ok("stop");
  expect(await chamber.ok("diff", "1")).toContain("+[masked]");
  expect(await chamber.ok("show", "1")).toContain("Changed files, since undone");
  await chamber.ok("undo", "--redo", "--yes");
  expect((await chamber.json("show", "1")).undone).toBe(false);
  expect(["text", "old"].map((name) => chamber.read(name))).toEqual(["one\n2\n3\nmine\n", ""]);

  await chamber.ok("clean", "--force");
  chamber.write("cryo.toml", 'agent = "./agent.sh"\n');
  chamber.setAgent(IDLE_AGENT);
  await chamber.start(1);
  expect(await chamber.json("diff", "1")).toMatchObject({ changes: [], can_undo: false });
});

test.each(["abort", "stop", "kill"])("a session cut short by %s can be undone, but not while it runs", async (how) => {
  const chamber = await chamberThat("echo its > new; sleep 600").start();
  await chamber.untilFile("new");
  expect((await chamber.request("undo", { number: 1 })).message).toContain("while session 1 is running");
  if (how === "kill") {
    await chamber.request("pause");
    process.kill(chamber.timer().pid, "SIGKILL");
  }
  await chamber.ok(how === "kill" ? "start" : how);
  await chamber.sessions(1);
  expect((await chamber.ok("undo", "1", "--yes")).includes("Its daemon died")).toBe(how === "kill");
  expect(chamber.exists("new")).toBe(false);
});

test.each(["start", "undo", "redo"])(
  "an undo that is killed halfway loses nothing, and %s goes on from it",
  async (next) => {
    const names = ["a", "b", "c", "d", "e"];
    const files = Object.fromEntries(names.map((name) => [name, "1\n2\n3\n"]));
    const chamber = await chamberThat("for f in a b c d e; do printf 'one\\n2\\n3\\n' > $f; done", files).start(1);
    await chamber.ok("stop");
    sh(chamber, "for f in a b c d e; do echo mine >> $f; done");
    const [undone, redone] = ["1\n2\n3\nmine\n", "one\n2\n3\nmine\n"];
    const texts = () => names.map((name) => chamber.read(name));

    expect((await chamber.run(CRYO, ["undo", "1", "--yes"], { env: KILLED })).signal).toBe("SIGKILL");
    expect(texts().sort()).toEqual([undone, undone, redone, redone, redone]);
    if (next === "start") {
      await chamber.start();
      await until("the undo's end", () => chamber.log().includes("Session 1 was undone"));
    } else await chamber.ok("undo", "--yes", next === "undo" ? "1" : "--redo");
    expect(texts()).toEqual(names.map(() => (next === "redo" ? redone : undone)));
    expect(readdirSync(chamber.dir).filter((name) => name.startsWith(".cryo-tmp-undo"))).toEqual([]);
    expect(chamber.timer().undoing).toBe(false);
  },
);

test("with no git the session runs, and status says why it has no checkpoint", async () => {
  const chamber = chamberThat("echo its > new");
  sh(chamber, "rm ../bin/git");
  expect(await (await chamber.start()).sessions(1)).toMatchObject([{ outcome: "ok", files_changed: null }]);
  expect(await chamber.ok("status")).toContain("git was not found on PATH");
});

test("a stop does not wait for a slow checkpoint", async () => {
  const chamber = chamberThat("echo its > new");
  chamber.addProgram("git", "touch ../asked; exec sleep 600");
  await chamber.start();
  await chamber.untilFile("../asked");
  await chamber.ok("stop");
  expect(chamber.log()).toContain("exited cleanly");
  expect(chamber.exists("new")).toBe(false);
});

test.skipIf(NO_SMALL_DISK)("a checkpoint that finds the disk full does not hold up the session", async () => {
  const chamber = chamberThat("true");
  sh(chamber, "head -c 600000 /dev/urandom > data");
  await moveToSmallDisk(chamber);
  expect(await (await chamber.start()).sessions(1)).toMatchObject([{ outcome: "ok", files_changed: null }]);
  expect(await chamber.ok("status")).toContain("the disk is full");
});

test("a run in a worktree shows its branch's diff, and has no undo", async () => {
  const chamber = loopChamber(
    { tidy: { every: "1h", prompt: "Tidy", worktree: true, publish: "git add late; git commit -qm Late" } },
    { settings: "checkpoints = true\n", agent: "echo two >> README; git commit -qam Two; echo 1 > late" },
  );
  makeRepository(chamber);
  await chamber.start();
  await until("the run's end", () => chamber.log().includes("run passed"));
  expect(chamber.history()[0].files_changed).toBe(2);
  expect(await chamber.json("diff")).toMatchObject({
    branch: "cryo/tidy/1",
    changes: [
      { path: "README", change: "changed" },
      { path: "late", change: "added" },
    ],
    diff: expect.stringContaining("+two\n"),
    can_undo: false,
  });
  expect((await chamber.cryo("undo", "1", "--yes")).stderr).toContain("ran in a worktree");
});

test.each([
  ["had", { "memory.md": "- Prune in March.\n" }],
  ["made", {}],
])("an order given since is kept by the undo of a session that %s the memory, and by its redo", async (_, files) => {
  const chamber = await chamberThat('echo bad > a.txt; cryo-agent remember "Step two"', files).start(1);
  await chamber.ok("remember", "Never touch a.txt");
  const before = chamber.read("memory.md");
  expect(await chamber.ok("undo", "1", "--yes")).toContain("what the agent remembered during the session");
  expect(chamber.exists("a.txt")).toBe(false);
  expect(chamber.read("memory.md")).toBe((files["memory.md"] ?? "") + /.*Never touch.*\n/.exec(before)[0]);
  await chamber.ok("undo", "--redo", "--yes");
  expect(chamber.read("memory.md")).toBe(before);
});

test("a file that no tool call names is listed apart, and is undone only when it is picked or with --all", async () => {
  const call = { type: "tool_use", id: "t", name: "Bash", input: { command: "echo bad | tee out log" } };
  const record = JSON.stringify({ type: "assistant", message: { id: "m", content: [call] } });
  const chamber = makeChamber({ files: { "cryo.toml": 'agent = "claude"\n', log: "" } });
  chamber.addProgram(
    "claude",
    `for f in out log mine notes; do echo $f > $f; done; echo '${record}'; cryo-agent hibernate --idle >&2`,
  );
  await chamber.start(1);
  expect(await chamber.ok("diff", "1", "--stat")).toMatch(/May be yours.*: mine, notes\./);
  expect(await chamber.ok("show", "1")).toMatch(/added +out\n.*May be yours.*\n.*added +mine/);
  chamber.write("log", "later\n");
  expect((await chamber.cryo("undo", "1", "--yes")).stderr).toContain("--skip-conflicts");
  const left = () => ["out", "mine", "notes"].filter((name) => chamber.exists(name));
  expect(await chamber.ok("undo", "1", "--yes", "--skip-conflicts")).toMatch(
    /skip +log\nMay be yours.*\n +leave +mine/,
  );
  expect(left()).toEqual(["mine", "notes"]);
  await chamber.ok("undo", "1", "--yes", "--", "mine");
  expect(left()).toEqual(["notes"]);
  await chamber.ok("undo", "1", "--yes", "--all", "--skip-conflicts");
  expect([left(), chamber.read("log")]).toEqual([[], "later\n"]);
  await chamber.ok("undo", "--redo", "--yes", "--", "notes");
  expect(left()).toEqual(["notes"]);
});
