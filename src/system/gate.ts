import { existsSync } from "node:fs";
import type { Writable } from "node:stream";
import { execa } from "execa";
import { identify, type ProcessId } from "./processes.ts";

/** Waits for a line from us, then becomes the program. If we die first the pipe closes, and it exits. */
const GATE =
  'read -r cryo_go || exit 125; cryo_input=$1; shift; [ -z "$cryo_input" ] || exec <"$cryo_input"; exec "$@"';

export interface GatedCommand {
  argv: string[];
  cwd: string;
  env: Record<string, string | undefined>;
  /** A file to read as stdin. With null, stdin stays open as `input`. */
  inputPath?: string | null;
  /** Files, never pipes, which a leftover child could hold open. */
  stdoutFd: number;
  stderrFd: number;
}

export interface Exit {
  exitCode: number | null;
  signal: string | null;
}

export interface GatedChild {
  process: ProcessId;
  exited: Promise<Exit>;
  release(): void;
  /** For use after `release`. A shell's `read` takes nothing past its line. */
  input: Writable;
  /** Lets this process exit while the child lives on. */
  unref(): void;
}

/** Spawns a child in a session of its own that does nothing until `release`, so that its pid can be saved first. */
export async function spawnGated({
  argv,
  cwd,
  env,
  inputPath = "/dev/null",
  stdoutFd,
  stderrFd,
}: GatedCommand): Promise<GatedChild> {
  // The system's own error would blame the shell.
  if (!existsSync(cwd)) throw new Error(`Its working folder, ${cwd}, is gone.`);
  const child = execa("/bin/sh", ["-c", GATE, "cryo", inputPath ?? "", ...argv], {
    cwd,
    env,
    extendEnv: false,
    detached: true,
    cleanup: false,
    reject: false,
    buffer: false,
    // Execa's types know only the standard descriptors, but it passes on any.
    stdio: ["pipe", stdoutFd as 1, stderrFd as 2],
  });
  const id = child.pid === undefined ? null : await identify(child.pid);
  if (!id) throw new Error((await child).shortMessage?.split("\n").at(-1) ?? "The process could not be started.");
  return {
    process: id,
    exited: child.then(({ exitCode, signal }) => ({ exitCode: exitCode ?? null, signal: signal ?? null })),
    release: () => void (inputPath === null ? child.stdin.write("\n") : child.stdin.end("\n")),
    // A child that has stopped reading is judged by its exit.
    input: child.stdin.on("error", () => undefined),
    unref: () => child.unref(),
  };
}
