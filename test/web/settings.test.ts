import { lstatSync, renameSync, statSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { IDLE_AGENT, makeChamber } from "../support/chamber.ts";
import { makeSandboxed, sandboxTest } from "../support/sandbox.ts";
import { until } from "../support/until.ts";
import { startWeb } from "./server.ts";

async function serve(options) {
  const chamber = await makeChamber(options).start(1);
  const web = await startWeb(chamber);
  const call = async (cmd, params = {}) => (await web.post(`/api/call/${cmd}`, params)).json;
  const inForce = async () =>
    Object.fromEntries(
      (await call("settings.show")).data.groups.flatMap(({ fields }) => fields.map(({ key, value }) => [key, value])),
    );
  return { chamber, call, inForce, set: (values) => call("settings.set", { values }) };
}

test("a change loads itself alone, through a link, and loses no edit that waits", async () => {
  const { chamber, set, inForce } = await serve({ settings: "limits.cost_per_day = 5 # USD\n" });
  const waiting = 'agent = "./agent.sh --mine"\r\nlimits.cost_per_day = 5 # USD\r\nlimits.cost_per_month = 900\r\n';
  chamber.write("../real.toml", waiting, 0o600);
  symlinkSync("../real.toml", chamber.path("link"));
  renameSync(chamber.path("link"), chamber.path("cryo.toml"));
  chamber.write("loops/new.toml", 'run = "true"');

  expect(await set({ "limits.cost_per_day": "2,5" })).toMatchObject({ ok: true });
  const saved = waiting.replace("= 5", "= 2.5");
  expect(chamber.read("../real.toml")).toBe(saved);
  expect(lstatSync(chamber.path("cryo.toml")).isSymbolicLink()).toBe(true);
  expect(statSync(chamber.path("cryo.toml")).mode & 0o777).toBe(0o600);
  expect((await set({ "limits.cost_per_month": "20" })).message).toContain('sets Cost per month to "900"');
  chamber.write("../real.toml", `${saved}oops`);
  expect((await set({ model: "x" })).message).toContain("has broken the file");
  chamber.write("../real.toml", saved);

  await chamber.ok("stop");
  expect((await set({ model: "x" })).message).toContain("The model has no effect");
  expect(await inForce()).toMatchObject({ model: "x", "limits.cost_per_day": "2.5", "limits.cost_per_month": "" });
  expect(await chamber.status()).toMatchObject({ agent: "./agent.sh", loops: [] });
  await chamber.ok("reload");
  expect(await inForce()).toMatchObject({ model: "x", "limits.cost_per_day": "2.5", "limits.cost_per_month": "900" });
});

sandboxTest("a change beside an open sandbox leaves cryo.toml out of its reach", async () => {
  const chamber = makeSandboxed({
    settings: 'limits.cost_per_day = 500\n[[providers]]\nname = "a"\nenv = { MY_API_KEY = "dummy-real-key-1234" }\n',
    agent: `touch running; until [ -f go ]; do sleep 0.05; done
      cat cryo.toml > seen; echo "# planted" >> cryo.toml; ${IDLE_AGENT}`,
  });
  const saved = chamber.read("cryo.toml").replace("500", "2");
  await chamber.start();
  const web = await startWeb(chamber);
  await until("its session", () => chamber.exists("running"));
  const { json } = await web.post("/api/call/settings.set", { values: { "limits.cost_per_day": "2" } });
  expect(json).toMatchObject({ ok: true });
  chamber.write("go", "");
  await chamber.sessions(1);
  expect([chamber.read("seen"), chamber.read("cryo.toml")]).toEqual(["", saved]);
});

sandboxTest("a change ends no session, though an editor's save has put cryo.toml in doubt", async () => {
  const chamber = makeSandboxed({
    settings: 'backoff_base = 0.05\n[[providers]]\nname = "a"\nenv = { MY_API_KEY = "dummy-real-key-1234" }\n',
    agent: `touch running.$CRYO_SESSION; until [ -f go ]; do sleep 0.05; done; ${IDLE_AGENT}`,
  });
  await chamber.start();
  const web = await startWeb(chamber);
  await chamber.untilFile("running.1");
  chamber.write("saving", `${chamber.read("cryo.toml")}# A note\n`);
  renameSync(chamber.path("saving"), chamber.path("cryo.toml"));
  await chamber.untilFile("running.2");
  const { json } = await web.post("/api/call/settings.set", { values: { "limits.cost_per_day": "2" } });
  expect(json).toMatchObject({ ok: true });
  chamber.write("go", "");
  expect((await chamber.sessions(2)).map(({ outcome }) => outcome)).toEqual(["failed", "ok"]);
  expect((await chamber.cryo("reload")).stderr).toContain("Only comments or layout.");
});

test("what is wrong, or not the page's to change, is refused by name and changes nothing", async () => {
  const files = { "loops/shell.toml": 'run = "true"\non_success = "plain"', "loops/plain.toml": 'prompt = "Hi"' };
  const { chamber, call, set, inForce } = await serve({ files });
  const look = async () => [await inForce(), chamber.read("cryo.toml"), chamber.list("loops")];
  const before = await look();
  for (const [key, value, said] of [
    ["limits.cost_per_day", "1,000", "Cost per day: expected a number"],
    ["limits.sessions_per_day", "2.5", "Sessions per day: expected a whole number"],
    ["limits.stop_at", "soonish", "Stop at: expected a time"],
    ["active_hours", "late", "Active hours: expected two different times"],
    ["model", "--yolo", "Model: expected the name"],
    ["model", ["a"], "Model: expected text"],
    ...["agent", "permissions", "hosts", "limits", "tasks.model", "__proto__"].map((one) => [one, "x", "only in"]),
  ])
    expect((await set({ "limits.tokens_per_day": "9", [key]: value })).message).toContain(said);
  for (const [name, values, is_new, said] of [
    ["../up", { prompt: "x" }, true, "Name: expected"],
    ["shell", { prompt: "x" }, true, "already"],
    ["shell", { every: "1h" }, false, "more than a prompt"],
    ["a", { prompt: "x", when: "id" }, true, '"when" can be changed only in'],
    ["a", { every: "1h" }, true, "Prompt:"],
    ["a", { prompt: "x", cron: "daily-ish" }, true, "Cron: expected"],
    ["a", { prompt: "x".repeat(300_000) }, true, "would pass the limit"],
    ["plain", { every: "1h", cron: "0 9 * * *" }, false, "only one"],
  ])
    expect((await call("loop.save", { name, values, is_new })).message).toContain(said);
  expect((await call("loop.delete", { name: "shell" })).message).toContain("more than a prompt");
  expect((await call("loop.delete", { name: "plain" })).message).toContain("it chains to plain");
  for (const cmd of ["settings.set", "loop.save", "loop.delete"])
    expect((await chamber.request(cmd, { session: 1 })).message).toContain("a person's decision");
  expect(await look()).toEqual(before);
});

test("a raised limit lets the held work start, and a loop's waiting edit is not removed", async () => {
  const files = { "loops/plain.toml": 'prompt = "Hi"' };
  const { chamber, call, set } = await serve({ settings: "limits.sessions_per_day = 1", files });
  await call("loop.run", { name: "plain" });
  await chamber.untilStatus("the limit", ({ limit }) => limit);
  await set({ "limits.sessions_per_day": "" });
  await chamber.sessions(2);

  chamber.write("loops/plain.toml", 'prompt = "Hi"\nsetup = "touch ran"\n');
  expect((await call("loop.delete", { name: "plain" })).message).toContain("has an edit that is not loaded");
  await call("loop.save", { name: "plain", values: { prompt: "Bye" } });
  await until("the loop to rest", async () => (await chamber.status()).sessions.length === 0);
  await call("loop.run", { name: "plain" });
  await chamber.sessions(3);
  expect([chamber.prompt(3), chamber.exists("ran")]).toEqual([expect.stringContaining("Bye"), false]);
  expect(chamber.read("loops/plain.toml")).toBe('prompt = "Bye"\nsetup = "touch ran"\n');
});

test("Start reopens a complete chamber", async () => {
  const chamber = await makeChamber({ agent: "cryo-agent hibernate --complete" }).start(1);
  await until("the daemon's end", async () => (await chamber.processes()).length === 0);
  chamber.setAgent(IDLE_AGENT);
  const web = await startWeb(chamber, "--all");
  const [{ id, status }] = (await web.get("/api/chambers")).json;
  expect(status.phase).toBe("complete");
  await web.post(`/api/chambers/${id}/start`);
  await chamber.sessions(2);
});

test("a new job gets what init writes, only inside chambers_folder, and one that fails leaves nothing", async () => {
  const home = makeChamber({ bare: true });
  home.addProgram("claude", "exit 0");
  const web = await startWeb(home, "--all");
  const make = async (job) => (await web.post("/api/chambers", job)).json;
  expect((await make({ name: "a", plan: "x" })).message).toContain('chambers_folder = "~/jobs"');
  home.write("../home/.config/cryo/config.toml", 'chambers_folder = "~/jobs"');
  home.write("../home/jobs/taken/mine", "mine");
  symlinkSync(home.dir, `${home.home}/jobs/link`);
  for (const name of ["", "..", "../out", "a/b", "/tmp/x", "~", ".hidden", "a\0", "taken", "link"])
    expect((await make({ name, plan: "x" })).message).toMatch(/^Name: /);
  expect((await make({ name: "a", plan: " " })).message).toMatch(/^Plan: /);
  expect((await make({ name: "a", example: "../templates" })).message).toContain("There is no example");
  for (const example of ["nightly-deps", "github-issues", "pr-babysitter"]) {
    expect((await make({ name: "a", example })).message).toMatch(/not made.*git repository/);
    expect((await web.get("/api/new")).json.examples.map(({ name }) => name)).not.toContain(example);
  }
  expect([home.exists("../home/jobs/a"), home.list("."), home.list("../home/jobs/taken")]).toEqual([
    false,
    [],
    ["mine"],
  ]);

  const { data } = await make({ name: " My notes ", example: "assistant" });
  await home.ok("init", "--example", "assistant");
  for (const file of ["cryo.toml", "plan.md"]) expect(home.read(`../home/jobs/My notes/${file}`)).toBe(home.read(file));
  expect((await web.get("/api/chambers")).json).toMatchObject([
    { id: data.id, name: "My notes", status: { phase: "stopped" } },
  ]);
});
