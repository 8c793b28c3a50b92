import type { Notice } from "./alerts.ts";
import type { Hours, LoopSpec } from "./settings.ts";
import type { ProviderWindow, Rest } from "./state/state.ts";
import type { LimitScope, Trigger } from "./vocabulary.ts";
/** One reason for a loop to run. Main, declared loops and proposal steps all compete through these. */
export interface Claim {
  spec: LoopSpec;
  trigger: Trigger;
  dueAt: number;
  /** `first`: forced, in a round of rotation, or its worktree is ready and named. `mail`: someone waits for an answer. */
  rank: "first" | "mail" | "turn" | "last";
  /** It is for what a stranger wrote. */
  untrusted?: boolean;
  /** Runs whatever holds the others. */
  force: boolean;
  /** A person waits for it: they wrote, or asked for a wake or a run. */
  byPerson: "mail" | "request" | null;
  /** What the loop's own health says against it. */
  hold: Hold | null;
}

/** Why a claim may not start when it is due. `wordHold` says it to people. */
export type Hold = {
  /** Null when only a person, or another chamber, can lift it. */
  untilAt: number | null;
  /** The alert for when due work first meets it. It is `about` an earlier hold where that one ends inside this. */
  notice?: Notice & { about?: Hold };
} & (
  | { kind: "paused"; loop: string | null; isStuck?: boolean }
  | { kind: "tripped"; loop: string; failures: number }
  | { kind: "limit"; scope: LimitScope; name: string; by?: string }
  | { kind: "limit"; scope: "chamber"; stopAt: number }
  | { kind: "limit"; problem: string }
  | { kind: "budget"; scope: LimitScope; name: string }
  | { kind: "rest"; loop: string; rest: Rest }
  | { kind: "rest"; window: ProviderWindow; share: number }
  | { kind: "hours"; loop: string; hours: Hours }
  | { kind: "place" }
);
