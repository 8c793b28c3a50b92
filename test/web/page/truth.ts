import { mkdirSync, utimesSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { makeAskingChamber } from "../../support/asking-agent.ts";
import { IDLE_AGENT, makeChamber } from "../../support/chamber.ts";
import { addChamber } from "../../support/chambers.ts";
import { makeBacklog, WRITES_OWN_FILE } from "../../support/tasks.ts";
import { startWeb } from "../server.ts";
import { expectToFit, openPage, PHONE, region, see } from "./browser.ts";

const once = (script) => `if [ "$CRYO_SESSION" = 1 ]; then ${script}; fi; ${IDLE_AGENT}`;
const button = (scope, name) => scope.getByRole("button", { name, exact: true });
const tap = (scope, name) => button(scope, name).first().tap();
const go = (page, name) => page.getByRole("navigation").getByRole("link", { name }).tap();
const warning = (page) => page.locator(".toast.tone-warn");

test("a phone's first screen tells how five jobs stand, and all that waits is cleared from there", async () => {
  const far = (done) =>
    `cryo-agent progress "Translating the chapter on winter pruning and grafting" --done ${done} --of 10`;
  const first = makeBacklog({ agent: WRITES_OWN_FILE, tasks: "approve = true", backlog: { a: "# Add a flag" } });
  const asks = 'for n in $(seq 11); do cryo-agent send --question "Keep tree $n?" --choice Keep; done';
  const [book, crash, dead, idle] = [
    ["book", once(`${far(3)}; cryo-agent usage --cost 0.5; ${asks}`)],
    ["crash", `${far(5)}; [ -e mended ] || { echo "Error: no soil"; exit 1; }; ${IDLE_AGENT}`],
    ["dead", once(far(7))],
    ["idle", once(far(9))],
  ].map(([name, agent]) => addChamber(first, name, { agent, settings: 'backoff_base = "1h"' }));
  await first.start();
  for (const chamber of [book, crash, dead, idle]) await chamber.start(1);
  await idle.ok("loop", "add", "digest", "--run", "true", "--cron", "0 0 1 1 *");
  await Promise.all([idle.ok("loop", "pause", "digest"), dead.killDaemon()]);
  await first.untilStatus("the task", ({ tasks }) => tasks.needs_you === 1);

  const { page } = await openPage(first, "", { ...PHONE, server: await startWeb(first, "--all") });
  await button(page, "Waiting on you 14").waitFor();
  const told = {
    chamber: "waits for your approval",
    book: "3 of 10",
    crash: "failed",
    dead: "died",
    idle: "Loop digest is paused",
  };
  for (const [name, text] of Object.entries(told)) {
    await see(region(page, name), text);
    const { y, height } = await region(page, name).boundingBox();
    expect(y + height, name).toBeLessThanOrEqual(PHONE.viewport.height);
  }
  expect(
    await region(page, "book")
      .getByRole("progressbar")
      .evaluate(({ position }) => position),
  ).toBe(0.3);
  await see(region(page, "Cost today"), "at least $0.50");
  await see(region(page, "crash"), "cost unknown");

  await page.getByRole("searchbox").fill("paused");
  await region(page, "book").waitFor({ state: "detached" });
  await region(page, "idle").locator("summary").tap();
  await tap(region(page, "idle"), "Resume");
  await see(page, "No chamber has that name or state");

  await tap(page, "Waiting on you 14");
  await tap(region(page, "chamber"), "Review");
  await button(page, "Approve").waitFor();
  await expectToFit(page);
  await tap(page, "Approve");
  await tap(page, "Approve and land");
  crash.write("mended", "");
  await region(page, "chamber").waitFor({ state: "detached" });
  await tap(page, "Try now");
  await region(page, "crash").waitFor({ state: "detached" });
  await tap(region(page, "dead"), "Start");
  await region(page, "dead").waitFor({ state: "detached" });
  for (let left = 11; left > 0; left -= 1) {
    await button(page, `Waiting on you ${left}`).waitFor();
    await tap(page, "Keep");
  }
  await tap(page, "Show all chambers");
  await see(page, "Nothing waits on you");

  await dead.ok("pause");
  await dead.ok("stop");
  await see(page, "Work is stopped or held in 1 chamber");
  await region(page, "dead").locator("summary").tap();
  await tap(region(page, "dead"), "Start");
  await see(warning(page), /started.*must wait. The chamber is paused/);
});

test("an answer says what holds its work, and a limit that holds mail heads every view", async () => {
  const agent = once(`cryo-agent usage --cost 2; printf '# Ship\\n\\n## Pack\\n' | cryo-agent propose -`);
  const chamber = await makeChamber({ agent, settings: "limits.cost_per_day = 1" }).start(1);
  await chamber.ok("loop", "add", "dig", "--run", "true", "--cron", "0 0 1 1 *");
  const { page } = await openPage(chamber, "proposals", PHONE);
  await tap(page, "Approve");
  await tap(page, "Approve and run");
  await see(warning(page), /approved.*must wait.*cost_per_day/);

  await tap(page, "Pause chamber");
  await tap(page, "Resume chamber");
  await see(warning(page), /Resumed.*cost_per_day/);
  await tap(page, "Pause chamber");
  await go(page, "Loops");
  await tap(page.getByRole("article", { name: "dig" }), "Run now");
  await see(warning(page), "must wait. The chamber is paused");
  const [toast, main] = [await warning(page).boundingBox(), await page.locator("main").boundingBox()];
  expect(toast.y).toBeGreaterThanOrEqual(main.y + main.height);
  const labels = await page
    .locator("nav span")
    .evaluateAll((all) => all.map((one) => one.getBoundingClientRect().toJSON()));
  for (const [index, { left }] of labels.slice(1).entries()) expect(left - labels[index].right).toBeGreaterThan(12);
  await tap(page, "Resume chamber");

  await go(page, "Chat");
  await see(page, "It was approved");
  await page.getByRole("textbox", { name: "Message" }).fill("Hello");
  await tap(page, "Send");
  await see(page.locator(".attention"), "1 message waits for the agent");
  await page.locator(".attention summary").tap();
  await tap(page, "Run one session anyway");
  await page.locator(".attention").waitFor({ state: "detached" });
  await chamber.killDaemon();
  await see(page.locator(".attention"), "The daemon died");
});

test("a failure says what has happened since, and the timeline, the log and the chart are true", async () => {
  const long = "Pruned the pears along the south wall, and tied the new shoots to the second wire";
  const agent = `[ -e mended ] || { echo "Error: no soil"; for n in $(seq 12); do echo "    at dig (a.js:$n:1)"; done; exit 1; }
if [ -e slow ]; then rm slow; touch begun; sleep 600; fi
echo x >> pears; cryo-agent usage --cost 0.5; cryo-agent hibernate --idle --summary "${long}"`;
  const old = { session: 1, loop: "main", outcome: "ok", summary: "Long ago", agent: "x", trigger: "start" };
  const at = new Date(Date.now() - 20 * 86_400_000).toISOString();
  const chamber = await makeChamber({
    agent,
    settings: 'checkpoints = true\nbackoff_base = "1h"\nlimits.sessions_per_day = 9',
    files: { ".cryo/history.jsonl": `${JSON.stringify({ ...old, started_at: at, ended_at: at })}\n` },
  }).start(2);
  const { page } = await openPage(chamber, "log", PHONE);
  await see(page.locator(".attention"), "The last session failed");
  const line = page.locator(".line").filter({ hasText: "Error: no soil" }).first();
  await page.getByRole("searchbox").fill((await line.innerText()).slice(0, 10));
  await line.waitFor();

  await page.evaluate(() => location.assign("#session/2"));
  await see(page, "Mend the cause");
  chamber.write("mended", "");
  await chamber.ok("wake");
  await see(region(page, "What went wrong"), "Since then, session 3 went well");
  expect(await region(page, "What went wrong").innerText()).not.toContain("Mend");
  await chamber.ok("loop", "add", "dig", "--run", "true", "--cron", "0 0 1 1 *");
  await chamber.ok("loop", "run", "dig");
  await chamber.sessions(4);
  chamber.write("slow", "");
  await chamber.ok("wake");
  await chamber.untilFile("begun");
  await chamber.ok("abort");
  await chamber.sessions(5);
  await see(region(page, "What went wrong"), "Since then, session 3 went well");

  await go(page, "Timeline");
  const row = (text) => page.locator(".session.row").filter({ hasText: text });
  await see(row("cancelled"), "A person aborted it");
  await chamber.ok("undo", "3", "--yes", "--all");
  await see(row(long), "undone");
  expect(
    await row(long)
      .locator(".gist")
      .evaluate((box) => box.scrollWidth <= box.clientWidth),
  ).toBe(true);
  expect(await row("Long ago").count()).toBe(0);
  await tap(page, "30 days");
  await row("Long ago").waitFor();

  await go(page, "Spend");
  await see(region(page, "Cost today"), "at least $0.50");
  await see(page, "lacks some or all of the cost of 2 sessions");
  await tap(page, "Sessions");
  await see(region(page, "Sessions today").locator("strong"), /^3$/);
  await see(page.locator(".chart li i"), /^3$/);
});

test("Allow and Interrupt say that a pause holds them, and a decided request asks no more", async () => {
  const chamber = await makeAskingChamber(["git push"]).start(1);
  await chamber.ok("pause");
  const { page } = await openPage(chamber, "chat", PHONE);
  await see(region(page, "Messages"), "Allow or deny it under Waiting on you");
  await page.locator(".attention summary").tap();
  await tap(page, "Allow");
  await see(warning(page), "must wait. The chamber is paused");
  await see(region(page, "Messages"), "This request was allowed");
  expect(await region(page, "Messages").innerText()).not.toContain("cryo allow");

  const busy = await makeChamber({ agent: "touch begun; sleep 600" }).start();
  await busy.untilFile("begun");
  await busy.ok("pause");
  const { page: chat } = await openPage(busy, "chat", PHONE);
  await chat.getByRole("textbox", { name: "Message" }).fill("Stop that");
  await tap(chat, "Interrupt");
  await see(warning(chat), /is interrupted.*must wait/);
});

test("old mail is current once it is answered, and a file that can't be read is named", async () => {
  const chamber = makeChamber();
  for (let number = 10; number < 70; number += 1) chamber.drop(`note-${number}.md`, `Note ${number}`);
  const { page } = await openPage(chamber, "chat", PHONE);
  await tap(page, "Show earlier messages");
  await expect.poll(() => page.getByText("in the inbox", { exact: true }).count(), { timeout: 30_000 }).toBe(60);
  await chamber.start(1);
  await expect.poll(() => page.getByText("in the inbox", { exact: true }).count(), { timeout: 30_000 }).toBe(0);
  await see(page, "Note 10");

  mkdirSync(`${chamber.root}/mine`);
  const path = `${chamber.root}/mine/report.txt`;
  writeFileSync(path, "A draft");
  await page.locator("input[type=file]").setInputFiles(path);
  await see(page, "report.txt");
  writeFileSync(path, "A later, longer draft");
  utimesSync(path, 1, 1);
  await tap(page, "Send");
  await see(page.locator(".toast"), "report.txt can't be read");
});
