import { accessSync, constants, statSync } from "node:fs";
import { delimiter, resolve } from "node:path";

/** Where a shell in `cwd` would find `program`, or null. */
export function findProgram(program: string, searchPath: string | undefined, cwd: string): string | null {
  const folders = program.includes("/") ? [""] : (searchPath ?? "").split(delimiter);
  return folders.map((folder) => resolve(cwd, folder, program)).find(isExecutable) ?? null;
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
