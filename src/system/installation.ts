import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

/** Every bundled file lies directly in `dist/`, so this holds whichever one this code ends up in. */
const DIST = dirname(fileURLToPath(import.meta.url));

/** One of our built programs, to be run with `process.execPath`. */
export function programPath(name: string): string {
  return join(DIST, `${name}.cjs`);
}

/** A file that ships with the package, such as a template. */
export function packagePath(...parts: string[]): string {
  return join(DIST, "..", ...parts);
}
