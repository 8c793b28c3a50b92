import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { makeAskingChamber } from "../../support/asking-agent.ts";
import { IDLE_AGENT, makeChamber } from "../../support/chamber.ts";
import { addChamber } from "../../support/chambers.ts";
import { until } from "../../support/until.ts";
import { startWeb } from "../server.ts";
import { click, expectToFit, follow, openPage, PHONE, region, see, UNTIL_GO } from "./browser.ts";

const STILL_PHONE = { ...PHONE, hasStillClock: true };
const once = (script) => `if [ "$CRYO_SESSION" = 1 ]; then ${script}; fi; ${IDLE_AGENT}`;
const ask = (question) => `cryo-agent send --question "${question}" --choice Yes --choice No`;
const button = (scope, name) => scope.getByRole("button", { name, exact: true });
const card = (page, text) => page.locator(".attention li").filter({ hasText: text });

/** Lets the buttons look at the page as it is now, since their timers are shorter than this one, and then moves their clock. */
const pass = (page, ms) =>
  page.evaluate(async (ms) => {
    await new Promise((resolve) => setTimeout(resolve, 150));
    window.clockMs += ms;
  }, ms);

/** A finger, which lands where the button is and waits for nothing. */
async function tap(target) {
  const { x, y, width, height } = await target.boundingBox();
  await target.page().touchscreen.tap(x + width / 2, y + height / 2);
}

async function readAndTap(target) {
  await target.waitFor();
  await pass(target.page(), 1000);
  await tap(target);
}

/** Returns a function that gives the requests for changes that the page has made. */
async function recordChanges(page) {
  await page.evaluate(() => {
    const send = window.fetch;
    window.changes = [];
    window.fetch = (address, request) => {
      const [, name] = /call\/(answer|tool\..*|loop\.(run|pause|resume)|proposal\.approve|wake)$/.exec(address) ?? [];
      if (name) window.changes.push({ cmd: name, ...JSON.parse(request.body) });
      return send(address, request);
    };
  });
  return async () => {
    await pass(page, 0);
    return page.evaluate(() => window.changes);
  };
}

test("quick taps answer one question, and not the next that slides under the finger", async () => {
  const chamber = await makeChamber({ agent: once(`${ask("Run the tests?")}; ${ask("Drop the database?")}`) }).start(1);
  await chamber.ok("pause");
  const { page } = await openPage(chamber, "overview", STILL_PHONE);
  const changes = await recordChanges(page);
  await readAndTap(button(card(page, "Run the tests?"), "Yes"));
  await card(page, "Run the tests?").waitFor({ state: "detached" });
  const next = button(card(page, "Drop the database?"), "Yes");
  for (const _ of ["second", "third"]) {
    await pass(page, 450);
    await tap(next);
  }
  expect(await changes()).toEqual([{ cmd: "answer", question: "q1", text: "Yes" }]);
  expect(await next.getAttribute("aria-disabled")).toBe("true");

  await readAndTap(button(card(page, "Drop the database?"), "No"));
  await page.locator(".attention").waitFor({ state: "detached" });
  expect((await changes())[1]).toEqual({ cmd: "answer", question: "q2", text: "No" });
});

test("on the page for all, a card that appears takes no tap, nor does the one that it moves", async () => {
  const first = makeAskingChamber(["terraform destroy"]);
  const second = addChamber(first, "zoo", { agent: once(ask("Feed them?")) });
  await second.start(1);
  const { page } = await openPage(first, "", { ...STILL_PHONE, server: await startWeb(first, "--all") });
  const changes = await recordChanges(page);
  await see(page, "Feed them?");
  await page.getByRole("button", { name: /^Waiting on you/ }).click();
  await pass(page, 5000);
  // A chamber that is first listed before it asks goes last, and would move nothing.
  const started = first.start(1);
  await page.route("**/api/chambers", (route) => started.then(() => route.continue()));
  await started;
  const [allow, yes] = [button(page, "Allow"), button(page, "Yes")];
  await allow.waitFor();
  await pass(page, 300);
  await tap(allow);
  await tap(yes);
  expect(await changes()).toEqual([]);
  await readAndTap(allow);
  expect(await changes()).toEqual([{ cmd: "tool.allow", request: "a1", rule: "Bash(terraform destroy)" }]);
});

test("a dialog takes no early tap, nor does what it uncovers, but a button that was scrolled to does", async () => {
  const files = { "ship.md": `# Ship\n\n## Pack\n${"A line.\n".repeat(60)}` };
  const chamber = await makeChamber({ agent: once("cryo-agent propose ship.md"), files }).start(1);
  const { page } = await openPage(chamber, "proposals", { ...STILL_PHONE, viewport: { width: 360, height: 500 } });
  const changes = await recordChanges(page);
  await see(page, "## Pack");
  await pass(page, 1000);
  await button(page, "Approve").scrollIntoViewIfNeeded();
  await tap(button(page, "Approve"));
  await button(page, "Approve and run").waitFor();
  await pass(page, 600);
  await tap(button(page, "Approve and run"));
  expect(await changes()).toEqual([]);

  await readAndTap(button(page, "Back"));
  await page.getByRole("dialog").waitFor({ state: "detached" });
  await pass(page, 450);
  await tap(button(page, "Reject"));
  await pass(page, 0);
  expect(await page.getByRole("dialog").count()).toBe(0);
});

test("a double click that is too slow for the browser to call it one wakes once, and doesn't take back a pause", async () => {
  const chamber = await makeChamber({ files: { "loops/lint.toml": 'run = "true"\n' } }).start(1);
  await chamber.ok("pause");
  const { page } = await openPage(chamber, "loops", { hasStillClock: true });
  const changes = await recordChanges(page);
  await button(page, "Wake now").waitFor();
  await pass(page, 1000);
  await click(page, "Wake now");
  await see(page, "Wake requested");
  await pass(page, 450);
  await click(page, "Wake now");
  const lint = page.getByRole("article", { name: "lint" });
  await pass(page, 1000);
  await click(lint, "Pause");
  await button(lint, "Resume").waitFor();
  await pass(page, 450);
  await click(lint, "Resume");
  expect(await changes()).toEqual([{ cmd: "wake" }, { cmd: "loop.pause", name: "lint" }]);
});

test("the focus never passes to another meaning", async () => {
  const chamber = await makeChamber({ files: { "loops/lint.toml": `run = '${UNTIL_GO}'\n` } }).start(1);
  await chamber.request("loop.run", { name: "lint" });
  const { page } = await openPage(chamber, "loops");
  const lint = page.getByRole("article", { name: "lint" });
  await button(lint, "Stop").waitFor();
  await button(lint, "Pause").focus();
  chamber.write("go", "");
  await button(lint, "Run now").waitFor();
  expect(await page.locator(":focus").allTextContents()).toEqual(["Pause"]);

  await chamber.request("loop.pause", { name: "lint" });
  await button(lint, "Resume").waitFor();
  expect(await page.locator("button:focus").count()).toBe(0);
});

test("Answer answers its own question, under what waits and in the chat", async () => {
  const agent = once(["Deploy?", "Drop it?", "Rest?"].map((text) => `cryo-agent send --question "${text}"`).join("; "));
  const chamber = await makeChamber({ agent }).start(1);
  const { page } = await openPage(chamber, "overview", PHONE);
  const answer = async (scope, text) => {
    await scope.getByText("Answer", { exact: true }).tap();
    await page.getByRole("textbox").first().fill(text);
    await page.getByRole("button", { name: /^Send/ }).first().tap();
  };
  const open = async () => (await chamber.status()).questions.map(({ text }) => text);
  await answer(card(page, "Drop it?"), "yes");
  await chamber.sessions(2);
  expect(await open()).toEqual(["Deploy?", "Rest?"]);
  expect(chamber.prompt(2)).toContain("Answer to q2: Drop it?");

  await follow(page, "Chat");
  await answer(page.getByRole("article").filter({ hasText: "Rest?" }), "later");
  await chamber.sessions(3);
  expect(await open()).toEqual(["Deploy?"]);
  await expectToFit(page);
});

test("an upload goes on while the chat is left, shows its progress, and is sent once", async () => {
  const chamber = makeChamber();
  const { page } = await openPage(chamber, "chat", PHONE);
  const held = [];
  await page.route(/attachments\?/, (route) => held.push(route));
  await page.locator("#draft").fill("The film");
  await page
    .locator("[type=file]")
    .setInputFiles({ name: "film.mov", mimeType: "video/mp4", buffer: Buffer.from("x") });
  await click(page, "Send");
  await until("the upload", () => held.length > 0);
  await follow(page, "Loops");
  await page.locator("#draft").waitFor({ state: "detached" });
  await follow(page, "Chat");
  await tap(button(page, "Send"));
  await pass(page, 0);
  expect(held).toHaveLength(1);
  await page.getByRole("progressbar", { name: "Sending film.mov" }).waitFor();
  await expectToFit(page);
  const leaves = () => page.evaluate(() => dispatchEvent(new Event("beforeunload", { cancelable: true })));
  expect(await leaves()).toBe(false);

  await held[0].continue();
  await see(region(page, "Messages"), "The film");
  await page.getByRole("progressbar").waitFor({ state: "detached" });
  expect([await page.locator("#draft").inputValue(), chamber.inbox().length, await leaves()]).toEqual(["", 1, true]);
});

test("a failed plan that is sent back keeps its failure, and shows the text that ran", async () => {
  const plan = "# Ship\n\nBy sea.\n\n## Pack\nUse crates.\n\n## Send\nvalidate: echo no boat; false\n";
  const chamber = await makeChamber({ agent: once("cryo-agent propose ship.md"), files: { "ship.md": plan } }).start(1);
  await chamber.ok("approve", "p1", "--yes");
  await chamber.untilStatus("the failure", ({ attention }) => attention.some(({ text }) => text.includes("failed.")));
  chamber.write("messages/proposals/p1.md", plan.replace("crates", "sacks"));
  const { page } = await openPage(chamber, "proposals/p1", PHONE);
  const proposal = page.getByRole("group", { name: "Proposal p1" });
  await proposal.getByText("Read the text").tap();
  expect(await proposal.locator(".source").innerText()).toMatch(/By sea.*Use crates.*validate: echo no boat/s);

  await click(proposal, "Revise");
  await proposal.getByRole("textbox").fill("By air");
  await click(proposal, "Send feedback");
  await see(proposal, "Sent back for revision");
  for (const text of ['Step 2, "Send", failed', "1 of 2 done", "Retry from step 2"]) await see(proposal, text);
  expect(await button(proposal, "Approve").count()).toBe(0);
  rmSync(chamber.path("messages/proposals/p1.md"));
  expect((await chamber.request("proposal.preview", { proposal: "p1" })).data.text).toBe(plan);
});
