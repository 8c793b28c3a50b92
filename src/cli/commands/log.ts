import { lastLines } from "../../system/lines.ts";
import type { Invocation } from "../invocation.ts";
import { watch } from "./watch.ts";

export async function log(invocation: Invocation): Promise<void> {
  if (invocation.flag("follow")) return watch(invocation);
  const lines = lastLines(invocation.paths.log, invocation.count("lines") ?? Number.POSITIVE_INFINITY);
  invocation.show(
    lines,
    () => lines.join("\n") || (invocation.count("lines") === 0 ? "" : "The log is empty. `cryo start` begins it."),
  );
}
