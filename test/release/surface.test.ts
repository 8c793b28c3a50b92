import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { makeChamber, ROOT } from "../support/chamber.ts";
import { readJson } from "./fixture.ts";
import { fullSurvey } from "./survey.ts";

const SURFACES = ["07b6539", "716b2ae"].map((release) => readJson(`${release}/surface.json`));

function flatten({ fields, types, parameters, ...lists }) {
  return Object.entries({ ...lists, ...fields }).flatMap(([source, names]) =>
    names.map((name) => `${source}: ${name}`),
  );
}

test("no released command, flag, JSON field, request, event, route or export is missing", async () => {
  const offered = new Set(flatten(await fullSurvey(ROOT)));
  expect(SURFACES.flatMap(flatten).filter((name) => !offered.has(name))).toEqual([]);
}, 180_000);

test("a program that names every released type and request parameter compiles", async () => {
  const project = makeChamber({ bare: true });
  const all = (key) => [...new Set(SURFACES.flatMap((surface) => surface[key]))];
  const uses = all("parameters").map((line) => line.replace(/(.+) (.+)/, 'Params<"$1">["$2"]'));
  project.write(
    "uses.mts",
    `import type { ${all("types")} } from "cryo-supervisor";\nexport type All = [${uses.join(",\n")}];`,
  );
  mkdirSync(project.path("node_modules"));
  symlinkSync(ROOT, project.path("node_modules/cryo-supervisor"));
  const flags = ["--noEmit", "--strict", "--module", "nodenext", "uses.mts"];
  const result = await execa(join(ROOT, "node_modules/.bin/tsc"), flags, { cwd: project.dir, reject: false });
  expect(result).toMatchObject({ stdout: "", exitCode: 0 });
});
