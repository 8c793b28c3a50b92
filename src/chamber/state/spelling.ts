import { formatExactTime } from "../../core/time/format.ts";
import { readIsoTime } from "../../core/time/parse.ts";
import type { Zone } from "../../core/time/zone.ts";

/** These hold a stored format of their own. */
const VERBATIM = new Set(["record", "fields"]);

/** From the core's spelling to the file's: snake_case keys, and ISO times for the moments. */
export function toStored(value: unknown, zone: Zone): unknown {
  return mapEntries(value, (key, field) => [
    snakeCase(key),
    key.endsWith("At") && typeof field === "number" ? formatExactTime(field, zone) : field,
  ]);
}

/** A time with no offset was written by cryochamber or by hand, and is the machine's. */
export function fromStored(value: unknown): unknown {
  return mapEntries(value, (key, field) => [
    key.replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase()),
    key.endsWith("_at") && (typeof field === "string" || typeof field === "number") ? readMoment(String(field)) : field,
  ]);
}

const snakeCases = new Map<string, string>();

/** Remembered, since the same few keys are spelled at every save. */
function snakeCase(key: string): string {
  const spelled = snakeCases.get(key) ?? key.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
  snakeCases.set(key, spelled);
  return spelled;
}

/** What is no time stays text, for the schema to refuse. A delay after a far wake may end in a year of six digits. */
function readMoment(text: string): number | string {
  return readIsoTime(text, null) ?? ((/^\+0\d{5}-/.test(text) && Date.parse(text)) || text);
}

function mapEntries(value: unknown, map: (key: string, field: unknown) => [string, unknown]): unknown {
  if (Array.isArray(value)) return value.map((item) => mapEntries(item, map));
  if (typeof value !== "object" || value === null) return value;
  const fields = value as Record<string, unknown>;
  return Object.fromEntries(
    Object.keys(fields).map((key) => map(key, VERBATIM.has(key) ? fields[key] : mapEntries(fields[key], map))),
  );
}
