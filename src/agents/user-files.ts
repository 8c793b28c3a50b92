// Reading the user's own set-up of a CLI, from which the sandbox's copy is made.

import { join } from "node:path";
// Its default build loads its parts in a way that no bundler can follow.
import { type ParseError, parse as parseJson } from "jsonc-parser/lib/esm/main.js";
import { parse as parseToml, TomlError } from "smol-toml";
import type { CliFolder, NeedsRequest, Variables } from "./adapter.ts";
import { type Fields, fields } from "./reading/json.ts";

/** A file that doesn't parse can't be copied without its keys. The error quotes none of it. */
export function parseSettings(path: string, saved: string | null): Fields {
  const text = (saved ?? "").replace(/^\uFEFF/, "");
  const broken = (line: number): Error =>
    new Error(`${path} has a mistake on line ${line}, so the agent can't be given its set-up. Correct that line.`);
  try {
    if (path.endsWith(".toml")) return parseToml(text);
  } catch (error) {
    throw error instanceof TomlError ? broken(error.line) : error;
  }
  const errors: ParseError[] = [];
  const value = parseJson(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  if (errors[0]) throw broken(text.slice(0, errors[0].offset).split("\n").length);
  return fields(value);
}

export function readSettings({ readFile }: NeedsRequest, ...parts: string[]): Fields {
  return parseSettings(join(...parts), readFile(join(...parts)));
}

export function only<Value>(all: Record<string, Value>, names: RegExp): Record<string, Value> {
  return Object.fromEntries(Object.entries(all).filter(([name]) => names.test(name)));
}

export function without(all: Fields, ...names: string[]): Fields {
  return Object.fromEntries(Object.entries(all).filter(([name]) => !names.includes(name)));
}

/** Tables are merged, lists are joined, and otherwise the later value holds. */
export function merged(...layers: Fields[]): Fields {
  const all: Fields = {};
  for (const [name, value] of layers.flatMap((layer) => Object.entries(layer))) {
    const earlier = all[name];
    if (Array.isArray(earlier) && Array.isArray(value)) all[name] = [...earlier, ...value];
    else all[name] = fields(value) === value ? merged(fields(earlier), fields(value)) : value;
  }
  return all;
}

/** The variables that settings name, as `$NAME`, `${NAME}` or `{env:NAME}`. */
export function variablesNamed(settings: unknown): string[] {
  return [...JSON.stringify(settings ?? "").matchAll(/(?:\$\{?|\{env:)([A-Za-z_]\w*)/g)].map(([, name = ""]) => name);
}

/** Those that have a value. */
export function namesSet(env: Variables): string[] {
  return Object.keys(env).filter((name) => env[name]);
}

/** The skills that several CLIs have in common. */
export function commonSkills({ home }: NeedsRequest): CliFolder {
  return { at: ".agents", from: join(home, ".agents"), shared: ["skills/*"] };
}

/** The providers that an auth file of OpenCode's or pi's has a subscription to. */
export function subscriptions(auth: Fields): string[] {
  return Object.keys(auth).filter((name) => fields(auth[name]).type === "oauth");
}
