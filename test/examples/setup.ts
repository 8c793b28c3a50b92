import { execa } from "execa";
import { expect } from "vitest";
import { makeChamber } from "../support/chamber.ts";

const AUTHOR = { GIT_AUTHOR_NAME: "test", GIT_AUTHOR_EMAIL: "test@example.com" };
const COMMITTER = { GIT_COMMITTER_NAME: "test", GIT_COMMITTER_EMAIL: "test@example.com" };

export function emptyChamber() {
  return makeChamber({ bare: true, env: { ...AUTHOR, ...COMMITTER } });
}

/** Sets the example up as a user would, with the shell script `model` as its agent. Prompts are kept outside it. */
export async function initExample(chamber, name, model) {
  chamber.addProgram("model", `cp "$CRYO_PROMPT_FILE" "$TEST_ROOT/prompt.$CRYO_SESSION"\nset -e\n${model}`);
  expect(await chamber.cryo("init", "--example", name, "--agent", "model")).toMatchObject({ exitCode: 0, stderr: "" });
}

export async function shell(chamber, script) {
  return (await execa("sh", ["-ec", script], { cwd: chamber.dir, env: chamber.env, extendEnv: false })).stdout;
}

/** Makes the chamber a clone, with one commit, of the bare repository ../origin.git. */
export function makeRepository(chamber, files) {
  for (const [name, text] of Object.entries(files)) chamber.write(name, text);
  return shell(
    chamber,
    `git init -q --bare -b main ../origin.git; git init -q -b main; git remote add origin "$TEST_ROOT/origin.git"
     git add -A; git commit -qm Begin; git push -qu origin main`,
  );
}

/** The first shell block of the plan, so that a test runs the very commands that a model is shown. */
export function commandsInPlan(chamber) {
  return /```sh\n(.*?)```/s.exec(chamber.read("plan.md"))[1];
}
