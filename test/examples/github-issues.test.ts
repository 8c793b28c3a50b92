import { rmSync } from "node:fs";
import { expect } from "vitest";
import { makeSandboxed, sandboxTest } from "../support/sandbox.ts";
import { makeBacklog } from "../support/tasks.ts";
import { until } from "../support/until.ts";
import { IS_INSIDE } from "./setup.ts";

const ORIGIN = "https://github.example/ada/shop.git";
const PULL = { number: 1, html_url: "https://github.example/ada/shop/pull/1", state: "open", merged_at: null };
const GH = `
  [ "$GH_REPO" = ada/shop ] || exit 1
  case "$*" in
    "issue list"*) echo 7 ;;
    "issue view"*) printf "Add rye\\n\\nWith seeds." ;;
    *--paginate*) ;;
    "api repos/ada/shop/pulls"*) echo '${JSON.stringify({ ...PULL, base: { ref: "main" } })}' ;;
    *) echo '{"owner": {"login": "ada"}}' ;;
  esac`;

sandboxTest("each labelled issue becomes one task, however often the loop looks, and then a pull request", async () => {
  const chamber = makeBacklog({ make: makeSandboxed, agent: `${IS_INSIDE}\necho rye > bread.txt` });
  rmSync(chamber.path("cryo.toml"));
  chamber.env.CRYO_PERMISSIONS = "sandbox";
  const origin = chamber.path("../origin.git");
  chamber.git("clone", "--quiet", "--bare", ".", origin);
  chamber.git("remote", "add", "origin", ORIGIN);
  chamber.git("config", `url.${origin}.insteadOf`, ORIGIN);
  chamber.addProgram("gh", GH);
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
  await until("the pull request", async () => (await chamber.rows())["issue-7"].note?.includes("pull request is open"));
  expect(chamber.git("-C", origin, "show", "cryo/chamber-tasks/issue-7:bread.txt")).toBe("rye");
});
