import type { Zone } from "../../core/time/zone.ts";
import { addUsage } from "../../core/usage.ts";
import type { OutputItem, Usage } from "../../core/vocabulary.ts";
import type { OutputReader } from "../adapter.ts";
import { failureFrom } from "../failure/failure.ts";
import { readResetTime } from "../failure/reset-time.ts";
import { denialOf } from "../grants.ts";
import { Findings, jsonLinesReader, knownCost } from "../reading/findings.ts";
import { describeInput, textItems, toolCall, toolResult } from "../reading/items.ts";
import { amount, type Fields, fields, sum, text } from "../reading/json.ts";

const REFUSAL = /^The user (?:has specified a rule|rejected permission)/;
/** The session outlives a failure of a subagent, or of the `small` model that writes its title. */
const STREAM_ERROR =
  /^timestamp=\S+ level=ERROR \S+ message="stream error" .{0,400}? small=false (?!\S+ mode=subagent).{0,200}?error\.error="(.*)/;

export function createOpenCodeReader(zone: Zone): OutputReader {
  const findings = new Findings();

  function readTool(part: Fields): OutputItem[] {
    const [name, state] = [text(part.tool), fields(part.state)];
    const detail = describeInput(state.input);
    if (REFUSAL.test(text(state.error))) {
      findings.deny(denialOf(name, detail, name === "bash" ? detail : null));
      return [toolCall(name, state.input), toolResult("Not allowed by the permission rules.", true)];
    }
    const failed = state.status === "error" || (amount(fields(state.metadata).exit) ?? 0) > 0;
    return [toolCall(name, state.input), toolResult(text(state.output) || text(state.error), failed)];
  }

  function readError(error: Fields, now: number): OutputItem[] {
    const data = fields(error.data);
    const message = text(data.message) || text(error.name);
    const resetAt = readResetTime(`retry after ${text(fields(data.responseHeaders)["retry-after"])}`, now, zone);
    const cause = error.name === "ProviderAuthError" ? "auth" : undefined;
    findings.fail(failureFrom(message, now, zone, { status: amount(data.statusCode), cause, resetAt }));
    return textItems(message);
  }

  return jsonLinesReader(findings, {
    record(record, now) {
      const part = fields(record.part);
      switch (record.type) {
        case "text":
          return findings.say(text(part.text));
        case "tool_use":
          return readTool(part);
        case "step_start":
          findings.recover();
          return [];
        case "step_finish":
          findings.usage = addUsage(findings.usage, usageOf(part));
          return [];
        case "error":
          return readError(fields(record.error), now);
        default:
          return [];
      }
    },
    stderr(line, now) {
      const quoted = STREAM_ERROR.exec(line.slice(0, 3000))?.[1];
      if (quoted === undefined) return line.startsWith("timestamp=") ? [] : textItems(line);
      const message = quoted.replace(/(?<!\\)".*/, "").replace(/^AI_\w+: /, "");
      // The record on stdout knows the status too, and the two streams are read in no fixed order.
      const failure = failureFrom(message, now, zone);
      if (failure.message !== findings.failure?.message) findings.fail(failure);
      return textItems(message);
    },
  });
}

function usageOf(step: Fields): Usage {
  const tokens = fields(step.tokens);
  const cache = fields(tokens.cache);
  const output = sum(tokens.output, tokens.reasoning);
  return {
    tokens: { input: sum(tokens.input, cache.write), output, cached: amount(cache.read) },
    costUsd: knownCost(amount(step.cost), output),
  };
}
