import { recordStart, recordWork } from "../../core/sessions/end.ts";
import type { Session } from "../../core/state/run.ts";
import { sessionsOf } from "../../core/state/state.ts";
import type { HistoryRecord } from "../../core/vocabulary.ts";
import type { SessionRecord } from "../../protocol/sessions.ts";
import type { Chamber } from "../chamber.ts";

/** A session's line of history, or as much of it as is known while it runs. */
export type SessionLine = Omit<SessionRecord, keyof Kept> & Pick<HistoryRecord, "replies">;
type Kept = Pick<
  SessionRecord,
  | "kept"
  | "prompt"
  | "mail"
  | "replies"
  | "transcript"
  | "transcript_from"
  | "transcript_length"
  | "checks"
  | "changes"
  | "undone"
>;

/** The sessions that history has yet to get: those that run, and those that wait for `validate`. Newest first. */
export function openSessions(chamber: Chamber): SessionLine[] {
  const held = chamber.state.runs.flatMap(({ record }) => (record ? { ...record, running: false } : []));
  const running = sessionsOf(chamber.state).map((session) => runningLine(chamber, session));
  return [...running, ...held].sort((a, b) => b.session - a.session);
}

function runningLine({ zone }: Chamber, session: Session): SessionLine {
  return {
    ...recordStart(session, zone),
    ended_at: null,
    outcome: null,
    cause: null,
    exit_code: null,
    conversation: session.resumes?.id ?? null,
    resumed: session.resumes !== null,
    files_changed: null,
    error: null,
    summary: null,
    ...recordWork(session),
    tokens: session.usage.tokens,
    cost_usd: session.usage.costUsd,
    cost_estimated: false,
    running: true,
  };
}
