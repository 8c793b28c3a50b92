import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { IDLE_AGENT, makeChamber } from "../../support/chamber.ts";
import { until } from "../../support/until.ts";
import { click, openPage, see, send, UNTIL_GO } from "./browser.ts";

const PLAN = "# Tidy up\n\n[//]: # (not hidden)\n\n## Sweep\nvalidate: test -e swept\n\n## Rest\n";

test("a message is answered, also after the daemon and then the server restart", async () => {
  const chamber = makeChamber({ agent: `cryo-agent reply "Answer **$CRYO_SESSION**"\n${IDLE_AGENT}` });
  const { page, web } = await openPage(await chamber.start(1), "chat");
  await see(page, "Answer 1");
  expect(page.url()).toBe(`${web.origin}/#chat`);
  await send(page, "Are you there?");
  await see(page, "Answer 2");
  expect(await page.locator(".markdown strong").allTextContents()).toEqual(["1", "2"]);
  expect(chamber.prompt(2)).toContain("Are you there?");

  await chamber.sessions(2);
  await chamber.ok("stop");
  await see(page, "The daemon is not running");
  await send(page, "For later");
  await see(page, "in the inbox");
  await chamber.start(3);
  await see(page, "Answer 3");

  await chamber.ok("web", "--stop");
  await see(page, "The web server does not answer");
  await send(page, "Kept as a draft");
  await see(page, "The web server did not answer");
  await chamber.ok("web");
  await see(page, /^hibernating$/);
  await page.getByText("did not answer").waitFor({ state: "detached" });
  await click(page, "Send");
  await see(page, "Answer 4");
  expect(chamber.prompt(4)).toContain("Kept as a draft");

  await chamber.ok("web", "--new-token");
  await see(page, "token is no longer valid");
});

test("a running session shows its output and tool calls, and can be cancelled; the chat can be cleared", async () => {
  const record = (content) => `echo '${JSON.stringify({ type: "assistant", message: { content: [content] } })}'`;
  const chamber = makeChamber({ settings: 'agent = "claude"' });
  const script = [
    'cryo-agent reply "On it"',
    record({ type: "text", text: "Before the page opened" }),
    UNTIL_GO,
    record({ type: "tool_use", id: "1", name: "Bash", input: { command: "make <b>all</b>" } }),
    "sleep 600",
  ];
  chamber.addProgram("claude", script.join("\n"));
  await chamber.start();
  await until("the first output", () => chamber.read("cryo-agent.log").includes("Before"));
  const { page } = await openPage(chamber, "chat");
  await see(page, "Before the page opened");
  chamber.write("go", "");
  await see(page, "Bash make <b>all</b>");

  await click(page, "Pause chamber");
  await click(page, "Resume chamber");
  await click(page, "Cancel");
  await click(page, "Cancel the session");
  expect((await chamber.sessions(1))[0].outcome).toBe("cancelled");
  await click(page, "Clear chat");
  await click(page, "Clear");
  await see(page, "No messages");
  await click(page, "Show what was cleared");
  await see(page, "On it");
});

test("only the text that was shown can be approved, and its steps then run", async () => {
  const agent = `case $CRYO_LOOP in
    p1.1) ${UNTIL_GO}; touch swept ;;
    main) [ "$CRYO_SESSION" = 1 ] && for n in 1 2 3; do cryo-agent propose tidy.md; done; ${IDLE_AGENT} ;;
  esac`;
  const chamber = await makeChamber({ agent, files: { "tidy.md": PLAN } }).start(1);
  const { page } = await openPage(chamber, "overview");
  await see(page, "Waiting on you");
  await page.getByRole("link", { name: "Review" }).first().click();
  const [first, second, third] = ["p1", "p2", "p3"].map((id) => page.getByRole("group", { name: `Proposal ${id}` }));
  await see(first, "(not hidden)");
  await see(first, "$ test -e swept");

  chamber.write("messages/proposals/p1.md", `${PLAN}Added later\u200b\n`);
  await click(first, "Approve");
  await click(first, "Approve and run");
  await see(page, "has changed since it was shown");
  expect((await chamber.status()).proposals[0].status).toBe("pending");
  await click(first, "Back");
  await click(first, "Read it again");
  await see(first, "Added later\\u{200b}");
  await click(first, "Approve");
  await click(first, "Approve and run");
  await see(first, /^running$/);
  chamber.write("go", "");
  await see(first, "2 of 2 done");

  await click(second, "Reject");
  await page.keyboard.type("Too 2 costly");
  await click(second, "Reject the proposal");
  await see(second, /^rejected$/);
  await second.getByText("Read the text").click();
  await see(second, "(not hidden)");
  await click(third, "Revise");
  await page.keyboard.type(" ");
  await click(third, "Send feedback");
  await see(third, "Feedback can't be empty.");
  await third.getByRole("textbox").fill("");
  await page.keyboard.type("Mop too");
  await click(third, "Send feedback");
  await see(third, /^revising$/);
  const notes = (await chamber.request("proposal.list")).data.map(({ note }) => note);
  expect(notes.slice(1)).toEqual(["Too 2 costly", "Mop too"]);
});

test("loops are steered, and every view is reached by keyboard and fits a phone", async () => {
  const chamber = makeChamber({
    agent: "cryo-agent usage --cost 1.25\ncryo-agent hibernate --wake +3h --summary Surveyed",
    files: { "loops/nightly.toml": 'run = "true"\ncron = "0 3 29 2 *"\n' },
  });
  const { page } = await openPage(await chamber.start(1), "loops", { viewport: { width: 360, height: 740 } });
  const [main, nightly] = ["main", "nightly"].map((name) => page.getByRole("article", { name }));
  await click(nightly, "Pause");
  await see(nightly, /^paused$/);
  expect((await chamber.status()).loops[0].status).toBe("paused");
  await click(nightly, "Resume");
  await click(nightly, "Run now");
  await see(nightly, "1 run");
  await click(main, "Pause");
  await see(main, /^paused$/);
  await click(main, "Resume");
  await see(main, /^idle$/);

  const sights = [
    "Surveyed",
    "No messages",
    "its next wake",
    "Command",
    "No proposals",
    "By provider",
    "CRYO END",
    "Search everything",
  ];
  for (const [index, sight] of sights.entries()) {
    await page.keyboard.press(`${index + 1}`);
    await see(page, sight);
    expect(await page.locator("main").evaluate((box) => box.scrollWidth), sight).toBeLessThanOrEqual(360);
  }
  await page.keyboard.press("Escape");
  await page.keyboard.press("6");
  await page.getByRole("listitem", { name: /\$1\.25/ }).waitFor();

  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await click(page, "Theme: system");
  await click(page, "Theme: light");
  await page.reload();
  await see(page, "By provider");
  expect(await background()).not.toBe(light);
});

test("HTML and escape codes stay text, long histories come in pages, and damage is named", async () => {
  const html = [
    "<script>document.title = 1</script>",
    "Inline <img src=x onerror=alert(1)> tag",
    "[go](javascript:alert(1))",
  ];
  const files = {};
  const records = [];
  for (let number = 1; number <= 130; number += 1) {
    const at = new Date(Date.UTC(2025, 0, 1, 0, number)).toISOString();
    files[`messages/outbox/${at.replace(/[:.]/g, "-")}_old.md`] = `Message ${number}.`;
    records.push({
      session: number,
      loop: "main",
      started_at: at,
      ended_at: at,
      outcome: "ok",
      summary: `<i>${number}</i>`,
    });
  }
  files[".cryo/history.jsonl"] = records.map((record) => `${JSON.stringify(record)}\n`).join("");
  files["messages/outbox/new.md"] = [...html, "![chart](http://images.invalid/a.png)", "\u001b[31mred"].join("\n\n");
  files["messages/outbox/new.md"] +=
    `\n\n| A |\n|--:|\n| 7 |\n\n${"*a ".repeat(9000)}\n\n${"**".repeat(9000)}deep${"**".repeat(9000)}`;
  const chamber = makeChamber({ files });
  const { page } = await openPage(chamber, "chat");
  for (const text of [...html, "Image: chart", "deep", "\\u001b[31mred"]) await see(page.locator(".markdown"), text);
  expect(await page.locator("main :is(script, img, a[href^=javascript])").count()).toBe(0);

  expect(await page.getByRole("cell").evaluate((cell) => getComputedStyle(cell).textAlign)).toBe("right");

  expect(await page.getByRole("article").count()).toBe(50);
  await click(page, "Show earlier messages");
  await see(page, "Message 32.");
  await click(page, "Show earlier messages");
  await see(page, "Message 1.");
  expect(await page.getByRole("article").count()).toBe(131);

  await page.getByRole("link", { name: "Timeline" }).click();
  await click(page, "All");
  await click(page, "Show earlier sessions");
  await see(page, "<i>1</i>");
  expect(await page.locator(".session").count()).toBe(130);

  chamber.write("timer.json", "{");
  await see(page.getByRole("alert"), "timer.json");
});

test("another server on this host is sent no token, and a reload and a bookmark still open the page", async () => {
  const { page, web } = await openPage(makeChamber(), "chat");
  const isOpen = () => page.getByRole("textbox", { name: "Message" }).waitFor();
  await isOpen();
  const heard = [];
  const other = createServer(({ url, headers }, answer) => {
    heard.push({ url, headers });
    answer.setHeader("Content-Type", "text/html").end("Hello");
  });
  await once(other.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => other.close().closeAllConnections());
  const [tab] = await Promise.all([
    page.waitForEvent("popup"),
    page.evaluate((port) => void window.open(`http://127.0.0.1:${port}/`), other.address().port),
  ]);
  await see(tab, "Hello");
  expect(heard[0].headers.cookie).toBeUndefined();
  expect(JSON.stringify(heard)).not.toContain(web.token);
  expect(await tab.evaluate(() => localStorage.length + sessionStorage.length)).toBe(0);

  await tab.goto(`${web.origin}/#log`);
  await tab.getByRole("heading", { name: "Log" }).waitFor({ state: "attached" });
  await tab.close();
  expect((await page.goto(`${web.origin}/?token=wrong`)).status()).toBe(401);
  await page.goto(`${web.origin}/#chat`);
  await page.reload();
  await isOpen();
  await page.evaluate(() => localStorage.clear());
  await page.reload();
  await see(page, "This page needs its token");
});
