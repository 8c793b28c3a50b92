import type { Denial } from "../vocabulary.ts";

/** What the next prompt and `cryo status` recall. Each list is bounded. */
export interface Memory {
  summary: string | null;
  notes: Note[];
  exchanges: Exchange[];
  questions: Question[];
  questionNumber: number;
  denials: KeptDenial[];
  clearedAt: number | null;
  /** What a person has undone since main last hibernated. */
  undone: string[];
}

/** One that became a request stays until its loop's next session. Any other stays until it is dismissed or allowed. */
export interface KeptDenial extends Omit<Denial, "request"> {
  /** Null for one that became a request. */
  id: string | null;
  loop: string;
  /** A digest of what its loop was allowed at the time. */
  access: string;
  isDismissed: boolean;
}

export interface Note {
  text: string;
  /** How often it was left. */
  count: number;
}

export interface Question {
  id: string;
  text: string;
  choices: string[];
  askedAt: number;
  /** Its outbox file. */
  file: string | null;
}

export interface Exchange {
  from: string;
  text: string;
  /** The inbox file, for mail that came in. */
  file: string | null;
  /** The outbox file, for what the agent sent. */
  sent?: string;
}
