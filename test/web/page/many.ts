import { expect, test } from "vitest";
import { IDLE_AGENT, makeChamber } from "../../support/chamber.ts";
import { addChamber } from "../../support/chambers.ts";
import { until } from "../../support/until.ts";
import { startWeb } from "../server.ts";
import { click, expectToFit, follow, openPage, PHONE, region, see } from "./browser.ts";

const once = (command) => `[ "$CRYO_SESSION" = 1 ] && ${command}; ${IDLE_AGENT}`;

test("the page for all decides what waits, stops and starts a chamber, and opens its own views", async () => {
  const first = makeChamber({
    agent: once('cryo-agent reply --question "Which colour?"'),
    files: { "../home/.config/cryo/config.toml": "[limits]\ncost_per_day = 5" },
  });
  const second = addChamber(first, "folder", {
    settings: 'name = "second"',
    agent: once(`cryo-agent usage --cost 0.5 && printf '# Ship\\n\\n## Pack\\n' | cryo-agent propose -`),
  });
  await Promise.all([first.start(1), second.start(1)]);
  const { page } = await openPage(first, "", { server: await startWeb(first, "--all") });
  await see(region(page, "Cost today"), "$0.50");
  await see(region(page, "Cost today"), "of $5.00");

  const filter = page.getByRole("searchbox", { name: "Filter by name or state" });
  await filter.fill("failed");
  await see(page, "No chamber has that name or state");
  await filter.fill("waiting");
  await region(page, "second").waitFor();
  await filter.fill("");

  await click(page, "Answer");
  await see(page.getByRole("dialog"), "Which colour?");
  await page.getByRole("textbox", { name: "Your answer" }).fill("Green");
  const { pid } = await first.status();
  process.kill(pid, "SIGSTOP");
  await see(page, "Stop and then Start replaces it");
  process.kill(pid, "SIGCONT");
  await click(page, "Send the answer");
  await first.sessions(2);
  expect(first.prompt(2)).toContain("Green");
  await page.setViewportSize(PHONE.viewport);
  await click(page, "Review");
  await see(page, "## Pack");
  await expectToFit(page);
  await click(page, "Approve");
  await click(page, "Approve and run");
  await see(page, "Nothing waits on you");

  const card = region(page, "second");
  await click(card, "Stop");
  await click(card, "Stop the chamber");
  await see(card, /^stopped$/);
  await follow(card, "second");
  await see(page.locator(".brand"), "second");
  await click(page, "Start");
  await second.untilStatus("a daemon", ({ running }) => running);
  await follow(page, "Spend");
  await see(region(page, "Cost today").first(), "All chambers: at least $0.50 of $5.00");
  await follow(page, "Log");
  await see(page, "Daemon");
  await follow(page, "All chambers");
  await region(page, "chamber").waitFor();
});

test("an edit of the memory overwrites nothing unseen, and survives a conflict and a reload", async () => {
  const chamber = makeChamber({ files: { "memory.md": "Be brief.\n" } });
  const { page } = await openPage(chamber, "files/memory", PHONE);
  const box = page.getByRole("textbox", { name: "Your text" });
  await box.fill("Be kind.\n");
  chamber.write("memory.md", "Be brief.\nThe port is 80.\n");
  await page.reload();
  await see(region(page, "The file now").locator("mark"), "The port is 80.");
  await expectToFit(page);

  chamber.write("memory.md", "Be brief.\nThe port is 81.\n");
  await click(page, "Replace it with my text");
  await see(region(page, "The file now"), "The port is 81.");
  expect([await box.inputValue(), chamber.read("memory.md")]).toEqual(["Be kind.\n", "Be brief.\nThe port is 81.\n"]);
  await box.fill("Be kind.\nThe port is 81.\n");
  await click(page, "Replace it with my text");
  await see(page, "Saved memory.md");
  expect(chamber.read("memory.md")).toBe("Be kind.\nThe port is 81.\n");

  await click(page, "Plan");
  await until("the plan", async () => (await box.inputValue()) === "# A plan\n");
  await box.fill("# Another\n");
  await click(page, "Save");
  await until("the save", () => chamber.read("plan.md") === "# Another\n");
  const { errors, manifest } = await (await page.context().newCDPSession(page)).send("Page.getAppManifest");
  expect([errors, manifest.startUrl]).toEqual([[], expect.stringContaining("?token=")]);
});

test("an unfolded card tells of the limit that holds its mail once", async () => {
  const chamber = await makeChamber({
    agent: once("cryo-agent usage --cost 2"),
    settings: "limits.cost_total = 1",
  }).start(1);
  await chamber.ok("send", "Hello");
  const { page } = await openPage(chamber, "", { server: await startWeb(chamber, "--all") });
  await page.getByRole("button", { name: "Run one session anyway" }).waitFor();
  expect((await page.locator(".chamber").innerText()).match(/is used up/g)).toHaveLength(1);
});
