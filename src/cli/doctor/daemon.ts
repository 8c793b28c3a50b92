import type { Paths } from "../../chamber/paths.ts";
import type { Attention } from "../../protocol/status.ts";
import { statOf } from "../../system/files.ts";
import { checkUp } from "../commands/health.ts";
import { readableState } from "../lifecycle/halt.ts";
import { type Finding, fault, note, ok, warning } from "./finding.ts";

/** What status says that neither health nor another check covers. */
const FROM_STATUS: Partial<Record<Attention["kind"], (text: string) => Finding>> = {
  channel: fault,
  provider: fault,
  failing: fault,
  denied: warning,
  mail: warning,
  hook: warning,
};

export async function checkDaemon(paths: Paths): Promise<Finding[]> {
  if (!statOf(paths.timer)) return [note("It has not been started. `cryo start` does that.")];
  const { problems, status } = await checkUp(paths);
  if (problems.some(({ kind }) => kind === "unreadable")) return [note(`No status: ${problems[0]?.text}`)];
  // A daemon that left no pid behind was stopped, and that is a person's choice.
  const wasStopped = problems.some(({ kind }) => kind === "dead") && readableState(paths)?.pid === null;
  return [
    ...(status && problems.length === 0 ? [(status.phase === "backoff" ? warning : ok)(status.reason)] : []),
    ...problems.map(({ kind, text }) =>
      (wasStopped && (kind === "dead" || kind === "overdue") ? warning : fault)(text),
    ),
    ...(status?.attention.flatMap(({ kind, text }) => FROM_STATUS[kind]?.(text) ?? []) ?? []),
  ];
}
