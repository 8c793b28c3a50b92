// The table's rows, tried from inside. Each scene also runs with no sandbox, to show that what is refused would work there.

import { execFileSync } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { CRYO } from "../support/chamber.ts";
import { untilRuns } from "../support/loops.ts";
import { makeCertificate, makeSandboxed, sandboxTest, serve, tried, tries } from "../support/sandbox.ts";

const DONE = 'cryo-agent hibernate --idle --summary "done"';
const ODD = `it's a "chamber" $HOME [x]*`;
const refused = (names) => Object.fromEntries(Object.keys(names).map((name) => [name, "refused"]));
const git = (chamber, ...args) =>
  execFileSync("git", args, { cwd: chamber.dir, env: chamber.env, encoding: "utf8", stdio: "pipe" }).trim();

/** Runs one session that tries both sets of commands, in the sandbox and with none. Each prints "yes" where it works. */
async function compare(build) {
  const chambers = [];
  for (const permissions of ["sandbox", "workspace"]) {
    const { chamber, allowed, barred, before = "" } = await build(permissions);
    const all = { ...allowed, ...barred };
    chamber.setAgent([before, tries(all), DONE].join("\n"));
    await chamber.start(1);
    const yes = Object.fromEntries(Object.keys(all).map((name) => [name, "yes"]));
    const complaints = Object.keys(all).map((name) => chamber.read(`tried/.${name}`));
    expect(tried(chamber), `${permissions}: ${chamber.history()[0].error}\n${complaints.join("")}`).toEqual({
      ...yes,
      ...(permissions === "sandbox" && refused(barred)),
    });
    chambers.push(chamber);
  }
  return chambers;
}

sandboxTest("it reads and writes what it was given, and sees nothing else of the user's", async () => {
  const [inside] = await compare(async (permissions) => {
    const chamber = makeSandboxed({
      permissions,
      name: `home/projects/${ODD}`,
      settings: 'paths = ["~/notes", "out/on", "~/projects/lib/build"]\nread_paths = ["~/projects", "~/data"]',
      env: { SHELL_ONLY: "yes", LANG: "C.UTF-8" },
      files: { ".cryo/env": "MEANT=yes\n" },
    });
    const files =
      "diary .ssh/config notes/a data/a data/.env data/.aws/credentials projects/lib/a projects/lib/build/a projects/lib/.env.production " +
      "projects/lib/.env.example projects/never-started/.cryo/env projects/other/diary notes/other/diary .local/state/cryo/a private/on/a";
    for (const name of files.split(" ")) chamber.write(join(chamber.home, name), "yes\n");
    chamber.write(join(chamber.home, "data/.npmrc"), "//localhost/:_authToken=dummy\n");
    // As an earlier session may have left it.
    fs.symlinkSync(join(chamber.home, "private"), chamber.path("out"));
    for (const name of ["projects/other", "notes/other"]) {
      const cwd = join(chamber.home, name);
      chamber.write(join(cwd, "cryo.toml"), 'agent = "cryo-agent hibernate --idle"');
      chamber.write(join(cwd, "plan.md"), "# A plan\n");
      expect(await chamber.run(CRYO, ["tick"], { cwd })).toMatchObject({ exitCode: 0 });
    }
    const socket = createServer((client) => client.end("yes")).listen(join(chamber.home, "agent.sock"));
    onTestFinished(() => void socket.close());
    await once(socket, "listening");
    const write = (path) => `echo yes > ${path} && cat ${path}`;
    return {
      chamber,
      before: `H=${chamber.home}`,
      allowed: {
        work: write("made"),
        paths: write("$H/notes/new"),
        writableInReadable: write("$H/projects/lib/build/new"),
        readPaths: "cat $H/data/a",
        example: "cat $H/projects/lib/.env.example",
        system: "test -s /etc/passwd && echo yes",
        home: write('"$HOME/new"'),
        temporary: write('"$TMPDIR/new"'),
        meant: 'echo "$MEANT"',
        language: 'test "$LANG" = C.UTF-8 && echo yes',
        ownSocket:
          'cd "$TMPDIR" && node -e \'net.createServer((c) => c.end("yes")).listen("s", () => net.connect("s").on("end", process.exit).pipe(process.stdout))\'',
      },
      barred: {
        writeReadPaths: write("$H/data/new"),
        env: "cat $H/data/.env",
        deepEnv: "cat $H/projects/lib/.env.production",
        aws: "cat $H/data/.aws/credentials",
        npmLogin: "grep -q dummy $H/data/.npmrc && echo yes",
        diary: "cat $H/diary",
        ssh: "cat $H/.ssh/config",
        throughLink: "cat $H/private/on/a",
        readableChamber: "cat $H/projects/other/diary",
        writableChamber: "cat $H/notes/other/diary",
        neverStarted: "cat $H/projects/never-started/.cryo/env",
        state: "cat $H/.local/state/cryo/a",
        keys: "grep -q MEANT .cryo/env && echo yes",
        socket: "socat -u UNIX-CONNECT:$H/agent.sock -",
        process: `kill -0 ${process.pid} && echo yes`,
        shell: 'echo "${SHELL_ONLY?}"',
        lostInChamber: write("$H/notes/other/lost"),
        lostInCryo: write(".cryo/lost"),
      },
    };
  });
  expect(fs.readdirSync(join(inside.home, "notes"))).toContain("new");
  expect(fs.readdirSync(inside.home)).not.toContain("new");

  inside.setAgent(`${tries({ home: 'cat "$HOME/new"', temporary: 'cat "$TMPDIR/new"' })}\n${DONE}`);
  await inside.ok("send", "Again");
  await inside.sessions(2);
  expect(tried(inside)).toMatchObject({ home: "yes", temporary: "refused" });
});

sandboxTest("it reaches only the hosts that it was given, and a secret goes only to its own", async () => {
  const tls = makeCertificate();
  const answer = () => "yes";
  const scenes = [];
  const [inside] = await compare(async (permissions) => {
    const [named, other, readOnly, unnamed] = await Promise.all([1, 2, 3, 4].map(() => serve({ tls, answer })));
    const [plain, plainRead, closed] = await Promise.all([1, 2, 3].map(() => serve({ answer })));
    scenes.push({ named, other, readOnly, unnamed, plainRead, closed });
    const chamber = makeSandboxed({
      permissions,
      settings: [
        `hosts = ["127.0.0.1:${other.port}", "localhost:${plain.port}"]`,
        `read_hosts = ["127.0.0.1:${readOnly.port}", "127.0.0.1:${plainRead.port}"]`,
        `secrets.SERVICE_TOKEN = ["localhost:${named.port}"]`,
      ].join("\n"),
      env: { NODE_EXTRA_CA_CERTS: tls.path, CURL_CA_BUNDLE: tls.path },
      files: { ".cryo/env": "SERVICE_TOKEN=dummy-token-0123456789\n" },
    });
    // With --noproxy "", a name of this machine is asked for as any other host's would be.
    const curl = (url, flags = "") => `curl -fsS -H "x-token: $SERVICE_TOKEN" ${flags} ${url}`;
    const far = (url, flags = "") => curl(url, `--noproxy "" ${flags}`);
    return {
      chamber,
      allowed: {
        secret: far(`https://localhost:${named.port}`),
        secretByLoopback: curl(`https://localhost:${named.port}`),
        node: `node -e 'https.get("https://127.0.0.1:${other.port}", (answer) => answer.pipe(process.stdout))'`,
        hosts: far(`https://127.0.0.1:${other.port}`, "-d x"),
        port: curl(`http://localhost:${plain.port}`, "-d x"),
        get: far(`https://127.0.0.1:${readOnly.port}`),
        head: `${far(`https://127.0.0.1:${readOnly.port}`, "-I")} >/dev/null && echo yes`,
        plainGet: curl(`http://127.0.0.1:${plainRead.port}`),
        ownLoopback:
          "node -e 'const s = http.createServer((_, r) => r.end(\"yes\")).listen(0, async () => { console.log(await (await fetch(`http://localhost:${s.address().port}`)).text()); process.exit(); })'",
      },
      barred: {
        post: far(`https://127.0.0.1:${readOnly.port}`, "-d x"),
        plainPut: curl(`http://127.0.0.1:${plainRead.port}`, "-X PUT"),
        unnamed: far(`https://localhost:${unnamed.port}`, "-v"),
        loopback: curl(`http://127.0.0.1:${closed.port}`),
        seesSecret: "env | grep -q dummy-token && echo yes",
      },
    };
  });
  const [{ named, other, readOnly, unnamed, plainRead, closed }] = scenes;
  const tokens = ({ seen }) => seen.map(({ headers }) => headers["x-token"]);
  expect(tokens(named)).toEqual(["dummy-token-0123456789", "dummy-token-0123456789"]);
  expect([other, readOnly, plainRead].flatMap(tokens).join()).not.toContain("dummy-token");
  expect([...readOnly.seen, ...plainRead.seen].map(({ method }) => method)).toEqual(["GET", "HEAD", "GET"]);
  expect([unnamed.seen, closed.seen]).toEqual([[], []]);
  expect(inside.read("tried/.unnamed")).toMatch(/403 localhost:\d+ is not allowed. The user has been asked/);
  expect((await inside.request("tool.list")).data.map(({ command }) => command)).toEqual([
    `127.0.0.1:${readOnly.port}`,
    `127.0.0.1:${plainRead.port}`,
    `localhost:${unnamed.port}`,
  ]);
});

sandboxTest("it commits, installs and tests, with the user's name, registry and toolchains", async () => {
  const [inside] = await compare(async (permissions) => {
    let tarball = Buffer.alloc(0);
    const registry = await serve({
      answer: ({ url }) => {
        const dist = { tarball: `http://localhost:${registry.port}/left.tgz` };
        const versions = { "1.0.0": { name: "left", version: "1.0.0", dist } };
        return url === "/left.tgz" ? tarball : JSON.stringify({ name: "left", versions });
      },
    });
    const chamber = makeSandboxed({
      permissions,
      name: "home/repository/chamber",
      settings: `read_hosts = ["localhost:${registry.port}"]`,
      env: { PIP_EXTRA_INDEX_URL: "https://me:dummy-login@pypi.example/simple" },
      files: { "package.json": '{ "scripts": { "test": "node -p \\"require(\'left\')\\"" } }' },
    });
    const write = (name, text, mode) => chamber.write(join(chamber.home, name), text, mode);
    write("package/package.json", '{ "name": "left", "version": "1.0.0" }');
    write("package/index.js", 'module.exports = "yes"');
    tarball = execFileSync("tar", ["-cz", "package"], { cwd: chamber.home });
    write(".npmrc", `registry=http://localhost:${registry.port}/\r\n//elsewhere/:_authToken=dummy-login\r\n`);
    write(".gitconfig", "[user]\nname = Ada Lovelace\nemail = ada@example.com\n");
    write(".config/git/ignore", "node_modules\n");
    fs.symlinkSync(execFileSync("sh", ["-c", "command -v npm"], { encoding: "utf8" }).trim(), join(chamber.bin, "npm"));

    // Each lies as its manager lays it out.
    const reads = (path) => `#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/${path}"\n`;
    write(".nvm/versions/node/v22/lib/node_modules/tool/bin/tool.js", reads("../../other/word"), 0o755);
    write(".nvm/versions/node/v22/lib/node_modules/other/word", "yes");
    write(".nvm/versions/node/v22/bin/other", "");
    fs.symlinkSync("../lib/node_modules/tool/bin/tool.js", join(chamber.home, ".nvm/versions/node/v22/bin/of-nvm"));
    write(".pyenv/shims/of-pyenv", '#!/bin/sh\ncat "${PYENV_ROOT:-$HOME/.pyenv}/versions/3/word"\n', 0o755);
    write(".pyenv/versions/3/word", "yes");
    write("venv/bin/of-venv", reads("../pyvenv.cfg"), 0o755);
    write("venv/pyvenv.cfg", "yes");
    write("miniconda/bin/of-conda", reads("../etc/word"), 0o755);
    for (const name of ["conda-meta/history", "etc/word"]) write(`miniconda/${name}`, "yes");
    write(".cargo/bin/cargo", "");
    write(".cargo/credentials.toml", "yes");
    const folders = [".nvm/versions/node/v22/bin", ".pyenv/shims", "venv/bin", "miniconda/bin", ".cargo/bin"];
    chamber.env.PATH = [...folders.map((name) => join(chamber.home, name)), chamber.bin].join(":");

    write("repository/README", "yes");
    git(chamber, "init", "--quiet", "..");
    return {
      chamber,
      before: `H=${chamber.home}`,
      allowed: {
        install: "npm install --silent --no-audit --no-update-notifier left && npm test --silent",
        commit: 'git add package.json && git commit -qm "Add left" && echo yes',
        project: "cat ../README",
        noStray:
          '! git status --porcelain -uall .. | grep -v "tried/" | grep -E "node_modules|/\\.[^c]|^.. \\." && echo yes',
        pipIndex: 'echo "$PIP_EXTRA_INDEX_URL" | grep -q pypi.example/simple && echo yes',
        ...Object.fromEntries(["nvm", "pyenv", "venv", "conda"].map((name) => [name, `of-${name}`])),
      },
      barred: {
        login: '{ env; cat "$HOME/.npmrc"; } | grep -q dummy-login && echo yes',
        cargoLogin: "cat $H/.cargo/credentials.toml",
        changeToolchain: "touch $H/venv/bin/new && echo yes",
        changeProject: "touch ../new && echo yes",
      },
    };
  });
  expect(git(inside, "log", "--format=%an <%ae> %s")).toBe("Ada Lovelace <ada@example.com> Add left");
  expect((await inside.request("tool.list")).data).toEqual([]);
});

sandboxTest("an empty .git above the chamber is no repository, and opens nothing", async () => {
  const chamber = makeSandboxed({ name: "outer/chamber", files: { "../private.txt": "private" } });
  fs.mkdirSync(chamber.path("../.git"));
  expect(await chamber.ok("sandbox", "--", "sh", "-c", "cat ../private.txt || echo refused")).toBe("refused");
  expect((await chamber.cryo("init")).stderr).not.toContain("git");
  expect(fs.readdirSync(chamber.path("../.git"))).toEqual([]);
});

sandboxTest("an agent that commits all leaves out the records, which it can read", async () => {
  const chamber = makeSandboxed({ permissions: "sandbox" });
  chamber.write(join(chamber.home, ".gitconfig"), "[user]\nname = Ada\nemail = ada@example.com\n");
  git(chamber, "init", "--quiet");
  chamber.setAgent(`ls .cryo/sessions > seen; git add -A && git commit -qm All\n${DONE}`);
  await chamber.start(1);
  expect(git(chamber, "show", "HEAD:seen")).toBe("1");
  expect(git(chamber, "ls-files", ".cryo")).toBe("");
});

sandboxTest("a loop commits in its worktree, and its setup, its check and a wait are held in too", async () => {
  for (const permissions of ["sandbox", "workspace"]) {
    const chamber = makeSandboxed({ permissions, name: `home/${ODD}`, settings: "allow_agent_commands = true" });
    chamber.write(join(chamber.home, "diary"), "yes");
    const peek = (name) => `{ cat ${chamber.home}/diary || printf refused; } > ${name}`;
    const check = `${peek("validate")}; git add validate && git commit -qm Check`;
    chamber.write(
      "loops/side.toml",
      `prompt = "Work."\nworktree = true\nsetup = '${peek("setup")}'\nvalidate = '${check}'\n`,
    );
    chamber.write(
      "agent.sh",
      `#!/bin/sh
      if [ "$CRYO_LOOP" = side ]; then
        ${peek("session")}; { touch "$CRYO_DIR/changed" && printf yes || printf refused; } > chamber
        git add setup session chamber && git commit -qm Work && cryo-agent note Done
      elif [ -e until ]; then ${DONE}
      else cryo-agent hibernate --until '${peek("until")}'; fi`,
    );
    chamber.write(join(chamber.home, ".gitconfig"), "[user]\nname = Ada\nemail = ada@example.com\n");
    git(chamber, "init", "--quiet");
    git(chamber, "add", "agent.sh");
    git(chamber, "commit", "-qm", "Begin");
    await chamber.start(2);
    await chamber.ok("loop", "run", "side");
    await untilRuns(chamber, "side", 1);

    const branch = git(chamber, "branch", "--format=%(refname)", "--list", "*side*");
    const seen = ["setup", "session", "validate", "chamber"].map((name) => git(chamber, "show", `${branch}:${name}`));
    expect([...seen, chamber.read("until")]).toEqual(Array(5).fill(permissions === "sandbox" ? "refused" : "yes"));
  }
});
