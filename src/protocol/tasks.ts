import type { Cost } from "../core/cost.ts";
import type { TaskStatus } from "../core/vocabulary.ts";

export interface TaskInfo extends Cost {
  id: string;
  title: string;
  status: TaskStatus;
  /** Null before it has begun, and once it has ended. */
  stage: "setup" | "work" | "validate" | "review" | "approve" | "land" | null;
  /** For what it waits, or why it needs the user. */
  note: string | null;
  /** Where its work is: its own branch, or once it is done the one that it landed on. */
  branch: string | null;
  /** As it landed, or else as of its latest round. */
  commit: string | null;
  sessions: number;
}

export interface TaskDetails extends TaskInfo {
  /** Null if its file is gone. */
  text: string | null;
  file: string | null;
  priority: string;
  after: string[];
  session_numbers: number[];
  rounds: { by: string; text: string; session: number | null }[];
  review: { passed: boolean; text: string; session: number } | null;
  /** Sent by a person, and not yet taken in by its agent. */
  messages: string[];
  pull_request: string | null;
}

export interface TaskDiff {
  /** `task.approve` takes this. */
  commit: string | null;
  diff: string;
}
