import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "smol-toml";
import { expect, test } from "vitest";
import { parseConfig } from "../../src/chamber/settings/config.ts";
import { SettingsSchema } from "../../src/chamber/settings/schema.ts";
import { NO_OVERRIDES } from "../../src/core/state/state.ts";
import { ROOT } from "../support/chamber.ts";
import { keysOf } from "../support/schema-keys.ts";

const EXAMPLE = readFileSync(join(ROOT, "cryo.toml.example"), "utf8");
const UNCOMMENTED = EXAMPLE.replace(/^# (?=\w+ = |\[\[|\[\w+\]$)/gm, "");

function load(text) {
  return parseConfig({ files: { "cryo.toml": text }, hasPlan: true, overrides: NO_OVERRIDES, loadedAt: 0 }, []);
}

test("the lines in force in cryo.toml.example are the defaults", () => {
  const [example, empty] = [load(EXAMPLE), load("")];
  expect(example.settings).toEqual(empty.settings);
  expect(example.file).toMatchObject(empty.file);
});

test("cryo.toml.example shows every key, and each with a valid value", () => {
  expect(load(UNCOMMENTED).warnings).toEqual([]);
  const table = parse(UNCOMMENTED);
  const isShown = (key) => key.split(".").reduce((value, part) => [value].flat()[0]?.[part], table) !== undefined;
  expect(keysOf(SettingsSchema)).toContain("providers.price.input");
  expect(keysOf(SettingsSchema).filter((key) => !isShown(key))).toEqual([]);
});
