import { join } from "node:path";
import { expect, test } from "vitest";
import { IDLE_AGENT, makeChamber, ROOT } from "../../support/chamber.ts";
import { click, expectToFit, follow, openPage, PHONE, region, see } from "./browser.ts";

const JOB = `console.log("\\u001b[32mstarting\\u001b[0m");
process.stdout.write("10%\\r100%\\n");
const connect = () => { throw new Error("DATABASE_URL is not set in __init__.py"); };
const [load, run] = [() => connect(), () => load()];
run();`;

test("on a phone, a failure's cause is one line, and every way to its session leads to the whole output", async () => {
  const chamber = makeChamber({ settings: 'agent = "node job.js"\ncircuit_breaker = 1', files: { "job.js": JOB } });
  chamber.drop("ask.md", "Please migrate");
  const { page, web } = await openPage(await chamber.start(1), "overview", PHONE);
  await see(region(page, "Status"), "DATABASE_URL is not set");
  expect(await page.locator("main").innerText()).not.toMatch(/`|cryo (resume|show)|at Module|\dT\d\d:/);

  const ways = [
    ["overview", () => follow(region(page, "Status"), "Session 1")],
    ["overview", () => follow(page, "See why")],
    ["chat", () => follow(page.getByRole("article").filter({ hasText: "__init__.py" }), "Session 1")],
    ["timeline", () => follow(page.getByRole("figure"), "Session 1, failed")],
    ["timeline?failed=1", () => follow(region(page, "Sessions"), "DATABASE_URL")],
    ["loops", () => follow(page, "Open its session")],
    ["log", () => follow(region(page, "Log lines"), "Session 1")],
  ];
  for (const [view, open] of ways) {
    await page.goto(`${web.origin}/#${view}`);
    await open();
    await page.waitForURL(/#session\/1$/);
  }
  await page.reload();
  await see(region(page, "What went wrong"), /^Error: DATABASE_URL is not set in __init__\.py$/);
  await see(region(page, "Mail and replies"), "Please migrate");
  await see(region(page, "Transcript"), "at connect");
  expect(await region(page, "Transcript").innerText()).toMatch(/^starting\s+100%$/m);
  await expectToFit(page);

  chamber.write("job.js", 'require("child_process").execSync("cryo-agent hibernate --idle");');
  await click(region(page, "What went wrong"), "Resume");
  await see(page, "Since then, session 2 went well.");
  await page.goto(`${web.origin}/#session/9`);
  await see(page.getByRole("alert"), /^There is no record of session 9\. The Timeline lists the sessions\.$/);
});

test("what the five CLIs really printed reads as a transcript, and is found and opened from the keyboard", async () => {
  const clis = ["claude", "codex", "gemini", "opencode", "pi"];
  const loops = clis.map((cli) => [`loops/${cli}.toml`, `prompt = "Work"\nagent = "${cli}"\n`]);
  const chamber = makeChamber({ files: Object.fromEntries(loops) });
  for (const cli of clis) chamber.addProgram(cli, `cat "${join(ROOT, "test/fixtures/agents", cli, "success.stdout")}"`);
  await chamber.start(1);
  for (const name of clis) await chamber.request("loop.run", { name });
  const { page, web } = await openPage(chamber, "overview");
  const records = (await chamber.sessions(6)).slice(1);
  expect(records.map(({ loop }) => loop).sort()).toEqual(clis);

  const transcript = region(page, "Transcript");
  for (const { session, loop, summary } of records) {
    await page.goto(`${web.origin}/#session/${session}`);
    await see(region(page, "Session"), `of ${loop}`);
    await see(transcript, summary);
    for (const kind of ["tool_call", "tool_result"])
      expect(await transcript.locator(`.${kind}`).count(), `${kind} of ${loop}`).toBeGreaterThan(0);
    expect(await transcript.innerText(), loop).not.toContain('"type":');
    await see(region(page, "Session"), /tokens: \d/);
  }

  await page.keyboard.press("/");
  await see(page, "Search everything");
  await page.keyboard.type("CRYO-AGENT");
  await page.keyboard.press("Enter");
  await see(page.locator("mark"), "cryo-agent");
  for (const key of ["Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  await see(region(page, "Found in the transcript").locator("mark"), "cryo-agent");
  await page.goBack();
  await see(page, "Found, newest first");
});

test("an undo takes the ticked files, skips a conflict on request, and its open dialog never becomes Redo", async () => {
  const chamber = makeChamber({
    agent: `echo 1 > a; mv ../download b; echo 3 > c; echo 4 > log\n${IDLE_AGENT}`,
    settings: "checkpoints = true",
    files: { "../download": "2", ".gitignore": "prompt.*\n" },
  });
  const left = () => ["a", "b", "c", "log"].filter((name) => chamber.exists(name));
  const { page } = await openPage(await chamber.start(1), "session/1", PHONE);
  const dialog = page.getByRole("dialog");
  const tick = (name) => dialog.getByRole("checkbox", { name }).click();
  chamber.write("log", "later");
  await see(page, "May be the only copy");
  await click(page, "Undo");
  await see(dialog, "in the way, in log");
  await expectToFit(page);
  await tick("Skip them");
  await click(page, "Undo the changes");
  await see(page, "Some of these changes have been undone.");
  expect(left()).toEqual(["b", "log"]);

  await click(page, "Undo");
  await tick("removed b");
  await see(dialog, "would change 1 file");
  chamber.write("log", "4\n");
  await chamber.ok("undo", "1", "--yes", "--all");
  chamber.write("b", "mine");
  await click(page, "Undo the changes");
  await dialog.waitFor({ state: "hidden" });
  await see(page, /^These changes have been undone/);
  expect(left()).toEqual(["b"]);
});

test("a session is undone with later edits kept, and redone, and a conflict changes nothing", async () => {
  const lines = (first, last) => `${first}\n2\n3\n4\n5\n6\n${last}\n`;
  const chamber = makeChamber({
    agent: `cp next.txt list.txt; echo new > added.txt\n${IDLE_AGENT}`,
    settings: "checkpoints = true",
    files: { "list.txt": lines("one", "seven"), "next.txt": lines("<b>agent</b>", "seven") },
  });
  const { page } = await openPage(await chamber.start(1), "session/1", PHONE);
  await see(region(page, "Diff"), "+<b>agent</b>");
  await expectToFit(page);

  chamber.write("list.txt", lines("mine", "seven"));
  await click(page, "Undo");
  await see(page.getByRole("dialog"), "in the way");
  await see(page.getByRole("dialog"), "list.txt");
  await click(page, "Back");

  chamber.write("list.txt", lines("<b>agent</b>", "mine"));
  await click(page, "Undo");
  await see(page.getByRole("dialog"), "removed added.txt");
  await click(page, "Undo the changes");
  await see(page, "These changes have been undone.");
  expect([chamber.read("list.txt"), chamber.exists("added.txt")]).toEqual([lines("one", "mine"), false]);

  await click(page, "Redo");
  await click(page, "Redo the changes");
  await see(page, "Redid session 1");
  expect([chamber.read("list.txt"), chamber.exists("added.txt")]).toEqual([lines("<b>agent</b>", "mine"), true]);
});
