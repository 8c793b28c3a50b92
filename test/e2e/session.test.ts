import { statSync } from "node:fs";
import { expect, test } from "vitest";
import { IDLE_AGENT, makeChamber } from "../support/chamber.ts";
import { until } from "../support/until.ts";

const PROVIDERS = `
rotate_on = "quick-exit"
[[providers]]
name = "primary"
env = { ONLY_PRIMARY = "yes", API_KEY = "\${FIRST_KEY}" }
[[providers]]
name = "backup"
env_file = "backup.env"`;

test("a session gets its variables, the prompt as its last argument and a closed stdin", async () => {
  const agent = `env > env.txt; printf %s "$2" > argument; printf %s "$1" > first; cat > stdin\n${IDLE_AGENT}`;
  const chamber = await makeChamber({
    agent,
    settings: `agent = "./agent.sh 'two words $HOME'"`,
    files: { ".cryo/env": "GREETING='hello there'\n" },
  }).start(1);
  for (const line of [`CRYO_DIR=${chamber.dir}`, "CRYO_SESSION=1", "CRYO_LOOP=main", "GREETING=hello there"]) {
    expect(chamber.read("env.txt").split("\n")).toContain(line);
  }
  expect([chamber.read("first"), chamber.read("argument"), chamber.read("stdin")]).toEqual([
    "two words $HOME",
    chamber.prompt(1),
    "",
  ]);
});

test("providers rotate with their own environments, and secrets are masked wherever they are copied", async () => {
  const agent = `echo "$API_KEY/$ONLY_PRIMARY" > seen.$CRYO_SESSION; echo "key: $API_KEY"; [ -n "$ONLY_PRIMARY" ] && exit 1
cryo-agent note "$API_KEY"; cryo-agent reply "$API_KEY"; cryo-agent hibernate --idle --summary "$API_KEY"`;
  const files = { ".cryo/env": "FIRST_KEY=first-secret-value\n", "backup.env": "API_KEY=second-secret-value\n" };
  const chamber = await makeChamber({ agent, settings: PROVIDERS, files, env: { ONLY_PRIMARY: "inherited" } }).start(2);
  expect([chamber.read("seen.1"), chamber.read("seen.2")]).toEqual([
    "first-secret-value/yes\n",
    "second-secret-value/\n",
  ]);
  expect(chamber.log()).toMatch(/provider: primary.*rotating provider: primary -> backup.*provider: backup/s);
  const screen = await chamber.ok("status");
  expect(screen).toContain("Provider: primary (1/2)");
  const copies = [
    screen,
    ...chamber.outbox(),
    ...["cryo.log", "cryo-agent.log", "timer.json", ".cryo/history.jsonl"].map((name) => chamber.read(name)),
  ];
  for (const copy of copies) expect(copy).toMatch(/^(?!.*secret-value).*\[masked\]/s);
  expect(statSync(chamber.path("cryo-agent.log")).mode & 0o777).toBe(0o600);
});

test("failures back off, raise one alert, and the next prompt says what was forgotten", async () => {
  const chamber = await makeChamber({
    agent: "true",
    settings: 'max_retries = 2\nbackoff_base = 0.05\ncircuit_breaker = 4\nfallback_alert = "outbox"',
  }).start(4);
  await until("the last alert", () => chamber.outbox().length >= 2);
  expect(chamber.prompt(2)).toContain("forgot to hibernate");
  expect(chamber.log()).toContain("2 retries failed");
  expect(chamber.outbox().map((text) => /fallback_action: (\w+)/.exec(text)[1])).toEqual([
    "retry_exhausted",
    "circuit_breaker",
  ]);
  expect(await chamber.status()).toMatchObject({
    session: 4,
    retry_count: 4,
    reason: expect.stringContaining("cryo resume"),
  });
  chamber.setAgent(IDLE_AGENT);
  await chamber.ok("resume");
  await chamber.sessions(5);
  expect(await chamber.status()).toMatchObject({ retry_count: 0, phase: "hibernating", attention: [] });
});

test("abort ends the session and pauses main, and resume runs the work again", async () => {
  const chamber = await makeChamber({
    agent: `[ "$CRYO_SESSION" = 1 ] && touch running && sleep 600\n${IDLE_AGENT}`,
  }).start();
  await chamber.untilFile("running");
  await chamber.ok("abort");
  expect(chamber.history()).toMatchObject([{ outcome: "cancelled" }]);
  expect(await chamber.status()).toMatchObject({ phase: "paused", retry_count: 0 });
  expect(await chamber.ok("wake")).toContain("cryo resume");
  await chamber.ok("resume");
  expect((await chamber.sessions(2))[1].outcome).toBe("ok");
});

test("the last hibernate wins, names the wake that it drops, and --exit 2 keeps it", async () => {
  const agent = `[ "$CRYO_SESSION" = 1 ] && exec cryo-agent hibernate --wake 2098-01-01
cryo-agent hibernate --complete; cryo-agent hibernate --wake 2099-01-01 --exit 2 > answer; exit 7`;
  const chamber = await makeChamber({ agent }).start(1);
  await chamber.ok("wake");
  expect((await chamber.sessions(2))[1]).toMatchObject({ outcome: "failed", exit_code: 7 });
  expect(chamber.read("answer")).toMatch(/until 2099-01-01.*drops your earlier wake at 2098-01-01/);
  expect(await chamber.status()).toMatchObject({
    phase: "hibernating",
    next_wake: "2099-01-01T00:00:00+00:00",
    retry_count: 0,
  });
});

test("a question waits on the user until the next mail, and the next prompt recalls the exchange", async () => {
  const agent = `[ "$CRYO_SESSION" = 1 ] && cryo-agent note "- 5 rows left" && cryo-agent send --question "Pears or plums?"\n${IDLE_AGENT}`;
  const chamber = await makeChamber({ agent }).start(1);
  expect(await chamber.ok("status")).toMatch(/^Waiting on you\n.*Pears or plums\?/);
  await chamber.ok("send", "Pears");
  await chamber.sessions(2);
  expect(chamber.prompt(2)).toMatch(/done 1.*- 5 rows left.*Pears or plums\?/s);
  expect((await chamber.status()).attention).toEqual([]);
});

test("spend reaches history, status, report and metrics, and a limit outlasts a cancel", async () => {
  const agent = `cryo-agent usage --input 1000 --output 200 --cost 0.75\n${IDLE_AGENT}`;
  const chamber = await makeChamber({
    agent,
    settings: 'fallback_alert = "outbox"\n[limits]\ncost_per_month = 1',
  }).start(1);
  await chamber.ok("wake");
  expect((await chamber.sessions(2))[1]).toMatchObject({
    tokens: { input: 1000, output: 200, cached: null },
    cost_usd: 0.75,
  });
  await chamber.ok("cancel");
  await chamber.start();
  const held = await chamber.untilStatus("the hold", ({ phase, outbox }) => phase === "held" && outbox === 1);
  expect(held).toMatchObject({
    session: 2,
    reason: expect.stringContaining("cost_per_month"),
    spend: { month: { cost_usd: 1.5 } },
  });
  expect((await chamber.json("metrics")).totals).toMatchObject({ sessions: 2, failed: 0, cost_usd: 1.5 });
  expect(await chamber.ok("metrics")).toMatch(/COST BY DAY\n.*█/);
  expect(await chamber.ok("metrics", "--prometheus")).toContain(
    `cryo_cost_usd_total{chamber="${chamber.dir}",loop="main"} 1.5\n`,
  );
  expect(await chamber.ok("report", "--since", "14d")).toContain("$1.50, 2400 tokens");
  expect((await chamber.json("history", "--limit", "1")).map(({ session }) => session)).toEqual([2]);
  await chamber.ok("wake", "--force");
  await chamber.sessions(3);
});

test.each([
  ['max_retries = "five"', /cryo.toml: max_retries: expected a whole number.*"five"/],
  ['[[providers]]\nname = "a"\nenv = { KEY = "${NOWHERE}" }', /providers.0.env.KEY: NOWHERE is not set/],
  ['watch_inbox = "true"', /watch_inbox: expected true or false.*Leave out the quotes/],
  ["agent = “claude”", /line 1 \(agent\).*straight quotes/],
])("a wrong setting stops the start and changes nothing: %s", async (settings, message) => {
  const chamber = makeChamber({ settings });
  expect(await chamber.cryo("start")).toMatchObject({ exitCode: 78, stderr: expect.stringMatching(message) });
  expect(chamber.exists("timer.json")).toBe(false);
  expect(await chamber.processes()).toEqual([]);
});

test("an unknown key draws a warning, and a missing agent or a stray word an error", async () => {
  const chamber = makeChamber({ settings: "max_retrys = 3" });
  expect(await chamber.cryo("start", "--agent", "no-such-agent")).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining("not found on PATH"),
  });
  expect(await chamber.cryo("start")).toMatchObject({
    exitCode: 0,
    stderr: expect.stringMatching(/"max_retrys".*"max_retries"/),
  });
  expect(await chamber.cryoAgent("hibernate", "--wake", "in", "3", "days")).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining("quotes"),
  });
});

test("text that looks like a flag passes in quotes, or after --", async () => {
  const chamber = makeChamber();
  const texts = [["--force"], ["try --evry 1d"], ["--", "run it", "--evry", "--at"], ["lost", "-5", "today"]];
  for (const words of texts) await chamber.cryoAgent("todo", "add", ...words);
  const todos = JSON.parse((await chamber.cryoAgent("todo", "list", "--json")).stdout);
  expect(todos.map(({ text }) => text)).toEqual(["--force", "try --evry 1d", "run it --evry --at", "lost -5 today"]);
});
