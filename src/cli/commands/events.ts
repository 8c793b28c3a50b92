import { followUntil } from "../follow.ts";
import type { Invocation } from "../invocation.ts";
import { printJson, warn } from "../output.ts";

/** Goes on until it is interrupted, through any number of restarts. */
export function events({ paths }: Invocation): Promise<void> {
  let wasRunning = true;
  return followUntil(paths, (event) => {
    printJson(event, 0);
    if (event.event !== "status") return;
    if (wasRunning && !event.running) warn("The daemon is not running. Events go on after `cryo start`.");
    wasRunning = event.running;
  });
}
