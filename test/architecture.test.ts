import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { expect, test } from "vitest";

const ROOT = join(import.meta.dirname, "..");
const SRC = join(ROOT, "src");
const page = readFileSync(join(ROOT, "docs/architecture.md"), "utf8");
const mayImport = new Map(
  [...page.matchAll(/^\| `(\w+)\/` +\|.*\| (.*) \|$/gm)].map(([, folder, allowed]) => [folder, allowed]),
);

test("imports follow the table in docs/architecture.md", () => {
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
