import { closeSync, fstatSync, ftruncateSync, openSync, readSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as yieldTurn } from "node:timers/promises";
import { type Worktree, worktreeIn } from "../../chamber/git/worktrees.ts";
import { ensureChecksFolder, ensureSessionFolder, sessionFolder, writeCheck } from "../../chamber/sessions/folder.ts";
import { gitFolderFor } from "../../chamber/tasks/places.ts";
import { cleanAndMask, gapNote } from "../../core/clean-text.ts";
import { ErrorFinder } from "../../core/error-line.ts";
import { messageOf } from "../../core/errors.ts";
import type { CheckResult } from "../../core/events.ts";
import { loopOrTask } from "../../core/record-text.ts";
import type { Loop } from "../../core/state/loop.ts";
import type { Check } from "../../core/state/run.ts";
import { runOf } from "../../core/state/state.ts";
import { formatDuration } from "../../core/time/duration.ts";
import type { CheckName } from "../../core/vocabulary.ts";
import { closeSandbox } from "../../sandbox/folder.ts";
import type { CaptureOptions } from "../../system/capture.ts";
import type { GatedChild } from "../../system/gate.ts";
import { endTree, runTree } from "../../system/process-tree.ts";
import { randomId } from "../../system/random-id.ts";
import { removeFile } from "../../system/safe-write.ts";
import { readClock } from "../clock.ts";
import type { Context } from "../context.ts";
import { environmentFor, launchProcess, sandboxForCommand } from "../launcher.ts";
import { setAsideNow } from "../session/cli-files.ts";

const TICK_MS = 100;
const SLICE_LENGTH = 64 * 1024;
/** What a shell exits with for a program that can't be executed, or isn't there. */
const CANNOT_RUN = [126, 127];

export interface ShellCommand {
  command: string;
  cwd: string;
  timeoutMs: number;
  env?: Record<string, string | undefined>;
  /** What becomes of the processes that it leaves in the background. */
  leftovers: "end" | "spare";
  /** It runs what the agent wrote, and so goes in the agent's sandbox, if there is one. */
  isAgents: boolean;
  resets?: boolean;
}

/** The means of one check. All that it starts carries the check's mark, and ends when the check is doomed or out of time. */
export class CheckRunner {
  readonly context: Context;
  readonly check: Check;
  readonly #doomed: AbortSignal;

  constructor(context: Context, check: Check, doomed: AbortSignal) {
    this.context = context;
    this.check = check;
    this.#doomed = doomed;
  }

  get loop(): Loop | undefined {
    return this.context.chamber.state.loops.find(({ name }) => name === this.check.loop);
  }

  get worktree(): Worktree | null {
    return worktreeIn(this.context.chamber.paths, this.check.folder);
  }

  /** Gives `work` so much awake time, and the folder for its git. Throws if it was cut short. */
  async within<Value>(timeoutMs: number, work: (options: Required<Timed>) => Promise<Value>): Promise<Value> {
    this.#doomed.throwIfAborted();
    const { mark } = this.check;
    const env = environmentFor(this.context, { ...this.check, isOwn: true });
    const stop = new AbortController();
    const { signal } = stop;
    const doom = (): void => stop.abort(new Error("It was stopped."));
    const deadlineMs = readClock().awakeMs + timeoutMs;
    const timer = setInterval(() => {
      if (readClock().awakeMs >= deadlineMs) stop.abort(new Error(`It timed out after ${formatDuration(timeoutMs)}.`));
    }, TICK_MS);
    this.#doomed.addEventListener("abort", doom);
    try {
      // cryo's own git reads the repository's config too.
      void setAsideNow(this.context);
      const { paths, config } = this.context.chamber;
      const value = await work({ cwd: gitFolderFor(paths, config), env, signal });
      signal.throwIfAborted();
      return value;
    } catch (error) {
      if (!signal.aborted) throw error;
      await endTree(runTree(mark));
      throw signal.reason;
    } finally {
      clearInterval(timer);
      this.#doomed.removeEventListener("abort", doom);
    }
  }

  async shell({ command, cwd, timeoutMs, env, leftovers, isAgents, resets }: ShellCommand): Promise<CheckResult> {
    const ends = new OutputEnds(this.context.chamber.paths.hidden);
    const read = (): string => ends.read((text) => cleanAndMask(text, this.context.environment().mask));
    let hasStarted = false;
    try {
      const exitCode = await this.within(timeoutMs, async ({ signal }) => {
        const lineage = { ...this.check, resets, isOwn: !isAgents };
        const child = await launchProcess(this.context, lineage, {
          argv: ["/bin/sh", "-c", command],
          cwd,
          env: env ?? {},
          stdoutFd: ends.fd,
          stderrFd: ends.fd,
          sandbox: isAgents ? await sandboxForCommand(this.context, this.check.loop, cwd) : null,
        });
        hasStarted = true;
        await this.context.engine.report({ type: "check.spawned", mark: this.check.mark, process: child.process });
        const code = await exitOf(child, signal);
        if (signal.aborted || leftovers === "end")
          await endTree({ ...runTree(this.check.mark, child.process), ownsGroup: true });
        return code;
      });
      const fault = await closeSandbox(this.check.mark);
      if (fault) return { ok: false, exitCode: null, output: fault.message, broken: true, ownFault: true };
      const output = read();
      const error = exitCode === 0 ? null : await errorIn(output);
      return { ok: exitCode === 0, exitCode, output, error, broken: CANNOT_RUN.includes(exitCode ?? 0) };
    } catch (problem) {
      if (!hasStarted) throw problem;
      const output = `${read().trimEnd()}\n${messageOf(problem)}`;
      return { ok: false, exitCode: null, output, error: await errorIn(output), broken: true };
    } finally {
      ends.close();
      await closeSandbox(this.check.mark);
    }
  }
}

type Timed = Pick<CaptureOptions, "cwd" | "env" | "signal">;

/** In slices, so that megabytes of output don't hold up the daemon. */
async function errorIn(output: string): Promise<string | null> {
  const finder = new ErrorFinder();
  for (let from = 0; from < output.length; from += SLICE_LENGTH) {
    if (from > 0) await yieldTurn();
    finder.add(output.slice(from, from + SLICE_LENGTH));
  }
  return finder.finish();
}

/** Null if it was ended by a signal, or must be now. */
function exitOf(child: GatedChild, signal: AbortSignal): Promise<number | null> {
  return new Promise((resolve) => {
    if (signal.aborted) return resolve(null);
    signal.addEventListener("abort", () => resolve(null));
    void child.exited.then(({ exitCode }) => resolve(exitCode));
    child.release();
  });
}

const END_BYTES = 2 * 1024 * 1024;
/** Dropped on each side of a cut, so that no piece of a secret that the cut split is left. */
const MARGIN_LENGTH = 8192;
const TRIM_MS = 100;
/** Emptying the file loses what the command writes at that instant, so it is done only to stop a flood from filling the disk. */
const FLOOD_BYTES = 128 * 1024 * 1024;

/** The start and end of a command's output. It goes to a file with no name, which a child can't hold up and a crash doesn't leave behind. */
export class OutputEnds {
  readonly fd: number;
  readonly #timer: NodeJS.Timeout;
  #start: Buffer = Buffer.alloc(0);
  #end: Buffer = Buffer.alloc(0);
  #totalBytes = 0;

  constructor(folder: string) {
    const path = join(folder, `check-${randomId()}.out`);
    this.fd = openSync(path, "ax+", 0o600);
    removeFile(path);
    this.#timer = setInterval(() => {
      if (fstatSync(this.fd).size > FLOOD_BYTES) this.#drain();
    }, TRIM_MS);
  }

  read(mask: (text: string) => string): string {
    this.#drain();
    const leftOut = this.#totalBytes - this.#start.length - this.#end.length;
    if (leftOut === 0) return mask(Buffer.concat([this.#start, this.#end]).toString());
    const start = mask(this.#start.toString()).slice(0, -MARGIN_LENGTH);
    return start + gapNote(leftOut) + mask(this.#end.toString()).slice(MARGIN_LENGTH);
  }

  close(): void {
    clearInterval(this.#timer);
    closeSync(this.fd);
  }

  #drain(): void {
    const { size } = fstatSync(this.fd);
    const startBytes = this.#totalBytes === 0 ? Math.min(size, END_BYTES) : 0;
    if (startBytes > 0) this.#start = this.#bytes(0, startBytes);
    const end = this.#bytes(Math.max(startBytes, size - END_BYTES), size);
    ftruncateSync(this.fd);
    this.#end = end.length === END_BYTES ? end : Buffer.concat([this.#end, end]).subarray(-END_BYTES);
    this.#totalBytes += size;
  }

  #bytes(from: number, to: number): Buffer {
    const bytes = Buffer.allocUnsafe(to - from);
    return bytes.subarray(0, readSync(this.fd, bytes, 0, bytes.length, from));
  }
}

/** `when` and `setup` stay with their loop, since there may never be a session. One that starts takes a copy. */
export function keepCheck({ context, check }: CheckRunner, name: CheckName, result: CheckResult): void {
  const { paths, state } = context.chamber;
  const session = name === "validate" || name === "publish" ? (runOf(state, check.loop)?.lastSession ?? null) : null;
  const { ok, exitCode, error = null, output } = result;
  try {
    if (session !== null) ensureSessionFolder(paths, session);
    const folder = session === null ? ensureChecksFolder(paths, check.loop) : sessionFolder(paths, session);
    writeCheck(folder, { name, ok, exit_code: exitCode, error, output });
  } catch (problem) {
    context.log(`${loopOrTask(check.loop)}: the output of ${name} could not be kept: ${messageOf(problem)}`);
  }
}
