import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { OWNER as GH_OWNER } from "../channels/stand-ins/github.ts";
import { OWNER } from "../channels/stand-ins/zulip.ts";
import { until } from "../support/until.ts";
import { HOUR_MS, openFixture, readStored } from "./fixture.ts";

// These go through the built commands alone, so that they hold whatever becomes of the files' formats.

const QUESTION = "Shall I net the cherries?";
const byName = (list) => Object.fromEntries(list.map((item) => [item.name, item]));

async function expectEverythingKept(chamber, writtenAt) {
  const status = await chamber.json("status");
  expect(status).toMatchObject({
    session: 7,
    inbox: 1,
    outbox: 1,
    open_todos: 2,
    provider: "second",
    session_timeout: 90,
    notes: ["The ladder is in the shed"],
    condition: { kind: "file", text: "frost/*.txt" },
    // The limit is the one that was loaded, not the 500 that cryo.toml says since.
    spend: { today: { sessions: 5, tokens: 4800, cost_usd: 1 }, limits: { cost_per_day: 5 } },
  });
  const { first } = byName(status.providers);
  expect([first.cause, Date.parse(first.resting_until)]).toEqual(["quota", writtenAt + 3 * HOUR_MS + 60_000]);
  expect(byName(status.channels)).toMatchObject({ webhook: { waiting: 1 }, zulip: { waiting: 0 }, gh: { waiting: 0 } });

  const loops = byName(await chamber.json("loop", "list"));
  expect(loops).toMatchObject({
    weigh: { trigger: "cron", run_count: 1, next_run: expect.stringContaining("T06:00:00") },
    pump: { status: "tripped", consecutive_failures: 1, last_error: expect.stringContaining("dry") },
    mow: { status: "paused" },
    labels: { trigger: "watch", run_count: 0 },
  });
  expect(await chamber.json("proposals")).toMatchObject([
    { id: "p1", status: "approved", steps: [{ title: "Cut the dead wood", validate: "touch pruned" }] },
    { id: "p2", status: "pending", steps: [{ validate: "touch grafted" }] },
  ]);
  const todos = JSON.parse((await chamber.cryoAgent("todo", "list", "--json")).stdout);
  expect(todos).toMatchObject([
    { id: 1, text: "Order crates", done: false },
    { id: 2, text: "Pick the pears", done: false },
    { id: 3, text: "Oil the gate", done: true },
  ]);
  expect(Date.parse(todos[1].at)).toBe(writtenAt + 48 * HOUR_MS);
  expect(await chamber.json("history")).toMatchObject([
    { session: 1, provider: "first", outcome: "failed", cause: "quota" },
    { session: 2, provider: "second", summary: "Round 2", cost_usd: 0.25, tokens: { input: 1000, output: 200 } },
    { session: 3, trigger: "mail" },
    { session: 4, trigger: "mail" },
    { session: 5, loop: "weigh", outcome: "ok" },
    { session: 6, loop: "pump", exit_code: 3 },
    { session: 7, trigger: "manual" },
  ]);
  expect((await chamber.json("metrics")).totals).toMatchObject({ sessions: 7, failed: 2, cost_usd: 1 });
  expect(await chamber.json("receive")).toMatchObject([
    { fields: { proposal: "p1" } },
    { fields: { proposal: "p2" } },
    { body: "Forty trees" },
    { body: "No frost" },
    { from: "cryo", subject: "Loop pump tripped" },
    { body: QUESTION },
  ]);
}

test("all that the release stored is found, also once its state has been saved anew", async () => {
  const { chamber, writtenAt } = await openFixture("07b6539");
  await expectEverythingKept(chamber, writtenAt);
  await chamber.ok("loop", "pause", "labels");
  await chamber.ok("loop", "resume", "labels");
  await expectEverythingKept(chamber, writtenAt);

  expect(await chamber.json("receive", "--new")).toMatchObject([{ body: QUESTION }]);
  const { token } = await chamber.json("web", "--port", "0");
  expect(token).toBe(readStored("07b6539/home/web/token").trim());
  // The waiting mail came after the question, and so hides it.
  rmSync(chamber.path(`messages/inbox/${chamber.inbox()[0]}`));
  const { attention } = await chamber.json("status");
  expect(attention.find(({ kind }) => kind === "question").text).toContain(QUESTION);
});

test("the release's chamber goes on where it was", async () => {
  const { chamber, servers, now, writtenAt } = await openFixture("07b6539");
  const postedBefore = [servers.zulip.posted().length, servers.gh.comments().length];
  servers.zulip.say(OWNER, "And the plums?");
  servers.gh.say(GH_OWNER, "And the quinces?", { at: now });
  expect(await chamber.json("zulip", "push")).toMatchObject({ session: 7, posted: true });
  for (const channel of ["zulip", "gh"]) expect(await chamber.json(channel, "pull")).toMatchObject({ delivered: 1 });
  // It was previewed, so there is nothing to ask.
  await chamber.ok("approve", "p2");
  chamber.setAgent('echo "$ORCHARD_KEY" > key; cryo-agent reply Noted; cryo-agent hibernate --wake +9d');
  const status = await chamber.json("tick");

  expect(["pruned", "grafted", "felled"].map((name) => chamber.exists(name))).toEqual([true, true, false]);
  expect(status).toMatchObject({ inbox: 0, spend: { limits: { cost_per_day: 5 } } });
  expect(Date.parse(status.next_wake)).toBe(writtenAt + 48 * HOUR_MS);
  const later = (await chamber.json("history")).slice(7);
  expect(later[0].session).toBe(8);
  expect(later.filter(({ provider, outcome }) => provider !== "second" || outcome !== "ok")).toEqual([]);
  expect(chamber.read("key")).toBe("not-a-real-key\n");
  const prompts = later.map(({ session }) => chamber.prompt(session)).join("\n");
  const told = ["The crates have come", "And the plums?", "And the quinces?", "The ladder is in the shed", QUESTION];
  for (const text of told) expect(prompts).toContain(text);

  // Each channel has the question once, and none gets an old reply again.
  const count = (posts, text) => posts.filter((post) => post.includes(text)).length;
  const posts = [
    servers.hook.accepted.map(({ body }) => body),
    servers.zulip
      .posted()
      .slice(postedBefore[0])
      .map(({ content }) => content),
    servers.gh.comments().slice(postedBefore[1]),
  ];
  expect(posts.map((some) => count(some, QUESTION))).toEqual([1, 0, 0]);
  expect(posts.map((some) => count(some, "Forty trees"))).toEqual([0, 0, 0]);

  await chamber.start();
  const chat = (await chamber.request("messages")).data.map(({ body }) => body);
  for (const text of ["How many trees?", "Forty trees", "Any frost?", "No frost", QUESTION, "The crates have come"])
    expect(chat.filter((body) => body === text)).toEqual([text]);
});

test("the dead-man alert that the release armed still fires", async () => {
  const { chamber, writtenAt } = await openFixture("07b6539");
  chamber.setAgent("exit 1");
  chamber.write(chamber.env.CLOCK_SHIFT_FILE, String(writtenAt + 80 * HOUR_MS - Date.now()));
  chamber.addProgram("claude", "exit 1");
  await chamber.start();
  await until("the alert", async () =>
    (await chamber.request("messages")).data.some(({ body }) => body.includes("The orchard agent is silent")),
  );
});
