import { expect, test } from "vitest";
import { sendRequestFile } from "../../src/protocol/socket.ts";
import { RECORDINGS } from "../agents/recordings.ts";
import { makeChamber } from "../support/chamber.ts";
import { loopChamber, untilLoop, untilRuns, waitFor } from "../support/loops.ts";
import { until } from "../support/until.ts";

const SECRET = "hunter2-very-secret";
const textOf = ({ transcript }) => transcript.map(({ text }) => text).join("\n");

test("a failed session shows its error, mail, replies and clean, masked output", async () => {
  const chamber = makeChamber({
    agent: `printf '1%%\\r100%%\\n\\033[32mkey %s\\033[0m\\n' "$API_TOKEN"; cryo-agent reply "On it" >/dev/null; node job.js`,
    settings: "max_retries = 1",
    env: { API_TOKEN: SECRET },
    files: {
      "job.js": 'const f = (n) => { if (!n) throw new Error("DATABASE_URL is not " + "set"); f(n - 1); }; f(9);',
    },
  });
  chamber.drop("pears.md", `Count the pears with ${SECRET}`);
  await chamber.start(1);
  await chamber.ok("stop");

  const record = await chamber.json("show", "1");
  const error = "Error: DATABASE_URL is not set";
  expect(record).toMatchObject({ error, running: false, kept: true, mail: [{ name: "pears.md" }] });
  expect(record.replies.map(({ body }) => body.trim())).toEqual(["On it"]);
  expect(chamber.outbox().join()).not.toContain(SECRET);
  expect(record.prompt).toContain("Count the pears with [masked]");
  expect(textOf(record)).toMatch(/^100%\nkey \[masked\]\n.*Node\.js v/s);
  expect(chamber.list(".cryo/sessions/1")).toEqual(["prompt.md", "transcript.jsonl"]);
  expect(await chamber.ok("show", "1", "--transcript", "--prompt")).toMatch(/DATABASE_URL.*On it.*Prompt.*100%/s);
  expect(await chamber.ok("history", "--failed", "--since", "1h")).toContain(error);
  expect(await chamber.ok("search", "database_url", "IS")).toContain("transcript of session 1");
  expect(await chamber.cryo("show", "last")).toMatchObject({ exitCode: 2 });
});

test("a running session can be read and searched, and a takeover doubles nothing", async () => {
  const chamber = await makeChamber({
    agent: `echo one; cryo-agent note "Ripe Pears" >/dev/null; cryo-agent search "ripe p" > found; ${waitFor("go")}; echo two; touch said; ${waitFor("never")}`,
  }).start();
  const running = await until("the output", async () => {
    const { data } = await chamber.request("show");
    return data?.transcript_length > 0 && chamber.read("found") && data;
  });
  expect(running).toMatchObject({ running: true, outcome: null, ended_at: null, notes: ["Ripe Pears"] });
  expect(chamber.read("found")).toMatch(/note of session 1.*\n {2}Ripe Pears/);
  const byFile = await sendRequestFile(chamber.path(".cryo/requests"), { cmd: "search", text: "ONE", session: 1 });
  expect(byFile.data).toMatchObject([{ kind: "transcript", session: 1 }]);

  await chamber.killDaemon();
  chamber.write("../go", "");
  await chamber.untilFile("said");
  await chamber.start(1);
  expect(textOf(await chamber.json("show", "1"))).toBe("one\ntwo");
});

test("a known agent's transcript has its text, calls and results", async () => {
  const chamber = makeChamber({ settings: 'agent = "claude"', env: { RECORDINGS } });
  chamber.addProgram("claude", 'cryo-agent hibernate --idle >/dev/null; cat "$RECORDINGS/claude/success.stdout"');
  await chamber.start(1);
  const { transcript, error } = await chamber.json("show");
  expect(new Set(transcript.map(({ kind }) => kind))).toEqual(new Set(["text", "tool_call", "tool_result"]));
  expect(error).toBeNull();
});

test("checks are kept with their session, and with the loop when there is none", async () => {
  const failing = "echo 'not ok 1 - adds up'; seq 1 900000; exit 1";
  const chamber = loopChamber(
    {
      good: { run: "true", when: "echo w", setup: "echo $API_TOKEN", validate: "echo v", publish: "echo p" },
      bad: { run: "true", validate: failing, max_iterations: 1 },
      unready: { run: "true", setup: "echo first; seq 1 5000; echo no disk; exit 3" },
    },
    { env: { API_TOKEN: SECRET } },
  );
  await chamber.start();
  for (const name of ["good", "bad"]) {
    await chamber.request("loop.run", { name });
    await untilRuns(chamber, name, 1);
  }
  const [good, bad] = [await chamber.json("show", "1"), await chamber.json("show", "2")];
  expect(good.checks.map(({ name, ok, output }) => ok && `${name} ${output}`)).toEqual([
    "when w\n",
    "setup [masked]\n",
    "validate v\n",
    "publish p\n",
  ]);
  expect(bad).toMatchObject({ error: "adds up", checks: [{ name: "validate", exit_code: 1, error: "adds up" }] });
  expect(bad.checks[0].output).toMatch(/^not ok 1.*left out.*\n900000\n$/s);

  await chamber.request("loop.run", { name: "unready" });
  await untilLoop(chamber, "unready", (loop) => loop.last_error);
  expect(await chamber.ok("loop", "show", "unready")).toMatch(/setup did not pass \(code 3\)\n {2}first\n.*no disk/s);
});

test("a session that has grown too old keeps only its line of history, and has no diff", async () => {
  const agent = "echo $CRYO_SESSION > made.txt; cryo-agent hibernate --idle";
  const chamber = await makeChamber({ agent, settings: "checkpoints = true" }).start(1);
  expect((await chamber.json("show")).changes).toContainEqual({ path: "made.txt", change: "added" });

  chamber.write("cryo.toml", `${chamber.read("cryo.toml")}\nkeep_sessions = "1s"`);
  await chamber.ok("reload");
  await chamber.ok("stop");
  await until("its age", () => Date.now() > Date.parse(chamber.history()[0].ended_at) + 1000);
  await chamber.ok("tick");
  expect(await chamber.json("show", "1")).toMatchObject({ kept: false, outcome: "ok", transcript: [], changes: [] });
  expect((await chamber.cryo("diff", "1")).stdout).not.toContain("made.txt");
});
