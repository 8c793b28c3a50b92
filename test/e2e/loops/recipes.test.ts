import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../../support/chamber.ts";
import { commitFile, loopChamber, makeRepository, sh, untilLoop, untilRuns } from "../../support/loops.ts";

const PAGE = readFileSync(join(ROOT, "docs/loops.md"), "utf8");
const RECIPES = Object.fromEntries(
  [...PAGE.matchAll(/```toml\n(# (\S+)\n.*?)```/gs)].map(([, text, file]) => [file, text]),
);

const AGENT = `case $CRYO_LOOP in
  backlog) echo '- [x] Sweep' > BACKLOG.md ;;
  mend) touch mended ;;
  green | tidy) touch passing; cryo-agent hibernate --summary 'Drop "$(dead)" code' ;;
esac`;
const NPM = `case $1 in
  test) test -e passing ;;
  run) test -e mended || { echo "cannot build"; exit 1; } ;;
esac`;

test("each recipe of the page works as written", { tags: "long" }, async () => {
  const files = { ...RECIPES, "BACKLOG.md": "- [ ] Sweep\n", "docs/archive/old.md": "" };
  const chamber = loopChamber({}, { agent: AGENT, files });
  chamber.addProgram("npm", NPM);
  chamber.addProgram("df", "echo plenty");
  chamber.addProgram("gh", '[ "$2" = list ] && echo "[]" || echo "$*" > "$TEST_ROOT/gh"');
  const other = makeRepository(chamber);
  expect(await chamber.cryo("start")).toMatchObject({ exitCode: 0, stderr: "" });
  chamber.write("docs/guide.md", "Teh guide");
  for (const name of ["green", "standup"]) await chamber.request("loop.run", { name });
  for (const name of ["disk", "standup", "proofread", "backlog", "green", "mend", "tidy"])
    expect(await untilRuns(chamber, name, 1)).toMatchObject({ name, error_count: 0 });

  const promptOf = (name) => chamber.prompt(chamber.history().find(({ loop }) => loop === name).session);
  expect(chamber.read("disk-usage.txt")).toBe("plenty\n");
  expect(promptOf("proofread")).toContain("- docs/guide.md");
  expect(promptOf("backlog")).toContain("- [ ] Sweep");
  expect(promptOf("mend")).toContain("cannot build");
  expect(chamber.read("../gh")).toMatch(/^pr create --fill --head cryo\/tidy\/\d+\n$/);
  expect(sh(chamber, "git --git-dir ../origin.git log --format=%s --branches --not main")).toBe('Drop "$(dead)" code');

  // Spares the test the minute until the next fetch.
  await untilLoop(chamber, "review", ({ check }) => check?.ok);
  await chamber.ok("stop");
  const timer = chamber.timer();
  timer.loops.find(({ name }) => name === "review").fetch = null;
  chamber.write("timer.json", JSON.stringify(timer));
  commitFile(chamber, other, "src/app.c", "git push -q origin main");
  await chamber.ok("tick");
  expect(promptOf("review")).toMatch(/from commit \w{40}.*- src\/app\.c/s);
});

test.each([
  ["commits its work", "touch new; git add new; git commit -qm Own", "Own"],
  ["commits on a branch of its own", "git checkout -qb mine; touch new; git add new; git commit -qm Own", "Own"],
  ["gives no summary", "touch new; echo 'Sure! Anything else?'", "Tidy up"],
  ["changes nothing", "true", ""],
])("the pull-request recipe publishes what there is when the agent %s", async (_, agent, subjects) => {
  const chamber = loopChamber({}, { agent, files: { "loops/tidy.toml": RECIPES["loops/tidy.toml"] } });
  chamber.addProgram("npm", "true");
  chamber.addProgram("gh", '[ "$2" = list ] && echo "[]" || touch "$TEST_ROOT/opened"');
  makeRepository(chamber);
  expect((await chamber.json("tick")).loops).toMatchObject([{ run_count: 1, error_count: 0 }]);
  expect(sh(chamber, "git --git-dir ../origin.git log --format=%s --branches --not main")).toBe(subjects);
  expect(chamber.exists("../opened")).toBe(subjects !== "");
});
