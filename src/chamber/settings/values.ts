// What an entry of a settings file is, and the kinds of value that one may have.

import { posix } from "node:path";
import { split } from "shlex";
import * as v from "valibot";
import { PROTOCOLS } from "../../core/agent-program.ts";
import { readHours } from "../../core/time/hours.ts";
import { readTimeOfDay } from "../../core/time/parse.ts";
import { isZoneName } from "../../core/time/zone.ts";
import { PERMISSIONS } from "../../core/vocabulary.ts";
import { isLoopback } from "../../core/web-address.ts";
import { chamberPaths } from "../paths.ts";
import { amount, oneOf, readBy, wholeNumber, words } from "../schema.ts";
import { isOwnFile } from "../watch/own-files.ts";

export interface Help {
  /** Markdown, with links from docs/reference/. For a loop's key it is plain, since it is also its flag's help. */
  about: string;
  /** For a key with no default: a value to show, as TOML. */
  example?: string;
  /** For such a key: what holds while it is unset, if that is more than nothing. */
  unset?: string;
  /** For a table whose keys are listed one by one: its heading. */
  title?: string;
  /** For a loop's key: what its flag takes, in commander's notation, which also says how the value is read. */
  takes?: "<count>" | `<${string}...>` | `<${string}>`;
}

/** A key that may be left out. Its default is written as a file would have it. */
export function setting<Schema extends v.GenericSchema, Default extends v.Default<Schema, undefined> = undefined>(
  schema: Schema,
  help: Help & { default?: Default },
): v.OptionalSchema<Schema, NoInfer<Default>> & { help: Help } {
  return { ...v.optional(schema, help.default as Default), help };
}

export function required<Schema extends v.GenericSchema>(schema: Schema, help: Help): Schema & { help: Help } {
  return { ...schema, help };
}

/** The parts of a valibot schema that say which keys it knows. */
export interface SchemaShape {
  type: string;
  entries?: Record<string, SchemaShape>;
  wrapped?: SchemaShape;
  item?: SchemaShape;
  default?: unknown;
  help?: Help;
}

/** The keys of a table, or of each table in a list. */
export function keysOf({ entries, wrapped, item }: SchemaShape): Record<string, SchemaShape> {
  const inner = wrapped ?? item;
  return inner ? keysOf(inner) : (entries ?? {});
}

export type Key = Help & { name: string; default: unknown };

/** A table with no help of its own gives its keys, by their dotted names. */
export function describeKeys(entries: Record<string, SchemaShape>, prefix: string = ""): Key[] {
  return Object.entries(entries).flatMap(([name, entry]): Key[] => {
    if (entry.help) return [{ ...entry.help, name: prefix + name, default: entry.default }];
    const inner = describeKeys(keysOf(entry), `${prefix}${name}.`);
    if (inner.length === 0) throw new Error(`Declare ${prefix}${name} with setting(), so that it is described.`);
    return inner;
  });
}

const folder = readBy('a folder, such as "~/notes", with no comma, brace or wildcard', (input) =>
  typeof input === "string" && input.trim() && !/[,*?{]/.test(input) ? input.trim() : null,
);

export const commandLine = readBy('a command line with its quotes closed, such as "claude"', (input) => {
  try {
    return v.is(words, input) && split(String(input))[0] ? String(input) : null;
  } catch {
    return null;
  }
});

export const zoneName = readBy('a time zone, such as "Europe/Berlin"', (input) =>
  typeof input === "string" && isZoneName(input) ? input : null,
);

export const command = readBy('a command in quotes, such as "npm test"', (input) =>
  v.is(words, input) ? String(input) : null,
);

/** As people type or paste one: in any letter case, or as an address with no path. A wildcard needs a domain below it. */
const host = readBy('a host, such as "api.github.com", "*.example.com" or "localhost:5432"', (input) => {
  const name =
    typeof input === "string"
      ? input
          .trim()
          .toLowerCase()
          .replace(/^https?:\/\/|\/$/g, "")
      : "";
  const [, bare, port] =
    /^((?:\*\.(?=[^.]+\.))?[a-z\d_-]+(?:\.[a-z\d_-]+)*|\[[\da-f:]+\])(?::(\d{1,5}))?$/.exec(name) ?? [];
  return bare && Number(port ?? 1) <= 65_535 && (port || !isLoopback(bare)) ? name : null;
});

const variableName = v.pipe(v.string(), v.regex(/^[A-Za-z_]\w*$/, "a variable name of letters, digits and _"));

export const protocol = oneOf(PROTOCOLS);
export const permissions = oneOf(PERMISSIONS);
export const hosts = v.array(host, 'a list of hosts, such as ["api.github.com"]');
export const secrets = v.record(
  variableName,
  v.pipe(hosts, v.nonEmpty('at least one host, such as ["api.github.com"]')),
  'a table, such as { GITHUB_TOKEN = ["api.github.com"] }',
);
export const tools = v.array(words, 'a list, such as ["git", "npm"]');
export const folders = v.array(folder, 'a list of folders, such as ["~/notes", "/srv/data"]');
export const onStuck = oneOf(["alert", "pause"]);
export const price = v.object({ input: amount, output: amount }, "a table, such as { input = 3, output = 15 }");

export const sessionCount = readBy("a number of sessions, such as 5, or 0 for never", (input) =>
  v.is(wholeNumber(), input) ? Number(input) : null,
);

export const share = readBy("a share from 0 to 1, such as 0.7", (input) =>
  typeof input === "number" && input >= 0 && input <= 1 ? input : null,
);

export const hourCount = readBy("a number of hours, or 0 for no reports", (input) =>
  typeof input === "number" && input >= 0 && input <= 87_600 ? input : null,
);

export const hours = readBy('two different times of day, such as "08:00-22:00"', (input) =>
  typeof input === "string" ? readHours(input) : null,
);

export const timeOfDay = readBy('a time of day, such as "09:00"', (input) => readTimeOfDay(timeText(input) ?? ""));
export const time = readBy('a time, such as "2027-03-01T09:00"', (input) => (input === 0 ? "" : timeText(input)));

/** TOML has times of its own, which smol-toml prints as they were written. */
function timeText(input: unknown): string | null {
  return input instanceof Date ? input.toISOString() : typeof input === "string" ? input : null;
}

export const environment = v.record(
  variableName,
  readBy("text in quotes", (input) =>
    ["string", "number", "boolean"].includes(typeof input) && !String(input).includes("\0") ? String(input) : null,
  ),
  'a table, such as { API_KEY = "${MY_KEY}" }',
);

/** It can't pass for a path or a flag, since `-C` takes it. */
export const chamberName = readBy(
  'a name of up to 64 letters, digits, spaces, ".", "_" and "-" that starts with a letter or digit, such as "news"',
  (input) =>
    typeof input === "string" && /^[\p{L}\p{N}][\p{L}\p{M}\p{N} ._-]{0,63}$/u.test(input.trim()) ? input.trim() : null,
);

const ANY_CHAMBER = chamberPaths("/chamber");
const OUTSIDE_OR_FOLDER = /^(\/|~|\.\.?(\/|$))|\/$/;
const HAS_ANOTHER_JOB = /^(cryo\.toml|loops|messages)(\/|$)|(^|\/)\.git\//;

export const memoryFile = readBy(
  'a file inside the chamber that cryo uses for nothing else, such as "memory.md" or "notes/memory.md"',
  (input) => {
    if (!v.is(v.string(), input) || input.length > 255 || /[\p{Cc}\\]/u.test(input)) return null;
    const file = posix.normalize(input.trim());
    // Some file systems ignore letter case.
    const name = file.toLowerCase();
    const isTaken = HAS_ANOTHER_JOB.test(name) || isOwnFile(ANY_CHAMBER, `${ANY_CHAMBER.dir}/${name}`);
    return OUTSIDE_OR_FOLDER.test(file) || isTaken ? null : file;
  },
);
