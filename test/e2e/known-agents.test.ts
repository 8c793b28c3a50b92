import { expect, test } from "vitest";
import { RECORDINGS } from "../agents/recordings.ts";
import { makeChamber } from "../support/chamber.ts";
import { until } from "../support/until.ts";

const play = (cli, name) => `cat "$RECORDINGS/${cli}/${name}.stdout"`;
const succeed = (cli) => `cryo-agent hibernate --idle >/dev/null; ${play(cli, "success")}`;
const spendQuota = (resetAt) => `${play("claude", "quota")} | sed s/1798199292/${resetAt / 1000}/g; exit 1`;
const inHours = (hours) => Math.round(Date.now() / 1000 + hours * 3600) * 1000;
const isHeld = ({ phase }) => phase === "held";

/** A chamber whose CLIs are scripts that keep their arguments and prompt, then play a recording. */
function chamberWith(scripts, settings = "") {
  const chamber = makeChamber({ settings: `agent = "${Object.keys(scripts)[0]}"\n${settings}`, env: { RECORDINGS } });
  for (const [cli, script] of Object.entries(scripts)) {
    // Claude's stdin stays open for mail.
    const read = cli === "claude" ? "head -n 1" : "cat";
    chamber.addProgram(cli, `echo "$@" > args.$CRYO_SESSION; ${read} > prompt.$CRYO_SESSION\n${script}`);
  }
  return chamber;
}

test("tokens and cost reach history, and the next session gets what is left of the limit", async () => {
  const chamber = await chamberWith({ claude: succeed("claude") }, "[limits]\ncost_per_day = 2").start(1);
  chamber.drop("pears.md", "How are the pears?");
  const [first] = await chamber.sessions(2);

  expect(first).toMatchObject({ outcome: "ok", cost_usd: 0.01662, tokens: { input: 3300, output: 150, cached: 600 } });
  expect(chamber.read("args.1")).toContain("--max-budget-usd 2 ");
  expect(chamber.read("args.2")).toContain("--max-budget-usd 1.99 ");
  expect(chamber.prompt(2)).toContain("How are the pears?");
});

test("a spent quota holds mail until the reset, across a restart", async () => {
  const resetAt = inHours(3);
  const chamber = await chamberWith({ claude: spendQuota(resetAt) }).start(1);
  chamber.drop("pears.md", "How are the pears?");
  await chamber.killDaemon();
  await chamber.start();

  const status = await chamber.untilStatus("the rest", isHeld);
  expect(status).toMatchObject({ session: 1, inbox: 1, retry_count: 0 });
  expect(Date.parse(status.next_wake)).toBe(resetAt + 60_000);
  expect(chamber.history()).toMatchObject([{ outcome: "failed", cause: "quota" }]);
  expect(chamber.outbox()).toEqual([expect.stringContaining("quota")]);
});

test("a reset time with no zone is the machine's, not the chamber's", async () => {
  const resetAt = new Date(inHours(3)).setUTCMinutes(49, 0);
  const clock = `${new Date(resetAt).getUTCHours()}:49`;
  const codex = `${play("codex", "quota")} | sed 's/11:49 AM/${clock}/'; exit 1`;
  const chamber = await chamberWith({ codex }, 'timezone = "Asia/Tokyo"').start(1);
  expect(Date.parse((await chamber.untilStatus("the rest", isHeld)).next_wake)).toBe(resetAt + 60_000);
});

test("work moves to another CLI while the first rests, and comes back", async () => {
  const claude = `[ -e spent ] && { ${spendQuota(inHours(3))}; }; ${succeed("claude")}`;
  const settings = `rotate_on = "provider-error"
    providers = [{ name = "a" }, { name = "b", agent = "codex", price = { input = 1, output = 10 } }]`;
  const chamber = chamberWith({ claude, codex: succeed("codex") }, settings);
  chamber.write("spent", "");
  await chamber.start(2);
  chamber.drop("first.md", "While it rests");
  await chamber.sessions(3);

  // Three hours pass.
  await chamber.ok("stop");
  const timer = chamber.read("timer.json");
  chamber.write("timer.json", timer.replace(/("until\w*": ?")\d{4}/, "$12001"));
  chamber.addProgram("claude", succeed("claude"));
  chamber.drop("second.md", "After the reset");
  await chamber.start(4);

  expect(chamber.history()).toMatchObject([
    { provider: "a", cause: "quota" },
    { provider: "b", agent: "codex", outcome: "ok", cost_estimated: true },
    { provider: "b", messages: ["first.md"] },
    { provider: "a", outcome: "ok", messages: ["second.md"] },
  ]);
});

test("a CLI that keeps retrying a dead key is ended, and raises one alert however often it is tried", async () => {
  const claude = `${play("claude", "bad-key")}; sleep 600`;
  const chamber = await chamberWith({ claude }, 'fallback_alert = "outbox"').start(1);
  expect(await chamber.processes()).toEqual([chamber.timer().pid]);

  chamber.addProgram("claude", `${play("claude", "bad-key")}; exit 1`);
  await chamber.ok("wake");
  expect(await chamber.sessions(2)).toMatchObject([{ cause: "auth", exit_code: null }, { cause: "auth" }]);
  await chamber.untilStatus("the rest", isHeld);
  await until("the alert", () => chamber.outbox().length > 0);
  expect(chamber.outbox()).toEqual([expect.stringContaining("replace the key")]);
});

test("a silent CLI is ended by max_silence, and keeps the tokens seen so far", async () => {
  const claude = `${play("claude", "success")} | head -n 3; sleep 600`;
  const chamber = await chamberWith({ claude }, "max_silence = 2\nbackoff_base = 600").start(1);
  expect(chamber.history()).toMatchObject([{ cause: "stalled", tokens: { input: 1100 }, cost_estimated: true }]);
});

test("a file that says usage limit reached has no effect, even on a session that fails", async () => {
  const claude = `${play("claude", "success")} | sed 's/cryo-agent: ok/Claude AI usage limit reached/g'`;
  const chamber = await chamberWith({ claude }, "backoff_base = 600").start(1);
  expect(chamber.history()).toMatchObject([{ outcome: "failed", cause: "no_hibernate" }]);
  expect((await chamber.status()).phase).toBe("backoff");
});

test("a denied call shows in the log, in status and in a readable transcript", async () => {
  const claude = `cryo-agent hibernate --idle; ${play("claude", "denied")} | sed 's/cryo-agent hibernate/git push/g'`;
  const chamber = await chamberWith({ claude }).start(1);
  expect(chamber.log()).toMatch(/denied: Bash git push .*add "git" to tools/);
  expect(await chamber.ok("status")).toContain("cryo allow a1");

  let transcript = "";
  chamber.cryo("watch", "--all", "--viewpoint", "agent").stdout.on("data", (chunk) => (transcript += chunk));
  await until("the transcript", () => transcript.includes("Done."));
  expect(transcript).toContain("> Bash git push --wake 1h\n  This command requires approval\nDone.");
});

test("a custom agent's last lines give the cause", async () => {
  const chamber = await makeChamber({ agent: "echo 'Usage limit reached, resets in 3 hours' >&2; exit 1" }).start(1);
  const { next_wake } = await chamber.untilStatus("the rest", isHeld);
  expect(Date.parse(next_wake)).toBeGreaterThan(inHours(2.9));
  expect(chamber.history()).toMatchObject([{ cause: "quota" }]);
});
