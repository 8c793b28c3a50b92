import { expect, test } from "vitest";
import { makeChamber } from "../support/chamber.ts";
import { openTerminal, terminalTest } from "../support/terminal.ts";
import { until } from "../support/until.ts";

const WITH_PID = "sh -c 'echo $$ > ui.pid; exec node --require ./fault.cjs ../bin/cryo ui'";
const FAULT = 'process.on("SIGUSR2", () => { throw new Error("A fault"); });';

const signal = (name) => (_terminal, pid) => process.kill(pid, name);

for (const [how, end, code] of [
  ["q", (terminal) => terminal.press("Tab", "q"), 0],
  ["Ctrl-C", (terminal) => terminal.press("C-c"), 0],
  ["SIGTERM", signal("SIGTERM"), 143],
  ["an error", signal("SIGUSR2"), 1],
]) {
  terminalTest(`the terminal is restored after ${how}`, async () => {
    const chamber = makeChamber({ files: { "fault.cjs": FAULT } });
    const terminal = await openTerminal(chamber, WITH_PID);
    const modes = () => terminal.tmux("display", "-p", "#{alternate_on} #{cursor_flag} #{wrap_flag}");
    await terminal.sees("No messages yet");
    expect(await modes()).toBe("1 0 0");
    await end(terminal, Number(chamber.read("ui.pid")));
    const screen = await terminal.sees(`exit ${code}`);
    expect(screen.trim()).toBe(`before\n${code === 1 ? "error: A fault\n" : ""}modes kept\nexit ${code}`);
    expect(await modes()).toBe("0 1 1");
  });
}

terminalTest("escape codes and HTML stay text, and what waits stays in sight at any size", async () => {
  const body = "Red? \u001b[31m \u001b]2;retitled\u0007 \u009b2J <b>bold</b> &#27;[0m 梨の木 🍐";
  const agent = 'cryo-agent send --question - < body; cryo-agent hibernate --idle --summary "$(cat body)"';
  const chamber = await makeChamber({ agent, files: { body } }).start(1);
  const terminal = await openTerminal(chamber, "cryo ui", { width: 120 });
  await terminal.sees("▎ Red? \\u001b[31m \\u001b]2;retitled\\u0007 \\u009b2J <b>bold</b> &#27;[0m 梨の木 🍐");
  await terminal.press("Tab");
  await terminal.sees(/#1 main .*Red\? \\u001b\[31m/);
  expect(await terminal.tmux("display", "-p", "#{pane_title}")).not.toContain("retitled");

  await terminal.resize(40, 16);
  await terminal.sees(/^ ! The agent asks.*…$/m, "Chat!", /q quit\s*$/);
  await terminal.resize(20, 5);
  await terminal.sees("needs 30×12");
  await terminal.resize(90, 40);
  await terminal.sees("Chat (1)   Timeline", ` ${"─".repeat(88)}\n`);
});

terminalTest("a long chat is paged as it is scrolled, and a damaged file is named", async () => {
  const names = Array.from({ length: 70 }, (_, index) => String(index).padStart(3, "0"));
  const files = names.map((name) => [`messages/outbox/2020-01-01T00-00-00-${name}Z_note_1.md`, `Note ${name}.`]);
  const chamber = makeChamber({ files: Object.fromEntries(files) });
  const terminal = await openTerminal(chamber, "cryo ui");
  await terminal.sees("Note 069.");
  await until("the first message", async () => {
    await terminal.press("-N", "4", "PageUp");
    return (await terminal.screen()).includes("Note 000.");
  });
  chamber.write("timer.json", "{");
  await terminal.sees(/✗ .*timer\.json/);
});

test("with no terminal it says what to use instead", async () => {
  const chamber = makeChamber();
  expect(await chamber.cryo("ui")).toMatchObject({
    exitCode: 1,
    stdout: "",
    stderr: expect.stringMatching(/needs a terminal.*cryo status/),
  });
  expect(await chamber.cryo("ui", "graphs")).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining("timeline"),
  });
});
