import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CRYO, makeChamber, ROOT } from "../support/chamber.ts";

const TRACE = `process.on("exit", () =>
  require("node:fs").appendFileSync(__dirname + "/loaded", Object.keys(require.cache).join("\\n") + "\\n"));`;
/** A text that only each view's code holds. */
const MARKS = { terminal: "Message the agent", web: "text/event-stream" };

test("neither the daemon nor another command loads a view", async () => {
  const chamber = makeChamber({ agent: "cryo-agent hibernate --complete", files: { "trace.cjs": TRACE } });
  const env = { NODE_OPTIONS: `--require ${chamber.path("trace.cjs")}` };
  for (const args of [["start", "--foreground"], ["status"], ["proposals"], ["--help"]])
    expect((await chamber.run(CRYO, args, { env })).exitCode).toBe(0);

  const loaded = [...new Set(chamber.read("loaded").trim().split("\n"))];
  const built = readdirSync(join(ROOT, "dist")).flatMap((name) => (/js$/.test(name) ? join(ROOT, "dist", name) : []));
  const holding = (paths, text) => paths.filter((path) => readFileSync(path, "utf8").includes(text));
  expect(holding(loaded, "listening at")).not.toEqual([]);
  for (const mark of [...Object.values(MARKS), "./ui.js"]) {
    expect(holding(built, mark)).not.toEqual([]);
    expect(holding(loaded, mark)).toEqual([]);
  }
});
