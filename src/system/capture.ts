import { sendSignal } from "./processes.ts";

const DEFAULT_TIMEOUT_MS = 30_000;

export interface CaptureOptions {
  cwd: string;
  /** The whole environment. By default, this process's. */
  env?: Record<string, string | undefined>;
  timeoutMs?: number;
  /** Takes the place of the timeout, for a caller that keeps time itself. */
  signal?: AbortSignal;
}

export interface Captured {
  /** Null when it could not be started, or was ended. */
  exitCode: number | null;
  stdout: string;
  /** What it printed there, or else why it failed. */
  stderr: string;
}

/** Runs a program for its answer, with no terminal to prompt on. A timeout ends its helpers too, which would hold the pipes open. */
export async function capture(program: string, args: string[], options: CaptureOptions): Promise<Captured> {
  const { cwd, env = process.env, timeoutMs = DEFAULT_TIMEOUT_MS, signal = AbortSignal.timeout(timeoutMs) } = options;
  const { execa } = await import("execa");
  signal.throwIfAborted();
  const child = execa(program, args, { cwd, env, extendEnv: false, detached: true, stdin: "ignore", reject: false });
  const end = (): void => {
    // SIGTERM, so that git removes its lock files.
    if (child.pid !== undefined) sendSignal(-child.pid, "SIGTERM");
    child.kill();
    child.stdout.destroy();
    child.stderr.destroy();
  };
  signal.addEventListener("abort", end);
  const { exitCode, stdout = "", stderr, code, shortMessage = "" } = await child;
  signal.removeEventListener("abort", end);
  if (signal.aborted) return { exitCode: null, stdout, stderr: `${program} did not finish in time.` };
  const failure = code === "ENOENT" ? `${program} was not found on PATH, or the folder ${cwd} is gone.` : shortMessage;
  return { exitCode: exitCode ?? null, stdout, stderr: stderr || failure };
}
