import { openSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Paths } from "../../chamber/paths.ts";
import { sessionFolder } from "../../chamber/sessions/folder.ts";
import { endpointOf } from "../../protocol/socket.ts";
import { withFile } from "../../system/files.ts";
import { removeFile } from "../../system/safe-write.ts";

export interface SessionFiles {
  /** As the agent gets it, in its endpoint's folder. */
  prompt: string;
  /** With secrets masked: in its own folder, and as the chamber's latest. */
  keptPrompts: string[];
  stdout: string;
  stderr: string;
  /** How much of the output is in `cryo-agent.log`, for a daemon that takes over after a crash. */
  copied: string;
}

export function sessionFiles(paths: Paths, number: number): SessionFiles {
  const inFolder = (name: string): string => join(sessionFolder(paths, number), name);
  return {
    prompt: join(paths.dir, endpointOf(number), "prompt.md"),
    keptPrompts: [inFolder("prompt.md"), join(paths.hidden, "prompt.md")],
    stdout: inFolder("raw.out"),
    stderr: inFolder("raw.err"),
    copied: inFolder("raw.copied"),
  };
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
