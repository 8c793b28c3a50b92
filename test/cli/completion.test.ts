import { execa } from "execa";
import { expect, test } from "vitest";
import { suggest } from "../../src/cli/commands/completion.ts";
import { COMMANDS } from "../../src/cli/definitions/index.ts";
import { makeChamber } from "../support/chamber.ts";

async function wordsFor(line) {
  const found = await suggest(line.split(" "), COMMANDS);
  return typeof found === "string" ? found : found.map(([word]) => word);
}

test.each([
  ["cryo sta", ["start", "status"]],
  ["cryo dae", []],
  ["/opt/bin/cryo -C status sto", ["stop"]],
  ["cryo status ", ["--all", "--json", "--chamber", "--help"]],
  ["cryo send hello --wa", ["--wake", "--wait"]],
  ["cryo send --from ", []],
  ["cryo -C ", "folders"],
  ["cryo watch --viewpoint ", ["cryo", "agent"]],
  ["cryo watch --viewpoint=a", ["--viewpoint=agent"]],
  ["cryo watch --viewpoint = a", ["agent"]],
  ["cryo watch --viewpoint=agent --a", ["--all"]],
  ["cryo start --agent c", ["claude", "codex"]],
  ["cryo completion ", ["bash", "zsh", "fish"]],
  ["cryo completion bash ", []],
  ["cryo-agent todo ", ["add", "list", "done", "remove"]],
  ["cryo-agent todo add milk --a", ["--at"]],
  ["cryo-agent hibernate --exit ", ["0", "1", "2"]],
  ["cryo-agent propose ", "files"],
])("%j completes to %j", async (line, expected) => {
  expect(await wordsFor(line)).toEqual(expected);
});

test("bash completes commands and the chamber's loops", async () => {
  const chamber = makeChamber({ files: { "loops/nightly.toml": 'run = "true"' } });
  const script = `eval "$(cryo completion bash)"
    tab() { COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _cryo; echo "\${COMPREPLY[*]}"; }
    tab cryo ca
    tab cryo -C chamber history --loop ""
    tab cryo -C chamber loop run n
    complete -p cryo-agent`;
  const { stdout } = await execa("bash", ["-c", script], { cwd: chamber.root, env: chamber.env, extendEnv: false });
  expect(stdout.split("\n")).toEqual(["cancel", "nightly", "nightly", "complete -F _cryo cryo-agent"]);
  expect(await chamber.cryo("completion", "tcsh")).toMatchObject({ exitCode: 2, stdout: "" });
});
