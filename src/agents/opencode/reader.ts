import { clip } from "../../core/text.ts";
import type { Zone } from "../../core/time/zone.ts";
import { addUsage } from "../../core/usage.ts";
import type { Denial, OutputItem, Usage } from "../../core/vocabulary.ts";
import type { OutputReader, ReaderOptions } from "../adapter.ts";
import { failureFrom } from "../failure/failure.ts";
import { readResetTime } from "../failure/reset-time.ts";
import { ALLOW_EVERYTHING, denialOf, outsideDenial } from "../grants.ts";
import { requestSize } from "../reading/context-estimate.ts";
import { Findings, jsonLinesReader, knownCost } from "../reading/findings.ts";
import { describeInput, textItems, toolCall, toolResult } from "../reading/items.ts";
import { amount, type Fields, fields, list, parseFields, sum, text } from "../reading/json.ts";
import { GUARD_EXIT, GUARD_REFUSAL } from "./shell-guard.ts";
import { LAST_KEYS } from "./user-rules.ts";

const REFUSAL = /^The user (?:has specified a rule|rejected permission)/;
const OUTSIDE_PATH = /\s(?:["']((?:~|\.\.)?\/[^"']*)|((?:~|\.\.|\$HOME)?\/[^\s;&|]*))/;
/** The session outlives a failure of a subagent, or of the `small` model that writes its title. */
const STREAM_ERROR =
  /^timestamp=\S+ level=ERROR \S+ message="stream error" .{0,400}? small=false (?!\S+ mode=subagent).{0,200}?error\.error="(.*)/;

export function createOpenCodeReader(zone: Zone, options: ReaderOptions = {}): OutputReader {
  const findings = new Findings(options);

  function readTool(part: Fields): OutputItem[] {
    const [name, state] = [text(part.tool), fields(part.state)];
    const detail = describeInput(state.input);
    const exit = amount(fields(state.metadata).exit) ?? 0;
    const denial = denialIn(name, detail, text(state.error) || (exit === GUARD_EXIT ? text(state.output).trim() : ""));
    if (denial) {
      findings.deny(denial);
      return [toolCall(name, state.input), toolResult("Not allowed by the permission rules.", true)];
    }
    // A subagent has a session of its own, whose steps are never printed.
    if (name === "task") findings.usageIsPartial = true;
    const failed = state.status === "error" || exit > 0;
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
      findings.nameConversation(record.sessionID);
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
          findings.goesOn = part.reason === "tool-calls";
          findings.contextTokens = requestSize(usageOf(part)) || findings.contextTokens;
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

function denialIn(tool: string, detail: string, error: string): Denial | null {
  const call = `${tool} ${detail}`;
  if (error.startsWith(GUARD_REFUSAL)) {
    const way = error.includes("redirects") ? "add the folder to paths" : "set the variable in .cryo/env";
    return { call, fix: `${way}, or ${ALLOW_EVERYTHING}. ${clip(error, 200)}` };
  }
  if (!REFUSAL.test(error)) return null;
  const rule = ownRuleAgainst(tool, detail, error);
  if (rule) return { call, fix: `change the rule ${JSON.stringify(rule)} in your opencode.json` };
  if (tool !== "bash" && error.includes('"ed?t"'))
    return { call, fix: "make the edit yourself, since that file decides what git or an agent CLI runs" };
  // A command that is not listed is denied by a rule. It is a path outside that is asked about, and rejected.
  const outside = tool === "bash" && error.includes("rejected permission") && OUTSIDE_PATH.exec(detail);
  if (outside) return outsideDenial(tool, detail, outside[1] ?? outside[2] ?? "");
  return denialOf(tool, detail, tool === "bash" ? detail : null);
}

/** A refusal quotes the tool's rules. Only a hint for a person, so a rule fits if the call has all its plain parts. */
function ownRuleAgainst(tool: string, detail: string, refusal: string): string | undefined {
  const key = tool === "bash" ? LAST_KEYS.bash : LAST_KEYS.edit;
  return list(parseFields(`{"rules":${/\[.*/s.exec(refusal)?.[0]}}`)?.rules)
    .filter(({ permission, action }) => permission === key && action === "deny")
    .map(({ pattern }) => text(pattern))
    .findLast((pattern) => pattern.split(/[*?]/).every((part) => detail.includes(part.trim())));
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
