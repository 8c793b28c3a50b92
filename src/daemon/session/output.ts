import { closeSync, fchmodSync } from "node:fs";
import { setImmediate as yieldTurn } from "node:timers/promises";
import { split } from "shlex";
import type { OutputReader, Turns } from "../../agents/adapter.ts";
import { diagnoseOutput } from "../../agents/diagnose.ts";
import { maskRecord } from "../../agents/reading/mask-record.ts";
import { agentLogHeader } from "../../chamber/logs.ts";
import { ErrorFinder } from "../../core/error-line.ts";
import type { SessionEnd } from "../../core/events.ts";
import { cleanAndMask, scriptItems } from "../../core/output-items.ts";
import type { Session } from "../../core/state/session.ts";
import { clipStart } from "../../core/text.ts";
import { noUsage } from "../../core/usage.ts";
import type { OutputItem, Usage } from "../../core/vocabulary.ts";
import { openForAppend, readOwnFile, statOf, writeAll } from "../../system/files.ts";
import { FileFollower } from "../../system/follow.ts";
import type { Context } from "../context.ts";
import { type SessionFiles, sessionFiles, writeFresh } from "./files.ts";
import { adapterOf } from "./launch.ts";
import { Recorder } from "./recorder.ts";

const TAIL_LENGTH = 8000;
/** An agent prints times by the machine's clock, whatever the chamber's `timezone`. */
const AGENT_ZONE = null;
const NO_CONVERSATION = { conversation: null, totals: null, usageIsPartial: false };
const STREAMS = ["stdout", "stderr"] as const;

type Stream = (typeof STREAMS)[number];
type Findings = Omit<SessionEnd, "exitCode" | "signal" | "ending">;

/** Follows one session's output files: reads them for the verdict, and copies them, masked, to its transcript and `cryo-agent.log`. */
export class SessionOutput {
  readonly #context: Context;
  readonly #session: Session;
  readonly #reader: OutputReader | null;
  readonly #followers: Record<Stream, FileFollower>;
  /** What an earlier daemon had copied. It is read again, but not logged again. */
  readonly #copied: Record<Stream, number> = { stdout: 0, stderr: 0 };
  readonly #recorder: Recorder;
  readonly #errors = new ErrorFinder();
  #logFd: number | undefined;
  #tail = "";
  #calledTools = false;
  readonly #mask = (text: string): string => this.#context.environment().mask(text);

  constructor(context: Context, session: Session, isTakenOver: boolean) {
    this.#context = context;
    this.#session = session;
    this.#recorder = new Recorder(context, session);
    const charged = context.chamber.state.charged.find(({ conversation }) => conversation === session.resumes?.id);
    const resumes = session.resumes && { totals: charged?.totals ?? null };
    this.#reader =
      adapterOf(session)?.createReader(AGENT_ZONE, { mask: this.#mask, argv: split(session.agent ?? ""), resumes }) ??
      null;
    this.#followers = { stdout: new FileFollower(this.#files.stdout), stderr: new FileFollower(this.#files.stderr) };
    const [stdout = 0, stderr = 0] = isTakenOver ? (readOwnFile(this.#files.copied) ?? "").split(" ").map(Number) : [];
    this.#copied = { stdout, stderr };
  }

  /** Asked each time, since the chamber may be moved. */
  get #files(): SessionFiles {
    return sessionFiles(this.#context.chamber.paths, this.#session.number);
  }

  /** Null once the model has had its last word: to end the session then would save nothing, and lose its work. */
  get usageSoFar(): Usage | null {
    return this.#reader?.goesOn() ? this.#reader.verdict(null, Date.now()).usage : null;
  }

  get isHopeless(): boolean {
    return this.#reader?.isHopeless() ?? false;
  }

  get turns(): Turns | undefined {
    return this.#reader?.turns;
  }

  get hasRecords(): boolean {
    return this.#followers.stdout.position > 0;
  }

  /** Reads what has been written so far, and no more, however fast the agent prints. Returns whether there was any. */
  async pump(): Promise<boolean> {
    let wasHeard = false;
    for (const stream of STREAMS) {
      const follower = this.#followers[stream];
      for (const size = statOf(this.#files[stream])?.size ?? 0; follower.position < size; ) {
        const text = follower.read();
        if (text === null) break;
        wasHeard = true;
        this.#take(stream, text);
        if (follower.position < size) await yieldTurn();
      }
    }
    return wasHeard;
  }

  markCopied(): void {
    writeFresh(this.#files.copied, STREAMS.map((stream) => this.#followers[stream].position).join(" "));
  }

  /** `failed` says whether a custom agent's last lines may be read for a cause. */
  finish(exitCode: number | null, failed: boolean): Findings {
    for (const stream of STREAMS) {
      const rest = this.#followers[stream].close();
      if (rest) this.#take(stream, `${rest}\n`);
    }
    if (this.#logFd !== undefined) closeSync(this.#logFd);
    this.#recorder.finish();
    const outputTail = this.#tail;
    // The last lines explain nothing after a clean exit, nor when a known CLI was ended from outside.
    const error = this.#errors.finish({ orLastLines: exitCode !== 0 && (exitCode !== null || !this.#reader) });
    if (this.#reader)
      return { ...this.#reader.verdict(exitCode, Date.now()), calledTools: this.#calledTools, outputTail, error };
    const failure = failed && this.#session.agent !== null ? diagnoseOutput(outputTail, Date.now(), AGENT_ZONE) : null;
    return { ...NO_CONVERSATION, failure, usage: noUsage(), denials: [], finalText: null, outputTail, error };
  }

  #take(stream: Stream, raw: string): void {
    if (!raw) return;
    const reader = this.#reader;
    const lines = reader ? raw.split("\n") : [];
    const text = reader ? lines.map((line) => maskRecord(line, this.#mask)).join("\n") : this.#mask(raw);
    if (this.#followers[stream].position > this.#copied[stream]) this.#log(text);
    const items: OutputItem[] = reader
      ? lines.flatMap((line) => (line ? reader.read(stream, line, Date.now()) : []))
      : scriptItems(cleanAndMask(raw, this.#mask));
    this.#recorder.add(items);
    this.#calledTools ||= items.some(({ kind }) => kind === "tool_call");
    const readable = items.map((item) => `${item.text}\n`).join("");
    // What a known agent's tools print is its work, and not why it failed.
    if (!reader || stream === "stderr") this.#errors.add(readable);
    this.#tail = clipStart(this.#tail + readable.slice(-TAIL_LENGTH), TAIL_LENGTH);
    if (!this.#context.hasSubscribers()) return;
    const { number, loop } = this.#session;
    for (const item of items)
      this.#context.emit({
        event: "session.output",
        session: number,
        loop,
        ...item,
        text: item.text.trimEnd(),
      });
  }

  #log(text: string): void {
    try {
      if (this.#logFd === undefined) {
        this.#logFd = openForAppend(this.#context.chamber.paths.agentLog, 0o600);
        fchmodSync(this.#logFd, 0o600);
        writeAll(this.#logFd, `${agentLogHeader(this.#session.number, adapterOf(this.#session)?.name ?? "text")}\n`);
      }
      writeAll(this.#logFd, text);
    } catch {
      // A log that can't be written must not cost the session its verdict.
    }
  }
}
