import type { Ending, SessionEnd } from "../events.ts";
import type { Setback } from "../policy/providers.ts";
import type { RunResult, Session } from "../state/run.ts";
import { clip, clipStart, oneLine } from "../text.ts";
import { type Cause, type Failure, type HistoryRecord, isFailure, MAIN, type Outcome } from "../vocabulary.ts";

const QUICK_EXIT_MS = 5000;

export interface Result {
  outcome: Outcome;
  /** Set when the session did not finish its work and should be tried again. */
  failure: Failure | null;
  /** What went wrong, in one line. */
  error: string | null;
  summary: string | null;
  forgotToHibernate: boolean;
  quickExit: boolean;
}

/** A session's end as the core has judged it, for its loop to act on. */
export interface EndedSession {
  session: Session;
  end: SessionEnd;
  result: Result;
  record: HistoryRecord;
  setback: Setback;
}

/** Whether an exit by itself is a good one. Main must also say when to wake it, which a loop needn't, and an untrusted session can't. */
export function exitsWell({ loop, hibernate, untrusted }: Session, exitCode: number | null): boolean {
  return hibernate !== null || ((loop !== MAIN || untrusted) && exitCode === 0);
}

/**
 * Which processes go when a session ends. After good work, jobs that were left in the background stay.
 * After anything else nothing does, so that the next attempt can't meet the last one. Nothing outlives a sandbox.
 */
export function killScope(
  session: Session,
  ending: Ending | null,
  exitCode: number | null,
): "tree" | "foreground" | "none" {
  // What an untrusted one left running could go on writing after its files were put back.
  if (session.isSandboxed || session.untrusted) return "tree";
  if (ending === null) return exitsWell(session, exitCode) ? "none" : "tree";
  return session.hibernate && !isCancelled(ending) ? "foreground" : "tree";
}

export function isCancelled(ending: Ending | null): ending is "stop" | "abort" | "dismiss" | "interrupt" {
  return ending === "stop" || ending === "abort" || ending === "dismiss" || ending === "interrupt";
}

/** How a session ended, as a table: the first row that fits wins. */
export function judge(session: Session, end: SessionEnd, durationMs: number): Result {
  const { hibernate } = session;
  const { ending, exitCode } = end;
  const summary = hibernate?.summary ?? (end.finalText ? clip(end.finalText, 16_000) : null);
  const result = (outcome: Outcome, failure: Failure | null = null): Result => ({
    outcome,
    failure,
    error: isFailure(outcome) ? errorOf(end, failure, summary) : null,
    summary: failure ? null : summary,
    forgotToHibernate: false,
    quickExit: false,
  });
  const because = (cause: Cause, message: string): Failure => ({
    cause,
    message: `${message}${ending === "crash" ? "" : lastWords(session, end)}`,
    resetAt: null,
  });

  if (hibernate) return result(hibernate.exitCode === 2 ? "failed" : "ok");
  if (isCancelled(ending) || (session.resumes && end.lostConversation)) return result("cancelled");
  if (ending === "crash") return result("interrupted", because("crash", "The daemon died during the session."));
  if (ending === "budget")
    return result("failed", {
      cause: "budget",
      message: "The session passed a limit of cost or tokens.",
      resetAt: null,
    });
  if (ending === "timeout") return result("timeout", end.failure ?? because("stalled", "The session ran out of time."));
  if (ending === "stalled")
    return result("timeout", end.failure ?? because("stalled", "The agent was silent for too long."));
  if (exitsWell(session, exitCode) && !end.failure) return result("ok");

  const how = `${session.agent === null ? "The command" : "The agent"} exited (${describeExit(end)})`;
  const forgotToHibernate = exitCode === 0 && !end.failure;
  const cause = forgotToHibernate && session.isKnown ? "no_hibernate" : "crash";
  return {
    ...result("failed", end.failure ?? because(cause, `${how}${session.loop === MAIN ? " without hibernating" : ""}.`)),
    forgotToHibernate,
    quickExit: cause === "crash" && ending === null && durationMs < QUICK_EXIT_MS,
  };
}

/** The provider's own complaint comes first, then the output's. */
function errorOf(
  { failure: reported, error, ending }: SessionEnd,
  failure: Failure | null,
  summary: string | null,
): string {
  const line =
    failure === null
      ? summary
      : (reported?.message ??
        ((ending !== "crash" && failure.cause !== "no_hibernate" && failure.cause !== "budget" && error) ||
          failure.message));
  return clip(oneLine(line ?? "The agent gave up."), 500);
}

function lastWords({ number }: Session, { error, outputTail }: SessionEnd): string {
  const words = error ?? clipStart(outputTail.trim(), 600);
  return words ? ` Its last output: "${words}". \`cryo show ${number}\` has all of it.` : "";
}

export function describeExit({ exitCode, signal }: SessionEnd): string {
  if (exitCode !== null) return `code ${exitCode}`;
  return signal === null ? "it never started" : `signal ${signal}`;
}

/** A failed try at a run's stage. */
export interface FailedAttempt extends Partial<Setback> {
  cause: Cause;
  reason: string;
  error?: string | null;
  forgotToHibernate?: boolean;
  mailDigest?: string;
}

/** What becomes of a run after its session. With `stay`, the same stage is simply due again. */
export type Next = { step: "pass" | "stay" } | { step: "end"; result: RunResult } | ({ step: "retry" } & FailedAttempt);
