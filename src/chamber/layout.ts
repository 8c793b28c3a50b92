import { chmodSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ensureDirectory, statOf, unless } from "../system/files.ts";
import { archiveOf, type Paths } from "./paths.ts";

export function ensureLayout(paths: Paths): void {
  ensureHidden(paths);
  ensureBox(paths, paths.inbox);
  ensureBox(paths, paths.outbox);
}

export function ensureHidden({ hidden, requests }: Paths): void {
  ensureDirectory(hidden, 0o700);
  if ((statOf(hidden)?.mode ?? 0) & 0o077) chmodSync(hidden, 0o700);
  ensureDirectory(requests, 0o700);
  const ignore = join(hidden, ".gitignore");
  if (!statOf(ignore)) unless(["EEXIST", "ENOSPC"], () => writeFileSync(ignore, "*\n", { flag: "wx" }));
}

/** Called before each use, since the folders may have been deleted, or swapped for links. */
export function ensureBox({ messages }: Paths, box: string): void {
  for (const folder of [messages, box, archiveOf(box)]) ensureDirectory(folder);
}
