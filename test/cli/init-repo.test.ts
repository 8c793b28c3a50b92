import { existsSync, rmSync } from "node:fs";
import { expect, test } from "vitest";
import { commandsOf } from "../../src/cli/project.ts";
import { CRYO, makeChamber } from "../support/chamber.ts";
import { makeBacklog } from "../support/tasks.ts";

test.each([
  [
    { "package.json": '\ufeff{"scripts":{"test":"x"}}', "pnpm-lock.yaml": "" },
    ["pnpm install --frozen-lockfile", "pnpm test"],
  ],
  [
    { "package.json": '{"dependencies":{"a":"1"},"scripts":{"test":"echo no test specified"}}' },
    ["npm install --no-package-lock"],
  ],
  [
    { "uv.lock": "", "pyproject.toml": "[tool.pytest]" },
    ["uv sync --frozen --all-extras", "uv run --frozen python -m pytest"],
  ],
  [{ "go.mod": "", "Cargo.toml": "" }, ["go mod download", "cargo test && go test ./..."]],
  [{ Makefile: "test := 1\ncheck: all\n", "package.json": "{" }, [undefined, "make check"]],
])("a project of %j has the commands %j", (files, [setup, validate]) => {
  expect(commandsOf(makeChamber({ bare: true, files }).dir)).toEqual({ setup, validate });
});

test("init --repo in the checkout makes a chamber beside it, with the repository's commands and registry", async () => {
  const chamber = makeBacklog({ env: { CRYO_PERMISSIONS: "sandbox" } });
  chamber.commit({ "package.json": '{"scripts":{"test":"x"}}', ".npmrc": "registry=https://npm.example.com" });
  const { stdout, exitCode } = await chamber.run(CRYO, ["init", "--repo", ".", "--agent", "claude"], {
    cwd: chamber.repo,
  });

  expect([exitCode, stdout]).toEqual([0, expect.stringContaining("Tasks land on cryo/repo-backlog")]);
  expect(chamber.read("../repo-backlog/cryo.toml")).toMatch(
    /read_hosts = \["npm.example.com"\].*^tasks.validate = "npm test"/ms,
  );
  expect(chamber.exists("../repo-backlog/plan.md")).toBe(false);
  expect(chamber.git("status", "--porcelain", "--ignored")).toBe("");
  expect((await chamber.cryo("-C", "../new", "init", "--repo", "nowhere")).stderr).toContain('no folder "nowhere"');
  expect(existsSync(chamber.path("../new"))).toBe(false);
});

test.each([
  ['base = "trunk"', "has no local branch trunk"],
  ['land = "push"', "needs a remote named origin"],
  ["", "There is no git repository at"],
])("with %j, start and doctor say %j", async (tasks, problem) => {
  const chamber = makeBacklog({ tasks });
  if (!tasks) rmSync(`${chamber.repo}/.git`, { recursive: true });
  expect(await chamber.cryo("start")).toMatchObject({ exitCode: 1, stderr: expect.stringContaining(problem) });
  expect(await chamber.cryo("doctor")).toMatchObject({ exitCode: 1, stdout: expect.stringContaining(problem) });
});
