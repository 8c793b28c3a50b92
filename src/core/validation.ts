import { OUTPUT_LENGTH } from "./checks.ts";
import { errorLine } from "./error-line.ts";
import type { CheckResult } from "./events.ts";
import { clipStart } from "./text.ts";
import { mustWrite, type Transaction } from "./transaction.ts";
import type { HistoryRecord } from "./vocabulary.ts";
/** Holds a check's verdict against the session that it judges, and writes that session's line of history. */
export function recordValidation(
  tx: Transaction,
  record: HistoryRecord | null,
  { ok, error, output }: CheckResult,
): void {
  if (!record) return;
  const failure = { outcome: "failed", cause: "validation", error: error ?? errorLine(output) } as const;
  mustWrite(tx, { type: "record", record: ok ? record : { ...record, ...failure } });
}

export function describeFailedCommand(key: string, { exitCode, output }: CheckResult): string {
  const code = exitCode === null ? "no exit code" : `code ${exitCode}`;
  return `\`${key}\` failed (${code}):\n\n${clipStart(output, OUTPUT_LENGTH)}`;
}
