import { adapterFor } from "../../agents/registry.ts";
import { agentLogHeader, formatInAgentLogHeader } from "../../chamber/logs.ts";
import type { Paths } from "../../chamber/paths.ts";
import type { OutputItem } from "../../core/vocabulary.ts";
import { lastBytes } from "../../system/lines.ts";
import { OUTPUT_ITEMS, shortened } from "../wire.ts";

const READ_BYTES = 4 * 1024 * 1024;

/** What a running session has printed so far, for a page that opens in the middle of it. Empty if that is too much to read. */
export function sessionBacklog({ agentLog }: Paths, session: number): OutputItem[] {
  try {
    const lines = lastBytes(agentLog, READ_BYTES).split("\n");
    const start = lines.findLastIndex((line) => formatInAgentLogHeader(line) !== undefined);
    const format = formatInAgentLogHeader(lines[start] ?? "") ?? "";
    if (lines[start] !== agentLogHeader(session, format)) return [];
    const reader = adapterFor([format])?.createReader(null);
    return lines
      .slice(start + 1)
      .filter(Boolean)
      .flatMap((text): OutputItem[] => reader?.read("stdout", text, Date.now()) ?? [{ kind: "text", text }])
      .slice(-OUTPUT_ITEMS)
      .map(shortened);
  } catch {
    // Live output still comes, so an unreadable log costs little.
    return [];
  }
}
