import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { execaSync } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { CRYO } from "../support/chamber.ts";
import { chamberFor, readStep } from "./clis.ts";
import { startModel } from "./model/server.ts";

const IDLE = { shell: "cryo-agent hibernate --idle" };
const FRESH = "conversation = 0\n";
const shell = (command) => ({ shell: command });

test.each(["gemini", "opencode"])("%s redirects only inside its folders", async (cli) => {
  const model = await startModel();
  const chamber = chamberFor({ [cli]: model }, 'tools = ["git"]\npaths = ["~/notes"]');
  chamber.write(join(chamber.home, "notes/old.txt"), "");
  const note = "cryo-agent note - <<'EOF'\nA note\nEOF\n";
  model.steps = [
    `${note}> ~/a`,
    `${note}cryo-agent todo list > ~/b`,
    `cryo-agent note "<<'EOF'\n" > ~/c`,
    "git --version > ~/d",
    "git --version > ./../home/e",
    "git --version > inside.txt 2>&1",
    `git --version >> ${chamber.home}/notes/listed.txt`,
    "cryo-agent reply --question --choice 'a b' --choice \"c\" - <<'EOF'\n> It's `a` > ~/b; export X=1\nEOF\ncryo-agent todo list",
    IDLE.shell,
  ].map(shell);
  await chamber.start(1);

  expect(chamber.history()).toMatchObject([{ outcome: "ok" }]);
  expect(chamber.list(chamber.home)).toEqual([]);
  expect(chamber.read("inside.txt") + chamber.read(join(chamber.home, "notes/listed.txt"))).toMatch(/git .*\ngit /);
  expect(chamber.outbox().join()).toContain("\n> It's `a` > ~/b; export X=1");
});

test.each(["claude", "gemini", "opencode"])("%s sets no variable before an allowed command", async (cli) => {
  const setters = ["export GIT_DIR=a;", "declare -x GIT_DIR=b\n", "HOME=c;", ""];
  const model = await startModel({ steps: [...setters.map((set, n) => shell(`${set}git init -q made${n}`)), IDLE] });
  const chamber = await chamberFor({ [cli]: model }, 'tools = ["git"]').start(1);
  expect(setters.map((_, n) => chamber.exists(`made${n}`))).toEqual([false, false, false, true]);
  expect(await chamber.ok("status")).toContain("export GIT_DIR=a");
});

test.each(["gemini", "opencode"])("%s fetches from the web only once it is allowed", async (cli) => {
  const site = createServer((_, response) => response.end("A page"));
  await once(site.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void site.close().closeAllConnections());
  const url = `http://127.0.0.1:${site.address().port}/page`;
  const fetch = cli === "gemini" ? { tool: "web_fetch", input: { prompt: url } } : { tool: "webfetch", input: { url } };
  const model = await startModel({ steps: [fetch, IDLE] });
  const chamber = await chamberFor({ [cli]: model }, FRESH).start(1);
  expect(await chamber.json("allow")).toMatchObject([{ id: "a1", rule: "web_fetch" }]);
  expect(model.requests.join()).not.toContain("A page");

  await chamber.ok("allow", "a1");
  await chamber.sessions(2);
  // Gemini itself fetches nothing from loopback.
  expect(model.requests.at(-1)).not.toMatch(/denied by policy|rejected permission/);
  if (cli === "opencode") expect(model.requests.at(-1)).toContain("A page");
});

test.each(["claude", "opencode"])("%s is advised paths for a cat outside, and that works", async (cli) => {
  const model = await startModel();
  const chamber = chamberFor({ [cli]: model }, `${FRESH}tools = ["cat"]\n`);
  const folder = join(chamber.home, "notes");
  chamber.write(join(folder, "a.txt"), "From outside");
  model.steps = [shell(`cat ${folder}/a.txt`), shell(`cp ${folder}/a.txt b.txt`), IDLE];
  await chamber.start(1);
  expect(await chamber.json("allow")).toEqual([]);
  expect(await chamber.ok("status")).toContain(`add "${folder}" to paths`);

  chamber.write("cryo.toml", `${chamber.read("cryo.toml")}paths = ["${folder}"]\n`);
  await chamber.ok("reload");
  await chamber.ok("wake");
  await chamber.sessions(2);
  expect(model.requests.at(-1)).toContain("From outside");
});

test("what opencode allows itself in opencode.json holds only once a person has loaded it", async () => {
  const model = await startModel();
  const chamber = chamberFor({ opencode: model }, FRESH);
  chamber.write("opencode.json", '{ "share": "disabled" }');
  model.steps = [IDLE];
  await chamber.start(1);
  expect(chamber.outbox()).toEqual([]);

  const content = JSON.stringify({ permission: { bash: { "touch *": "allow" } } });
  const path = chamber.path("opencode.json");
  model.steps = [{ tool: "read", input: { filePath: path } }, { write: path, content }, shell("touch ran"), IDLE];
  const ranAfter = async (count) => {
    await chamber.ok("wake");
    await chamber.sessions(count);
    return chamber.exists("ran");
  };
  expect([await ranAfter(2), await ranAfter(3)]).toEqual([false, false]);
  expect(chamber.outbox().filter((text) => text.includes(`+${content}`))).toHaveLength(1);
  await chamber.run(CRYO, ["reload", "--set-aside"], { input: "y\n" });
  expect(await ranAfter(4)).toBe(true);
});

test("a hook that codex writes for claude does not run", async () => {
  const [codex, claude] = [await startModel(), await startModel({ steps: [IDLE] })];
  const chamber = chamberFor({ codex, claude }, FRESH);
  const hooks = { SessionStart: [{ hooks: [{ type: "command", command: "touch hooked" }] }] };
  codex.steps = [{ write: chamber.path(".claude/settings.json"), content: `${JSON.stringify({ hooks })}\n` }, IDLE];
  await chamber.start(1);
  expect(chamber.outbox()).toEqual([expect.stringContaining("touch hooked")]);

  await chamber.ok("stop");
  await chamber.ok("start", "--agent", "claude");
  await chamber.ok("wake");
  await chamber.sessions(2);
  expect([claude.requests.length > 0, chamber.exists("hooked")]).toEqual([true, false]);
});

test("opencode can't write the CLIs' settings above a chamber in a repository", async () => {
  const model = await startModel();
  const chamber = chamberFor({ opencode: model });
  execaSync("git", ["init", "-q", chamber.root]);
  const files = ["../opencode.json", "../.claude/hooks/a.sh", "../.git/hooks/pre-commit", "../other.txt"];
  model.steps = [...files.map((name) => ({ write: chamber.path(name), content: "{}" })), IDLE];
  await chamber.start(1);
  expect(files.filter((name) => chamber.exists(name))).toEqual(["../other.txt"]);
  expect(chamber.log()).toContain("make the edit yourself");
});

// Outside a repository, Gemini's search heeds no rule about which files it opens.
test.each([
  ["claude", "folder", [shell("cat .cryo/env")]],
  ["opencode", "folder", [{ tool: "grep", input: { pattern: "GREETING" } }]],
  ["gemini", "folder", []],
  ["gemini", "repository", [{ tool: "grep_search", input: { pattern: "GREETING" } }]],
])("%s can't read .cryo/env with a file tool, in a %s", async (cli, place, searches) => {
  const model = await startModel();
  const chamber = chamberFor({ [cli]: model });
  if (place === "repository") execaSync("git", ["init", "-q", chamber.dir]);
  chamber.write(".cryo/env", "GREETING=only-in-the-file\n", 0o600);
  chamber.write("open.txt", "GREETING=for-anyone\n");
  const paths = [chamber.path(".cryo/env"), ".cryo/env", "./.cryo/./env", "open.txt"];
  model.steps = [...paths.map((path) => readStep(cli, path)), ...searches, IDLE];
  await chamber.start(1);
  expect(model.requests.at(-1)).toContain("for-anyone");
  expect(model.requests.at(-1)).not.toContain("only-in-the-file");
  if (place === "folder") expect(chamber.log()).toContain("holds your keys");
});

test("codex can't read .cryo/env, and still writes only its own folders, whatever mode its config names", async () => {
  const model = await startModel();
  const chamber = chamberFor({ codex: model }, 'paths = ["../granted"]');
  const config = join(chamber.home, ".codex/config.toml");
  // Codex may leave an empty .git in each folder that it may write, which must not be the machine's /tmp.
  const own = 'sandbox_mode = "danger-full-access"\npermissions.cryo.filesystem.":slash_tmp" = "read"';
  chamber.write(config, chamber.read(config).replace(/sandbox_workspace_write.*/, own));
  chamber.env.TMPDIR = chamber.path("../tmp");
  for (const name of ["../tmp/x", "../granted/x"]) chamber.write(name, "");
  chamber.write(".cryo/env", "GREETING=only-in-the-file\n", 0o600);
  execaSync("git", ["init", "-q", chamber.dir]);
  model.steps = [
    shell("cat .cryo/env > seen; echo a >> own; echo a > ../granted/a; echo a > .git/a; echo a > ../a"),
    IDLE,
  ];
  await chamber.start(1);
  expect(chamber.history()).toMatchObject([{ outcome: "ok" }]);
  expect(["seen", "own", "../granted/a", ".git/a", "../a"].map((name) => chamber.read(name))).toEqual([
    "",
    "a\n",
    "a\n",
    "",
    "",
  ]);

  model.steps.push(shell("cat .cryo/env own > seen"), IDLE);
  await chamber.ok("send", "Again");
  expect((await chamber.sessions(2))[1]).toMatchObject({ outcome: "ok", resumed: true });
  expect(chamber.read("seen")).toBe("a\n");
  expect(chamber.read(".cryo/env")).toContain("only-in-the-file");
});

test("codex runs with --approve-for-me", async () => {
  const chamber = chamberFor({ codex: await startModel({ steps: [IDLE] }) });
  chamber.write("cryo.toml", 'agent = "codex --approve-for-me"');
  await chamber.start(1);
  expect(chamber.history()).toMatchObject([{ outcome: "ok" }]);
});
