import { expect, test } from "vitest";
import { makeSandboxed, sandboxTest } from "../support/sandbox.ts";
import { makeBacklog, WRITES_OWN_FILE } from "../support/tasks.ts";
import { until } from "../support/until.ts";

test("each task lands as one commit, after those that it comes after, and the checkout is untouched", async () => {
  const chamber = makeBacklog({
    agent: `[ "$CRYO_TASK" != c ] || cat a.txt b.txt > seen\n${WRITES_OWN_FILE}`,
    tasks: 'setup = "touch made-by-setup"\nvalidate = "test -f shared.txt"',
    backlog: { a: "# Add a\n", b: "Add b\n", c: "---\nafter: [A, b]\n---\n# Add c\n" },
  });
  await chamber.start();
  const rows = await chamber.untilTasks({ a: "done", b: "done", c: "done" });

  expect(chamber.landed().sort()).toEqual(["a", "b", "c"]);
  expect(chamber.git("log", "-1", "--format=%s by %an", "cryo/chamber")).toBe("Add c by Test User");
  expect(chamber.git("ls-tree", "--name-only", "cryo/chamber").split("\n")).toEqual([
    "a.txt",
    "b.txt",
    "c.txt",
    "seen",
    "shared.txt",
  ]);
  expect(chamber.git("show", "cryo/chamber:seen")).toBe("a\nb");
  expect(rows.c).toMatchObject({
    branch: "cryo/chamber",
    commit: chamber.git("rev-parse", "cryo/chamber"),
    sessions: 1,
  });
  await until("the summary", () => chamber.outbox().some((text) => text.includes("run dry: 3 tasks done")));
  expect(chamber.outbox()).toHaveLength(1);
  expect(chamber.git("branch", "--format=%(refname:short)")).toBe("cryo/chamber\nmain");
  expect(chamber.git("status", "--porcelain")).toBe("");
  expect(
    chamber
      .history()
      .map(({ task }) => task)
      .sort(),
  ).toEqual(["a", "b", "c"]);
});

sandboxTest(
  "in the sandbox, a conflict and a review each go back to the author, and the review's edits are thrown away",
  async () => {
    const agent = `
if [ "$CRYO_STAGE" = review ]; then
  echo junk > junk
  if [ "$CRYO_TASK" = a ] && [ ! -f tidy ]; then cryo-agent verdict changes "Tidy up."; else cryo-agent verdict pass; fi
elif grep -q "Tidy up" "$CRYO_PROMPT_FILE"; then touch tidy
elif grep -q '^<<<<' shared.txt; then echo both > shared.txt
else echo "$CRYO_TASK" > shared.txt; git commit -qam "Mine"; fi`;
    const chamber = makeBacklog({
      make: makeSandboxed,
      agent,
      tasks: "review = true",
      backlog: { a: "Say a", b: "Say b" },
    });
    await chamber.start();
    await until(
      "both are done",
      async () => Object.values(await chamber.rows()).every(({ status }) => status === "done"),
      110_000,
    );

    expect(chamber.git("show", "cryo/chamber:shared.txt")).toBe("both");
    expect(chamber.git("ls-tree", "--name-only", "cryo/chamber")).toBe("shared.txt\ntidy");
    const details = await Promise.all(["a", "b"].map((task) => chamber.request("task.show", { task })));
    expect(details.flatMap(({ data }) => data.rounds.map(({ by }) => by)).sort()).toEqual(["conflict", "review"]);
  },
);

test("a script is the chamber's, though the repository has one of its name, and its arguments stay as they are", async () => {
  const chamber = makeBacklog({ agent: 'echo mine > "$1"', backlog: { a: "Add a" }, files: { "shared.txt": "" } });
  chamber.commit({ "agent.sh": "exit 1\n" });
  chamber.write("cryo.toml", chamber.read("cryo.toml").replace(/^agent = .*/m, 'agent = "sh -e agent.sh shared.txt"'));
  await chamber.ok("tick");
  expect(chamber.git("show", "cryo/chamber:shared.txt")).toBe("mine");
});

test("with no plan, a wake starts main only if it has something to read", async () => {
  const chamber = makeBacklog({ agent: "cryo-agent hibernate --idle" });
  await chamber.start();
  expect(await chamber.ok("wake")).toContain("nothing to do");
  expect(chamber.timer()).toMatchObject({ main: { request: null }, runs: [] });
  await chamber.ok("wake", "Add a task for the docs.");
  await until("its session", () => chamber.history().length === 1);
});
