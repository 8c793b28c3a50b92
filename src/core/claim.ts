import type { Notice } from "./alerts.ts";
import type { LoopSpec } from "./settings.ts";
import type { HoldKind } from "./state/loop.ts";
import type { Trigger } from "./vocabulary.ts";
/** One reason for a loop to run. Main, declared loops and proposal steps all compete through these. */
export interface Claim {
  spec: LoopSpec;
  trigger: Trigger;
  dueAt: number;
  /** `first`: forced, in a round of rotation, or its worktree is ready and named. `mail`: someone waits for an answer. */
  rank: "first" | "mail" | "turn";
  /** Runs whatever holds the others. */
  force: boolean;
  /** A person waits for it: they wrote, or asked for a wake or a run. */
  byPerson: "mail" | "request" | null;
  /** What the loop's own health says against it. */
  hold: Hold | null;
}

/** Why a claim may not start when it is due. */
export interface Hold {
  kind: HoldKind;
  /** A sentence for people, with the way out. */
  reason: string;
  /** Null when only a person, or another chamber, can lift it. */
  untilAt: number | null;
  /** The alert for when due work first meets it. */
  notice?: Notice & { text: string };
}
