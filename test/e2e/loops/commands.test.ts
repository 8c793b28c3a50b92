import { parse } from "smol-toml";
import { expect, test } from "vitest";
import { LoopSchema } from "../../../src/chamber/settings/loops.ts";
import { loopChamber, makeRepository, untilLoop, untilRuns, waitFor } from "../../support/loops.ts";

test("with the daemon stopped, add takes every key as a flag, and list, show, pause and remove work", async () => {
  const chamber = loopChamber({}, { files: { "task.md": "Task" } });
  makeRepository(chamber);
  const add = (name, flags, ...more) => chamber.ok("loop", "add", name, ...flags.split(" "), ...more);
  const prompt = '- say "hi"\nrun = "rm"';
  await add("daily", "--timezone Asia/Tokyo --cron", "0 9 * * *", "--prompt", prompt);
  await add(
    "review",
    "--git origin/main --git-paths src/ docs/ --git-every 5m --prompt-file task.md --worktree --max-open-prs 2 " +
      "--setup s --publish p --when w --validate v --max-iterations 4 --max-retries 0 --retry-delay 90 " +
      "--circuit-breaker 2 --on-success daily --on-failure daily --agent true --permissions full --tools a b --timeout 1h",
  );
  const help = await chamber.ok("loop", "add", "--help");
  // --paths was taken, by git's.
  const flagOf = (key) => (key === "paths" ? "folders" : key.replaceAll("_", "-"));
  for (const key of Object.keys(LoopSchema.entries)) expect(help).toContain(`--${flagOf(key)} `);
  expect(parse(chamber.read("loops/daily.toml"))).toEqual({
    prompt,
    cron: "0 9 * * *",
    timezone: "Asia/Tokyo",
    deliver: true,
  });
  expect(parse(chamber.read("loops/review.toml"))).toMatchObject({
    git: { ref: "origin/main", paths: ["src/", "docs/"], every: "5m" },
    worktree: true,
    max_retries: 0,
    tools: ["a", "b"],
    timeout: "1h",
  });

  await add("review", "--replace --git-ref main --paths src/,docs/ *.{c,h} --prompt_file task.md --on_success daily");
  expect(parse(chamber.read("loops/review.toml"))).toEqual({
    git: { ref: "main", paths: ["src/", "docs/", "*.{c,h}"] },
    prompt_file: "task.md",
    on_success: "daily",
  });

  await chamber.ok("loop", "pause", "review");
  expect(await chamber.json("loop", "list")).toMatchObject([
    { name: "daily", trigger: "cron", next_run: expect.stringContaining("T00:00:00+00:00"), last_run: null },
    { name: "review", trigger: "git", status: "paused", run_count: 0, error_count: 0, consecutive_failures: 0 },
  ]);
  expect(await chamber.ok("loop", "show", "review")).toMatch(/Status: paused[\s\S]*as loaded\n {2}prompt_file = /);

  const refusal = await chamber.cryo("loop", "remove", "daily");
  expect(refusal).toMatchObject({
    exitCode: 78,
    stderr: expect.stringContaining("loops/review.toml: on_success: it chains to daily"),
  });
  await chamber.ok("loop", "remove", "review");
  await chamber.ok("loop", "remove", "daily");
  expect(chamber.list("loops")).toEqual([]);
});

test("a wrong loop is refused with its file and key, changes nothing, and the running ones go on", async () => {
  const chamber = await loopChamber({ good: { run: "true" } }).start();
  const refused = async (name, keys, words, more = {}) => {
    const reply = await chamber.request("loop.add", { name, keys: { run: "true", ...keys }, ...more });
    expect(reply).toMatchObject({ ok: false, message: expect.stringContaining(words) });
  };
  await refused("x", { cron: "61 * * * *" }, "loops/x.toml: cron: ");
  await refused("x", { watch: ["docs/{a,b"] }, "loops/x.toml: watch: ");
  await refused("x", { watch: [] }, "loops/x.toml: watch: ");
  await refused("x", { on_failure: "nobody" }, "loops/x.toml: on_failure: ");
  await refused("x", { every: "5m", continuous: true }, "at most one trigger");
  await refused("../x", {}, "loops/../x.toml: name: ");
  await refused("good", {}, "exists already");
  await refused("good", { every: "often" }, "loops/good.toml: every: ", { replace: true });
  await refused("x", {}, "a person's decision", { session: 1 });
  await refused("x", { worktree: true }, "loops/x.toml: worktree: it needs a git repository");
  await refused("x", { git: { ref: "main" } }, "loops/x.toml: git: it needs a git repository");
  makeRepository(chamber);
  for (const ref of ["orgin/main", "origin/mian", "a..b", "--all"])
    await refused("x", { git: { ref } }, "loops/x.toml: git.ref: ");
  await refused("x", { git: { ref: "main", paths: ["src\\app"] } }, "loops/x.toml: git.paths: ");
  expect(await chamber.request("loop.remove", { name: "../cryo" })).toMatchObject({ code: "not_found" });
  expect(chamber.list("loops")).toEqual(["good.toml"]);
  expect(chamber.read("loops/good.toml")).toBe('run = "true"\n');

  chamber.write("loops/bad name.toml", "run = ");
  expect(await chamber.request("reload")).toMatchObject({ code: "bad_settings" });
  await chamber.ok("loop", "run", "good");
  await untilRuns(chamber, "good", 1);
  expect(await chamber.request("loop.remove", { name: "bad name" })).toMatchObject({ ok: true });
});

test("pause lets the session finish, start goes on, and remove ends it", async () => {
  const chamber = loopChamber({
    work: { continuous: true, prompt: "Work" },
    clock: { cron: "* * * * * *", run: "cryo-agent hibernate --complete" },
  });
  chamber.setAgent(`${waitFor("go")}; rm "$TEST_ROOT/go"`);
  await chamber.start();
  await untilLoop(chamber, "work", ({ status }) => status === "running");
  await chamber.request("loop.pause", { name: "work" });
  chamber.write("../go", "");
  await chamber.sessions(2);
  expect(await chamber.ok("loop", "list")).toMatch(/clock .* complete .*\nwork +continuous +paused/);

  await chamber.ok("loop", "start", "work");
  await chamber.untilFile("prompt.3");
  await chamber.request("loop.remove", { name: "work" });
  expect((await chamber.sessions(3)).map(({ trigger, outcome }) => `${trigger} ${outcome}`).sort()).toEqual([
    "continuous cancelled",
    "continuous ok",
    "cron ok",
  ]);
});
