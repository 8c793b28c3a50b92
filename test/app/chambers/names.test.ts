import { describe, expect, it } from "vitest";
import { matchName, nameChambers } from "../../../src/app/chambers.ts";

const chambersOf = (specs: string[]) =>
  specs.map((spec) => ({ dir: spec.split("=")[0] ?? "", given: spec.split("=")[1] ?? null }));

describe("names of chambers", () => {
  it.each([
    ["/a/news /b/docs", "news docs"],
    ["/a/docs /b/Docs /b/news", "a/docs b/Docs news"],
    ["/x/a/docs /y/a/docs /y/b/docs", "x/a/docs y/a/docs b/docs"],
    ["/docs /a/docs /", "docs a/docs /"],
    ["/a/one=docs /b/docs", "docs b/docs"],
    ["/a/one=news /a/copy=news", "one/news copy/news"],
  ])("%s are %s", (specs, names) => {
    expect(nameChambers(chambersOf(specs.split(" ")))).toEqual(names.split(" "));
  });

  it.each([
    ["NEWS/", ["news"]],
    ["b/news", ["news"]],
    ["docs", ["a/docs", "b/docs"]],
    ["a/docs", ["a/docs"]],
    ["ocs", []],
    ["mine", ["mine"]],
  ])("%s means %j", (text, names) => {
    const chambers = chambersOf(["/a/docs", "/b/docs", "/b/news", "/c/one=mine", "/d/mine"]);
    const named = nameChambers(chambers).map((name, index) => ({ dir: "", given: null, ...chambers[index], name }));
    expect(matchName(named, text).map(({ name }) => name)).toEqual(names);
  });
});
