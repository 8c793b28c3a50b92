import { expect } from "vitest";
import { makeBacklog, WRITES_OWN_FILE } from "../support/tasks.ts";
import { openTerminal, terminalTest } from "../support/terminal.ts";

terminalTest("the board follows its tasks, and one is read, approved, dropped and added", async () => {
  const chamber = makeBacklog({
    agent: `[ "$CRYO_TASK" = b ] || ${WRITES_OWN_FILE}`,
    tasks: "approve = true",
    backlog: { a: "# Dig a bed\n\nMake it deep.", b: "Do nothing", c: "---\nafter: [b]\n---\nPlant" },
  });
  await chamber.start();
  await chamber.untilTasks({ a: "needs_you", b: "needs_you" });
  const terminal = await openTerminal(chamber, "cryo ui tasks", { height: 40 });
  await terminal.sees("Tasks (2)", "Needs you (2)", "❯ ! a  Dig a bed", "It changed nothing", "It comes after b");
  await terminal.press("Enter");
  await terminal.sees("Make it deep.", "+a", "a approve");
  await terminal.press("a", "y");
  await terminal.sees("✓ done");
  expect(chamber.landed()).toEqual(["a"]);

  await terminal.press("Escape");
  await terminal.sees("Done (1)");
  await terminal.press("Home");
  await terminal.sees("❯ ! b", "r retry");
  await terminal.press("d", "y");
  await terminal.sees("Dropped (1)", "which was dropped");
  await terminal.press("n");
  await terminal.type("Water it");
  await terminal.press("Enter");
  await terminal.sees("! t1  Water it");
});

terminalTest("a base that fails is told of once, however many tasks it holds", async () => {
  const chamber = makeBacklog({ tasks: 'validate = "echo broken; false"', backlog: { a: "Dig", b: "Plant" } });
  await chamber.start();
  await chamber.untilTasks({ a: "waiting", b: "waiting" });
  const terminal = await openTerminal(chamber, "cryo ui");
  await terminal.sees("! Tasks are held.");
  await terminal.press("C-o");
  await terminal.sees("broken", "r retry");
  expect((await chamber.status()).attention).toMatchObject([
    { kind: "task", actions: [{ view: "tasks" }, { cmd: "task.retry" }] },
  ]);
});
