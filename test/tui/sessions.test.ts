import { rmSync } from "node:fs";
import { expect } from "vitest";
import { RECORDINGS } from "../agents/recordings.ts";
import { makeChamber } from "../support/chamber.ts";
import { openTerminal, terminalTest } from "../support/terminal.ts";

const SMALL = { width: 80, height: 24 };
const JOB = `const deep = (n) => { if (n === 0) throw new Error("DATABASE_URL is not set"); deep(n - 1); };
for (let row = 1; row <= 300; row++) console.log("row " + row);
deep(4);`;

terminalTest(
  "a failure is found by the filter and by search, and opens to its error and its whole output",
  async () => {
    const files = { "job.js": JOB, "loops/import.toml": 'run = "node job.js"\nmax_retries = 0\ncircuit_breaker = 1\n' };
    const chamber = await makeChamber({ files, env: { TZ: "Asia/Tokyo" } }).start(1);
    await chamber.cryo("loop", "run", "import");
    const terminal = await openTerminal(chamber, "cryo ui timeline", SMALL);
    await terminal.sees(/#2 import .*\n.*DATABASE_URL is not set/, "#1 main");
    await terminal.press("f");
    await terminal.sees("❯", "f all sessions");
    await terminal.loses("#1 main");
    await terminal.press("Enter");
    await terminal.sees(/Session 2 +✗ failed.*\n.*DATABASE_URL is not set/, "t transcript");
    await terminal.press("t");
    await terminal.sees("Node.js v");
    await terminal.press("Escape");
    await terminal.sees("t transcript");
    await terminal.press("Escape");
    await terminal.sees("/ search");

    await terminal.type("/ROW 299\r");
    await terminal.sees("Found 1", /transcript +session 2/, "row 299");
    await terminal.press("Enter");
    await terminal.sees(/Session 2 +✗ failed/);

    await terminal.press("BTab", "BTab");
    await terminal.sees("--- CRYO END ---");
    await terminal.press("Home");

    await terminal.sees(`SESSION 1 | ${chamber.history()[0].started_at.slice(0, 19).replace("T", " ")} ---`);
  },
);

terminalTest("undo lists the changes and asks, redo takes it back, and a conflict changes nothing", async () => {
  const agent = "echo plum > tree.txt; echo new > shoot.txt; cryo-agent hibernate --idle";
  const chamber = await makeChamber({ agent, settings: "checkpoints = true", files: { "tree.txt": "pear\n" } }).start(
    1,
  );
  const terminal = await openTerminal(chamber, "cryo ui timeline", SMALL);
  await terminal.sees("enter open");
  await terminal.press("Enter");
  await terminal.sees(/changed +tree.txt/, "u undo");
  await terminal.press("d");
  await terminal.sees("What session 1 changed");
  await terminal.press("End");
  await terminal.sees("-pear", "+plum");
  await terminal.press("u");
  await terminal.sees("Undo session 1?", /removed +shoot.txt/);
  await terminal.press("n");
  await terminal.sees("+plum");
  expect(chamber.read("tree.txt")).toBe("plum\n");
  await terminal.press("Escape");
  await terminal.sees("r redo");

  await terminal.press("u");
  await terminal.sees("y yes, undo");
  await terminal.press("y");
  await terminal.sees("›", "r redo");
  expect([chamber.read("tree.txt"), chamber.exists("shoot.txt")]).toEqual(["pear\n", false]);
  await terminal.press("r");
  await terminal.sees("Redo session 1?");
  await terminal.press("y");
  await terminal.sees("Redid session 1");
  expect(chamber.read("tree.txt")).toBe("plum\n");

  chamber.write("tree.txt", "quince\n");
  await terminal.press("u");
  expect(await terminal.sees("Can't undo session 1", "✗ tree.txt")).not.toContain("y yes");
  await terminal.press("s");
  await terminal.sees("Undid session 1", "r redo");
  expect([chamber.read("tree.txt"), chamber.exists("shoot.txt")]).toEqual(["quince\n", false]);
});

terminalTest("an undo takes only the files that are ticked", async () => {
  const agent = "echo 1 > a; mv ../download b; echo 3 > c; cryo-agent hibernate --idle";
  const chamber = await makeChamber({ agent, settings: "checkpoints = true", files: { "../download": "2" } }).start(1);
  const terminal = await openTerminal(chamber, "cryo ui timeline", SMALL);
  await terminal.sees("enter open");
  await terminal.press("Enter");
  await terminal.sees("u undo");
  await terminal.press("u");
  await terminal.sees(/\[x\] removed +a/, "May be the only copy", /\[ \] removed +b/);
  await terminal.press("a");
  await terminal.sees(/\[x\] removed +b/);
  await terminal.press("x");
  await terminal.sees(/\[ \] removed +a/);
  await terminal.press("y");
  await terminal.sees("Undid session 1");
  expect(["a", "b", "c"].filter((name) => chamber.exists(name))).toEqual(["a"]);
});

terminalTest("a failed plan shows the end of its check, and can be tried again or dismissed", async () => {
  const files = {
    draft: "# Plant\n## Dig\nvalidate: sh check.sh\n## Water\n",
    "check.sh": "seq 1 60 | sed 's/^/ok /'; echo FAIL: the hole is too shallow; exit 1",
  };
  const agent =
    '[ "$CRYO_LOOP" = main ] || exit 0\n[ -f draft ] && cryo-agent propose draft && rm draft\ncryo-agent hibernate --idle';
  const chamber = await makeChamber({ agent, files }).start(1);
  await chamber.ok("approve", "p1", "--yes");
  const terminal = await openTerminal(chamber, "cryo ui proposals", SMALL);
  await terminal.sees("Proposals (1)", /✗ Dig +failed/, "the hole is too shallow", "t try again", "r revise");
  await terminal.press("o");
  await terminal.sees("c checks");
  await terminal.press("c");
  await terminal.sees(/ok 60\n +FAIL: the hole/);
  await terminal.press("BTab", "Tab");

  chamber.write("check.sh", "echo FAIL: it hit a rock; exit 1");
  await terminal.press("t", "y");
  await terminal.sees("it hit a rock", "x dismiss");
  await terminal.press("x", "y");
  await terminal.loses("Proposals (1)");
  expect((await chamber.status()).attention).toEqual([]);
});

terminalTest("the header says that only main is paused, and a question's Markdown is rendered", async () => {
  const agent = 'cryo-agent reply --question "Pears or **plums**?"; cryo-agent hibernate --idle';
  const chamber = await makeChamber({ agent, files: { "loops/water.toml": 'run = "true"\n' } }).start(1);
  await chamber.ok("loop", "pause", "main");
  const terminal = await openTerminal(chamber, "cryo ui timeline", SMALL);
  await terminal.sees("‖ main paused", "p pause all", "asks: Pears or plums?");
  await terminal.press("m");
  await terminal.sees("hibernating");
  await terminal.press("C-o");
  await terminal.sees("Waiting on you", "Press c to answer it.");
});

terminalTest(
  "a limit is said while main sleeps, and a paused loop that is run by hand shows both pause and result",
  async () => {
    const files = {
      busy: "",
      "loops/water.toml": 'run = "while [ -f busy ]; do sleep 0.05; done; echo no water; exit 1"\nmax_retries = 0\n',
    };
    const chamber = await makeChamber({ files, settings: "[limits]\nsessions_per_day = 1" }).start(1);
    await chamber.ok("loop", "pause", "water");
    const terminal = await openTerminal(chamber, "cryo ui loops", SMALL);
    await terminal.sees(/◐ .*sessions_per_day[\s\S]*tomorrow\s+00:00/, "r run now");
    await terminal.press("r");
    await terminal.sees(/water +● running .*‖ paused/, "p resume");
    rmSync(chamber.path("busy"));
    await terminal.sees(/water +‖ paused/, /Result +failed/, /Error .*no water/, "o last session");
  },
);

terminalTest("written text is found in its call, and a file beyond the end of a cut diff opens by itself", async () => {
  const chamber = makeChamber({ settings: 'agent = "pi"', files: { ".gitignore": "prompt.*\n" } });
  const work = "seq 1 120000 > long.txt; echo two quinces > order.txt; cryo-agent hibernate --idle > /dev/null";
  chamber.addProgram("pi", `${work}; cat "${RECORDINGS}/pi/edits.stdout"`);
  const terminal = await openTerminal(await chamber.start(1), "cryo ui timeline", SMALL);
  await terminal.sees("/ search");
  await terminal.type("/QUINCES\r");
  await terminal.sees("t in the transcript");
  await terminal.press("t");
  await terminal.sees(/▸ read .*▸ write \S+order.txt\s+content: ten pears\s+two quinces\s+one fig.*▸ edit/s);
  await terminal.press("Escape");
  await terminal.sees("enter session");
  await terminal.press("Enter");
  await terminal.sees("d diff");
  await terminal.press("d");
  await terminal.sees("f one file");
  await terminal.press("f");
  await terminal.sees("enter diff");
  await terminal.press("Down", "Enter");
  await terminal.sees("+two quinces");
});
