import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { makeBacklog } from "../support/tasks.ts";

test("each labelled issue becomes one task, however often the loop looks", async () => {
  const chamber = makeBacklog({ agent: "true" });
  rmSync(chamber.path("cryo.toml"));
  chamber.git("remote", "add", "origin", chamber.repo);
  chamber.addProgram(
    "gh",
    '[ "$GH_REPO" = ada/shop ] || exit 1\n[ "$2" = list ] && echo 7 || printf "Add rye\\n\\nWith seeds."',
  );
  await chamber.ok("init", "--example", "github-issues", "--repo", chamber.repo, "--agent", "./agent.sh");
  chamber.write(".cryo/env", "GH_REPO=ada/shop\n", 0o600);
  await chamber.start();
  const looks = () => chamber.history().filter(({ loop }) => loop === "issues");
  for (const count of [1, 2]) {
    await chamber.ok("loop", "run", "issues");
    await chamber.untilStatus("a look", () => looks().length >= count);
  }

  expect(looks().every(({ outcome }) => outcome === "ok")).toBe(true);
  expect(await chamber.json("task", "list")).toMatchObject([{ id: "issue-7", title: "Add rye" }]);
  expect(chamber.read("tasks/issue-7.md")).toContain("With seeds.");
});
