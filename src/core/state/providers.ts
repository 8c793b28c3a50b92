import type { Cause, QuotaWindow, Usage } from "../vocabulary.ts";

export interface Providers {
  /** Where the search for a usable provider starts. */
  index: number;
  /** The one last announced in the log. */
  current: string | null;
  /** Those that have failed in this round of rotation. */
  tried: string[];
  rests: Rest[];
  windows: ProviderWindow[];
  /** When a person last lifted the rests for keys. Those that other chambers found earlier are lifted here too. */
  liftedAt: number | null;
}

export interface ProviderWindow extends QuotaWindow {
  provider: string;
  program: string;
}

export interface Rest {
  provider: string;
  /** The agent program that it holds, or for a missing model the whole command line. Null holds them all. */
  program: string | null;
  cause: Cause;
  untilAt: number;
  /** Refusals in a row that gave no time to wait for: their reset had passed, or they may have been a throttle. */
  staleResets: number;
}

export interface Spend {
  hours: { startAt: number; source: string; sessions: number }[];
  days: DaySpend[];
  /** Each loop's cost on the latest day. */
  loops: { loop: string; day: string; costUsd: number }[];
}

export interface Charged {
  conversation: string;
  totals: Usage;
}

export interface DaySpend {
  day: string;
  sessions: number;
  tokens: number | null;
  costUsd: number | null;
}
