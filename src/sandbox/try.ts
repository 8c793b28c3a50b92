// Runs a person's own command in an agent's sandbox, with no daemon.

import { randomBytes } from "node:crypto";
import { constants } from "node:os";
import { execa } from "execa";
import { CryoError, messageOf } from "../core/errors.ts";
import { explainFault } from "./faults.ts";
import { closeSandbox } from "./folder.ts";
import type { Sandbox } from "./sandbox.ts";
import { wrap } from "./wrap.ts";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
const PATIENCE_MS = 60_000;

/** Returns the command's exit code. Throws if the sandbox can't be made. A refused host makes no request. */
export async function runInSandbox(
  sandbox: Sandbox,
  argv: string[],
  options: { stdio: "inherit" | "ignore"; timeout?: number },
  watch?: { mark: string; end(): Promise<void> },
): Promise<number> {
  const mark = watch?.mark ?? randomBytes(6).toString("hex");
  const command = wrap(sandbox, { mark, asks: null }, { argv, env: sandbox.env });
  const [program = "", ...args] = command.argv;
  const { cwd, env } = command;
  const child = execa(program, args, { ...options, cwd, env, extendEnv: false, reject: false, cleanup: false });
  // This process must outlast the helper, to clear up after it.
  let heard: NodeJS.Signals | undefined;
  const passOn = (signal: NodeJS.Signals): void => {
    heard = signal;
    child.kill(signal);
  };
  for (const signal of SIGNALS) process.on(signal, passOn);
  const { exitCode = 1, signal } = await child;
  const fault = await closeSandbox(mark);
  await watch?.end();
  for (const signal of SIGNALS) process.off(signal, passOn);
  if (heard) process.exit(128 + constants.signals[heard]);
  if (fault) throw new CryoError("failed", fault.message);
  return signal ? 128 + constants.signals[signal] : exitCode;
}

/** Makes the sandbox for real. Returns why that failed and both ways out, or null. */
export async function trySandbox(describe: () => Sandbox): Promise<string | null> {
  try {
    const code = await runInSandbox(describe(), ["/bin/sh", "-c", ":"], { stdio: "ignore", timeout: PATIENCE_MS });
    return code === 0 ? null : explainFault(`An empty command in it ended with code ${code}`);
  } catch (error) {
    return error instanceof CryoError ? error.message : explainFault(messageOf(error));
  }
}
