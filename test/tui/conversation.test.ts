import { expect } from "vitest";
import { IDLE_AGENT, makeChamber } from "../support/chamber.ts";
import { openTerminal, terminalTest } from "../support/terminal.ts";

terminalTest(
  "chat: a choice is picked, a session is interrupted, and a reply names its file and what it answers",
  async () => {
    const agent = `case $CRYO_SESSION in
    1) cryo-agent send --question "Which tree?" --choice Pear --choice Plum ;;
    2) sleep 600 ;;
    3) cryo-agent reply "Planted" --attach plan.md ;;
  esac; ${IDLE_AGENT}`;
    const chamber = await makeChamber({ agent }).start(1);
    const terminal = await openTerminal(chamber, "cryo ui");
    await terminal.sees("[ Pear ] [ Plum ]", "^G answer");
    await terminal.press("C-o");
    await terminal.sees("Waiting on you", "c answer");
    await terminal.press("Escape");
    await terminal.sees("^G answer");
    await terminal.press("C-g");
    await terminal.sees("❯ [ Pear ]");
    await terminal.press("Down", "Enter");
    await terminal.sees("re: Which tree?", "▎ Plum", "^X cancel");
    await terminal.type("No, a quince");
    await terminal.sees("^S interrupt");
    await terminal.press("C-s");
    await terminal.sees("re: No, a quince", /Attached: messages\/attachments\/\S+_plan\.md/);
    expect(chamber.history()[1].outcome).toBe("cancelled");
  },
);
