import { runInNewContext } from "node:vm";
import fc from "fast-check";
import picomatch from "picomatch";
import { expect, test } from "vitest";
import { compileGlobs, globsProblem } from "../../../src/chamber/watch/globs.ts";
import { isIgnoredFolder, withOwnRules } from "../../../src/chamber/watch/scan.ts";
import { makeChamber } from "../../support/chamber.ts";

/** A match that spins would hold the whole test run, which no timeout of the runner's can end. */
function ends(match) {
  return runInNewContext("match()", { match }, { timeout: 20_000 });
}

test.each([
  ["out/*_*_*_*_*_*_*_*_*_*.json", `out/${"a_".repeat(45)}.log`, `out/${"a_".repeat(45)}.json`],
  [`${"*[ab]?".repeat(20)}c`, "a".repeat(250), `${"a".repeat(250)}c`],
  [`${"{*a,*aa}".repeat(9)}c`, "a".repeat(250), `${"a".repeat(250)}c`],
  [`${"**/a/".repeat(15)}b`, `${"a/".repeat(90)}c`, `${"a/".repeat(90)}b`],
])("%s is matched without trying every way", (glob, miss, hit) => {
  expect(globsProblem([glob])).toBeNull();
  expect(ends(() => [miss, hit].map(compileGlobs("/c", [glob]).matches))).toEqual([false, true]);
  expect(ends(() => [miss, hit].map(compileGlobs("/c", ["**", `!${glob}`]).matches))).toEqual([true, false]);
});

test("no rule of a .gitignore holds up a scan, and the others still count", () => {
  const rules = `${"**/a/".repeat(15)}b\n*_*_*_*_*_*_*_*_*_*.json\n**/build/**/cache\n`;
  const { dir } = makeChamber({ bare: true, files: { ".gitignore": rules } });
  const isIgnored = (path) => isIgnoredFolder(withOwnRules([], dir), `${dir}/${path}`);
  expect(ends(() => ["a/".repeat(90), "a_".repeat(90), "x/build/y/cache"].map(isIgnored))).toEqual([
    false,
    false,
    true,
  ]);
});

test("a glob past a limit is refused, with the limit", () => {
  expect(globsProblem(["{a,b}".repeat(40)])).toContain("more than 1000 alternatives");
  expect(globsProblem(["{1..99999999999}"])).toContain("more than 1000 alternatives");
  expect(globsProblem(["{".repeat(50_000)])).toContain("longer than 1024 characters");
});

test.each([
  ["[!a].md", "b.md", "a.md"],
  ["[[:digit:]]*", "1a", "a1"],
  ["app/[id]/*", "app/[id]/a", "app/x/a"],
  ["part{1..12}.csv", "part11.csv", "part13.csv"],
  ["{src/**,docs}/é+*", "src/a/é+b", "docs/ééb"],
])("%s matches %s and not %s", (glob, hit, miss) => {
  expect([hit, miss].map(compileGlobs("/c", [glob]).matches)).toEqual([true, false]);
});

test("ordinary globs match what picomatch matches", () => {
  const joined = (part, glue) => fc.array(part, { minLength: 1, maxLength: 3 }).map((parts) => parts.join(glue));
  const segment = joined(fc.constantFrom("a", "b", ".a", "*a", "b*b", "?", "[ab]", "[^a]b", "{a,bb}"), "");
  const globs = joined(fc.oneof(segment, fc.constantFrom("*", "**")), "/").map((glob) => `${glob}/*a`);
  const paths = joined(joined(fc.constantFrom("a", "b", ".a"), ""), "/");
  fc.assert(
    fc.property(globs, fc.array(paths, { minLength: 40, maxLength: 40 }), fc.boolean(), (glob, names, dot) => {
      expect(names.filter(compileGlobs("/c", [glob], dot).matches)).toEqual(
        names.filter((name) => picomatch(glob, { dot })(name)),
      );
    }),
    { seed: 1, numRuns: 500 },
  );
});
