import { chamberId } from "../../chamber/home.ts";
import type { Paths } from "../../chamber/paths.ts";
import { CryoError } from "../../core/errors.ts";
import { runDaemon } from "../../daemon/boot.ts";
import type { DaemonOptions } from "../../daemon/daemon.ts";
import { readSleep } from "../../protocol/sleep.ts";
import { unless } from "../../system/files.ts";
import { replaceFile } from "../../system/safe-write.ts";
import { managerOf } from "../../system/service/managers.ts";
import { daemonOutputPath } from "./detach.ts";
import { handOverPath } from "./halt.ts";
import { HandOver } from "./hand-over.ts";

/** A daemon beside the service would change the deadlines that the service's alarm was set for. */
export class Asleep extends CryoError {
  constructor() {
    super("failed", "This chamber's service is asleep, and wakes by itself. `cryo stop` removes it.");
  }
}

/** Runs the daemon in this process. A signal leaves its service in place, since a shutdown sends one too. */
export async function serve(paths: Paths, options: DaemonOptions): Promise<void> {
  if (!options.service && readSleep(paths.dir)) throw new Asleep();
  const handOver = new HandOver(options.service !== undefined);
  let isUpgraded = false;
  await runDaemon(paths, options, async (reason) => {
    isUpgraded = reason === "upgraded";
    if (isUpgraded && !options.service)
      unless(["ENOSPC", "EDQUOT"], () => replaceFile(handOverPath(paths), `${process.pid}\n`));
    if (reason === "stuck")
      throw new CryoError(
        "failed",
        `The tick ended early, since it can't write in ${paths.dir} or can't go on. \`cryo log\` and \`cryo doctor\` show why.`,
      );
    const id = chamberId(paths);
    if (reason === "complete" || reason === "dismissed") await managerOf(id)?.removeSelf(id);
  });
  const args = ["-C", paths.dir, "daemon", ...(options.echo ? ["--echo"] : [])];
  if (isUpgraded) process.exit(await handOver.to(args, daemonOutputPath(paths)));
}

/** Through the stream, so that a reader who is slow or gone can't hold the daemon up. */
export function echoToStdout(): (line: string) => void {
  process.stdout.on("error", () => undefined);
  return (line) => void process.stdout.write(`${line}\n`);
}
