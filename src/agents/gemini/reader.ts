import { clip } from "../../core/text.ts";
import type { Zone } from "../../core/time/zone.ts";
import type { Denial, Failure, OutputItem, Usage } from "../../core/vocabulary.ts";
import type { OutputReader, ReaderOptions } from "../adapter.ts";
import { failureFrom } from "../failure/failure.ts";
import { denialOf } from "../grants.ts";
import { Findings, jsonLinesReader } from "../reading/findings.ts";
import { describeInput, MAX_TEXT_LENGTH, textItems, toolCall, toolResult } from "../reading/items.ts";
import { amount, type Fields, fields, text } from "../reading/json.ts";
import { SHELL } from "./policy.ts";

const NO_LOGIN_EXIT = 41;
const NO_LOGIN: Failure = { cause: "auth", message: "gemini has no API key and is not logged in.", resetAt: null };
/** Its exit code is the HTTP status, modulo 256. */
const STATUSES = [401, 402, 403, 429, 500, 502, 503, 504];
/** For a missing model it exits 1, and passes on only the words of the 404. */
const NOT_FOUND = /\bentity\b.{0,20}\bnot found\b/i;
const STDERR_NOISE =
  /^(?:\s|\}|Warning: 256-color|Warning: True color|Ripgrep is not|YOLO mode|Error (?:when talking to|executing tool)|\[STARTUP\])/;
/** What marks a mere warning as the end of the run. */
const STOPS = /\b(?:loop|stopp(?:ing|ed)|blocked|exceeded)\b/i;
const REFUSALS = ["policy_violation", "tool_not_registered"];
const NEEDS_CONFIRMATION = /^Tool execution for .* requires user confirmation/;
const MAX_PRINTED_LENGTH = 200_000;

export function createGeminiReader(zone: Zone, options: ReaderOptions = {}): OutputReader {
  const findings = new Findings(options);
  /** The model's text comes in pieces, which are shown as one. */
  let unsaid = "";
  /** The latest output of its commands, which it distrusts. */
  let printed = "";
  let hasResult = false;
  /** Why it stopped the model. Its result then says "success" all the same. */
  let stopReason: string | null = null;

  function flush(): OutputItem[] {
    const items = findings.say(unsaid);
    unsaid = "";
    return items;
  }

  function readEvent(record: Fields, now: number): OutputItem[] {
    const error = fields(record.error);
    switch (record.type) {
      case "init":
        findings.nameConversation(record.session_id);
        return [];
      case "tool_use":
        stopReason = null;
        findings.recover();
        findings.openCall(text(record.tool_id), {
          name: text(record.tool_name),
          detail: describeInput(record.parameters),
        });
        return [toolCall(text(record.tool_name), record.parameters)];
      case "tool_result": {
        const call = findings.closeCall(text(record.tool_id));
        const isRefused = REFUSALS.includes(text(error.type)) || NEEDS_CONFIRMATION.test(text(error.message));
        if (call && isRefused) findings.deny(denialIn(call.name, call.detail, text(error.message), printed));
        else if (call?.name === SHELL) printed = (printed + text(record.output)).slice(-MAX_PRINTED_LENGTH);
        return [toolResult(text(record.output) || text(error.message), record.status === "error")];
      }
      case "error":
        if (record.severity === "error" || STOPS.test(text(record.message))) stopReason = text(record.message);
        return textItems(text(record.message));
      case "result":
        hasResult = true;
        findings.usage = usageOf(fields(record.stats));
        findings.contextTokens = findings.estimate.from(amount(fields(record.stats).input_tokens));
        if (record.status !== "error" && stopReason === null) {
          findings.recover();
          return [];
        }
        findings.fail(failureFrom(reasonIn(error) || (stopReason ?? "gemini failed"), now, zone));
        return textItems(text(error.message));
      default:
        return [];
    }
  }

  const reader = jsonLinesReader(findings, {
    record(record, now) {
      findings.goesOn = record.type === "tool_use" || record.type === "tool_result";
      if (record.type !== "message") return [...flush(), ...readEvent(record, now)];
      if (record.role !== "assistant") return [];
      findings.recover();
      stopReason = null;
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
      const isNotFound = NOT_FOUND.test(findings.failure?.message ?? "");
      const status = isNotFound ? 404 : (STATUSES.find((status) => status % 256 === exitCode) ?? null);
      if (exitCode === NO_LOGIN_EXIT) findings.fail(NO_LOGIN);
      if (findings.failure?.cause === "crash")
        findings.fail(failureFrom(findings.failure.message, now, zone, { status }));
      return hasResult ? findings.verdict(exitCode) : findings.withEstimate(findings.verdict(exitCode));
    },
  };
}

/** Some refusals are Gemini's own, and hold even with `--yolo`. It gives no reason for one of a distrusted word. */
function denialIn(tool: string, detail: string, message: string, printed: string): Denial {
  const call = `${tool} ${detail}`;
  const reason = /denied by policy\. (.+?)\.?$/s.exec(message)?.[1];
  if (reason) {
    const way = /build/i.test(reason)
      ? 'make the edit yourself, or add a command that can make it to tools, such as "npm" or "sed"'
      : "have the agent do it another way, or change the rule if it is your own";
    return { call, fix: `${way}. Gemini says: ${clip(reason, 300)}.` };
  }
  if (tool !== SHELL) return denialOf(tool, detail, null);
  const words = detail.slice(0, MAX_TEXT_LENGTH).match(/(?<=\s["']?)(?:https?:\/)?\/[^\s"';&|<>()]+/g) ?? [];
  const distrusted = NEEDS_CONFIRMATION.test(message) ? undefined : words.find((word) => printed.includes(word));
  if (!distrusted) return denialOf(tool, detail, detail);
  const way = detail.startsWith("cryo-agent ")
    ? "have the agent pass its whole text as one single-quoted argument, which starts with a word"
    : "put the command in a script, and add that to tools";
  return { call, fix: `${way}. Gemini refuses ${clip(distrusted, 100)} as an argument, because a command printed it.` };
}

function reasonIn(error: Fields): string {
  return /^\[API Error: (.*)\]/s.exec(text(error.message))?.[1] ?? text(error.message);
}

/** `output_tokens` leaves out thinking, which is billed as output and counted in the total. */
function usageOf(stats: Fields): Usage {
  const [total, allInput, cached] = [amount(stats.total_tokens), amount(stats.input_tokens), amount(stats.cached)];
  if (allInput === null) return { tokens: { input: null, output: amount(stats.output_tokens), cached }, costUsd: null };
  const output = Math.max(amount(stats.output_tokens) ?? 0, (total ?? 0) - allInput);
  return { tokens: { input: Math.max(0, allInput - (cached ?? 0)), output, cached }, costUsd: null };
}
