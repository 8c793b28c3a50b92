import { expect } from "vitest";
import { makeChamber } from "../support/chamber.ts";
import { addChamber } from "../support/chambers.ts";
import { openTerminal, terminalTest } from "../support/terminal.ts";

terminalTest("ui --all opens on what waits, and switches between chambers, each with its own draft", async () => {
  const calm = makeChamber({ name: "calm" });
  const ask =
    '[ "$CRYO_SESSION" = 1 ] && cryo-agent send --question "Which pear?"; cryo-agent progress Picking --done 3 --of 10; cryo-agent hibernate --idle';
  const orchard = addChamber(calm, "orchard", { agent: ask });
  await Promise.all([calm.start(1), orchard.start(1)]);
  const terminal = await openTerminal(calm, "cryo ui --all", { width: 80, height: 24 });
  await terminal.sees("2 chambers", /❯ orchard .*Which pear\?/, /calm +● hibernating/, "━━━─────── 3 of 10: Picking");
  await terminal.press("Enter");
  await terminal.sees("Answer q1: Which pear?");
  await terminal.press("Escape");
  await terminal.sees("Answer the agent", "3 of 10: Picking");
  await terminal.type("Comice");
  await terminal.press("C-n");
  await terminal.sees(/^ calm/, "Message the agent", "all (1 waiting)");
  await terminal.press("C-p");
  await terminal.sees(/^ orchard/, "Comice");
  await terminal.press("Enter");
  await orchard.sessions(2);
  expect(orchard.prompt(2)).toContain("Comice");
  await terminal.press("Escape");
  await terminal.sees("Nothing waits on you.", /❯ calm/);
  await terminal.press("p");
  await terminal.sees(/calm +‖ paused/, "p resume", "Work is stopped or held in 1 chamber.");
  await terminal.press("q");
  await terminal.sees("modes kept", "exit 0");
});
