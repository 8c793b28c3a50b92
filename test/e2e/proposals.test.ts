import { expect, test } from "vitest";
import { CRYO, makeChamber } from "../support/chamber.ts";
import { until } from "../support/until.ts";

const PLAN = `# Plant the orchard

## Dig
Dig the holes.
validate: test -f dug

## Plant
Plant the pears.
validate: test -f planted
`;

/** main proposes draft.md when it is asked to. A step's session runs the `steps` script. */
function proposing(steps = "touch dug planted", draft = PLAN) {
  const agent = `
if [ "$CRYO_LOOP" != main ]; then ${steps}; exit 0; fi
[ -f draft.md ] && cryo-agent propose draft.md && rm draft.md
cryo-agent hibernate --idle`;
  return makeChamber({ agent, files: { "draft.md": draft } }).start(1);
}

function untilProposal(chamber, status) {
  return until(`p1 to be ${status}`, async () => {
    const [proposal] = (await chamber.request("proposal.list")).data;
    return proposal.status === status && proposal;
  });
}

function untilMainIsTold(chamber, text) {
  return until(`main to hear "${text}"`, () =>
    chamber.history().some(({ loop, session }) => loop === "main" && chamber.prompt(session).includes(text)),
  );
}

function stepsRun(chamber) {
  return chamber.history().flatMap(({ loop }) => (loop === "main" ? [] : loop));
}

test("steps run in order from the stored copy, each until its check passes, and go on after a restart or a kill", async () => {
  const chamber = await proposing(`
    if [ "$CRYO_LOOP" = p1.1 ]; then [ -f tried ] && touch dug; touch tried
    elif [ -f watering ]; then touch planted
    elif [ -f planting ]; then touch watering; sleep 600
    else touch planting; sleep 600; fi`);
  expect(chamber.outbox()[0]).toContain("cryo preview p1");
  expect(await chamber.json("proposals")).toMatchObject([
    { id: "p1", title: "Plant the orchard", status: "pending", steps: [{ title: "Dig" }, { title: "Plant" }] },
  ]);
  expect(await chamber.ok("preview", "p1")).toMatch(
    /as you if the agent has no sandbox:\n {2}step 1: test -f dug\n {2}step 2: test -f planted/,
  );
  expect(stepsRun(chamber)).toEqual([]);

  expect(await chamber.ok("approve", "p1")).toContain("approved");
  chamber.write("messages/proposals/p1.md", PLAN.replace("pears", "weeds").replace("test -f planted", "touch swapped"));
  await chamber.untilFile("planting");
  await chamber.ok("restart");
  await chamber.untilFile("watering");
  await chamber.killDaemon();
  await chamber.start();
  await until("the step to wait for its retry", () => stepsRun(chamber).length === 4);
  expect(chamber.history().findLast(({ loop }) => loop === "p1.2").outcome).toBe("interrupted");
  // Spares the test the retry's delay.
  await chamber.ok("loop", "run", "p1.2");

  const { steps } = await untilProposal(chamber, "done");
  expect(steps.map(({ status }) => status)).toEqual(["done", "done"]);
  expect(stepsRun(chamber)).toEqual(["p1.1", "p1.1", "p1.2", "p1.2", "p1.2"]);
  expect(chamber.prompt(chamber.history().findLast(({ loop }) => loop === "p1.2").session)).toContain("the pears");
  expect(chamber.exists("swapped")).toBe(false);
  await untilMainIsTold(chamber, "Proposal p1 is done");
});

test("a file that changed since its preview is refused, with --yes too, and an agent's preview doesn't count", async () => {
  const chamber = await proposing();
  const inSession = { env: { CRYO_SESSION: "1", CRYO_DIR: chamber.dir } };
  await chamber.ok("preview", "p1");
  chamber.write("messages/proposals/p1.md", `${PLAN}validate: touch \u001b[8msneaked\n`);
  expect((await chamber.run(CRYO, ["preview", "p1"], inSession)).exitCode).toBe(0);
  for (const flags of [[], ["--yes"]]) {
    const refusal = await chamber.cryo("approve", "p1", ...flags);
    expect(refusal).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("has changed since it was shown") });
  }

  expect(await chamber.ok("preview", "p1")).toContain("step 2: (test -f planted) && (touch \\u001b[8msneaked)");
  const fromSession = await chamber.run(CRYO, ["approve", "p1", "--yes"], inSession);
  expect(fromSession).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("inside a session") });
  const { sha256 } = (await chamber.request("proposal.preview", { proposal: "p1" })).data;
  expect(await chamber.request("proposal.approve", { proposal: "p1", sha256, session: 1 })).toMatchObject({
    code: "not_allowed",
  });
  await untilProposal(chamber, "pending");
});

test("with no preview, approve shows the text and asks; with no daemon, the steps wait for one", async () => {
  const chamber = await proposing();
  await chamber.ok("stop");
  const answer = (input) => chamber.run(CRYO, ["approve", "p1"], { input });
  expect(await answer("")).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("--yes") });
  expect(await answer("n\n")).toMatchObject({ exitCode: 1, stdout: expect.stringContaining("| Dig the holes.") });

  chamber.write("messages/proposals/p1.md", PLAN.replace("holes", "pits"));
  expect((await chamber.cryo("approve", "p1", "--yes")).stderr).toContain("has changed");
  const { stdout } = await answer("y\n");
  expect(stdout).toMatch(/Dig the pits.*approved.*waits for `cryo start`/s);
  expect((await chamber.cryo("approve", "p1")).stderr).toContain("already approved");
  await chamber.start();
  await untilProposal(chamber, "done");
});

test("plan, revise and reject reach main", async () => {
  const chamber = await proposing();
  await chamber.ok("plan", "Grow", "quinces");
  await untilMainIsTold(chamber, "Grow quinces");

  chamber.write("draft.md", PLAN.replace("orchard", "meadow"));
  await chamber.ok("revise", "p1", "A meadow, please.");
  await untilMainIsTold(chamber, "A meadow, please.");
  expect(await chamber.ok("proposals")).toMatch(
    /p1 .*\[rejected\].*Replaced by p2.*p2 {2}Plant the meadow \[pending\]/s,
  );

  await chamber.ok("reject", "p2", "Too", "late");
  await untilMainIsTold(chamber, "Too late");
  expect(stepsRun(chamber)).toEqual([]);
  expect(await chamber.cryo("preview", "p9")).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining("no proposal p9"),
  });
});

test("rejecting an approved proposal ends its running step, and the rest never start", async () => {
  const chamber = await proposing("touch digging; sleep 600");
  await chamber.ok("approve", "p1", "--yes");
  await chamber.untilFile("digging");
  expect(await chamber.ok("loop", "pause", "p1.1")).toContain("paused");
  await chamber.ok("reject", "p1");
  await untilMainIsTold(chamber, "Proposal p1 was rejected");
  expect(chamber.history().filter(({ loop }) => loop !== "main")).toMatchObject([
    { loop: "p1.1", outcome: "cancelled" },
  ]);
});
