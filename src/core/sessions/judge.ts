import type { SessionEnd } from "../events.ts";
import type { Session } from "../state.ts";
import { clip, clipStart } from "../text.ts";
import { type Cause, type Failure, MAIN, type Outcome } from "../vocabulary.ts";

const QUICK_EXIT_MS = 5000;

export interface Result {
  outcome: Outcome;
  /** Set when the session did not finish its work and should be tried again. */
  failure: Failure | null;
  summary: string | null;
  forgotToHibernate: boolean;
  quickExit: boolean;
}

/** How a session ended, as a table: the first row that fits wins. */
export function judge(session: Session, end: SessionEnd, durationMs: number): Result {
  const { hibernate } = session;
  const { ending, exitCode } = end;
  const summary = hibernate?.summary ?? (end.finalText ? clip(end.finalText, 16_000) : null);
  const result = (outcome: Outcome, failure: Failure | null = null): Result => ({
    outcome,
    failure,
    summary: failure ? null : summary,
    forgotToHibernate: false,
    quickExit: false,
  });
  const because = (cause: Cause, message: string): Failure => ({ cause, message, resetAt: null });

  if (hibernate) return result(hibernate.exitCode === 2 ? "failed" : "ok");
  if (ending === "stop" || ending === "abort" || ending === "dismiss") return result("cancelled");
  if (ending === "crash") return result("interrupted", because("crash", "The daemon died during the session."));
  if (ending === "timeout") return result("timeout", end.failure ?? because("stalled", "The session ran out of time."));
  if (ending === "stalled")
    return result("timeout", end.failure ?? because("stalled", "The agent was silent for too long."));
  if (session.loop !== MAIN && exitCode === 0 && !end.failure) return result("ok");

  const how = `${session.agent === null ? "The command" : "The agent"} exited (${describeExit(end)})`;
  const lastWords = end.outputTail.trim() ? ` Its last output: "${clipStart(end.outputTail.trim(), 600)}".` : "";
  return {
    ...result(
      "failed",
      end.failure ?? because("crash", `${how}${session.loop === MAIN ? " without hibernating" : ""}.${lastWords}`),
    ),
    forgotToHibernate: exitCode === 0 && !end.failure,
    quickExit: ending === null && durationMs < QUICK_EXIT_MS,
  };
}

export function describeExit({ exitCode, signal }: SessionEnd): string {
  if (exitCode !== null) return `code ${exitCode}`;
  return signal === null ? "it never started" : `signal ${signal}`;
}
