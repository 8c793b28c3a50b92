import { readdirSync, readFileSync } from "node:fs";
import { execa } from "execa";
import { parse } from "smol-toml";
import { expect, test } from "vitest";
import { makeChamber, ROOT } from "../support/chamber.ts";

test("init picks an installed agent without running it, and says what it may do", async () => {
  const chamber = makeChamber({ bare: true });
  for (const name of ["gemini", "pi"]) chamber.addProgram(name, 'touch "$TEST_ROOT/ran"');
  const output = await chamber.ok("init");

  expect(parse(chamber.read("cryo.toml"))).toMatchObject({
    agent: "gemini --acp",
    max_session_duration: 3600,
    limits: { sessions_per_day: 200 },
  });
  expect(parse(chamber.read("cryo.toml")).idle_exit).toBe(process.platform === "linux" ? "10m" : undefined);
  expect(chamber.list(".")).toEqual(["cryo.toml", "plan.md"]);
  expect(["messages/inbox", "../ran", ".gitignore"].map((name) => chamber.exists(name))).toEqual([true, false, false]);
  expect(output).toMatch(/gemini may edit files in the chamber and run cryo-agent\..*tools = .*permissions = "full"/);
  expect(output).toContain("cryo start");
});

test("with no agent installed, init makes the folder and says so", async () => {
  const chamber = makeChamber({ bare: true });
  const { exitCode, stdout, stderr } = await chamber.cryo("-C", "new/my job", "init");
  expect(exitCode).toBe(0);
  expect(stderr).toContain("opencode is not installed");
  expect(stdout).toContain(`cd '${chamber.path("new/my job")}'`);
  expect(chamber.exists("new/my job/plan.md")).toBe(true);
});

test("init replaces nothing, and has git ignore what a session leaves", async () => {
  const own = { "AGENTS.md": "a", "CLAUDE.md": "c", "README.md": "r", "plan.md": "p", "messages/en.json": "{}" };
  const chamber = makeChamber({ bare: true, files: { ...own, ".gitignore": "build/" } });
  const git = (...args) => execa("git", args, { cwd: chamber.dir, env: chamber.env, extendEnv: false });
  await git("init");
  const agent = `sh -c 'cryo-agent todo add "$& \\\\ it"; cryo-agent reply hi; cryo-agent hibernate --idle'`;
  await chamber.ok("init", "--agent", agent);
  const [settings, ignored] = [chamber.read("cryo.toml"), chamber.read(".gitignore")];
  expect(parse(settings).agent).toBe(agent);
  expect(ignored).toBe("build/");

  expect((await chamber.cryo("init", "--agent", "other")).stderr).toContain("--agent changed nothing");
  for (const [name, text] of Object.entries({ ...own, "cryo.toml": settings, ".gitignore": ignored }))
    expect(chamber.read(name)).toBe(text);

  chamber.drop("question.md", "Hello?");
  await chamber.ok("tick");
  expect(chamber.outbox()).toHaveLength(1);
  const untracked = (await git("ls-files", "--others", "--exclude-standard")).stdout.split("\n");
  expect(untracked.sort()).toEqual([".gitignore", "cryo.toml", ...Object.keys(own)].sort());
});

test("a new cryo.toml is not overruled by the settings of an earlier chamber at that path", async () => {
  const chamber = makeChamber();
  await chamber.ok("reload");
  await execa("rm", [chamber.path("cryo.toml")]);
  await chamber.ok("init", "--agent", "./agent.sh anew");
  expect(await chamber.json("tick")).toMatchObject({ agent: "./agent.sh anew", session: 1 });
});

test("init gives a chamber of loops no plan", async () => {
  const chamber = makeChamber({ bare: true, files: { "cryo.toml": "", "loops/a.toml": 'run = "true"' } });
  await chamber.ok("init");
  expect(chamber.exists("plan.md")).toBe(false);
});

test.each([
  ["--agent", "claude 'open"],
  ["--agent", " "],
  ["--example", "../templates/chamber"],
])("init %s %j is refused, and writes nothing", async (flag, value) => {
  const chamber = makeChamber({ bare: true });
  expect(await chamber.cryo("-C", "new", "init", flag, value)).toMatchObject({ exitCode: 2, stdout: "" });
  expect(chamber.exists("new")).toBe(false);
});

test("start keeps the state out of git, in a subfolder of a linked worktree", async () => {
  const chamber = makeChamber({ name: "tree/jobs/a [1]", bare: true });
  const git = (cwd, ...args) =>
    execa("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...args], {
      cwd,
      env: chamber.env,
      extendEnv: false,
    });
  await execa("rm", ["-r", `${chamber.root}/tree`]);
  await git(chamber.root, "init", "repository");
  await git(`${chamber.root}/repository`, "commit", "--allow-empty", "-m", "first");
  await git(`${chamber.root}/repository`, "worktree", "add", "../tree");
  chamber.write("cryo.toml", "agent = \"sh -c 'cryo-agent reply hi; cryo-agent hibernate --idle'\"");
  chamber.write("plan.md", "p");
  await chamber.start(1);
  // As git would find them in the middle of a save.
  for (const folder of [".", "loops"]) chamber.write(`${folder}/.cryo-tmp-1-abc.123`, "half");
  expect((await git(chamber.dir, "ls-files", "--others", "--exclude-standard")).stdout).toBe("cryo.toml\nplan.md");
});

test("a key added at the end of any template is a top-level key", () => {
  const folders = ["templates/chamber", ...readdirSync(`${ROOT}/examples`).map((name) => `examples/${name}`)];
  for (const folder of folders)
    expect(parse(`${readFileSync(`${ROOT}/${folder}/cryo.toml`)}max_retries = 9\n`).max_retries, folder).toBe(9);
});
