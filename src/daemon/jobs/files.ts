import { join } from "node:path";
import type { Paths } from "../../chamber/paths.ts";
import type { Job } from "../../core/state/run.ts";
import { listDirectory, readOwnFile, statOf } from "../../system/files.ts";
import { removeFile } from "../../system/safe-write.ts";

const KEPT_LOGS = 20;

export function jobsFolder({ hidden }: Paths): string {
  return join(hidden, "jobs");
}

/** The id comes from `timer.json`, so it is kept from naming another folder. */
export function jobFile(paths: Paths, { id }: Job, kind: "log" | "exit"): string {
  return join(jobsFolder(paths), `${encodeURIComponent(id)}.${kind}`);
}

/** Null until the job's shell has written all of it. */
export function readExitCode(paths: Paths, job: Job): number | null {
  const path = jobFile(paths, job, "exit");
  const text = statOf(path)?.isFile() ? (readOwnFile(path) ?? "") : "";
  return /^\d+\n$/.test(text) ? Number(text) : null;
}

/** Keeps the logs of running jobs, and of the latest that ended. */
export function pruneLogs(paths: Paths, running: Job[]): void {
  const inUse = running.map((job) => jobFile(paths, job, "log"));
  const ended = listDirectory(jobsFolder(paths))
    .map((name) => join(jobsFolder(paths), name))
    .filter((path) => path.endsWith(".log") && !inUse.includes(path))
    .sort((a, b) => (statOf(b)?.mtimeMs ?? 0) - (statOf(a)?.mtimeMs ?? 0));
  for (const path of ended.slice(KEPT_LOGS)) removeFile(path);
}
