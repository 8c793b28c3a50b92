import { mkdirSync } from "node:fs";
import { execa } from "execa";
import { expect } from "vitest";
import { makeChamber } from "../support/chamber.ts";
import { makeSandboxed } from "../support/sandbox.ts";

const AUTHOR = { GIT_AUTHOR_NAME: "test", GIT_AUTHOR_EMAIL: "test@example.com" };
const COMMITTER = { GIT_COMMITTER_NAME: "test", GIT_COMMITTER_EMAIL: "test@example.com" };
export const IS_INSIDE = '[ ! -e "$CRYO_DIR/.cryo/env" ] || exit 9';

/** `$STAGE`, which is ../stage, has the files by which a test talks to its stand-ins. */
export function emptyChamber(permissions = "workspace") {
  const options = { bare: true, env: { ...AUTHOR, ...COMMITTER, CRYO_PERMISSIONS: permissions } };
  const chamber = permissions === "sandbox" ? makeSandboxed(options) : makeChamber(options);
  chamber.env.STAGE = chamber.path("../stage");
  mkdirSync(chamber.env.STAGE);
  return chamber;
}

/** Sets the example up as a user would, with the shell script `model` as its agent, which fails outside a sandbox. */
export async function initExample(chamber, name, model, keys = "") {
  chamber.addProgram("model", `set -e\ncp "$CRYO_PROMPT_FILE" "$STAGE/prompt.$CRYO_SESSION"\n${IS_INSIDE}\n${model}`);
  chamber.write(".cryo/env", `STAGE=${chamber.env.STAGE}\n${keys}`, 0o600);
  expect(await chamber.cryo("init", "--example", name, "--agent", "model")).toMatchObject({ exitCode: 0, stderr: "" });
  chamber.write("cryo.toml", `paths = ["../stage"]\n${chamber.read("cryo.toml")}`);
}

export async function shell(chamber, script) {
  return (await execa("sh", ["-ec", script], { cwd: chamber.dir, env: chamber.env, extendEnv: false })).stdout;
}

/** Makes the chamber a clone, with one commit, of the bare repository ../stage/origin.git. */
export function makeRepository(chamber, files) {
  for (const [name, text] of Object.entries(files)) chamber.write(name, text);
  return shell(
    chamber,
    `git init -q --bare -b main ../stage/origin.git; git init -q -b main; git remote add origin "$STAGE/origin.git"
     git add -A; git commit -qm Begin; git push -qu origin main`,
  );
}

/** The first shell block of the plan, so that a test runs the very commands that a model is shown. */
export function commandsInPlan(chamber) {
  return /```sh\n(.*?)```/s.exec(chamber.read("plan.md"))[1];
}
