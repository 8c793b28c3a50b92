import { SECOND_MS } from "../../core/time/duration.ts";
import type { Zone } from "../../core/time/zone.ts";
import { addUsage, noUsage, totalTokens } from "../../core/usage.ts";
import type { Cause, Failure, OutputItem, Tokens, Usage } from "../../core/vocabulary.ts";
import type { Acknowledgement, OutputReader, ReaderOptions } from "../adapter.ts";
import { failureFrom } from "../failure/failure.ts";
import { hasFlag } from "../flags.ts";
import { denialOf, outsideDenial } from "../grants.ts";
import { requestSize } from "../reading/context-estimate.ts";
import { Findings, jsonLinesReader } from "../reading/findings.ts";
import { describeInput, textItems, toolCall, toolResult } from "../reading/items.ts";
import { amount, contentText, type Fields, fields, list, sum, text } from "../reading/json.ts";
import { windowsOf } from "./windows.ts";

const OVER_BUDGET: Failure = { cause: "budget", message: "The session reached its limit of cost.", resetAt: null };
const CAUSES = new Map<unknown, Cause>([
  ["authentication_failed", "auth"],
  ["billing_error", "credit"],
  ["model_not_found", "model"],
  ["rate_limit", "rate_limit"],
  ["overloaded", "overloaded"],
  ["server_error", "overloaded"],
]);

export const RESUME_FLAGS: string[] = ["--continue", "-c", "--resume", "-r", "--from-pr"];
/** A call that merely lacks an allow rule "requires approval". */
const BY_RULE = /^Permission to use .* has been denied\.$/s;
const OUTSIDE = /^\S+ in '(.+?)' (?:was blocked|needs approval)\..{0,200} working directories/;
const OWN_RULE = "change the deny rule for it in your Claude Code settings";

export function createClaudeReader(zone: Zone, options: ReaderOptions = {}): OutputReader {
  const findings = new Findings(options, "--no-session-persistence");
  /** From a `rate_limit_event`. It is a failure only once a request fails: paid overage may carry the session on. */
  let spentQuota: { resetAt: number | null } | null = null;
  const isResumed = Boolean(options.resumes) || hasFlag(options.argv ?? [], ...RESUME_FLAGS);
  const acknowledgements: Acknowledgement[] = [];
  /** What this process had used at its latest result, and what its stream has shown since. */
  let settled = noUsage();
  let streamed = noUsage();
  let hasResult = false;
  let isBetweenTurns = false;
  /** Why each call was denied, which its result doesn't repeat. */
  const refusals = new Map<string, string>();
  let lastMessageId = "";
  let usageBeforeMessage = noUsage();

  function fail(message: string, status: number | null, error: unknown, now: number, retryAt: number | null): void {
    const cause = CAUSES.get(error) ?? (retryAt !== null && status === null ? "network" : undefined);
    const failure = failureFrom(message, now, zone, { status, cause, resetAt: spentQuota?.resetAt ?? retryAt });
    findings.fail(spentQuota !== null && failure.cause === "rate_limit" ? { ...failure, cause: "quota" } : failure);
  }

  function readAssistant(record: Fields, now: number): OutputItem[] {
    const message = fields(record.message);
    if (typeof record.error === "string") {
      const said = contentText(message.content);
      // A subagent may use another model, so its failure need not be the session's.
      if (!record.parent_tool_use_id) fail(said, amount(record.api_error_status), record.error, now, null);
      return textItems(said);
    }
    findings.recover();
    // Each block of one message comes as a record of its own, with the same usage.
    if (text(message.id) !== lastMessageId) usageBeforeMessage = streamed;
    lastMessageId = text(message.id);
    const usage = usageOf(fields(message.usage));
    streamed = addUsage(usageBeforeMessage, usage);
    if (!record.parent_tool_use_id) findings.contextTokens = requestSize(usage) || findings.contextTokens;
    return list(message.content).flatMap((block) => {
      findings.goesOn = block.type === "tool_use";
      if (block.type !== "tool_use") return findings.say(text(block.text));
      findings.openCall(text(block.id), { name: text(block.name), detail: describeInput(block.input) });
      return [toolCall(text(block.name), block.input)];
    });
  }

  function readSystem(record: Fields, now: number): OutputItem[] {
    if (record.subtype === "permission_denied") {
      const call = findings.closeCall(text(record.tool_use_id));
      refusals.set(text(record.tool_use_id), text(record.message));
      if (call) deny(call.name, call.detail, text(record.tool_use_id));
    }
    if (record.subtype !== "api_retry") return [];
    const status = amount(record.error_status);
    const message = status === null ? "No answer from the API" : `API error ${status}: ${text(record.error)}`;
    fail(message, status, record.error, now, now + Math.round(amount(record.retry_delay_ms) ?? 0));
    return textItems(`${message}; retrying`);
  }

  function readResult(record: Fields, now: number): OutputItem[] {
    findings.goesOn = false;
    for (const denied of list(record.permission_denials))
      deny(text(denied.tool_name), describeInput(denied.tool_input), text(denied.tool_use_id));
    // The totals run on from earlier turns and processes.
    findings.totals = totalUsage(record, addUsage(settled, streamed));
    const turn = modelsUsage(record.model_usage_since_last_result);
    // `usage` is this turn's too, but it leaves out subagents and has no cost.
    const own = addUsage(settled, turn ?? largerOf(streamed, usageOf(fields(record.usage))));
    settled = isResumed || turn ? own : findings.totals;
    [streamed, lastMessageId] = [noUsage(), ""];
    [hasResult, isBetweenTurns] = [true, record.is_error !== true];
    if (record.is_error !== true) {
      findings.recover();
      findings.say(text(record.result));
      return [];
    }
    if (record.subtype === "error_max_budget_usd") findings.fail(OVER_BUDGET);
    if (findings.failure !== null) return [];
    const message = [record.result, ...(Array.isArray(record.errors) ? record.errors : []), record.subtype]
      .map(text)
      .find(Boolean);
    fail(message ?? "claude failed", amount(record.api_error_status), null, now, null);
    return textItems(message ?? "");
  }

  /** The echo comes once the message is in a request to the model, not when it is read or queued. */
  function readEcho(record: Fields): OutputItem[] {
    acknowledgements.push({ id: text(record.uuid), earlierAnswer: isBetweenTurns ? findings.takeFinalText() : null });
    isBetweenTurns = false;
    return [];
  }

  function deny(tool: string, detail: string, id: string): void {
    const denial = denialOf(tool, detail, tool === "Bash" ? detail : null);
    const refusal = refusals.get(id) ?? "";
    const outside = OUTSIDE.exec(refusal)?.[1];
    if (BY_RULE.test(refusal)) findings.deny({ call: denial.call, fix: OWN_RULE });
    else findings.deny(outside ? outsideDenial(tool, detail, outside) : denial);
  }

  const reader = jsonLinesReader(findings, {
    record(record, now) {
      findings.nameConversation(record.session_id);
      switch (record.type) {
        case "assistant":
          return readAssistant(record, now);
        case "user":
          if (record.isReplay === true) return readEcho(record);
          return list(fields(record.message).content)
            .filter((block) => block.type === "tool_result")
            .map((block) => toolResult(contentText(block.content), block.is_error === true));
        case "system":
          return readSystem(record, now);
        case "rate_limit_event": {
          const info = fields(record.rate_limit_info);
          findings.noteWindows(windowsOf(info));
          const resetsAt = amount(info.resetsAt);
          const isSpent = info.status === "rejected" && info.isUsingOverage !== true;
          spentQuota = isSpent ? { resetAt: resetsAt ? resetsAt * SECOND_MS : null } : null;
          return [];
        }
        case "result":
          return readResult(record, now);
        default:
          return [];
      }
    },
  });

  return {
    ...reader,
    turns: { hasEnded: () => hasResult, takeAcknowledgements: () => acknowledgements.splice(0) },
    verdict(exitCode, now) {
      const verdict = reader.verdict(exitCode, now);
      const answers = [...acknowledgements.map(({ earlierAnswer }) => earlierAnswer), verdict.finalText];
      return {
        ...verdict,
        usage: addUsage(settled, streamed),
        totals: verdict.totals && addUsage(verdict.totals, streamed),
        ...(totalTokens(streamed.tokens) && { unpriced: streamed.tokens }),
        // It saves its totals on SIGTERM, and can't on SIGKILL.
        totalsMayLag: true,
        finalText: answers.filter(Boolean).join("\n\n") || null,
      };
    },
  };
}

function usageOf(usage: Fields): Usage {
  const input = sum(usage.input_tokens, usage.cache_creation_input_tokens);
  const tokens = { input, output: amount(usage.output_tokens), cached: amount(usage.cache_read_input_tokens) };
  return { tokens, costUsd: null };
}

/** The stream has the subagents' input, and the result the final count of output. */
function largerOf(streamed: Usage, reported: Usage): Usage {
  const larger = (kind: keyof Tokens): number | null =>
    (streamed.tokens[kind] ?? -1) > (reported.tokens[kind] ?? -1) ? streamed.tokens[kind] : reported.tokens[kind];
  return { tokens: { input: larger("input"), output: larger("output"), cached: larger("cached") }, costUsd: null };
}

function totalUsage(result: Fields, seen: Usage): Usage {
  const { tokens } = modelsUsage(result.modelUsage) ?? usageOf(fields(result.usage));
  return { tokens: tokens.input === null ? seen.tokens : tokens, costUsd: amount(result.total_cost_usd) };
}

/** The figures by model count subagents and helper models too, which `usage` leaves out. */
function modelsUsage(byModel: unknown): Usage | null {
  const models = list(Object.values(fields(byModel))).map((model) => ({
    ...usageOf({
      input_tokens: model.inputTokens,
      output_tokens: model.outputTokens,
      cache_creation_input_tokens: model.cacheCreationInputTokens,
      cache_read_input_tokens: model.cacheReadInputTokens,
    }),
    costUsd: amount(model.costUSD),
  }));
  return models.length > 0 ? models.reduce(addUsage) : null;
}
