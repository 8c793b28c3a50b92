import { presentable } from "../../core/clean-text.ts";
import type { Verdict } from "../../core/events.ts";
import { clip, oneLine } from "../../core/text.ts";
import { noUsage, totalTokens } from "../../core/usage.ts";
import type { Denial, Failure, OutputItem, QuotaWindow, Usage } from "../../core/vocabulary.ts";
import type { Mask, OutputReader, ReaderOptions } from "../adapter.ts";
import { isConversationId } from "../conversation-id.ts";
import { briefFailure } from "../failure/failure.ts";
import { hasFlag } from "../flags.ts";
import { ContextEstimate } from "./context-estimate.ts";
import { MAX_TEXT_LENGTH, textItems } from "./items.ts";
import { type Fields, parseFields } from "./json.ts";

const READS_KEYS = /^(?!\S+ cryo-agent ).*\.cryo\/[./]*env\b/;
const KEYS_ARE_KEPT = {
  fix: "nothing should, since that file holds your keys. The variables that are meant for the agent are in its environment.",
  request: undefined,
};
const MAX_DENIALS = 20;
const MAX_OPEN_CALLS = 64;

/** What a reader has learnt so far. It stays small however long the session runs. */
export class Findings {
  usage: Usage = noUsage();
  goesOn = false;
  totals: Usage | null = null;
  usageIsPartial = false;
  contextTokens: number | null = null;
  readonly estimate: ContextEstimate = new ContextEstimate();
  failure: Failure | null = null;
  readonly mask: Mask;
  private readonly isResumed: boolean;
  private readonly isKept: boolean;
  private hasAnswered = false;
  private conversation: string | null = null;
  private failuresInRow = 0;
  private finalText: string | null = null;
  private windows: QuotaWindow[] = [];
  private readonly denials: Denial[] = [];
  private readonly openCalls = new Map<string, OpenCall>();

  /** With one of `unkeptFlags` the CLI saves no conversation, so there is none to resume. */
  constructor({ mask = (text) => text, argv = [], resumes }: ReaderOptions, ...unkeptFlags: string[]) {
    this.mask = mask;
    this.isResumed = Boolean(resumes);
    this.isKept = !hasFlag(argv, ...unkeptFlags);
  }

  /** The first id stands: a later one may be a subagent's. */
  nameConversation(id: unknown): void {
    if (this.isKept && isConversationId(id)) this.conversation ??= id;
  }

  fail(failure: Failure): void {
    this.failuresInRow = failure.cause === this.failure?.cause ? this.failuresInRow + 1 : 1;
    this.failure = failure;
  }

  /** The model answered, so whatever failed before has passed. */
  recover(): void {
    this.hasAnswered = true;
    this.failure = null;
    this.failuresInRow = 0;
  }

  /** An event that names none leaves the last ones standing. */
  noteWindows(windows: QuotaWindow[]): void {
    if (windows.length > 0) this.windows = windows;
  }

  /** One refusal of a key proves little: a CLI may answer it by refreshing its login. */
  isHopeless(): boolean {
    const cause = this.failure?.cause;
    return cause === "quota" || cause === "credit" || (cause === "auth" && this.failuresInRow >= 3);
  }

  say(said: string): OutputItem[] {
    if (said.trim() !== "") this.finalText = clip(this.mask(said).trim(), MAX_TEXT_LENGTH);
    return textItems(said);
  }

  /** Hands over the closing words so far, as a new turn begins. */
  takeFinalText(): string | null {
    const { finalText } = this;
    this.finalText = null;
    return finalText;
  }

  deny(denied: Denial): void {
    const { call, fix, request } = READS_KEYS.test(denied.call) ? { ...denied, ...KEYS_ARE_KEPT } : denied;
    const denial: Denial = { call: clip(oneLine(this.mask(call)), 200), fix: this.mask(fix) };
    // A request is stored and sent as it is, and a rule with its secret hidden would allow nothing.
    if (request && this.mask(call) === call) denial.request = { ...request, command: clip(request.command, 1000) };
    const isNew = !this.denials.some(
      (known) => known.call === denial.call && (!denial.request || known.request?.rule === denial.request.rule),
    );
    if (isNew && this.denials.length < MAX_DENIALS) this.denials.push(denial);
  }

  /** Remembers a call for a CLI whose refusals name it by id alone. */
  openCall(id: string, call: OpenCall): void {
    this.openCalls.set(id, { ...call, detail: clip(this.mask(call.detail), MAX_TEXT_LENGTH) });
    const [oldest = id] = this.openCalls.keys();
    if (this.openCalls.size > MAX_OPEN_CALLS) this.openCalls.delete(oldest);
  }

  closeCall(id: string): OpenCall | undefined {
    const call = this.openCalls.get(id);
    this.openCalls.delete(id);
    return call;
  }

  /** For a session that has been at work and was cut short, or still runs. With no figures it would escape every limit. */
  withEstimate(verdict: Verdict): Verdict {
    const { tokens, costUsd } = verdict.usage;
    if (!this.estimate.hasCalledTools || costUsd !== null || totalTokens(tokens)) return verdict;
    return { ...verdict, usage: { tokens: this.estimate.tokens, costUsd }, usageIsPartial: true, totalsMayLag: true };
  }

  verdict(exitCode: number | null): Verdict {
    const { usage, totals, usageIsPartial, conversation, contextTokens, finalText } = this;
    const failure = this.failure && briefFailure(this.failure, this.mask);
    // Each CLI words a missing or damaged conversation in its own way, and a fresh start is the cure for them all.
    const isUnexplained = failure ? failure.cause === "crash" : exitCode !== 0 || conversation === null;
    const lostConversation = this.isResumed && !this.hasAnswered && isUnexplained;
    return {
      usage,
      totals,
      usageIsPartial,
      conversation,
      contextTokens,
      lostConversation,
      failure,
      denials: [...this.denials],
      finalText,
      ...(this.windows.length > 0 && { windows: this.windows }),
    };
  }
}

export interface OpenCall {
  name: string;
  detail: string;
}

/** A CLI that doesn't know a model's price reports 0, which would hide the spend from a cost limit. */
export function knownCost(costUsd: number | null, outputTokens: number | null): number | null {
  return costUsd === 0 && (outputTokens ?? 0) > 0 ? null : costUsd;
}

export interface Dialect {
  record(record: Fields, now: number): OutputItem[];
  /** By default a line of stderr is shown and means nothing. */
  stderr?(line: string, now: number): OutputItem[];
}

/** Reads a CLI that prints one JSON record a line. Plain text, which a user's own format flag brings, is shown as it is. */
export function jsonLinesReader(findings: Findings, dialect: Dialect): OutputReader {
  const read: OutputReader["read"] = (stream, line, now) => {
    if (stream === "stderr") return dialect.stderr?.(line, now) ?? textItems(line);
    const record = parseFields(line);
    if (record === null) return line.trimStart().startsWith("{") ? [] : textItems(line);
    const items = dialect.record(record, now);
    findings.estimate.add(items);
    return items;
  };
  return {
    goesOn: () => findings.goesOn,
    read: (stream, line, now) => read(stream, line, now).flatMap((item) => presentable(item, findings.mask)),
    isHopeless: () => findings.isHopeless(),
    verdict: (exitCode) => findings.verdict(exitCode),
  };
}
