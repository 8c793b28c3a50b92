import type { Zone } from "../../core/time/zone.ts";
import { addUsage } from "../../core/usage.ts";
import type { OutputItem, Usage } from "../../core/vocabulary.ts";
import type { OutputReader, ReaderOptions } from "../adapter.ts";
import { failureFrom, sentenceIn } from "../failure/failure.ts";
import { requestSize } from "../reading/context-estimate.ts";
import { Findings, jsonLinesReader, knownCost } from "../reading/findings.ts";
import { textItems, toolCall, toolResult } from "../reading/items.ts";
import { amount, contentText, type Fields, fields, sum, text } from "../reading/json.ts";
import { WAIT_NOTICE } from "./wait-notice.ts";

const NO_LOGIN = /^(?:Error: )?No (?:API key found|models available)/;

export function createPiReader(zone: Zone, options: ReaderOptions = {}): OutputReader {
  const findings = new Findings(options, "--no-session");
  /** From the notice on stderr. The error record lacks it, and the two streams are read in no fixed order. */
  let resetAt: number | null = null;

  function count({ usage }: Fields): void {
    findings.usage = addUsage(findings.usage, usageOf(fields(usage)));
  }

  function readAnswer(message: Fields, now: number): OutputItem[] {
    findings.goesOn = message.stopReason === "toolUse";
    if (message.stopReason !== "error") {
      findings.recover();
      resetAt = null;
      findings.contextTokens = requestSize(usageOf(fields(message.usage))) || findings.contextTokens;
      return findings.say(contentText(message.content));
    }
    const failure = failureFrom(text(message.errorMessage), now, zone, { resetAt });
    findings.fail(failure);
    return textItems(sentenceIn(failure.message));
  }

  return jsonLinesReader(findings, {
    record(record, now) {
      const message = fields(record.message);
      switch (record.type) {
        case "session":
          findings.nameConversation(record.id);
          return [];
        case "compaction_end": {
          const result = fields(record.result);
          count(result);
          // An older pi doesn't say what a compaction used, and none does for one that failed.
          if (result.usage === undefined) findings.usageIsPartial = true;
          return [];
        }
        case "message_end":
          // A tool's result has usage too, when the tool asked a model.
          count(message);
          return message.role === "assistant" ? readAnswer(message, now) : [];
        case "tool_execution_start":
          return [toolCall(text(record.toolName), record.args)];
        case "tool_execution_end":
          return [toolResult(contentText(fields(record.result).content), record.isError === true)];
        default:
          return [];
      }
    },
    stderr(line, now) {
      if (NO_LOGIN.test(line)) findings.fail(failureFrom(line, now, zone, { cause: "auth" }));
      if (line.startsWith(WAIT_NOTICE)) {
        const failure = failureFrom(line, now, zone);
        resetAt = failure.resetAt;
        findings.fail(failure);
      }
      return textItems(line);
    },
  });
}

function usageOf(usage: Fields): Usage {
  const output = amount(usage.output);
  return {
    tokens: { input: sum(usage.input, usage.cacheWrite), output, cached: amount(usage.cacheRead) },
    costUsd: knownCost(amount(fields(usage.cost).total), output),
  };
}
