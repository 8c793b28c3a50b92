import { closeSync, fchmodSync } from "node:fs";
import { setImmediate as yieldTurn } from "node:timers/promises";
import type { Driver, DriverEvent, Stream } from "../../agents/driver.ts";
import { maskRecord } from "../../agents/reading/mask-record.ts";
import { agentLogHeader } from "../../chamber/logs.ts";
import { loopChecks, sessionFolder, writeCheck } from "../../chamber/sessions/folder.ts";
import { TranscriptWriter } from "../../chamber/sessions/transcript.ts";
import { cleanAndMask } from "../../core/clean-text.ts";
import { ErrorFinder } from "../../core/error-line.ts";
import { messageOf } from "../../core/errors.ts";
import type { SessionEnd } from "../../core/events.ts";
import { findSpec } from "../../core/loops/specs.ts";
import type { Session } from "../../core/state/run.ts";
import { clipStart } from "../../core/text.ts";
import type { OutputItem } from "../../core/vocabulary.ts";
import { openForAppend, readOwnFile, statOf, writeAll } from "../../system/files.ts";
import { FileFollower } from "../../system/lines.ts";
import type { Context } from "../context.ts";
import type { SessionFiles } from "./files.ts";
import { sessionFiles, writeFresh } from "./files.ts";

const TAIL_LENGTH = 8000;
const BEGUN_LENGTH = 2000;
/** Far more is masked than is shown, so that the cut leaves no half of a secret in sight. */
const BEGUN_MASKED_LENGTH = 64_000;
const STREAMS = ["stdout", "stderr"] as const;

type Findings = Omit<SessionEnd, "exitCode" | "signal" | "ending">;

/** Follows one session's output files, has its driver read them, and copies them, masked, to its transcript and `cryo-agent.log`. */
export class SessionOutput {
  readonly #context: Context;
  readonly #session: Session;
  readonly #driver: Driver;
  readonly #followers: Record<Stream, FileFollower>;
  /** What an earlier daemon had copied. It is read again, but not logged again. */
  readonly #copied: Record<Stream, number>;
  readonly #transcript: TranscriptWriter;
  readonly #errors = new ErrorFinder();
  #logFd: number | undefined;
  #tail = "";
  #begun = "";
  #calledTools = false;
  #hasFailedToRecord = false;

  constructor(context: Context, session: Session, driver: Driver, isTakenOver: boolean) {
    const { chamber } = context;
    const folder = (): string => sessionFolder(chamber.paths, session.number);
    this.#context = context;
    this.#session = session;
    this.#driver = driver;
    this.#transcript = new TranscriptWriter(folder);
    this.#followers = { stdout: new FileFollower(this.#files.stdout), stderr: new FileFollower(this.#files.stderr) };
    const [stdout = 0, stderr = 0] = isTakenOver ? (readOwnFile(this.#files.copied) ?? "").split(" ").map(Number) : [];
    this.#copied = { stdout, stderr };
    this.#record(() => {
      for (const check of loopChecks(chamber.paths, findSpec(chamber.view(), session.loop)))
        writeCheck(folder(), check);
    });
  }

  /** Asked each time, since the chamber may be moved. */
  get #files(): SessionFiles {
    return sessionFiles(this.#context.chamber.paths, this.#session.number);
  }

  get hasRecords(): boolean {
    return this.#followers.stdout.position > 0;
  }

  /** Reads what has been written so far, and no more, however fast the agent prints. Returns whether there was any. */
  async pump(heard: (event: DriverEvent) => void = () => undefined): Promise<boolean> {
    let wasHeard = false;
    for (const stream of STREAMS) {
      const follower = this.#followers[stream];
      for (const size = statOf(this.#files[stream])?.size ?? 0; follower.position < size; ) {
        const text = follower.read();
        if (text === null) break;
        wasHeard = true;
        for (const event of this.#take(stream, text)) heard(event);
        if (follower.position < size) await yieldTurn();
      }
    }
    if (wasHeard && this.#driver.format === "text") this.#showBegun(this.#followers.stdout.begun);
    return wasHeard;
  }

  /** Dots and progress bars may go for an hour without a newline. */
  #showBegun(line: string): void {
    if (!line && !this.#begun) return;
    const { mask, chamber, emit } = this.#context;
    const clean = cleanAndMask(line.slice(-BEGUN_MASKED_LENGTH), mask);
    const text = clipStart(chamber.secrets.withoutStart(clean), BEGUN_LENGTH).trimEnd();
    if (text === this.#begun) return;
    this.#begun = text;
    this.#record(() => this.#transcript.setBegun(text));
    emit({ event: "session.progress", session: this.#session.number, loop: this.#session.loop, text });
  }

  markCopied(): void {
    writeFresh(this.#files.copied, STREAMS.map((stream) => this.#followers[stream].position).join(" "));
  }

  /** `failed` says whether its last lines may be read for a cause. */
  finish(exitCode: number | null, failed: boolean): Findings {
    for (const stream of STREAMS) {
      const rest = this.#followers[stream].close();
      if (rest) this.#take(stream, `${rest}\n`);
    }
    this.#log(this.#driver.forLog?.flush() ?? "");
    this.#keep("stdout", this.#driver.rest?.() ?? []);
    if (this.#logFd !== undefined) closeSync(this.#logFd);
    this.#record(() => this.#transcript.finish());
    // The last lines explain nothing after a clean exit, nor when a known agent was ended from outside.
    const error = this.#errors.finish({ orLastLines: exitCode !== 0 && (exitCode !== null || !this.#session.isKnown) });
    const verdict = this.#driver.verdict(exitCode, Date.now(), failed ? this.#tail : null);
    return { ...verdict, calledTools: this.#calledTools, outputTail: this.#tail, error };
  }

  #take(stream: Stream, raw: string): DriverEvent[] {
    if (!raw) return [];
    if (this.#followers[stream].position > this.#copied[stream])
      this.#log(stream === "stdout" ? (this.#driver.forLog?.add(raw) ?? raw) : raw);
    const events = this.#driver.read(stream, raw, Date.now());
    const items = events.flatMap((event) => (event.type === "item" ? event.item : []));
    this.#keep(stream, items);
    return events;
  }

  #keep(stream: Stream, items: OutputItem[]): void {
    const { hasSubscribers, emit } = this.#context;
    const { number, loop, isKnown } = this.#session;
    if (items.length > 0) this.#showBegun("");
    this.#record(() => this.#transcript.add(items));
    this.#calledTools ||= items.some(({ kind }) => kind === "tool_call");
    const readable = items.map((item) => `${item.text}\n`).join("");
    // What a known agent's tools print is its work, and not why it failed.
    if (!isKnown || stream === "stderr") this.#errors.add(readable);
    this.#tail = clipStart(this.#tail + readable.slice(-TAIL_LENGTH), TAIL_LENGTH);
    for (const item of hasSubscribers() ? items : [])
      emit({ event: "session.output", session: number, loop, ...item, text: item.text.trimEnd() });
  }

  /** A write that fails is logged once, and never costs the session its verdict. */
  #record(write: () => void): void {
    try {
      write();
    } catch (error) {
      if (!this.#hasFailedToRecord) this.#context.log(`the session's record is incomplete: ${messageOf(error)}`);
      this.#hasFailedToRecord = true;
    }
  }

  #log(raw: string): void {
    if (!raw) return;
    const { mask } = this.#context;
    const text = this.#session.isKnown
      ? raw
          .split("\n")
          .map((line) => maskRecord(line, mask))
          .join("\n")
      : mask(raw);
    try {
      if (this.#logFd === undefined) {
        this.#logFd = openForAppend(this.#context.chamber.paths.agentLog, 0o600);
        fchmodSync(this.#logFd, 0o600);
      }
      // Sessions that run at once take turns in the one file, so each turn says whose it is.
      if (lastLogged !== this) writeAll(this.#logFd, `${agentLogHeader(this.#session.number, this.#driver.format)}\n`);
      lastLogged = this;
      writeAll(this.#logFd, text);
    } catch {
      // A log that can't be written must not cost the session its verdict.
    }
  }
}

let lastLogged: SessionOutput | null = null;
