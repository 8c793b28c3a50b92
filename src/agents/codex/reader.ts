import { split } from "shlex";
import type { Zone } from "../../core/time/zone.ts";
import type { OutputItem, Usage } from "../../core/vocabulary.ts";
import type { OutputReader, ReaderOptions } from "../adapter.ts";
import { failureFrom } from "../failure/failure.ts";
import { denialOf } from "../grants.ts";
import { Findings, jsonLinesReader } from "../reading/findings.ts";
import { MAX_TEXT_LENGTH, textItems, toolCall, toolResult } from "../reading/items.ts";
import { amount, contentText, type Fields, fields, list, sum, text } from "../reading/json.ts";

/** Printed at every start; its advice is for interactive use. */
const APPROVAL_NOTICE = /^WARNING: This thread is configured to ask|^- To (review|change|disable) /;

export function createCodexReader(zone: Zone, options: ReaderOptions = {}): OutputReader {
  const findings = new Findings(options, "--ephemeral");
  const earlier = options.resumes?.totals?.tokens;
  const earlierInput = sum(earlier?.input, earlier?.cached) ?? 0;
  const reader = jsonLinesReader(findings, {
    record(record, now) {
      const item = fields(record.item);
      findings.goesOn = ["command_execution", "mcp_tool_call", "file_change", "web_search"].includes(text(item.type));
      // A subagent is a thread of its own, whose tokens are never printed.
      if (item.type === "collab_tool_call") findings.usageIsPartial = true;
      switch (record.type) {
        case "thread.started":
          findings.nameConversation(record.thread_id);
          return [];
        case "item.started":
          findings.recover();
          return startedItems(item);
        case "item.completed":
          if (item.type !== "error") findings.recover();
          if (isRefused(item)) findings.deny(denialOf("shell", withoutShell(text(item.command)), null));
          return item.type === "agent_message" ? findings.say(text(item.text)) : completedItems(item);
        case "turn.completed": {
          findings.recover();
          // It gives only the thread's totals, which are all this session's unless the thread is known to be older.
          findings.totals = usageOf(fields(record.usage));
          findings.usage = findings.totals;
          const allInput = amount(fields(record.usage).input_tokens);
          findings.contextTokens = findings.estimate.from(amount((allInput ?? -1) - earlierInput) ?? allInput);
          return [];
        }
        case "error":
          findings.fail(failureFrom(text(record.message), now, zone));
          return textItems(text(record.message));
        case "turn.failed":
          findings.fail(failureFrom(text(fields(record.error).message), now, zone));
          return [];
        default:
          return [];
      }
    },
    stderr: (line) => (APPROVAL_NOTICE.test(line) ? [] : textItems(line)),
  });
  return {
    ...reader,
    verdict: (exitCode) =>
      findings.totals ? findings.verdict(exitCode) : findings.withEstimate(findings.verdict(exitCode)),
  };
}

/** The sandbox gives no record of its own; a command that it stopped fails like any other. */
function isRefused(item: Fields): boolean {
  const isStopped = item.status === "failed" && text(item.aggregated_output).includes("Read-only file system");
  return item.type === "command_execution" && (isStopped || item.status === "declined");
}

function startedItems(item: Fields): OutputItem[] {
  if (item.type === "command_execution") return [toolCall("shell", withoutShell(text(item.command)))];
  if (item.type === "mcp_tool_call") return [toolCall(`mcp__${text(item.server)}__${text(item.tool)}`, item.arguments)];
  return [];
}

function completedItems(item: Fields): OutputItem[] {
  const failed = item.status !== "completed";
  switch (item.type) {
    case "command_execution":
      return [toolResult(text(item.aggregated_output), failed)];
    case "mcp_tool_call":
      return [toolResult(contentText(fields(item.result).content) || text(fields(item.error).message), failed)];
    case "file_change": {
      const paths = list(item.changes).map((change) => text(change.path));
      return [toolCall("edit", paths.join(" ")), toolResult("", failed)];
    }
    case "web_search":
      return [toolCall("web_search", item.query)];
    case "error":
      return textItems(text(item.message));
    default:
      return [];
  }
}

function withoutShell(command: string): string {
  try {
    const [, flag, script, ...more] = split(command.slice(0, MAX_TEXT_LENGTH));
    return /^-l?c$/.test(flag ?? "") && script !== undefined && more.length === 0 ? script : command;
  } catch {
    return command;
  }
}

/** Codex counts cache reads into its input, and reasoning into its output. */
function usageOf(usage: Fields): Usage {
  const allInput = amount(usage.input_tokens);
  const cached = amount(usage.cached_input_tokens);
  const input = allInput === null ? null : Math.max(0, allInput - (cached ?? 0));
  return { tokens: { input, output: amount(usage.output_tokens), cached }, costUsd: null };
}
