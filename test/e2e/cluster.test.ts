import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { identify, isAlive, sendSignal } from "../../src/system/processes.ts";
import { CRYO, makeChamber, ROOT } from "../support/chamber.ts";
import { until } from "../support/until.ts";

const WITH_KEYS = `
# api_key = "hidden-in-a-comment"
api_key = "hidden-under-no-setting"
[notify]
webhook = "http://127.0.0.1:9/hidden-hook"
[[providers]]
name = "one"
env_file = "one.env"
env = { A_KEY = "hidden-inline", DATABASE = "db://u:hidden@\${HOST}", B_KEY = "\${SHARED_KEY}", A_MODEL = "small" }`;

test("a frozen daemon's session is ended, and once it has lost its claim it writes nothing", async () => {
  const chamber = makeChamber({ agent: "touch started; sleep 600", env: { CRYO_CLAIM_SECONDS: "6" } });
  await chamber.start();
  await chamber.untilFile("started");
  const [{ pid }, session] = [chamber.timer(), chamber.session()];
  const daemon = await identify(pid);
  sendSignal(pid, "SIGSTOP");
  expect((await chamber.cryo("health", "--live", "--timeout", "1s")).stdout).toMatch(/^frozen/);
  await until("the agent's end", async () => !(await isAlive(session.process)));
  expect((await chamber.cryo("daemon")).stderr).toContain(`already running here (pid ${pid})`);

  // What an owner on another machine leaves once it has come and gone.
  for (const name of chamber.list(".cryo").filter((one) => one.startsWith("owner.")))
    rmSync(chamber.path(`.cryo/${name}`));
  chamber.write(".cryo/owner.99", "");
  chamber.drop("late.md", "Hello");
  const written = () => ["timer.json", "cryo.log", ".cryo/history.jsonl"].map((name) => chamber.read(name));
  const before = written();
  sendSignal(pid, "SIGCONT");
  await until("the daemon's exit", async () => !(await isAlive(daemon)));
  expect(written()).toEqual(before);
  expect(chamber.outbox()).toEqual([]);
});

test("a tripped breaker is unhealthy but live, and no daemon is not", async () => {
  const chamber = makeChamber({ agent: "exit 1", settings: 'circuit_breaker = 1\nfallback_alert = "none"' });
  await chamber.start(1);
  expect((await chamber.cryo("health")).exitCode).toBe(1);
  expect(await chamber.json("health", "--live")).toEqual({ healthy: true, problems: [] });
  await chamber.ok("stop");
  expect(await chamber.cryo("health", "--live")).toMatchObject({ exitCode: 1, stdout: expect.stringMatching(/^dead/) });
});

test("the manifests name every key and print none", async () => {
  const files = { ".cryo/env": "SHARED_KEY=hidden-shared\n", "one.env": "C_KEY=hidden-in-a-file\n" };
  const chamber = makeChamber({ settings: WITH_KEYS, files });
  const { stdout, stderr } = await chamber.cryo("kubernetes", "--image", "cryo:1");
  expect(stdout + stderr).not.toContain("hidden");
  for (const name of ["SHARED_KEY", "PROVIDERS_ONE_A_KEY", "NOTIFY_WEBHOOK", "one.env"]) expect(stderr).toContain(name);
  expect(stderr).toContain("kubectl apply --server-side");
  const manifests = parseAllDocuments(stdout).map((one) => one.toJS());
  expect(manifests.map(({ kind }) => kind)).toEqual(["ConfigMap", "PersistentVolumeClaim", "StatefulSet"]);
  expect(stdout).toContain('A_MODEL = "small"');

  chamber.write("plan.md", "Use hidden-shared.");
  for (const [flags, cause] of [
    [[], "plan.md holds one of the chamber's keys"],
    [["--file", "one.env"], "one.env holds settings, keys"],
    [["--name", "My Job"], "won't take the name"],
  ])
    expect(await chamber.cryo("kubernetes", "--image", "cryo:1", ...flags)).toMatchObject({
      stdout: "",
      stderr: expect.stringContaining(cause),
    });
  chamber.write("plan.md", "A plan.");
  expect((await chamber.cryo("kubernetes", "--image", "cryo:1", "--tick", "0 0 L * *")).stderr).toContain(
    "five plain fields",
  );
});

test("a pod loads the mounted settings and none that the agent wrote, and keeps its own plan", async () => {
  const files = { "loops/planted.toml": 'every = "1s"\nrun = "touch planted"', ".cryo/env": "PLANTED=1" };
  const chamber = makeChamber({ settings: "max_retries = 99", files });
  const mounted = join(chamber.root, "mounted");
  chamber.write(`${mounted}/settings/cryo.toml`, 'agent = "./agent.sh"\n');
  chamber.write(`${mounted}/first/plan.md`, "The first plan");
  chamber.write(`${mounted}/first/notes/a.md`, "A note");
  await chamber.ok("pod", mounted, "--tick");
  expect(chamber.history().map(({ loop }) => loop)).toEqual(["main"]);
  expect(["cryo.toml", "plan.md", "notes/a.md", ...Object.keys(files)].map((name) => chamber.read(name))).toEqual([
    'agent = "./agent.sh"\n',
    "# A plan\n",
    "A note",
    "",
    "",
  ]);
});

test("a pod keeps the chamber's name, and the user is told that it loses the shared budget", async () => {
  const files = { "../home/.config/cryo/config.toml": "[limits]\ncost_per_day = 5" };
  const { stdout, stderr } = await makeChamber({ name: "garden", files }).cryo("kubernetes", "--image", "cryo:1");
  expect(stdout).toContain('name = "garden"');
  expect(stderr).toMatch(/does not get the \[limits\] of .*config\.toml/);
});

test("the first files are the plan, the memory and the scripts that the settings run", async () => {
  const names = ["memory.md", "job.sh", "news.mjs", "open.sh", "done.txt", "unnamed.sh"];
  const chamber = makeChamber({
    settings: 'agent = "sh job.sh"\ntools = ["./news.mjs"]\nvalidate = "test -f done.txt"',
    files: {
      ...Object.fromEntries(names.map((name) => [name, `Text of ${name}`])),
      "loops/up.toml": `run = "true"\npublish = '"$CRYO_DIR/open.sh"'`,
    },
  });
  const { stdout, stderr } = await chamber.cryo("kubernetes", "--image", "cryo:1");
  expect(names.filter((name) => stdout.includes(`Text of ${name}`))).toEqual(names.slice(0, 4));
  expect(stderr).toContain("starts with plan.md, memory.md, job.sh, news.mjs, open.sh.");
});

test("the Secrets have each key as cryo reads it, and are refused to a session", async () => {
  const env = `export SHARED_KEY="two words" # a comment\nHOST='db'\nPEM="a\\nb"\n`;
  const chamber = makeChamber({ settings: WITH_KEYS, files: { ".cryo/env": env, "one.env": "C_KEY=c\n" } });
  const decode = (data) => Object.entries(data).map(([key, value]) => [key, atob(value)]);
  const { items } = await chamber.json("kubernetes", "--secret");
  expect(
    Object.fromEntries(items.map(({ metadata, data }) => [metadata.name, Object.fromEntries(decode(data))])),
  ).toEqual({
    "cryo-chamber-keys": {
      SHARED_KEY: "two words",
      HOST: "db",
      PEM: "a\nb",
      PROVIDERS_ONE_A_KEY: "hidden-inline",
      PROVIDERS_ONE_DATABASE: "db://u:hidden@db",
      NOTIFY_WEBHOOK: "http://127.0.0.1:9/hidden-hook",
    },
    "cryo-chamber-files": { "provider-1.env": "C_KEY=c\n" },
  });
  const inSession = await chamber.run(CRYO, ["kubernetes", "--secret"], { env: { CRYO_SESSION: "1" } });
  expect(inSession).toMatchObject({ stdout: "", stderr: expect.stringContaining("refused inside a session") });
});

test("the image's user has the writable HOME also in /etc/passwd, where ssh looks", () => {
  const dockerfile = readFileSync(`${ROOT}/Dockerfile`, "utf8");
  const homes = [/\bHOME=(\S+)/, /usermod --home (\S+) node/].map((pattern) => pattern.exec(dockerfile)?.[1]);
  expect(homes).toEqual(["/data/home", "/data/home"]);
});

test("Codex needs full permissions in a pod, and a CronJob gets its zone's canonical name", async () => {
  const files = { "loops/review.toml": 'prompt = "Review"\nagent = "codex"\n' };
  const chamber = makeChamber({ settings: 'timezone = "europe/rome"', files });
  const args = ["kubernetes", "--image", "cryo:1", "--tick", "@hourly"];
  expect((await chamber.cryo(...args)).stderr).toContain('permissions = "full"');
  chamber.write("loops/review.toml", `${files["loops/review.toml"]}permissions = "full"\n`);
  expect((await chamber.json(...args)).items.at(-1).spec.timeZone).toBe("Europe/Rome");
});

test("a corrected first file reaches the pod, and no edit of the pod's is lost", async () => {
  const chamber = makeChamber({ bare: true });
  const start = (text) => {
    chamber.write("../mounted/settings/cryo.toml", 'agent = "true"\n');
    for (const name of ["a.md", "b.md"]) chamber.write(`../mounted/first/${name}`, text);
    return chamber.cryo("pod", "../mounted", "--tick");
  };
  chamber.write("../mounted/settings/loops/rest.toml", 'run = "true"\n');
  await start("first");
  chamber.write("b.md", "the agent's");
  expect((await start("first")).stderr).not.toContain("b.md");
  expect((await start("second")).stderr).toContain("b.md.new");
  expect(["a.md", "b.md", "b.md.new"].map((name) => chamber.read(name))).toEqual(["second", "the agent's", "second"]);
});
