import { rmSync } from "node:fs";
import { expect } from "vitest";
import { makeChamber } from "../support/chamber.ts";
import { makeStreamingChamber } from "../support/streaming-agent.ts";
import { openTerminal, terminalTest } from "../support/terminal.ts";
import { until } from "../support/until.ts";

const PLAN = "# Plant the orchard\n## Dig\nvalidate: test -f dug\n## Water\n";
const PROPOSING = `
[ "$CRYO_LOOP" = main ] || { while [ -f busy ]; do sleep 0.05; done; touch dug; exit 0; }
for draft in draft*; do [ -f $draft ] && cryo-agent propose $draft && rm $draft; done
cryo-agent hibernate --idle`;

terminalTest("chat: output streams in before the reply, and it all goes on after a restart", async () => {
  const chamber = await makeStreamingChamber({ files: { busy: "" } }).start(1);
  const terminal = await openTerminal(chamber, "CI=true cryo ui");
  await terminal.sees("No messages yet", "hibernating", "enter send");
  await terminal.type("How tall is the plum\u007f\u007f\u007fear tree?\r");
  expect(await terminal.sees("How tall is the pear tree?", "▸ Bash measure pear", "200 cm", "^X cancel")).not.toContain(
    "metres",
  );
  rmSync(chamber.path("busy"));
  await terminal.sees("It is two metres, says session 2.", "$0.50 today");

  await chamber.killDaemon();
  await terminal.sees("stopped", "The daemon died");
  await terminal.paste("And now,\nin winter?");
  await terminal.press("Enter");
  await terminal.sees("waiting", "▎ And now,\n", "▎ in winter?", "It waits for cryo start");
  await chamber.start();
  await terminal.sees("says session 3.", "hibernating");

  await terminal.press("BTab");
  await terminal.sees("--- CRYO SESSION 3");
  await terminal.press("BTab");
  await terminal.sees(/Last 7 days +\$0\.75 +3 sessions/);
  await terminal.press("Tab", "Tab", "Tab");
  await terminal.sees(/main wakes +Sun 01 Mar 2099 06:30/, /❯ .*#3 main +mail .*\$0\.25 +Measured/);
  await terminal.press("Down", "Enter");
  await terminal.sees("Session 2", "900 input");
});

terminalTest("chat: cancel ends the session without pausing, and clear deletes nothing", async () => {
  const chamber = await makeStreamingChamber({ files: { busy: "" } }).start(1);
  const terminal = await openTerminal(chamber, "cryo ui");
  await terminal.sees("enter send");
  await terminal.type("Count the leaves\r");
  await terminal.sees("measure pear", "^X cancel");
  await terminal.press("C-x");
  await terminal.sees("Session 2 was cancelled", "hibernating");
  await terminal.press("C-l", "y");
  expect(await terminal.sees("The chat was cleared")).not.toContain("leaves");
  expect(chamber.list("messages/inbox/archive")).toHaveLength(1);
});

terminalTest("proposals: only the text on screen can be approved; revise and reject reach the agent", async () => {
  const files = { draft1: PLAN, draft2: "# Fell the oak\n## Saw\n", busy: "" };
  const chamber = await makeChamber({ agent: PROPOSING, files }).start(1);
  const terminal = await openTerminal(chamber, "cryo ui proposals");
  await terminal.sees("! Proposal p1", "Proposals (2)", "❯ p2");
  await terminal.type("rOnly the dead branch\r");
  await terminal.sees("revising", "Only the dead branch");
  await terminal.type("xKeep the oak\r");
  await terminal.sees("rejected", "Keep the oak");
  await until("main to hear of both", () => chamber.list("messages/inbox/archive").length === 2);

  await terminal.press("Up", "Enter");
  await terminal.sees("1. test -f dug", "a approve");
  chamber.write("messages/proposals/p1.md", PLAN.replace("test -f dug", "ls dug"));
  await terminal.press("a", "y");
  await terminal.sees("has changed since it was shown");
  await terminal.press("Enter");
  await terminal.sees("1. ls dug");
  await terminal.press("a", "y", "BTab");
  await terminal.sees(/❯ ├─ ● Dig {2}running/, "└─ ○ Water");
  rmSync(chamber.path("busy"));
  await terminal.press("Tab");
  expect(await terminal.sees(/p1 {2}Plant the orchard +✓ done/)).not.toContain("! Proposal");
});

terminalTest("loops: pause, resume and run, with the daemon and without; a paste works no control", async () => {
  const files = {
    "loops/prune.toml": 'run = "true"\n',
    "loops/water.toml": 'run = "touch watered"\ncron = "0 0 29 2 *"\n',
  };
  const chamber = await makeChamber({ files }).start(1);
  const terminal = await openTerminal(chamber, "cryo ui loops");
  await terminal.sees("❯ prune");
  await terminal.paste("rpq");
  await terminal.press("Down", "p");
  await terminal.sees(/prune +○ idle/, /❯ water +‖ paused/, "p resume");
  expect((await chamber.status()).loops).toMatchObject([{ run_count: 0 }, { status: "paused" }]);

  await chamber.ok("stop");
  await terminal.sees("stopped");
  await terminal.press("p");
  await terminal.sees(/water +○ idle/);
  await terminal.press("r");
  await terminal.sees("queued for one run");
  await chamber.start();
  await chamber.untilFile("watered");
});

terminalTest("a stuck agent heads every view, and Spend says how the limits stand", async () => {
  const agent = 'cryo-agent usage --cost 2; cryo-agent hibernate --idle --summary "Looked again"';
  const settings = 'stuck_after = 1\nactive_hours = "00:00-24:00"\nlimits.cost_per_day = 5';
  const chamber = await makeChamber({ agent, settings }).start(1);
  await chamber.request("wake");
  const terminal = await openTerminal(chamber, "cryo ui");
  await terminal.sees("no progress in 1 session", "enter send");
  await terminal.press("BTab", "BTab");
  await terminal.sees("The chamber has spent $4.00 of its cost_per_day", "Agents work 00:00-24:00");
});
