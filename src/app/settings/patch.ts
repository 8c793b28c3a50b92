// Apart from the rest, so that only a change from the page loads the library.

import { isDeepStrictEqual } from "node:util";
import { parse, patch } from "@decimalturn/toml-patch";
import { parseTable } from "../../chamber/settings/toml.ts";
import { CryoError } from "../../core/errors.ts";
import { randomId } from "../../system/random-id.ts";
import { type Changes, type Table, valueAt } from "./form.ts";

/** `text` with the changes made, and with its comments and layout as they were. */
export function patchToml(file: string, text: string, changes: Changes): string {
  const wanted = changed(parseTable(file, text), changes);
  // The library removes a key's comments with it. So the key is only marked, and then cut from its line.
  const mark = `mark-${randomId()}`;
  const cleared = [...changes].filter(([key, value]) => value === undefined && valueAt(parse(text), key) !== undefined);
  const marked = patch(text, changed(parse(text), new Map(cleared.map(([key]) => [key, mark]))));
  const line = new RegExp(`^[ \\t]*[\\w."' \\t-]+=[ \\t]*["']+\\n?${mark}["']+[ \\t]*(?:\\n|$|(?=#))`, "gm");
  // It also adds a key below the comment that heads the next table, unless a table stands before that comment.
  const fence = `[[${mark}]]\n`;
  const fenced = marked.replace(line, "").replace(/(?<=\n\n)(?=(?:#.*\n)+\[+[a-z])/g, fence);
  const result = patch(fenced, changed(parse(fenced), changes)).replaceAll(fence, "");
  // The two libraries must agree, since this one writes what the other will load.
  if (isDeepStrictEqual(meaningOf(parseTable(file, result)), meaningOf(wanted))) return result;
  throw new CryoError("failed", `Nothing was saved: ${file} is laid out in a way that can't be changed from here.`);
}

function changed(table: Table, changes: Changes): Table {
  for (const [key, value] of changes) {
    const [name = "", group] = key.split(".").reverse();
    if (group && value !== undefined) table[group] ??= {};
    const holder = (group ? table[group] : table) as Table | undefined;
    if (holder && typeof holder === "object" && value !== undefined) holder[name] = value;
    else delete holder?.[name];
  }
  return table;
}

/** An empty `[limits]` means the same as none. An empty `[tasks]` doesn't. */
function meaningOf(table: Table): unknown {
  return JSON.parse(JSON.stringify({ limits: {}, ...table }));
}
