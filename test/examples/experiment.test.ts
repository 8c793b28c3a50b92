import { expect } from "vitest";
import { sandboxTest } from "../support/sandbox.ts";
import { commandsInPlan, emptyChamber, initExample } from "./setup.ts";

const MODEL = `
if [ ! -e results.csv ]; then . "$STAGE/first-run.sh"
elif awk -F, 'END { exit !($3 + 0 < 0.001) }' results.csv; then
  cryo-agent send "Best: $(tail -n 1 results.csv)"
  cryo-agent hibernate --complete
else
  cryo-agent job './train.mjs --rate 0.001 --momentum 0.9'
  cryo-agent hibernate --idle
fi`;

sandboxTest("experiment is woken by the end of each run, and stops at its target", async () => {
  const chamber = emptyChamber("sandbox");
  await initExample(chamber, "experiment", MODEL);
  chamber.write("../stage/first-run.sh", commandsInPlan(chamber));
  await chamber.start(3);
  await chamber.untilStatus("completion", ({ phase }) => phase === "complete");

  expect(chamber.history().map(({ trigger }) => trigger)).toEqual(["start", "mail", "mail"]);
  expect(chamber.read("../stage/prompt.2")).toMatch(/exit code 0.*final loss: 0\.00/s);
  expect(chamber.read("results.csv").trim().split("\n")).toHaveLength(3);
  expect(chamber.outbox().at(-1)).toContain("Best: 0.001,0.9,");
});
