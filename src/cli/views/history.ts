import { totalTokens } from "../../core/policy/spend.ts";
import { costOf } from "../../core/record-text.ts";
import { plural } from "../../core/text.ts";
import type { HistoryRecord } from "../../core/vocabulary.ts";

export function describeUsage(record: HistoryRecord): string {
  const count = totalTokens(record.tokens);
  return [count !== null && plural(count, "token"), costOf(record)].filter(Boolean).join(", ");
}
