import { rmSync, statSync } from "node:fs";
import { expect, test } from "vitest";
import { IDLE_AGENT, makeChamber } from "../support/chamber.ts";
import { until } from "../support/until.ts";

/** Session 1 runs `before`, waits for the test, and then runs `after`. */
const waiting = (before, after = "") =>
  `if [ $CRYO_SESSION = 1 ]; then ${before}; touch ../ready; until [ -e ../go ]; do sleep 0.02; done; ${after}\nfi; ${IDLE_AGENT}`;

async function during(chamber, action) {
  await chamber.start();
  await until("the session waits", () => chamber.exists("../ready"));
  await action();
  chamber.write("../go", "");
  await chamber.sessions(1);
}

const orders = (chamber) =>
  chamber
    .read("memory.md")
    .replace(/^- [\d-]+: /gm, "")
    .trim()
    .split("\n");

test("an order that is given again after its reversal is the last word", async () => {
  const chamber = makeChamber();
  for (const order of ["Do not deploy.", "You may deploy.", "Do not deploy."]) await chamber.ok("remember", order);
  expect(orders(chamber)).toEqual(["You may deploy.", "Do not deploy."]);
});

test("a person is told when part of an order is masked", async () => {
  const chamber = makeChamber({ files: { ".cryo/env": "POSTGRES_PASSWORD=postgres\nAPI_KEY=dummy-4f9a8c1e77b2\n" } });
  expect(await chamber.ok("remember", "Never restart postgres.")).toBe("Remembered in memory.md.");
  expect(await chamber.ok("remember", "Use dummy-4f9a8c1e77b2.")).toMatch(/masked.*edit memory\.md/);
  expect(orders(chamber)).toEqual(["Never restart postgres.", "Use [masked]."]);
});

test("a session that rewrites the memory can't lose an order that it never saw, and one that it drops is told", async () => {
  const chamber = makeChamber({ agent: waiting("true", "echo 'Keep it short.' > memory.md") });
  for (const order of ["Keep it short.", "Prices in euros."]) await chamber.ok("remember", order);
  await during(chamber, () => chamber.ok("remember", "Never mail the customers."));
  expect(orders(chamber)).toEqual(["Keep it short.", "Never mail the customers."]);
  expect(chamber.outbox()).toEqual([expect.stringMatching(/```\nPrices in euros\.\n```/)]);
});

test("an order that a person cuts from the file stays out, and nothing is posted", async () => {
  const chamber = makeChamber({ agent: waiting("true") });
  await chamber.ok("remember", "Before.");
  chamber.write("memory.md", "");
  await during(chamber, async () => {
    await chamber.ok("remember", "During.");
    const { sha256 } = (await chamber.request("document.read", { name: "memory" })).data;
    await chamber.request("document.write", { name: "memory", text: "From the page.\n", sha256 });
  });
  expect([orders(chamber), chamber.outbox()]).toEqual([["From the page."], []]);
});

test("an undo takes out what the agent remembered, and keeps the order that was given meanwhile", async () => {
  const chamber = makeChamber({ agent: waiting("cryo-agent remember 'Mine.'"), settings: "checkpoints = true" });
  await during(chamber, () => chamber.ok("remember", "Never touch prod.conf."));
  await chamber.ok("undo", "1", "--yes");
  expect(orders(chamber)).toEqual(["Never touch prod.conf."]);
});

test("a first plan counts from the next session, with no reload", async () => {
  const chamber = makeChamber({ files: { "loops/a.toml": 'run = "true"' } });
  rmSync(chamber.path("plan.md"));
  await chamber.start();
  chamber.write("plan.md", "# Plan\n");
  await chamber.ok("wake");
  await chamber.sessions(1);
  expect(chamber.prompt(1)).toContain("# Plan");
});

test("a person's mail goes before a backlog of automated mail", async () => {
  const chamber = makeChamber({ agent: "sleep 60" });
  for (let n = 10; n < 30; n += 1) chamber.drop(`ci-${n}.md`, `---\nfrom: hook:ci\n---\n${"log ".repeat(3000)}`);
  await chamber.ok("send", "Stop, wrong branch");
  await until(
    "the mail has settled",
    () => Date.now() - statSync(chamber.path("messages/inbox/ci-29.md")).ctimeMs > 1000,
  );
  await chamber.start();
  await until("the session starts", () => chamber.exists(".cryo/sessions/1/prompt.md"));
  expect(chamber.prompt(1)).toMatch(/wrong branch.*ci-10\.md.*more messages will come/s);
});

async function addToPlan(chamber, lines) {
  const { text, sha256 } = (await chamber.request("document.read", { name: "plan" })).data;
  await chamber.request("document.write", { name: "plan", text: `${text}\n${lines}\n`, sha256 });
}

test("lines that a person saves in the plan during a session are quoted once if a stale copy replaces them", async () => {
  const stale = "cp ../plan plan.md; printf '\\n- [x] Water\\n' >> plan.md";
  const chamber = makeChamber({ agent: waiting("cp plan.md ../plan", stale) });
  await during(chamber, () => addToPlan(chamber, "- [ ] Water\n- [ ] Prune\n  not the pear"));
  await chamber.ok("wake");
  await chamber.sessions(2);
  expect(chamber.outbox()).toEqual([expect.stringMatching(/plan\.md.*```\n- \[ \] Prune\n {2}not the pear\n```/s)]);
  expect(chamber.exists("memory.md") && chamber.read("memory.md").includes("Prune")).toBe(false);
});
