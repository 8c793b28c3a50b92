import { symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { IDLE_AGENT, makeChamber } from "../support/chamber.ts";

const stuckIn = ({ attention }) => attention.filter(({ kind }) => kind === "stuck");

/** Wakes the agent until `count` sessions have ended. */
async function wakeUntil(chamber, count) {
  for (let done = chamber.history().length; done < count; done += 1) {
    await chamber.request("wake");
    await chamber.sessions(done + 1);
  }
}

test("an agent that changes only its memory, through a link, is stuck until it ticks an open todo", async () => {
  const agent = `echo $CRYO_SESSION >> memory.md
    [ $CRYO_SESSION -ge 3 ] && cryo-agent todo done 1
    ${IDLE_AGENT}`;
  const files = { "notes/kept.md": "" };
  const chamber = makeChamber({ files, settings: "stuck_after = 2\ncheckpoints = true" });
  // The usual agent keeps a copy of its prompt, which is a changed file.
  chamber.write("agent.sh", `#!/bin/sh\n${agent}\n`, 0o755);
  symlinkSync("notes/kept.md", chamber.path("memory.md"));
  await chamber.cryoAgent("todo", "add", "Weed");
  await wakeUntil(await chamber.start(1), 2);

  const summaries = ["Session 1: done 1", "Session 2: done 2"];
  expect(stuckIn(await chamber.json("status"))).toMatchObject([{ id: "main", summaries }]);
  expect(await chamber.ok("status")).toMatch(/no progress in 2 sessions.*cryo send.*\n +Session 1: done 1\n/);
  expect(await chamber.ok("report")).toContain("\n  - Session 2: done 2");
  expect(chamber.outbox()).toEqual([expect.stringContaining("seems stuck")]);

  await wakeUntil(chamber, 3);
  expect(stuckIn(await chamber.status())).toEqual([]);
  await wakeUntil(chamber, 5);
  expect(stuckIn(await chamber.status())).toHaveLength(1);
});

test("main's validate is part of the session's record, and a completion stands once it passes", async () => {
  const check = `until [ -e go ]; do sleep 0.05; done
    echo "judging $CRYO_SUMMARY"; [ -e mended ] || { echo "Error: 3 pears are missing"; exit 1; }`;
  const chamber = await makeChamber({
    agent: '[ $CRYO_SESSION = 2 ] && touch mended; cryo-agent hibernate --complete --summary "All picked"',
    settings: 'validate = "sh check.sh"\nbackoff_base = 600',
    files: { "check.sh": check },
  }).start();
  await chamber.untilStatus("the check", ({ validating, reason }) => validating === 1 && /validate/.test(reason));
  expect(await chamber.json("show")).toMatchObject({ session: 1, summary: "All picked", checks: [] });

  chamber.write("go", "");
  const failed = await chamber.untilStatus("the backoff", ({ phase }) => phase === "backoff");
  expect(failed).toMatchObject({ validating: null, reason: expect.stringMatching(/3 pears.*cryo show 1/) });
  expect(await chamber.json("show", "1")).toMatchObject({
    cause: "validation",
    checks: [{ name: "validate", ok: false, output: expect.stringContaining("judging All picked") }],
  });
  expect(await chamber.ok("report")).toMatch(/## Failures\n\n- Session 1 .*3 pears are missing/);

  await chamber.ok("wake");
  await chamber.untilStatus("completion", ({ phase }) => phase === "complete");
  expect(chamber.prompt(2)).toContain("3 pears are missing");
  expect(await chamber.json("show", "2")).toMatchObject({ outcome: "ok", checks: [{ ok: true }] });
});

test("send says why its message must wait, under a limit or a pause", async () => {
  const agent = `cryo-agent usage --cost 2; ${IDLE_AGENT}`;
  const chamber = await makeChamber({ agent, settings: "limits.cost_per_day = 1" }).start(1);
  expect(await chamber.ok("send", "Hello")).toMatch(/^Message saved.*cost_per_day.*is used up/);
  await chamber.ok("pause");
  expect(await chamber.ok("send", "Again")).toMatch(/^Message saved.*cryo resume/);
});

test("status and reports show a cost limit at 80%, and a loop that has used up its own", async () => {
  const agent = `cryo-agent usage --cost 2; ${IDLE_AGENT}`;
  const chamber = await makeChamber({ agent, settings: "limits.cost_per_day = 5" }).start(1);
  await chamber.ok("loop", "add", "dig", "--prompt", "Dig.", "--continuous", "--cost-per-day", "1.5");
  const { spend } = await chamber.untilStatus("the cap", ({ loops }) => /is used up/.test(loops[0].reason));

  expect(spend.cost_limits).toMatchObject([
    { key: "cost_per_day", loop: null, used_usd: 4, limit_usd: 5 },
    { key: "cost_per_day", loop: "dig", used_usd: 2, limit_usd: 1.5 },
  ]);
  for (const text of [await chamber.ok("status"), await chamber.ok("report")]) {
    expect(text).toMatch(/The chamber has spent \$4.00 .* At the limit it waits .* cryo.toml/);
    expect(text).toMatch(/Loop dig has spent \$2.00 .* It waits until .* loops\/dig.toml/);
  }
  expect(chamber.outbox().filter((text) => text.includes("80% of a cost limit"))).toHaveLength(1);
});

test("a bad value of a key is refused with an example, and the last good settings stay", async () => {
  const chamber = await makeChamber({ settings: 'active_hours = "00:00-24:00"' }).start(1);
  const good = chamber.read("cryo.toml").replace(/^active_hours.*/m, "");
  const values = {
    active_hours: '"mornings"',
    stuck_after: "-1",
    on_stuck: '"panic"',
    validate: "true",
    paths: '"~/notes"',
    "limits.quota_share": "70",
  };
  for (const [key, value] of Object.entries(values)) {
    chamber.write("cryo.toml", `${good}\n${key} = ${value}`);
    const { message } = await chamber.request("reload");
    expect(message).toMatch(new RegExp(`${key}.*(such as|one of)`));
  }
  expect((await chamber.status()).active_hours).toEqual({ hours: "00:00-24:00", next_start: null });
  chamber.write("cryo.toml", good);
  const { stderr } = await chamber.cryo("loop", "add", "dig", "--run", "true", "--cost-per-day", "a lot");
  expect(stderr).toMatch(/cost_per_day.*such as 2.5/);
});

test("outside the active hours, only a person's own wake starts the agent", async () => {
  const hour = (ahead) => `${(new Date().getUTCHours() + ahead) % 24}:00`;
  const chamber = await makeChamber({ settings: `active_hours = "${hour(3)}-${hour(5)}"` }).start();
  await chamber.ok("send", "--automated", "--wake", "A build has ended.");
  await chamber.request("send", { body: "Another has.", automated: true, wake: true });
  expect(await chamber.request("wake", { session: 1 })).toMatchObject({
    message: expect.stringMatching(/must wait.*active_hours/),
    held_by: "hours",
  });
  expect(await chamber.status()).toMatchObject({ phase: "held", session: 0, inbox: 2 });
  expect(await chamber.ok("status")).toMatch(/Hours: Agents work .* only your mail or `cryo wake`/);

  await chamber.ok("wake");
  expect(await chamber.sessions(1)).toMatchObject([{ trigger: "manual", outcome: "ok" }]);
});

test("a wait of over a day shows in status, with the check's last output", async () => {
  const agent = "cryo-agent hibernate --until 'echo still queued; false'";
  const chamber = await makeChamber({ agent, settings: "allow_agent_commands = true" }).start(1);
  await chamber.untilStatus("a check", ({ condition }) => condition?.check);
  await chamber.ok("stop");
  chamber.write("timer.json", chamber.read("timer.json").replace(/("since\w*": ?")\d{4}/g, "$12020"));
  await chamber.start();
  const { attention } = await chamber.untilStatus("the notice", ({ attention }) => attention.length > 0);
  expect(attention).toEqual([
    {
      kind: "long_wait",
      text: expect.stringMatching(/no deadline.*cryo send.*\n.*still queued$/),
      actions: [expect.objectContaining({ label: "Write to it", cmd: "send" })],
    },
  ]);
});

test("an answer that claims a completion which validate refuses is corrected, and doctor warns", async () => {
  const agent = `[ $CRYO_SESSION = 1 ] && exec cryo-agent hibernate --idle
    cryo-agent hibernate --complete --summary "All done"`;
  const chamber = await makeChamber({ agent, settings: 'validate = "false"\nbackoff_base = 600' }).start(1);
  expect(await chamber.cryo("send", "Finished?", "--wait")).toMatchObject({
    stdout: "All done",
    stderr: expect.stringContaining("The plan is not complete"),
  });
  expect(await chamber.ok("receive")).toMatch(/All done.*The plan is not complete/s);
  const { findings } = JSON.parse((await chamber.cryo("doctor", "--json")).stdout);
  expect(findings.filter(({ check }) => check === "daemon")).toMatchObject([{ level: "warning" }]);
});
