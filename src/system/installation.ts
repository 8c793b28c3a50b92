import { existsSync } from "node:fs";
import { join } from "node:path";

/** How a process tells the copy that it goes on in where the package is. */
export const handed = globalThis as { cryoInstalledAt?: string };

/** Every bundled file lies directly in `dist/`, or in a copy of it, so this holds whichever one this code ends up in. */
export const RUNNING_FROM = import.meta.dirname;
/** The package's `dist/`, which an upgrade may replace or remove at any moment. */
export const INSTALLED_AT = handed.cryoInstalledAt ?? RUNNING_FROM;
export const IS_COPY = RUNNING_FROM !== INSTALLED_AT;

/** One of our programs as it is installed now, to be run with `process.execPath`. */
export function programPath(name: string): string {
  return join(INSTALLED_AT, `${name}.cjs`);
}

/** The same program, of the version that this process runs. */
export function ownProgramPath(name: string): string {
  return join(RUNNING_FROM, `${name}.cjs`);
}

/** An upgrade may remove the Node that a daemon was started with. Then the one on PATH has to do. */
export function nodePath(): string {
  return existsSync(process.execPath) ? process.execPath : "node";
}

/** A file that ships with the package, such as a template. */
export function packagePath(...parts: string[]): string {
  return join(INSTALLED_AT, "..", ...parts);
}

/** Whether a session, a job or a check of any chamber started this process, so that no person is typing. */
export function isRunByCryo(): boolean {
  return Boolean(process.env.CRYO_RUN || process.env.CRYO_SESSION);
}
