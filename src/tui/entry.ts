import type { AllSource } from "./all.tsx";
import type { Source } from "./store.ts";

/** Ink awaits at its top level, so CommonJS can't require it. It can require this file, which then imports it. */
export async function runUi(source: Source, firstView: string | undefined): Promise<void> {
  return (await import("./run.tsx")).run(source, firstView);
}

export async function runUiForAll(source: AllSource, firstView: string | undefined): Promise<void> {
  return (await import("./all.tsx")).runAll(source, firstView);
}
