import { openSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Paths } from "../../chamber/paths.ts";
import { ensureSessionFolder, sessionFolder } from "../../chamber/sessions/folder.ts";
import { unless, withFile } from "../../system/files.ts";
import { removeFile } from "../../system/safe-write.ts";

export interface SessionFiles {
  /** As the agent gets it. Only the latest session's is kept so. */
  prompt: string;
  /** With secrets masked. */
  keptPrompt: string;
  stdout: string;
  stderr: string;
  /** How much of the output is in `cryo-agent.log`, for a daemon that takes over after a crash. */
  copied: string;
}

export function sessionFiles(paths: Paths, number: number): SessionFiles {
  const inFolder = (name: string): string => join(sessionFolder(paths, number), name);
  return {
    prompt: join(paths.hidden, "prompt.md"),
    keptPrompt: inFolder("prompt.md"),
    stdout: inFolder("raw.out"),
    stderr: inFolder("raw.err"),
    copied: inFolder("raw.copied"),
  };
}

/** Before sessions had folders, their output lay in `.cryo/`. It holds the spend of one that an upgrade finds unfinished. */
export function adoptLooseOutput(paths: Paths, number: number): void {
  const { stdout, stderr, copied } = sessionFiles(paths, number);
  ensureSessionFolder(paths, number);
  for (const [name, path] of Object.entries({
    "session.out": stdout,
    "session.err": stderr,
    "session.copied": copied,
  })) {
    unless(["ENOENT"], () => renameSync(join(paths.hidden, name), path));
  }
}

/** Always a new file: a job left over from the last session may still be writing to the old one. */
export function openFresh(path: string, mode: number = 0o600): number {
  removeFile(path);
  return openSync(path, "ax", mode);
}

export function writeFresh(path: string, text: string | Buffer, mode?: number): void {
  withFile(openFresh(path, mode), (fd) => writeFileSync(fd, text));
}

/** The raw output is unmasked, so it doesn't outlive the session. The prompt stays, for whoever wonders what the agent was told. */
export function removeOutput({ stdout, stderr, copied }: SessionFiles): void {
  for (const path of [stdout, stderr, copied]) removeFile(path);
}
