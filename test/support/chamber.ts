import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { execa } from "execa";
import { onTestFinished } from "vitest";
import { sendRequest } from "../../src/protocol/socket.ts";
import { listProcesses, sendSignal } from "../../src/system/processes.ts";
import { until } from "./until.ts";

export const ROOT = resolve(import.meta.dirname, "../..");
export const CRYO = join(ROOT, "dist/cryo.cjs");
export const CRYO_AGENT = join(ROOT, "dist/cryo-agent.cjs");

/** The only programs on a test's PATH, so that no test can reach an agent CLI or a service manager of the machine. */
const TOOLS =
  "sh bash env cat cp mv rm ls ln mkdir rmdir touch chmod sleep date echo printf test true false head tail grep sed awk sort tr cut wc tee seq " +
  "cksum yes find xargs dirname basename readlink mktemp mkfifo nohup setsid kill ps uname id git openssl";

/** A script agent that answers whatever mail it has and sleeps until more comes. */
export const IDLE_AGENT = 'cryo-agent hibernate --idle --summary "done $CRYO_SESSION"';

/** A chamber in a folder of its own for the running test, which removes it and ends its processes afterwards. */
export function makeChamber(options = {}) {
  const chamber = new TestChamber(options);
  onTestFinished(({ task }) => {
    if (task.result?.state === "fail") console.error(`cryo.log of the failed test:\n${chamber.log().slice(-6000)}`);
    return chamber.destroy();
  });
  return chamber;
}

export class TestChamber {
  /**
   * `agent` is the body of agent.sh, `settings` the rest of cryo.toml, `files` any other files, and `name` the folder's.
   * With `bare`, the folder is left empty.
   */
  constructor({ agent = IDLE_AGENT, settings = "", files = {}, env = {}, name = "chamber", bare = false } = {}) {
    this.root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "cryo-test-")));
    this.dir = join(this.root, name);
    this.bin = join(this.root, "bin");
    this.home = join(this.root, "home");
    for (const folder of [this.dir, this.bin, this.home]) fs.mkdirSync(folder, { recursive: true });
    // Or one in a folder above would decide how Node reads the stand-in programs.
    fs.writeFileSync(join(this.root, "package.json"), "{}");
    fs.symlinkSync(process.execPath, join(this.bin, "node"));
    fs.symlinkSync(CRYO, join(this.bin, "cryo"));
    for (const tool of TOOLS.split(" ")) {
      const path = ["/usr/bin", "/bin"].map((folder) => join(folder, tool)).find(fs.existsSync);
      if (path) fs.symlinkSync(path, join(this.bin, tool));
    }
    this.env = {
      HOME: this.home,
      PATH: this.bin,
      TMPDIR: this.root,
      TZ: "UTC",
      CRYO_NO_SERVICE: "1",
      // The sandbox needs programs that a machine may lack, so a test asks for it by name.
      CRYO_PERMISSIONS: "workspace",
      TEST_ROOT: this.root,
      ...env,
    };
    if (!bare) {
      this.write(
        "cryo.toml",
        /^agent\s*=/m.test(settings.split("\n[")[0]) ? settings : `agent = "./agent.sh"\n${settings}`,
      );
      this.write("plan.md", "# A plan\n");
      this.setAgent(agent);
      fs.mkdirSync(this.path("messages/inbox"), { recursive: true });
    }
    for (const [file, content] of Object.entries(files)) this.write(file, content);
  }

  path(name) {
    return resolve(this.dir, name);
  }

  write(name, content, mode = 0o644) {
    fs.mkdirSync(dirname(this.path(name)), { recursive: true });
    fs.writeFileSync(this.path(name), content, { mode });
  }

  /** "" for a file that doesn't exist. */
  read(name) {
    return this.exists(name) ? fs.readFileSync(this.path(name), "utf8") : "";
  }

  exists(name) {
    return fs.existsSync(this.path(name));
  }

  /** The visible files of a folder, sorted. */
  list(folder) {
    const entries = this.exists(folder) ? fs.readdirSync(this.path(folder), { withFileTypes: true }) : [];
    return entries.flatMap((entry) => (entry.isFile() && !entry.name.startsWith(".") ? entry.name : [])).sort();
  }

  /** Each session's prompt is kept as prompt.N. The file is replaced whole, since a shell may be reading the old one. */
  setAgent(body) {
    this.write("agent.new", `#!/bin/sh\ncp "$CRYO_PROMPT_FILE" "$CRYO_DIR/prompt.$CRYO_SESSION"\n${body}\n`, 0o755);
    fs.renameSync(this.path("agent.new"), this.path("agent.sh"));
  }

  /** Puts a shell script on this chamber's PATH. */
  addProgram(name, body) {
    fs.rmSync(join(this.bin, name), { force: true });
    this.write(join(this.bin, name), `#!/bin/sh\n${body}\n`, 0o755);
  }

  /** Renames a finished file into the inbox. */
  drop(name, content) {
    this.write(join(this.root, "dropped"), content);
    fs.renameSync(join(this.root, "dropped"), this.path(`messages/inbox/${name}`));
  }

  /** Runs a built program, and resolves whatever its exit code. */
  run(program, args, { env = {}, ...options } = {}) {
    const input = options.input === undefined ? { stdin: "ignore" } : {};
    return execa(process.execPath, [program, ...args], {
      cwd: this.dir,
      env: { ...this.env, ...env },
      extendEnv: false,
      reject: false,
      ...input,
      ...options,
    });
  }

  cryo(...args) {
    return this.run(CRYO, args);
  }

  cryoAgent(...args) {
    return this.run(CRYO_AGENT, args);
  }

  /** Runs `cryo`, insists that it succeeds, and returns what it printed. */
  async ok(...args) {
    const { exitCode, stdout, stderr } = await this.cryo(...args);
    if (exitCode !== 0) throw new Error(`cryo ${args.join(" ")} exited ${exitCode}: ${stderr}`);
    return stdout;
  }

  async json(...args) {
    return JSON.parse(await this.ok(...args, "--json"));
  }

  /** Starts the daemon, and waits until `sessions` have ended. */
  async start(sessions = 0) {
    await this.ok("start");
    await this.sessions(sessions);
    return this;
  }

  /** One request on the socket. */
  request(cmd, params = {}) {
    return sendRequest(this.dir, { cmd, ...params });
  }

  /** Asks the daemon, which is quicker than a command, and falls back on `cryo status`. */
  status() {
    return this.request("status").then(
      ({ data }) => data,
      () => this.json("status"),
    );
  }

  async untilStatus(what, test) {
    return until(what, async () => {
      const status = await this.status();
      return test(status) && status;
    });
  }

  timer() {
    return JSON.parse(this.read("timer.json"));
  }

  /** The running session, as timer.json has it. */
  session() {
    return this.timer().runs.find((run) => run.session)?.session;
  }

  log() {
    return this.read("cryo.log");
  }

  prompt(session) {
    return this.read(`prompt.${session}`);
  }

  history() {
    return this.read(".cryo/history.jsonl")
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  }

  /** Waits until at least `count` sessions have ended, and returns the history. */
  sessions(count) {
    return until(`${count} sessions`, () => this.history().length >= count && this.history());
  }

  untilFile(name) {
    return until(`the file ${name}`, () => this.exists(name));
  }

  /** The text of each outbox file, in order. */
  outbox() {
    return this.list("messages/outbox").map((name) => this.read(`messages/outbox/${name}`));
  }

  inbox() {
    return this.list("messages/inbox");
  }

  /** Every living process that this chamber's commands started, by the mark in its environment. */
  async processes() {
    // A sandbox lets no such mark in, but its variables name folders of the test.
    const isSandboxed = (pid) => {
      try {
        return this.hasSandbox && fs.readFileSync(`/proc/${pid}/environ`, "utf8").includes(this.root);
      } catch {
        return false;
      }
    };
    const all = await listProcesses([`TEST_ROOT=${this.root}`]);
    return all.filter(({ tagged, pid }) => tagged || isSandboxed(pid)).map(({ pid }) => pid);
  }

  /** SIGKILLs the daemon, and waits until it is gone. */
  async killDaemon() {
    const { pid } = (await this.request("ping")).data;
    sendSignal(pid, "SIGKILL");
    await until("the daemon to die", async () => !(await this.processes()).includes(pid));
  }

  async destroy() {
    await until("every process to end", async () => {
      const pids = await this.processes();
      for (const pid of pids) sendSignal(pid, "SIGKILL");
      return pids.length === 0;
    });
    fs.rmSync(this.root, { recursive: true, force: true });
  }
}
