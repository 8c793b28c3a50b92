import { split } from "shlex";
import type { Settings } from "../core/settings.ts";
import { accessFor } from "../core/settings.ts";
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

/** The variables from which an agent takes a key, or null where nothing says which; and those of all the chamber's agents. */
export function keysOfAgents(settings: Settings, agent: string | null): { keys: string[] | null; allKeys: string[] } {
  const keysOf = (command: string): string[] | null => adapterFor(split(command))?.keyVariables ?? null;
  const agents = settings.providers.map((one) => accessFor(settings, one, null).agent);
  // A check or a job may call the usual agent itself.
  return { keys: keysOf(agent ?? agents[0] ?? ""), allKeys: agents.flatMap((command) => keysOf(command) ?? []) };
}
