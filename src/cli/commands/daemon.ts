import type { Paths } from "../../chamber/paths.ts";
import { runDaemon } from "../../daemon/run.ts";
import type { Invocation } from "../invocation.ts";

export function daemon({ paths }: Invocation): Promise<void> {
  return serve(paths, false);
}

export async function serve(paths: Paths, echoes: boolean): Promise<void> {
  // Through the stream, so that a reader who is slow or gone can't hold the daemon up.
  if (echoes) process.stdout.on("error", () => undefined);
  await runDaemon(paths, {
    mode: "daemon",
    echo: echoes ? (line) => void process.stdout.write(`${line}\n`) : undefined,
  });
  // Jobs live on, and their handles would keep this process with them.
  process.exit();
}
