import * as fs from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { makeSandboxed, sandboxTest } from "../support/sandbox.ts";
import { makeBacklog } from "../support/tasks.ts";
import { until } from "../support/until.ts";

sandboxTest("main reads the repository that `repo` names, but not its keys", async () => {
  const chamber = makeBacklog({ make: makeSandboxed });
  fs.mkdirSync(join(chamber.repo, "web"));
  for (const name of [".env", "web/.env"]) fs.writeFileSync(join(chamber.repo, name), "KEY=dummy-key\n");
  const read = "cd ../repo; cat shared.txt .env web/.env 2>/dev/null; true";
  expect((await chamber.ok("sandbox", "--", "sh", "-c", read)).trim()).toBe("start");
});

for (const [where, settings] of Object.entries({
  "in the sandbox": "",
  "beside a provider with no sandbox": 'providers = [{ name = "in" }, { name = "out", permissions = "workspace" }]',
}))
  sandboxTest(`${where}, a reset that brings the user's new settings is not taken for the agent's change`, async () => {
    const chamber = makeBacklog({
      make: makeSandboxed,
      settings,
      agent: `until [ -f "$CRYO_DIR/go-$CRYO_TASK" ]; do sleep 0.05; done; [ $CRYO_TASK = b ] || echo mine > shared.txt`,
      backlog: { a: "Say mine", b: "Do nothing" },
    });
    // A reset that has written its files waits here, while the other task's sandbox ends.
    const pause = `case "$*" in *" clean "*) touch .git/paused; until [ -f "$CRYO_DIR/go-on" ]; do sleep 0.05; done;; esac`;
    chamber.write("bin/git", `#!/bin/sh\n${pause}\nPATH=\${PATH#*chamber/bin:} exec git "$@"\n`, 0o755);
    chamber.write(".cryo/env", `PATH=${chamber.path("bin")}:${chamber.env.PATH}\n`, 0o600);
    chamber.commit({ "opencode.json": '{"model":"old"}' });
    await chamber.start();
    await until("both sessions", () => chamber.timer().runs.filter(({ session }) => session?.process).length === 2);
    chamber.commit({ "opencode.json": '{"model":"new"}', "shared.txt": "theirs\n" });
    chamber.write("go-a", "");
    const isPaused = () =>
      fs.readdirSync(chamber.home, { recursive: true }).some((name) => name.endsWith(".git/paused"));
    await until("the reset", isPaused);
    chamber.write("go-b", "");
    await chamber.untilTasks({ b: "needs_you" });
    chamber.write("go-on", "");
    await chamber.untilTasks({ a: "done" });

    expect(chamber.git("show", "cryo/chamber:shared.txt")).toBe("mine");
    expect(chamber.git("show", "cryo/chamber:opencode.json")).toBe('{"model":"new"}');
    expect(chamber.outbox().join()).not.toContain("opencode.json");
  });

sandboxTest(
  "a task may change the CLIs' settings and git's hooks in its copy, and then waits for approval",
  async () => {
    const chamber = makeBacklog({
      make: makeSandboxed,
      agent: "mkdir hooks; touch .mcp.json hooks/pre-commit hooks.md; ln -s hooks .claude",
      backlog: { a: "Add a server" },
    });
    chamber.git("config", "core.hooksPath", "hooks");
    await chamber.start();
    const { a } = await chamber.untilTasks({ a: "needs_you" });
    expect(a.note).toMatch(/approval.*: \.claude, \.mcp\.json, hooks\/pre-commit\.$/);

    await chamber.request("task.approve", { task: "a", commit: a.commit });
    await chamber.untilTasks({ a: "done" });
    expect(chamber.git("ls-tree", "--name-only", "cryo/chamber")).toContain(".mcp.json");
    expect(chamber.outbox().join()).not.toContain("set aside");
  },
);
