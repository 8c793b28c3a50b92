import { join } from "node:path";
import { expect, test } from "vitest";
import { makeChamber, ROOT } from "../../support/chamber.ts";
import { makeSandboxed, sandboxTest } from "../../support/sandbox.ts";
import { makeBacklog } from "../../support/tasks.ts";
import { until } from "../../support/until.ts";

const AGENT = `agent = "node ${join(import.meta.dirname, "agent.mjs")}"\nprotocol = "acp"`;
const HIBERNATE = { run: 'cryo-agent hibernate --idle --summary "Asleep"' };

function chamberWith(script, settings = "", make = makeChamber) {
  const files = { "script.json": JSON.stringify(script) };
  const chamber = make({ settings: settings.includes(AGENT) ? settings : `${AGENT}\n${settings}`, files });
  chamber.heard = (method) =>
    chamber
      .read("heard.jsonl")
      .split("\n")
      .flatMap((line) => (line ? JSON.parse(line) : []))
      .filter((one) => one.method === method);
  return chamber;
}

test("answers mail with its final text, sees pictures, and resumes without repeating the past", async () => {
  const cost = { sessionUpdate: "usage_update", used: 900, size: 9000, cost: { amount: 0.25, currency: "USD" } };
  const unknown = { print: '{"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"mood"}}}' };
  const steps = [{ read: "/etc/hostname" }, unknown, HIBERNATE, { say: "Pears " }, { say: "cost $5.", update: cost }];
  const chamber = chamberWith({ steps, lingers: true });
  chamber.drop("pears.md", "What do the pears cost?");
  chamber.drop("pear.png", Buffer.from("\x89PNG\r\n\x1a\n\0\0", "latin1"));
  await chamber.start(1);

  expect(chamber.history()).toMatchObject([{ outcome: "ok", exit_code: 0, cost_usd: 0.25, conversation: "talk-1" }]);
  expect(chamber.outbox()).toEqual([expect.stringContaining("Pears cost $5.")]);
  expect(chamber.heard("prompt")[0].prompt).toMatchObject([
    { text: expect.stringContaining("What do the pears cost?") },
    { type: "image", mimeType: "image/png", data: "iVBORw0KGgoAAA==" },
  ]);
  expect(chamber.heard("read")).toMatchObject([{ code: -32601 }]);
  expect(await chamber.processes()).toEqual([chamber.timer().pid]);

  cost.cost.amount = 0.35;
  chamber.write("script.json", JSON.stringify({ steps }));
  chamber.drop("more.md", "And tomorrow?");
  expect((await chamber.sessions(2))[1]).toMatchObject({ outcome: "ok", resumed: true, cost_usd: 0.1 });
  expect(chamber.heard("load")).toMatchObject([{ sessionId: "talk-1" }]);
  const shown = await chamber.ok("show", "2", "--transcript");
  expect(shown).toContain("cryo-agent hibernate --idle");
  expect(shown).not.toContain("Said long ago.");
  const watch = chamber.cryo("watch", "--all", "--viewpoint", "agent");
  let watched = "";
  watch.stdout.on("data", (chunk) => (watched += chunk));
  await until("both answers", () => watched.split("Pears cost $5.").length === 3);
  expect(watched).toContain("> shell cryo-agent hibernate --idle");
  expect(watched).not.toMatch(/jsonrpc|long ago/);

  chamber.write("forgotten", "");
  chamber.drop("again.md", "And next week?");
  expect((await chamber.sessions(4))[3]).toMatchObject({ outcome: "ok", resumed: false, messages: ["again.md"] });
});

test("under workspace, a command that is not listed becomes a request, and its grant lets it run", async () => {
  const steps = [{ run: "mkdir -p listed" }, { run: "touch asked" }, HIBERNATE];
  const chamber = await chamberWith({ steps }, 'tools = ["mkdir"]').start(1);
  expect([chamber.exists("listed"), chamber.exists("asked")]).toEqual([true, false]);

  const [request] = chamber.timer().tools.requests;
  expect(request).toMatchObject({ rule: "Bash(touch asked)" });
  await chamber.ok("allow", String(request.id));
  chamber.drop("go.md", "Try again.");
  await chamber.untilFile("asked");
});

sandboxTest("in the sandbox it may run anything, and holds only a stand-in for the key", async () => {
  const steps = [{ run: 'echo "$OPENAI_API_KEY" > key; touch ../outside || true' }, HIBERNATE];
  const chamber = chamberWith({ steps }, `read_paths = ["${ROOT}"]`, makeSandboxed);
  chamber.write(".cryo/env", "OPENAI_API_KEY=sk-a-dummy-key-of-some-length\n", 0o600);
  await chamber.start(1);

  expect(chamber.history()).toMatchObject([{ outcome: "ok", summary: "Asleep" }]);
  expect(chamber.read("key")).toMatch(/^(?!.*dummy)\S+/);
  expect(chamber.exists("../outside")).toBe(false);
});

test.each(["until cancelled", "for ever"])(
  "one that works %s is asked to stop, and leaves no process",
  async (hang) => {
    const chamber = await chamberWith({ steps: [{ say: "Half a thought", hang }] }, "backoff_base = 600").start();
    await chamber.untilFile("hanging");
    chamber.write("cryo.toml", `${chamber.read("cryo.toml")}\nmax_session_duration = 1`);
    await chamber.ok("reload");

    expect(await chamber.sessions(1)).toMatchObject([{ outcome: "timeout", cause: "stalled" }]);
    expect(chamber.heard("cancel")).toHaveLength(1);
    expect(await chamber.ok("show", "1", "--transcript")).toContain("Half a thought");
    expect(await chamber.processes()).toEqual([chamber.timer().pid]);
  },
);

test.each([
  [
    "dies in mid-turn",
    [{ complain: "out of luck", exit: 0 }],
    /exited \(code 0\) in the middle of its turn.*out of luck/,
  ],
  ["prints noise", [{ print: "Welcome!" }, { hang: "for ever" }], /a line that is not JSON-RPC: Welcome!/],
])("one that %s fails with that cause", async (_, steps, error) => {
  const chamber = await chamberWith({ steps }, "backoff_base = 600").start(1);
  expect(chamber.history()[0]).toMatchObject({
    outcome: "failed",
    cause: "crash",
    error: expect.stringMatching(error),
  });
  expect(await chamber.processes()).toEqual([chamber.timer().pid]);
});

test("a flood of updates is read to its end", async () => {
  const chamber = await chamberWith({ steps: [{ flood: 20_000 }, HIBERNATE, { say: "Dry again." }] }).start(1);
  expect(chamber.history()).toMatchObject([{ outcome: "ok" }]);
  expect(await chamber.ok("show", "1", "--transcript")).toContain("Dry again.");
});

test("as a provider, its spent quota rests it until the reset, and the next one serves", async () => {
  const steps = [
    { error: { code: 429, message: "You have exhausted your capacity. Your quota will reset after 3h." } },
  ];
  const providers = `rotate_on = "provider-error"\n[[providers]]\nname = "first"\n${AGENT}\n[[providers]]\nname = "second"`;
  const chamber = await chamberWith({ steps }, providers).start(2);

  expect(chamber.history()).toMatchObject([
    { provider: "first", cause: "quota" },
    { provider: "second", outcome: "ok" },
  ]);
});

test("a session that the daemon's death cut short keeps its record, and is resumed", async () => {
  const chamber = await chamberWith(
    { steps: [{ run: "echo begun" }, { say: "So far", hang: "for ever" }] },
    'tools = ["echo"]',
  ).start();
  await chamber.untilFile("hanging");
  await chamber.killDaemon();
  chamber.write("script.json", JSON.stringify({ steps: [HIBERNATE] }));
  await chamber.start(1);

  expect(chamber.history()[0]).toMatchObject({ outcome: "interrupted", conversation: "talk-1" });
  expect(await chamber.ok("show", "1", "--transcript")).toMatch(/echo begun.*So far/s);
  await chamber.ok("wake");
  expect((await chamber.sessions(2))[1]).toMatchObject({ outcome: "ok", resumed: true });
});

test("a secret that comes in pieces is masked in the log too", async () => {
  const chamber = chamberWith({ steps: [HIBERNATE, { say: "It is dummy-fir" }, { say: "st-second." }] });
  chamber.write(".cryo/env", "SHOP_TOKEN=dummy-first-second\n");
  await chamber.start(1);
  expect(chamber.read("cryo-agent.log")).toContain("It is [masked].");
  expect(chamber.read("cryo-agent.log")).not.toMatch(/dummy-fir|st-second/);
});

sandboxTest("it is a task's author and its reviewer, in the sandbox", async () => {
  const settings = `${AGENT}\nread_paths = ["${ROOT}"]`;
  const chamber = makeBacklog({ make: makeSandboxed, settings, backlog: { a: "Add a" } });
  const verdict = "if [ $(wc -l < a.txt) = 2 ]; then cryo-agent verdict pass; else cryo-agent verdict changes More; fi";
  chamber.commit({
    ".gitignore": "heard.jsonl",
    "work.json": JSON.stringify({ steps: [{ run: "echo a >> a.txt" }, { say: "Added." }] }),
    "review.json": JSON.stringify({ steps: [{ run: verdict }] }),
  });
  await chamber.start();
  await until("it is done", async () => (await chamber.rows()).a?.status === "done", 110_000);

  expect(chamber.git("show", "cryo/chamber:a.txt")).toBe("a\na");
  expect(chamber.history().map(({ outcome, resumed }) => [outcome, resumed])).toEqual(
    [false, false, true, false].map((resumed) => ["ok", resumed]),
  );
});
