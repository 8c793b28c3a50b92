import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { commandBlocks } from "../../scripts/reference/commands.ts";
import { fillBlocks } from "../../scripts/reference/markdown.ts";
import { sandboxBlocks } from "../../scripts/reference/sandbox.ts";
import { exampleFile, settingsBlocks } from "../../scripts/reference/settings.ts";
import { ROOT } from "../support/chamber.ts";

test.each([
  ["docs/reference/commands.md", (page) => fillBlocks(page, commandBlocks())],
  ["docs/reference/settings.md", (page) => fillBlocks(page, settingsBlocks())],
  ["docs/sandbox.md", (page) => fillBlocks(page, sandboxBlocks())],
  ["cryo.toml.example", exampleFile],
])("%s agrees with the code; if not, `npm run docs` rewrites it", async (name, write) => {
  const path = join(ROOT, name);
  await expect(write(readFileSync(path, "utf8"))).toMatchFileSnapshot(path);
});

test("a block is replaced and the prose stays, and a page that lacks a block is refused", () => {
  const page = (text) => `Before\n<!-- npm run docs writes: a -->\n\n${text}\n\n<!-- end -->\nAfter\n`;
  expect(fillBlocks(page("old"), { a: "costs $1" })).toBe(page("costs $1"));
  expect(() => fillBlocks(page("old"), { b: "new" })).toThrow("add b, remove a");
});
