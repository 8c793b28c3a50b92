import { lastLines } from "../../system/lines.ts";
import type { Invocation } from "../invocation.ts";

export function log(invocation: Invocation): void {
  const lines = lastLines(invocation.paths.log, invocation.count("lines") ?? Number.POSITIVE_INFINITY);
  invocation.show(
    lines,
    () => lines.join("\n") || (invocation.count("lines") === 0 ? "" : "The log is empty. `cryo start` begins it."),
  );
}
