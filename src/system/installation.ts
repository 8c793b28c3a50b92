import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

/** Every bundled file lies directly in `dist/`, so this holds whichever one this code ends up in. */
const DIST = dirname(fileURLToPath(import.meta.url));

/** One of our built programs, to be run with `process.execPath`. */
export function programPath(name: string): string {
  return join(DIST, `${name}.cjs`);
}

/** An upgrade may remove the Node that a daemon was started with. Then the one on PATH has to do. */
export function nodePath(): string {
  return existsSync(process.execPath) ? process.execPath : "node";
}

/** A file that ships with the package, such as a template. */
export function packagePath(...parts: string[]): string {
  return join(DIST, "..", ...parts);
}
