import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { CRYO, makeChamber } from "../support/chamber.ts";

function demoFolders({ root }) {
  return readdirSync(root).filter((name) => name.startsWith("cryo-demo-"));
}

test("the demo works, sleeps, wakes, crashes, replies and completes, and keeps to its own folder", async () => {
  const chamber = makeChamber({ bare: true });
  const story = await chamber.ok("demo");

  expect(story).toMatch(
    /a shell script, not a model.*Session 1 .*Hibernating.*wakes on time.*Drop question.md.*for the mail.*crashed.*Replies.*plan is complete.*timer.json/s,
  );
  expect(await chamber.processes()).toEqual([]);
  expect([readdirSync(chamber.home), readdirSync(chamber.dir)]).toEqual([[], []]);
  const history = await chamber.json("-C", /cryo -C (\S+) history/.exec(story)[1], "history");
  expect(history.map(({ trigger, outcome }) => `${trigger} ${outcome}`)).toEqual([
    "start ok",
    "wake ok",
    "mail failed",
    "retry ok",
    "wake ok",
  ]);
});

test.each([
  ["SIGINT", 130, (demo) => demo.kill("SIGINT")],
  ["a reader that goes away", 0, (demo) => demo.stdout.destroy()],
])("after %s in a session, the demo leaves nothing", async (_what, exitCode, interrupt) => {
  const chamber = makeChamber({ bare: true });
  const demo = chamber.run(CRYO, ["demo"]);
  let told = "";
  demo.stdout.on("data", (chunk) => {
    told += chunk;
    if (told.includes("Session 1")) interrupt(demo);
  });
  expect(await demo).toMatchObject({ exitCode, stderr: "" });
  expect(await chamber.processes()).toEqual([]);
  expect(demoFolders(chamber)).toEqual([]);
});

test("the demo of tasks lands four commits, past a conflict and a review, with no sandbox", async () => {
  const chamber = makeChamber({ bare: true, env: { CRYO_PERMISSIONS: "sandbox" } });
  const story = await chamber.ok("demo", "tasks");

  for (const part of ["Conflicts with", "The review sends it back", "with 3 breads"]) expect(story).toContain(part);
  expect(story.match(/^ {2}[\da-f]{7,} .+/gm)).toHaveLength(4);
  expect(await chamber.processes()).toEqual([]);
  expect([readdirSync(chamber.home), readdirSync(chamber.dir)]).toEqual([[], []]);
});
