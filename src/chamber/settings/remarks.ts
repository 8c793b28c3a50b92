import { closest } from "fastest-levenshtein";
import { clip, escapeLine } from "../../core/text.ts";
import type { SchemaShape } from "./values.ts";
import { keysOf } from "./values.ts";

/** For each file. More would only bury the first. */
export const LISTED_MISTAKES = 20;

/** What is worth saying about files that load all the same. */
export interface Remarks {
  warnings: string[];
  /** The warnings of known keys in the wrong table. Someone meant those to count, so they stay in status. */
  misplaced: string[];
  /** The unknown keys, each with the words for refusing it. */
  unknown: { key: string; refusal: string }[];
}

interface UnknownKey {
  prefix: string;
  key: string;
  known: Record<string, SchemaShape>;
}

export function remarkOnUnknownKeys(file: string, table: unknown, schema: SchemaShape, remarks: Remarks): void {
  const unknown = unknownKeys(table, schema, "");
  for (const { prefix, key, known } of unknown.slice(0, LISTED_MISTAKES)) {
    const place = placeOf(key, schema);
    const shown = clip(key, 80);
    const advice = place
      ? `Move ${key} ${place}.`
      : `The nearest known one is "${prefix}${closest(shown.toLowerCase(), Object.keys(known))}".`;
    const named = `${file}: unknown key "${prefix}${shown}"`;
    const warning = escapeLine(`${named} is ignored. ${advice}`);
    remarks.warnings.push(warning);
    remarks.unknown.push({ key: prefix + key, refusal: escapeLine(`${named}. ${advice}`) });
    if (place) remarks.misplaced.push(warning);
  }
  if (unknown.length > LISTED_MISTAKES)
    remarks.warnings.push(`${file}: ${unknown.length - LISTED_MISTAKES} more unknown keys are ignored.`);
}

function unknownKeys(value: unknown, { entries, wrapped, item }: SchemaShape, prefix: string): UnknownKey[] {
  if (wrapped) return unknownKeys(value, wrapped, prefix);
  if (item && Array.isArray(value)) return value.flatMap((element) => unknownKeys(element, item, prefix));
  if (!entries || typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, field]) => {
    const shape = Object.hasOwn(entries, key) ? entries[key] : undefined;
    return shape ? unknownKeys(field, shape, `${prefix}${key}.`) : { prefix, key, known: entries };
  });
}

/** A line added at the end of a file lands in its last table, so a known key is often in the wrong one. */
function placeOf(key: string, root: SchemaShape): string | null {
  const tables = keysOf(root);
  if (Object.hasOwn(tables, key)) return "above the first [table]";
  const [name, table] = Object.entries(tables).find(([, shape]) => Object.hasOwn(keysOf(shape), key)) ?? [];
  if (!table) return null;
  if ((table.wrapped ?? table).item) return `under [[${name}]]`;
  return `under [${name}], or write it as ${name}.${key} above the first [table]`;
}
