#!/usr/bin/env node
import { useCompiledCode } from "../system/compiled-code.ts";

async function main(argv: string[]): Promise<void> {
  // V8 must be told before anything else loads. A wrong guess, as for `cryo send daemon`, only costs a few milliseconds.
  const staysResident = argv.includes("daemon") || argv.includes("--foreground");
  if (staysResident) (await import("../system/footprint.ts")).preferSmallFootprint();
  else useCompiledCode();
  (await import("../cli/program.ts")).runCryo(argv);
}

void main(process.argv.slice(2));
