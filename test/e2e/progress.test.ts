import { expect, test } from "vitest";
import { makeChamber } from "../support/chamber.ts";
import { until } from "../support/until.ts";

test("the plan is in the prompt, and status, ps and the report say how far the job is", async () => {
  const chamber = makeChamber({
    agent: `[ $CRYO_SESSION = 1 ] || cryo-agent progress "Chapter four" --done 3 --of 12
cryo-agent hibernate --idle --summary "Did the first"`,
    files: { "plan.md": `- [x] First\n- [ ] Second\n\n${"Filler. ".repeat(1100)}\nThe far end` },
  });
  await chamber.start(1);
  expect(chamber.prompt(1)).toMatch(/- \[ \] Second.*Read the rest in plan\.md/s);
  expect(chamber.prompt(1)).not.toContain("The far end");
  expect((await chamber.status()).progress).toMatchObject({ text: "Did the first", done: 1, of: 2 });

  await chamber.ok("wake");
  await chamber.untilStatus("session 2", ({ latest }) => latest.session === 2);
  expect(await chamber.ok("status")).toContain("Progress: 3 of 12: Chapter four");
  expect(await chamber.ok("ps")).toContain("3 of 12: Chapter four");
  expect(JSON.parse(await chamber.ok("ps", "--json"))[0].progress).toMatchObject({ done: 3, of: 12 });
  expect(await chamber.ok("report", "--all")).toMatch(/^NAME .*\n\S+ +2 sessions .* 3 of 12: Chapter four\n/);
});

test("with cost_total spent, also after a cancel, a reminder arrives and gets its next time", async () => {
  const chamber = makeChamber({
    agent: "cryo-agent usage --cost 2\ncryo-agent hibernate --idle",
    settings: "limits.cost_total = 2",
  });
  await chamber.start(1);
  await chamber.ok("cancel");
  await chamber.ok("start");
  expect((await chamber.status()).limit).toMatchObject({ reason: expect.stringContaining("cost_total"), until: null });

  await chamber.cryoAgent("todo", "add", "Take your pills", "--at", "+1s", "--every", "1d", "--say");
  await chamber.cryoAgent("todo", "add", "Call Mum", "--at", "+1s", "--say");
  const todos = () => JSON.parse(chamber.read("todo.json"));
  await until("both have moved on", () => Date.parse(todos()[0].at) > Date.now() + 20 * 3_600_000 && todos()[1].done);
  const said = await chamber.ok("receive");
  expect([said.match(/Take your pills/g), said.match(/Call Mum/g)].map(({ length }) => length)).toEqual([1, 1]);
  expect((await chamber.cryoAgent("todo", "done", "1")).stdout).toContain("It comes back until");
  expect(todos()[0].done).toBe(false);
  expect((await chamber.status()).session).toBe(1);
});

test("a crashing agent waits on the user until they pause it", async () => {
  const chamber = makeChamber({ agent: "exit 1", settings: 'backoff_base = "1h"' });
  await chamber.start(1);
  await chamber.untilStatus("the crash", ({ attention }) => attention[0]?.kind === "retrying");
  await chamber.ok("pause");
  expect((await chamber.status()).attention).toEqual([]);
});
