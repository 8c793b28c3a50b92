import * as fs from "node:fs";
import { join } from "node:path";
import { execaSync } from "execa";
import { makeChamber } from "./chamber.ts";
import { until } from "./until.ts";

/** Writes a file named after its task. */
export const WRITES_OWN_FILE = 'echo "$CRYO_TASK" > "$CRYO_TASK.txt"';

/**
 * A chamber with tasks on, beside a repository with one commit on main. `tasks` is the body of its [tasks] table, and
 * `backlog` has the text of each task by its id. `make` may be `makeSandboxed`.
 */
export function makeBacklog({
  agent = WRITES_OWN_FILE,
  settings = "",
  tasks = "",
  backlog = {},
  files = {},
  make = makeChamber,
  ...options
} = {}) {
  const taskFiles = Object.fromEntries(Object.entries(backlog).map(([id, text]) => [`tasks/${id}.md`, text]));
  const chamber = make({
    ...options,
    settings: `repo = "../repo"\n${settings}\n[tasks]\n${tasks}`,
    files: { ...taskFiles, ...files },
  });
  fs.rmSync(chamber.path("plan.md"));
  // It keeps its prompt only where it may, and in a sandbox the chamber is read-only to it.
  chamber.write(
    "agent.sh",
    `#!/bin/sh\ncp "$CRYO_PROMPT_FILE" "$CRYO_DIR/prompt.$CRYO_SESSION" 2>/dev/null\n${agent}\n`,
    0o755,
  );
  const repo = join(chamber.root, "repo");
  fs.mkdirSync(repo);
  const git = (...args) => execaSync("git", args, { cwd: repo, env: chamber.env, extendEnv: false }).stdout;
  const commit = (changes, message = "By the user") => {
    for (const [name, text] of Object.entries(changes)) fs.writeFileSync(join(repo, name), text);
    git("add", "--", ...Object.keys(changes));
    git("commit", "--quiet", "--message", message);
  };
  git("init", "--quiet", "--initial-branch=main");
  git("config", "user.name", "Test User");
  git("config", "user.email", "user@example.com");
  commit({ "shared.txt": "start\n" }, "First");
  const rows = async () => Object.fromEntries((await chamber.request("task.list")).data.map((row) => [row.id, row]));
  return Object.assign(chamber, {
    repo,
    git,
    commit,
    rows,
    /** Waits until each of these tasks has its status, and returns all rows by id. */
    untilTasks: (wanted) =>
      until(`the tasks are ${JSON.stringify(wanted)}`, async () => {
        const all = await rows();
        return Object.entries(wanted).every(([id, status]) => all[id]?.status === status) && all;
      }),
    /** The ids in the trailers on the target, oldest first. */
    landed: (ref = "cryo/chamber") =>
      git("log", "--reverse", "--format=%(trailers:key=Cryo-Task,valueonly)", ref).split("\n").filter(Boolean),
  });
}
