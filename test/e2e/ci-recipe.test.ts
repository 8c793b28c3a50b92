import { existsSync, readFileSync, rmSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { IDLE_AGENT, makeChamber, ROOT } from "../support/chamber.ts";
import { changesIn, KEEP_PROMPT, loopChamber, makeRepository, sh } from "../support/loops.ts";

const PAGE = readFileSync(join(ROOT, "docs/hosting.md"), "utf8");
const [, RECIPE] = /### From CI\n.*?```sh\n(.*?)```/s.exec(PAGE);
const PUSH = "git add -A; git commit -qm change; git push -q origin main";

/** Pushes the chamber, and returns a function that follows the page on a machine that has nothing but state.tar. */
function pipeline(chamber) {
  makeRepository(chamber);
  sh(chamber, PUSH);
  chamber.addProgram("tar", `exec ${["/usr/bin/tar", "/bin/tar"].find(existsSync)} "$@"`);
  return async () => {
    for (const folder of ["job", "runner"]) rmSync(join(chamber.root, folder), { recursive: true, force: true });
    chamber.write("../runner/.profile", "");
    const env = { ...chamber.env, HOME: join(chamber.root, "runner"), CHAMBER_REPO: "origin.git" };
    await execa("/bin/sh", ["-c", RECIPE], { cwd: chamber.root, env, extendEnv: false, stdin: "ignore" });
  };
}

test("the CI recipe delivers a message that an earlier run could not, once, and saves no key", async () => {
  const chamber = makeChamber({
    agent: `cryo-agent send "Report $CRYO_SESSION"; echo KEY=a-key-of-this-run > .cryo/env; ${IDLE_AGENT}`,
    settings: `[notify]\ncommand = '[ -e "$TEST_ROOT/online" ] && cat >> "$TEST_ROOT/delivered"'`,
  });
  const run = pipeline(chamber);
  await run();
  expect(chamber.exists("../delivered")).toBe(false);
  expect(sh(chamber, "tar -tf ../state.tar")).not.toContain(".cryo/env");
  chamber.write("../online", "");
  await run();
  const delivered = chamber.read("../delivered");
  expect(delivered).toContain("Report 1");
  await run();
  expect(chamber.read("../delivered")).toBe(delivered);
  expect(chamber.exists("../job/prompt.1") || chamber.exists("../job/prompt.2")).toBe(false);
});

test("the CI recipe starts a watch loop for the files that differ, though every file's time is new", async () => {
  const chamber = loopChamber({
    docs: { watch: "docs", run: 'cp "$CRYO_PROMPT_FILE" "../chamber/prompt.$CRYO_SESSION"' },
  });
  for (const name of ["same", "edited", "removed"]) chamber.write(`docs/${name}.md`, "one");
  const run = pipeline(chamber);
  await run();
  await run();
  expect(chamber.prompt(1)).toBe("");
  sh(chamber, `printf two > docs/edited.md; rm docs/removed.md; touch docs/added.md; ${PUSH}`);
  await run();
  expect(changesIn(chamber, 1)).toEqual(["docs/added.md", "docs/edited.md", "docs/removed.md"]);
  await run();
  expect(chamber.prompt(2)).toBe("");
});

test("between ticks in one folder, a new time is a change", async () => {
  const chamber = loopChamber({ go: { watch: "go.txt", run: KEEP_PROMPT } }, { files: { "go.txt": "" } });
  await chamber.ok("tick");
  utimesSync(chamber.path("go.txt"), 1, 1);
  await chamber.ok("tick");
  expect(changesIn(chamber, 1)).toEqual(["go.txt"]);
});
