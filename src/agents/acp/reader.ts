import { presentable } from "../../core/clean-text.ts";
import type { Verdict } from "../../core/events.ts";
import { clipStart } from "../../core/text.ts";
import type { Zone } from "../../core/time/zone.ts";
import { addKnown, addTokens, noUsage } from "../../core/usage.ts";
import type { Denial, Failure, OutputItem, Tokens, Usage } from "../../core/vocabulary.ts";
import type { Adapter, OutputReader, ReaderOptions } from "../adapter.ts";
import { diagnoseOutput } from "../diagnose.ts";
import { failureFrom, sentenceIn } from "../failure/failure.ts";
import { Findings, knownCost } from "../reading/findings.ts";
import { textItems, toolResult } from "../reading/items.ts";
import { amount, type Fields, fields, list, parseFields, sum, text } from "../reading/json.ts";
import { type Call, callItem, updatedCall } from "./calls.ts";

export const ACP_FORMAT = "acp";
const VERSION = 1;
const AUTH_REQUIRED = -32000;
const MAX_UNSAID_LENGTH = 64_000;
const MAX_OPEN_CALLS = 64;
const STDERR_TAIL_LENGTH = 8000;

const EARLY_STOPS: Record<string, string> = {
  max_tokens: "The agent stopped, because the model ran out of tokens.",
  max_turn_requests: "The agent stopped, because it had made as many requests as it allows itself in one turn.",
  refusal: "The agent refused to go on.",
  cancelled: "The agent cancelled its own turn.",
};

export interface AcpOptions extends ReaderOptions {
  resumes?: { id: string; totals: Usage | null } | null;
}

/**
 * Reads the agent's half of the exchange. That is all that a session's files hold, so it knows each answer by its place:
 * the first is to `initialize`, the second opens the conversation, and the last ends the turn.
 */
export class AcpReader implements OutputReader {
  /** Null while the turn goes on. */
  ended: "well" | "badly" | null = null;
  /** With no command line it reads a log, perhaps from the middle. */
  stage: "greeting" | "opening" | "turn" = "turn";
  readonly #zone: Zone;
  readonly #resumes: AcpOptions["resumes"];
  readonly #adapter: Adapter | null;
  readonly #findings: Findings;
  readonly #calls = new Map<string, { call: Call; isShown: boolean }>();
  #greeting: Fields = {};
  #unsaid = "";
  #messageId: unknown;
  #stderr = "";
  #calledTools = false;
  #isCancelled = false;

  /** `adapter` is that of a CLI whose stderr cryo can read. */
  constructor(zone: Zone, options: AcpOptions = {}, adapter: Adapter | null = null) {
    this.#zone = zone;
    this.#resumes = options.resumes;
    this.#adapter = adapter;
    this.#findings = new Findings({ ...options, argv: [] });
    if (options.argv) this.stage = "greeting";
  }

  read(stream: "stdout" | "stderr", line: string, now: number): OutputItem[] {
    if (stream === "stderr") return this.#readStderr(line, now);
    const message = parseFields(line);
    return message?.jsonrpc === "2.0" ? this.take(message, now) : this.#show(textItems(line));
  }

  take(message: Fields, now: number): OutputItem[] {
    const params = fields(message.params);
    if (message.method === undefined) return message.id === null ? [] : this.#show(this.#readAnswer(message, now));
    // Loading a conversation plays all of it back.
    if (this.stage !== "turn") return [];
    if (message.method === "session/update") return this.#show(this.#readUpdate(fields(params.update)));
    if (message.method === "session/request_permission")
      return this.#show(this.#readCall({ ...fields(params.toolCall), status: "pending" }, true));
    return [];
  }

  /** What it had begun to say or to do when its output ended. */
  rest(): OutputItem[] {
    const unshown = [...this.#calls.values()].flatMap(({ call, isShown }) => (isShown ? [] : callItem(call)));
    this.#calls.clear();
    return this.#show([...unshown, ...this.#flush()]);
  }

  callOf(id: string): Call | undefined {
    return this.#calls.get(id)?.call;
  }

  deny(denial: Denial): void {
    this.#findings.deny(denial);
  }

  /** From here on, however the turn ends, that is cryo's doing. */
  cancel(): void {
    this.#isCancelled = true;
  }

  /** The first reason stands. */
  fail(failure: Failure): void {
    if (this.ended) return;
    this.ended = "badly";
    const isExplained = failure.cause === "crash" && this.#findings.failure !== null;
    if (!this.#isCancelled && !isExplained) this.#findings.fail(failure);
  }

  goesOn(): boolean {
    return this.ended === null && this.#findings.goesOn;
  }

  isHopeless(): boolean {
    return this.ended === null && this.#findings.isHopeless();
  }

  verdict(exitCode: number | null, now: number): Verdict {
    const verdict = this.#judge(exitCode, now);
    return this.ended === "well" ? verdict : this.#findings.withEstimate(verdict);
  }

  #judge(exitCode: number | null, now: number): Verdict {
    const verdict = this.#findings.verdict(exitCode);
    const usageIsPartial = verdict.usageIsPartial || (this.ended !== "well" && this.#calledTools);
    if (exitCode === null || this.ended || this.#isCancelled || verdict.failure) return { ...verdict, usageIsPartial };
    // Even with exit code 0, it has not done its work.
    const when = this.stage === "turn" ? "in the middle of its turn" : "before it had opened a conversation over ACP";
    const said = this.#findings.mask(this.#stderr).trim();
    const words = said ? ` Its last words: ${clipStart(said, 180)}` : "";
    const died = `The agent exited (code ${exitCode}) ${when}.${words}`;
    this.fail(diagnoseOutput(said, now, this.#zone) ?? crash(died));
    return { ...this.#findings.verdict(exitCode), usageIsPartial };
  }

  #show(items: OutputItem[]): OutputItem[] {
    this.#findings.estimate.add(items);
    return items.flatMap((item) => presentable(item, this.#findings.mask));
  }

  /** A CLI that waits out a provider's error says so only here. */
  #readStderr(line: string, now: number): OutputItem[] {
    const own = this.#adapter?.createReader(this.#zone, { mask: this.#findings.mask });
    const items = own?.read("stderr", line, now) ?? this.#show(textItems(line));
    const failure = own?.verdict(null, now).failure;
    if (failure && !this.ended && !this.#isCancelled) this.#findings.fail(failure);
    for (const item of items) this.#stderr = clipStart(`${this.#stderr}${item.text}\n`, STDERR_TAIL_LENGTH);
    return items;
  }

  #readAnswer(message: Fields, now: number): OutputItem[] {
    const result = fields(message.result);
    if (this.ended) return [];
    if (message.error) {
      const failure = this.#failureIn(fields(message.error), now);
      this.fail(failure);
      return [...this.#flush(), ...textItems(failure.message)];
    }
    if (this.stage === "greeting" || "protocolVersion" in result) this.#readGreeting(result);
    else if (this.stage === "opening") this.#readOpening(result);
    else if ("stopReason" in result) return this.#readEnd(result);
    return [];
  }

  #readGreeting(greeting: Fields): void {
    this.stage = "opening";
    this.#greeting = greeting;
    if (greeting.protocolVersion !== VERSION) {
      const theirs = amount(greeting.protocolVersion) ?? "unknown";
      this.fail(crash(`The agent speaks ACP version ${theirs}, and cryo version ${VERSION}. Update the older one.`));
    } else if (this.#resumes && !waysBack(greeting).any) {
      this.fail(crash("The agent no longer resumes conversations."));
    }
  }

  #readOpening({ sessionId }: Fields): void {
    this.stage = "turn";
    if (waysBack(this.#greeting).any) this.#findings.nameConversation(this.#resumes?.id ?? sessionId);
  }

  #readEnd({ stopReason, usage }: Fields): OutputItem[] {
    const findings = this.#findings;
    if (usage) {
      const tokens = tokensOf(fields(usage));
      findings.usage = { ...findings.usage, tokens };
      // OpenCode counts only the turn's last request.
      const input = sum(tokens.input, tokens.cached) ?? 0;
      findings.usageIsPartial = this.#calledTools && input <= (findings.contextTokens ?? 0);
    }
    if (stopReason === "end_turn" && !this.#isCancelled) this.ended = "well";
    else this.fail(crash(EARLY_STOPS[text(stopReason)] ?? `The agent ended its turn with "${text(stopReason)}".`));
    return this.#flush();
  }

  #failureIn({ code, message, data }: Fields, now: number): Failure {
    const detail = text(data) || text(fields(data).details) || text(fields(data).message);
    const said = text(message).includes(detail) ? text(message) : `${text(message)}: ${detail}`;
    // Gemini gives the provider's HTTP status as the code.
    const status = /^[45]\d\d$/.test(String(code)) ? Number(code) : null;
    const failure = failureFrom(said || "The agent failed.", now, this.#zone, { status });
    if (code !== AUTH_REQUIRED || (failure.cause !== "crash" && failure.cause !== "auth")) return failure;
    const ways = list(this.#greeting.authMethods).map(({ name, description }) => text(description) || text(name));
    const offer = ways.length > 0 ? ` It offers: ${ways.join("; ")}` : "";
    return { cause: "auth", message: `The agent needs a login or a key (${sentenceIn(said)}).${offer}`, resetAt: null };
  }

  #readUpdate(update: Fields): OutputItem[] {
    const findings = this.#findings;
    // Qwen Code reports each request here, and nothing at the end.
    const { usage } = fields(update._meta);
    if (usage)
      findings.usage = { ...findings.usage, tokens: addTokens(findings.usage.tokens, tokensOf(fields(usage))) };
    switch (update.sessionUpdate) {
      case "agent_message_chunk":
        return this.#readChunk(update);
      case "agent_thought_chunk":
        if (!this.ended) findings.recover();
        return [];
      case "tool_call":
        if (!this.ended) findings.recover();
        return this.#readCall(update, false);
      case "tool_call_update":
        return this.#readCall(update, false);
      case "usage_update":
        findings.contextTokens = amount(update.used) ?? findings.contextTokens;
        this.#readCost(fields(update.cost));
        return [];
      default:
        return [];
    }
  }

  /** The model's text comes in pieces, which are shown as one. */
  #readChunk({ content, messageId }: Fields): OutputItem[] {
    const piece = text(fields(content).text);
    if (piece === "" || this.ended) return [];
    const earlier = messageId && messageId !== this.#messageId ? this.#flush() : [];
    this.#findings.recover();
    this.#findings.goesOn = false;
    this.#messageId = messageId;
    this.#unsaid += piece;
    return this.#unsaid.length > MAX_UNSAID_LENGTH ? [...earlier, ...this.#flush()] : earlier;
  }

  #flush(): OutputItem[] {
    const items = this.#findings.say(this.#unsaid);
    this.#unsaid = "";
    return items;
  }

  /** A pending call may have no arguments yet, so it is shown once it runs or is asked about. */
  #readCall(update: Fields, isAsked: boolean): OutputItem[] {
    const [id, { status }] = [text(update.toolCallId), update];
    const known = this.#calls.get(id);
    const call = updatedCall(update, known?.call);
    const isDue = isAsked || status !== "pending";
    const items = [...this.#flush(), ...(isDue && !known?.isShown ? [callItem(call)] : [])];
    this.#calledTools = true;
    this.#findings.goesOn = true;
    if (status === "completed" || status === "failed") {
      this.#calls.delete(id);
      return [...items, toolResult(call.output, status === "failed")];
    }
    this.#calls.set(id, { call, isShown: isDue || Boolean(known?.isShown) });
    const [oldest = id] = this.#calls.keys();
    if (this.#calls.size > MAX_OPEN_CALLS) this.#calls.delete(oldest);
    return items;
  }

  /** The cost is that of the whole conversation. Only a call costs anything, so 0 means that it knows no price. */
  #readCost(cost: Fields): void {
    const total = cost.currency === "USD" ? knownCost(amount(cost.amount), 1) : null;
    if (total === null) return;
    const before = this.#resumes?.totals?.costUsd ?? 0;
    this.#findings.totals = { ...noUsage(), costUsd: total };
    this.#findings.usage = { ...this.#findings.usage, costUsd: total < before ? total : addKnown(total, -before) };
  }
}

export function crash(message: string): Failure {
  return { cause: "crash", message, resetAt: null };
}

/** How an agent can take up a conversation. With `resume` it plays nothing back. */
export function waysBack(greeting: Fields): { resume: boolean; any: boolean } {
  const { loadSession, sessionCapabilities } = fields(greeting.agentCapabilities);
  const resume = Boolean(fields(sessionCapabilities).resume);
  return { resume, any: resume || loadSession === true };
}

/** Agents disagree on whether the input includes what was cached, and their total tells which. */
function tokensOf(usage: Fields): Tokens {
  const [cached, total] = [amount(usage.cachedReadTokens), amount(usage.totalTokens)];
  const input = sum(usage.inputTokens, usage.cachedWriteTokens);
  const hasCached = total !== null && total < (sum(input, cached, usage.outputTokens) ?? 0);
  return {
    input: input !== null && hasCached ? Math.max(0, input - (cached ?? 0)) : input,
    output: sum(usage.outputTokens, usage.thoughtTokens),
    cached,
  };
}
