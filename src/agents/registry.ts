import type { Adapter } from "./adapter.ts";
import { claude } from "./claude/adapter.ts";
import { codex } from "./codex/adapter.ts";
import { gemini } from "./gemini/adapter.ts";
import { opencode } from "./opencode/adapter.ts";
import { pi } from "./pi/adapter.ts";

/** In the order in which `cryo init` prefers installed ones. pi is last because it can't be restricted. */
export const ADAPTERS: Adapter[] = [claude, codex, opencode, gemini, pi];

/** Goes by the program's base name, so that `/opt/bin/claude --model x` is known. */
export function adapterFor(argv: string[]): Adapter | null {
  const name = argv[0]?.split("/").at(-1);
  return ADAPTERS.find((adapter) => adapter.name === name) ?? null;
}
