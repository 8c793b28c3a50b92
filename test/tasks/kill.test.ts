import * as fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { makeBacklog } from "../support/tasks.ts";
import { until } from "../support/until.ts";

const COUNT = 100;
const CHECK = `! grep -q '^[<>=]\\{7\\}' list.txt && [ $(ls | grep -c '^only-') -le 1 ]`;

/** Every tenth adds a line to one list, so those conflict. Three make a file of which the check allows only one. */
const AGENT = `
if rm "$TEST_ROOT/kills/agent" 2>/dev/null; then echo half > "$CRYO_TASK.txt"; kill -9 $$; fi
echo "$CRYO_TASK" > "$CRYO_TASK.txt"
case $CRYO_TASK in
*0) sed -i '/^[<>=]\\{7\\}/d' list.txt; grep -qx "$CRYO_TASK" list.txt || echo "$CRYO_TASK" >> list.txt ;;
t[123]) touch "only-$CRYO_TASK"; [ $(ls | grep -c '^only-') = 1 ] || rm "only-$CRYO_TASK" ;;
*5) cp "t$((\${CRYO_TASK#t} - 1)).txt" "$CRYO_TASK.saw" ;;
esac`;

/** The git commands of a landing and a clean-up, by words of their command lines. */
const STEPS = {
  look: "for-each-ref*refs/heads?refs/remotes",
  take: "fetch*refs/taken",
  merge: "merge-tree",
  checkout: "checkout*--force",
  commit: "commit-tree*Cryo-Task",
  note: "update-ref*refs/landing",
  give: "fetch*store.git",
  move: "update-ref*refs/heads/cryo/chamber?[0-9a-f]",
  collect: "bundle?unbundle",
  tidy: "update-ref*-d*refs/heads/cryo",
};
const KILLS = Object.keys(STEPS).flatMap((step) =>
  ["git-before", "git-after", "daemon-after"].map((how) => `${step}.${how}`),
);

/** Takes a file in kills/ as an order, once. A git that is killed as it moves the target leaves its lock. */
function killingGit(git) {
  const cases = Object.entries(STEPS).map(([step, words]) => `*${words}*) step=${step} ;;`);
  return `case "$*" in ${cases.join(" ")} *) exec ${git} "$@" ;; esac
take() { [ -e "$TEST_ROOT/kills/$step.$1" ] && rm "$TEST_ROOT/kills/$step.$1" 2>/dev/null; }
if take git-before; then [ $step != move ] || touch .git/refs/heads/cryo/chamber.lock; kill -9 $$; fi
${git} "$@"; code=$?
! take git-after || kill -9 $$
! take daemon-after || kill -9 "$(cat "$TEST_ROOT/pid")"
exit $code`;
}

test("each of 100 tasks lands once and checked, while the daemon, agents and git are killed and the user commits", async () => {
  const ids = Array.from({ length: COUNT }, (_, index) => `t${index + 1}`);
  const textOf = (id, index) => `${id.endsWith("5") ? `---\nafter: ${ids[index - 1]}\n---\n` : ""}# Do ${id}\n`;
  const chamber = makeBacklog({
    agent: AGENT,
    tasks: `parallel = 8\nvalidate = ${JSON.stringify(CHECK)}`,
    backlog: Object.fromEntries(ids.map((id, index) => [id, textOf(id, index)])),
  });
  const { git, repo, root } = chamber;
  chamber.commit({ "list.txt": "start\n" });
  git("branch", "other");
  const write = (name, text) => fs.writeFileSync(join(repo, name), text);
  write("shared.txt", "stashed\n");
  git("stash");
  write("shared.txt", "staged\n");
  git("add", "shared.txt");
  write("shared.txt", "unstaged\n");
  write("untracked.txt", "mine\n");
  const usersOwn = () => [
    git("status", "--porcelain"),
    git("diff"),
    git("diff", "--cached"),
    git("rev-parse", "stash", "other"),
    git("symbolic-ref", "HEAD"),
  ];
  const before = usersOwn();
  chamber.addProgram("killing-git", killingGit(fs.realpathSync(join(chamber.bin, "git"))));
  fs.renameSync(join(chamber.bin, "killing-git"), join(chamber.bin, "git"));
  fs.mkdirSync(join(root, "kills"));

  const [kills, usersCommits] = [[...KILLS], []];
  const order = (name) => fs.writeFileSync(join(root, "kills", name), "");
  const start = async () => {
    await chamber.cryo("start");
    fs.writeFileSync(join(root, "pid"), String(chamber.timer().pid));
  };
  await start();
  await until(
    "every task is done",
    async () => {
      const rows = await chamber.rows().then(Object.values, () => null);
      if (!rows) return void (await start());
      const stuck = rows.filter(({ status }) => status === "needs_you");
      if (stuck.length > 0) return stuck;
      const done = rows.filter(({ status }) => status === "done").length;
      while (kills.length > 0 && KILLS.length - kills.length < done / 2) order(kills.shift());
      if (usersCommits.length < done / 10 && done < 80) {
        write("users.txt", `${done}\n`);
        git("add", "users.txt");
        git("commit", "--quiet", "--message", "By the user", "--", "users.txt");
        usersCommits.push(git("rev-parse", "main"));
        order("agent");
      }
      // Only to spare the wait before a retry.
      for (const { id, note } of rows)
        if (note?.startsWith("It is tried again")) await chamber.request("task.retry", { task: id }).catch(() => null);
      await new Promise((resolve) => setTimeout(resolve, 500));
      return done === COUNT && chamber.timer().runs.length === 0;
    },
    900_000,
  );

  expect(Object.values(await chamber.rows()).filter(({ status }) => status !== "done")).toEqual([]);
  expect(fs.readdirSync(join(root, "kills"))).toEqual([]);
  expect(chamber.landed().sort()).toEqual(ids.toSorted());
  const commits = git("rev-list", "cryo/chamber", "^main").split("\n");
  expect(
    await chamber.run("git", ["-C", repo, "grep", "-l", "^[<>=]\\{7\\}", ...commits]).then(({ stdout }) => stdout),
  ).toBe("");
  for (const commit of commits)
    expect(git("ls-tree", "--name-only", commit).match(/^only-/gm) ?? []).not.toHaveLength(2);
  expect(git("show", ...ids.map((id) => `cryo/chamber:${id}.txt`)).split("\n")).toEqual(ids);
  expect(git("show", "cryo/chamber:list.txt").split("\n").sort()).toEqual(
    ["start", ...ids.filter((id) => id.endsWith("0"))].sort(),
  );
  expect(git("show", "cryo/chamber:t95.saw")).toBe("t94");
  expect(git("rev-parse", "main")).toBe(usersCommits.at(-1));
  expect(git("rev-list", "main", "^cryo/chamber")).toBe("");
  expect(usersOwn()).toEqual(before);
  expect(git("branch", "--format=%(refname:short)")).toBe("cryo/chamber\nmain\nother");
  git("fsck", "--no-dangling");
}, 1_000_000);
