/** A CLI's records change between versions, so every field is read as if it could be anything. */
export type Fields = Record<string, unknown>;

/** Null for a line that is not a whole JSON object. */
export function parseFields(line: string): Fields | null {
  if (!line.trimStart().startsWith("{")) return null;
  try {
    return JSON.parse(line);
  } catch {
    return null;
  }
}

export function fields(value: unknown): Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value) ? (value as Fields) : {};
}

export function list(value: unknown): Fields[] {
  return Array.isArray(value) ? value.map(fields) : [];
}

export function text(value: unknown): string {
  return typeof value === "string" ? value : "";
}

/** A count or a cost; null for whatever can't be one. */
export function amount(value: unknown): number | null {
  return typeof value === "number" && value >= 0 && value <= Number.MAX_SAFE_INTEGER ? value : null;
}

/** Null when none of the values is known. */
export function sum(...values: unknown[]): number | null {
  const known = values.map(amount).filter((value) => value !== null);
  return known.length === 0 ? null : known.reduce((total, value) => total + value);
}

/** Text given either as it is or as a list of blocks. */
export function contentText(content: unknown): string {
  if (typeof content === "string") return content;
  return list(content)
    .map((block) => text(block.text))
    .filter(Boolean)
    .join("\n");
}
