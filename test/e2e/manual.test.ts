import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { makeChamber, ROOT } from "../support/chamber.ts";
import { sh } from "../support/loops.ts";
import { until } from "../support/until.ts";

/** The code block of a page that has these words. */
function block(page, words) {
  const blocks = readFileSync(join(ROOT, "docs", page), "utf8").matchAll(/^```\w+\n(.*?)^```$/gms);
  const found = [...blocks].find(([, text]) => text.includes(words));
  if (!found) throw new Error(`${page} has no block with ${words}`);
  return found[1];
}

test("the guide can be followed with its script", async () => {
  const chamber = makeChamber({ bare: true });
  const follow = (words) => sh(chamber, block("guide.md", words));
  follow("cat > agent.sh");
  chamber.write("plan.md", block("guide.md", "## Goal"));
  await chamber.start(1);
  expect(await chamber.ok("status")).toContain("Progress: Wrote lesson 1");

  expect(follow("How far are we?")).toMatch(/Lesson 1 is ready.*Lessons so far: 1/s);
  await chamber.sessions(2);
  follow("cryo remember");
  await chamber.sessions(3);
  expect(await chamber.ok("show", "3", "--prompt")).toContain("Use PostgreSQL in every example.");

  expect(await chamber.ok("diff", "3")).toContain("+# Lesson 2");
  await chamber.ok("undo", "3", "--yes");
  expect(chamber.list("lessons")).toEqual(["1.md"]);
  await chamber.ok("undo", "--redo", "--yes");
  expect(chamber.list("lessons")).toEqual(["1.md", "2.md"]);

  chamber.write("cryo.toml", chamber.read("cryo.toml") + block("guide.md", "limits.cost_per_day"));
  await chamber.ok("reload");
  expect((await chamber.status()).active_hours.hours).toBe("07:00-22:00");
});

test("the script of the page on agents answers its mail", async () => {
  const chamber = makeChamber({ bare: true });
  const [setUp] = block("agents.md", "cat > agent.sh").split("cryo start");
  sh(chamber, setUp);
  chamber.write("plan.md", "# A plan\n");
  await chamber.start(1);
  expect(await chamber.ok("send", "Water the beans", "--wait")).toContain("Noted.");
  expect(chamber.read("seen.txt")).toContain("Water the beans");
});

test("the script of the page on tasks lands a GitHub issue once, however often that is fed in", async () => {
  const chamber = makeChamber({ bare: true });
  chamber.write("../home/.gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n");
  sh(chamber, "git init -qb main ../app; git -C ../app commit -q --allow-empty -m first");
  chamber.write("agent.sh", block("tasks.md", "CRYO_STAGE"));
  await chamber.ok("init", "--repo", "../app", "--agent", "sh agent.sh");
  chamber.write("cryo.toml", `${chamber.read("cryo.toml")}tasks.review = true\n`);
  chamber.addProgram("gh", String.raw`if [ "$2" = list ]; then echo 7; else printf 'Mend the gate\n\nIt creaks.'; fi`);
  const feed = block("tasks.md", "gh issue list");
  sh(chamber, feed + feed);

  await chamber.start();
  await until("the task to land", async () => (await chamber.status()).tasks.done === 1);
  expect(chamber.history().map(({ stage }) => stage)).toEqual(["work", "review"]);
  expect(sh(chamber, "git -C ../app log --format=%s --name-only main..cryo/chamber")).toBe(
    "Mend the gate\n\nissue-7.txt",
  );
});
