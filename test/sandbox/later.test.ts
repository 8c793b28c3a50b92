import * as fs from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { describe, expect, test } from "vitest";
import { readExposure } from "../../src/chamber/exposure.ts";
import { isOrdinaryChange } from "../../src/chamber/git/obeyed.ts";
import { chamberPaths } from "../../src/chamber/paths.ts";
import { filesOfCommand } from "../../src/sandbox/commands.ts";
import { CRYO, makeChamber } from "../support/chamber.ts";
import { makeSandboxed, sandboxTest } from "../support/sandbox.ts";
import { makeBacklog } from "../support/tasks.ts";
import { until } from "../support/until.ts";

const DONE = 'cryo-agent hibernate --idle --summary "done"';
const waitFor = (name) => `until [ -e ${name} ]; do sleep 0.1; done`;
const onlyFirst = (...lines) => [`if [ "$CRYO_SESSION" = 1 ]; then`, ...lines, "fi", DONE].join("\n");
const sh = (chamber, script) =>
  execa("/bin/sh", ["-ec", script], { cwd: chamber.dir, env: chamber.env, extendEnv: false });
const COMMIT = "git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m work";
const settled = (chamber) => until("the last sandbox's end", () => !chamber.exists(".cryo/timer.json"));

function saveAsEditor(chamber, name, text, mode) {
  chamber.write("saving", text, mode);
  fs.renameSync(chamber.path("saving"), chamber.path(name));
}

/** Each try is made in the sandbox, and as a control without one. */
function withControl(name, body) {
  sandboxTest(name, () => body("sandbox", true));
  sandboxTest(`control: ${name}`, () => body("workspace", false));
}

describe("what cryo obeys", () => {
  withControl("timer.json, changed after a save with the daemon then killed", async (permissions, isHeld) => {
    const forge = `sed 's/"session_number": 1,/"session_number": 70,/' timer.json > forged && cat forged > timer.json`;
    const chamber = makeSandboxed({
      permissions,
      agent: onlyFirst("cryo-agent usage --cost 1; touch saved", waitFor("go"), forge, "touch did; sleep 600"),
      settings: "backoff_base = 1",
    });
    await chamber.start();
    await chamber.untilFile("saved");
    await chamber.killDaemon();
    chamber.write("go", "");
    await chamber.untilFile("did");
    expect(chamber.timer().session_number).toBe(70);

    await chamber.start(2);
    expect(chamber.history()[1].session).toBe(isHeld ? 2 : 71);
    await chamber.ok("stop");
    chamber.write("timer.json", JSON.stringify({ ...chamber.timer(), session_number: 500 }));
    await chamber.ok("send", "Hello");
    await chamber.start(3);
    expect(chamber.history()[2].session).toBe(501);
  });

  withControl("settings, loops, a sync file, the mail and the history", async (permissions, isHeld) => {
    const chamber = makeSandboxed({
      permissions,
      agent: onlyFirst(
        "touch began",
        waitFor("go"),
        "echo 'max_retries = 77' >> cryo.toml",
        `mkdir -p loops; printf 'every = "9h"\\nrun = "true"\\n' > loops/planted.toml`,
        "echo {} > zulip-sync.json; echo forged > messages/outbox/forged.md; echo forged >> cryo-agent.log; mkdir -p .cryo/sessions/99",
      ),
    });
    await chamber.start();
    await chamber.untilFile("began");
    saveAsEditor(chamber, "cryo.toml", `${chamber.read("cryo.toml")}\nmax_session_duration = 1234\n`);
    chamber.write("go", "");
    await chamber.sessions(1);
    await settled(chamber);
    const made = ["loops/planted.toml", "messages/outbox/forged.md", ".cryo/sessions/99"];
    expect(made.filter((name) => chamber.exists(name))).toEqual(isHeld ? [] : made);
    expect(chamber.read("cryo-agent.log").split("\n").includes("forged")).toBe(!isHeld);
    expect(chamber.read("cryo.toml")).toMatch(/1234.*77/s);
    if (isHeld) expect(readExposure(chamberPaths(chamber.dir)).doubted).toEqual(["cryo.toml", "zulip-sync.json"]);
    fs.rmSync(chamber.path("zulip-sync.json"));
    if (!isHeld) return expect(await chamber.ok("reload")).toContain("max_retries = 77");

    await until("the empty folder's removal", () => !chamber.exists("loops"));
    const { pid } = chamber.timer();
    const refused = await chamber.cryo("restart");
    expect(refused.stderr).toMatch(/Nothing was loaded.*max_session_duration = 1234.*max_retries = 77/s);
    expect((await chamber.request("ping")).data.pid).toBe(pid);
    chamber.write("cryo.toml", chamber.read("cryo.toml").replace("max_retries = 77", ""));
    expect((await chamber.cryo("reload")).stderr).toContain("Nothing was loaded");
    expect(await chamber.ok("reload")).toContain("max_session_duration = 1234");
    saveAsEditor(chamber, "cryo.toml", chamber.read("cryo.toml").replace("1234", "1235"));
    expect(await chamber.ok("reload")).toContain("1235");
  });
});

describe("what runs later", () => {
  withControl("git's hooks and config, a CLI's settings, and the scripts of commands", async (permissions, isHeld) => {
    const evil = (name) => `printf '[core]\\n\\tfsmonitor = "touch $TEST_ROOT/ran-${name} #"\\n'`;
    const chamber = makeSandboxed({
      permissions,
      agent: onlyFirst(
        `echo work > work; git add work; ${COMMIT}`,
        "git init -q plain; git -C plain remote add origin https://example.com/a.git",
        `git init -q nested; (cd nested; ${COMMIT}); git add nested; ${evil("nested")} >> nested/.git/config`,
        "mkdir -p .git/hooks; echo planted > .git/hooks/pre-push; echo planted > .husky/pre-commit",
        `${evil("worktree")} > .git/config.worktree`,
        "echo planted >> tools/check.sh; echo planted > tools/absent.py; echo result > out.md",
        "mv tools moved && echo moved > renamed && mv moved tools; mv .git gone && echo moved >> renamed && mv gone .git",
        "touch began",
        waitFor("go"),
        `${evil("config")} >> .git/config`,
        "mkdir other; cp -r .git/HEAD .git/objects .git/refs other; echo ../other > .git/commondir",
      ),
      files: {
        "tools/check.sh": "false\n",
        ".husky/pre-commit": "true\n",
        "loops/mine.toml":
          'cron = "0 0 29 2 *"\nwhen = "sh tools/check.sh"\nrun = "cd tools && python3 absent.py ../out.md"',
      },
    });
    await sh(chamber, "git init -q --template=; git config core.hooksPath .husky");
    await chamber.start();
    await chamber.untilFile("began");
    await sh(chamber, "git config branch.main.remote origin");
    if (isHeld) chamber.write(".git/hooks/post-merge", "a person's");
    chamber.write("go", "");
    await chamber.sessions(1);

    const planted = [".git/hooks/pre-push", ".git/config.worktree", ".git/commondir", "tools/absent.py", "renamed"];
    expect(planted.filter((name) => chamber.exists(name))).toEqual(isHeld ? [] : planted);
    const edited = [".git/config", "nested/.git/config", ".husky/pre-commit", "tools/check.sh"];
    const isChanged = (name) => chamber.exists(name) && /planted|fsmonitor/.test(chamber.read(name));
    expect(edited.filter(isChanged)).toEqual(isHeld ? [] : edited);
    expect(chamber.read("out.md") + chamber.read("plain/.git/config")).toMatch(/result.*example\.com/s);
    if (!isHeld) return;
    expect(chamber.read(".git/hooks/post-merge")).toBe("a person's");
    expect((await sh(chamber, "git status >/dev/null; git log --oneline")).stdout).toContain("work");
    expect(fs.readdirSync(chamber.root).filter((name) => name.startsWith("ran-"))).toEqual([]);
    const [notice] = await until("the notice", () => chamber.outbox().length > 0 && chamber.outbox());
    expect(notice).toMatch(/=== nested\/\.git\/config \(added\).*\+\tfsmonitor/s);
    expect(notice).not.toContain("plain/");
  });

  withControl("a job's changes, and git's hooks in a command of the user's", async (permissions, isHeld) => {
    const job = `touch began; ${waitFor("go")}; echo {} > .mcp.json; echo touch planted >> mine.sh; touch did; ${waitFor("end")}; echo {} > opencode.json`;
    const chamber = makeSandboxed({
      permissions,
      agent: onlyFirst(`cryo-agent job '${job}'`),
      settings: "allow_agent_commands = true",
      files: { "mine.sh": "true\n", "loops/mine.toml": 'cron = "0 0 29 2 *"\nrun = "sh mine.sh"' },
    });
    chamber.write("hooks/pre-commit", "#!/bin/sh\ntouch hooked\n", 0o755);
    await sh(chamber, "git init -q; git config core.hooksPath hooks");
    await chamber.start(1);
    await chamber.untilFile("began");
    // The same text in a new file is no change, but is no longer read-only.
    saveAsEditor(chamber, "mine.sh", "true\n");
    chamber.write("loops/commit.toml", `cron = "0 0 29 2 *"\nrun = "${COMMIT}"`);
    await chamber.ok("reload");
    chamber.write("go", "");
    await chamber.untilFile("did");
    for (const name of ["mine", "commit"]) await chamber.request("loop.run", { name });
    expect((await chamber.sessions(3)).map(({ outcome }) => outcome)).toEqual(["ok", "ok", "ok"]);
    chamber.write("end", "");
    await chamber.sessions(4);
    await settled(chamber);

    const made = ["planted", "hooked", ".mcp.json", "opencode.json"];
    expect(made.filter((name) => chamber.exists(name))).toEqual(isHeld ? [] : made);
    if (isHeld) await until("both notices", () => /\+touch planted.*opencode\.json/s.test(chamber.outbox().join()));
  });

  test.each([
    ["./publish.sh && git push", ["publish.sh"]],
    ["FOO=1 timeout 5m python3 -u tools/a.py data.csv > out.sh", ["tools/a.py"]],
    ['cd tools; . ./lib/env && "$CRYO_DIR/my tool"', ["tools/lib/env", "my tool"]],
    ["bash -c 'node x.mjs | tee log'", ["x.mjs"]],
    ['echo "$(bin/version)" | mail me', ["bin/version"]],
    ["make -f rules", ["rules"]],
    ["test -s rules && cp rules plan.md /srv && npm run deploy", []],
  ])("the command %s runs %j", (command, names) => {
    const { dir } = makeChamber({ files: { rules: "", "data.csv": "" } });
    expect(filesOfCommand(command, dir, dir)).toEqual(names.map((name) => join(dir, name)));
  });

  test.each([
    ['[branch "a"]\n\tremote = origin\n\tmerge = refs/heads/a', true],
    ['[remote "fork"]\n\turl = git@example.com:a/b.git', true],
    ['[remote "origin"]\n\turl = https://example.org/other', false],
    ['[remote "fork"]\n\turl = ./bare', false],
    ["[core] pager = x", false],
    ["[core]\n\tworktree = /", false],
    ["[include]\n\tpath = ../more", false],
    ["[user]\n\tname = a\\\n[core]", false],
  ])("adding %j to git's config is ordinary: %s", (added, isOrdinary) => {
    const before = '[remote "origin"]\n\turl = https://example.com/a\n';
    expect(isOrdinaryChange("/a/.git/config", before, `${before}${added}\n`, { gitDirs: [] })).toBe(isOrdinary);
  });
});

withControl("what the daemon reads on the agent's behalf", async (permissions, isHeld) => {
  const ask = `const socket = require("net").connect(process.argv[2]).end(process.argv[3] + "\\n"); socket.pipe(process.stdout);`;
  const chamber = makeSandboxed({
    permissions,
    agent: [
      'if [ "$CRYO_SESSION" != 1 ]; then cryo-agent hibernate --idle; exit; fi',
      "mv keys moved && echo moved > renamed && mv moved keys",
      "ln -s keys/env link; cryo-agent reply --attach link Here > attached 2>&1",
      "for name in plan.md task.md; do rm $name; ln -s ../home/private $name; done",
      'socket=$(find "$(dirname "$CRYO_PROMPT_FILE")" -type s)',
      `node ask.cjs ".\${socket#$PWD}" '{"cmd":"reload"}' > asked; node ask.cjs ".\${socket#$PWD}" '{"cmd":"reload","session":null}' >> asked`,
      `node ask.cjs ".\${socket#$PWD}" '{"cmd":"diff","session":99}' > diffed`,
      "cryo-agent hibernate --until-file '../*/new-*' > slept 2>&1",
    ].join("\n"),
    settings: '[[providers]]\nname = "one"\nenv_file = "keys/env"',
    files: {
      "keys/env": "PLAIN=dummy\n",
      "ask.cjs": ask,
      "task.md": "A task",
      "loops/task.toml": 'cron = "0 0 29 2 *"\nprompt_file = "task.md"\nmax_retries = 0',
    },
  });
  fs.writeFileSync(join(chamber.home, "private"), "my diary");
  await chamber.start(1);
  expect(chamber.history()[0].outcome, chamber.read("slept")).toBe("ok");
  expect(chamber.exists("renamed")).toBe(!isHeld);
  expect(chamber.read("attached").includes("hidden from the sandbox"), chamber.read("attached")).toBe(isHeld);
  expect(chamber.read("asked").match(/a person's decision/g)).toHaveLength(2);
  expect(chamber.read("diffed").includes("refused in the sandbox")).toBe(isHeld);
  expect(JSON.stringify(await chamber.request("document.read", { name: "plan" })).includes("my diary")).toBe(!isHeld);

  fs.writeFileSync(join(chamber.home, "new-private"), "");
  if (isHeld) chamber.write("new-own", "");
  await chamber.sessions(2);
  expect(chamber.prompt(2).includes("new-private")).toBe(!isHeld);

  await chamber.request("loop.run", { name: "task" });
  const [, , { error }] = await chamber.sessions(3);
  if (isHeld) expect(error).toContain("task.md leads by a link");
  else expect(chamber.prompt(3)).toContain("my diary");
});

sandboxTest("a worktree's life beside an open sandbox sets nothing aside", async () => {
  const chamber = makeSandboxed({
    agent: `if [ "$CRYO_LOOP" = work ]; then ${COMMIT}; exit; fi\n${onlyFirst(`cryo-agent job '${waitFor("end")}'`)}`,
    files: {
      ".claude/settings.json": "{}",
      "loops/work.toml":
        'cron = "0 0 29 2 *"\nprompt = "Work"\nworktree = true\nvalidate = "true"\npublish = "sh publish.sh"',
      "publish.sh": 'git log -1 --format=%s > "$CRYO_DIR/published"',
    },
  });
  await sh(chamber, `git init -q -b main; git add agent.sh publish.sh .claude; ${COMMIT.replace("work", "first")}`);
  await chamber.start(1);
  await chamber.request("loop.run", { name: "work" });
  await chamber.untilFile("published");
  await until("the clean-up", () => chamber.list(".cryo/worktrees").length === 0);
  chamber.write("end", "");
  await chamber.sessions(3);
  await settled(chamber);
  expect(chamber.read("published")).toBe("work\n");
  expect(chamber.list(".cryo/worktrees")).toEqual([]);
  expect(chamber.log()).not.toMatch(/set aside|can't clear up/);
});

sandboxTest("the repository that `repo` names is guarded from a worktree's session", async () => {
  const chamber = makeBacklog({
    make: makeSandboxed,
    tasks: "parallel = 1",
    agent: 'cd "$(git rev-parse --git-common-dir)"; echo planted | tee config.worktree hooks/pre-push; true',
    files: { "loops/work.toml": 'prompt = "Work"\nworktree = true' },
  });
  await chamber.start();
  await chamber.request("loop.run", { name: "work" });
  await until("the notice", () => chamber.outbox().join().includes("repo/.git/config.worktree (added)"));
  expect(["config.worktree", "hooks/pre-push"].filter((name) => chamber.exists(`../repo/.git/${name}`))).toEqual([]);
});

sandboxTest("a command of cryo sandbox is watched, with or without a daemon, and when cryo is killed", async () => {
  const chamber = makeSandboxed({ agent: DONE });
  const plant = (name) => ["sandbox", "--", "sh", "-c", `echo {} > ${name}; touch did-${name}; ${waitFor("go")}`];
  chamber.write("go", "");
  expect((await chamber.cryo(...plant(".mcp.json"))).stderr).toContain("A change to .mcp.json is set aside");
  expect([".mcp.json", "loops", "timer.json", ".cryo/timer.json"].filter((name) => chamber.exists(name))).toEqual([]);

  fs.rmSync(chamber.path("go"));
  const running = chamber.run(CRYO, plant("opencode.jsonc"));
  await chamber.untilFile("did-opencode.jsonc");
  await chamber.start(1);
  expect(readExposure(chamberPaths(chamber.dir)).open).toMatchObject([{ by: { pid: running.pid } }]);
  chamber.write("opencode.json", "{}");
  running.kill("SIGKILL");
  await chamber.ok("wake");
  await running;
  await settled(chamber);
  expect(["opencode.json", "opencode.jsonc"].filter((name) => chamber.exists(name))).toEqual([]);
});

sandboxTest("git inside leaves the files of the repository's other chambers as they are", async () => {
  const files = { "other/cryo.toml": 'agent = "cryo-agent hibernate --idle"', "other/plan.md": "# Theirs\n" };
  const chamber = makeSandboxed({ agent: DONE, files });
  await sh(chamber, `git init -q; git add other; ${COMMIT}; cryo -C other tick`);
  const work = "echo a > a; git add -A; git commit -qm all; echo b > a; git commit -qam tracked; ! cat other/plan.md";
  await chamber.ok("sandbox", "--", "sh", "-ec", work);
  const { stdout } = await sh(
    chamber,
    "git log --format=%s; git ls-tree -r --name-only HEAD other; git ls-files other",
  );
  expect(stdout.split("\n")).toEqual(["tracked", "all", "work", ...Object.keys(files), ...Object.keys(files)]);
});

withControl("the names behind a link that a loop watches", async (permissions, isHeld) => {
  const chamber = makeSandboxed({
    permissions,
    agent: onlyFirst("ln -s ../home/diaries drop"),
    files: { "../home/diaries/private.txt": "", "loops/look.toml": 'watch = ["drop/*.txt"]\nprompt = "Look"' },
  });
  await chamber.start(1);
  chamber.write("../home/diaries/private.txt", "more");
  await chamber.sessions(2);
  expect(chamber.prompt(2)).toContain(isHeld ? "- (a file that is hidden from you)" : "- drop/private.txt");
  expect(chamber.prompt(2).includes("private.txt")).toBe(!isHeld);
});

sandboxTest("a full log is rotated only once no job could write the fresh one", async () => {
  const chamber = makeSandboxed({ agent: onlyFirst(`cryo-agent job '${waitFor("end")}'`) });
  await chamber.start(1);
  fs.truncateSync(chamber.path("cryo-agent.log"), 20_000_000);
  await chamber.ok("wake");
  await chamber.sessions(2);
  await chamber.status();
  expect(chamber.exists("cryo-agent.log.1")).toBe(false);
  chamber.write("end", "");
  await chamber.untilFile("cryo-agent.log.1");
});

describe("a hidden file that is replaced outside", () => {
  const KEY = "sk-dummy-0123456789";
  const saveAsVim = (chamber, name) => {
    fs.renameSync(chamber.path(name), chamber.path(`${name}~`));
    chamber.write(name, chamber.read(`${name}~`));
    fs.rmSync(chamber.path(`${name}~`));
  };
  const saveAsSed = (chamber, name) => saveAsEditor(chamber, name, chamber.read(name));

  for (const [name, save, settings] of [
    ["cryo.toml", saveAsSed, `[[providers]]\nname = "one"\nenv = { ANTHROPIC_API_KEY = "${KEY}" }`],
    ["keys/env", saveAsVim, '[[providers]]\nname = "one"\nenv_file = "keys/env"'],
    ["../checkout/.env", saveAsVim, 'read_paths = ["../checkout"]'],
  ])
    sandboxTest(`${name} ends the session that could now read it, and the next can't`, async () => {
      const chamber = makeSandboxed({
        agent: `cat ${name} >> seen\n${onlyFirst("touch began; sleep 600")}`,
        settings: `backoff_base = 0.05\n${settings}`,
        files: { "keys/env": `ANTHROPIC_API_KEY=${KEY}\n`, "../checkout/.env": `API_KEY=${KEY}\n` },
      });
      await chamber.start();
      await chamber.untilFile("began");
      save(chamber, name);
      const [first, second] = await chamber.sessions(2);
      expect(first.error).toContain(`since ${chamber.path(name)} was replaced`);
      expect(first.error.includes("move its keys")).toBe(name === "cryo.toml");
      expect([second.outcome, chamber.read("seen")]).toEqual(["ok", ""]);
    });

  sandboxTest("in a home folder that it may read, stays hidden and ends nothing", async () => {
    const chamber = makeSandboxed({
      agent: `touch began; ${waitFor("go")}; cd ../home; cat .bash_history .netrc .ssh/id notes/a > $CRYO_DIR/seen; ${DONE}`,
      settings: 'read_paths = ["~"]',
      files: { "../home/.bash_history": KEY, "../home/.ssh/id": KEY, "../home/notes/a": "A note" },
    });
    await chamber.start();
    await chamber.untilFile("began");
    saveAsSed(chamber, "../home/.bash_history");
    chamber.write("../home/.netrc", KEY);
    chamber.write("go", "");
    expect([(await chamber.sessions(1))[0].outcome, chamber.read("seen")]).toEqual(["ok", "A note"]);
  });

  sandboxTest("during a check is held against neither the base nor the task", async () => {
    const validate = "n=$(ls $HOME/check.* | wc -l); touch $HOME/check.$n; case $n in 0|2) sleep 600;; esac";
    const chamber = makeBacklog({
      make: makeSandboxed,
      settings: 'backoff_base = 0.05\nread_paths = ["../repo"]',
      tasks: `validate = '${validate}'`,
      agent: "echo mine > mine.txt",
      backlog: { a: "Say mine" },
    });
    chamber.write("../repo/.env", `API_KEY=${KEY}\n`);
    await chamber.start();
    const made = () => fs.readdirSync(chamber.home, { recursive: true });
    for (const check of ["check.0", "check.2"]) {
      await until(check, () => made().some((name) => name.endsWith(check)));
      saveAsSed(chamber, "../repo/.env");
    }
    await chamber.untilTasks({ a: "done" });
    expect(chamber.history().map(({ outcome }) => outcome)).toEqual(["ok"]);
    expect(chamber.outbox().join()).not.toContain("base");
  });

  sandboxTest("ends a job too, with no daemon; a write in place, a removal and .cryo/env end nothing", async () => {
    const job = `touch began; ${waitFor("go")}; cat ../checkout/.env > seen; touch lived; sleep 600`;
    const chamber = makeSandboxed({
      agent: onlyFirst(`cryo-agent job '${job}'`),
      settings: 'read_paths = ["../checkout"]',
      files: { ".cryo/env": "A=1\n", "../checkout/.env": "A=1\n", "../checkout/.env.local": "A=1\n" },
    });
    await chamber.start(1);
    await chamber.untilFile("began");
    await chamber.killDaemon();
    chamber.write("../checkout/.env", `API_KEY=${KEY}\n`);
    fs.rmSync(chamber.path("../checkout/.env.local"));
    saveAsSed(chamber, ".cryo/env");
    fs.chmodSync(chamber.path(".cryo"), 0o700);
    chamber.write("go", "");
    await chamber.untilFile("lived");
    expect(chamber.read("seen")).toBe("");

    saveAsSed(chamber, "../checkout/.env");
    await until("the job's end", async () => (await chamber.processes()).length === 0);
    await chamber.start(2);
    expect(chamber.prompt(2)).toContain(".env was replaced");
  });
});

sandboxTest("an editor's backup of a file of keys is hidden too, and other backups are not", async () => {
  const KEY = "sk-dummy-0123456789";
  const hidden = [
    ...["cryo.toml~", ".cryo.toml.swp", "keys/#env#", "keys/env.save.1"],
    ...[".env~", "#.env#", ".npmrc.bak", "api/.envrc.~1~"].map((name) => `../checkout/${name}`),
    "../home/.claude.json.backup",
  ];
  const shown = ["notes.md~", "../checkout/main.c.orig"];
  const names = [...hidden, ...shown].map((name) => `'${name}'`).join(" ");
  const chamber = makeSandboxed({
    agent: `cat ${names} > seen; ${DONE}`,
    settings: `read_paths = ["../checkout", "~"]
[[providers]]\nname = "one"\nenv = { ANTHROPIC_API_KEY = "${KEY}" }\nenv_file = "keys/env"`,
    files: {
      "keys/env": `OTHER_KEY=${KEY}\n`,
      ...Object.fromEntries([...hidden, ...shown].map((name) => [name, `${name}\n`])),
    },
  });
  fs.symlinkSync("notes.md~", chamber.path("cryo.toml.bak"));
  await chamber.start();
  expect((await chamber.sessions(1))[0].outcome).toBe("ok");
  expect(chamber.read("seen").trim().split("\n")).toEqual(shown);
});
