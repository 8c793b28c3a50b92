import type { Paths } from "../../chamber/paths.ts";
import type { Invocation } from "../invocation.ts";
import { endLeftovers, stopDaemon, withHaltedChamber } from "../lifecycle/halt.ts";
import { print } from "../output.ts";

export async function stop({ paths }: Invocation): Promise<void> {
  const pid = await stopChamber(paths);
  print(
    pid === null
      ? "The daemon was not running."
      : `Daemon stopped (pid ${pid}). The schedule is kept, and \`cryo start\` resumes it.`,
  );
}

export async function stopChamber(paths: Paths): Promise<number | null> {
  const { pid } = await stopDaemon(paths);
  await withHaltedChamber(paths, () => endLeftovers(paths, "spare-jobs"));
  return pid;
}
