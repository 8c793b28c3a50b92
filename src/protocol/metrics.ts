import type { Cost } from "../core/cost.ts";
import type { Progress, Tokens } from "../core/vocabulary.ts";

export interface Totals extends Cost {
  sessions: number;
  /** Without the runs of shell commands, which count towards no limit of sessions. */
  agent_sessions: number;
  failed: number;
  seconds: number;
  tokens: Tokens;
}

export interface Metrics {
  since: string | null;
  totals: Totals;
  days: (Totals & { day: string })[];
  loops: (Totals & { loop: string })[];
  providers: (Totals & { provider: string | null })[];
}

export interface Report {
  /** Markdown. */
  text: string;
  metrics: Metrics;
  progress: Progress | null;
  /** In the report's period: the sessions that ended well, and the tasks that were done. */
  finished: { sessions: number; tasks: number };
  /** How many things wait on a person. */
  waiting: number;
}
