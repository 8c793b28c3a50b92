import { dirname, join } from "node:path";
import { keepEnds } from "../../core/clean-text.ts";
import type { LoopSpec } from "../../core/settings.ts";
import { escapeLine } from "../../core/text.ts";
import { CHECK_NAMES, type CheckName, type CheckRecord } from "../../core/vocabulary.ts";
import { ensureDirectory, openForAppend, readOwnFile, withFile, writeAll } from "../../system/files.ts";
import { removeFile } from "../../system/safe-write.ts";
import type { Paths } from "../paths.ts";

export function sessionsFolder({ hidden }: Paths): string {
  return join(hidden, "sessions");
}

export function sessionFolder(paths: Paths, number: number): string {
  return join(sessionsFolder(paths), String(number));
}

export function ensureSessionFolder(paths: Paths, number: number): void {
  for (const folder of [sessionsFolder(paths), sessionFolder(paths, number)]) ensureDirectory(folder, 0o700);
}

const MAX_OUTPUT_BYTES = 1024 * 1024;

/** The names of the files that a session changed, one on each line, so that a search need not ask git about each session. */
export const CHANGED_FILE = "changed.txt";

export function writeChanged(folder: string, paths: string[]): void {
  const file = join(folder, CHANGED_FILE);
  removeFile(file);
  withFile(openForAppend(file, 0o600), (fd) => writeAll(fd, paths.map((path) => `${escapeLine(path)}\n`).join("")));
}

export function ensureChecksFolder(paths: Paths, loop: string): string {
  const folder = checksFolder(paths, loop);
  for (const path of [dirname(folder), folder]) ensureDirectory(path, 0o700);
  return folder;
}

/** The latest `when` and `setup` of a loop, as far as it still has them. */
export function loopChecks(paths: Paths, spec: LoopSpec | null): CheckRecord[] {
  return spec?.when || spec?.setup ? readChecks(checksFolder(paths, spec.name)).filter(({ name }) => spec[name]) : [];
}

function checksFolder({ hidden }: Paths, loop: string): string {
  return join(hidden, "checks", loop);
}

/** `NAME.log` is the output, and `NAME.json` says how it went. */
function checkFiles(folder: string, name: CheckName): { output: string; verdict: string } {
  return { output: join(folder, `${name}.log`), verdict: join(folder, `${name}.json`) };
}

/** Not synced, since a `when` may run every few seconds and nothing is decided from these files. */
export function writeCheck(folder: string, { name, output, ...verdict }: CheckRecord): void {
  const files = checkFiles(folder, name);
  for (const path of [files.verdict, files.output]) removeFile(path);
  withFile(openForAppend(files.output, 0o600), (fd) => writeAll(fd, keepEnds(output, MAX_OUTPUT_BYTES)));
  withFile(openForAppend(files.verdict, 0o600), (fd) => writeAll(fd, `${JSON.stringify(verdict)}\n`));
}

/** In the order in which they run. */
export function readChecks(folder: string): CheckRecord[] {
  return CHECK_NAMES.flatMap((name) => {
    const files = checkFiles(folder, name);
    try {
      const { ok, exit_code, error }: CheckRecord = JSON.parse(readOwnFile(files.verdict) ?? "");
      return { name, ok, exit_code, error, output: readOwnFile(files.output) ?? "" };
    } catch {
      return [];
    }
  });
}
