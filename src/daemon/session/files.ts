import { openSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Paths } from "../../chamber/paths.ts";
import { withFile } from "../../system/files.ts";
import { removeFile } from "../../system/safe-write.ts";

export interface SessionFiles {
  prompt: string;
  stdout: string;
  stderr: string;
  /** How much of the output is in `cryo-agent.log`, for a daemon that takes over after a crash. */
  copied: string;
}

export function sessionFiles({ hidden }: Paths): SessionFiles {
  const [prompt, stdout, stderr, copied] = ["prompt.md", "session.out", "session.err", "session.copied"].map((name) =>
    join(hidden, name),
  );
  return { prompt, stdout, stderr, copied } as SessionFiles;
}

/** Always a new file: a job left over from the last session may still be writing to the old one. */
export function openFresh(path: string): number {
  removeFile(path);
  return openSync(path, "ax", 0o600);
}

export function writeFresh(path: string, text: string): void {
  withFile(openFresh(path), (fd) => writeFileSync(fd, text));
}

/** The raw output is unmasked, so it doesn't outlive the session. The prompt stays, for whoever wonders what the agent was told. */
export function removeOutput({ stdout, stderr, copied }: SessionFiles): void {
  for (const path of [stdout, stderr, copied]) removeFile(path);
}
