import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../../support/chamber.ts";
import { commitFile, loopChamber, makeRepository, sh, untilLoop, untilRuns } from "../../support/loops.ts";
import { startWeb } from "../../web/server.ts";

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

test("each recipe of the page works as written", async () => {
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

const hasJq = existsSync("/usr/bin/jq");

test.runIf(hasJq)("the check for a hook's deliveries runs only opened ones, as JSON or as a form", async () => {
  const [when] = /^when = 'jq .*/m.exec(PAGE);
  const loop = `${when}\nretry_delay = 1\nrun = 'jq .number "$CRYO_HOOK_FILE" >> got'\n`;
  const chamber = loopChamber({}, { files: { "loops/review.toml": loop } });
  chamber.addProgram("jq", 'exec /usr/bin/jq "$@"');
  const web = await startWeb(chamber);
  const { path, token } = await chamber.json("hook", "add", "github", "--loop", "review");
  const post = (body, type) => web.post(path, body, { authorization: `Bearer ${token}`, "content-type": type });
  await post('{"action":"closed","number":1}', "application/json");
  await post('{"action":"opened","number":2}', "application/json");
  await post(`payload=${encodeURIComponent('{"action":"opened","number":3}')}`, "application/x-www-form-urlencoded");
  await chamber.start(2);
  expect(chamber.read("got")).toBe("2\n3\n");
});

test("the line for a crontab runs what is due, from any folder and in silence", async () => {
  const [, command] = /^\*\/5 \* \* \* \* (.*)/m.exec(readFileSync(join(ROOT, "docs/hosting.md"), "utf8"));
  const chamber = loopChamber({ job: { every: "1h", run: "touch ran" } });
  expect(sh(chamber, `exec 2>&1; ${command.replace("/srv/job", chamber.dir)}`, chamber.home)).toBe("");
  expect(chamber.exists("ran")).toBe(true);
});
