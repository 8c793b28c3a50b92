import { expect, test } from "vitest";
import { CRYO } from "../support/chamber.ts";
import { makeBacklog } from "../support/tasks.ts";
import { until } from "../support/until.ts";

test("with no daemon, tasks are added once, listed, shown and completed", async () => {
  const chamber = makeBacklog({ files: { "TODO.md": "- [ ] Add rye\n- [x] Add wheat\n" } });
  expect(await chamber.json("task", "add", "Add --json", "--priority", "high")).toEqual({ id: "t1" });
  const added = await chamber.json("task", "add", "--from", "TODO.md", "--after", "T1");
  expect(added).toEqual([{ id: expect.stringMatching(/^add-rye-/) }]);
  expect(await chamber.ok("task", "add", "--from", "TODO.md")).toContain("exists already");
  chamber.write("completed/task-1 - Old.md", "");
  chamber.write("tasks/task-2 - New.md", "---\nid: TASK-2\ntitle: New\ndependencies:\n  - TASK-1\n---\n");
  chamber.write("tasks/torn.md", "---\nafter: [t");

  expect(await chamber.json("task", "list")).toMatchObject([
    { ...added[0], title: "Add rye", status: "waiting" },
    { id: "t1", status: "queued" },
    { id: "TASK-2", status: "queued" },
    { id: "torn", status: "needs_you" },
    { id: "task-1", status: "done" },
  ]);
  expect(await chamber.ok("task", "show", "T1")).toMatch(/t1: Add --json.*Priority: +high/s);
  expect(await chamber.ok("__complete", "--", "cryo", "task", "drop", "t1")).toBe("t1\tAdd --json");
  expect(await chamber.cryo("task", "add", "X", "--priority", "urgent")).toMatchObject({ exitCode: 2 });
});

test("a file's name is not taken for a task's text", async () => {
  const chamber = makeBacklog({ files: { "TODO.md": "- [ ] Add rye\n" } });
  expect((await chamber.cryo("task", "add", "TODO.md")).stderr).toContain("cryo task add --from TODO.md");
  await chamber.ok("task", "add", "Shorten", "TODO.md");
  await chamber.ok("task", "add", "TODO.md/is too long ".repeat(300));
  await chamber.ok("task", "add", "Long ".repeat(300));
  expect(await chamber.json("task", "list")).toHaveLength(3);
});

test("a file that may still be growing is said to be settling", async () => {
  const chamber = makeBacklog({ settings: 'inbox_settle = "1h"', backlog: { half: "Remove all" } });
  expect(await chamber.ok("task", "list")).toMatch(/half +queued +half\n.*once it has settled/s);
});

test("an approval is for the diff that was shown", async () => {
  const agent = 'echo "round $CRYO_SESSION" > work.txt';
  const chamber = await makeBacklog({ agent, tasks: "approve = true", backlog: { a: "Do it" } }).start();
  const untilAsked = (sessions) =>
    until("it waits for approval", async () => {
      const { a } = await chamber.rows();
      return a?.stage === "approve" && a.sessions === sessions;
    });
  await untilAsked(1);
  const declined = await chamber.run(CRYO, ["task", "approve", "a"], { input: "n\n" });
  expect(declined).toMatchObject({ exitCode: 1, stdout: expect.stringContaining("+round 1") });
  expect(await chamber.ok("task", "diff", "a")).toContain("+round 1");
  await chamber.ok("task", "send", "a", "Once more.");
  await untilAsked(2);

  expect((await chamber.cryo("task", "approve", "a", "--yes")).stderr).toContain("has changed since you saw it");
  expect(await chamber.ok("task", "diff", "A")).toContain("+round 2");
  await chamber.ok("task", "approve", "a");
  await chamber.untilTasks({ a: "done" });
  expect(chamber.git("show", "cryo/chamber:work.txt")).toBe("round 2");
});

test("main is taught to add tasks, and does", async () => {
  const agent =
    '[ -n "$CRYO_TASK" ] && exec touch made\ncryo-agent task add "Make it" --id made; cryo-agent hibernate --idle';
  const chamber = makeBacklog({ agent });
  chamber.drop("ask.md", "Have it made.");
  await chamber.start();
  await chamber.untilTasks({ made: "done" });
  expect(chamber.prompt(1)).toContain("cryo-agent task add");
});
