// Scripts written for cryochamber look for these phrases, so they stay as they are.
// In the log: `--- CRYO SESSION N | TIME ---`, `--- CRYO END ---`, `--- CRYO INTERRUPTED ---`, `[HH:MM:SS]`,
// `inbox: N messages (…)`, `provider: NAME`, `note: "…"`, `reply: "…"`, `alert: ACTION -> TARGET`, `hibernate: wake=…`,
// `hibernate: plan complete`, `agent exited without hibernate`, `quick exit detected`, `session timeout`,
// `delayed wake`, `retries failed` and `next report at`.
// In status: `Daemon: running`, `Daemon: stopped`, `Session: N`, `Agent: …`, `Provider: NAME (i/n)`,
// `Session timeout: Ns` and `Latest session`.

import { renameSync } from "node:fs";
import { statOf, unless } from "../system/files.ts";
import { appendLines } from "../system/lines.ts";
import type { Paths } from "./paths.ts";

const ROTATE_AT_BYTES = 20_000_000;
const KEPT_LOGS = 5;

/** Nothing is ever read back from the log, so a line that can't be written must not stop the work that it tells of. */
export function appendLog(paths: Paths, lines: string[]): void {
  try {
    if (lines.length > 0) appendLines(paths.log, lines);
  } catch {
    // The write that matters will fail too, and that one is reported.
  }
}

/** `cryo.log` becomes `cryo.log.1`, and so on up to `.5`. Only called between sessions. */
export function rotateLogs({ log, agentLog }: Paths): void {
  for (const path of [log, agentLog].filter((file) => (statOf(file)?.size ?? 0) >= ROTATE_AT_BYTES)) {
    const names = logGenerations(path);
    for (let age = KEPT_LOGS; age > 0; age -= 1) {
      unless(["ENOENT"], () => renameSync(names[age - 1] ?? path, `${path}.${age}`));
    }
  }
}

export function logGenerations(path: string): string[] {
  return [path, ...Array.from({ length: KEPT_LOGS }, (_, index) => `${path}.${index + 1}`)];
}

/** Opens a session's part of `cryo-agent.log`, and tells a reader which CLI's records follow. */
export function agentLogHeader(session: number, format: string): string {
  return `--- CRYO SESSION ${session} | ${format} ---`;
}

export function formatInAgentLogHeader(line: string): string | undefined {
  return /^--- CRYO SESSION \d+ \| (\w+) ---$/.exec(line)?.[1];
}
