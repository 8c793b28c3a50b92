import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { makeBacklog, WRITES_OWN_FILE } from "../../support/tasks.ts";
import { click, expectToFit, follow, openPage, PHONE, region, see } from "./browser.ts";

test("the board follows a backlog of 1,000, shows each running session, and approves the diff that it shows", async () => {
  const old = Array.from({ length: 996 }, (_, index) => [`old-${index}`, `---\nstatus: done\n---\nOld job ${index}`]);
  const chamber = makeBacklog({
    agent: `echo "busy with $CRYO_TASK"
until [ -e "$HOME/go" ]; do sleep 0.1; done
${WRITES_OWN_FILE}
if grep -q "Louder" "$CRYO_PROMPT_FILE"; then echo LOUD > "$CRYO_TASK.txt"; fi`,
    tasks: "approve = true",
    backlog: {
      ...Object.fromEntries(old),
      a: "# Add --json to the <b>list</b> command",
      b: "# Speed up the parser",
      c: "---\nafter: [a]\n---\n# Document the flag",
      "odd #1": "---\nafter: [nothing]\n---\n# Tidy the tests",
    },
  });
  await chamber.start();
  const { page } = await openPage(chamber, "chat", PHONE);
  const live = (id) => region(page, "Running session").filter({ hasText: `of task ${id}` });
  for (const id of ["a", "b"]) await see(live(id), `busy with ${id}`);
  expect(await chamber.status()).toMatchObject({
    tasks: { working: 2, waiting: 1, needs_you: 1, done: 996 },
    sessions: [{ stage: "work" }, { stage: "work" }],
    reason: expect.stringContaining("Tasks: 1 needs you, 2 working, 1 waiting, 996 done."),
    loops: [],
  });

  await page.keyboard.press("0");
  await see(region(page, "Working"), "Add --json to the <b>list</b> command");
  expect(await region(page, "Done").getByRole("link").count()).toBe(10);
  await expectToFit(page);
  await follow(region(page, "Needs you"), /Tidy the tests/);
  await see(region(page, "Task"), "there is no such task");
  await click(region(page, "Task"), "Drop");
  await see(region(page, "Task"), "Dropped");

  await follow(page, "All tasks");
  writeFileSync(join(chamber.env.HOME, "go"), "");
  await region(page, "Needs you")
    .getByRole("link", { name: /Add --json/ })
    .press("Enter");
  await see(region(page, "Diff"), "+a");
  await click(region(page, "Task"), "Send feedback");
  await page.getByRole("textbox", { name: "Feedback" }).fill("Louder");
  await click(page, "Send it");
  await see(region(page, "Diff"), "+LOUD");
  await expectToFit(page);
  await click(page, "Approve");
  await click(page, "Approve and land");
  await see(region(page, "Task"), "Done");
  expect(chamber.git("show", "cryo/chamber:a.txt")).toBe("LOUD");

  await follow(page, "All tasks");
  await click(page, "Add a task");
  await page.getByRole("textbox", { name: "Task" }).fill("Water the plants");
  await click(page, "Add it");
  await see(region(page, "Needs you"), "Water the plants");
  const screens = await Promise.all([["status"], ["history"], ["log"]].map((args) => chamber.ok(...args)));
  expect(JSON.stringify(screens)).not.toMatch(/task\.[a-z]|loop task/i);
});
