import { existsSync } from "node:fs";

/** The folder that the value of `-C` means. A path that exists wins over a name, and costs no look at the other chambers. */
export async function folderOf(value: string): Promise<string> {
  if (value === "" || looksLikePath(value) || existsSync(value)) return value;
  return (await (await import("../app/chambers.ts")).chamberNamed(value)).dir;
}

export function looksLikePath(value: string): boolean {
  return /^(\/|~|\.\.?(\/|$))/.test(value);
}
