import type { Zone } from "../../core/time/zone.ts";
import type { Failure, OutputItem, Usage } from "../../core/vocabulary.ts";
import type { OutputReader } from "../adapter.ts";
import { failureFrom } from "../failure/failure.ts";
import { denialOf } from "../grants.ts";
import { Findings, jsonLinesReader } from "../reading/findings.ts";
import { describeInput, MAX_TEXT_LENGTH, textItems, toolCall, toolResult } from "../reading/items.ts";
import { amount, type Fields, fields, text } from "../reading/json.ts";

const NO_LOGIN_EXIT = 41;
const NO_LOGIN: Failure = { cause: "auth", message: "gemini has no API key and is not logged in.", resetAt: null };
/** Its exit code is the HTTP status, modulo 256. */
const STATUSES = [401, 402, 403, 429, 500, 502, 503, 504];
const STDERR_NOISE =
  /^(?:\s|\}|Warning: 256-color|Warning: True color|Ripgrep is not|YOLO mode|Error (?:when talking to|executing tool)|\[STARTUP\])/;
const REFUSALS = ["policy_violation", "tool_not_registered"];

export function createGeminiReader(zone: Zone): OutputReader {
  const findings = new Findings();
  /** The model's text comes in pieces, which are shown as one. */
  let unsaid = "";
  let hasResult = false;

  function flush(): OutputItem[] {
    const items = findings.say(unsaid);
    unsaid = "";
    return items;
  }

  function readEvent(record: Fields, now: number): OutputItem[] {
    const error = fields(record.error);
    switch (record.type) {
      case "tool_use":
        findings.recover();
        findings.openCall(text(record.tool_id), {
          name: text(record.tool_name),
          detail: describeInput(record.parameters),
        });
        return [toolCall(text(record.tool_name), record.parameters)];
      case "tool_result": {
        const call = findings.closeCall(text(record.tool_id));
        if (call && REFUSALS.includes(text(error.type))) {
          findings.deny(denialOf(call.name, call.detail, call.name === "run_shell_command" ? call.detail : null));
        }
        return [toolResult(text(record.output) || text(error.message), record.status === "error")];
      }
      case "error":
        return textItems(text(record.message));
      case "result":
        hasResult = true;
        findings.usage = usageOf(fields(record.stats));
        findings.recover();
        if (record.status !== "error") return [];
        findings.fail(
          failureFrom(/^\[API Error: (.*)\]/s.exec(text(error.message))?.[1] ?? text(error.message), now, zone),
        );
        return textItems(text(error.message));
      default:
        return [];
    }
  }

  const reader = jsonLinesReader(findings, {
    record(record, now) {
      if (record.type !== "message") return [...flush(), ...readEvent(record, now)];
      if (record.role !== "assistant") return [];
      findings.recover();
      unsaid += text(record.content);
      return unsaid.length > MAX_TEXT_LENGTH ? flush() : [];
    },
    stderr(line, now) {
      if (!hasResult && /^Attempt \d+ failed/.test(line)) {
        // It prints its quota sentence during its own short retries too, and those may still succeed.
        const failure = failureFrom(line, now, zone);
        findings.fail(/quota|credit/.test(failure.cause) ? { ...failure, cause: "rate_limit" } : failure);
      }
      return STDERR_NOISE.test(line) ? [] : textItems(line);
    },
  });

  return {
    ...reader,
    verdict(exitCode, now) {
      flush();
      const verdict = findings.verdict();
      if (exitCode === NO_LOGIN_EXIT) return { ...verdict, failure: NO_LOGIN };
      if (verdict.failure?.cause !== "crash") return verdict;
      const status = STATUSES.find((status) => status % 256 === exitCode) ?? null;
      return { ...verdict, failure: failureFrom(verdict.failure.message, now, zone, { status }) };
    },
  };
}

/** `output_tokens` leaves out thinking, which is billed as output and counted in the total. */
function usageOf(stats: Fields): Usage {
  const [total, allInput, cached] = [amount(stats.total_tokens), amount(stats.input_tokens), amount(stats.cached)];
  if (allInput === null) return { tokens: { input: null, output: amount(stats.output_tokens), cached }, costUsd: null };
  const output = Math.max(amount(stats.output_tokens) ?? 0, (total ?? 0) - allInput);
  return { tokens: { input: Math.max(0, allInput - (cached ?? 0)), output, cached }, costUsd: null };
}
