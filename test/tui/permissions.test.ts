import { expect } from "vitest";
import { makeAskingChamber } from "../support/asking-agent.ts";
import { openTerminal, terminalTest } from "../support/terminal.ts";

terminalTest("requests show their call and rule, and are allowed, allowed once and denied", async () => {
  const chamber = await makeAskingChamber(["git push", "make", "npm test"]).start(1);
  await chamber.ok("pause");
  const terminal = await openTerminal(chamber, "cryo ui");
  await terminal.sees("Request a1");
  await terminal.press("C-o");
  expect(await terminal.sees("Call: Bash git push", "Rule: Bash(git push)", "allow a1")).not.toContain("To allow it");
  await terminal.press("a", "y");
  await terminal.sees("allow a2");
  await terminal.press("o", "y");
  await terminal.sees("allow a3");
  await terminal.press("d", "Enter");
  await terminal.sees("Nothing is left to decide.");
  expect((await chamber.json("allow", "--granted")).map(({ once_for }) => once_for)).toEqual([null, "main"]);
});
