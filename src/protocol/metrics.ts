import type { Cost } from "../core/cost.ts";
import type { Tokens } from "../core/vocabulary.ts";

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
