import { execa } from "execa";
import { expect, test, vi } from "vitest";
import { AGENT_COMMANDS } from "../../src/cli/agent/commands.ts";
import { runAgentCli } from "../../src/cli/agent/program.ts";
import { run } from "../../src/cli/program.ts";
import { CRYO, makeChamber } from "../support/chamber.ts";
import { CRYO_COMMANDS } from "../support/commands.ts";

const { printed, written } = vi.hoisted(() => ({ printed: [], written: {} }));
vi.mock("../../src/cli/output.ts", async (original) => ({
  ...(await original()),
  print: (text) => printed.push(text),
  write: (fd, text) => {
    written[fd] += text;
  },
}));
// Should a wrong flag ever get through, its command must not run in this process.
vi.mock("../../src/cli/invocation.ts", () => ({}));

/** In this process, since starting a program twice for each command would take most of a minute. */
async function cryo(...args) {
  Object.assign(written, { 1: "", 2: "" });
  await run(args);
  const { exitCode } = process;
  process.exitCode = undefined;
  return { stdout: written[1], stderr: written[2], exitCode };
}

test.each(CRYO_COMMANDS.map(({ path }) => path.join(" ")))(
  "cryo %s has --help with an example, and refuses a wrong flag",
  async (name) => {
    const help = await cryo(...name.split(" "), "--help");
    expect(help).toMatchObject({ exitCode: 0, stderr: "" });
    expect(help.stdout.split("\nExample:\n")[1]).toMatch(new RegExp(`cryo (-C \\S+ )?${name}\\b`));
    const refusal = await cryo(...name.split(" "), "--no-such-flag");
    expect(refusal).toMatchObject({ exitCode: 2, stdout: "", stderr: expect.stringContaining("--no-such-flag") });
  },
);

test.each(AGENT_COMMANDS.map(({ name }) => name))(
  "cryo-agent %s has --help with an example, and refuses a wrong flag",
  async (name) => {
    await runAgentCli([...name.split(" "), "--help"]);
    expect(printed.pop()).toContain(`Example:\ncryo-agent ${name}`);
    await expect(runAgentCli([...name.split(" "), "one", "two", "some text", "--no-such-flag"])).rejects.toMatchObject({
      code: "bad_request",
      message: expect.stringContaining("has no flag --no-such-flag"),
    });
  },
);

test("the built programs exit 2 on a wrong command or flag, and 0 on --help", async () => {
  const chamber = makeChamber();
  const results = await Promise.all([
    chamber.cryo("stauts"),
    chamber.cryo("status", "--jsno"),
    chamber.cryoAgent("hibernate", "--wkae", "+1h"),
    chamber.cryo("--help"),
    execa("/bin/sh", ["-c", '"$0" "$1" --help | true', process.execPath, CRYO]),
  ]);
  expect(results.map(({ exitCode }) => exitCode)).toEqual([2, 2, 2, 0, 0]);
  expect(results[4].stderr).toBe("");
  expect(results[0].stderr).toContain("Did you mean status?");
});

test.each(AGENT_COMMANDS.filter(({ args }) => args.includes("TEXT")).map(({ name }) => name))(
  "cryo-agent %s takes no mistyped flag for a part of its text",
  async (name) => {
    const before = { alert: ["email", "ops"], verdict: ["changes"] }[name] ?? [];
    for (const [flag, ...words] of [
      ["--evry", "X", "--evry", "1d"],
      ["--evry", "--evry=1d", "X"],
      ["--Every2", "X", "--Every2"],
      ["-q", "-q", "X"],
      ["--evry", "--evry", "--stdin"],
    ])
      await expect(runAgentCli([...name.split(" "), ...before, ...words])).rejects.toThrow(`has no flag ${flag}.`);
  },
);

test("--help fits one screen, and help --all lists every command", async () => {
  const [short, all] = [await cryo("--help"), await cryo("help", "--all")];
  const lines = short.stdout.trimEnd().split("\n");
  expect(lines.length).toBeLessThan(24);
  expect(Math.max(...lines.map(({ length }) => length))).toBeLessThan(80);
  const listedIn = ({ stdout }) =>
    [...stdout.matchAll(/^ {2}([a-z]+) .* {2}|^ {2}([a-z]+) {2}/gm)].map(([, a, b]) => a ?? b);
  expect(listedIn(short)).toHaveLength(12);
  expect(listedIn(all)).toEqual(expect.arrayContaining([...listedIn(short), "undo", "kubernetes", "sandbox"]));
});
