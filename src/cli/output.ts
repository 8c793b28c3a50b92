import { writeSync } from "node:fs";
import { CryoError, messageOf } from "../core/errors.ts";
import { printable } from "../core/text.ts";

const EXIT_CODES: Record<string, number> = { bad_request: 2, bad_settings: 78 };

/** For any text: whatever could steer the terminal is escaped. */
export function print(text: string): void {
  if (text) printStyled(printable(text));
}

/** For text whose every outside part has been through `printable` or a style. */
export function printStyled(text: string): void {
  write(1, `${text}\n`);
}

/** JSON leaves the C1 controls as they are, and some terminals obey them. */
export function printJson(value: unknown, indent: number = 2): void {
  print(JSON.stringify(value, null, indent));
}

export function warn(text: string): void {
  write(2, `warning: ${printable(text)}\n`);
}

/** Says what went wrong, with no stack, and sets the exit code. */
export function fail(error: unknown): void {
  write(2, `error: ${printable(messageOf(error))}\n`);
  process.exitCode = (error instanceof CryoError && EXIT_CODES[error.code]) || 1;
}

/** Straight to the descriptor: setting up `process.stdout` takes longer than most commands' work. */
export function write(fd: number, text: string): void {
  const bytes = Buffer.from(text);
  for (let done = 0; done < bytes.length; ) {
    try {
      done += writeSync(fd, bytes, done);
    } catch (error) {
      // Whoever was reading has gone, as after `| head`.
      if ((error as NodeJS.ErrnoException).code !== "EAGAIN") throw new OutputClosed();
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5);
    }
  }
}

class OutputClosed extends Error {}

/** Runs a program's `main`, and turns whatever it throws into a message and an exit code. */
export function runProgram(main: () => Promise<void>): void {
  const stop = (error: unknown): void => {
    if (!(error instanceof OutputClosed)) fail(error);
    process.exit();
  };
  main().catch(stop);
}
