import type { Zone } from "../core/time/zone.ts";
import type { Denial, Failure, OutputItem, Permissions, Usage } from "../core/vocabulary.ts";

/** All that cryo knows about one agent CLI. Adapters do no I/O: the daemon writes their files and runs their commands. */
export interface Adapter {
  /** The program's name, as in `agent = "claude"`. */
  name: string;
  /** Variables from which it takes an API key. */
  keyVariables: string[];
  /** Whether its records say what a session cost. */
  reportsCost: boolean;
  launch(request: LaunchRequest): Launch;
  /** `zone` is the one in which the CLI prints times: the machine's (null), not the chamber's `timezone`. */
  createReader(zone: Zone): OutputReader;
  /** What the agent may not do with these settings and how to allow it, and what the CLI can't honour. */
  advise(grant: Grant, env: Environment): Advice;
}

export type Environment = Record<string, string | undefined>;

export interface Grant {
  /** The user's command line, split into words. Flags in it win over ours. */
  argv: string[];
  permissions: Permissions;
  tools: string[];
}

export interface LaunchRequest extends Grant {
  chamberDir: string;
  /** The chamber, or a loop's worktree. */
  workDir: string;
  /** Where `Launch.files` may go. The agent can't write there. */
  scratchDir: string;
  /** What is left of the cost limits. */
  budgetUsd: number | null;
  /** The environment that the session would otherwise get. */
  env: Environment;
}

export interface Launch {
  argv: string[];
  /** Laid over the session's environment; `undefined` removes a variable. */
  env: Environment;
  files: { path: string; text: string }[];
}

export interface Advice {
  restrictions: string[];
  warnings: string[];
}

/** Reads one session's output as it comes. Unknown records and broken lines yield nothing. */
export interface OutputReader {
  read(stream: "stdout" | "stderr", line: string, now: number): OutputItem[];
  /** True once the CLI is only waiting out a bad key or a spent quota, so that ending it loses nothing. */
  isHopeless(): boolean;
  /** `exitCode` is null when the CLI was killed. */
  verdict(exitCode: number | null, now: number): Verdict;
}

export interface Verdict {
  usage: Usage;
  /** From the CLI's own records only, never from what a tool or the model printed. */
  failure: Failure | null;
  denials: Denial[];
  finalText: string | null;
}
