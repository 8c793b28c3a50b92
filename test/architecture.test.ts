import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { expect, test } from "vitest";

const ROOT = join(import.meta.dirname, "..");
const SRC = join(ROOT, "src");
const page = readFileSync(join(ROOT, "docs/design.md"), "utf8");
const mayImport = new Map(
  [...page.matchAll(/^\| `(\w+)\/` +\|.*\| (.*) \|$/gm)].map(([, folder, allowed]) => [folder, allowed]),
);

test("imports follow the table in docs/design.md", () => {
  const folders = readdirSync(SRC);
  expect([...mayImport.keys()].filter((folder) => folder !== "src").sort()).toEqual(folders.sort());
  const strays = readdirSync(SRC, { recursive: true })
    .filter((file) => /\.tsx?$/.test(file))
    .flatMap((file) => {
      const [own] = file.split("/");
      const allowed = mayImport.get(own);
      return [...readFileSync(join(SRC, file), "utf8").matchAll(/(?:from |import\()"(\.[^"]*)"/g)]
        .map(([, path]) => relative(SRC, join(SRC, dirname(file), path)).split("/")[0])
        .filter(
          (folder) =>
            folders.includes(folder) && folder !== own && allowed !== "anything" && !allowed.includes(`\`${folder}\``),
        )
        .map((folder) => `${file} imports ${folder}/`);
    });
  expect(strays).toEqual([]);
});

test("no file imports itself by way of others", () => {
  const importsOf = (file) =>
    [...readFileSync(file, "utf8").matchAll(/(?:from |import\()"(\.[^"]*)"/g)].map(([, path]) =>
      join(dirname(file), path),
    );
  const [done, circles] = [new Set(), []];
  const visit = (file, way) => {
    if (way.includes(file)) circles.push([...way.slice(way.indexOf(file)), file].map((step) => relative(SRC, step)));
    else if (!done.has(file)) for (const next of importsOf(file)) visit(next, [...way, file]);
    if (!way.includes(file)) done.add(file);
  };
  for (const file of readdirSync(SRC, { recursive: true })) if (/\.tsx?$/.test(file)) visit(join(SRC, file), []);
  expect(circles).toEqual([]);
});

test("every file that docs/design.md names exists", () => {
  const named = [...page.matchAll(/`([\w-]+\/[\w/-]+\.ts)`/g)].map(([, path]) => path);
  expect(named.length).toBeGreaterThan(0);
  expect(named.filter((path) => [SRC, join(SRC, "core"), ROOT].every((base) => !existsSync(join(base, path))))).toEqual(
    [],
  );
});
