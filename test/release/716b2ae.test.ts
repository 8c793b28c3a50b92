import { expect, test } from "vitest";
import { OWNER } from "../channels/stand-ins/telegram.ts";
import { until } from "../support/until.ts";
import { startWeb } from "../web/server.ts";
import { HOUR_MS, openFixture, readJson, setClaude } from "./fixture.ts";

// These go through the built commands alone, so that they hold whatever becomes of the files' formats.

const AGENT = `cryo-agent reply Noted >/dev/null; cryo-agent hibernate --idle >/dev/null
echo '{"type":"result","session_id":"later","result":"Done."}'`;
const byName = (list) => Object.fromEntries(list.map((item) => [item.name, item]));

async function open(name, agent = AGENT) {
  const scene = await openFixture(name);
  const { chamber, writtenAt } = scene;
  setClaude(chamber, agent);
  return {
    ...scene,
    atHome: (file) => chamber.read(`../home/${file}`),
    moveClock: (hours) => chamber.write(chamber.env.CLOCK_SHIFT_FILE, String(writtenAt + hours * HOUR_MS - Date.now())),
  };
}

async function expectEverythingKept(chamber, writtenAt) {
  const status = await chamber.json("status");
  expect(status).toMatchObject({
    session: 7,
    retry_count: 2,
    open_todos: 1,
    notes: ["The ladder is in the shed"],
    jobs: [{ id: "j1", command: "sleep 600" }],
    spend: { today: { sessions: 6, tokens: 6000, cost_usd: 1.25 }, limits: { cost_per_day: 5 } },
  });
  const waiting = status.attention.map(({ text }) => text).join("\n");
  for (const text of ["Which bed?", "make cider", "Prune"]) expect(waiting).toContain(text);
  expect(byName(status.channels)).toMatchObject({ telegram: { waiting: 0 }, slack: { waiting: 0 } });
  const loops = byName(await chamber.json("loop", "list"));
  expect(loops).toMatchObject({ pack: { status: "paused" }, press: { last_error: expect.stringContaining("jammed") } });
  expect((Date.parse(loops.press.next_run) - writtenAt) / HOUR_MS).toBeCloseTo(0.5, 1);

  expect(await chamber.json("proposals")).toMatchObject([{ id: "p1", status: "pending" }]);
  expect(await chamber.json("allow")).toMatchObject([{ id: "a2", rule: "Bash(make cider)" }]);
  expect(await chamber.json("allow", "--granted")).toMatchObject([{ id: "a1", rule: "Bash(git push origin main)" }]);
  expect(byName(await chamber.json("hook", "list"))).toMatchObject({ alerts: {}, orders: { loop: "pack" } });
  expect(await chamber.json("history")).toMatchObject([
    { session: 1, summary: "Planted pears", files_changed: 2, cost_usd: 0.25 },
    { session: 2, files_changed: 1 },
    { session: 3, trigger: "mail" },
    { session: 4, trigger: "mail" },
    { session: 5, loop: "press", exit_code: 3 },
    { session: 6, outcome: "failed", cause: "validation" },
    { session: 7, outcome: "failed", cause: "crash" },
  ]);
}

test("all that the release stored is found, also once its state has been saved anew", async () => {
  const { chamber, writtenAt } = await open("716b2ae");
  await expectEverythingKept(chamber, writtenAt);
  await chamber.ok("loop", "pause", "graft");
  await chamber.ok("loop", "resume", "graft");
  await expectEverythingKept(chamber, writtenAt);

  expect(await chamber.ok("show", "6")).toContain("The pears are green");
  expect(await chamber.ok("show", "1", "--json")).toContain("rows.txt");
  expect(await chamber.ok("search", "forty")).toContain("Forty trees");
});

test("its checkpoints can be read, undone and redone", async () => {
  const { chamber } = await open("716b2ae");
  expect(await chamber.ok("diff", "1")).toContain("+pears");
  await chamber.ok("undo", "--redo", "--yes");
  expect(chamber.read("weeds.txt")).toBe("nettles\n");
  await chamber.ok("undo", "1", "--yes");
  expect(chamber.read("rows.txt")).toBe("apples\n");
  expect(chamber.read("memory.md")).toContain("Never spray in bloom");
});

test("its retries wait for their time, and then go on where they were", async () => {
  const { chamber, atHome, moveClock } = await open("716b2ae");
  chamber.write("../home/oiled", "");
  await chamber.ok("tick");
  expect((await chamber.json("history", "--loop", "press")).length).toBe(1);
  moveClock(2);
  await chamber.ok("tick");

  expect([chamber.exists("../home/pressed"), atHome("set-up")]).toEqual([true, ""]);
  const later = (await chamber.json("history")).slice(7).filter(({ loop }) => loop === "main");
  expect(later[0]).toMatchObject({ outcome: "ok" });
  expect(atHome(`arguments.${later[0].session}`)).toContain("Bash(git push origin main)");
  const prompts = later.map(({ session }) => atHome(`prompt.${session}`)).join("\n");
  const told = ["The pears are green", "Never spray in bloom", "The well is dry", "Which bed?", "Pick the pears", "j1"];
  for (const text of told) expect(prompts).toContain(text);
});

test("its hooks, chats and open decisions still work", async () => {
  const { chamber, servers, atHome } = await open("716b2ae");
  const { telegram } = servers;
  const posts = [...telegram.posts];
  const { post } = await startWeb(chamber);
  const deliver = async (key, body) => {
    const headers = { authorization: `Bearer ${readJson("716b2ae/tokens.json").orders}`, "idempotency-key": key };
    return (await post("/hooks/orders", body, headers)).json;
  };
  await chamber.start();
  expect(await deliver("first", "Six crates")).toMatchObject({ repeat: true });
  expect(await deliver("second", ", two baskets")).toMatchObject({ repeat: false });
  await chamber.ok("loop", "resume", "pack");
  await until("both deliveries", () => atHome("packed") === "Six crates, two baskets");

  const postWith = (pattern) => posts.find(({ text }) => pattern.test(text));
  telegram.press(OWNER, postWith(/Which bed\?/), "South");
  await telegram.next(/Answered q1: South/);
  telegram.press(OWNER, postWith(/Proposal p1/), "Approve");
  await chamber.untilFile("../home/pruned");
  await chamber.ok("allow", "a2");
  expect(await chamber.json("allow", "--granted")).toHaveLength(2);
  expect(telegram.posts.filter(({ text }) => text?.includes("Forty trees"))).toHaveLength(1);
});

test("its spend counts against the shared limit of another chamber", async () => {
  const { chamber } = await open("716b2ae");
  chamber.write("../home/.config/cryo/config.toml", "[limits]\ncost_per_day = 1\n");
  chamber.write("../other/cryo.toml", 'agent = "claude"\n');
  chamber.write("../other/plan.md", "# Mow\n");
  expect(await chamber.json("-C", "../other", "tick")).toMatchObject({ session: 0 });
  chamber.write("../home/.config/cryo/config.toml", "[limits]\ncost_per_day = 20\n");
  expect(await chamber.json("-C", "../other", "tick")).toMatchObject({ session: 1 });
});

test("a session that it was running is closed, charged and tried again with its mail", async () => {
  const { chamber, atHome, moveClock } = await open("716b2ae/mid-session");
  await chamber.ok("tick");
  moveClock(3);
  await chamber.ok("tick");
  const [cut, ...later] = (await chamber.json("history", "--loop", "main")).filter(({ session }) => session >= 8);
  expect(cut).toMatchObject({ session: 8, outcome: "interrupted", cost_usd: 0.5 });
  // By the shifted clock its file changed in the future, so it may settle only after the first retry has begun.
  expect(later.filter(({ session }) => atHome(`prompt.${session}`).includes("The crates have come"))).toHaveLength(1);
  expect(await chamber.json("status")).toMatchObject({ inbox: 0 });
  expect(await chamber.ok("diff", "8")).toContain("+quinces");
});

test("a check of the plan that it was running is run again", async () => {
  const { chamber } = await open("716b2ae/mid-check", "exit 1");
  expect(await chamber.json("status")).toMatchObject({ validating: 8 });
  chamber.write("../home/ripe", "");
  await chamber.ok("tick");
  const record = (await chamber.json("history")).filter(({ session }) => session === 8);
  expect(record).toMatchObject([{ outcome: "ok", summary: "All stacked", cost_usd: 0.75 }]);
  expect(chamber.log()).toContain("validate passed");
});

test("the cost of a session that was waiting for its check reaches the shared limit, once", async () => {
  const { chamber } = await open("716b2ae/mid-check", "exit 1");
  chamber.write("../home/ripe", "");
  await chamber.ok("tick");
  chamber.write("../other/cryo.toml", 'agent = "claude"\n');
  chamber.write("../other/plan.md", "# Mow\n");
  // The earlier sessions cost 1.25, and this one 0.75.
  chamber.write("../home/.config/cryo/config.toml", "[limits]\ncost_per_day = 2\n");
  expect(await chamber.json("-C", "../other", "tick")).toMatchObject({ session: 0 });
  chamber.write("../home/.config/cryo/config.toml", "[limits]\ncost_per_day = 2.5\n");
  expect(await chamber.json("-C", "../other", "tick")).toMatchObject({ session: 1 });
});

test("a loop's check that it was running is run again in its worktree, and the work is published", async () => {
  const { chamber, atHome } = await open("716b2ae/mid-loop-check");
  chamber.write("../home/ripe", "");
  await chamber.ok("tick");
  expect(atHome("grafted")).toBe("cryo/graft/9 Grafted plum\n");
  expect(await chamber.json("history", "--loop", "graft")).toMatchObject([{ session: 9, outcome: "ok" }]);
});
