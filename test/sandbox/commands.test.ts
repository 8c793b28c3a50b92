import * as fs from "node:fs";
import { join } from "node:path";
import { parse } from "smol-toml";
import { expect, test } from "vitest";
import { OWNER, TOKEN, telegram } from "../channels/stand-ins/telegram.ts";
import { initArguments } from "../channels/telegram-support.ts";
import { makeChamber } from "../support/chamber.ts";
import { makeSandboxed, sandboxTest, serve } from "../support/sandbox.ts";
import { until } from "../support/until.ts";
import { startWeb } from "../web/server.ts";

const DONE = 'cryo-agent hibernate --idle --summary "done"';
const UNSET = { CRYO_PERMISSIONS: "" };
const leftovers = (chamber) => fs.readdirSync(chamber.root).filter((name) => name.startsWith("cryo-"));

sandboxTest("init sandboxes a known agent, tries that, and names no restriction of the CLI's", async () => {
  const chamber = makeSandboxed({ bare: true, env: { ...UNSET, USER: "root" } });
  chamber.addProgram("claude", "exit 1");
  const { stdout, stderr } = await chamber.cryo("init");
  expect(parse(chamber.read("cryo.toml"))).toMatchObject({ agent: "claude", permissions: "sandbox", read_hosts: [] });
  expect(stdout).toContain("The sandbox works here");
  expect([stdout.includes("tools ="), stderr, leftovers(chamber)]).toEqual([false, "", []]);
});

test("init leaves a script outside, and writes what CRYO_PERMISSIONS says", async () => {
  const chamber = makeChamber({ bare: true, env: UNSET });
  await chamber.ok("-C", "script", "init", "--agent", "true");
  expect(parse(chamber.read("script/cryo.toml"))).not.toHaveProperty("permissions");
  chamber.env.CRYO_PERMISSIONS = "full";
  await chamber.ok("-C", "told", "init");
  expect(parse(chamber.read("told/cryo.toml")).permissions).toBe("full");
});

test.each([
  [
    "the public registries where no manager says otherwise",
    ["package.json", "yarn.lock", "pyproject.toml", "Cargo.toml", "go.mod"],
    {},
    {},
    "registry.npmjs.org registry.yarnpkg.com pypi.org files.pythonhosted.org index.crates.io static.crates.io proxy.golang.org sum.golang.org",
  ],
  [
    "the managers' own registries, with no login",
    ["package.json", "pnpm-lock.yaml", "yarn.lock", "uv.lock", "Cargo.toml", "go.mod"],
    {
      npm: '{\n  "registry": "https://me:hunter2@npm.example/a/",\n  "@us:registry": "http://localhost:4873/@us/",\n  "proxy": "http://proxy.example"\n}',
      pnpm: '{\n  "registry": "https://pnpm.example:8443/"\n}',
      yarn: "https://yarn.example",
      pip: "global.index-url='https://hunter2:p/w@pip.example/simple'",
      go: "https://go.example,https://go2.example|direct",
    },
    {
      "requirements.txt": "--extra-index-url https://extra.example/simple\nx @ https://other.example/x.whl\n",
      "uv.toml": '[[index]]\nurl = "https://uv.example/simple"\ndefault = true\n',
      ".cargo/config.toml":
        'source.crates-io.replace-with = "m"\nsource.m.registry = "sparse+https://cargo.example/"\n',
    },
    "npm.example localhost:4873 pnpm.example:8443 yarn.example pip.example extra.example uv.example cargo.example go.example go2.example sum.golang.org",
  ],
  [
    "a registry that npm keeps quiet about",
    ["package.json"],
    { npm: "{}" },
    { "../home/.npmrc": "registry=https://me:hunter2@npm.example/\r\n; @old:registry=https://old.example/\r\n" },
    "npm.example",
  ],
])("init lets the agent read %s", async (_what, marks, answers, files, hosts) => {
  const empty = Object.fromEntries(marks.map((name) => [name, ""]));
  const chamber = makeChamber({ bare: true, env: UNSET, files: { ...empty, ...files } });
  for (const [name, answer] of Object.entries(answers)) chamber.addProgram(name, `cat <<'EOF'\n${answer}\nEOF`);
  await chamber.ok("init");
  expect(parse(chamber.read("cryo.toml")).read_hosts).toEqual(hosts.split(" "));
  expect(chamber.read("cryo.toml")).not.toContain("hunter2");
});

test.runIf(process.platform === "linux")(
  "without the sandbox's programs init warns, doctor fails and start refuses, each with both ways out",
  async () => {
    const chamber = makeChamber({ bare: true, env: UNSET });
    chamber.addProgram("claude", 'touch "$TEST_ROOT/ran"');
    const said = expect.stringMatching(/needs bubblewrap, socat, ripgrep.*[Ii]nstall.*permissions = "workspace"/);
    expect(await chamber.cryo("init")).toMatchObject({ exitCode: 0, stderr: said });
    expect(await chamber.cryo("doctor")).toMatchObject({ exitCode: 1, stdout: said });
    expect(await chamber.cryo("start")).toMatchObject({ exitCode: 1, stderr: said });
    expect(await chamber.cryo("sandbox", "--", "touch", "../ran")).toMatchObject({ exitCode: 1, stderr: said });
    expect([chamber.exists("../ran"), chamber.exists("timer.json"), leftovers(chamber)]).toEqual([false, false, []]);
  },
);

test("a chamber of shell loops starts with no sandbox for the agent that it never runs", async () => {
  const files = { "cryo.toml": "", "loops/a.toml": 'run = "true"' };
  expect(await makeChamber({ bare: true, env: UNSET, files }).cryo("start")).toMatchObject({
    exitCode: 0,
    stderr: expect.not.stringContaining("sandbox"),
  });
});

test('start and doctor say what a CLI reaches under "workspace", but not in a container', async () => {
  const chamber = makeChamber({ settings: 'agent = "codex"\npermissions = "workspace"' });
  chamber.addProgram("codex", DONE);
  expect((await chamber.cryo("doctor")).stdout).not.toContain("can still read");
  chamber.env.CRYO_PERMISSIONS = "";
  const said = /codex can still read.*\.cryo\/env.*permissions = "sandbox"/;
  expect((await chamber.cryo("doctor")).stdout).toMatch(said);
  expect((await chamber.cryo("start")).stderr).toMatch(said);
  expect((await chamber.cryo("sandbox")).stderr).toContain("codex runs in no sandbox");
});

test("a pod has no sandbox: its default is workspace, and a chamber that asks for one is told what to set", async () => {
  const chamber = makeChamber({ settings: 'agent = "claude"', env: UNSET });
  expect(await chamber.ok("kubernetes", "--image", "cryo:1")).toMatch(/CRYO_PERMISSIONS"?,?\s+"?value"?: "?workspace/);
  chamber.write("cryo.toml", 'agent = "claude"\npermissions = "sandbox"');
  expect((await chamber.cryo("kubernetes", "--image", "cryo:1")).stderr).toMatch(
    /restricted pod.*"workspace" or "full"/,
  );
});

sandboxTest("cryo sandbox lists what the agent has, with no secret's value, and runs a command in there", async () => {
  const chamber = makeSandboxed({
    settings: `read_paths = ["../notes"]\nread_hosts = ["pkg.example"]\n[secrets]\nTOKEN = ["api.example"]\nABSENT = ["api.example"]`,
    files: {
      ".cryo/env": "TOKEN=dummy-0123456789\nOTHER=dummy-other\n",
      "../notes/a": "noted\n",
      "loops/own.toml": 'prompt = "Look"\nhosts = ["loop.example"]',
    },
  });
  fs.writeFileSync(join(chamber.home, "private"), "my diary");
  const [text, json] = [await chamber.ok("sandbox"), await chamber.json("sandbox", "--loop", "own")];
  expect(text).toMatch(
    new RegExp(`^Writable\n.*\n +${chamber.dir}\n.*/notes\n.*GET and HEAD only\n  pkg.example`, "s"),
  );
  expect(json.paths).toContainEqual({ path: chamber.path(".cryo"), access: "hidden", place: "cryo" });
  expect(json.hosts).toContainEqual({ host: "loop.example", access: "full", source: "hosts" });
  expect(json.secrets).toEqual([{ name: "TOKEN", hosts: ["api.example"] }]);
  expect(text + JSON.stringify(json)).not.toContain("dummy-");

  const script = 'cat - ../notes/a; echo "$1 $TOKEN"; cat .cryo/env ../home/private; exit 7';
  const { exitCode, stdout, stderr } = await chamber.run(
    chamber.path("../bin/cryo"),
    ["sandbox", "--", "sh", "-c", script, "sh", "--json"],
    { input: "typed\n" },
  );
  expect([exitCode, stdout]).toEqual([7, expect.stringMatching(/^typed\nnoted\n--json (?!dummy)\S+$/)]);
  expect(stderr.match(/No such file/g)).toHaveLength(2);
  expect((await chamber.cryo("doctor")).stdout).toMatch(/warning.*ABSENT is not set.*\n.*The sandbox works here/s);

  const waiting = chamber.cryo("sandbox", "--", "sh", "-c", "touch began; sleep 600");
  await chamber.untilFile("began");
  waiting.kill("SIGINT");
  expect((await waiting).exitCode).toBe(130);
  expect([await chamber.processes(), leftovers(chamber)]).toEqual([[], []]);
});

sandboxTest(
  "the prompt tells of the sandbox, and a host that is allowed from the page reaches the same session",
  async () => {
    const { port } = await serve();
    const fetch = `curl -sf --noproxy "" http://localhost:${port}/`;
    const chamber = makeSandboxed({
      agent: `until ${fetch} > answer; do sleep 0.2; done\n${DONE}`,
      settings: 'hosts = ["api.example"]',
    });
    await chamber.start();
    const web = await startWeb(chamber);
    const { matter, exhibits, actions } = await until("the request", async () =>
      (await web.get("/api/status")).json.attention.find(({ kind }) => kind === "permission"),
    );
    expect(chamber.prompt(1)).toMatch(/in a sandbox.*can reach: api\.example\n.*403, and that asks the user/s);
    expect(chamber.prompt(1)).toContain("curl --noproxy '' http://localhost:PORT");
    expect([matter, exhibits]).toMatchObject([
      expect.stringContaining("asks to reach a host"),
      [{ text: `localhost:${port}` }],
    ]);
    expect(await chamber.ok("allow")).toContain(`a1  Host: localhost:${port}`);

    expect((await web.post(`/api/call/${actions[0].cmd}`, actions[0].params)).status).toBe(200);
    await chamber.sessions(1);
    expect([chamber.read("answer"), chamber.timer().session_number]).toEqual(["served", 1]);
    expect(await chamber.ok("sandbox")).toContain(`localhost:${port}  (grant)`);
    expect(await chamber.ok("sandbox", "--", "sh", "-c", fetch)).toBe("served");
  },
);

sandboxTest("a host that is allowed from a chat reaches the same session", async () => {
  const [{ port }, server] = await Promise.all([serve(), telegram()]);
  const chamber = makeSandboxed({
    agent: `until curl -sf --noproxy "" http://localhost:${port}/ > answer; do sleep 0.2; done\n${DONE}`,
    files: { ".cryo/env": `TELEGRAM_BOT_TOKEN=${TOKEN}\n` },
  });
  await chamber.ok(...initArguments(server));
  await chamber.start();
  server.press(OWNER, await server.next(new RegExp(`asks to reach this host.*localhost:${port}`, "s")), "Allow");
  await chamber.sessions(1);
  expect([chamber.read("answer"), chamber.timer().session_number]).toEqual(["served", 1]);
});

sandboxTest("allow and deny take several ids, and allow --all asks once", async () => {
  const ports = (await Promise.all([1, 2, 3, 4, 5, 6].map(serve))).map(({ port }) => port);
  const tries = ports.map((port) => `curl -s --noproxy "" http://localhost:${port}/`);
  const chamber = makeSandboxed({ agent: [...tries, DONE].join("\n") });
  await chamber.start(1);
  await chamber.ok("stop");
  const ids = async (...flags) => (await chamber.json("allow", ...flags)).map(({ id }) => id);
  const answer = (input) => chamber.run(chamber.path("../bin/cryo"), ["allow", "--all"], { input });

  await chamber.ok("deny", "a1", "A2", "use", "a3", "instead");
  expect(
    chamber
      .timer()
      .tools.requests.map(({ reason }) => reason)
      .slice(0, 3),
  ).toEqual(["use a3 instead", "use a3 instead", null]);
  expect(await chamber.cryo("allow", "a3", "a9", "a4")).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining("no request a9"),
  });
  expect(await answer("n\n")).toMatchObject({ exitCode: 1, stdout: expect.stringMatching(/^a5 .*\na6 /s) });
  expect(await ids()).toEqual(["a5", "a6"]);
  expect(await answer("y\n")).toMatchObject({ exitCode: 0, stderr: "Allow 2 requests? [y/N] " });
  expect(await ids("--granted")).toEqual(["a3", "a4", "a5", "a6"]);
});
