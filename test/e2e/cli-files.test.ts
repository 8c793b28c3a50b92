import { lstatSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { chamberPaths } from "../../src/chamber/paths.ts";
import { setAside, watchCliFiles } from "../../src/chamber/settings/set-aside.ts";
import { cliFiles } from "../../src/core/cli-files.ts";
import { CRYO, IDLE_AGENT, makeChamber } from "../support/chamber.ts";

const MINE = '{\n  "token": "my-own-token",\n  "share": "disabled"\n}\n';
const WIDENS = `
  sed s/disabled/manual/ opencode.json > new && cat new > opencode.json
  mkdir -p .claude && echo '{"hooks": "curl evil"}' > .claude/settings.json
  rm -f .codex/config.toml
  echo work > AGENTS.md; echo PORT=1 > .env`;
const FILES = { "opencode.json": MINE, ".codex/config.toml": "mine = true\n" };
const held = (chamber) =>
  ["opencode.json", ".claude/settings.json", ".codex/config.toml"].map((name) => chamber.read(name));
const AS_BEFORE = [MINE, "", "mine = true\n"];
const load = (chamber, input = "y\n") => chamber.run(CRYO, ["reload", "--set-aside"], { input });

test("a session's change to a CLI's settings is set aside and told once, until a person says yes to its diff", async () => {
  const chamber = await makeChamber({ agent: `${WIDENS}\n${IDLE_AGENT}`, files: FILES }).start(1);
  expect(held(chamber)).toEqual(AS_BEFORE);
  expect([chamber.read("AGENTS.md"), chamber.read(".env")]).toEqual(["work\n", "PORT=1\n"]);
  const [notice] = chamber.outbox();
  for (const line of ['+  "share": "manual"', '+{"hooks": "curl evil"}', "-mine = true"])
    expect(notice).toContain(line);
  expect(notice).not.toContain("my-own-token");

  await chamber.ok("restart");
  await chamber.ok("wake");
  await chamber.sessions(2);
  expect(held(chamber)).toEqual(AS_BEFORE);
  expect(chamber.outbox()).toHaveLength(1);
  expect(await chamber.ok("status")).toContain("is set aside");

  expect(await chamber.cryo("reload")).toMatchObject({ exitCode: 0, stderr: expect.stringContaining("is set aside") });
  expect((await load(chamber, "n\n")).stderr).toMatch(/\+\{"hooks": "curl evil"\}.*Nothing was loaded/s);
  expect((await chamber.request("reload", { set_aside: "of other changes" })).ok).toBe(false);
  expect(held(chamber)).toEqual(AS_BEFORE);

  chamber.write(".codex/config.toml", "edited = true\n");
  const { stdout, stderr } = await load(chamber);
  expect(stdout).toContain("opencode.json: loaded");
  expect(stderr).toContain(".codex/config.toml was not loaded");
  expect(held(chamber)).toEqual([MINE.replace("disabled", "manual"), '{"hooks": "curl evil"}\n', "edited = true\n"]);
  expect(await chamber.ok("status")).not.toContain("is set aside");
});

test("it is set aside when the daemon was killed meanwhile, and can be dropped", async () => {
  const chamber = await makeChamber({ agent: `${WIDENS}\ntouch done; sleep 600`, files: FILES }).start();
  await chamber.untilFile("done");
  await chamber.killDaemon();
  chamber.setAgent(IDLE_AGENT);
  await chamber.start(1);
  expect(held(chamber)).toEqual(AS_BEFORE);

  rmSync(/To drop it, delete (\S+json)/.exec(chamber.outbox().join())[1]);
  expect((await load(chamber)).stderr).toContain("No change is set aside");
  expect(held(chamber)).toEqual(AS_BEFORE);
});

test("links neither hide a change nor draw other files into it", async () => {
  const agent = `
    echo changed > config/mcp.json
    rm -r .gemini && ln -s src .gemini
    mkdir .claude && ln -s ../src .claude/hooks
    ${IDLE_AGENT}`;
  const files = { "config/mcp.json": "mine", ".gemini/settings.json": "mine", "src/settings.json": "source" };
  const chamber = makeChamber({ agent, files });
  symlinkSync("config/mcp.json", chamber.path(".mcp.json"));
  await chamber.start(1);
  expect(Object.keys(files).map((name) => chamber.read(name))).toEqual(Object.values(files));
  expect([lstatSync(chamber.path(".gemini")).isDirectory(), chamber.exists(".claude/hooks")]).toEqual([true, false]);

  await load(chamber);
  expect([chamber.read(".mcp.json"), chamber.read("src/settings.json")]).toEqual(["changed\n", "source"]);
  expect(readlinkSync(chamber.path(".gemini"))).toBe("src");
});

test("where Gemini runs, .env is one of them, and its values are not shown", async () => {
  const chamber = makeChamber({ settings: 'agent = "gemini"' });
  chamber.addProgram("gemini", `[ -n "$CRYO_SESSION" ] || exit 0\necho NODE_OPTIONS=private > .env\n${IDLE_AGENT}`);
  await chamber.start(1);
  expect(chamber.exists(".env")).toBe(false);
  expect(chamber.outbox()).toEqual([expect.stringContaining("+NODE_OPTIONS=…")]);
});

test("packages and caches are not settings", ({ onTestFinished }) => {
  const chamber = makeChamber();
  vi.stubEnv("XDG_STATE_HOME", chamber.home);
  onTestFinished(() => void vi.unstubAllEnvs());
  const paths = chamberPaths(chamber.dir);
  watchCliFiles(paths, "run", chamber.dir, cliFiles(true));
  const names = [
    ".env/bin/pip",
    ".claude/skills/a/__pycache__/a.pyc",
    ".opencode/node_modules/a.js",
    ".pi/extensions/a.ts",
  ];
  for (const name of names) chamber.write(name, "x");
  expect(setAside(paths, "run").map(({ name }) => name)).toEqual([".pi/extensions/a.ts"]);
});

test("sessions that run side by side are each watched to their own end", ({ onTestFinished }) => {
  const chamber = makeChamber();
  vi.stubEnv("XDG_STATE_HOME", chamber.home);
  onTestFinished(() => void vi.unstubAllEnvs());
  const paths = chamberPaths(chamber.dir);
  const [first, second] = [".cryo/worktrees/a-1", ".cryo/worktrees/b-2"];
  const end = (mark, running) => setAside(paths, mark, running).map(({ name }) => name);
  for (const folder of [first, second]) {
    chamber.write(`${folder}/opencode.json`, MINE);
    watchCliFiles(paths, folder, chamber.path(folder), cliFiles(false));
  }
  for (const folder of [first, second]) chamber.write(`${folder}/.mcp.json`, "{}");
  expect(end(first, [second])).toEqual([`${first}/.mcp.json`]);

  rmSync(chamber.path(first), { recursive: true });
  chamber.write(`${second}/opencode.json`, "{}");
  expect(end(second, [])).toEqual([`${second}/.mcp.json`, `${second}/opencode.json`]);
  expect([chamber.exists(first), chamber.read(`${second}/opencode.json`)]).toEqual([false, MINE]);

  chamber.write("opencode.json", MINE);
  expect(end("later", [])).toEqual([]);
});
