import { symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { chamberPaths } from "../../src/chamber/paths.ts";
import { readProposal } from "../../src/chamber/proposals.ts";
import { parseConfig } from "../../src/chamber/settings/config.ts";
import { resolveEnvironment } from "../../src/chamber/settings/environment.ts";
import { describeChanges, readSources } from "../../src/chamber/settings/sources.ts";
import { readTodos } from "../../src/chamber/todos.ts";
import { NO_OVERRIDES } from "../../src/core/state/state.ts";
import { makeChamber } from "../support/chamber.ts";
import { until } from "../support/until.ts";

const MIB = 1024 * 1024;
const DEEP_KEY = `${"a.".repeat(20_000)}a = 1`;

const folderOf = (files) => chamberPaths(makeChamber({ bare: true, files: { "cryo.toml": "", ...files } }).dir);
const load = (files) => parseConfig(readSources(folderOf(files), NO_OVERRIDES, 0), []);
const envOf = (files, provider = "") =>
  resolveEnvironment(load(files), { PATH: "/bin", HOME: "/home/a" }).forProvider(provider);
const loops = (count, text = 'run = "true"') =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [`loops/l${index}.toml`, text]));

test.each([
  ["PATH=/opt/bin:$PATH", "/opt/bin:/bin"],
  ['export PATH="${PATH}:$HOME/bin"', "/bin:/home/a/bin"],
  ["PATH=/a:$PATH\nPATH=~/b:$PATH", "/home/a/b:/a:/bin"],
  ["PATH=/only", "/only"],
])("%j in .cryo/env sets PATH, and other values keep their $", (line, PATH) => {
  expect(envOf({ ".cryo/env": `${line}\nKEY=a$PATH` })).toMatchObject({ PATH, KEY: "a$PATH" });
});

test("a single [provider] is one provider, whose PATH extends the chamber's", () => {
  const files = {
    "cryo.toml": '[provider]\nname = "p"\nenv_file = "keys"\nenv = { A = "1", PATH = "/c:$PATH" }',
    ".cryo/env": "PATH=/a:$PATH",
    keys: "B=2\nPATH=/b:$PATH",
  };
  expect(envOf(files, "p")).toMatchObject({ A: "1", B: "2", PATH: "/c:/b:/a:/bin" });
});

test.each([
  ["KEY=secret#rest", /line 1: the value of KEY is cut/],
  ["KEY=#secret", /KEY is cut/],
  ["KEY=“secret”", /curly quotes/],
  ['KEY="secret', /never closed/],
  ["# keys\nset KEY=secret", /line 2: it is not NAME=value/],
])("%j draws a warning that holds no value", (text, warning) => {
  const { warnings } = load({ ".cryo/env": text });
  expect(warnings).toEqual([expect.stringMatching(warning)]);
  expect(warnings[0]).not.toContain("secret");
});

test("comments, quoted values and values of several lines draw none", () => {
  expect(load({ ".cryo/env": 'A=a # note\nB="b#c"\nC="one\ntwo words#\n"\nD= # unset\n' }).warnings).toEqual([]);
});

test.each([
  ["a large cryo.toml", () => ({ "cryo.toml": "#".repeat(MIB + 1) }), /cryo.toml.*limit of 256 KiB/],
  ["a deep key", () => ({ "cryo.toml": DEEP_KEY }), /limit of 32 levels/],
  ["deep lists", () => loops(1, `a = ${"[".repeat(20_000)}`), /l0.toml.*limit of 32 levels/],
  ["a large env file", () => ({ ".cryo/env": "#".repeat(MIB) }), /limit of 128 KiB/],
  ["a long env file", () => ({ ".cryo/env": "\n".repeat(2001) }), /limit of 2000 lines/],
  ["many large loops", () => loops(33, "#".repeat(MIB / 4)), /limit of 8 MiB in all/],
  ["101 loops", () => loops(101), /limit of 100/],
])("%s: the refusal names the limit", (_, files, refusal) => {
  expect(() => load(files())).toThrow(refusal);
});

test("settings that were kept before there were limits load again, and may not grow", () => {
  const kept = { "cryo.toml": "#".repeat(MIB), ".cryo/env": "\n".repeat(3000), ...loops(120, "#".repeat(80_000)) };
  const reload = (changes) => readSources(folderOf({ ...kept, ...changes }), NO_OVERRIDES, 0, kept);
  expect(Object.keys(reload({}).files)).toHaveLength(122);
  expect(() => reload({ "loops/more.toml": "" })).toThrow("limit of 100");
  expect(() => reload({ "cryo.toml": "#".repeat(MIB + 1) })).toThrow("limit of 256 KiB");
});

test("an entry of paths that reaches cryo's state is refused", async () => {
  const chamber = makeChamber();
  symlinkSync(chamber.home, chamber.path("link"));
  const reload = (entry) => {
    chamber.write("cryo.toml", `agent = "./agent.sh"\npaths = ["${entry}"]`);
    return chamber.cryo("reload");
  };
  for (const entry of ["~", "link", "~/.local/state/cryo/chambers"])
    expect(await reload(entry)).toMatchObject({ exitCode: 78, stderr: expect.stringContaining("cryo's own state") });
  expect(await reload("~/.local/state/cryostat")).toMatchObject({ exitCode: 0 });
});

test("a PATH can't grow without end", () => {
  expect(() => envOf({ ".cryo/env": `A=${"a".repeat(20_000)}\nPATH=$A/1:$A/2` })).toThrow("limit of 32 KiB");
});

test("todos and proposals past their limits are refused", () => {
  const deep = `[{"id":1,"text":"a","x":${"[".repeat(50)}${"]".repeat(50)}}]`;
  expect(() => readTodos(folderOf({ "todo.json": deep }))).toThrow("limit of 32 levels");
  const paths = folderOf({ "todo.json": `[]${" ".repeat(8 * MIB)}`, "messages/proposals/p1.md": "a".repeat(MIB + 1) });
  expect(() => readTodos(paths)).toThrow("limit of 8 MiB");
  expect(() => readProposal(paths, "p1")).toThrow("limit of 1 MiB");
});

test("kept settings that are too deep can be replaced", () => {
  const sources = (text) => ({ files: { "cryo.toml": text }, overrides: NO_OVERRIDES });
  expect(describeChanges(sources(DEEP_KEY), sources(""))).toEqual(["cryo.toml: replaced"]);
});

test("loop add refuses a 101st loop, and loop remove gets back under the limit", async () => {
  const chamber = makeChamber({ files: loops(100) });
  const refused = await chamber.cryo("loop", "add", "more", "--run", "true");
  expect([refused.stderr, chamber.exists("loops/more.toml")]).toEqual([expect.stringContaining("limit of 100"), false]);
  chamber.write("loops/more.toml", 'run = "true"');
  await chamber.ok("loop", "remove", "more");
});

test("a relative stop_at moves only when its value changes", async () => {
  const chamber = makeChamber();
  const stopAfter = async (settings) => {
    chamber.write("cryo.toml", `agent = "./agent.sh"\n${settings}`);
    await chamber.ok("reload");
    return Date.parse((await chamber.json("status")).spend.limits.stop_at);
  };
  const first = await stopAfter('limits.stop_at = "+1h"');
  await until("the next second", () => Date.now() > first - 3_600_000 + 1000);
  expect(await stopAfter('# a comment\nmax_retries = 1\n[limits]\nstop_at = "+1h"')).toBe(first);
  expect(await stopAfter('limits.stop_at = "+2h"')).toBeGreaterThan(first);
});

test("a key in the wrong table stays in status until it is moved", async () => {
  const chamber = makeChamber({ settings: "[limits]\nmax_retries = 1" });
  await chamber.ok("reload");
  expect(await chamber.ok("status")).toContain("Move max_retries above");
  chamber.write("cryo.toml", 'agent = "./agent.sh"\nmax_retries = 1');
  await chamber.ok("reload");
  expect(await chamber.ok("status")).not.toContain("max_retries");
});
