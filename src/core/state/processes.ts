export interface ProcessId {
  pid: number;
  /** The boot and start time, which tell this process from a later one with its pid. */
  birth: string;
}

export interface Condition {
  kind: "file" | "command";
  /** The glob or the command. */
  text: string;
  everyMs: number;
  /** Files count as changed from this moment, the start of the session that set the condition. */
  sinceAt: number;
  check: CheckStatus | null;
  metAt: number | null;
  /** The user has been told that it is a long wait. */
  isLong?: boolean;
}

/** The latest result of something that is checked again and again. */
export interface CheckStatus {
  checkedAt: number;
  ok: boolean;
  exitCode: number | null;
  output: string;
  failures: number;
}

export const CHECK_KINDS = ["until", "fetch", "queue", "when", "prepare", "validate", "publish", "cleanup"] as const;
export type CheckKind = (typeof CHECK_KINDS)[number];

/** A command that the daemon runs outside any session. `mark` is the `CRYO_RUN` of its processes. */
export interface Check {
  mark: string;
  loop: string;
  kind: CheckKind;
  /** Its shell, which leads its process group. Not every system shows a process's `CRYO_RUN`. */
  process: ProcessId | null;
  /** It is being killed, and its result will be ignored. */
  doomed: boolean;
}

export interface Job {
  id: string;
  command: string;
  mark: string;
  startedAt: number;
  process: ProcessId | null;
}
