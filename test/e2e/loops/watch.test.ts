import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { makeChamber } from "../../support/chamber.ts";
import { changesIn, KEEP_PROMPT, loopChamber, untilRuns, waitFor } from "../../support/loops.ts";
import { addOldMail, COUNTING_READS, oldReads } from "../../support/old-files.ts";
import { until } from "../../support/until.ts";

/** Well under the 20 s after which a scan comes with no hint. */
const PROMPTLY_MS = 15_000;

function promptly(chamber, sessions) {
  return until(`${sessions} sessions`, () => chamber.history().length >= sessions, PROMPTLY_MS);
}

test("a burst is one run, and a loop that edits what it watches runs once", async () => {
  const chamber = loopChamber(
    { docs: { watch: ["docs/**/*.md", "*.json", "*.log"], run: `${KEEP_PROMPT}; echo edit >> docs/own.md` } },
    { files: { "docs/old.md": "old" } },
  );
  await chamber.start();
  await chamber.untilFile(".cryo/watched/docs.json");
  for (const file of ["docs/a.md", "docs/new/b.md", "docs/c.txt"]) chamber.write(file, "new");
  await promptly(chamber, 1);
  expect(changesIn(chamber, 1)).toEqual(["docs/a.md", "docs/new/b.md"]);
  await untilRuns(chamber, "docs", 1);
  expect(chamber.timer().loops[0]).toMatchObject({ changes: ["docs/own.md"] });
  expect(chamber.timer().loops[0].request).toBeUndefined();

  rmSync(chamber.path("docs/new/b.md"));
  await promptly(chamber, 2);
  expect(changesIn(chamber, 2)).toEqual(["docs/own.md", "docs/new/b.md"]);
  await chamber.ok("stop");
  await chamber.ok("tick");
  expect(chamber.timer().loops[0]).toMatchObject({ run_count: 2 });
  expect(chamber.timer().loops[0].request).toBeUndefined();
});

test("changes made while no daemon runs count once, and a tick follows them from loop to loop", async () => {
  const chamber = loopChamber(
    {
      build: { watch: "src", run: `${KEEP_PROMPT}; mkdir -p out; touch out/app` },
      ship: { watch: "out/*", run: KEEP_PROMPT },
    },
    { files: { "src/a.c": "" } },
  );
  await chamber.ok("tick");
  expect(chamber.history()).toEqual([]);
  chamber.write("src/a.c", "changed");
  await chamber.ok("tick");
  await chamber.ok("tick");
  expect(chamber.history()).toMatchObject([
    { loop: "build", trigger: "watch" },
    { loop: "ship", trigger: "watch" },
  ]);
  expect([changesIn(chamber, 1), changesIn(chamber, 2)]).toEqual([["src/a.c"], ["out/app"]]);
});

test("a tick comes to an end when two loops keep waking each other", async () => {
  const chamber = loopChamber({
    ping: { watch: "a", run: "sleep 1; echo >> b" },
    pong: { watch: "b", run: "echo >> a" },
  });
  await chamber.ok("tick");
  chamber.write("a", "");
  await chamber.ok("tick");
  expect(chamber.history().map(({ loop }) => loop)).toEqual(["ping", "pong"]);
  expect(chamber.timer().loops[0].request).toMatchObject({ trigger: "watch" });
});

test("a watch that is added later sees its folder appear, and be replaced", async () => {
  const chamber = await loopChamber({ idle: { run: "true" } }).start();
  const keys = { watch: ["drop/in/*.csv"], prompt: "Import" };
  expect((await chamber.request("loop.add", { name: "csv", keys })).data.warnings).toEqual([
    expect.stringContaining("there is no drop/in yet"),
  ]);
  await chamber.untilFile(".cryo/watched/csv.json");
  chamber.write("drop/in/1.csv", "");
  await promptly(chamber, 1);
  rmSync(chamber.path("drop"), { recursive: true });
  chamber.write("drop/in/2.csv", "");
  await promptly(chamber, 2);
  chamber.write("drop/in/3.csv", "");
  await promptly(chamber, 3);
  expect(changesIn(chamber, 3)).toEqual(["drop/in/3.csv"]);
});

test("it polls when the system has no watches left", async () => {
  const chamber = loopChamber({ docs: { watch: "docs", run: "true" } }, { files: { "docs/a.md": "" } });
  chamber.write(
    "../no-watches.cjs",
    'require("node:fs").watch = () => { throw Object.assign(new Error("limit"), { code: "ENOSPC" }); };',
  );
  chamber.env.NODE_OPTIONS = `--require ${chamber.path("../no-watches.cjs")}`;
  await chamber.start();
  await until("the notice", () =>
    chamber.log().includes("polling for changes, because the system has no file watches"),
  );
  for (const count of [1, 2]) {
    chamber.write(`docs/${count}.md`, "");
    await promptly(chamber, count);
  }
  expect(chamber.log().match(/polling/g)).toHaveLength(1);
});

test("one change in a large tree is taken without a look at the rest, and is remembered", async () => {
  const chamber = loopChamber(
    { docs: { watch: "docs", run: `${KEEP_PROMPT}; echo edit >> docs/own.md` } },
    { env: COUNTING_READS },
  );
  addOldMail(chamber, "docs", 1200);
  await chamber.start();
  await chamber.untilFile(".cryo/watched/docs.json");
  chamber.write("docs/first.md", "new");
  await untilRuns(chamber, "docs", 1);

  const [reads, snapshot] = [oldReads(chamber), chamber.read(".cryo/watched/docs.json")];
  chamber.write("docs/second.md", "new");
  await untilRuns(chamber, "docs", 2);
  expect(changesIn(chamber, 2)).toEqual(["docs/own.md", "docs/second.md"]);
  expect(oldReads(chamber)).toBe(reads);
  expect(chamber.read(".cryo/watched/docs.json")).toBe(snapshot);

  await chamber.ok("stop");
  await chamber.ok("tick");
  expect(chamber.history()).toHaveLength(2);
});

test("a person's edit during a session starts one more run, and the agent's own starts none", async () => {
  const call = { type: "tool_use", id: "1", name: "Bash", input: { command: "echo 1 >> docs/own.md" } };
  const records = [
    { type: "assistant", message: { content: [call] } },
    { type: "result", subtype: "success", result: "Done" },
  ];
  const chamber = makeChamber({
    settings: 'agent = "claude"',
    files: { "loops/docs.toml": 'watch = "docs/**"\nprompt = "Check"', "docs/own.md": "" },
  });
  rmSync(chamber.path("plan.md"));
  const printed = records.map((record) => `echo '${JSON.stringify(record)}'`).join("; ");
  chamber.addProgram("claude", `echo 1 >> docs/own.md; touch ../began; ${waitFor("go")}; ${printed}`);
  await chamber.start();
  chamber.write("docs/a.md", "a");
  await chamber.untilFile("../began");
  chamber.write("docs/mine.md", "mine");
  chamber.write("../go", "");
  await untilRuns(chamber, "docs", 2);
  expect(chamber.read(".cryo/sessions/2/prompt.md")).toContain("docs/mine.md");
  expect(chamber.timer().loops[0].request ?? null).toBeNull();
  expect(chamber.history()).toHaveLength(2);
});
