import { renameSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { IDLE_AGENT, makeChamber, ROOT } from "../../support/chamber.ts";
import { click, expectToFit, follow, openPage, PHONE, region, see, UNTIL_GO } from "./browser.ts";

test("a failed step shows its cause, is retried, paused and stopped", async () => {
  const agent = `case $CRYO_LOOP in
    p1.2) ${UNTIL_GO} ;;
    p1.3) sleep 600 ;;
    main) [ "$CRYO_SESSION" = 1 ] && cryo-agent propose plan3.md; ${IDLE_AGENT} ;;
  esac`;
  const files = {
    "plan3.md": "# Ship\n\n## Test\nvalidate: sh check.sh\n\n## Pack\n\n## Send\n",
    "check.sh": 'seq 60 | sed "s/^/ok - a test that passes, number /"; echo "not ok 61 - totals differ"; exit 1',
  };
  const chamber = await makeChamber({ agent, files, settings: "[backoff]\nbase = 0.05\ncap = 0.05" }).start(1);
  const { page } = await openPage(chamber, "proposals/p1", PHONE);
  const plan = page.getByRole("group", { name: "Proposal p1" });
  await see(plan, "$ sh check.sh");
  await click(plan, "Approve");
  await click(plan, "Approve and run");

  await see(page, /Proposal p1, "Ship", failed.*totals differ/);
  await see(plan, "totals differ");
  await expectToFit(page);
  await follow(plan, "Open its session");
  await see(region(page, "What went wrong"), "totals differ");
  await see(region(page, "Checks"), "number 60");
  await follow(page, "Open proposal p1");
  await click(plan, "Dismiss");
  await page.getByText("Waiting on you").waitFor({ state: "detached" });

  chamber.write("check.sh", "true");
  await click(plan, "Retry from step 1");
  await click(plan, "Retry");
  await chamber.untilStatus("step 2", ({ current }) => current?.loop === "p1.2");
  const step = (title) => plan.getByRole("listitem").filter({ hasText: title });
  await click(step("Pack"), "Pause");
  await see(step("Pack"), "pauses after this");
  chamber.write("go", "");
  await see(step("Send"), /^paused$/);
  await click(step("Send"), "Resume");
  await chamber.untilStatus("step 3", ({ current }) => current?.loop === "p1.3");
  await click(plan, "Reject the rest");
  await click(plan, "Reject the proposal");
  await see(step("Send"), /^stopped$/);
});

test("the header says what is paused and which limit holds, until the day rolls over", async () => {
  const chamber = makeChamber({
    agent: `cryo-agent usage --cost 1.25\n${IDLE_AGENT}`,
    settings: "[limits]\ncost_per_day = 1",
    files: { "loops/lint.toml": `run = '${UNTIL_GO}; echo "error: no such rule" >&2; exit 1'\nmax_retries = 0\n` },
  });
  const midnight = new Date().setUTCHours(24, 0, 0, 0);
  const setClock = (at) => {
    chamber.write("../shift.new", `${at - Date.now()}`);
    renameSync(chamber.path("../shift.new"), chamber.path("../shift"));
  };
  setClock(midnight - 3_600_000);
  chamber.env.CLOCK_SHIFT_FILE = chamber.path("../shift");
  chamber.env.NODE_OPTIONS = `--require ${join(ROOT, "test/support/shifted-clock.cjs")}`;
  const { page } = await openPage(await chamber.start(1), "loops");
  const [header, main, lint] = [
    region(page, "Status"),
    ...["main", "lint"].map((name) => page.getByRole("article", { name })),
  ];
  await see(header, /cost_per_day \(\$1\.00\) is used up\. Work goes on at \d/);

  await click(main, "Pause");
  await see(header, /^main paused$/);
  await see(header, "Pause chamber");
  await see(header, "is used up");
  await click(lint, "Run now");
  await see(lint, /^running$/);
  await click(lint, "Pause");
  await see(lint, /^paused$/);
  await see(header, "Paused: lint");
  chamber.write("go", "");
  await see(lint, /^error: no such rule$/);
  await click(header, "Resume main");
  await click(header, "Wake now");
  await see(page.locator(".toast.tone-warn"), "it must wait");
  expect(await page.locator("body").innerText()).not.toMatch(/cryo (wake|resume|loop resume)|\dT\d\d:/);

  await page.keyboard.press("6");
  await click(page, "Today");
  await see(region(page, "Cost today").first(), "$1.25");
  await see(region(page, "By loop"), "lint");
  // With all paused no session starts at midnight, so no event tells the page of it.
  setClock(midnight - 2000);
  await click(header, "Pause chamber");
  await header.getByText("is used up").waitFor({ state: "detached", timeout: 15_000 });
  await see(page, "No sessions in this period");
  expect(await region(page, "Cost today").first().innerText()).not.toContain("$1.25");
});

test("a stuck agent shows its summaries and is resumed, and the limits say how they stand", async () => {
  const agent = 'cryo-agent usage --cost 2; cryo-agent hibernate --idle --summary "Looked <b>again</b>"';
  const settings = 'stuck_after = 1\non_stuck = "pause"\nactive_hours = "00:00-24:00"\nlimits.cost_per_day = 5';
  const chamber = await makeChamber({ agent, settings }).start(1);
  await chamber.request("wake");
  const { page } = await openPage(chamber, "overview", PHONE);
  const waiting = page.locator(".attention li");
  await see(waiting, /no progress in 1 session.*Steer it with a message in the chat.*Session 2: Looked <b>again<\/b>/s);
  await see(region(page, "Limits"), /spent \$4.00 of its cost_per_day.*raise it in cryo.toml/);
  await expectToFit(page);
  await click(waiting, "Resume");
  await see(page, "Nothing waits on you");
  await page.evaluate(() => location.assign("#spend"));
  await see(region(page, "Limits"), "Agents work 00:00-24:00");
});
