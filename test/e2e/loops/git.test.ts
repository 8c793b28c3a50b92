import { createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { CRYO } from "../../support/chamber.ts";
import {
  changesIn,
  commitFile,
  KEEP_PROMPT,
  loopChamber,
  makeRepository,
  sh,
  untilLoop,
  untilRuns,
} from "../../support/loops.ts";
import { until } from "../../support/until.ts";

const PUSH = "git push -q origin main";

test("with `repo`, a subscription and its worktree use that repository", async () => {
  const run = "cat src/app.c > made.txt; git add made.txt; git commit -qm Made";
  const chamber = loopChamber(
    { fix: { git: { ref: "origin/main", every: 0.3 }, worktree: true, prompt: "Fix it." } },
    { settings: 'repo = "../app"\ncheckpoints = true', agent: run },
  );
  const other = makeRepository(chamber);
  sh(chamber, "rm -rf .git; git clone -q ../origin.git ../app");
  await chamber.start();
  await until("the first fetch", () => chamber.timer().loops[0].commit);
  commitFile(chamber, other, "src/app.c", PUSH);
  await untilRuns(chamber, "fix", 1);

  expect(sh(chamber, "git -C ../app show cryo/fix/1:made.txt")).toBe("more");
  await until("the worktree is gone", () => sh(chamber, "git -C ../app worktree list | wc -l").trim() === "1");
  expect(await chamber.ok("diff", "1")).toContain("+more");
  expect(await chamber.ok("diff", "1", "--", ".")).toContain("+more");
  expect((await chamber.cryo("diff", "1", "--", "none.txt")).stderr).toContain("did not change none.txt");
});

test("a subscription runs for its paths only, on a remote's branch or a local one", async () => {
  const chamber = loopChamber({
    local: { git: { ref: "main", every: 0.3 }, run: KEEP_PROMPT },
    remote: { git: { ref: "origin/main", paths: ["src/", "!**/*.md"], every: 0.3 }, run: KEEP_PROMPT },
  });
  const other = makeRepository(chamber);
  const handled = (folder, index) => {
    const head = sh(chamber, "git rev-parse HEAD", folder);
    return until(`commit ${head}`, () => chamber.timer().loops[index].commit === head);
  };
  await chamber.start();
  await handled(chamber.dir, 0);
  await handled(other, 1);
  commitFile(chamber, other, "src/notes.md", PUSH);
  await handled(other, 1);
  commitFile(chamber, other, "src/app.c", PUSH);
  await chamber.sessions(1);
  commitFile(chamber, chamber.dir, "mine.txt");

  expect(await chamber.sessions(2)).toMatchObject([
    { loop: "remote", trigger: "git" },
    { loop: "local", trigger: "git" },
  ]);
  expect([changesIn(chamber, 1), changesIn(chamber, 2)]).toEqual([["src/app.c"], ["mine.txt"]]);
  expect(chamber.exists("src")).toBe(false);

  sh(chamber, "mv ../origin.git ../gone.git");
  expect((await untilLoop(chamber, "remote", ({ check }) => !check.ok)).check.output).toContain("origin.git");
});

test("a run works in a worktree from the fetched default branch, publishes, and then waits for its pull request", async () => {
  const chamber = loopChamber(
    {
      tidy: {
        every: "1h",
        prompt: "Tidy",
        worktree: true,
        max_open_prs: 1,
        setup: "mkdir node_modules; touch node_modules/dep",
        validate: "test -e tidied",
        publish: 'git add -A; git commit -qm Tidy; git push -q origin HEAD; echo "$CRYO_BRANCH" > "$TEST_ROOT/pr"',
      },
    },
    { agent: 'ls . node_modules > "$CRYO_DIR/seen"; touch tidied' },
  );
  chamber.addProgram(
    "gh",
    'echo "a notice" >&2; printf \'[{"headRefName":"cryo/tidy-up/1"},{"headRefName":"%s"}]\' "$(cat ../pr)"',
  );
  commitFile(chamber, makeRepository(chamber), "upstream.txt", PUSH);
  commitFile(chamber, chamber.dir, "unpushed.txt");
  chamber.write(".git/hooks/post-checkout", '#!/bin/sh\ntouch "$TEST_ROOT/hooked"\n', 0o755);
  await chamber.start();

  expect(await untilRuns(chamber, "tidy", 1)).toMatchObject({ error_count: 0 });
  expect(chamber.read("seen")).toBe(".:\nREADME\nnode_modules\nupstream.txt\n\nnode_modules:\ndep\n");
  expect(chamber.prompt(1)).toContain("on the branch cryo/tidy/1");
  expect(sh(chamber, "git --git-dir ../origin.git log -1 --format=%s cryo/tidy/1")).toBe("Tidy");
  expect(sh(chamber, "git worktree list; ls .cryo/worktrees").split("\n")).toHaveLength(1);
  expect(chamber.log()).toContain("kept the branch cryo/tidy/1, with 1 commit");
  expect(chamber.exists("tidied") || chamber.exists("../hooked")).toBe(false);

  await chamber.request("loop.run", { name: "tidy" });
  const waiting = await untilLoop(chamber, "tidy", ({ reason }) => reason?.includes("max_open_prs"));
  expect(waiting).toMatchObject({ status: "waiting", check: { output: "1 open pull request from cryo/tidy/*." } });
  expect(chamber.history()).toHaveLength(1);
});

test("a failed setup is repeated in place, and uncommitted work outlasts its run, a clean and a later run of its number", async () => {
  const chamber = loopChamber({
    draft: {
      every: "1h",
      worktree: true,
      retry_delay: 0,
      setup: "[ -d node_modules ] || { mkdir node_modules; false; }",
      run: 'echo "$CRYO_RUN" > draft.txt',
    },
  });
  makeRepository(chamber);
  await chamber.ok("tick");
  const first = chamber.read(".cryo/worktrees/draft-1/draft.txt");
  expect(chamber.log()).toMatch(/retry 1 of 3[\s\S]*kept the worktree \S+draft-1: it has uncommitted work/);

  await chamber.ok("clean", "--force");
  await chamber.ok("tick");
  expect(chamber.read(".cryo/worktrees/draft-1-kept-1/draft.txt")).toBe(first);
  expect(chamber.read(".cryo/worktrees/draft-1/draft.txt")).toMatch(/\w/);
  expect(sh(chamber, "git branch --show-current", chamber.path(".cryo/worktrees/draft-1-kept-1"))).toBe("cryo/draft/1");
});

test("cancel removes the worktree and the branch of a run that has made nothing", async () => {
  const chamber = loopChamber({ long: { every: "1h", worktree: true, run: 'touch "$CRYO_DIR/began"; sleep 1000' } });
  makeRepository(chamber);
  await chamber.start();
  await chamber.untilFile("began");
  expect((await chamber.request("loop.show", { name: "long" })).data.worktree.branch).toBe("cryo/long/1");
  await chamber.ok("cancel");
  expect(sh(chamber, "git branch; ls .cryo/worktrees")).toBe("* main");
});

test("a run follows the remote's rename, and with no remote to fetch from it waits for the network and publishes nothing", async () => {
  const chamber = loopChamber({
    tidy: { worktree: true, max_retries: 0, circuit_breaker: 1, run: "true", publish: 'ls >> "$TEST_ROOT/published"' },
  });
  const other = makeRepository(chamber);
  sh(chamber, "git remote set-head origin main; git -C ../origin.git branch -m main trunk");
  commitFile(chamber, other, "new.txt", "git push -q origin HEAD:trunk");
  await chamber.start();
  await chamber.request("loop.run", { name: "tidy" });
  await untilRuns(chamber, "tidy", 1);
  expect(chamber.read("../published")).toBe("README\nnew.txt\n");

  sh(chamber, "mv ../origin.git ../gone.git");
  await chamber.request("loop.run", { name: "tidy" });
  const loop = await untilLoop(chamber, "tidy", ({ last_error }) => last_error);
  expect(loop).toMatchObject({ run_count: 1, last_error: expect.stringContaining("could not be fetched") });
  await until("the alert", () => chamber.outbox().some((text) => text.includes("can't reach the network")));
  expect(chamber.read("../published")).toBe("README\nnew.txt\n");
});

test("the daemon answers while a reload waits for a silent remote", async () => {
  const chamber = loopChamber({ idle: { run: "true" } });
  makeRepository(chamber);
  const callers = [];
  const remote = createServer((socket) => callers.push(socket));
  await new Promise((resolve) => remote.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void remote.close());
  sh(chamber, `git remote add silent git://127.0.0.1:${remote.address().port}/repo`);
  await chamber.start();
  await chamber.request("pause");
  for (const name of ["a", "b"]) chamber.write(`loops/${name}.toml`, `run = "true"\ngit = { ref = "silent/${name}" }`);

  const reloaded = chamber.request("reload");
  await until("both questions", () => callers.length === 2);
  expect((await chamber.request("loop.list")).data.map(({ name }) => name)).toEqual(["idle"]);
  for (const socket of callers) socket.destroy();
  expect((await reloaded).data.warnings).toEqual(Array(2).fill(expect.stringContaining("silent can't be reached")));
});

test("status counts the worktrees that were kept, and prune removes all but those in use or locked", async () => {
  const work = `touch stray; [ $CRYO_SESSION != 3 ] || { touch "$CRYO_DIR/began"; sleep 1000; }`;
  const chamber = loopChamber({ messy: { worktree: true, run: work } });
  makeRepository(chamber);
  await chamber.start();
  for (const run of [1, 2, 3]) {
    await chamber.request("loop.run", { name: "messy" });
    await (run < 3 ? untilRuns(chamber, "messy", run) : chamber.untilFile("began"));
  }
  expect((await chamber.status()).kept_worktrees).toBe(2);
  expect(await chamber.ok("status")).toMatch(/2 worktrees.*cryo loop prune/);
  const declined = await chamber.run(CRYO, ["loop", "prune"], { input: "n\n" });
  expect(declined.stdout).toMatch(/messy-1: it has uncommitted work\n.*messy-2: .*\nNothing was removed/);
  expect(await chamber.request("loop.prune", { worktree: "messy-1", session: 3 })).toMatchObject({
    code: "not_allowed",
  });
  for (const worktree of ["messy-3", "../../loops"])
    expect(await chamber.request("loop.prune", { worktree })).toMatchObject({ code: "not_found" });

  sh(chamber, "git worktree lock .cryo/worktrees/messy-2");
  expect(await chamber.json("loop", "prune", "--yes")).toMatchObject([
    { name: "messy-1", removed: true },
    { name: "messy-2", removed: false, reason: "it is locked" },
  ]);
  expect(sh(chamber, "ls .cryo/worktrees; git branch --list cryo/messy/1")).toBe("messy-2\nmessy-3");
});
